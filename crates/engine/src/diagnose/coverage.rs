//! `pcr coverage`: which instructions no case would miss, and the map that later gates use.

use std::collections::BTreeSet;
use std::path::Path;

use pcr_check::traits;
use pcr_core::blame::is_worse;
use pcr_core::coverage::{self, without};
use pcr_core::drift::{Tally, Traits};
use pcr_core::edit::{Instruction, Rating, Role, Variants};
use pcr_core::findings::{CoverageMap, Covered, Guarding};
use pcr_core::probe::{Probe, Sampler, Variant};
use pcr_core::result::FORMAT_VERSION;
use pcr_core::text::one_line;
use pcr_core::verdict::{Standard, Verdict};

use super::lab::Lab;
use crate::store::Store;
use crate::subject::Subject;
use crate::{Event, Options, Result, job};

/// Up to this many cases, one reply of each is too few to show an effect, so two are compared.
const SMALL_SUITE: usize = 12;
const SUSPECTED_LOSSES: usize = 3;

/// Headings only group, and a line with a placeholder is the case's own input.
fn is_removable(one: &Instruction) -> bool {
    let has_placeholder =
        one.text.split("{{").skip(1).any(|rest| rest.trim_start().starts_with(char::is_alphabetic));
    matches!(one.role, Role::Sentence | Role::Example)
        && !has_placeholder
        && !one.text.contains("{%")
}

/// With no files, every prompt in `pcr.toml`. A dry run gives only the estimate.
pub fn coverage(
    files: Option<(&Path, &Path)>,

    options: &Options,
    events: &dyn Fn(Event),
) -> Result<CoverageMap> {
    let (subjects, bench, _) = job::single(files, true, options)?;
    let sections = |subject: &Subject| {
        subject
            .candidate
            .prompt
            .sections()
            .iter()
            .map(|text| Variants::of_prompt(text, is_removable))
            .collect()
    };
    let mut labs: Vec<_> = subjects
        .iter()
        .map(|subject| Lab::new(subject, sections(subject), &bench, events))
        .collect();
    let mut estimate = [0; 2];
    for (subject, lab) in subjects.iter().zip(&labs) {
        let (instructions, cases) = (lab.pieces().len(), subject.cases.len());
        let [least, most] = coverage::cost(instructions, cases);
        estimate = [
            estimate[0] + least,
            estimate[1] + most + if cases <= SMALL_SUITE { least } else { 0 },
        ];
    }
    let mut map = CoverageMap {
        version: FORMAT_VERSION,
        verdict: Verdict::Green,
        instructions: Vec::new(),
        failing: Vec::new(),
        doubts: Vec::new(),
        estimate,
        spent: bench.spent(),
    };
    if options.dry_run {
        return Ok(map);
    }
    events(Event::Estimate { calls: estimate });
    for (subject, lab) in subjects.iter().zip(&mut labs) {
        match measure(subject, lab) {
            Ok((instructions, failing)) => {
                // A map of some of the cases would call guarded instructions unguarded.
                if options.ids.is_empty() && options.tags.is_empty() {
                    bench.store.put_coverage(&subject.about.suite, &instructions)?;
                }
                map.instructions.extend(instructions);
                map.failing.extend(failing);
            }
            Err(cause) => map.doubts.push(cause),
        }
    }
    Ok(CoverageMap {
        verdict: Verdict::of(false, !map.doubts.is_empty()),
        spent: bench.spent(),
        ..map
    })
}

