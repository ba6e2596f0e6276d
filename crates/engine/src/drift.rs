//! Finds a gate's drift in its screening replies, one case at a time, so that none stays in memory.

use std::collections::BTreeMap;
use std::ops::Range;

use pcr_check::{gist, traits};
use pcr_core::drift::{Class, Drift, SIZE_OVER, Tally, Traits};
use pcr_core::plan::{Count, Draw, Side};
use pcr_core::result::{Against, Diff};
use pcr_core::text::diff;
use pcr_core::verdict::Gate;

use crate::schedule::Scheduler;

/// More samples of a case than this add little.
const MAX_REPEATS: u32 = 4;
/// The samples among which an example is looked for.
const EXAMPLE_SAMPLES: u32 = 8;
const SIDES: [Side; 2] = [Side::Baseline, Side::Candidate];

pub fn find(
    scheduler: &Scheduler,
    gate: &Gate,
    cases: Range<usize>,
    repeats: u32,
    alpha: f64,
) -> Vec<Drift> {
    let repeats = repeats.min(MAX_REPEATS);
    let (mut tally, mut losses) =
        (Tally::new([repeats as usize; 2]), BTreeMap::<String, Drift>::new());
    for case in cases.clone() {
        let (finding, slot) = (gate.finding(case), scheduler.slots[case]);
        // To lose a throw is to lose its second and third as well.
        let is_implied = |feature: &str| {
            finding.lost.iter().any(|(other, _)| feature.starts_with(&format!("{other}, ")))
        };
        for (feature, counts) in finding.lost.iter().filter(|(feature, _)| !is_implied(feature)) {
            let loss =
                losses.entry(feature.clone()).or_insert_with(|| Drift::loss(feature.clone()));
            [loss.baseline, loss.candidate] =
                [loss.baseline + counts[0], loss.candidate + counts[1]];
            loss.cases.push(slot.case().id.clone());
        }
        // Where the checks already tell the sides apart, their replies differ as a matter of course.
        let [before, after] = finding.screening;
        let is_told_apart = |a: Count, b: Count| a.always() && b.never();
        if before.trials == 0
            || gate.is_twin(case)
            || is_told_apart(before, after)
            || is_told_apart(after, before)
        {
            continue;
        }
        let side = |side| {
            (0..repeats)
                .map(|sample| {
                    Some(traits(slot.case(), &scheduler.reply(Draw { case, side, sample })?))
                })
                .collect::<Option<Vec<_>>>()
        };
        if let [Some(before), Some(after)] = SIDES.map(side) {
            tally.add(&slot.case().id, [&before, &after]);
        }
    }
    let (mut lines, mut others) = (Vec::new(), tally.finish(alpha));
    for mut loss in losses.into_values() {
        loss.cases.dedup();
        if let Some(at) =
            others.iter().position(|other| other.feature == loss.feature && other.is_fall())
        {
            let wider = others.remove(at);
            let further: Vec<_> =
                wider.cases.iter().filter(|case| !loss.cases.contains(case)).cloned().collect();
            loss = Drift { confirmed_loss: true, cases: [loss.cases, further].concat(), ..wider };
        }
        lines.push(loss);
    }
    lines.sort_by_key(|loss| !loss.feature.starts_with("throw"));
    lines.extend(others);
    for line in &mut lines {
        if let Some(case) =
            cases.clone().find(|&case| line.cases.first() == Some(&scheduler.slots[case].case().id))
        {
            illustrate(scheduler, case, line);
        }
    }
    lines
}

/// Gives the drift a reply from each side, and the check that tells those apart.
fn illustrate(scheduler: &Scheduler, number: usize, drift: &mut Drift) {
    let case = scheduler.slots[number].case();
    let replies = |side| {
        let replies = (0..EXAMPLE_SAMPLES.min(scheduler.notes(number).samples))
            .filter_map(|sample| scheduler.reply(Draw { case: number, side, sample }));
        replies.map(|reply| (traits(case, &reply), gist(case, &reply))).collect::<Vec<_>>()
    };
    let sides = SIDES.map(replies);
    if drift.class == Class::Size {
        let mean = |side: &Vec<(Traits, String)>| {
            side.iter().map(|(traits, _)| traits.size).sum::<u32>() / side.len().max(1) as u32
        };
        drift.check = format!("{SIZE_OVER}{}", u32::midpoint(mean(&sides[0]), mean(&sides[1])));
    }
    let pick = |side: usize, has: bool| {
        sides[side].iter().find(|(traits, _)| traits.has(&drift.check) == has).map(|(_, text)| text)
    };
    let pair = pick(0, drift.is_fall()).zip(pick(1, !drift.is_fall()));
    drift.example = pair
        .map(|(before, after)| Diff { against: Against::GoodReply, lines: diff(before, after) });
}
