//! Turns a finished plan into the result that is stored and reported.

use std::collections::BTreeMap;
use std::ops::Range;

use pcr_check::gist;
use pcr_core::plan::{Count, Draw, Side, Sweep};
use pcr_core::result::{
    Against, CaseResult, Command, Diff, FORMAT_VERSION, PromptResult, RunResult,
};
use pcr_core::text::{count, diff};
use pcr_core::verdict::simulate::detectable_drop;
use pcr_core::verdict::{Gate, RateChange, Status, Verdict};

use crate::schedule::Scheduler;

const SHOWN_CAUSES: usize = 5;

pub fn run(scheduler: &Scheduler, sweep: &Sweep) -> RunResult {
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
    let failed = prompts.iter().any(|prompt| prompt.with(Status::Failed).next().is_some());
    finish(scheduler, Command::Run, prompts, failed, Vec::new())
}

pub fn gate(scheduler: &Scheduler, gate: &Gate, repeats: u32) -> RunResult {
    let prompts = prompts(scheduler, |case| {
        let finding = gate.finding(case);
        let [baseline, candidate] = finding.total;
        case_result(scheduler, case, finding.status, Some(baseline), candidate)
    });
    let prompts = prompts.map(|(cases, prompt)| {
        let screened: Vec<_> = cases
            .map(|case| gate.finding(case).screening)
            .filter(|[side, _]| side.trials > 0)
            .collect();
        let rates: Vec<_> = screened.iter().map(|[baseline, _]| baseline.rate()).collect();
        PromptResult {
            pass_rate: RateChange::of(&screened),
            detectable_drop: detectable_drop(&rates, repeats),
            ..prompt
        }
    });
    let prompts: Vec<_> = prompts.collect();
    let doubts = prompts.iter().filter_map(proved_nothing).collect();
    finish(scheduler, Command::Gate, prompts, gate.is_red(), doubts)
}

/// Each subject's result, with the numbers that its cases have in the plan.
fn prompts<'a>(
    scheduler: &'a Scheduler,
    case: impl Fn(usize) -> CaseResult + 'a,
) -> impl Iterator<Item = (Range<usize>, PromptResult)> + 'a {
    let firsts = scheduler.slots.iter().enumerate().filter(|(_, slot)| slot.index == 0);
    firsts.map(move |(first, slot)| {
        let numbers = first..first + slot.subject.cases.len();
        let result = PromptResult {
            name: slot.subject.name.clone(),
            model: slot.subject.candidate.model.label.model.clone(),
            pass_rate: None,
            detectable_drop: None,
            cases: numbers.clone().map(&case).collect(),
        };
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
        failure: notes.bad().map(|(_, failure)| failure.clone()),
        error: (status == Status::Error)
            .then(|| notes.error.clone().unwrap_or("the run was interrupted".into())),
        diff: compare(),
    }
}

fn proved_nothing(prompt: &PromptResult) -> Option<String> {
    if prompt.cases.iter().any(|case| case.status != Status::Failing) {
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
    let causes = by_frequency(errors).into_iter().take(SHOWN_CAUSES);
    doubts.extend(causes.map(|(cause, cases)| format!("{}: {cause}", count(cases, "case"))));
    let result = RunResult {
        version: FORMAT_VERSION,
        command,
        verdict: Verdict::of(red, !doubts.is_empty()),
        doubts,
        prompts,
        spent: scheduler.spent(),
        toolchain: scheduler.bench.compiler.as_ref().map(|compiler| compiler.describe()),
    };
    // The verdict stands without its copy in the history.
    let _ = scheduler.bench.store.put_run(&result);
    result
}
