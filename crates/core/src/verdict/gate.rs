//! The plan of a gate: screen every case, then sample the suspects until the evidence settles.

use std::collections::VecDeque;

use super::Status;
use super::evidence::{self, CaseBet, Pair};
use crate::plan::{Count, Draw, Plan, Side};

const MAX_PAIRS: u32 = 24;
const CLEARED_BELOW: f64 = 0.2;

/// The samples in which a case with no baseline must pass once.
const DEBUT_SAMPLES: u32 = 8;

/// What the gate knows of one case. Each array holds the baseline, then the candidate.
#[derive(Debug, Clone, Copy)]
pub struct Finding {
    pub status: Status,
    pub screening: [Count; 2],
    pub total: [Count; 2],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Screening,
    Suspect,
    Cleared,
    Unsettled,
    Named,
    Unmeasured,
}

#[derive(Debug, Clone)]
struct Track {
    stage: Stage,
    screening: [Count; 2],
    total: [Count; 2],
    /// This round's results, as they come in.
    pair: [bool; 2],
    bet: CaseBet,
    /// The pairs that `bet` has weighed.
    history: Vec<Pair>,
    twin: bool,
    has_baseline: bool,
}

#[derive(Debug, Clone)]
pub struct Gate {
    repeats: u32,
    tracks: Vec<Track>,
    /// Every case that screening made a suspect, settled or not.
    suspects: Vec<usize>,
    screening_started: usize,
    queue: VecDeque<Draw>,
    planned: usize,
    recorded: usize,
    rounds: u32,
    suite_bet: f64,
    red: bool,
}

impl Gate {
    pub fn new(cases: usize, repeats: u32) -> Self {
        let track = Track {
            stage: Stage::Screening,
            screening: Default::default(),
            total: Default::default(),
            pair: Default::default(),
            bet: CaseBet::EVEN,
            history: Vec::new(),
            twin: false,
            has_baseline: true,
        };
        Self {
            repeats,
            tracks: vec![track; cases],
            suspects: Vec::new(),
            screening_started: 0,
            queue: VecDeque::new(),
            planned: cases * 2 * repeats as usize,
            recorded: 0,
            rounds: 0,
            suite_bet: 1.0,
            red: false,
        }
    }

    /// A twin shares its replies with another case, and one reply must not count twice in the
    /// bet on the suite.
    pub fn mark_twin(&mut self, case: usize) {
        self.tracks[case].twin = true;
    }

    /// A case with no baseline is sampled on the candidate's side until it passes.
    pub fn mark_new(&mut self, case: usize) {
        self.tracks[case].has_baseline = false;
        self.planned -= self.repeats as usize;
    }

    /// Whether the gate would have been red on the evidence of the other cases alone.
    pub fn is_red_without(&self, is_excused: impl Fn(usize) -> bool) -> bool {
        let rest: Vec<_> = self
            .suspects
            .iter()
            .filter(|&&case| !is_excused(case))
            .map(|&case| &self.tracks[case])
            .collect();
        let (mut bets, mut suite_bet) = (vec![CaseBet::EVEN; rest.len()], 1.0);
        self.red
            && (0..MAX_PAIRS as usize).any(|round| {
                for (bet, track) in bets.iter_mut().zip(&rest) {
                    let Some(&pair) = track.history.get(round) else { continue };
                    bet.weigh(pair);
                    suite_bet *= if track.twin { 1.0 } else { evidence::suite_factor(pair) };
                }
                // Excused cases keep their share of the stake, so excusing one adds no evidence.
                let mut values: Vec<_> = bets.iter().map(|bet| bet.value()).collect();
                values.resize(self.suspects.len(), 0.0);
                evidence::combined(&values, suite_bet) >= evidence::RED
            })
    }

    /// Whether the candidate has been shown worse.
    pub fn is_red(&self) -> bool {
        self.red
    }

