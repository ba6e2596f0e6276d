//! Which trials to run. A plan decides; the engine's scheduler carries it out.

use serde::{Deserialize, Serialize};

use crate::drift::Handling;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Baseline,
    Candidate,
}

/// One trial to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Draw {
    pub case: usize,
    pub side: Side,
    pub sample: u32,
}

/// What a trial showed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Observation {
    pub passed: bool,
    /// What its code throws, catches and asserts. None if it has no code.
    pub handling: Option<Handling>,
}

impl From<bool> for Observation {
    fn from(passed: bool) -> Self {
        Self { passed, handling: None }
    }
}

pub trait Plan {
    /// A trial that can start now. With none to give and none under way, the plan is finished.
    fn next(&mut self) -> Option<Draw>;

    /// Takes each draw's result, in any order. `None` is a trial that was not measured.
    fn record(&mut self, draw: Draw, observed: Option<Observation>);

    /// The trials known so far to be needed, finished ones included.
    fn planned(&self) -> usize;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    pub passed: u32,
    pub trials: u32,
}

impl std::ops::Add for Count {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { passed: self.passed + other.passed, trials: self.trials + other.trials }
    }
}

impl Count {
    pub fn note(&mut self, passed: bool) {
        self.passed += u32::from(passed);
        self.trials += 1;
    }

    pub fn always(self) -> bool {
        self.passed == self.trials
    }

    pub fn never(self) -> bool {
        self.passed == 0
    }

    pub fn rate(self) -> f64 {
        f64::from(self.passed) / f64::from(self.trials)
    }
}

/// Near enough for a provider to have cached a request's first sample when the next is sent, and
/// far enough apart for the first to have finished.
const BLOCK: usize = 64;

/// The case and sample that come `n`th: all samples of a block of cases, then the next block's.
pub(crate) fn in_blocks(n: usize, cases: usize, repeats: u32) -> (usize, u32) {
    let (first, n) = (n / (BLOCK * repeats as usize) * BLOCK, n % (BLOCK * repeats as usize));
    let size = BLOCK.min(cases - first);
    (first + n % size, (n / size) as u32)
}

/// Every case a fixed number of times, on one side: the plan of `pcr run`.
#[derive(Debug, Clone)]
pub struct Sweep {
    repeats: u32,
    started: usize,
    counts: Vec<Count>,
}

impl Sweep {
    pub fn new(cases: usize, repeats: u32) -> Self {
        Self { repeats, started: 0, counts: vec![Count::default(); cases] }
    }

    pub fn count(&self, case: usize) -> Count {
        self.counts[case]
    }

    pub fn is_complete(&self, case: usize) -> bool {
        self.counts[case].trials == self.repeats
    }
}

impl Plan for Sweep {
    fn next(&mut self) -> Option<Draw> {
        (self.started < self.planned()).then(|| {
            let (case, sample) = in_blocks(self.started, self.counts.len(), self.repeats);
            self.started += 1;
            Draw { case, side: Side::Candidate, sample }
        })
    }

    fn record(&mut self, draw: Draw, observed: Option<Observation>) {
        if let Some(observed) = observed {
            self.counts[draw.case].note(observed.passed);
        }
    }

    fn planned(&self) -> usize {
        self.counts.len() * self.repeats as usize
    }
}

/// One given sample of each case: a step of `blame` or `coverage`.
#[derive(Debug, Clone)]
pub struct Batch {
    samples: Vec<u32>,
    started: usize,
    pub passes: Vec<Option<bool>>,
}

impl Batch {
    pub fn new(samples: Vec<u32>) -> Self {
        Self { passes: vec![None; samples.len()], samples, started: 0 }
    }
}

impl Plan for Batch {
    fn next(&mut self) -> Option<Draw> {
        let draw = Draw {
            case: self.started,
            side: Side::Candidate,
            sample: *self.samples.get(self.started)?,
        };
        self.started += 1;
        Some(draw)
    }

    fn record(&mut self, draw: Draw, observed: Option<Observation>) {
        self.passes[draw.case] = observed.map(|observed| observed.passed);
    }

    fn planned(&self) -> usize {
        self.samples.len()
    }
}
