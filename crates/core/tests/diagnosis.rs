//! How often drift, blame and coverage are right, on the product's own code with seeded models.
//! Run with `--nocapture` for the figures in `docs/drift.md` and `docs/diagnosis.md`.

use fastrand::Rng;
use pcr_core::blame::{self, Cause, Search};
use pcr_core::coverage;
use pcr_core::drift::{Class, Tally, Traits};
use pcr_core::plan::{Count, Observation, Plan, Side};
use pcr_core::probe::{Probe, Sampler};
use pcr_core::verdict::{Gate, Standard};

const RUNS: usize = 2000;
const THROW: &str = "throw std::invalid_argument";

fn percent(count: usize) -> f64 {
    100.0 * count as f64 / RUNS as f64
}

/// A gate of 50 cases whose checks always pass. Returns the cases named for a lost throw, and
/// whether any drift was reported. Each case also has 40 features that come and go at its own rates.
fn gate_with_throws(
    throws: impl Fn(usize, Side, f64) -> f64,
    rng: &mut Rng,
) -> (bool, Vec<usize>, bool) {
    let rate = |rng: &mut Rng| [0.0, 0.0, 0.97, rng.f64()][rng.usize(..4)];
    let rates: Vec<Vec<_>> = (0..50).map(|_| (0..41).map(|_| rate(rng)).collect()).collect();
    let (mut gate, mut screening) =
        (Gate::new(50, Standard::GATE), vec![[Vec::new(), Vec::new()]; 50]);
    while let Some(draw) = gate.next() {
        let mut traits = Traits { size: rng.u32(40..80), ..Traits::default() };
        (1..41)
            .filter(|&n| rng.f64() < rates[draw.case][n])
            .for_each(|n| traits.add(Class::Call, format!("call f{n}")));
        if rng.f64() < throws(draw.case, draw.side, rates[draw.case][0]) {
            traits.add(Class::Handling, THROW);
        }
        gate.record(draw, Some(Observation { passed: true, handling: Some(traits.handling()) }));
        screening[draw.case][draw.side as usize].extend((draw.sample < 2).then_some(traits));
    }
    let mut tally = Tally::new([2, 2]);
    screening.iter().for_each(|[before, after]| tally.add("case", [before, after]));
    let named: Vec<_> = (0..50).filter(|&case| gate.finding(case).lost.len() == 1).collect();
    let any = !named.is_empty() || !tally.finish(Standard::GATE.drift_alpha).is_empty();
    (gate.is_red(), named, any)
}

#[test]
fn a_throw_that_vanishes_from_one_case_is_named() {
    let mut rng = Rng::with_seed(1);
    let throws = |case, side, rate| if case > 0 { rate } else { [0.96, 0.02][side as usize] };
    let named = (0..RUNS)
        .map(|_| gate_with_throws(throws, &mut rng))
        .filter(|(red, named, _)| *red && named.contains(&0))
        .count();
    println!("a throw vanishes from 1 of 50 cases: red and named in {:.1}%", percent(named));
    assert!(percent(named) >= 90.0);
}

#[test]
fn a_rare_throw_that_vanishes_everywhere_is_red() {
    let mut rng = Rng::with_seed(6);
    let red = (0..RUNS)
        .filter(|_| gate_with_throws(|_, side, _| [0.2, 0.0][side as usize], &mut rng).0)
        .count();
    println!("a throw in a fifth of all replies vanishes: red in {:.1}%", percent(red));
    assert!(percent(red) >= 90.0);
}

#[test]
fn drift_is_rarely_reported_when_nothing_changed() {
    let mut rng = Rng::with_seed(2);
    let runs: Vec<_> = (0..RUNS).map(|_| gate_with_throws(|_, _, rate| rate, &mut rng)).collect();
    let (red, any) =
        (runs.iter().filter(|run| run.0).count(), runs.iter().filter(|run| run.2).count());
    println!("nothing changed: red in {:.1}%, any drift in {:.1}%", percent(red), percent(any));
    assert!(percent(red) <= 5.0 && percent(any) <= 5.0);
}

