//! One bet on one case: that it passes less often, or that it has lost some error handling.

use std::collections::BTreeSet;

use super::evidence::{CaseBet, Pair};
use crate::drift::Handling;
use crate::plan::{Count, Observation};

/// Each further suspicion thins out the stake on the others.
pub const MAX_MISSED: usize = 4;

/// Error handling, with the replies that have it on each side.
pub type Missed = (String, [Count; 2]);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Open,
    Cleared,
    Unsettled,
    Named,
}

#[derive(Debug, Clone)]
pub struct Suspicion {
    pub case: usize,
    /// None for the case's checks.
    pub feature: Option<Missed>,
    /// Whether its pairs count in a bet on the whole suite. No reply may count there twice.
    pub is_pooled: bool,
    pub standing: Standing,
    pub bet: CaseBet,
    pub history: Vec<Pair>,
}

impl Suspicion {
    pub fn new(case: usize, feature: Option<Missed>, is_pooled: bool) -> Self {
        Self {
            case,
            feature,
            is_pooled,
            standing: Standing::Open,
            bet: CaseBet::EVEN,
            history: Vec::new(),
        }
    }

    pub fn weigh(&mut self, [baseline, candidate]: &[Observation; 2]) -> Pair {
        let mut pair = Pair { baseline: baseline.passed, candidate: candidate.passed };
        if let Some((feature, counts)) = &mut self.feature {
            let has = [baseline, candidate].map(|side| writes(&side.handling, feature));
            counts.iter_mut().zip(has).for_each(|(count, has)| count.note(has));
            // A fix may have had to give up a throw. An excuse only lowers the bet, so it stays valid.
            let is_fix = candidate.passed && !baseline.passed;
            pair =
                Pair { baseline: has[0], candidate: keeps(&candidate.handling, feature) || is_fix };
        }
        self.bet.weigh(pair);
        self.history.push(pair);
        pair
    }

    /// Whether more of its pairs went against the candidate than for it.
    pub fn leans_worse(&self) -> bool {
        self.history
            .iter()
            .map(|pair| i32::from(pair.baseline) - i32::from(pair.candidate))
            .sum::<i32>()
            > 0
    }
}

fn writes(reply: &Option<Handling>, feature: &String) -> bool {
    reply.as_ref().is_some_and(|handling| handling.written.contains(feature))
}

/// A reply with no code has failed, which is the checks' to say, so it counts as keeping everything.
fn keeps(reply: &Option<Handling>, feature: &str) -> bool {
    reply.as_ref().is_none_or(|handling| handling.keeps(feature))
}

/// The error handling that the candidate's screening replies lack, the most missed first.
pub fn missed([baseline, candidate]: &[Vec<Option<Handling>>; 2]) -> Vec<Missed> {
    let count = |side: &[Option<Handling>], has: &dyn Fn(&Option<Handling>) -> bool| Count {
        passed: side.iter().filter(|reply| has(reply)).count() as u32,
        trials: side.len() as u32,
    };
    let written: BTreeSet<_> =
        baseline.iter().flatten().flat_map(|handling| &handling.written).collect();
    let counts = |feature: &String| {
        [
            count(baseline, &|reply| writes(reply, feature)),
            count(candidate, &|reply| keeps(reply, feature)),
        ]
    };
    let mut missed: Vec<_> =
        written.into_iter().map(|feature| (feature.clone(), counts(feature))).collect();
    missed.retain(|(_, [before, after])| after.passed < before.passed);
    missed.sort_by_key(|(feature, [before, after])| {
        (
            std::cmp::Reverse(before.passed - after.passed),
            feature.contains(','),
            !feature.starts_with("throw"),
        )
    });
    missed.truncate(MAX_MISSED);
    missed
}
