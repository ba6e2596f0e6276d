//! E-values: bets against "the candidate is no worse", whose expected value is then at most 1.

/// The share of the stake that is spread over single cases. The rest is on the suite.
const CASE_SHARE: f64 = 0.8;

/// Pass rates before and after: a case that breaks, and a solid one that becomes a coin toss.
const ALTERNATIVES: [(f64, f64); 2] = [(0.7, 0.02), (0.95, 0.5)];

/// Checks slip a little everywhere, while error handling tends to go altogether.
const SUITE_STAKES: [f64; 2] = [0.3, 0.6];

/// Whether a fresh sample passed, on each side.
#[derive(Debug, Clone, Copy)]
pub struct Pair {
    pub baseline: bool,
    pub candidate: bool,
}

/// The evidence that one case got worse.
#[derive(Debug, Clone, Copy)]
pub struct CaseBet([f64; 2]);

impl CaseBet {
    pub const EVEN: Self = Self([1.0; 2]);

    pub fn weigh(&mut self, pair: Pair) {
        let chance = |rate: f64, passed| if passed { rate } else { 1.0 - rate };
        for (wealth, (before, after)) in self.0.iter_mut().zip(ALTERNATIVES) {
            let null = f64::midpoint(before, after);
            *wealth *= chance(before, pair.baseline) * chance(after, pair.candidate)
                / (chance(null, pair.baseline) * chance(null, pair.candidate));
        }
    }

    pub fn value(self) -> f64 {
        f64::midpoint(self.0[0], self.0[1])
    }
}

/// The bets on the whole suite: on its checks, and on its error handling.
#[derive(Debug, Clone, Copy)]
pub struct SuiteBets {
    wealth: [f64; 2],
    /// The share of the stake that each has. With no suspected loss, the checks have it all.
    shares: [f64; 2],
}

impl SuiteBets {
    pub fn new(suspects_loss: bool) -> Self {
        let stake = 1.0 - CASE_SHARE;
        Self {
            wealth: [1.0; 2],
            shares: if suspects_loss { [stake / 2.0; 2] } else { [stake, 0.0] },
        }
    }

    pub fn weigh(&mut self, pair: Pair, is_loss: bool) {
        let n = usize::from(is_loss);
        self.wealth[n] *=
            1.0 + SUITE_STAKES[n] * (f64::from(pair.baseline) - f64::from(pair.candidate));
    }

    pub fn of_loss(&self) -> f64 {
        self.shares[1] * self.wealth[1]
    }

    /// The evidence of the whole gate, with these bets on single cases.
    pub fn with(&self, cases: &[f64]) -> f64 {
        CASE_SHARE * cases.iter().sum::<f64>() / cases.len() as f64
            + self.shares[0] * self.wealth[0]
            + self.of_loss()
    }
}

/// The value at which the e-BH procedure names a case. Reaching it implies that the gate is red.
pub fn naming_bar(cases: &[f64], red_at: f64) -> f64 {
    let bar = |named: usize| red_at / CASE_SHARE * cases.len() as f64 / named as f64;
    let mut sorted = cases.to_vec();
    sorted.sort_by(|a, b| b.total_cmp(a));
    (1..=sorted.len()).rev().find(|&k| sorted[k - 1] >= bar(k)).map_or(f64::INFINITY, bar)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_bet_gains_on_a_candidate_that_is_no_worse() {
        for (before, after) in (0..=20).flat_map(|b| (b..=20).map(move |a| (b, a))) {
            let mut expected = [0.0; 4];
            for (baseline, candidate) in
                [(true, true), (true, false), (false, true), (false, false)]
            {
                let chance = |n: i32, passed| f64::from(if passed { n } else { 20 - n }) / 20.0;
                let (pair, mut bet) = (Pair { baseline, candidate }, CaseBet::EVEN);
                bet.weigh(pair);
                let mut suite = SuiteBets::new(true);
                [false, true].into_iter().for_each(|is_loss| suite.weigh(pair, is_loss));
                for (sum, factor) in expected.iter_mut().zip([bet.0, suite.wealth].concat()) {
                    *sum += chance(before, baseline) * chance(after, candidate) * factor;
                }
            }
            assert!(
                expected.iter().all(|&e| e <= 1.0 + 1e-12),
                "{before} to {after}: {expected:?}"
            );
        }
    }

    #[test]
    fn the_bar_falls_as_more_cases_clear_it() {
        assert_eq!(naming_bar(&[60.0, 1.0, 1.0, 1.0], 20.0), f64::INFINITY);
        assert_eq!(naming_bar(&[60.0, 60.0, 1.0, 1.0], 20.0), 50.0);
    }
}