fn measure(subject: &Subject, lab: &mut Lab) -> Result<(Vec<Covered>, Vec<String>), String> {
    let (pieces, cases) = (lab.pieces(), &subject.cases);
    let mut oracle = |probes: &[Probe]| lab.run(cases, probes);
    let found = coverage::measure(&mut Sampler::new(&mut oracle), pieces.len(), cases.len())?;
    if found.failing.len() == cases.len() {
        return Err(format!(
            "no case of {} passes with the whole prompt, so none can guard it",
            subject.name
        ));
    }
    let usable: Vec<_> =
        (0..cases.len()).filter(|case| found.failing.binary_search(case).is_err()).collect();
    let samples = if cases.len() <= SMALL_SUITE { 2 } else { 1 };
    let observe = |lab: &mut Lab, variant: Variant| -> Result<Vec<Traits>, String> {
        let probes: Vec<_> = usable
            .iter()
            .flat_map(|&case| (0..samples).map(move |sample| (case, sample as u32)))
            .map(|(case, sample)| Probe { variant: variant.clone(), case, sample })
            .collect();
        let replies = lab.observe(cases, &probes, |_, reply| reply().unwrap_or_default())?;
        Ok(probes
            .iter()
            .zip(&replies)
            .map(|(probe, reply)| traits(&cases[probe.case], reply))
            .collect())
    };
    let (mut whole, mut instructions) = (None, Vec::new());
    for (n, (piece, guards)) in pieces.iter().zip(&found.guards).enumerate() {
        let mut effects = Vec::new();
        if guards.is_empty() {
            let before: &Vec<_> = match &whole {
                Some(before) => before,
                None => whole.insert(observe(lab, vec![true; pieces.len()])?),
            };
            let (after, mut tally) =
                (observe(lab, without(n, pieces.len()))?, Tally::new([samples; 2]));
            usable
                .iter()
                .zip(before.chunks(samples).zip(after.chunks(samples)))
                .for_each(|(&case, (a, b))| tally.add(&cases[case].id, [a, b]));
            effects.extend(
                tally.finish(Standard::GATE.drift_alpha).iter().map(|drift| drift.describe()),
            );
            // As in a gate, error handling counts even if only one case loses it.
            let pairs = usable.iter().zip(before.chunks(samples).zip(after.chunks(samples)));
            let lost = |(&case, (before, after)): (&usize, (&[Traits], &[Traits]))| {
                let is_gone =
                    |feature: &String| after.iter().all(|traits| !traits.handling().keeps(feature));
                Some((case, before[0].handling().written.into_iter().find(is_gone)?))
            };
            for (case, feature) in
                pairs.filter_map(lost).take(if effects.is_empty() { SUSPECTED_LOSSES } else { 0 })
            {
                let locked = [cases[case].clone().expecting(&feature, true)];
                let mut oracle = |probes: &[Probe]| lab.run(&locked, probes);
                let mut sampler = Sampler::new(&mut oracle);
                let [whole, less] = [vec![true; pieces.len()], without(n, pieces.len())];
                // The samples that raised the suspicion are no evidence for it.
                sampler.draw(
                    [&whole, &less]
                        .into_iter()
                        .flat_map(|variant| vec![(variant.clone(), 0); samples]),
                )?;
                if is_worse(&mut sampler, 0, whole, less)? {
                    effects.push(format!("{} loses {feature}", cases[case].id));
                    break;
                }
            }
        }
        instructions.push(Covered {
            prompt: subject.name.clone(),
            line: piece.line,
            text: piece.after.clone().unwrap_or_default(),
            status: if !guards.is_empty() {
                Guarding::Guarded
            } else if effects.is_empty() {
                Guarding::NoEffect
            } else {
                Guarding::Unguarded
            },
            covered_by: guards.iter().map(|&case| cases[case].id.clone()).collect(),
            effects,
        });
    }
    Ok((instructions, found.failing.iter().map(|&case| cases[case].id.clone()).collect()))
}

/// From the stored map: the cases that guard what an edit touches, and a note on what none guards.
pub fn recall(
    store: &Store,
    suite: &str,
    rating: &Rating,
) -> Result<(BTreeSet<String>, Vec<String>)> {
    let (mut guards, mut notes) = (BTreeSet::new(), Vec::new());
    for before in rating.edits.iter().filter_map(|edit| edit.before.as_ref()) {
        match store.coverage(suite, &before.text)? {
            Some(cases) if cases.is_empty() => notes.push(format!(
                "the edit touches an unguarded instruction, which no case would miss: {}",
                one_line(&before.text, 80)
            )),
            cases => guards.extend(cases.into_iter().flatten()),
        }
    }
    Ok((guards, notes))
}
