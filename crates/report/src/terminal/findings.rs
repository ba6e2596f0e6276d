//! The reports of `blame`, `coverage` and `cases check`.

use pcr_core::findings::{Blame, CoverageMap, Guarding, Health, Soundness};
use pcr_core::text::{count, list};

use super::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use super::spent;

fn doubts(page: &mut Page, doubts: &[String]) {
    doubts.iter().for_each(|doubt| page.line(&[(YELLOW.bold(), "Undecided: "), (PLAIN, doubt)]));
}

pub fn blame(blame: &Blame) -> String {
    let mut page = Page::default();
    for culprit in &blame.culprits {
        page.line(&[
            (
                BOLD,
                &format!("{}:{}", culprit.file.as_ref().unwrap_or(&culprit.prompt), culprit.line),
            ),
            (PLAIN, &format!(" causes {}", list(&culprit.causes))),
        ]);
        let marked = |mark: char, text: &Option<String>| {
            text.iter()
                .flat_map(|text| text.lines())
                .map(|line| format!("{mark} {line}\n"))
                .collect::<String>()
        };
        match (&culprit.before, &culprit.after) {
            (None, None) => page
                .line(&[(PLAIN, "  the change of layout: wrapping, list markers or blank lines")]),
            (before, after) if before == after => page.diff("  ", &marked('~', after)),
            (before, after) => page.diff("  ", &(marked('-', before) + &marked('+', after))),
        }
        let notes = culprit.only_with.iter().map(|other| format!("only together with: {other}"));
        let notes = notes
            .chain(culprit.clashes_with.iter().map(|old| format!("it clashes with: {old}")))
            .chain(culprit.moved.then(|| "it was moved".into()));
        notes.for_each(|note| page.line(&[(YELLOW, &format!("  {note}"))]));
        page.blank();
    }
    doubts(&mut page, &blame.doubts);
    if blame.culprits.is_empty() && blame.doubts.is_empty() {
        page.line(&[
            (GREEN.bold(), "Nothing to blame"),
            (PLAIN, ": no edit caused a regression or drift."),
        ]);
    }
    spent(&mut page, &blame.spent, None);
    page.finish()
}

pub fn estimate([least, most]: [usize; 2]) -> String {
    format!(
        "This takes about {least} to {most} model calls, less any that are stored. `--max-calls` sets a limit."
    )
}

pub fn coverage(map: &CoverageMap) -> String {
    let mut page = Page::default();
    for prompt in map.instructions.chunk_by(|a, b| a.prompt == b.prompt) {
        let guarded = prompt.iter().filter(|one| one.status == Guarding::Guarded).count();
        page.line(&[
            (BOLD, &prompt[0].prompt),
            (PLAIN, &format!(": {guarded} of {} guarded", count(prompt.len(), "instruction"))),
        ]);
        for one in prompt {
            let (style, mark, details) = match one.status {
                Guarding::Guarded => {
                    (GREEN, "guarded  ", vec![format!("by {}", list(&one.covered_by))])
                }
                Guarding::Unguarded => (
                    RED.bold(),
                    "UNGUARDED",
                    one.effects.iter().map(|effect| format!("without it, {effect}")).collect(),
                ),
                Guarding::NoEffect => (YELLOW, "no effect", Vec::new()),
            };
            page.line(&[
                (DIM, &format!("{:>4} ", one.line)),
                (style, mark),
                (DIM, " │ "),
                (PLAIN, &one.text),
            ]);
            details.iter().for_each(|detail| page.line(&[(DIM, &format!("{:17}{detail}", ""))]));
        }
        page.blank();
    }
    if map.instructions.iter().any(|one| one.status == Guarding::NoEffect) {
        page.line(&[(
            DIM,
            "No effect: no case fails without it, and these cases' replies do not visibly change.",
        )]);
    }
    if !map.failing.is_empty() {
        page.line(&[(BOLD, "Failing even with the whole prompt: "), (PLAIN, &list(&map.failing))]);
    }
    doubts(&mut page, &map.doubts);
    spent(&mut page, &map.spent, None);
    page.finish()
}

pub fn health(health: &Health) -> String {
    let mut page = Page::default();
    for case in health.cases.iter().filter(|case| case.status != Soundness::Sound) {
        let style = if case.status < Soundness::Error { RED } else { YELLOW };
        page.line(&[
            (style.bold(), &case.status.to_string()),
            (BOLD, &format!(" {}", case.id)),
            (DIM, &format!(" ({})", case.place)),
        ]);
        case.problems.iter().for_each(|problem| page.line(&[(PLAIN, &format!("  {problem}"))]));
    }
    let sound = health.cases.iter().filter(|case| case.status >= Soundness::Stale).count();
    page.line(&[(BOLD, &format!("{sound}/{} cases sound", health.cases.len()))]);
    page.finish()
}
