//! A finished run or gate: what is stored, printed as `--json` and rendered by every report.

use serde::{Deserialize, Serialize};

use crate::drift::Drift;
use crate::edit::Rating;
use crate::outcome::Failure;
use crate::plan::Count;
use crate::standing::Progress;
use crate::usage::Usage;
use crate::verdict::{RateChange, Status, Verdict};

pub const FORMAT_VERSION: u32 = 1;

/// Ends a result in Markdown, and so tells pcr's comment from others.
pub const MARK: &str = "<!-- pcr -->";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunResult {
    pub version: u32,
    pub command: Command,
    pub verdict: Verdict,
    /// What kept pcr from finding everything out, one sentence for each cause.
    pub doubts: Vec<String>,
    pub prompts: Vec<PromptResult>,
    pub spent: Spent,
    /// How generated code was built and confined, if any was.
    pub toolchain: Option<String>,
    /// In a repository: the base branch, and what the change still needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Progress>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Command {
    Run,
    Gate,
    Monitor,
    /// A share of a run or a gate, with no verdict on the prompt.
    Shard,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Spent {
    pub calls: usize,
    /// Of those calls, in dollars, if the price of each is known.
    pub cost: Option<f64>,
    /// Replies that came from the store.
    pub reused: usize,
    /// Replies that came from a recording.
    pub replayed: usize,
    /// Programs that were compiled and run.
    pub builds: usize,
    /// Stored model versions whose replies were sampled again.
    pub superseded: Vec<String>,
    pub seconds: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PromptResult {
    pub name: String,
    pub model: String,
    /// Of the candidate, unless it is very long.
    #[serde(default)]
    pub text: String,
    /// Of the edit, in a gate.
    #[serde(flatten)]
    pub rating: Option<Rating>,
    /// Cases that the gate's depth did not reach.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The gate is red even without the cases that it names or that were accepted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub worse_overall: bool,
    /// From the screening samples of a gate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass_rate: Option<RateChange>,
    /// The smallest fall in pass rate across the suite that the gate would catch 4 times in 5.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detectable_drop: Option<f64>,
    #[serde(default)]
    pub usage: Sides<Option<Usage>>,
    /// The file of its cases.
    pub suite: String,
    pub cases: Vec<CaseResult>,
    pub drift: Vec<Drift>,
    /// In `monitor`, the earlier nights, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trend: Vec<Night>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sides<T> {
    pub baseline: T,
    pub candidate: T,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Night {
    pub date: String,
    pub verdict: Verdict,
    pub pass_rate: Option<f64>,
}

impl PromptResult {
    /// Whether it has drift in a case that nobody has accepted.
    pub fn has_open_drift(&self) -> bool {
        let accepted: Vec<_> =
            self.cases.iter().filter(|case| case.accepted.is_some()).map(|case| &case.id).collect();
        self.drift.iter().flat_map(|drift| &drift.cases).any(|id| !accepted.contains(&id))
    }

    /// If nothing passes on either side, the suite cannot tell them apart.
    pub fn proved_nothing(&self) -> bool {
        self.cases.iter().all(|case| case.status == Status::Failing && case.baseline.is_some())
    }

    pub fn with(&self, status: Status) -> impl Iterator<Item = &CaseResult> {
        self.cases.iter().filter(move |case| case.status == status)
    }
}

impl RunResult {
    /// The result of a command that could not start.
    pub fn undecided(command: Command, cause: String) -> Self {
        Self {
            version: FORMAT_VERSION,
            command,
            verdict: Verdict::Undecided,
            doubts: vec![cause],
            prompts: Vec::new(),
            spent: Spent::default(),
            toolchain: None,
            base: None,
            next: None,
            review: None,
        }
    }

    pub fn cases(&self) -> impl Iterator<Item = &CaseResult> {
        self.prompts.iter().flat_map(|prompt| &prompt.cases)
    }

    pub fn count(&self, status: Status) -> usize {
        self.cases().filter(|case| case.status == status).count()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CaseResult {
    pub id: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Count>,
    pub candidate: Count,
    /// The candidate's most frequent kind of failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Box<Failure>>,
    /// Why the case was not measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<Diff>,
    /// Error handling that it was shown to have lost.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<String>,
    /// Why its regression or drift is intended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
    /// What it asks and a reply from each side, where they were kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Box<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replies: Option<Box<Sides<Option<Exhibit>>>>,
}

/// A reply, shortened: one that passed before and one that failed after, where there are such.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exhibit {
    pub text: String,
    pub passed: bool,
}

impl CaseResult {
    /// A case with no baseline must pass at least once.
    pub fn is_worse(&self) -> bool {
        self.status == Status::Regressed
            || !self.lost.is_empty()
            || (self.status == Status::Failing && self.baseline.is_none())
    }

    pub fn blocks(&self) -> bool {
        self.is_worse() && self.accepted.is_none()
    }
}

/// The failing reply, set against something.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Diff {
    pub against: Against,
    /// Empty where the two are the same.
    pub lines: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Against {
    Source,
    GoodReply,
    Nothing,
}
