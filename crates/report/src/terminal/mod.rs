//! Results as terminal text, with colours that the caller strips where they are not wanted.

pub mod change;
mod edit;
pub mod findings;
mod gate;
mod page;
mod run;

use pcr_core::result::{Against, CaseResult, Command, RunResult, Spent};
use pcr_core::verdict::Verdict;

use crate::wording;

pub use page::escape;
use page::{DIM, GREEN, PLAIN, Page, RED, YELLOW};

pub fn render(result: &RunResult) -> String {
    let mut page = Page::default();
    match result.command {
        Command::Run => run::render(&mut page, result),
        Command::Gate | Command::Monitor => gate::render(&mut page, result),
        Command::Shard => {
            let summary = match result.doubts.is_empty() {
                true => {
                    "This shard is recorded. For the verdict, replay the files of all the shards."
                }
                false => "UNDECIDED: this shard did not finish.",
            };
            page.line(&[(PLAIN, summary)]);
            doubts(&mut page, result);
            spent(&mut page, &result.spent, result.toolchain.as_deref());
        }
    }
    page.finish()
}

fn colour(verdict: Verdict) -> anstyle::Style {
    match verdict {
        Verdict::Green => GREEN,
        Verdict::Red => RED,
        Verdict::Undecided => YELLOW,
    }
}

/// What the compiler or the program said, and the failing reply.
fn evidence(page: &mut Page, case: &CaseResult, indent: &str) {
    for line in case.failure.iter().flat_map(|failure| failure.output.lines()) {
        page.line(&[(DIM, indent), (DIM, "│ "), (DIM, line)]);
    }
    let Some(diff) = &case.diff else { return };
    let legend = match (diff.against, diff.lines.is_empty()) {
        (Against::Source, true) => "the reply leaves the source as it was",
        (Against::Source, false) => "- source, + reply",
        (Against::GoodReply, true) => "the good and the bad reply have the same code",
        (Against::GoodReply, false) => "- a good reply before, + a bad reply after",
        (Against::Nothing, true) => "the reply is empty",
        (Against::Nothing, false) => "+ reply",
    };
    page.line(&[(PLAIN, indent), (DIM, legend)]);
    page.diff(indent, &diff.lines);
}

fn doubts(page: &mut Page, result: &RunResult) {
    for doubt in &result.doubts {
        page.line(&[(PLAIN, "  "), (YELLOW, doubt)]);
    }
}

fn spent(page: &mut Page, spent: &Spent, toolchain: Option<&str>) {
    page.line(&[(DIM, &wording::spent(spent, toolchain))]);
    for version in &spent.superseded {
        page.line(&[(
            YELLOW,
            &format!("The provider no longer serves {version}, so its replies were sampled again."),
        )]);
    }
}
