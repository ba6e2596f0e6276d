//! The decision table: what each risk asks of the gate and of the review.

use std::num::{NonZeroU32, NonZeroUsize};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::edit::Risk;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Row {
    /// `usize::MAX` for every case.
    pub cases: usize,
    /// The fewest screening samples on each side.
    pub repeats: u32,
    /// Whether patches must be built with the project's own command.
    pub build: bool,
    /// People other than the authors. With none, one approval from anybody is needed.
    pub reviewers: usize,
    pub notes: bool,
    pub rollback_plan: bool,
}

/// `[review]` in `pcr.toml`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Table {
    /// A sole maintainer has nobody else to ask.
    pub solo: bool,
    pub signers: Option<String>,
    low: Overrides,
    medium: Overrides,
    high: Overrides,
    critical: Overrides,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Overrides {
    cases: Option<Cases>,
    repeats: Option<NonZeroU32>,
    build: Option<bool>,
    reviewers: Option<usize>,
    notes: Option<bool>,
    rollback_plan: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "write a number above 0, or \"all\"")]
enum Cases {
    Some(NonZeroUsize),
    All(All),
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum All {
    All,
}

impl Table {
    pub fn row(&self, risk: Risk) -> Row {
        let (set, cases, reviewers) = match risk {
            Risk::None | Risk::Low => (&self.low, 10, 0),
            Risk::Medium => (&self.medium, 25, 1),
            Risk::High => (&self.high, usize::MAX, 2),
            Risk::Critical => (&self.critical, usize::MAX, 2),
        };
        Row {
            cases: set.cases.map_or(cases, |cases| {
                if let Cases::Some(n) = cases { n.get() } else { usize::MAX }
            }),
            repeats: set.repeats.map_or(if risk >= Risk::High { 2 } else { 1 }, NonZeroU32::get),
            build: set.build.unwrap_or(risk == Risk::Critical),
            reviewers: set.reviewers.unwrap_or(if self.solo { 0 } else { reviewers }),
            notes: set.notes.unwrap_or(risk == Risk::High),
            rollback_plan: set.rollback_plan.unwrap_or(risk == Risk::Critical),
        }
    }

    /// What every row asks for, each as a number that is higher when it asks for more.
    pub fn demands(&self) -> Vec<usize> {
        let rows = [Risk::Low, Risk::Medium, Risk::High, Risk::Critical].map(|risk| self.row(risk));
        let numbers = |row: Row| {
            [
                row.cases,
                row.repeats as usize,
                row.reviewers,
                row.build.into(),
                row.notes.into(),
                row.rollback_plan.into(),
            ]
        };
        rows.into_iter().flat_map(numbers).collect()
    }

    pub fn is_looser_than(&self, other: &Self) -> bool {
        self.demands().into_iter().zip(other.demands()).any(|(new, old)| new < old)
    }

    /// The table for the change that first brings this one in: the default, unless there is
    /// nobody else to ask.
    pub fn first_time(&self) -> Self {
        Self { solo: self.solo, ..Self::default() }
    }
}
