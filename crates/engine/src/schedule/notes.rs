//! What a report needs to know about a case beyond its counts.

use pcr_core::outcome::{Failure, Outcome, Unmeasured};
use pcr_core::plan::{Draw, Side};
use pcr_core::usage::Meter;
use pcr_core::verdict::Standard;

/// Examples are the lowest-numbered samples, so the order of arrival does not show in a report.
#[derive(Debug, Clone, Default)]
pub struct Notes {
    /// A sample that passed on the baseline.
    pub good: Option<u32>,
    /// Each kind of the candidate's failures: how often it came, and one sample of it.
    failures: Vec<(usize, u32, Failure)>,
    error: Option<String>,
    /// Of each side's first replies, which every case has, so that suspects weigh no more.
    pub meters: [Meter; 2],
    /// How many samples of each side were drawn.
    pub samples: u32,
    /// For an edited case's earlier version: samples that failed it and passed the new one.
    pub passed_only_as_edited: u32,
}

impl Notes {
    pub fn add(&mut self, Draw { side, sample, .. }: Draw, result: Result<Outcome, Unmeasured>) {
        self.samples = self.samples.max(sample + 1);
        match (side, result) {
            (_, Err(unmeasured)) => self.error = self.error.take().or(Some(unmeasured.cause)),
            (Side::Baseline, Ok(Outcome::Pass)) => {
                self.good = Some(self.good.map_or(sample, |good| good.min(sample)))
            }
            (Side::Candidate, Ok(Outcome::Fail(failure))) => {
                match self.failures.iter_mut().find(|(_, _, known)| known.kind == failure.kind) {
                    Some(seen) if sample < seen.1 => *seen = (seen.0 + 1, sample, failure),
                    Some(seen) => seen.0 += 1,
                    None => {
                        self.failures.reserve_exact(1);
                        self.failures.push((1, sample, failure))
                    }
                }
            }
            (Side::Baseline, Ok(Outcome::Fail(_))) | (Side::Candidate, Ok(Outcome::Pass)) => {}
        }
    }

    pub fn measure(&mut self, draw: Draw, meter: Meter) {
        if draw.sample < Standard::GATE.repeats {
            self.meters[draw.side as usize] = self.meters[draw.side as usize].and(meter);
        }
    }

    /// Why the case was not measured, given that it was not.
    pub fn cause(&self) -> String {
        self.error.clone().unwrap_or("the run was interrupted".into())
    }

    /// A sample of the candidate's most frequent kind of failure.
    pub fn bad(&self) -> Option<(u32, &Failure)> {
        let usual = self
            .failures
            .iter()
            .max_by_key(|(times, sample, _)| (*times, std::cmp::Reverse(*sample)));
        usual.map(|(_, sample, failure)| (*sample, failure))
    }
}
