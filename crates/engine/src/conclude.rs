//! Takes a run, a gate or a shard from its plan to its verdict.

use std::collections::HashSet;

use pcr_core::edit::Rating;
use pcr_core::plan::{Count, Side, Sweep};
use pcr_core::result::{CaseResult, Command, PromptResult, RunResult};
use pcr_core::verdict::simulate::detectable_drop;
use pcr_core::verdict::{Gate, RateChange, Standard, Status};

use crate::bench::Bench;
use crate::responder::Origin;
use crate::results::{case_result, doubts_of, finish, prompts, proved_nothing};
use crate::schedule::Scheduler;
use crate::subject::{Slot, Subject};
use crate::{Event, Options, Result, drift};

pub fn run(
    subjects: &[Subject],
    bench: &Bench,
    repeats: u32,
    events: &dyn Fn(Event),
) -> Result<RunResult> {
    let slots = bench.share(subjects, repeats)?;
    let scheduler = &Scheduler::new(bench, &slots, events);
    let sweep = scheduler.carry_out(|| Sweep::new(slots.len(), repeats))?;
    if bench.shard.is_some() {
        return shard(scheduler, subjects, repeats, |case| sweep.is_complete(case));
    }
    let prompts = prompts(scheduler, |case| {
        let count = sweep.count(case);
        let status = match (count.always(), sweep.is_complete(case)) {
            (false, _) => Status::Failed,
            (true, true) => Status::Passed,
            (true, false) => Status::Error,
        };
        case_result(scheduler, case, status, None, count)
    });
    let prompts: Vec<_> = prompts.map(|(_, prompt)| prompt).collect();
    tally(scheduler, |case, side| (side == Side::Candidate).then(|| (sweep.count(case), true)));
    let failed = prompts.iter().any(|prompt| prompt.with(Status::Failed).next().is_some());
    Ok(finish(scheduler, Command::Run, prompts, failed, Vec::new()))
}

/// A shard gives no verdict. It is green if it recorded all that the last job can need.
fn shard(
    scheduler: &Scheduler,
    subjects: &[Subject],
    repeats: u32,
    is_measured: impl Fn(usize) -> bool,
) -> Result<RunResult> {
    let causes = (0..scheduler.slots.len())
        .filter(|&case| !is_measured(case))
        .map(|case| scheduler.notes(case).cause());
    let result = finish(scheduler, Command::Shard, Vec::new(), false, doubts_of(causes));
    scheduler.bench.seal(subjects, repeats, &result.doubts).map(|()| result)
}

