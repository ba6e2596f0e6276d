//! `pcr monitor`: tonight's replies against those banked when the state was last accepted.
//!
//! The bank is a recording, as the model that wrote it may be gone and a CI store does not last.

use std::path::Path;
use std::rc::Rc;

use pcr_core::plan::Sweep;
use pcr_core::result::{Command, RunResult};
use pcr_core::text::count;
use pcr_core::verdict::{Standard, Status, Verdict};

use crate::bench::Bench;
use crate::config::{is_ci, named_store};
use crate::recording::Replay;
use crate::responder::Responder;
use crate::schedule::Scheduler;
use crate::subject::{Slot, Subject, Version};
use crate::{Error, Event, Options, Result, conclude, dossier, files, job};

const STANDARD: Standard = Standard::MONITOR;
const BANKED: u32 = STANDARD.repeats + STANDARD.max_pairs;
const NIGHTS: usize = 14;

const MOVED: &str = "the model has moved. Pin its earlier version or adapt the prompt; \
                     or, if this is fine, pcr monitor --accept";
const DRIFTED: &str = "no check fails, but the replies have moved. Read the drift; \
                       if it is fine, pcr monitor --accept";

/// With `accept`, the model as it is now becomes the one to compare with.
pub fn monitor(
    files: Option<(&Path, &Path)>,
    accept: bool,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<RunResult> {
    let options = &Options { fresh: true, apart: true, ..options.clone() };
    let (mut subjects, bench, config) = job::single(files, true, options)?;
    let [cached, committed] =
        [config.store_folder().join("store.bank.jsonl"), config.folder.join(".pcr/bank.jsonl")];
    let paths: Vec<_> = [&cached, &committed]
        .into_iter()
        .filter(|path| path.exists() && !accept)
        .cloned()
        .collect();
    let bank = Rc::new(Replay::open(&paths)?);
    // A job's checkout is thrown away, but it caches a store that it names.
    let (is_job, has_cache) = (is_ci() && !accept, named_store().is_some());
    let path = if is_job && has_cache { cached } else { committed };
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
    let note = match is_job {
        true => format!(
            "run `pcr monitor` yourself and commit its bank. This job's replies to {banked} last only as long as its files."
        ),
        false => format!(
            "commit {}, which now has {BANKED} replies to each of {banked}.",
            path.display()
        ),
    };

    let replaces = accept && options.ids.is_empty() && options.tags.is_empty() && files.is_none();
    let doubts = if missing.is_empty() {
        None
    } else {
        add_to_bank(&missing, &path, replaces, &bench, events)?.or((is_job && !has_cache)
            .then(|| format!("{banked} had no banked replies to compare with")))
    };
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
        Verdict::Red => MOVED.into(),
        _ if !missing.is_empty() => note,
        _ if result.count(Status::Unconfirmed) > 0 => {
            "nothing is shown worse; watch the unconfirmed cases.".into()
        }
        _ if result.prompts.iter().any(|prompt| !prompt.drift.is_empty()) => DRIFTED.into(),
        _ => "nothing; the model has not moved.".into(),
    });
    let nights = bench.store.runs(&[Command::Monitor], NIGHTS)?;
    for prompt in &mut result.prompts {
        prompt.trend = dossier::nights(&nights, &prompt.name);
    }
    Ok(bench.keep(result))
}

/// The bank changes only once every reply is in. Returns why it did not.
fn add_to_bank(
    subjects: &[Subject],
    path: &Path,
    replaces: bool,
    bench: &Bench,
    events: &dyn Fn(Event),
) -> Result<Option<String>> {
    let failed = |error| Error::Environment(format!("cannot write {}: {error}", path.display()));
    let (part, slots) = (tempfile::NamedTempFile::new().map_err(failed)?, Slot::all(subjects));
    let scheduler = Scheduler::new(bench, &slots, events);
    let sweep = bench
        .recording_to(part.path(), || scheduler.carry_out(|| Sweep::new(slots.len(), BANKED)))?;
    if let Some(case) = (0..slots.len()).find(|&case| !sweep.is_complete(case)) {
        return Ok(Some(format!("nothing was banked: {}", scheduler.notes(case).cause())));
    }
    if (0..slots.len()).all(|case| sweep.count(case).never()) {
        return Ok(Some("nothing was banked: no reply passes, so the model may be broken now. See why with `pcr run`".into()));
    }
    let kept = if replaces || !path.exists() {
        Vec::new()
    } else {
        std::fs::read(path).map_err(failed)?
    };
    let gap: &[u8] = if kept.is_empty() || kept.ends_with(b"\n") { b"" } else { b"\n" };
    files::write(path, &[&kept, gap, &std::fs::read(part.path()).map_err(failed)?].concat())
        .map(|()| None)
}
