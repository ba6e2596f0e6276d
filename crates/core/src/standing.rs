//! Where a change stands: what its risk asks for, and how much of that is done.

use serde::{Deserialize, Serialize};

use crate::change::Change;
use crate::edit::{Kind, Rating, Risk};
use crate::verdict::Verdict;

#[derive(Debug, Clone, Serialize)]
pub struct Standing {
    pub version: u32,
    pub verdict: Verdict,
    pub base: String,
    pub change: Option<String>,
    pub intent: Option<String>,
    pub kind: Kind,
    pub risk: Risk,
    pub prompts: Vec<RatedPrompt>,
    /// Edits to the rules of review.
    pub rules: Vec<String>,
    pub steps: Vec<Step>,
    /// The prompts that may not merge. An empty name stands for the rules.
    #[serde(skip)]
    pub blocked: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct RatedPrompt {
    pub name: String,
    #[serde(flatten)]
    pub rating: Rating,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    pub done: bool,
    pub text: String,
    /// What to do, if it is not done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// What a gate's result keeps of a standing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Progress {
    pub change: Option<String>,
    pub intent: Option<String>,
    pub steps: Vec<Step>,
}

impl From<Standing> for Progress {
    fn from(Standing { change, intent, steps, .. }: Standing) -> Self {
        Self { change, intent, steps }
    }
}

impl Progress {
    pub fn is_done(&self) -> bool {
        self.steps.iter().all(|step| step.done)
    }
}

/// What `pcr diff` gives.
#[derive(Debug, Clone, Serialize)]
pub struct Edits {
    version: u32,
    kind: Kind,
    risk: Risk,
    prompts: Vec<RatedPrompt>,
    rules: Vec<String>,
}

impl Edits {
    pub fn new(prompts: Vec<RatedPrompt>, rules: Vec<String>) -> Self {
        let kind = highest_kind(&prompts, &rules);
        Self { version: crate::result::FORMAT_VERSION, kind, risk: kind.risk(), prompts, rules }
    }
}

pub fn highest_kind(prompts: &[RatedPrompt], rules: &[String]) -> Kind {
    let kinds = prompts.iter().map(|prompt| prompt.rating.kind);
    kinds.chain(rules.first().map(|_| Kind::ChangeConstraint)).max().unwrap_or_default()
}

/// What `pcr log` gives.
#[derive(Debug, Clone, Serialize)]
pub struct Log {
    pub version: u32,
    pub changes: Vec<LogEntry>,
}

#[derive(Debug, Clone, Serialize)]
pub struct LogEntry {
    pub id: String,
    pub merged: bool,
    pub rolled_back_by: Option<String>,
    pub risk: Option<Risk>,
    #[serde(flatten)]
    pub change: Change,
}

impl Standing {
    pub fn next(&self) -> Option<&Step> {
        self.steps.iter().find(|step| !step.done)
    }
}

impl Step {
    pub fn done(text: String) -> Self {
        Self { done: true, text, next: None }
    }

    pub fn missing(text: String, next: impl Into<String>) -> Self {
        Self { done: false, text, next: Some(next.into()) }
    }
}
