//! The report of `pcr gate`: the verdict, what broke, the rest in brief, and what to do next.

use anstyle::Style;
use pcr_core::result::{CaseResult, Night, PromptResult, RunResult};
use pcr_core::text::{count, list};
use pcr_core::verdict::{Status, Verdict};

use super::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use super::{doubts, edit, evidence, spent};
use crate::wording::{self, counts, percent};

/// Past these, cases are only counted. `--json` has them all.
const SHOWN_IN_FULL: usize = 5;
const SHOWN_WITH_REASON: usize = 50;

pub fn render(page: &mut Page, result: &RunResult) {
    let (word, summary) = wording::headline(result);
    page.line(&[(super::colour(result.verdict).bold(), word), (BOLD, &format!(": {summary}"))]);
    doubts(page, result);
    let has_culprit = result.cases().any(CaseResult::blocks);
    for prompt in &result.prompts {
        page.blank();
        if let Some(rating) = &prompt.rating {
            edit::summary(page, &prompt.name, rating);
            page.blank();
        } else if result.prompts.len() > 1 {
            page.line(&[(BOLD, &prompt.name)]);
        }
        suspects(page, "Regressed", RED, prompt, Status::Regressed, SHOWN_IN_FULL);
        drift(page, prompt);
        // When only the suite as a whole is shown worse, its suspects are the best lead.
        let in_full =
            if result.verdict == Verdict::Red && !has_culprit { SHOWN_IN_FULL } else { 0 };
        suspects(
            page,
            "Unconfirmed, as sampling did not settle",
            YELLOW,
            prompt,
            Status::Unconfirmed,
            in_full,
        );
        let lists = [
            ("Not measured", YELLOW, Status::Error),
            ("Fixed", GREEN, Status::Fixed),
            (
                if prompt.cases.iter().all(|case| case.baseline.is_none()) {
                    "Never passed"
                } else {
                    "Already failing"
                },
                PLAIN,
                Status::Failing,
            ),
            ("Flaky", PLAIN, Status::Flaky),
        ];
        for (title, colour, status) in lists {
            names(page, title, colour, prompt, status);
            if status == Status::Failing {
                reasons(page, prompt);
            }
        }
        page.line(&[
            (BOLD, "Passing: "),
            (PLAIN, &count(prompt.with(Status::Passing).count(), "case")),
        ]);
        if !prompt.left_out.is_empty() {
            page.line(&[
                (BOLD, "Left out at this risk: "),
                (PLAIN, &list(&prompt.left_out)),
                (DIM, " (`--full` runs them)"),
            ]);
        }
        prompt.notes.iter().for_each(|note| page.line(&[(YELLOW.bold(), "Note: "), (PLAIN, note)]));
        rates(page, prompt);
    }
    if !result.prompts.is_empty() {
        spent(page, &result.spent, result.toolchain.as_deref());
        page.blank();
    }
    wording::next(result).iter().for_each(|next| page.line(&[(BOLD, "Next: "), (PLAIN, next)]));
}

fn suspects(
    page: &mut Page,
    title: &str,
    colour: Style,
    prompt: &PromptResult,
    status: Status,
    in_full: usize,
) {
    let cases: Vec<_> = prompt.with(status).collect();
    if cases.is_empty() {
        return;
    }
    page.line(&[(colour.bold(), title), (DIM, " (passes before → after)")]);
    for (n, case) in cases.iter().take(SHOWN_WITH_REASON).enumerate() {
        let reason = case.failure.as_ref().map(|failure| failure.reason()).unwrap_or_default();
        page.line(&[
            (PLAIN, "  "),
            (BOLD, &case.id),
            (colour, &format!("  {}  ", counts(case))),
            (PLAIN, &reason),
        ]);
        case.accepted
            .iter()
            .for_each(|reason| page.line(&[(YELLOW, &format!("    accepted: {reason}"))]));
        if n < in_full {
            evidence(page, case, "    ");
            page.blank();
        }
    }
    if let Some(more @ [_, ..]) = cases.get(SHOWN_WITH_REASON..) {
        page.line(&[(DIM, &format!("  and {} more; `--json` lists them", more.len()))]);
    }
    if cases.len() > in_full {
        page.blank();
    }
}

