//! The report of `pcr run`: each failure, then the count.

use pcr_core::result::RunResult;
use pcr_core::verdict::Status;

use super::page::{BOLD, PLAIN, Page, RED, YELLOW};
use super::{doubts, evidence, spent};
use crate::wording;

pub fn render(page: &mut Page, result: &RunResult) {
    for prompt in &result.prompts {
        if result.prompts.len() > 1 {
            let passed = prompt.with(Status::Passed).count();
            page.line(&[
                (BOLD, &prompt.name),
                (PLAIN, &format!(": {passed} of {}", prompt.cases.len())),
            ]);
        }
        for case in prompt.with(Status::Failed) {
            let reason = case.failure.as_ref().map(|failure| failure.reason()).unwrap_or_default();
            let repeats = match case.candidate.trials {
                1 => String::new(),
                trials => format!(" ({} of {trials} passed)", case.candidate.passed),
            };
            page.line(&[
                (RED.bold(), "FAIL "),
                (BOLD, &case.id),
                (PLAIN, &format!(": {reason}{repeats}")),
            ]);
            evidence(page, case, "  ");
            page.blank();
        }
        prompt.notes.iter().for_each(|note| page.line(&[(YELLOW.bold(), "Note: "), (PLAIN, note)]));
        if super::gate::names(page, "Not measured", YELLOW, prompt, Status::Error) {
            page.blank();
        }
    }
    spent(page, &result.spent, result.toolchain.as_deref());
    page.line(&[(super::colour(result.verdict).bold(), &wording::headline(result).1)]);
    doubts(page, result);
}
