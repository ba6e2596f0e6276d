//! Tells a regression from noise. `docs/verdict.md` explains the method.

mod evidence;
mod gate;
mod interval;
pub mod simulate;

pub use gate::{Finding, Gate};
pub use interval::RateChange;

use serde::{Deserialize, Serialize};

pub const DEFAULT_REPEATS: u32 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Green,
    Red,
    Undecided,
}

impl Verdict {
    /// What was shown to be wrong stays wrong, whatever else went unmeasured.
    pub fn of(shown_wrong: bool, in_doubt: bool) -> Self {
        match (shown_wrong, in_doubt) {
            (true, _) => Self::Red,
            (false, true) => Self::Undecided,
            (false, false) => Self::Green,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Regressed,
    Fixed,
    Passing,
    Failing,
    Flaky,
    Unconfirmed,
    Error,
}
