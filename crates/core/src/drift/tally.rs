//! Counts features case by case, then reports the shifts that chance does not explain.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::significance::{Design, bar};
use super::{Class, Drift, Traits};
use crate::plan::Count;

/// Phrases are counted in this many cases. More would add memory and no insight.
const PHRASE_CASES: usize = 300;
/// A mean size that moves by less than this share is not worth a line.
const SIZE_SHIFT: f64 = 0.15;
/// The share of its cases that a feature has in common with one that it goes along with.
const TOGETHER: f64 = 0.7;
const SHOWN_ALSO: usize = 6;
const MAX_LINES: usize = 20;

#[derive(Default)]
struct Counts {
    with: [u32; 2],
    /// For each number of a case's replies that have it, but none or all, the cases.
    strata: Vec<u32>,
    /// The baseline's replies that have it, in those cases.
    observed: u32,
    /// Each case whose sides differ, with the fall in its rate.
    shifts: Vec<(usize, f64)>,
}

pub struct Tally {
    design: Design,
    ids: Vec<String>,
    features: HashMap<(Class, String), Counts>,
    sizes: [u64; 2],
}

impl Tally {
    /// Every case has `replies` on the baseline's side and the candidate's.
    pub fn new(replies: [usize; 2]) -> Self {
        Self { design: Design(replies), ids: Vec::new(), features: HashMap::new(), sizes: [0; 2] }
    }

    pub fn add(&mut self, id: &str, sides: [&[Traits]; 2]) {
        let mut sizes: Vec<_> =
            sides.iter().flat_map(|side| side.iter().map(|traits| traits.size)).collect();
        sizes.sort_unstable();
        let (case, median) = (self.ids.len(), sizes[(sizes.len() - 1) / 2]);
        self.ids.push(id.to_owned());
        let mut found = BTreeMap::<_, [u32; 2]>::new();
        for (side, traits) in sides
            .iter()
            .enumerate()
            .flat_map(|(side, all)| all.iter().map(move |traits| (side, traits)))
        {
            self.sizes[side] += u64::from(traits.size);
            let features = traits.features.iter().map(|(name, class)| (*class, name.as_str()));
            let features =
                features.filter(|(class, _)| *class != Class::Phrase || case < PHRASE_CASES);
            features
                .chain((traits.size > median).then_some((Class::Size, "size")))
                .for_each(|feature| found.entry(feature).or_default()[side] += 1);
        }
        let [before, after] = self.design.0;
        for ((class, name), with) in found {
            let counts = self.features.entry((class, name.to_owned())).or_default();
            counts.with = [counts.with[0] + with[0], counts.with[1] + with[1]];
            let total = (with[0] + with[1]) as usize;
            if total < before + after {
                counts.strata.resize(before + after, 0);
                counts.strata[total] += 1;
                counts.observed += with[0];
            }
            let fall = f64::from(with[0]) / before as f64 - f64::from(with[1]) / after as f64;
            counts.shifts.extend((fall != 0.0).then_some((case, fall)));
        }
    }

    /// With no change, any drift is reported with a chance of at most `alpha`.
    pub fn finish(self, alpha: f64) -> Vec<Drift> {
        // The same few shapes recur in thousands of features.
        let mut least = HashMap::new();
        let mut least_p = |counts: &Counts| {
            *least
                .entry(counts.strata.clone())
                .or_insert_with(|| self.design.least_p(&counts.strata))
        };
        let bar = bar(self.features.values().map(&mut least_p).collect(), alpha);
        let mut is_shift = |counts: &Counts| {
            least_p(counts) <= bar && self.design.p(&counts.strata, counts.observed) <= bar
        };
        let mut shifts: Vec<_> = self
            .features
            .iter()
            .filter(|(_, counts)| is_shift(counts))
            .filter_map(|(key, counts)| self.drift(key, counts))
            .collect();
        let strength = |drift: &Drift| std::cmp::Reverse(drift.cases.len());
        shifts.sort_by(|a, b| {
            (a.class, !a.is_fall(), strength(a), &a.feature).cmp(&(
                b.class,
                !b.is_fall(),
                strength(b),
                &b.feature,
            ))
        });

        let mut lines: Vec<Drift> = Vec::new();
        for shift in shifts {
            match lines.iter().position(|line| goes_with(&shift, line)) {
                Some(n)
                    if lines[n].also.len() < SHOWN_ALSO
                        && (shift.class != Class::Phrase || lines[n].class == Class::Phrase) =>
                {
                    lines[n].also.push(format!(
                        "{} {}",
                        if shift.is_fall() { "less" } else { "more" },
                        shift.feature
                    ));
                }
                None if lines.len() < MAX_LINES => lines.push(shift),
                _ => {}
            }
        }
        lines
    }

    fn drift(&self, (class, feature): &(Class, String), counts: &Counts) -> Option<Drift> {
        let cases =
            if *class == Class::Phrase { self.ids.len().min(PHRASE_CASES) } else { self.ids.len() };
        let [baseline, candidate] = [0, 1].map(|side| Count {
            passed: counts.with[side],
            trials: (cases * self.design.0[side]) as u32,
        });
        let means = [(0, baseline), (1, candidate)]
            .map(|(side, count)| self.sizes[side] as f64 / f64::from(count.trials));
        let sign = (baseline.rate() - candidate.rate()).signum();
        if *class == Class::Size
            && (means[0] - means[1]) * sign < SIZE_SHIFT * means[0].max(means[1])
        {
            return None;
        }
        let mut shifts: Vec<_> =
            counts.shifts.iter().filter(|(_, fall)| fall * sign > 0.0).collect();
        shifts.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        Some(Drift {
            feature: feature.clone(),
            check: feature.clone(),
            class: *class,
            baseline,
            candidate,
            mean_size: (*class == Class::Size).then(|| means.map(|mean| mean.round() as u32)),
            cases: shifts.iter().map(|(case, _)| self.ids[*case].clone()).collect(),
            also: Vec::new(),
            confirmed_loss: false,
            example: None,
        })
    }
}

/// Whether `shift` is only another sign of the change that `line` reports.
fn goes_with(shift: &Drift, line: &Drift) -> bool {
    let is_related = (shift.class == line.class && shift.class != Class::Handling)
        || shift.feature.starts_with(&format!("{}, ", line.feature))
        || line.class == Class::Refusal
        || (line.class == Class::Key && shift.class == Class::Structure)
        || shift.class >= Class::Size
        || (shift.class > Class::Comment
            && line.class != Class::Comment
            && (shift.is_fall() == line.is_fall() || line.class != Class::Handling));
    let cases: HashSet<_> = line.cases.iter().collect();
    is_related
        && shift.cases.iter().filter(|case| cases.contains(case)).count() as f64
            >= TOGETHER * shift.cases.len() as f64
}
