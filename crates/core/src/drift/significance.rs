//! The exact test for a feature across cases: Fisher's, with each case as its own stratum.
//!
//! If nothing changed, then given how many of a case's replies have a feature, which of them are the
//! baseline's is a matter of chance.

/// Past this many cases, the tail is bounded rather than summed.
const EXACT_CASES: u32 = 400;

/// Replies of each case, on the baseline's side and the candidate's.
#[derive(Debug, Clone, Copy)]
pub struct Design(pub [usize; 2]);

impl Design {
    /// The chance that 0, 1, ... of the baseline's replies have a feature that `total` replies have.
    fn chances(self, total: usize) -> Vec<f64> {
        let choose = |n: usize, k: usize| {
            if k > n { 0.0 } else { (0..k).map(|i| (n - i) as f64 / (i + 1) as f64).product() }
        };
        let [before, after] = self.0;
        (0..=before.min(total))
            .map(|k| choose(before, k) * choose(after, total - k) / choose(before + after, total))
            .collect()
    }

    /// The least p-value that a feature could reach. `cases[t]` counts the cases in which `t`
    /// replies have it.
    pub fn least_p(self, cases: &[u32]) -> f64 {
        let ends = |(total, &count): (usize, &u32)| {
            let possible: Vec<_> =
                self.chances(total).into_iter().filter(|&chance| chance > 0.0).collect();
            [possible[0], possible[possible.len() - 1]].map(|chance| chance.powi(count as i32))
        };
        let [low, high] = cases
            .iter()
            .enumerate()
            .filter(|(_, count)| **count > 0)
            .map(ends)
            .fold([1.0; 2], |a, b| [a[0] * b[0], a[1] * b[1]]);
        (2.0 * low.min(high)).min(1.0)
    }

    /// Two-sided, for `observed` baseline replies with the feature in those cases.
    pub fn p(self, cases: &[u32], observed: u32) -> f64 {
        let strata: Vec<_> = cases
            .iter()
            .enumerate()
            .filter(|(_, count)| **count > 0)
            .map(|(total, &count)| (self.chances(total), count))
            .collect();
        let (mut mean, mut variance) = (0.0, 0.0);
        for (chances, count) in &strata {
            let moment = |power| {
                chances
                    .iter()
                    .enumerate()
                    .map(|(k, chance)| (k as f64).powi(power) * chance)
                    .sum::<f64>()
            };
            mean += f64::from(*count) * moment(1);
            variance += f64::from(*count) * (moment(2) - moment(1).powi(2));
        }
        let z_squared = (f64::from(observed) - mean).powi(2) / variance;
        if variance < 1e-9 || z_squared < 4.0 {
            return 1.0;
        }
        if cases.iter().sum::<u32>() > EXACT_CASES {
            return 2.0 * (-z_squared / 2.0).exp();
        }
        let mut sums = vec![1.0];
        for chances in
            strata.iter().flat_map(|(chances, count)| std::iter::repeat_n(chances, *count as usize))
        {
            let mut next = vec![0.0; sums.len() + chances.len() - 1];
            for (sum, so_far) in sums.iter().enumerate() {
                next[sum..]
                    .iter_mut()
                    .zip(chances)
                    .for_each(|(slot, chance)| *slot += so_far * chance);
            }
            sums = next;
        }
        let observed = observed as usize;
        2.0 * f64::min(sums[observed..].iter().sum(), sums[..=observed].iter().sum())
    }
}

/// Tarone's form of Bonferroni's bound: a feature that could not reach the bar is not counted.
pub fn bar(mut least: Vec<f64>, alpha: f64) -> f64 {
    least.sort_by(f64::total_cmp);
    let tests =
        (1..=least.len()).find(|&k| least.get(k).is_none_or(|&next| next > alpha / k as f64));
    alpha / tests.unwrap_or(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_stratum_is_fishers_test() {
        // The lady who tells all four cups of each kind: 1 in 70 for each tail.
        assert!((Design([4, 4]).p(&[0, 0, 0, 0, 1], 4) - 2.0 / 70.0).abs() < 1e-12);
        assert!((Design([2, 2]).p(&[0, 0, 3], 0) - 2.0 / 216.0).abs() < 1e-12);
    }

    #[test]
    fn hopeless_features_do_not_raise_the_bar() {
        assert_eq!(bar(vec![0.001, 0.002, 0.5, 1.0], 0.05), 0.025);
    }
}
