//! A golden case: one input and the checks on the reply to it.

use std::sync::{Arc, LazyLock};

use litemap::LiteMap;
use serde::Serialize;

use crate::assertion::{Assertion, CodeCheck, Expectation, Plain, Script};
use crate::digest::Digest;
use crate::language::Language;
use crate::request::Message;

/// The fields that the model must never see.
pub const HIDDEN_FIELDS: [&str; 4] = ["test_call", "test", "assert", "reference"];

#[derive(Debug, Clone, Default)]
pub struct Case {
    pub id: String,
    /// Where the case is written, such as `cases.json:12`.
    pub place: String,
    /// Every field that a prompt may use, under its lower-case name. promptfoo's keep their case.
    pub fields: LiteMap<String, Field>,
    /// Earlier turns, which are sent as messages and so are no variable.
    pub conversation: Vec<Message>,
    pub tags: Vec<String>,
    pub test_calls: Vec<String>,
    pub test: Option<String>,
    pub assertions: Vec<Assertion>,
    /// The score with which its assertions pass together. Without one, each must.
    pub threshold: Option<f64>,
    pub promptfoo: Option<Box<Extras>>,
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

    /// Every variable, for a script.
    pub fn variables(&self) -> serde_json::Map<String, serde_json::Value> {
        self.fields.iter().map(|(name, field)| (name.clone(), field.value())).collect()
    }

    /// Of its place.
    pub fn file(&self) -> &str {
        self.place.rsplit_once(':').map_or(&self.place, |(file, _)| file)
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
        let extras = self.promptfoo.as_ref().map(|it| (&it.prefix, &it.suffix, &it.transforms));
        let is_timed = self.code_checks().any(|check| matches!(check, CodeCheck::CpuTime(_)));
        let yardstick = self.reference.as_ref().filter(|_| is_timed);
        let checks =
            (&self.test_calls, &self.test, &self.assertions, self.threshold, extras, yardstick);
        let checks = serde_json::to_string(&checks).expect("checks serialise");
        Digest::of(fields.flat_map(|(name, field)| [name, field.as_str()]).chain([checks.as_str()]))
    }

    /// The digest of a case apart from any prompt. One with no other input may ask its `description`.
    pub fn identity(&self) -> Digest {
        self.digest(|name| name == "description" && self.source().or(self.text("input")).is_none())
    }

    /// The case with one check alone: that the reply has a feature, or has it not.
    pub fn expecting(self, feature: &str, present: bool) -> Self {
        let expectation = Expectation::Plain(Plain::Feature(feature.into()));
        Self {
            assertions: vec![Assertion::new(expectation, !present)],
            threshold: None,
            promptfoo: self.promptfoo.map(|it| Box::new(Extras { transforms: Vec::new(), ..*it })),
            test_calls: Vec::new(),
            test: None,
            target: None,
            ..self
        }
    }

    /// As the case spells it.
    pub fn language_name(&self) -> &str {
        self.text("language").filter(|name| !name.trim().is_empty()).unwrap_or("cpp")
    }

    pub fn language(&self) -> Language {
        Language::named(self.language_name())
    }

    pub fn has_tests(&self) -> bool {
        self.test.is_some() || !self.test_calls.is_empty()
    }

    pub fn runs_code(&self) -> bool {
        self.has_tests() || self.code_checks().next().is_some()
    }

    /// Of every assertion, in a set or not.
    pub fn expectations(&self) -> impl Iterator<Item = &Expectation> {
        self.assertions.iter().flat_map(Assertion::leaves).map(|leaf| &leaf.expectation)
    }

    pub fn code_checks(&self) -> impl Iterator<Item = &CodeCheck> {
        self.expectations().filter_map(|expectation| match expectation {
            Expectation::Code(check) => Some(check),
            _ => None,
        })
    }

    pub fn scripts(&self) -> impl Iterator<Item = &Arc<Script>> {
        let leaves = self.assertions.iter().flat_map(Assertion::leaves);
        let own = leaves.flat_map(|leaf| match &leaf.expectation {
            Expectation::Script(script, ..) => [Some(script), leaf.transform.as_ref()],
            _ => [None, leaf.transform.as_ref()],
        });
        own.flatten().chain(self.promptfoo.iter().flat_map(|extras| &extras.transforms))
    }
}

/// What only a promptfoo test has.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Extras {
    /// Of the text that it shares with other tests, which is where teams keep parts of the prompt.
    pub inherited: Option<Digest>,
    /// Of the provider's transform, which is part of the model and not of the checks.
    pub provider_transform: Option<Digest>,
    /// Put around the prompt.
    pub prefix: String,
    pub suffix: String,
    /// Applied to the reply in turn, before any assertion.
    pub transforms: Vec<Arc<Script>>,
    /// For scripts, as `context.test`.
    pub description: Option<String>,
    pub metadata: serde_json::Map<String, serde_json::Value>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Field {
    /// Many cases may share one long text.
    Text(Arc<str>),
    /// Any other value, as JSON. A number keeps its spelling.
    Json(String),
}

impl Field {
    pub fn value(&self) -> serde_json::Value {
        match self {
            Self::Text(text) => (**text).into(),
            Self::Json(json) => serde_json::from_str(json).unwrap_or_default(),
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Json(json) => json,
        }
    }
}
