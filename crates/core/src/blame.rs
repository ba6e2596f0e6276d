//! Finds the smallest set of an edit's pieces that makes a case go wrong.
//!
//! A quick search proposes a set. Fresh pairs of samples must then show, by the gate's own bet, that
//! the set goes wrong and that it does not without any one of its pieces.

use std::collections::HashMap;

use crate::plan::Count;
use crate::probe::{Sampler, Variant};
use crate::verdict::{CaseBet, Pair, Standard};

/// The odds at which the search takes a variant for good or bad.
const ODDS: f64 = 40.0;
const MAX_SAMPLES: usize = 12;
const MAX_PAIRS: usize = 16;
const GIVE_UP_BELOW: f64 = 0.25;
const ATTEMPTS: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// Each set alone is enough.
    Sets(Vec<Vec<usize>>),
    /// It goes wrong with none of the pieces applied.
    Elsewhere,
    Unknown,
}

pub struct Search<'s, 'a, 'o> {
    sampler: &'s mut Sampler<'a, 'o>,
    case: usize,
    pieces: usize,
    /// The log odds for "bad" that a pass and a failure bring.
    weights: [f64; 2],
    verdicts: HashMap<Vec<usize>, bool>,
}

impl<'s, 'a, 'o> Search<'s, 'a, 'o> {
    /// `counts` are the case's passes in the gate, before and after.
    pub fn new(
        sampler: &'s mut Sampler<'a, 'o>,
        case: usize,
        pieces: usize,
        counts: [Count; 2],
    ) -> Self {
        let [good, bad] =
            counts.map(|count| (f64::from(count.passed) + 0.5) / (f64::from(count.trials) + 1.0));
        let (good, bad) = (good.clamp(0.55, 0.93), bad.clamp(0.07, good.clamp(0.55, 0.93) - 0.25));
        Self {
            sampler,
            case,
            pieces,
            weights: [(bad / good).ln(), ((1.0 - bad) / (1.0 - good)).ln()],
            verdicts: HashMap::new(),
        }
    }

    /// `known` sets, found guilty in other cases, are tried first.
    pub fn run(&mut self, known: &[Vec<usize>]) -> Result<Cause, String> {
        let (mut sets, mut rest, mut attempts) =
            (Vec::new(), (0..self.pieces).collect::<Vec<_>>(), 0);
        let mut known = known.iter();
        while attempts < ATTEMPTS && !rest.is_empty() && (sets.is_empty() || self.is_bad(&rest)?) {
            let set = match known.find(|set| set.iter().all(|piece| rest.contains(piece))) {
                Some(set) if self.is_bad(set)? => set.clone(),
                Some(_) => continue,
                None => self.smallest(&[], false, &rest)?,
            };
            if !set.is_empty() && self.confirm(&set)? {
                rest.retain(|piece| !set.contains(piece));
                sets.push(set);
            } else {
                attempts += 1;
                self.verdicts.clear();
            }
        }
        Ok(match sets.is_empty() {
            false => Cause::Sets(sets),
            true if self.is_bad(&[])? => Cause::Elsewhere,
            true => Cause::Unknown,
        })
    }

    fn variant(&self, set: &[usize]) -> Variant {
        (0..self.pieces).map(|piece| set.contains(&piece)).collect()
    }

    /// Wald's sequential test, two samples at a time.
    fn is_bad(&mut self, set: &[usize]) -> Result<bool, String> {
        let mut set = set.to_vec();
        set.sort_unstable();
        if let Some(&known) = self.verdicts.get(&set) {
            return Ok(known);
        }
        let mut odds = 0.0_f64;
        for _ in 0..MAX_SAMPLES / 2 {
            let passes = self.sampler.draw(vec![(self.variant(&set), self.case); 2])?;
            odds += passes.iter().map(|&passed| self.weights[usize::from(!passed)]).sum::<f64>();
            if odds.abs() >= ODDS.ln() {
                break;
            }
        }
        self.verdicts.insert(set, odds > 0.0);
        Ok(odds > 0.0)
    }

    /// QuickXplain: the fewest of `pool` that go wrong together with `given`, by halves.
    fn smallest(
        &mut self,
        given: &[usize],
        test_given: bool,
        pool: &[usize],
    ) -> Result<Vec<usize>, String> {
        if test_given && self.is_bad(given)? {
            return Ok(Vec::new());
        }
        if pool.len() == 1 {
            return Ok(pool.to_vec());
        }
        let (first, second) = pool.split_at(pool.len() / 2);
        let late = self.smallest(&[given, first].concat(), true, second)?;
        let early = self.smallest(&[given, &late].concat(), !late.is_empty(), first)?;
        Ok([early, late].concat())
    }

    fn confirm(&mut self, set: &[usize]) -> Result<bool, String> {
        for piece in set {
            let without: Vec<_> = set.iter().copied().filter(|other| other != piece).collect();
            let (good, bad) = (self.variant(&without), self.variant(set));
            if !is_worse(self.sampler, self.case, good, bad)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Whether fresh pairs show that the case passes less often under `bad` than under `good`.
pub fn is_worse(
    sampler: &mut Sampler,
    case: usize,
    good: Variant,
    bad: Variant,
) -> Result<bool, String> {
    let mut bet = CaseBet::EVEN;
    for _ in 0..MAX_PAIRS {
        let passes = sampler.draw([(good.clone(), case), (bad.clone(), case)])?;
        bet.weigh(Pair { baseline: passes[0], candidate: passes[1] });
        if !(GIVE_UP_BELOW..Standard::GATE.red_at).contains(&bet.value()) {
            break;
        }
    }
    Ok(bet.value() >= Standard::GATE.red_at)
}

/// Of the instructions that the edit left alone, the one without which a new one does no harm. A
/// variant here has each of them, or not.
pub fn clash(
    sampler: &mut Sampler,
    case: usize,
    instructions: usize,
) -> Result<Option<usize>, String> {
    let without = |gone| crate::coverage::without(gone, instructions);
    let passes = sampler.draw((0..instructions).map(|gone| (without(gone), case)))?;
    for gone in (0..instructions).filter(|&gone| passes[gone]) {
        if sampler.draw([(without(gone), case)])?[0]
            && is_worse(sampler, case, without(gone), vec![true; instructions])?
        {
            return Ok(Some(gone));
        }
    }
    Ok(None)
}
