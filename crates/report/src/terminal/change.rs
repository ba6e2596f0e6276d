//! Where a change stands, and the log of changes.

use pcr_core::edit::Rating;
use pcr_core::standing::{Log, Standing, Step};
use pcr_core::text::count;
use pcr_core::verdict::Verdict;

use super::edit::{self, risk_style};
use super::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};

pub fn rating(name: &str, rating: &Rating) -> String {
    let mut page = Page::default();
    edit::render(&mut page, name, rating);
    page.finish()
}

/// Every edit against the base branch, in full.
pub fn edits(standing: &Standing) -> String {
    let mut page = Page::default();
    for prompt in &standing.prompts {
        edit::render(&mut page, &prompt.name, &prompt.rating);
        page.blank();
    }
    rules(&mut page, standing);
    if standing.prompts.is_empty() && standing.rules.is_empty() {
        page.line(&[(PLAIN, &format!("No prompt differs from {}.", standing.base))]);
    }
    page.finish()
}

fn rules(page: &mut Page, standing: &Standing) {
    for rule in &standing.rules {
        page.line(&[
            (BOLD, "The rules of review"),
            (PLAIN, ": "),
            (RED.bold(), "high risk"),
            (PLAIN, &format!(": {rule}")),
        ]);
    }
}

/// The verdict, each edit in a line, and the steps.
pub fn standing(standing: &Standing) -> String {
    let mut page = Page::default();
    match (standing.verdict, standing.steps.is_empty()) {
        (_, true) => page.line(&[
            (GREEN.bold(), "OK"),
            (PLAIN, &format!(": no prompt differs from {}", standing.base)),
        ]),
        (Verdict::Green, _) => page.line(&[
            (GREEN.bold(), "OK"),
            (PLAIN, &format!(": this may merge into {}", standing.base)),
        ]),
        _ => {
            let missing = count(standing.steps.iter().filter(|step| !step.done).count(), "step");
            let rest = format!(" The gate is its trials and its review, with {missing} to go.");
            page.line(&[(RED.bold(), "Prompt change without green gate."), (PLAIN, &rest)])
        }
    }
    standing
        .prompts
        .iter()
        .for_each(|prompt| edit::summary(&mut page, &prompt.name, &prompt.rating));
    rules(&mut page, standing);
    page.finish() + &steps(standing)
}

pub fn checklist(steps: &[Step]) -> String {
    let mut page = Page::default();
    tick_off(&mut page, steps);
    page.finish()
}

fn tick_off(page: &mut Page, steps: &[Step]) {
    for step in steps {
        let (style, mark) = if step.done { (GREEN, "  [x] ") } else { (RED, "  [ ] ") };
        page.line(&[(style, mark), (PLAIN, &step.text)]);
    }
}

pub fn steps(standing: &Standing) -> String {
    let mut page = Page::default();
    if let Some(id) = &standing.change {
        let risk = if standing.steps.is_empty() {
            String::new()
        } else {
            format!(", reviewed as {} risk", standing.risk)
        };
        page.line(&[(DIM, &format!("Change {id}{risk}"))]);
    }
    tick_off(&mut page, &standing.steps);
    let first = (standing.change.is_some() && standing.steps.is_empty())
        .then_some("edit the prompt, then pcr gate");
    if let Some(next) = standing.next().and_then(|step| step.next.as_deref()).or(first) {
        page.line(&[(BOLD, "Next: "), (PLAIN, next)]);
    }
    page.finish()
}

pub fn log(log: &Log) -> String {
    let mut page = Page::default();
    for entry in &log.changes {
        let change = &entry.change;
        let state = if entry.rolled_back_by.is_some() {
            "rolled back"
        } else if entry.merged {
            "merged"
        } else {
            "open"
        };
        let risk = entry.risk.map(|risk| format!("  {risk} risk")).unwrap_or_default();
        page.line(&[
            (YELLOW, &change.id),
            (risk_style(entry.risk.unwrap_or_default()), &risk),
            (PLAIN, &format!("  {state}")),
        ]);
        page.line(&[(BOLD, &format!("  {}", change.intent))]);
        let mut details = vec![format!(
            "by {} on {}",
            change.authors.join(", "),
            change.opened.split('T').next().unwrap_or_default()
        )];
        details.extend(change.rollback.iter().map(|rollback| {
            format!(
                "undoes {}: {}",
                rollback.of,
                rollback.reason.as_deref().unwrap_or("no reason given")
            )
        }));
        details.extend(change.evidence.iter().map(|evidence| {
            format!(
                "{}: {}, gated on {} of {} cases",
                evidence.prompt, evidence.kind, evidence.cases, evidence.suite
            )
        }));
        details.extend(change.rating.iter().map(|own| {
            format!(
                "rated {} by its author. {}",
                own.risk,
                own.reason.as_deref().unwrap_or_default()
            )
        }));
        details.extend(
            change.accepted.iter().map(|one| format!("accepted {}: {}", one.case, one.reason)),
        );
        details.extend(
            change.approvals.values().map(|one| format!("approved by {}. {}", one.by, one.note)),
        );
        details.extend(change.rollback_plan.iter().map(|plan| format!("rollback plan: {plan}")));
        details
            .iter()
            .for_each(|detail| page.line(&[(PLAIN, &format!("  {}", detail.trim_end()))]));
        page.blank();
    }
    if log.changes.is_empty() {
        page.line(&[(PLAIN, "No change has been opened.")]);
    }
    page.finish()
}
