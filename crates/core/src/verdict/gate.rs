//! The plan of a gate: screen every case, then sample the suspects until the evidence settles.
//!
//! A case can be a suspect twice over: it passes less often, or it has lost error handling that no
//! check covers. Both bets share the same samples and the same 5% of false alarms.

use std::collections::VecDeque;

use super::evidence::{self, CaseBet, Pair};
use super::{Standard, Status};
use crate::plan::{Count, Draw, Observation, Plan, Side};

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
    pub lost: Option<(String, [Count; 2])>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Screening,
    Screened,
    Unmeasured,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Standing {
    Open,
    Cleared,
    Unsettled,
    Named,
}

#[derive(Debug, Clone)]
struct Track {
    stage: Stage,
    screening: [Count; 2],
    total: [Count; 2],
    /// The error handling of each side's screening replies. None for a reply with no code.
    handling: [Vec<Option<Vec<String>>>; 2],
    /// This round's results, as they come in.
    pair: [Observation; 2],
    /// Its places among the suspicions.
    suspicions: Vec<usize>,
    twin: bool,
    has_baseline: bool,
}

#[derive(Debug, Clone)]
struct Suspicion {
    case: usize,
    /// The error handling that seems lost, with the replies that have it. None for the checks.
    feature: Option<(String, [Count; 2])>,
    standing: Standing,
    bet: CaseBet,
    history: Vec<Pair>,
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
    suite_bet: f64,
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
            suite_bet: 1.0,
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
        let (mut bets, mut suite_bet) = (vec![CaseBet::EVEN; rest.len()], 1.0);
        let is_red = |round: usize| {
            for (bet, suspicion) in bets.iter_mut().zip(&rest) {
                let Some(&pair) = suspicion.history.get(round) else { continue };
                bet.weigh(pair);
                suite_bet *= self.suite_factor(suspicion, pair);
            }
            // Excused cases keep their share of the stake, so excusing one adds no evidence.
            let mut values: Vec<_> = bets.iter().map(|bet| bet.value()).collect();
            values.resize(self.suspicions.len(), 0.0);
            evidence::combined(&values, suite_bet) >= self.standard.red_at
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
        let lost = suspicions()
            .filter(|suspicion| suspicion.standing == Standing::Named)
            .find_map(|suspicion| suspicion.feature.clone());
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
        // A case that the edit fixed may have had to give up a throw.
        let is_fixed = baseline.never() && !candidate.never();
        let lost = most_missed(&std::mem::take(&mut track.handling)).filter(|_| !is_fixed);
        for feature in
            (candidate.passed < baseline.passed).then_some(None).into_iter().chain(lost.map(Some))
        {
            track.suspicions.push(self.suspicions.len());
            self.suspicions.push(Suspicion {
                case,
                feature,
                standing: Standing::Open,
                bet: CaseBet::EVEN,
                history: Vec::new(),
            });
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

    fn suite_factor(&self, suspicion: &Suspicion, pair: Pair) -> f64 {
        if self.tracks[suspicion.case].twin || suspicion.feature.is_some() {
            1.0
        } else {
            evidence::suite_factor(pair)
        }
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
        for &n in &open {
            let observed = &self.tracks[self.suspicions[n].case].pair;
            let pair = self.suspicions[n].weigh(observed);
            self.suite_bet *= self.suite_factor(&self.suspicions[n], pair);
        }
        let values: Vec<_> = order.iter().map(|&n| self.suspicions[n].bet.value()).collect();
        self.red |= evidence::combined(&values, self.suite_bet) >= self.standard.red_at;
        let (bar, mut again) = (evidence::naming_bar(&values, self.standard.red_at), Vec::new());
        for n in open {
            let suspicion = &mut self.suspicions[n];
            match suspicion.bet.value() {
                value if value >= bar => suspicion.standing = Standing::Named,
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

/// The error handling that the candidate's screening replies lack most. A reply with no code has
/// failed, which is the checks' to say, so it counts as having everything.
fn most_missed(
    [baseline, candidate]: &[Vec<Option<Vec<String>>>; 2],
) -> Option<(String, [Count; 2])> {
    let count = |side: &[Option<Vec<String>>], feature: &String, otherwise: bool| {
        let has = side
            .iter()
            .filter(|reply| reply.as_ref().map_or(otherwise, |all| all.contains(feature)));
        Count { passed: has.count() as u32, trials: side.len() as u32 }
    };
    let written: std::collections::BTreeSet<_> = baseline.iter().flatten().flatten().collect();
    let counted = written.into_iter().rev().map(|feature| {
        (feature, [count(baseline, feature, false), count(candidate, feature, true)])
    });
    let missed = counted.filter(|(_, [before, after])| after.passed < before.passed);
    missed
        .max_by_key(|(_, [before, after])| before.passed - after.passed)
        .map(|(feature, counts)| (feature.clone(), counts))
}

impl Suspicion {
    fn weigh(&mut self, [baseline, candidate]: &[Observation; 2]) -> Pair {
        let mut pair = Pair { baseline: baseline.passed, candidate: candidate.passed };
        if let Some((feature, counts)) = &mut self.feature {
            let has = [baseline, candidate]
                .map(|side| side.handling.as_ref().is_some_and(|all| all.contains(feature)));
            counts.iter_mut().zip(has).for_each(|(count, has)| count.note(has));
            // Either excuse only lowers the bet, so it stays valid.
            let is_excused = candidate.handling.is_none() || (candidate.passed && !baseline.passed);
            pair = Pair { baseline: has[0], candidate: has[1] || is_excused };
        }
        self.bet.weigh(pair);
        self.history.push(pair);
        pair
    }
}

impl Plan for Gate {
    fn next(&mut self) -> Option<Draw> {
        let per_sample = 2 * self.tracks.len();
        while self.screening_started < per_sample * self.standard.repeats as usize {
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
