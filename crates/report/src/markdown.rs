//! `--markdown`: a comment for a pull request. All text from users and models is set as code,
//! where no markup, link or mention is read.

use pcr_core::edit::Rating;
use pcr_core::result::{CaseResult, MARK, PromptResult, RunResult};
use pcr_core::text::{count, list, one_line, shorten};
use pcr_core::verdict::{Status, Verdict};

use crate::wording::{self, visible};

/// GitHub takes 65,536 characters.
const MAX_BYTES: usize = 60_000;
const SHOWN_EDITS: usize = 40;
const SHOWN_ROWS: usize = 50;
const SHOWN_IN_FULL: usize = 10;

/// Whole blocks, the most needed first. Those that do not fit are left out.
struct Comment {
    text: String,
    is_cut: bool,
}

impl Comment {
    fn add(&mut self, block: impl AsRef<str>) {
        let block = block.as_ref().trim_end();
        if self.text.len() + block.len() > MAX_BYTES {
            self.is_cut = true;
        } else if !block.is_empty() {
            self.text.extend([block, "\n\n"]);
        }
    }
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

fn code(text: &str) -> String {
    let text = visible(&one_line(text, 300));
    let ticks = "`".repeat(longest_run_of_backticks(&text) + 1);
    if text.is_empty() { text } else { format!("{ticks} {text} {ticks}") }
}

/// In a table, a bar ends a cell even within code.
fn cell(text: &str) -> String {
    code(&shorten(text, 120)).replace('|', "\\|")
}

fn fenced(tag: &str, text: &str) -> String {
    let fence = "`".repeat(longest_run_of_backticks(text).max(2) + 1);
    format!("{fence}{tag}\n{}\n{fence}", visible(text))
}

fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n\n</details>")
}

fn bullets(mut items: impl Iterator<Item = String>) -> String {
    let mut shown: Vec<_> = items.by_ref().take(SHOWN_ROWS).collect();
    shown.extend(
        Some(items.count()).filter(|&rest| rest > 0).map(|rest| format!("and {rest} more")),
    );
    shown.iter().map(|item| format!("- {item}\n")).collect()
}

pub fn render(result: &RunResult) -> String {
    let (word, summary) = wording::headline(result);
    let sign = match result.verdict {
        Verdict::Green => '🟢',
        Verdict::Red => '🔴',
        Verdict::Undecided => '🟡',
    };
    let summary = result.base.as_ref().map_or(summary.clone(), |base| {
        summary.replace(&format!("against {base}"), &format!("against {}", code(base)))
    });
    let mut comment = Comment { text: format!("## {sign} {word}: {summary}\n\n"), is_cut: false };
    comment.add(bullets(result.doubts.iter().map(|doubt| code(doubt))));
    comment.add(
        result
            .review
            .iter()
            .flat_map(|review| &review.intent)
            .map(|intent| format!("**Intent:** {}", code(intent)))
            .collect::<String>(),
    );
    for prompt in &result.prompts {
        comment.add(format!("### {}", code(&prompt.name)));
        prompt.rating.iter().for_each(|rating| edit(&mut comment, rating));
        findings(&mut comment, prompt);
    }
    if let Some(review) = result.review.as_ref().filter(|review| !review.steps.is_empty()) {
        comment.add(if review.is_done() { "### It may merge" } else { "### Before it may merge" });
        comment.add(bullets(review.steps.iter().map(|step| {
            let next =
                step.next.as_ref().map(|next| format!(" → {}", code(next))).unwrap_or_default();
            format!("[{}] {}{next}", if step.done { 'x' } else { ' ' }, code(&step.text))
        })));
    }
    result.prompts.iter().for_each(|prompt| details(&mut comment, prompt));
    let cut = if comment.is_cut {
        "Some details did not fit. `pcr report --html FILE` has them all.\n\n"
    } else {
        ""
    };
    format!(
        "{}{cut}{}\n\n{MARK}\n",
        comment.text,
        code(&wording::spent(&result.spent, result.toolchain.as_deref()))
    )
}

