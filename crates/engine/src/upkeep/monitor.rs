//! `pcr monitor`: tonight's replies against those banked when the state was last accepted.
//!
//! The bank is a recording, as the model that wrote it may be gone and a CI store does not last.

use std::path::Path;
use std::rc::Rc;

use pcr_core::plan::Sweep;
use pcr_core::result::{Command, Night, RunResult};
use pcr_core::text::count;
use pcr_core::verdict::{Standard, Status, Verdict};

use crate::recording::Replay;
use crate::responder::Responder;
use crate::schedule::Scheduler;
use crate::subject::{Slot, Subject, Version};
use crate::{Error, Event, Options, Result, conclude, job};

const STANDARD: Standard = Standard::MONITOR;
const BANKED: u32 = STANDARD.repeats + STANDARD.max_pairs;
const NIGHTS: usize = 14;

/// With `accept`, the model as it is now becomes the one to compare with.
pub fn monitor(
    files: Option<(&Path, &Path)>,
    accept: bool,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<RunResult> {
    let options = &Options { fresh: true, apart: true, ..options.clone() };
    let (mut subjects, bench, config) = job::single(files, true, options)?;
    let path = config.folder.join(".pcr/bank.jsonl");
    let paths = [path.clone()];
    let bank = Rc::new(Replay::open(if path.exists() && !accept { &paths } else { &[] })?);
    let is_banked = |subject: &Subject, case: usize| {
        let digest = subject.candidate.requests[case].map(|asked| asked.digest);
        (0..BANKED).all(|sample| {
            digest.is_some_and(|digest| bank.has(&subject.candidate.model.label, digest, sample))
        })
    };
    let missing: Vec<_> = subjects
        .iter()
        .filter_map(|subject| subject.part(|case| !is_banked(subject, case)))
        .collect();
    let banked = count(missing.iter().map(|subject| subject.cases.len()).sum(), "case");
    let note =
        format!("commit {}, which now has {BANKED} replies to each of {banked}.", path.display());

    let mut doubts = Vec::new();
    if !missing.is_empty() {
        // The old bank stands until a new one is whole.
        let is_whole =
            accept && options.ids.is_empty() && options.tags.is_empty() && files.is_none();
        let file = if is_whole { path.with_extension("part") } else { path.clone() };
        let failed =
            |error| Error::Environment(format!("cannot write {}: {error}", file.display()));
        std::fs::create_dir_all(config.folder.join(".pcr")).map_err(failed)?;
        doubts = bench
            .recording_to(&file, || {
                let slots = Slot::all(&missing);
                let scheduler = Scheduler::new(&bench, &slots, events);
                let sweep = scheduler.carry_out(|| Sweep::new(slots.len(), BANKED))?;
                Ok((0..slots.len()).find(|&case| !sweep.is_complete(case)).map(|case| {
                    format!("the bank is not whole: {}", scheduler.notes(case).cause())
                }))
            })?
            .into_iter()
            .collect();
        if is_whole {
            if doubts.is_empty() {
                std::fs::rename(&file, &path)
            } else {
                std::fs::remove_file(&file)
            }
            .map_err(failed)?;
        }
    }
    subjects = subjects
        .iter()
        .filter_map(|subject| subject.part(|case| is_banked(subject, case)))
        .collect();
    for subject in &mut subjects {
        let Version { prompt, model, requests } = &subject.candidate;
        let model = Rc::new(Responder::recorded(model.label.clone(), bank.clone()));
        subject.baseline =
            Some(Version { prompt: prompt.clone(), model, requests: requests.clone() });
    }
    let mut result = conclude::gate(&subjects, &bench, STANDARD, options, events)?;
    result.doubts.extend(doubts);
    (result.command, result.verdict) =
        (Command::Monitor, Verdict::of(result.verdict == Verdict::Red, !result.doubts.is_empty()));
    result.next = Some(match result.verdict {
        Verdict::Red => "the model has moved. Pin its earlier version or adapt the prompt; or, if this is fine, pcr monitor --accept".into(),
        _ if !missing.is_empty() => note,
        _ if result.count(Status::Unconfirmed) > 0 => "nothing is shown worse; watch the unconfirmed cases.".into(),
        _ => "nothing; the model has not moved.".into(),
    });
    let nights = bench.store.runs(&[Command::Monitor], NIGHTS)?;
    for prompt in &mut result.prompts {
        let night = |(date, run): &(String, RunResult)| {
            let earlier = run.prompts.iter().find(|earlier| earlier.name == prompt.name)?;
            Some(Night {
                date: date.clone(),
                verdict: run.verdict,
                pass_rate: earlier.pass_rate.map(|rate| rate.candidate),
            })
        };
        prompt.trend = nights.iter().rev().filter_map(night).collect();
    }
    Ok(bench.keep(result))
}