/// One verdict covers all the subjects, so false alarms do not add up.
pub fn gate(
    subjects: &[Subject],
    bench: &Bench,
    standard: Standard,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<RunResult> {
    let slots = bench.share(subjects, standard.repeats)?;
    let scheduler = &Scheduler::new(bench, &slots, events);
    if bench.shard.is_some() {
        let standard = standard.for_shard(subjects.iter().map(|subject| subject.cases.len()).sum());
        let gate = scheduler.carry_out(|| plan(&slots, standard))?;
        return shard(scheduler, subjects, standard.repeats, |case| {
            gate.finding(case).status != Status::Error
        });
    }
    let gate = scheduler.carry_out(|| plan(&slots, standard))?;
    let is_excused = |case: usize| {
        let finding = gate.finding(case);
        finding.status == Status::Regressed
            || !finding.lost.is_empty()
            || slots[case].subject.about.accepted.contains_key(&slots[case].case().id)
    };
    let worse_overall = gate.is_red_without(is_excused);

    let prompts = prompts(scheduler, |case| {
        let finding = gate.finding(case);
        let [baseline, candidate] = finding.total;
        let result = case_result(
            scheduler,
            case,
            finding.status,
            slots[case].has_baseline().then_some(baseline),
            candidate,
        );
        CaseResult {
            lost: finding.lost.into_iter().map(|(feature, _)| feature).collect(),
            ..result
        }
    });
    let prompts = prompts.map(|(cases, mut prompt)| {
        let reported = fold_earlier_versions(scheduler, cases.start, &mut prompt);
        let drift = drift::find(
            scheduler,
            &gate,
            cases,
            standard.repeats,
            standard.drift_alpha / subjects.len() as f64,
        );
        if !drift.is_empty() {
            prompt.rating.iter_mut().for_each(Rating::raise_for_drift);
        }
        let findings = reported.into_iter().map(|case| gate.finding(case).screening);
        let screened: Vec<_> = findings.filter(|[side, _]| side.trials > 0).collect();
        let rates: Vec<_> = screened.iter().map(|[baseline, _]| baseline.rate()).collect();
        PromptResult {
            pass_rate: RateChange::of(&screened),
            detectable_drop: detectable_drop(&rates, standard),
            drift,
            worse_overall,
            ..prompt
        }
    });
    let prompts: Vec<_> = prompts.collect();
    tally(scheduler, |case, side| {
        slots[case]
            .has_baseline()
            .then(|| (gate.finding(case).total[side as usize], side == Side::Baseline))
    });
    let red = worse_overall
        || (options.fail_on_drift && prompts.iter().any(PromptResult::has_open_drift))
        || prompts.iter().flat_map(|prompt| &prompt.cases).any(CaseResult::blocks);
    let doubts = prompts.iter().filter_map(proved_nothing).collect();
    Ok(finish(scheduler, Command::Gate, prompts, red, doubts))
}

/// Keeps each case's counts, and whether its prompt was in service, for `pcr cases check`. The
/// verdict stands even if that fails.
fn tally(scheduler: &Scheduler, counts: impl Fn(usize, Side) -> Option<(Count, bool)>) {
    let of_slot = |(n, slot): (usize, &Slot)| {
        let case = slot.case().identity();
        [Side::Baseline, Side::Candidate].map(|side| {
            let is_new = matches!(slot.subject.side(side).model.origin, Origin::Live(_))
                || scheduler.bench.not_before < scheduler.bench.started;
            counts(n, side)
                .filter(|_| is_new)
                .map(|(count, in_service)| (case, slot.key(side, 0).request, in_service, count))
        })
    };
    let bench = scheduler.bench;
    let _ = bench.store.put_tallies(
        scheduler.slots.iter().enumerate().flat_map(of_slot).flatten(),
        bench.not_before == bench.started,
    );
}

fn plan(slots: &[Slot], standard: Standard) -> Gate {
    let (mut gate, mut seen) = (Gate::new(slots.len(), standard), HashSet::new());
    for (n, slot) in slots.iter().enumerate() {
        if !slot.has_baseline() {
            gate.mark_new(n);
            continue;
        }
        let keys = [Side::Baseline, Side::Candidate].map(|side| slot.key(side, 0));
        if slot.successor().is_some() || keys.iter().any(|key| seen.contains(key)) {
            gate.mark_twin(n);
        }
        seen.extend(keys);
    }
    gate
}

/// An edited case is reported once, with the worse of what its two versions showed. Returns the
/// slot behind each reported case, so that the pass rate agrees with the list.
fn fold_earlier_versions(
    scheduler: &Scheduler,
    first: usize,
    prompt: &mut PromptResult,
) -> Vec<usize> {
    let edited = &scheduler.slots[first].subject.edited;
    let suite = prompt.cases.len() - edited.len();
    let mut reported: Vec<_> = (first..first + suite).collect();
    for (n, earlier) in (suite..).zip(prompt.cases.split_off(suite)) {
        let (case, rescued) =
            (&mut prompt.cases[edited[&n]], scheduler.notes(first + n).passed_only_as_edited);
        if earlier.status == Status::Regressed && case.status != Status::Regressed {
            prompt.notes.push(format!(
                "{} passed before it was edited; the new prompt passes neither version",
                case.id
            ));
            (*case, reported[edited[&n]]) = (earlier, first + n);
        } else if earlier.status == Status::Error && case.status != Status::Regressed {
            (*case, reported[edited[&n]]) = (earlier, first + n);
        } else if rescued > 0 && rescued == earlier.candidate.passed {
            prompt.notes.push(format!("{} passes only because the case was edited", case.id));
        }
    }
    reported
}