fn edit(comment: &mut Comment, rating: &Rating) {
    comment.add(format!(
        "**Risk: {}** ({}). {}",
        rating.risk,
        rating.kind,
        code(&rating.reasons.join("; "))
    ));
    let mut lines = Vec::new();
    for edit in rating.edits.iter().take(SHOWN_EDITS) {
        lines.push(format!("@@ {}: {} risk @@", edit.action, edit.kind.risk()));
        for (sign, side) in [('-', &edit.before), ('+', &edit.after)] {
            let text = side.as_ref().map(|side| shorten(&side.text, 400)).unwrap_or_default();
            lines.extend(text.lines().map(|line| format!("{sign} {line}")));
        }
    }
    lines.extend(
        rating
            .edits
            .len()
            .checked_sub(SHOWN_EDITS + 1)
            .map(|more| format!("@@ and {} more @@", more + 1)),
    );
    if !lines.is_empty() {
        comment.add(fenced("diff", &lines.join("\n")));
    }
}

fn table(cases: &[&CaseResult]) -> String {
    let row = |case: &&CaseResult| {
        format!(
            "| {} | {} | {} | {} |\n",
            cell(&case.id),
            wording::standing(case).1,
            wording::counts(case),
            cell(&wording::reason(case))
        )
    };
    let rows: String = cases.iter().take(SHOWN_ROWS).map(row).collect();
    let more =
        cases.len().checked_sub(SHOWN_ROWS + 1).map(|more| format!("\nAnd {} more.", more + 1));
    format!(
        "| Case | Status | Passes | Why |\n|---|---|---|---|\n{rows}{}",
        more.unwrap_or_default()
    )
}

/// The cases that need a look, and the others that do not simply pass.
fn notable(prompt: &PromptResult) -> (Vec<&CaseResult>, Vec<&CaseResult>) {
    let mut cases: Vec<_> =
        prompt.cases.iter().filter(|case| wording::standing(case).0 < wording::PASSES).collect();
    cases.sort_by_key(|case| wording::standing(case));
    cases.into_iter().partition(|case| wording::standing(case).0 <= wording::NEEDS_A_LOOK)
}

fn findings(comment: &mut Comment, prompt: &PromptResult) {
    let (urgent, _) = notable(prompt);
    if !urgent.is_empty() {
        comment.add(table(&urgent));
    }
    let accepted = urgent.iter().filter_map(|case| {
        Some(format!("**Accepted** {}: {}", code(&case.id), code(case.accepted.as_ref()?)))
    });
    let drift = prompt.drift.iter().map(|drift| {
        let title = if drift.confirmed_loss { "Lost" } else { "Drift" };
        format!("**{title}** {} in {}", code(&drift.describe()), code(&list(&drift.cases)))
    });
    comment.add(bullets(
        drift
            .chain(accepted)
            .chain(prompt.notes.iter().map(|note| format!("**Note** {}", code(note)))),
    ));
    comment.add(
        wording::rates(prompt)
            .into_iter()
            .flatten()
            .chain(wording::usage_sentence(prompt))
            .collect::<Vec<_>>()
            .join(" ")
            .replace('$', "\\$"),
    );
}

fn details(comment: &mut Comment, prompt: &PromptResult) {
    let (urgent, others) = notable(prompt);
    for (n, case) in urgent
        .iter()
        .enumerate()
        .filter(|(_, case)| case.status != Status::Error)
        .take(SHOWN_IN_FULL)
    {
        let output = case.failure.iter().map(|failure| ("text", &failure.output));
        let blocks = output
            .chain(case.diff.iter().map(|diff| ("diff", &diff.lines)))
            .filter(|(_, text)| !text.is_empty());
        let blocks: Vec<_> = blocks.map(|(tag, text)| fenced(tag, text)).collect();
        if !blocks.is_empty() {
            comment.add(folded(
                &format!("The reply in row {}", n + 1),
                &format!("Case {}\n\n{}", code(&case.id), blocks.join("\n\n")),
            ));
        }
    }
    for (drift, example) in prompt
        .drift
        .iter()
        .filter_map(|drift| Some((drift, drift.example.as_ref()?)))
        .take(SHOWN_IN_FULL)
    {
        comment.add(folded(
            "A reply before and after the drift",
            &format!("Drift in {}\n\n{}", code(&drift.feature), fenced("diff", &example.lines)),
        ));
    }
    if !others.is_empty() {
        comment.add(folded(
            &format!("{}: fixed, flaky or already failing", count(others.len(), "other case")),
            &table(&others),
        ));
    }
}
