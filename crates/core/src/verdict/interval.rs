//! The change in a suite's pass rate.

use serde::{Deserialize, Serialize};

use crate::plan::Count;

const Z_95: f64 = 1.959_964;

/// Pass rates as fractions, with a 95% interval on `change`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RateChange {
    pub baseline: f64,
    pub candidate: f64,
    pub change: f64,
    pub low: f64,
    pub high: f64,
}

impl RateChange {
    /// The Agresti-Min interval for matched pairs, on each case's difference in
    /// rate: repeats of a case are not further cases. Its half-observations keep the interval from
    /// collapsing when every case agrees.
    pub fn of(cases: &[[Count; 2]]) -> Option<Self> {
        if cases.is_empty() {
            return None;
        }
        let mean = |side: usize| {
            cases.iter().map(|case| case[side].rate()).sum::<f64>() / cases.len() as f64
        };
        let differences =
            cases.iter().map(|[baseline, candidate]| candidate.rate() - baseline.rate());
        let (sum, squares) = differences.fold((0.0, 1.0), |(s, q), d| (s + d, q + d * d));
        let n = cases.len() as f64 + 2.0;
        let margin = Z_95 * (squares - sum * sum / n).sqrt() / n;
        let change = sum / cases.len() as f64;
        Some(Self {
            baseline: mean(0),
            candidate: mean(1),
            change,
            low: (sum / n - margin).clamp(-1.0, change),
            high: (sum / n + margin).clamp(change, 1.0),
        })
    }
}
