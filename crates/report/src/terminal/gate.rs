//! The report of `pcr gate`: the verdict, what broke, the rest in brief, and what to do next.

use anstyle::Style;
use pcr_core::result::{CaseResult, Command, Night, PromptResult, RunResult};
use pcr_core::text::{count, list};
use pcr_core::verdict::{Status, Verdict};

use super::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use super::{doubts, edit, evidence, spent};

/// Past these, cases are only counted. `--json` has them all.
const SHOWN_IN_FULL: usize = 5;
const SHOWN_WITH_REASON: usize = 50;

pub fn render(page: &mut Page, result: &RunResult) {
    if result.prompts.is_empty() && result.verdict == Verdict::Green {
        let why = result
            .base
            .as_ref()
            .map_or("the replies are banked; nothing was compared yet".into(), |base| {
                format!("no edit against {base} needs a gate")
            });
        page.line(&[(GREEN.bold(), "GREEN"), (BOLD, &format!(": {why}"))]);
        return result.next.iter().for_each(|next| page.line(&[(BOLD, "Next: "), (PLAIN, next)]));
    }
    headline(page, result);
    doubts(page, result);
    let has_culprit = result.cases().any(CaseResult::blocks);
    for prompt in &result.prompts {
        page.blank();
        if let Some(rating) = &prompt.rating {
            edit::summary(page, &prompt.name, rating);
            page.blank();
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
        usage(page, prompt);
    }
    spent(page, &result.spent, result.toolchain.as_deref());
    page.blank();
    let next = result.next.as_deref().filter(|_| result.verdict != Verdict::Undecided);
    page.line(&[(BOLD, "Next: "), (PLAIN, next.unwrap_or(next_step(result)))]);
}

fn headline(page: &mut Page, result: &RunResult) {
    let (total, regressed, errors) = (
        result.cases().count(),
        result.cases().filter(|case| case.blocks()).count(),
        result.count(Status::Error),
    );
    let accepted = result.cases().filter(|case| case.accepted.is_some()).count();
    let lost = result
        .cases()
        .filter(|case| case.blocks() && !case.lost.is_empty() && case.status != Status::Regressed)
        .count();
    let (colour, word, summary) = match result.verdict {
        Verdict::Green if accepted > 0 => (
            GREEN,
            "GREEN",
            format!("no regression in {} beyond {accepted} accepted", count(total, "case")),
        ),
        Verdict::Red if lost > 0 && lost == regressed => (
            RED,
            "RED",
            format!("{lost} of {} lost error handling that no check covers", count(total, "case")),
        ),
        Verdict::Red if lost > 0 => (
            RED,
            "RED",
            format!(
                "{} of {} regressed, and {lost} more lost error handling",
                regressed - lost,
                count(total, "case")
            ),
        ),
        Verdict::Red
            if regressed == 0 && !result.prompts.iter().any(|prompt| prompt.worse_overall) =>
        {
            (RED, "RED", "the replies drift".into())
        }
        Verdict::Red if regressed > 0 && result.count(Status::Regressed) + lost == 0 => (
            RED,
            "RED",
            format!("{regressed} of {} never passed, with no baseline", count(total, "case")),
        ),
        Verdict::Green => {
            (GREEN, "GREEN", format!("no regression found in {}", count(total, "case")))
        }
        Verdict::Red if regressed > 0 => {
            (RED, "RED", format!("{regressed} of {} regressed", count(total, "case")))
        }
        Verdict::Red => (RED, "RED", "the replies are worse across the suite".into()),
        Verdict::Undecided if errors > 0 => {
            (YELLOW, "UNDECIDED", format!("{errors} not measured, of {}", count(total, "case")))
        }
        Verdict::Undecided => (YELLOW, "UNDECIDED", "the run proved nothing".into()),
    };
    page.line(&[(colour.bold(), word), (BOLD, &format!(": {summary}"))]);
}

fn counts(case: &CaseResult) -> String {
    let (before, after) = (case.baseline.unwrap_or_default(), case.candidate);
    format!("{}/{} → {}/{}", before.passed, before.trials, after.passed, after.trials)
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
    let Some(rate) = prompt.pass_rate else { return };
    let [before, after, change, low, high] =
        [rate.baseline, rate.candidate, rate.change, rate.low, rate.high].map(percent);
    let line = format!(
        "Pass rate {before}% → {after}%: {change:+} points (95% interval {low:+} to {high:+})."
    );
    page.line(&[(PLAIN, &line)]);
    let line = match prompt.detectable_drop.map(percent) {
        Some(drop) => format!(
            "With its extra samples, the gate catches a drop of about {drop} points 4 times in 5."
        ),
        None => "This suite passes too rarely to catch a drop reliably.".into(),
    };
    page.line(&[(PLAIN, &line)]);
}

fn usage(page: &mut Page, prompt: &PromptResult) {
    let Some((before, after)) = prompt.usage.baseline.zip(prompt.usage.candidate) else { return };
    let parts = [
        before
            .input_tokens
            .zip(after.input_tokens)
            .map(|(a, b)| format!("{a:.0} → {b:.0} input tokens")),
        before
            .output_tokens
            .zip(after.output_tokens)
            .map(|(a, b)| format!("{a:.0} → {b:.0} output tokens")),
        before.cost.zip(after.cost).map(|(a, b)| format!("${a:.5} → ${b:.5}")),
        before.latency_ms.zip(after.latency_ms).map(|(a, b)| format!("{a:.0} → {b:.0} ms")),
    ];
    page.line(&[(
        PLAIN,
        &format!("A reply takes {}.", parts.into_iter().flatten().collect::<Vec<_>>().join(", ")),
    )]);
}

fn percent(fraction: f64) -> i64 {
    (fraction * 100.0).round() as i64
}

fn next_step(result: &RunResult) -> &'static str {
    match result.verdict {
        Verdict::Green if result.count(Status::Unconfirmed) > 0 => {
            "nothing blocks this edit, but read the unconfirmed cases' replies (`--json`) before you ship."
        }
        Verdict::Green if result.prompts.iter().any(PromptResult::has_open_drift) => {
            "nothing blocks this edit, but read the drift. `pcr cases add` locks the old behaviour down."
        }
        Verdict::Green => "nothing blocks this edit.",
        Verdict::Red => {
            "`pcr blame` with the same arguments finds the line. Revise the edit, and run the gate again."
        }
        Verdict::Undecided if result.command == Command::Monitor => {
            "remove the cause above, and run again."
        }
        Verdict::Undecided if result.count(Status::Error) > 0 => {
            "remove the cause above and run again, without `--fresh`. Finished trials are kept."
        }
        Verdict::Undecided => {
            "see why the cases fail with `pcr run PROMPT CASES`, and mend the checks or the settings."
        }
    }
}