/// Runs `work` on a model that passes at 0.96, or at 0.05 where `fails`. Also returns its calls.
fn with_model<T>(
    rng: &mut Rng,
    fails: impl Fn(&Probe) -> bool,
    work: impl FnOnce(&mut Sampler) -> T,
) -> (T, usize) {
    let mut calls = 0;
    let mut oracle = |probes: &[Probe]| {
        calls += probes.len();
        Ok(probes.iter().map(|probe| rng.f64() < if fails(probe) { 0.05 } else { 0.96 }).collect())
    };
    let result = work(&mut Sampler::new(&mut oracle));
    (result, calls)
}

/// The share of runs that are right, and right within `budget` calls.
fn report(name: &str, runs: Vec<(bool, usize)>, budget: usize) -> f64 {
    let (right, cheap) = (
        runs.iter().filter(|run| run.0).count(),
        runs.iter().filter(|run| run.0 && run.1 < budget).count(),
    );
    let calls = runs.iter().map(|run| run.1).sum::<usize>() / RUNS;
    println!(
        "{name}: exact in {:.1}%, and under {budget} calls in {:.1}%; {calls} calls on average",
        percent(right),
        percent(cheap)
    );
    percent(cheap)
}

/// `shape` splits the guilty pieces into sets. Each run also looks for a clash among 12 old instructions.
fn blame_runs(name: &str, shape: &[usize], budget: usize) -> f64 {
    let mut rng = Rng::with_seed(3);
    let run = |_| {
        let mut pieces: Vec<_> = (0..8).collect();
        rng.shuffle(&mut pieces);
        let sorted = |mut sets: Vec<Vec<usize>>| {
            sets.iter_mut().for_each(|set| set.sort_unstable());
            sets.sort();
            sets
        };
        let guilty = sorted(shape.iter().map(|&size| pieces.drain(..size).collect()).collect());
        let counts = [Count { passed: 6, trials: 6 }, Count { passed: 0, trials: 6 }];
        let fails =
            |probe: &Probe| guilty.iter().any(|set| set.iter().all(|&piece| probe.variant[piece]));
        let (cause, calls) = with_model(&mut rng, fails, |sampler| {
            Search::new(sampler, 0, 8, counts).run(&[]).unwrap()
        });
        let (clash, more) =
            with_model(&mut rng, |_| true, |sampler| blame::clash(sampler, 0, 12).unwrap());
        (
            matches!(cause, Cause::Sets(sets) if sorted(sets.clone()) == guilty) && clash.is_none(),
            calls + more,
        )
    };
    report(name, (0..RUNS).map(run).collect(), budget)
}

#[test]
fn blame_names_the_guilty_edits() {
    assert!(blame_runs("one guilty edit of 8", &[1], 80) >= 95.0);
    assert!(blame_runs("a pair that only fails together", &[2], 120) >= 90.0);
    assert!(blame_runs("two that each fail alone", &[1, 1], 120) >= 90.0);
}

#[test]
fn blame_names_nobody_when_no_edit_is_guilty() {
    let mut rng = Rng::with_seed(4);
    let counts = [Count { passed: 6, trials: 6 }, Count { passed: 0, trials: 6 }];
    let mut run = |fails: bool| {
        with_model(
            &mut rng,
            |_| fails,
            |sampler| Search::new(sampler, 0, 8, counts).run(&[]).unwrap(),
        )
        .0
    };
    assert!((0..200).filter(|_| run(true) == Cause::Elsewhere).count() >= 190);
    assert!((0..200).filter(|_| run(false) == Cause::Unknown).count() >= 190);
}

#[test]
fn coverage_marks_the_guarded_instructions() {
    for (guarded, guards_each) in [(4, 1), (4, 3), (8, 2), (0, 1)] {
        let mut rng = Rng::with_seed(5);
        let run = |_| {
            let fails = |probe: &Probe| {
                probe.case / guards_each < guarded && !probe.variant[probe.case / guards_each]
            };
            let (found, calls) =
                with_model(&mut rng, fails, |sampler| coverage::measure(sampler, 8, 20).unwrap());
            (
                found
                    .guards
                    .iter()
                    .enumerate()
                    .all(|(n, cases)| cases.is_empty() == (n >= guarded)),
                calls,
            )
        };
        let name =
            format!("{guarded} of 8 instructions guarded, each by {guards_each} of 20 cases");
        assert!(report(&name, (0..RUNS).map(run).collect(), 400) >= 90.0);
    }
}
