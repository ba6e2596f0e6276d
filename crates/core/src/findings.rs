//! What `blame`, `coverage` and `cases check` give.

use serde::Serialize;

use crate::result::Spent;
use crate::verdict::Verdict;

#[derive(Debug, Clone, Serialize)]
pub struct Blame {
    pub version: u32,
    /// Undecided if something could not be traced. The gate says whether the edit is red.
    pub verdict: Verdict,
    pub culprits: Vec<Culprit>,
    /// What could not be traced, and why.
    pub doubts: Vec<String>,
    pub spent: Spent,
}

/// One guilty edit. With neither text, it is the layout.
#[derive(Debug, Clone, Serialize, serde::Deserialize)]
pub struct Culprit {
    pub prompt: String,
    /// What `line` counts in. Absent if the prompt is a part of a file, or is printed.
    pub file: Option<String>,
    pub line: usize,
    pub before: Option<String>,
    pub after: Option<String>,
    pub moved: bool,
    /// The regressions and drift that it causes.
    pub causes: Vec<String>,
    /// The other guilty edits without which it does no harm.
    pub only_with: Vec<String>,
    /// An instruction that was already there, without which it does no harm.
    pub clashes_with: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct CoverageMap {
    pub version: u32,
    pub verdict: Verdict,
    pub instructions: Vec<Covered>,
    /// Cases that fail even with the whole prompt, and so guard nothing.
    pub failing: Vec<String>,
    pub doubts: Vec<String>,
    /// The fewest calls that it takes with nothing stored, and about the most.
    pub estimate: [usize; 2],
    pub spent: Spent,
}

#[derive(Debug, Clone, Serialize)]
pub struct Covered {
    pub prompt: String,
    pub line: usize,
    pub text: String,
    pub status: Guarding,
    pub covered_by: Vec<String>,
    /// How the replies change without it.
    pub effects: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Guarding {
    Guarded,
    Unguarded,
    NoEffect,
}

#[derive(Debug, Clone, Serialize)]
pub struct Health {
    pub version: u32,
    pub verdict: Verdict,
    pub cases: Vec<CaseHealth>,
}

#[derive(Debug, Clone, Serialize)]
pub struct CaseHealth {
    pub id: String,
    pub place: String,
    /// The first of its problems.
    pub status: Soundness,
    pub problems: Vec<String>,
}

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Soundness {
    ReferenceFails,
    SourcePasses,
    Duplicate,
    NeverPasses,
    Flaky,
    Error,
    /// Advice only.
    Stale,
    Sound,
}

crate::named_by_serde!(Soundness);
