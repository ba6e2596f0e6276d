//! Tells a regression from noise. `docs/verdict.md` explains the method.

mod evidence;
mod gate;
mod interval;
pub mod simulate;
mod suspicion;

pub(crate) use evidence::{CaseBet, Pair};
pub use gate::{Finding, Gate};
pub use interval::RateChange;

use serde::{Deserialize, Serialize};

/// How much evidence a comparison asks for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Standard {
    /// Screening samples on each side.
    pub repeats: u32,
    /// By Ville's inequality, evidence this strong turns up by chance once in so many runs at most.
    pub red_at: f64,
    pub max_pairs: u32,
    /// The chance of reporting drift that is not there, beside a confirmed loss.
    pub drift_alpha: f64,
}

impl Standard {
    pub const GATE: Self = Self { repeats: 2, red_at: 20.0, max_pairs: 24, drift_alpha: 0.03 };
    /// It runs every night, and each of its baseline's samples was paid for in advance.
    pub const MONITOR: Self = Self { repeats: 2, red_at: 200.0, max_pairs: 12, drift_alpha: 0.003 };

    /// A shard cannot know how many suspects the whole gate has. So it samples each of its own until
    /// the evidence would name it among the most that so many `cases` could have.
    pub fn for_shard(self, cases: usize) -> Self {
        Self { red_at: self.red_at * (cases * (1 + suspicion::MAX_MISSED)) as f64, ..self }
    }

    pub fn with_repeats(self, repeats: Option<u32>) -> Self {
        Self { repeats: repeats.unwrap_or(self.repeats), ..self }
    }
}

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
