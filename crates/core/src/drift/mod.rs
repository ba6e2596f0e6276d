//! Drift: a change in what replies do that no check covers. `docs/drift.md` explains the method.

mod significance;
mod tally;
pub mod text;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::plan::Count;
use crate::result::Diff;

pub use tally::Tally;

/// In the order of a report. Those after `Comment` tend to come along with another change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// A throw, a catch or an assertion.
    Handling,
    Refusal,
    Key,
    Structure,
    Memory,
    Comment,
    Guard,
    Call,
    Include,
    Size,
    Phrase,
}

/// What one reply does.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Traits {
    pub features: BTreeMap<String, Class>,
    /// In tokens of code, or else in words.
    pub size: u32,
    /// Error handling that it does in another way. A name that ends in a space stands for all
    /// that start with it.
    pub covers: Vec<String>,
}

/// What a reply's code throws, catches and asserts.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Handling {
    pub written: Vec<String>,
    covers: Vec<String>,
}

impl Handling {
    pub fn keeps(&self, feature: &str) -> bool {
        self.written
            .iter()
            .chain(&self.covers)
            .any(|own| own == feature || (own.ends_with(' ') && feature.starts_with(own)))
    }
}

/// The feature that stands for a size, such as `size over 120`.
pub const SIZE_OVER: &str = "size over ";

impl Traits {
    pub fn add(&mut self, class: Class, feature: impl Into<String>) {
        self.features.insert(feature.into(), class);
    }

    pub fn has(&self, feature: &str) -> bool {
        let size = feature.strip_prefix(SIZE_OVER).and_then(|size| size.parse::<u32>().ok());
        size.map_or_else(|| self.features.contains_key(feature), |size| self.size > size)
    }

    pub fn handling(&self) -> Handling {
        let written = self.features.iter().filter(|(_, class)| **class == Class::Handling);
        Handling {
            written: written.map(|(name, _)| name.clone()).collect(),
            covers: self.covers.clone(),
        }
    }
}

/// One change in the replies.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Drift {
    pub feature: String,
    pub class: Class,
    /// The value of a `feature` assertion that would catch it.
    pub check: String,
    /// `passed` counts the replies that have the feature.
    #[serde(with = "replies")]
    pub baseline: Count,
    #[serde(with = "replies")]
    pub candidate: Count,
    /// For a change of size, the mean before and after.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_size: Option<[u32; 2]>,
    /// The cases in which it shows, clearest first.
    pub cases: Vec<String>,
    /// What changed together with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<String>,
    /// Lost error handling that further samples confirmed.
    pub confirmed_loss: bool,
    /// A reply from each side, in the first of `cases`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub example: Option<Diff>,
}

impl Drift {
    /// Confirmed lost error handling, whose cases and counts are still to be added.
    pub fn loss(feature: String) -> Self {
        let (baseline, candidate, cases, also) = Default::default();
        Self {
            check: feature.clone(),
            feature,
            class: Class::Handling,
            baseline,
            candidate,
            mean_size: None,
            cases,
            also,
            confirmed_loss: true,
            example: None,
        }
    }

    /// The cases for which `check` holds. A size suits only the case that it was measured in.
    pub fn lockable(&self) -> &[String] {
        if self.class == Class::Size { &self.cases[..self.cases.len().min(1)] } else { &self.cases }
    }

    /// The case with one check alone: that the reply is as it was before.
    pub fn lock(&self, case: Case) -> Case {
        case.expecting(&self.check, self.is_fall())
    }

    pub fn is_fall(&self) -> bool {
        self.mean_size
            .map_or(self.candidate.rate() < self.baseline.rate(), |[before, after]| after < before)
    }

    pub fn describe(&self) -> String {
        let Self { feature, baseline, candidate, .. } = self;
        match self.mean_size {
            Some([before, after]) => {
                format!("{feature}: {before} on average before, {after} after")
            }
            None => format!(
                "{feature}: in {} of {} replies before, {} of {} after",
                baseline.passed, baseline.trials, candidate.passed, candidate.trials
            ),
        }
    }
}

/// A [`Count`] under names that fit a feature.
mod replies {
    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Replies {
        with: u32,
        replies: u32,
    }

    pub fn serialize<S: serde::Serializer>(
        count: &Count,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        Replies { with: count.passed, replies: count.trials }.serialize(serializer)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Count, D::Error> {
        Replies::deserialize(deserializer)
            .map(|found| Count { passed: found.with, trials: found.replies })
    }
}
