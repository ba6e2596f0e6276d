//! `pcr run`, and `pcr gate` and `pcr diff` on two files.

use std::path::Path;

use pcr_core::edit::{Rating, rate};
use pcr_core::result::RunResult;
use pcr_core::verdict::Standard;

use crate::bench::Bench;
use crate::config::{Config, PromptTable};
use crate::git::Repo;
use crate::load::{Pair, entry, load, prompt};
use crate::subject::Subject;
use crate::{Error, Event, Options, Result, conclude, diagnose};

/// One prompt through its suite. With no files, every prompt in `pcr.toml`.
pub fn run(
    files: Option<(&Path, &Path)>,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<RunResult> {
    let (subjects, bench, config) = single(files, false, options)?;
    let repeats = options.repeats.or(config.repeats).unwrap_or(1);
    Ok(bench.keep(conclude::run(&subjects, &bench, repeats, events)?))
}

/// Subjects with no baseline. With `isolated`, a configured agent runs in a scratch checkout.
pub fn single(
    files: Option<(&Path, &Path)>,
    isolated: bool,
    options: &Options,
) -> Result<(Vec<Subject>, Bench, Config)> {
    let config = Config::find(options.config.as_deref())?;
    let entries = match files {
        Some((prompt, cases)) => vec![entry(&config, options, None, prompt, cases)],
        None if config.prompts.is_empty() => {
            return Err(Error::Input(
                "no prompt is named. Give its file and its cases, or list prompts with `pcr init`."
                    .into(),
            ));
        }
        None => options.refuse_file_flags().map(|()| config.prompts.clone())?,
    };
    let repo = (isolated && files.is_none()).then(|| Repo::around(&config.root())).flatten();
    let (subjects, bench) = load(
        &entries.into_iter().map(|entry| (None, entry)).collect::<Vec<_>>(),
        &config,
        repo.as_ref(),
        options,
    )?;
    Ok((subjects, bench, config))
}

/// Two prompts through one suite, and a verdict.
pub fn gate(
    old: &Path,
    new: &Path,
    cases: &Path,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<RunResult> {
    compare(old, new, cases, options, events).map(|(_, _, result)| result)
}

/// A gate's result, with what further trials would need.
pub type Compared = (Vec<Subject>, Bench, RunResult);

pub fn compare(
    old: &Path,
    new: &Path,
    cases: &Path,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<Compared> {
    let config = Config::find(options.config.as_deref())?;
    let candidate = entry(&config, options, Some(old), new, cases);
    let baseline = PromptTable { file: Some(old.into()), ..candidate.clone() };
    compare_all(&[(Some(baseline), candidate)], &config, options, events)
}

pub fn compare_all(
    pairs: &[Pair],
    config: &Config,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<Compared> {
    let (mut subjects, bench) = load(pairs, config, None, options)?;
    for about in subjects.iter_mut().map(|subject| &mut subject.about) {
        if let Some(rating) = &about.rating {
            about.notes.extend(diagnose::recall(&bench.store, &about.suite, rating)?.1);
        }
    }
    let result = bench.keep(conclude::gate(
        &subjects,
        &bench,
        Standard::GATE.with_repeats(options.repeats),
        options,
        events,
    )?);
    Ok((subjects, bench, result))
}

/// The edit between two files.
pub fn diff(old: &Path, new: &Path, options: &Options) -> Result<Rating> {
    let config = Config::find(options.config.as_deref())?;
    let entry = entry(&config, options, Some(old), new, Path::new(""));
    let baseline = PromptTable { file: Some(old.into()), ..entry.clone() };
    Ok(rate(&prompt(&baseline, &config)?.text(), &prompt(&entry, &config)?.text()))
}