    /// Valid at any time: a case that is still being sampled counts as not measured.
    pub fn finding(&self, case: usize) -> Finding {
        let Track { stage, screening, total, has_baseline, .. } = self.tracks[case];
        let [baseline, candidate] = total;
        let status = match stage {
            Stage::Screening | Stage::Suspect | Stage::Unmeasured => Status::Error,
            Stage::Named => Status::Regressed,
            Stage::Unsettled => Status::Unconfirmed,
            Stage::Cleared if baseline.always() && candidate.always() => Status::Passing,
            Stage::Cleared if baseline.never() && candidate.never() => Status::Failing,
            Stage::Cleared if has_baseline && baseline.never() && candidate.always() => {
                Status::Fixed
            }
            Stage::Cleared => Status::Flaky,
        };
        Finding { status, screening, total }
    }

    fn screen(&mut self, case: usize) {
        let track = &mut self.tracks[case];
        let [baseline, candidate] = track.total;
        if candidate.trials < self.repeats || (track.has_baseline && baseline.trials < self.repeats)
        {
            return;
        }
        if !track.has_baseline && candidate.never() && candidate.trials < DEBUT_SAMPLES {
            self.queue.push_back(Draw { case, side: Side::Candidate, sample: candidate.trials });
            self.planned += 1;
            return;
        }
        track.screening = track.total;
        if candidate.passed < baseline.passed {
            track.stage = Stage::Suspect;
            self.suspects.push(case);
            // Every suspect gets a first pair, so it need not wait for the other cases.
            self.request_pair(case);
        } else {
            track.stage = Stage::Cleared;
        }
    }

    fn request_pair(&mut self, case: usize) {
        let sample = self.repeats + self.rounds;
        self.queue.extend([Side::Baseline, Side::Candidate].map(|side| Draw {
            case,
            side,
            sample,
        }));
        self.planned += 2;
    }

    /// Evidence is weighed only here, in case order, so the order of arrival cannot matter.
    fn close_round(&mut self) {
        self.rounds += 1;
        self.suspects.sort_unstable();
        let mut open = self.suspects.clone();
        open.retain(|&case| self.tracks[case].stage == Stage::Suspect);
        if open.is_empty() {
            return;
        }
        for &case in &open {
            let track = &mut self.tracks[case];
            let pair = Pair { baseline: track.pair[0], candidate: track.pair[1] };
            track.bet.weigh(pair);
            track.history.push(pair);
            if !track.twin {
                self.suite_bet *= evidence::suite_factor(pair);
            }
        }
        let values: Vec<_> =
            self.suspects.iter().map(|&case| self.tracks[case].bet.value()).collect();
        self.red |= evidence::combined(&values, self.suite_bet) >= evidence::RED;
        let bar = evidence::naming_bar(&values);
        for case in open {
            let track = &mut self.tracks[case];
            match track.bet.value() {
                value if value >= bar => track.stage = Stage::Named,
                value if value < CLEARED_BELOW => track.stage = Stage::Cleared,
                _ if self.rounds == MAX_PAIRS => track.stage = Stage::Unsettled,
                _ => self.request_pair(case),
            }
        }
    }
}

impl Plan for Gate {
    fn next(&mut self) -> Option<Draw> {
        let per_sample = 2 * self.tracks.len();
        while self.screening_started < per_sample * self.repeats as usize {
            let n = self.screening_started;
            self.screening_started += 1;
            // The sides alternate, so that a provider's bad minute hits both alike.
            let (case, side) = (n % per_sample / 2, [Side::Baseline, Side::Candidate][n % 2]);
            if side == Side::Candidate || self.tracks[case].has_baseline {
                return Some(Draw { case, side, sample: (n / per_sample) as u32 });
            }
        }
        self.queue.pop_front()
    }

    fn record(&mut self, draw: Draw, passed: Option<bool>) {
        let track = &mut self.tracks[draw.case];
        match passed {
            Some(passed) => {
                track.total[draw.side as usize].add(passed);
                track.pair[draw.side as usize] = passed;
            }
            None => track.stage = Stage::Unmeasured,
        }
        if track.stage == Stage::Screening {
            self.screen(draw.case);
        }
        self.recorded += 1;
        if self.recorded == self.planned {
            self.close_round();
        }
    }

    fn planned(&self) -> usize {
        self.planned
    }
}
