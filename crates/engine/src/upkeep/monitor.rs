//! `pcr monitor`: tonight's replies against those banked when the state was last accepted.
//!
//! The bank is a recording, as the model that wrote it may be gone and a CI store does not last.

use std::path::Path;
use std::rc::Rc;

use pcr_core::plan::{Side, Sweep};
use pcr_core::result::{Command, RunResult};
use pcr_core::text::count;
use pcr_core::verdict::{Standard, Status, Verdict};

use crate::bench::Bench;
use crate::config::{is_ci, named_store};
use crate::recording::{Line, Replay};
use crate::responder::Responder;
use crate::schedule::Scheduler;
use crate::subject::{Slot, Subject, Version};
use crate::{Error, Event, Options, Result, conclude, dossier, files, job};

const STANDARD: Standard = Standard::MONITOR;
const BANKED: u32 = STANDARD.repeats + STANDARD.max_pairs;
const NIGHTS: usize = 14;

const MOVED: &str = "the model has moved. Pin its earlier version or adapt the prompt; \
                     or, if this is fine, pcr monitor --accept";
const NONE_PASSES: &str =
    "nothing was banked: no reply passes, so the model may be broken now. See why with `pcr run`";
const DRIFTED: &str = "no check fails, but the replies have moved. Read the drift; \
                       if it is fine, pcr monitor --accept";

/// With `accept`, the model as it is now becomes the one to compare with.
pub fn monitor(
    files: Option<(&Path, &Path)>,
    accept: bool,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<RunResult> {
    if options.repeats.is_some() {
        return Err(Error::at(
            "--repeats",
            "the bank sets how often `monitor` samples. Drop the flag.",
        ));
    }
    let options = &Options { fresh: options.fresh || accept, apart: true, ..options.clone() };
    let (mut subjects, mut bench, config) = job::single(files, true, options)?;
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
    let size =
        |subjects: &[Subject]| subjects.iter().map(|subject| subject.cases.len()).sum::<usize>();
    let (banked, is_first) = (count(size(&missing), "case"), size(&missing) == size(&subjects));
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

    let mut doubts = None;
    if !missing.is_empty() {
        let add = |bench: &Bench| add_to_bank(&missing, &path, replaces, is_first, bench, events);
        doubts = add(&bench)?;
        // The stored replies of a broken night must not keep the next from banking.
        if doubts.as_deref() == Some(NONE_PASSES) && bench.spent().reused > 0 {
            bench.not_before = bench.started;
            doubts = add(&bench)?;
        }
        doubts = doubts.or((is_job && !has_cache)
            .then(|| format!("{banked} had no banked replies to compare with")));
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
    // Banking resumes from the store, but tonight's replies are new.
    bench.not_before = bench.started;
    let mut result = conclude::gate(&subjects, &bench, STANDARD, options, events)?;
    result.doubts.extend(doubts);
    (result.command, result.verdict) =
        (Command::Monitor, Verdict::of(result.verdict == Verdict::Red, !result.doubts.is_empty()));
    let versions = subjects.iter().map(|subject| new_version(subject, &bank, &bench));
    let mut has_new_version = false;
    for (prompt, note) in result.prompts.iter_mut().zip(versions) {
        has_new_version |= note.is_some();
        prompt.notes.extend(note);
    }
    result.next = Some(match result.verdict {
        Verdict::Red => MOVED.into(),
        _ if !missing.is_empty() => note,
        _ if result.count(Status::Unconfirmed) > 0 => {
            "nothing is shown worse; watch the unconfirmed cases.".into()
        }
        _ if result.prompts.iter().any(|prompt| !prompt.drift.is_empty()) => DRIFTED.into(),
        _ if has_new_version => {
            "nothing is shown worse under the new version; pcr monitor --accept banks it.".into()
        }
        _ => "nothing; the model has not moved.".into(),
    });
    let nights = bench.store.runs(&[Command::Monitor], NIGHTS)?;
    for prompt in &mut result.prompts {
        prompt.trend = dossier::nights(&nights, &prompt.name);
    }
    Ok(bench.keep(result))
}

/// Says so if the provider now names another version than it did for the bank.
fn new_version(subject: &Subject, bank: &Replay, bench: &Bench) -> Option<String> {
    let slot = Slot { subject, index: 0 };
    let banked = bank.reply(&subject.candidate.model.label, slot.asked(Side::Baseline).digest, 0);
    let (was, is) = (
        banked.ok()??.served?,
        bench.store.reply(slot.key(Side::Candidate, 0)).ok()??.reply.served?,
    );
    (was != is).then(|| format!("the provider now serves {is}, and the bank is of {was}"))
}

/// A case's replies are banked only once all are in. Returns why a case was left out.
fn add_to_bank(
    subjects: &[Subject],
    path: &Path,
    replaces: bool,
    is_first: bool,
    bench: &Bench,
    events: &dyn Fn(Event),
) -> Result<Option<String>> {
    let failed = |error| Error::Environment(format!("cannot write {}: {error}", path.display()));
    let (part, slots) = (tempfile::NamedTempFile::new().map_err(failed)?, Slot::all(subjects));
    let scheduler = Scheduler::new(bench, &slots, events);
    let sweep = bench
        .recording_to(part.path(), || scheduler.carry_out(|| Sweep::new(slots.len(), BANKED)))?;
    let (whole, left_out): (Vec<_>, Vec<_>) =
        (0..slots.len()).partition(|&case| sweep.is_complete(case));
    let cause = left_out
        .first()
        .map(|&case| format!("{}: {}", slots[case].case().id, scheduler.notes(case).cause()));
    if let Some(cause) = cause.as_ref().filter(|_| whole.is_empty()) {
        return Ok(Some(format!("nothing was banked ({cause})")));
    }
    if is_first && whole.iter().all(|&case| sweep.count(case).never()) {
        return Ok(Some(NONE_PASSES.into()));
    }
    let kept = if (replaces && left_out.is_empty()) || !path.exists() {
        Vec::new()
    } else {
        std::fs::read(path).map_err(failed)?
    };
    let gap: &[u8] = if kept.is_empty() || kept.ends_with(b"\n") { b"" } else { b"\n" };
    let unfinished =
        left_out.iter().map(|&case| slots[case].asked(Side::Candidate).digest).collect();
    let added = Line::without(&std::fs::read(part.path()).map_err(failed)?, &unfinished);
    files::write(path, &[&kept, gap, &added].concat()).map(|()| {
        cause
            .map(|cause| format!("{} could not be banked ({cause})", count(left_out.len(), "case")))
    })
}
