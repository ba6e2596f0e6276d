//! The verdict's error rates, measured on the product's own gate with seeded models.
//! Run with `--nocapture` for the figures in `docs/verdict.md`.

use fastrand::Rng;
use pcr_core::plan::{Draw, Plan};
use pcr_core::verdict::simulate::{detectable_drop, play};
use pcr_core::verdict::{Gate, RateChange, Standard, Status};

const GATES: usize = 4000;

type Rates = Vec<[f64; 2]>;

/// 65% solid cases, then 25% shaky ones, then 10% that hardly ever pass. Both sides are alike.
fn suite(cases: usize, rng: &mut Rng) -> Rates {
    let offset = rng.f64();
    let rate = |n: usize| {
        let (low, high) = match (n as f64 + offset) / cases as f64 {
            ..0.65 => (0.97, 1.0),
            ..0.9 => (0.3, 0.9),
            _ => (0.0, 0.05),
        };
        [low + (high - low) * rng.f64(); 2]
    };
    (0..cases).map(rate).collect()
}

struct Figures {
    red: f64,
    /// Red, or undecided because nothing passed.
    not_green: f64,
    calls: f64,
}

fn measure(name: &str, gates: usize, mut model: impl FnMut(&mut Rng) -> Rates) -> Figures {
    let mut rng = Rng::with_seed(1);
    let (mut red, mut not_green, mut calls, mut exact) = (0, 0, 0, 0);
    for _ in 0..gates {
        let rates = model(&mut rng);
        let gate = play(&rates, Standard::GATE, &mut rng, |_| false);
        let statuses: Vec<_> = (0..rates.len()).map(|case| gate.finding(case).status).collect();
        assert!(!statuses.contains(&Status::Error));
        assert!(gate.is_red() || !statuses.contains(&Status::Regressed));
        red += usize::from(gate.is_red());
        not_green += usize::from(gate.is_red() || statuses.iter().all(|&s| s == Status::Failing));
        calls += gate.planned();
        let named_rightly =
            |(s, [b, c]): (&Status, &[f64; 2])| (*s == Status::Regressed) == (c < b);
        exact += usize::from(statuses.iter().zip(&rates).all(named_rightly));
    }
    let [red, not_green, calls, exact] =
        [red, not_green, calls, exact].map(|n| n as f64 / gates as f64);
    let [r, n, e] = [red, not_green, exact].map(|share| 100.0 * share);
    println!("{name}: red {r:.1}%, not green {n:.1}%, named exactly {e:.1}%, {calls:.0} calls");
    Figures { red, not_green, calls }
}

fn edited(name: &str, edit: impl Fn(&mut Rates)) -> Figures {
    measure(name, GATES, |rng| {
        let mut rates = suite(50, rng);
        edit(&mut rates);
        rates
    })
}

#[test]
fn an_unchanged_prompt_is_green_and_cheap() {
    let figures = edited("nothing changed", |_| {});
    assert!(figures.not_green <= 0.05);
    assert!(figures.calls <= 260.0);
}

#[test]
fn regressions_are_red() {
    assert!(edited("one solid case falls to 0.05", |rates| rates[0][1] = 0.05).red >= 0.97);
    assert!(edited("one falls from 0.7 to 0", |rates| rates[40] = [0.7, 0.0]).red >= 0.88);
    let halve_three = |rates: &mut Rates| rates[..3].iter_mut().for_each(|rate| rate[1] = 0.5);
    assert!(edited("three solid cases fall to 0.5", halve_three).red >= 0.92);
    let lower_all = |rates: &mut Rates| rates.iter_mut().for_each(|rate| rate[1] *= 0.8);
    assert!(edited("all rates fall by a fifth", lower_all).red >= 0.95);
}

#[test]
fn improvements_do_not_pay_for_a_regression() {
    let figures = edited("one falls to 0.05 while all others rise to 1", |rates| {
        rates.iter_mut().for_each(|rate| rate[1] = 1.0);
        rates[0][1] = 0.05;
    });
    assert!(figures.red >= 0.97);
}

