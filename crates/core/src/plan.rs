//! Which trials to run. A plan decides; the engine's scheduler carries it out.

use serde::{Deserialize, Serialize};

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

pub trait Plan {
    /// A trial that can start now. With none to give and none under way, the plan is finished.
    fn next(&mut self) -> Option<Draw>;

    /// Takes each draw's result, in any order. `None` is a trial that was not measured.
    fn record(&mut self, draw: Draw, passed: Option<bool>);

    /// The trials known so far to be needed, finished ones included.
    fn planned(&self) -> usize;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    pub passed: u32,
    pub trials: u32,
}

impl Count {
    pub fn add(&mut self, passed: bool) {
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
            let (n, cases) = (self.started, self.counts.len());
            self.started += 1;
            Draw { case: n % cases, side: Side::Candidate, sample: (n / cases) as u32 }
        })
    }

    fn record(&mut self, draw: Draw, passed: Option<bool>) {
        if let Some(passed) = passed {
            self.counts[draw.case].add(passed);
        }
    }

    fn planned(&self) -> usize {
        self.counts.len() * self.repeats as usize
    }
}
