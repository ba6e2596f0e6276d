//! Assembles the result that is stored and reported, from what the scheduler noted.

use std::collections::BTreeMap;
use std::ops::Range;

use pcr_check::gist;
use pcr_core::plan::{Count, Draw, Side};
use pcr_core::result::{
    Against, CaseResult, Command, Diff, FORMAT_VERSION, PromptResult, RunResult, Sides,
};
use pcr_core::text::{count, diff};
use pcr_core::usage::Meter;
use pcr_core::verdict::{Status, Verdict};

use crate::exhibits;
use crate::schedule::Scheduler;

const SHOWN_CAUSES: usize = 5;
const SHOWN_PROMPT_BYTES: usize = 200_000;

/// Each subject's result, with the numbers that its cases have in the plan.
pub fn prompts<'a>(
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

pub fn case_result(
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

pub fn proved_nothing(prompt: &PromptResult) -> Option<String> {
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

pub fn finish(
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

pub fn doubts_of(causes: impl Iterator<Item = impl Ord + std::fmt::Display>) -> Vec<String> {
    let causes = by_frequency(causes).into_iter().take(SHOWN_CAUSES);
    causes.map(|(cause, cases)| format!("{}: {cause}", count(cases, "case"))).collect()
}