#[test]
fn false_alarms_are_rare_at_every_size() {
    for (cases, gates) in [(1, GATES), (10, GATES), (50, GATES), (500, GATES / 4)] {
        assert!(measure(&format!("{cases} cases"), gates, |rng| suite(cases, rng)).red < 0.05);
        assert!(
            measure(&format!("{cases} coin tosses"), gates, |_| vec![[0.5; 2]; cases]).red < 0.05
        );
    }
}

#[test]
fn the_order_of_arrival_does_not_matter() {
    for seed in 0..200 {
        let mut rates = suite(20, &mut Rng::with_seed(seed));
        rates[0][1] = 0.3;
        let result = |draw: Draw| {
            let key = seed << 32
                | (draw.case as u64) << 16
                | u64::from(draw.sample) << 1
                | draw.side as u64;
            let mut rng = Rng::with_seed(key);
            (rng.f64() > 0.002).then(|| rng.f64() < rates[draw.case][draw.side as usize])
        };
        let [first, second] = [1, 2].map(|order| {
            let (mut gate, mut rng, mut waiting) =
                (Gate::new(20, Standard::GATE), Rng::with_seed(order), Vec::new());
            loop {
                waiting.extend(std::iter::from_fn(|| gate.next()));
                if waiting.is_empty() {
                    let findings =
                        (0..20).map(|case| gate.finding(case)).map(|f| (f.status, f.total));
                    return (gate.is_red(), findings.collect::<Vec<_>>());
                }
                let draw = waiting.swap_remove(rng.usize(..waiting.len()));
                gate.record(draw, result(draw).map(Into::into));
            }
        });
        assert_eq!(first, second, "seed {seed}");
    }
}

#[test]
fn the_interval_covers_the_true_change() {
    let mut rng = Rng::with_seed(2);
    for (cases, keep) in [(1, 0.5), (10, 1.0), (10, 0.5), (50, 0.8)] {
        let covered = (0..1000).filter(|_| {
            let rates: Rates = suite(cases, &mut rng).iter().map(|r| [r[0], r[0] * keep]).collect();
            let truth = rates.iter().map(|[b, c]| c - b).sum::<f64>() / cases as f64;
            let gate = play(&rates, Standard::GATE, &mut rng, |_| false);
            let screening: Vec<_> = (0..cases).map(|case| gate.finding(case).screening).collect();
            let interval = RateChange::of(&screening).unwrap();
            (interval.low..=interval.high).contains(&truth)
        });
        assert!(covered.count() >= 940, "{cases} cases, rates times {keep}");
    }
}

#[test]
fn the_drop_called_detectable_is_detected() {
    let baseline: Vec<_> = suite(20, &mut Rng::with_seed(3)).iter().map(|rate| rate[0]).collect();
    let drop = detectable_drop(&baseline, Standard::GATE).unwrap();
    let keep = 1.0 - drop * 20.0 / baseline.iter().sum::<f64>();
    let rates: Rates = baseline.iter().map(|&rate| [rate, rate * keep]).collect();
    let red = measure("the drop called detectable", GATES, |_| rates.clone()).red;
    assert!((0.7..0.99).contains(&red));
    assert_eq!(detectable_drop(&[0.0; 5], Standard::GATE), None);
}

#[test]
fn the_monitor_is_quiet_and_still_sees_a_broken_case() {
    let mut rng = Rng::with_seed(4);
    let mut red = |fall: f64| {
        let mut night = || {
            let mut rates = suite(50, &mut rng);
            rates[0][1] *= fall;
            play(&rates, Standard::MONITOR, &mut rng, Gate::is_red).is_red()
        };
        100.0 * (0..GATES).filter(|_| night()).count() as f64 / GATES as f64
    };
    let (unchanged, broken) = (red(1.0), red(0.05));
    println!(
        "monitor: red {unchanged:.2}% when nothing changed, {broken:.1}% when one solid case falls to 0.05"
    );
    assert!(unchanged <= 0.5 && broken >= 90.0);
}
