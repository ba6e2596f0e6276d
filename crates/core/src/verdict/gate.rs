//! The plan of a gate: screen every case, then sample the suspects until the evidence settles.
//!
//! A case can be a suspect twice over: it passes less often, or it has lost error handling that no
//! check covers. Both bets share the same samples and the same 5% of false alarms.

use std::collections::VecDeque;

use super::evidence::{self, CaseBet, SuiteBets};
use super::suspicion::{self, Missed, Standing, Suspicion};
use super::{Standard, Status};
use crate::drift::Handling;
use crate::plan::{Count, Draw, Observation, Plan, Side, in_blocks};

const CLEARED_BELOW: f64 = 0.2;

/// The samples in which a case with no baseline must pass once.
const DEBUT_SAMPLES: u32 = 8;

/// What the gate knows of one case. Each array holds the baseline, then the candidate.
#[derive(Debug, Clone)]
pub struct Finding {
    pub status: Status,
    pub screening: [Count; 2],
    pub total: [Count; 2],
    /// Error handling that was shown lost, and the replies that have it.
    pub lost: Vec<Missed>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Screening,
    Screened,
    Unmeasured,
}

#[derive(Debug, Clone)]
struct Track {
    stage: Stage,
    screening: [Count; 2],
    total: [Count; 2],
    /// The error handling of each side's screening replies. None for a reply with no code.
    handling: [Vec<Option<Handling>>; 2],
    /// This round's results, as they come in.
    pair: [Observation; 2],
    /// Its places among the suspicions.
    suspicions: Vec<usize>,
    twin: bool,
    has_baseline: bool,
}

#[derive(Debug, Clone)]
pub struct Gate {
    standard: Standard,
    tracks: Vec<Track>,
    suspicions: Vec<Suspicion>,
    screening_started: usize,
    queue: VecDeque<Draw>,
    planned: usize,
    recorded: usize,
    rounds: u32,
    suite: SuiteBets,
    /// A loss was shown across the suite, though perhaps in no single case.
    lost_overall: bool,
    has_named_loss: bool,
    red: bool,
}

impl Gate {
    pub fn new(cases: usize, standard: Standard) -> Self {
        let track = Track {
            stage: Stage::Screening,
            screening: Default::default(),
            total: Default::default(),
            handling: Default::default(),
            pair: Default::default(),
            suspicions: Vec::new(),
            twin: false,
            has_baseline: true,
        };
        Self {
            standard,
            tracks: vec![track; cases],
            suspicions: Vec::new(),
            screening_started: 0,
            queue: VecDeque::new(),
            planned: cases * 2 * standard.repeats as usize,
            recorded: 0,
            rounds: 0,
            suite: SuiteBets::new(false),
            lost_overall: false,
            has_named_loss: false,
            red: false,
        }
    }

    /// A twin shares its replies with another case, and one reply must not count twice in the
    /// bet on the suite.
    pub fn mark_twin(&mut self, case: usize) {
        self.tracks[case].twin = true;
    }

    pub fn is_twin(&self, case: usize) -> bool {
        self.tracks[case].twin
    }

    /// A case with no baseline is sampled on the candidate's side until it passes.
    pub fn mark_new(&mut self, case: usize) {
        self.tracks[case].has_baseline = false;
        self.planned -= self.standard.repeats as usize;
    }

    /// Whether the candidate has been shown worse.
    pub fn is_red(&self) -> bool {
        self.red
    }

    /// Whether the gate would have been red on the evidence of the other cases alone.
    pub fn is_red_without(&self, is_excused: impl Fn(usize) -> bool) -> bool {
        let rest: Vec<_> = self
            .in_order()
            .into_iter()
            .map(|n| &self.suspicions[n])
            .filter(|suspicion| !is_excused(suspicion.case))
            .collect();
        let (mut bets, mut suite) = (vec![CaseBet::EVEN; rest.len()], self.suite_bets());
        let is_red = |round: usize| {
            for (bet, suspicion) in bets.iter_mut().zip(&rest) {
                let Some(&pair) = suspicion.history.get(round) else { continue };
                bet.weigh(pair);
                if suspicion.is_pooled {
                    suite.weigh(pair, suspicion.feature.is_some());
                }
            }
            // Excused cases keep their share of the stake, so excusing one adds no evidence.
            let mut values: Vec<_> = bets.iter().map(|bet| bet.value()).collect();
            values.resize(self.suspicions.len(), 0.0);
            suite.with(&values) >= self.standard.red_at
        };
        self.red && (0..self.standard.max_pairs as usize).any(is_red)
    }

    /// Valid at any time: a case that is still being sampled counts as not measured.
    pub fn finding(&self, case: usize) -> Finding {
        let Track { stage, screening, total, has_baseline, .. } = self.tracks[case];
        let suspicions = || self.tracks[case].suspicions.iter().map(|&n| &self.suspicions[n]);
        let of_checks = suspicions()
            .find(|suspicion| suspicion.feature.is_none())
            .map(|suspicion| suspicion.standing);
        let [baseline, candidate] = total;
        let status = match of_checks {
            Some(Standing::Named) => Status::Regressed,
            _ if stage != Stage::Screened
                || suspicions().any(|suspicion| suspicion.standing == Standing::Open) =>
            {
                Status::Error
            }
            _ if suspicions().any(|suspicion| suspicion.standing == Standing::Unsettled) => {
                Status::Unconfirmed
            }
            _ if baseline.always() && candidate.always() => Status::Passing,
            _ if baseline.never() && candidate.never() => Status::Failing,
            _ if has_baseline && baseline.never() && candidate.always() => Status::Fixed,
            _ => Status::Flaky,
        };
        let is_lost = |suspicion: &&Suspicion| {
            suspicion.standing == Standing::Named
                || (self.lost_overall
                    && !self.has_named_loss
                    && suspicion.is_pooled
                    && suspicion.leans_worse())
        };
        let lost = suspicions()
            .filter(is_lost)
            .filter_map(|suspicion| suspicion.feature.clone())
            .collect();
        Finding { status, screening, total, lost }
    }

