//! `pcr run`, and `pcr gate` and `pcr diff` on two files: load and check everything, and only
//! then spend.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use pcr_core::edit::{Rating, rate};
use pcr_core::plan::Sweep;
use pcr_core::result::RunResult;
use pcr_core::verdict::Standard;

use crate::bench::{self, Bench};
use crate::config::{Config, PromptTable, same_service};
use crate::git::{Repo, Tree};
use crate::prompt::{Prompt, Source};
use crate::responder::{self, Responder, Surroundings};
use crate::schedule::Scheduler;
use crate::subject::{Slot, Subject};
use crate::{Error, Event, Options, Result, cases, conclude, diagnose};

/// One prompt through its suite. With no files, every prompt in `pcr.toml`.
pub fn run(
    files: Option<(&Path, &Path)>,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<RunResult> {
    let (subjects, bench, _) = single(files, false, options)?;
    let slots = Slot::all(&subjects);
    let scheduler = Scheduler::new(&bench, &slots, events);
    let sweep = scheduler.carry_out(|| Sweep::new(slots.len(), options.repeats.unwrap_or(1)))?;
    Ok(bench.keep(conclude::run(&scheduler, &sweep)))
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
        None => config.prompts.clone(),
    };
    let repo = (isolated && files.is_none()).then(|| Repo::around(&config.root())).flatten();
    let (subjects, bench) = load(None, &entries, &config, repo.as_ref(), options)?;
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
    let (mut subjects, bench) =
        load(Some(old), &[entry(&config, options, Some(old), new, cases)], &config, None, options)?;
    for about in subjects.iter_mut().map(|subject| &mut subject.about) {
        if let Some(rating) = &about.rating {
            (_, about.notes) = diagnose::recall(&bench.store, &about.suite, rating)?;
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
    Ok(rate(&prompt(Some(old), &entry, &config)?.text(), &prompt(None, &entry, &config)?.text()))
}

/// Files named on the command line keep the settings that `pcr.toml` has for them.
fn entry(
    config: &Config,
    options: &Options,
    old: Option<&Path>,
    new: &Path,
    cases: &Path,
) -> PromptTable {
    let real = |path: &Path| path.canonicalize().ok();
    let given = [old.and_then(real), real(new)];
    let is_given = |entry: &&PromptTable| {
        entry.file.as_deref().and_then(real).is_some_and(|file| given.contains(&Some(file)))
    };
    let listed = config
        .prompts
        .iter()
        .filter(|entry| entry.command.is_none())
        .find(is_given)
        .cloned()
        .unwrap_or_default();
    PromptTable {
        name: new.display().to_string(),
        file: Some(new.into()),
        cases: cases.into(),
        key: options.key.clone().or(listed.key),
        template: options.template.or(listed.template),
        ..listed
    }
}

pub fn prompt(instead: Option<&Path>, entry: &PromptTable, config: &Config) -> Result<Rc<Prompt>> {
    let source = match (&entry.command, instead.or(entry.file.as_deref())) {
        (None, Some(file)) => Source::read(&Tree::Disk, file, entry.key.as_deref())?,
        (line, _) => {
            Source::print(line.as_deref().unwrap_or_default(), &config.root(), &config.root(), &[])?
        }
    };
    Prompt::new(source, entry.template, &Tree::Disk, &config.root()).map(Rc::new)
}

fn load(
    old: Option<&Path>,
    entries: &[PromptTable],
    config: &Config,
    repo: Option<&Arc<Repo>>,
    options: &Options,
) -> Result<(Vec<Subject>, Bench)> {
    let mut suites =
        entries.iter().map(|entry| cases::load(&Tree::Disk, entry)).collect::<Result<Vec<_>>>()?;
    cases::select(&mut suites.iter_mut().collect::<Vec<_>>(), options)?;

    let mut own: Vec<_> = options.record.iter().chain([&config.path]).cloned().collect();
    let mut loaded = Vec::new();
    for (entry, cases) in entries.iter().zip(suites).filter(|(_, cases)| !cases.is_empty()) {
        let (baseline, candidate) = (
            old.map(|old| prompt(Some(old), entry, config)).transpose()?,
            prompt(None, entry, config)?,
        );
        own.extend(
            baseline
                .iter()
                .chain([&candidate])
                .flat_map(|prompt| prompt.files())
                .chain([entry.cases.clone()]),
        );
        loaded.push((entry, cases, baseline, candidate));
    }
    let replay = responder::replay(options)?;
    let around = Surroundings { config, tree: &Tree::Disk, repo, own: &own };
    let model = Rc::new(Responder::new(config.model(options)?, replay.as_ref(), &around, options)?);
    let baseline_model = match &options.baseline_model {
        Some(name) => {
            let is_beside =
                config.model(options)?.is_some_and(|spec| same_service(&spec.name, name));
            let base_url = options.base_url.clone().filter(|_| is_beside);
            let spec = config.model(&Options {
                model: Some(name.clone()),
                base_url,
                ..options.clone()
            })?;
            Rc::new(Responder::new(spec, replay.as_ref(), &around, options)?)
        }
        None => model.clone(),
    };

    let mut subjects = Vec::new();
    for (entry, cases, baseline, candidate) in loaded {
        let mut subject = Subject::new(
            entry.name.clone(),
            (cases, Vec::new()),
            baseline.map(|prompt| (prompt, baseline_model.clone())),
            (candidate, model.clone()),
            |_| false,
        )?
        .of_suite(&entry.cases)?;
        subject.about.rating = subject
            .baseline
            .as_ref()
            .filter(|_| options.baseline_model.is_none())
            .map(|old| rate(&old.prompt.text(), &subject.candidate.prompt.text()));
        bench::add_project(
            &mut subject,
            entry.build.as_ref(),
            options.build,
            config,
            options,
            &own,
        )?;
        subjects.push(subject);
    }
    let bench = Bench::open(config, options, subjects.iter().any(Subject::runs_code))?;
    Ok((subjects, bench))
}