fn drift(page: &mut Page, prompt: &PromptResult) {
    for (n, drift) in prompt.drift.iter().enumerate() {
        let is_checked = prompt
            .cases
            .iter()
            .filter_map(|case| case.failure.as_ref())
            .any(|failure| failure.message.ends_with(&format!("have {}", drift.check)));
        let (colour, title) =
            if drift.confirmed_loss { (RED, "Lost: ") } else { (YELLOW, "Drift: ") };
        page.line(&[
            (colour.bold(), title),
            (BOLD, &drift.describe()),
            (PLAIN, if is_checked { "" } else { "; no check covers it" }),
        ]);
        page.line(&[(PLAIN, &format!("    in {}", list(&drift.cases)))]);
        if !drift.also.is_empty() {
            page.line(&[(DIM, &format!("    with {}", list(&drift.also)))]);
        }
        for case in prompt
            .cases
            .iter()
            .filter(|case| case.accepted.is_some() && drift.cases.contains(&case.id))
        {
            page.line(&[(
                YELLOW,
                &format!(
                    "    {} accepted: {}",
                    case.id,
                    case.accepted.as_deref().unwrap_or_default()
                ),
            )]);
        }
        if let Some(example) =
            drift.example.as_ref().filter(|example| n < SHOWN_IN_FULL && !example.lines.is_empty())
        {
            page.line(&[(DIM, "    - a reply before, + a reply after")]);
            page.diff("    ", &example.lines);
        }
        page.blank();
    }
}

/// A check that can never pass guards nothing, so its reason is shown though it does not block.
fn reasons(page: &mut Page, prompt: &PromptResult) {
    let failing = prompt.with(Status::Failing).enumerate();
    for (_, case) in
        failing.filter(|(n, case)| *n < SHOWN_IN_FULL || case.is_worse()).take(SHOWN_WITH_REASON)
    {
        let reason = case.failure.as_ref().map(|failure| failure.reason()).unwrap_or_default();
        let accepted = case
            .accepted
            .as_ref()
            .map(|reason| format!(" (accepted: {reason})"))
            .unwrap_or_default();
        page.line(&[(
            if case.blocks() { RED } else { DIM },
            &format!("  {}: {reason}{accepted}", case.id),
        )]);
    }
}

/// One line that lists the cases with this status. False if there are none.
pub fn names(
    page: &mut Page,
    title: &str,
    colour: Style,
    prompt: &PromptResult,
    status: Status,
) -> bool {
    let name = |case: &CaseResult| match status {
        Status::Fixed | Status::Flaky => format!("{} ({})", case.id, counts(case)),
        _ => case.id.clone(),
    };
    let names: Vec<_> = prompt.with(status).map(name).collect();
    if !names.is_empty() {
        page.line(&[(colour.bold(), &format!("{title}: ")), (PLAIN, &list(&names))]);
    }
    !names.is_empty()
}

fn rates(page: &mut Page, prompt: &PromptResult) {
    page.blank();
    if !prompt.trend.is_empty() {
        let night = |night: &Night| {
            format!(
                "{} {}%{}",
                night.date,
                percent(night.pass_rate.unwrap_or_default()),
                if night.verdict == Verdict::Red { " red" } else { "" }
            )
        };
        page.line(&[
            (BOLD, "Earlier nights: "),
            (PLAIN, &prompt.trend.iter().map(night).collect::<Vec<_>>().join(", ")),
        ]);
    }
    let sentences =
        wording::rates(prompt).into_iter().flatten().chain(wording::usage_sentence(prompt));
    sentences.for_each(|sentence| page.line(&[(PLAIN, &sentence)]));
}
