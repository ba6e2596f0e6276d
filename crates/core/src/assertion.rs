//! The checks in a case's `assert` list, and how their marks add up.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::outcome::{Failure, FailureKind, Outcome};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Assertion {
    pub negated: bool,
    pub expectation: Expectation,
    /// Its share of a score. At 0, it cannot fail.
    pub weight: f64,
    /// Makes of the reply what this assertion reads.
    pub transform: Option<Arc<Script>>,
    /// In which its texts and the reply are compared.
    pub form: Option<Form>,
}

/// A Unicode normal form. `é` can be saved as one character or as two.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Form {
    Nfc,
    Nfd,
    Nfkc,
    Nfkd,
}

crate::named_by_serde!(Form);

impl Form {
    pub fn of(self, text: &str) -> Cow<'_, str> {
        match self {
            _ if text.is_ascii() => text.into(),
            Self::Nfc => text.nfc().collect(),
            Self::Nfd => text.nfd().collect(),
            Self::Nfkc => text.nfkc().collect(),
            Self::Nfkd => text.nfkd().collect(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Expectation {
    Plain(Plain),
    Code(CodeCheck),
    Command(Box<CommandCheck>),
    /// The user's function, its `config`, and the least score that passes.
    Script(Arc<Script>, Option<Box<Value>>, Option<f64>),
    Judged(Box<Judged>),
    /// All of these hold, or their score reaches the threshold.
    Set(Vec<Assertion>, Option<f64>),
}

/// What pcr can tell from the reply alone.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Plain {
    Equals(String),
    /// The reply is JSON with this content, in any layout and key order.
    EqualsJson(Box<Value>),
    Contains(String),
    /// The reply holds all of the texts, or `any` one.
    Includes {
        texts: Vec<String>,
        any: bool,
        any_case: bool,
    },
    StartsWith(String),
    /// The reply is at most so many edits from the text.
    Near(String, usize),
    WordCount(RangeInclusive<usize>),
    /// The `whole` reply, or else an object in it, is JSON that fits the schema, which is JSON text.
    Json {
        whole: bool,
        schema: Option<String>,
    },
    /// The reply is XML with these dotted paths of elements.
    Xml(Vec<String>),
    Refusal,
    Regex(String),
    /// The reply has this feature, as drift names it.
    Feature(String),
    /// The F1 score of the tools that were called, against these, is at least this.
    Tools(Vec<String>, f64),
    /// The reply calls tools that the model was given, with arguments that fit.
    ValidCalls,
    FinishReason(String),
    /// At most so many milliseconds.
    Latency(f64),
    /// At most so many dollars.
    Cost(f64),
}

/// A further build or run of the reply's code.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum CodeCheck {
    /// The call throws that exception, or any.
    Throws(String, Option<String>),
    NoNewWarnings,
    Sanitize,
    /// The tests take at most so many times the reference's CPU time.
    CpuTime(f64),
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CommandCheck {
    pub line: String,
    /// The project's files that it needs, each with its text.
    pub files: Vec<(PathBuf, Arc<str>)>,
}

/// A check that takes a call to another model.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Judged {
    pub question: Question,
    pub threshold: Option<f64>,
    /// The model as promptfoo names it, where it is not the config's.
    pub provider: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Question {
    Rubric(String),
    /// The reply is close in meaning to one of these.
    Similar(Vec<String>, Distance),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Distance {
    Cosine,
    Dot,
    Euclidean,
}

/// The user's own code, for the user's own interpreter.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Script {
    pub is_python: bool,
    /// An expression, a function's body, or the whole of `file`.
    pub code: Arc<str>,
    #[serde(skip)]
    pub file: Option<PathBuf>,
    pub function: Option<String>,
}

impl Assertion {
    pub fn new(expectation: Expectation, negated: bool) -> Self {
        Self { negated, expectation, weight: 1.0, transform: None, form: None }
    }

    /// Itself, or the members of a set.
    pub fn leaves(&self) -> &[Self] {
        match &self.expectation {
            Expectation::Set(members, _) => members,
            _ => std::slice::from_ref(self),
        }
    }

    /// The literal texts that are looked for.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match &mut self.expectation {
            Expectation::Set(members, _) => members.iter_mut().flat_map(Self::texts_mut).collect(),
            Expectation::Plain(
                Plain::Equals(text)
                | Plain::Contains(text)
                | Plain::StartsWith(text)
                | Plain::Near(text, _),
            ) => vec![text],
            Expectation::Plain(Plain::Includes { texts, .. }) => texts.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    pub fn expense(&self) -> Expense {
        match &self.expectation {
            Expectation::Plain(_) if self.transform.is_none() => Expense::None,
            Expectation::Plain(_) | Expectation::Script(..) => Expense::Script,
            Expectation::Code(_) | Expectation::Command(_) => Expense::Build,
            Expectation::Judged(_) => Expense::Call,
            Expectation::Set(members, _) => {
                members.iter().map(Self::expense).max().unwrap_or(Expense::None)
            }
        }
    }
}

/// What a check takes. The cheaper run first, as one failure spares the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expense {
    None,
    Script,
    Build,
    Call,
}

/// What one assertion made of a reply.
#[derive(Debug, Clone, PartialEq)]
pub struct Mark {
    pub outcome: Outcome,
    pub score: f64,
}

impl From<Outcome> for Mark {
    fn from(outcome: Outcome) -> Self {
        Self { score: outcome.passed().into(), outcome }
    }
}

impl Mark {
    pub fn new(passed: bool, score: f64, message: impl FnOnce() -> String) -> Self {
        let failure = || Outcome::Fail(Failure::new(FailureKind::Assertion, message()));
        Self { outcome: if passed { Outcome::Pass } else { failure() }, score }
    }

    /// The mark of a group, from each member's and its weight.
    pub fn of_all(marks: Vec<(Self, f64)>, threshold: Option<f64>) -> Self {
        let weight: f64 = marks.iter().map(|(_, weight)| weight).sum();
        let sum: f64 = marks.iter().map(|(mark, weight)| mark.score * weight).sum();
        let score = if weight > 0.0 { sum / weight } else { 0.0 };
        let failure = marks.into_iter().find_map(|(mark, _)| match mark.outcome {
            Outcome::Fail(failure) => Some(failure),
            Outcome::Pass => None,
        });
        let Some(least) = threshold else {
            return Self { outcome: failure.map_or(Outcome::Pass, Outcome::Fail), score };
        };
        Self::new(score >= least, score, || {
            let cause = failure.map(|first| format!(": {}", first.message)).unwrap_or_default();
            format!("the score is {score:.2}, under {least}{cause}")
        })
    }
}
