//! An edit to a prompt, instruction by instruction, with its kind and risk.
//!
//! Only what can be shown to be wording is rated as wording. Every doubt rates higher.

mod align;
mod background;
mod format;
mod instruction;
mod lexicon;
mod rate;
mod tokens;
mod variants;
mod wording;

use serde::{Deserialize, Serialize};

pub use instruction::{Instruction, Role, sentence_count, split};
pub use rate::rate;
pub use tokens::content_words;
pub use variants::{Piece, Variants};

/// The rows of the decision table, lowest first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    None,
    Wording,
    AddConstraint,
    Reorder,
    ChangeConstraint,
    OutputFormat,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    #[default]
    None,
    Low,
    Medium,
    High,
    Critical,
}

impl Kind {
    pub fn risk(self) -> Risk {
        match self {
            Self::None => Risk::None,
            Self::Wording => Risk::Low,
            Self::AddConstraint => Risk::Medium,
            Self::Reorder | Self::ChangeConstraint => Risk::High,
            Self::OutputFormat => Risk::Critical,
        }
    }
}

crate::named_by_serde!(Kind, Risk);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rating {
    pub kind: Kind,
    pub risk: Risk,
    /// Why it has this kind, and then what else changed beside the text.
    pub reasons: Vec<String>,
    pub edits: Vec<Edit>,
}

impl Rating {
    /// An edit that only seemed to be wording has changed the replies.
    pub fn raise_for_drift(&mut self) {
        if self.risk == Risk::Low {
            self.risk = Risk::Medium;
            self.reasons.push("raised from low, as the replies drift".into());
        }
    }

    /// Notes a change that the text does not show, such as another model. It is at least high.
    pub fn add_fact(&mut self, fact: String) {
        if self.risk < Risk::High {
            (self.kind, self.risk) = (Kind::ChangeConstraint, Risk::High);
            self.reasons.clear();
        }
        self.reasons.push(fact);
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub action: Action,
    pub kind: Kind,
    pub reason: String,
    pub before: Option<Excerpt>,
    pub after: Option<Excerpt>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Added,
    Removed,
    Reworded,
    Moved,
}

crate::named_by_serde!(Action);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub line: usize,
    pub text: String,
    /// The words that differ from the other side, as byte ranges of `text`.
    pub changed: Vec<(usize, usize)>,
}
