//! Runs the real gate against simulated models with known pass rates.

use fastrand::Rng;

use super::{Gate, Standard};
use crate::plan::Plan;

/// The relative drops that [`detectable_drop`] tries, in percent.
const DROPS: [u32; 15] = [2, 5, 10, 15, 20, 25, 30, 35, 40, 50, 60, 70, 80, 90, 100];
const GATES: usize = 40;
const CAUGHT: usize = GATES * 4 / 5;
/// More cases only add power, so a part of a larger suite gives a safe answer quickly.
const MAX_CASES: usize = 200;

/// Plays a gate until it ends or `stop` holds. Each case has a baseline and a candidate rate.
pub fn play(
    rates: &[[f64; 2]],
    standard: Standard,
    rng: &mut Rng,
    stop: impl Fn(&Gate) -> bool,
) -> Gate {
    let mut gate = Gate::new(rates.len(), standard);
    while !stop(&gate)
        && let Some(draw) = gate.next()
    {
        gate.record(draw, Some((rng.f64() < rates[draw.case][draw.side as usize]).into()));
    }
    gate
}

/// The smallest fall in pass rate, spread over all cases, that turns 4 gates in 5 red.
pub fn detectable_drop(baseline: &[f64], standard: Standard) -> Option<f64> {
    let mut sorted = baseline.to_vec();
    sorted.sort_by(f64::total_cmp);
    let kept: Vec<_> =
        sorted.into_iter().step_by(baseline.len().div_ceil(MAX_CASES).max(1)).collect();
    let missed = |percent: &u32| {
        let keep = 1.0 - f64::from(*percent) / 100.0;
        let rates: Vec<_> = kept.iter().map(|&rate| [rate, rate * keep]).collect();
        let mut rng = Rng::with_seed(0);
        let mut misses =
            (0..GATES).filter(|_| !play(&rates, standard, &mut rng, Gate::is_red).is_red());
        misses.nth(GATES - CAUGHT).is_some()
    };
    let percent = DROPS.get(DROPS.partition_point(missed))?;
    Some(f64::from(*percent) / 100.0 * baseline.iter().sum::<f64>() / baseline.len() as f64)
}
