//! A golden case: one input and the checks on the reply to it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use serde::Serialize;

use crate::digest::Digest;
use crate::request::Message;

/// The fields that the model must never see.
pub const HIDDEN_FIELDS: [&str; 4] = ["test_call", "test", "assert", "reference"];

#[derive(Debug, Clone, Default)]
pub struct Case {
    pub id: String,
    /// Where the case is written, such as `cases.json:12`.
    pub place: String,
    /// Every field that a prompt may use, under its lower-case name.
    pub fields: BTreeMap<String, Field>,
    /// Earlier turns, which are sent as messages and so are no variable.
    pub conversation: Vec<Message>,
    pub tags: Vec<String>,
    pub test_calls: Vec<String>,
    pub test: Option<String>,
    pub assertions: Vec<Assertion>,
    pub reference: Option<String>,
    /// The project's file that its patch goes to in a real build.
    pub target: Option<String>,
}

impl Case {
    pub fn text(&self, field: &str) -> Option<&str> {
        self.fields.get(field).map(Field::as_str)
    }

    /// What a prompt's `{{ name }}` stands for.
    pub fn variable(&self, name: &str) -> Option<&Field> {
        static CPP: LazyLock<Field> = LazyLock::new(|| Field::Text("cpp".into()));
        let field = self.fields.get(name).filter(|_| !self.is_conversation(name));
        field.or((name == "language").then(|| &*CPP))
    }

    pub fn is_conversation(&self, field: &str) -> bool {
        field == "conversation" && !self.conversation.is_empty()
    }

    pub fn source(&self) -> Option<&str> {
        self.text("source")
    }

    /// Whether it can fail without a real build.
    pub fn has_own_check(&self) -> bool {
        self.runs_code() || !self.assertions.is_empty()
    }

    /// Changes with what is asked or checked. Notes on the case count only if `is_used`.
    pub fn digest(&self, is_used: impl Fn(&str) -> bool) -> Digest {
        const NOTES: [&str; 7] =
            ["id", "origin", "description", "tags", "constraint", "edge", "reviewed"];
        let fields =
            self.fields.iter().filter(|(name, _)| !NOTES.contains(&name.as_str()) || is_used(name));
        let checks = serde_json::to_string(&(&self.test_calls, &self.test, &self.assertions))
            .expect("checks serialise");
        Digest::of(fields.flat_map(|(name, field)| [name, field.as_str()]).chain([checks.as_str()]))
    }

    /// The digest of a case apart from any prompt. One with no other input may ask its `description`.
    pub fn identity(&self) -> Digest {
        self.digest(|name| name == "description" && self.source().or(self.text("input")).is_none())
    }

    /// The case with one check alone: that the reply has a feature, or has it not.
    pub fn expecting(self, feature: &str, present: bool) -> Self {
        let assertion =
            Assertion { negated: !present, expectation: Expectation::Feature(feature.into()) };
        Self {
            assertions: vec![assertion],
            test_calls: Vec::new(),
            test: None,
            target: None,
            ..self
        }
    }

    pub fn is_cpp(&self) -> bool {
        ["", "cpp", "c++", "cxx", "cc"]
            .iter()
            .any(|name| self.text("language").unwrap_or_default().trim().eq_ignore_ascii_case(name))
    }

    pub fn runs_code(&self) -> bool {
        self.test.is_some() || !self.test_calls.is_empty()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Field {
    Text(String),
    /// Any other value, as JSON. A number keeps its spelling.
    Json(String),
}

impl Field {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Text(text) | Self::Json(text) => text,
        }
    }
}

/// A check on the text of a reply.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Assertion {
    pub negated: bool,
    pub expectation: Expectation,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Expectation {
    Equals(String),
    /// The reply is JSON with this content, in any layout and key order.
    EqualsJson(serde_json::Value),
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
    /// The `whole` reply, or else an object in it, is JSON that fits the schema.
    Json {
        whole: bool,
        schema: Option<serde_json::Value>,
    },
    Refusal,
    Regex(String),
    /// The reply has this feature, as drift names it.
    Feature(String),
    /// The F1 score of the tools that were called, against these, is at least this.
    Tools(Vec<String>, f64),
}

impl Expectation {
    /// The literal texts that are looked for.
    pub fn texts_mut(&mut self) -> &mut [String] {
        match self {
            Self::Equals(text)
            | Self::Contains(text)
            | Self::StartsWith(text)
            | Self::Near(text, _) => std::slice::from_mut(text),
            Self::Includes { texts, .. } => texts,
            _ => &mut [],
        }
    }
}
