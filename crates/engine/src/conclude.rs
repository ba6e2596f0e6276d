//! Turns a finished plan into the result that is stored and reported.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use pcr_check::gist;
use pcr_core::edit::Rating;
use pcr_core::plan::{Count, Draw, Side, Sweep};
use pcr_core::result::{
    Against, CaseResult, Command, Diff, FORMAT_VERSION, PromptResult, RunResult, Sides,
};
use pcr_core::text::{count, diff};
use pcr_core::usage::Meter;
use pcr_core::verdict::simulate::detectable_drop;
use pcr_core::verdict::{Gate, RateChange, Standard, Status, Verdict};

use crate::bench::Bench;
use crate::responder::Origin;
use crate::schedule::Scheduler;
use crate::subject::{Slot, Subject};
use crate::{Event, Options, Result, drift, exhibits};

const SHOWN_CAUSES: usize = 5;
const SHOWN_PROMPT_BYTES: usize = 200_000;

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

fn doubts_of(causes: impl Iterator<Item = impl Ord + std::fmt::Display>) -> Vec<String> {
    let causes = by_frequency(causes).into_iter().take(SHOWN_CAUSES);
    causes.map(|(cause, cases)| format!("{}: {cause}", count(cases, "case"))).collect()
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
        fold_earlier_versions(scheduler, cases.start, &mut prompt);
        let drift = drift::find(
            scheduler,
            &gate,
            cases.clone(),
            standard.repeats,
            standard.drift_alpha / subjects.len() as f64,
        );
        if !drift.is_empty() {
            prompt.rating.iter_mut().for_each(Rating::raise_for_drift);
        }
        let findings = cases.take(prompt.cases.len()).map(|case| gate.finding(case).screening);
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

/// An edited case is reported once, with the worse of what its two versions showed.
fn fold_earlier_versions(scheduler: &Scheduler, first: usize, prompt: &mut PromptResult) {
    let edited = &scheduler.slots[first].subject.edited;
    let suite = prompt.cases.len() - edited.len();
    for (n, earlier) in (suite..).zip(prompt.cases.split_off(suite)) {
        let (case, rescued) =
            (&mut prompt.cases[edited[&n]], scheduler.notes(first + n).passed_only_as_edited);
        if earlier.status == Status::Regressed && case.status != Status::Regressed {
            prompt.notes.push(format!(
                "{} passed before it was edited; the new prompt passes neither version",
                case.id
            ));
            *case = earlier;
        } else if earlier.status == Status::Error && case.status != Status::Regressed {
            *case = earlier;
        } else if rescued > 0 && rescued == earlier.candidate.passed {
            prompt.notes.push(format!("{} passes only because the case was edited", case.id));
        }
    }
}

/// Each subject's result, with the numbers that its cases have in the plan.
fn prompts<'a>(
    scheduler: &'a Scheduler,
    case: impl Fn(usize) -> CaseResult + 'a,
) -> impl Iterator<Item = (Range<usize>, PromptResult)> + 'a {
    let firsts = scheduler.slots.iter().enumerate().filter(|(_, slot)| slot.index == 0);
    firsts.map(move |(first, slot)| {
        let numbers = first..first + slot.subject.cases.len();
        let usage = |side: Side| {
            numbers
                .clone()
                .map(|case| scheduler.notes(case).meters[side as usize])
                .reduce(Meter::and)?
                .usage()
        };
        let mut result = PromptResult {
            usage: Sides { baseline: usage(Side::Baseline), candidate: usage(Side::Candidate) },
            name: slot.subject.name.clone(),
            model: slot.subject.candidate.model.label.model.clone(),
            text: Some(slot.subject.candidate.prompt.text())
                .filter(|text| text.len() <= SHOWN_PROMPT_BYTES)
                .unwrap_or_default(),
            rating: slot.subject.about.rating.clone(),
            left_out: slot.subject.about.left_out.clone(),
            notes: slot.subject.about.notes.clone(),
            worse_overall: false,
            suite: slot.subject.about.suite.clone(),
            drift: Vec::new(),
            trend: Vec::new(),
            pass_rate: None,
            detectable_drop: None,
            cases: numbers.clone().map(&case).collect(),
        };
        exhibits::add(scheduler, first, &mut result.cases);
        (numbers, result)
    })
}

fn case_result(
    scheduler: &Scheduler,
    number: usize,
    status: Status,
    baseline: Option<Count>,
    candidate: Count,
) -> CaseResult {
    let (case, notes) = (scheduler.slots[number].case(), scheduler.notes(number));
    let shown =
        |side, sample| Some(gist(case, &scheduler.reply(Draw { case: number, side, sample })?));
    let compare = || {
        let (against, before) = match (status, case.source()) {
            (Status::Regressed | Status::Unconfirmed, _) => {
                (Against::GoodReply, shown(Side::Baseline, notes.good?)?)
            }
            (Status::Failed, Some(source)) => (Against::Source, source.to_owned()),
            (Status::Failed, None) => (Against::Nothing, String::new()),
            _ => return None,
        };
        Some(Diff { against, lines: diff(&before, &shown(Side::Candidate, notes.bad()?.0)?) })
    };
    CaseResult {
        id: case.id.clone(),
        status,
        baseline,
        candidate,
        failure: notes.bad().map(|(_, failure)| failure.clone().into()),
        error: (status == Status::Error).then(|| notes.cause()),
        diff: compare(),
        lost: Vec::new(),
        input: None,
        replies: None,
        accepted: scheduler.slots[number].subject.about.accepted.get(&case.id).cloned(),
    }
}

fn proved_nothing(prompt: &PromptResult) -> Option<String> {
    if !prompt.proved_nothing() {
        return None;
    }
    let failures = prompt.cases.iter().filter_map(|case| case.failure.as_ref());
    let (usual, _) = by_frequency(failures.map(|failure| failure.reason())).into_iter().next()?;
    Some(format!(
        "no case of {} passed on either side, so the suite proved nothing ({usual})",
        prompt.name
    ))
}

fn by_frequency<T: Ord>(items: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, times)| std::cmp::Reverse(*times));
    counts
}

fn finish(
    scheduler: &Scheduler,
    command: Command,
    prompts: Vec<PromptResult>,
    red: bool,
    mut doubts: Vec<String>,
) -> RunResult {
    let errors =
        prompts.iter().flat_map(|prompt| &prompt.cases).filter_map(|case| case.error.as_ref());
    doubts.extend(doubts_of(errors));
    RunResult {
        review: None,
        base: None,
        next: None,
        version: FORMAT_VERSION,
        command,
        verdict: Verdict::of(red, !doubts.is_empty()),
        doubts,
        prompts,
        spent: scheduler.bench.spent(),
        toolchain: scheduler.bench.workshop.describe().or_else(|| {
            let project = scheduler
                .slots
                .iter()
                .find_map(|slot| slot.subject.build.as_ref().map(|build| &build.project))?;
            Some(format!("the project's command, {}", project.policy.describe()))
        }),
    }
}