    fn screen(&mut self, case: usize) {
        let (track, repeats) = (&mut self.tracks[case], self.standard.repeats);
        let [baseline, candidate] = track.total;
        if candidate.trials < repeats || (track.has_baseline && baseline.trials < repeats) {
            return;
        }
        if !track.has_baseline && candidate.never() && candidate.trials < DEBUT_SAMPLES {
            self.queue.push_back(Draw { case, side: Side::Candidate, sample: candidate.trials });
            self.planned += 1;
            return;
        }
        (track.stage, track.screening) = (Stage::Screened, track.total);
        let of_checks =
            (candidate.passed < baseline.passed).then(|| Suspicion::new(case, None, !track.twin));
        let missed =
            suspicion::missed(&std::mem::take(&mut track.handling)).into_iter().enumerate();
        for suspicion in of_checks.into_iter().chain(
            missed.map(|(n, missed)| Suspicion::new(case, Some(missed), n == 0 && !track.twin)),
        ) {
            track.suspicions.push(self.suspicions.len());
            self.suspicions.push(suspicion);
        }
        // Every suspect gets a first pair, so it need not wait for the other cases.
        if !track.suspicions.is_empty() {
            self.request_pair(case);
        }
    }

    fn request_pair(&mut self, case: usize) {
        let sample = self.standard.repeats + self.rounds;
        self.queue.extend([Side::Baseline, Side::Candidate].map(|side| Draw {
            case,
            side,
            sample,
        }));
        self.planned += 2;
    }

    /// The suspicions by case. They were raised in the order of arrival.
    fn in_order(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.suspicions.len()).collect();
        order.sort_by_key(|&n| self.suspicions[n].case);
        order
    }

    fn suite_bets(&self) -> SuiteBets {
        SuiteBets::new(self.suspicions.iter().any(|suspicion| suspicion.feature.is_some()))
    }

    /// Evidence is weighed only here, in case order, so the order of arrival cannot matter.
    fn close_round(&mut self) {
        self.rounds += 1;
        let order = self.in_order();
        let is_open = |suspicion: &Suspicion| {
            suspicion.standing == Standing::Open
                && self.tracks[suspicion.case].stage == Stage::Screened
        };
        let open: Vec<_> =
            order.iter().copied().filter(|&n| is_open(&self.suspicions[n])).collect();
        if open.is_empty() {
            return;
        }
        if self.rounds == 1 {
            self.suite = self.suite_bets();
        }
        for &n in &open {
            let observed = &self.tracks[self.suspicions[n].case].pair;
            let pair = self.suspicions[n].weigh(observed);
            if self.suspicions[n].is_pooled {
                self.suite.weigh(pair, self.suspicions[n].feature.is_some());
            }
        }
        let values: Vec<_> = order.iter().map(|&n| self.suspicions[n].bet.value()).collect();
        self.red |= self.suite.with(&values) >= self.standard.red_at;
        self.lost_overall |= self.suite.of_loss() >= self.standard.red_at;
        let (bar, mut again) = (evidence::naming_bar(&values, self.standard.red_at), Vec::new());
        for n in open {
            let suspicion = &mut self.suspicions[n];
            let [baseline, candidate] = self.tracks[suspicion.case].total;
            match suspicion.bet.value() {
                _ if suspicion.feature.is_some() && baseline.never() && candidate.always() => {
                    suspicion.standing = Standing::Cleared
                }
                value if value >= bar => {
                    suspicion.standing = Standing::Named;
                    self.has_named_loss |= suspicion.feature.is_some();
                }
                value if value < CLEARED_BELOW => suspicion.standing = Standing::Cleared,
                _ if self.rounds == self.standard.max_pairs => {
                    suspicion.standing = Standing::Unsettled
                }
                _ => again.push(suspicion.case),
            }
        }
        again.dedup();
        again.into_iter().for_each(|case| self.request_pair(case));
    }
}

impl Plan for Gate {
    fn next(&mut self) -> Option<Draw> {
        let per_sample = 2 * self.tracks.len();
        while self.screening_started < per_sample * self.standard.repeats as usize {
            let n = self.screening_started;
            self.screening_started += 1;
            // The sides alternate, so that a provider's bad minute hits both alike.
            let side = [Side::Baseline, Side::Candidate][n % 2];
            let (case, sample) = in_blocks(n / 2, self.tracks.len(), self.standard.repeats);
            if side == Side::Candidate || self.tracks[case].has_baseline {
                return Some(Draw { case, side, sample });
            }
        }
        self.queue.pop_front()
    }

    fn record(&mut self, draw: Draw, observed: Option<Observation>) {
        let (track, side) = (&mut self.tracks[draw.case], draw.side as usize);
        match observed {
            Some(observed) if track.stage == Stage::Screening => {
                track.total[side].note(observed.passed);
                track.handling[side].push(observed.handling);
                self.screen(draw.case);
            }
            Some(observed) => {
                track.total[side].note(observed.passed);
                track.pair[side] = observed;
            }
            None => track.stage = Stage::Unmeasured,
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
