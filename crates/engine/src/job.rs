//! `pcr run`, and `pcr gate` and `pcr diff` on two files: load and check everything, and only
//! then spend.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use pcr_core::edit::{Rating, rate};
use pcr_core::result::RunResult;
use pcr_core::verdict::Standard;

use crate::bench::{self, Bench};
use crate::config::{Config, PromptTable, same_service};
use crate::git::{Repo, Tree};
use crate::judges::Judges;
use crate::prompt::{Prompt, Source};
use crate::recording::Replay;
use crate::responder::{self, Responder, Surroundings};
use crate::subject::Subject;
use crate::{Error, Event, Options, Result, cases, conclude, diagnose, files};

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
        None => config.prompts.clone(),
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

/// A promptfoo config's second prompt against its first, under each provider that has both.
pub fn first_two(config: &Config) -> Vec<Pair> {
    let numbered = |number| {
        config.prompts.iter().filter_map(move |entry| {
            let pairing = entry.promptfoo.as_ref().filter(|pairing| pairing.number == number)?;
            Some((pairing.provider.number, entry.clone()))
        })
    };
    let pair =
        |(provider, new)| Some((Some(numbered(0).find(|(own, _)| *own == provider)?.1), new));
    numbered(1).filter_map(pair).collect()
}

/// The baseline, if there is one, and the candidate.
pub type Pair = (Option<PromptTable>, PromptTable);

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

/// Whether `path` is one of those `named`, a recording, or a file of the config's.
pub fn is_input(path: &Path, named: &[&Path], options: &Options) -> bool {
    let Some(path) = path.canonicalize().ok().filter(|path| path.is_file()) else { return false };
    let config = Config::find(options.config.as_deref()).unwrap_or_default();
    let prompts = config.prompts.iter().flat_map(|entry| {
        let readable = entry.command.is_none().then(|| prompt(entry, &config).ok()).flatten();
        readable.map_or(Vec::from_iter(entry.file.clone()), |prompt| prompt.files())
    });
    let given = named
        .iter()
        .map(|path| path.to_path_buf())
        .chain(options.replay.iter().chain(&options.record).cloned());
    config
        .inputs()
        .into_iter()
        .chain(prompts)
        .chain(given)
        .any(|input| input.canonicalize().is_ok_and(|real| real == path))
}

/// The edit between two files.
pub fn diff(old: &Path, new: &Path, options: &Options) -> Result<Rating> {
    let config = Config::find(options.config.as_deref())?;
    let entry = entry(&config, options, Some(old), new, Path::new(""));
    let baseline = PromptTable { file: Some(old.into()), ..entry.clone() };
    Ok(rate(&prompt(&baseline, &config)?.text(), &prompt(&entry, &config)?.text()))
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
        promptfoo: listed
            .promptfoo
            .clone()
            .filter(|_| files::absolute(cases) == files::absolute(&listed.cases)),
        ..listed
    }
}

pub fn prompt(entry: &PromptTable, config: &Config) -> Result<Rc<Prompt>> {
    let source = match (&entry.command, entry.file.as_deref()) {
        (None, Some(file)) => Source::of(entry, file, &Tree::Disk)?,
        (line, _) => {
            Source::print(line.as_deref().unwrap_or_default(), &config.root(), &config.root(), &[])?
        }
    };
    Prompt::new(source, entry.template, &Tree::Disk, &config.root()).map(Rc::new)
}

fn load(
    pairs: &[Pair],
    config: &Config,
    repo: Option<&Arc<Repo>>,
    options: &Options,
) -> Result<(Vec<Subject>, Bench)> {
    let mut suites = pairs
        .iter()
        .map(|(_, entry)| cases::load(&Tree::Disk, entry))
        .collect::<Result<Vec<_>>>()?;
    cases::select(&mut suites.iter_mut().collect::<Vec<_>>(), options)?;

    let mut own: Vec<_> = options.record.iter().chain([&config.path]).cloned().collect();
    let mut loaded = Vec::new();
    for ((old, entry), cases) in pairs.iter().zip(suites).filter(|(_, cases)| !cases.is_empty()) {
        let (baseline, candidate) =
            (old.as_ref().map(|old| prompt(old, config)).transpose()?, prompt(entry, config)?);
        own.extend(baseline.iter().chain([&candidate]).flat_map(|prompt| prompt.files()));
        own.extend(cases::paths(&Tree::Disk, entry));
        loaded.push((old, entry, cases, baseline, candidate));
    }
    let (replay, shared, mut subjects) =
        (responder::replay(options)?, Rc::new(config.clone()), Vec::new());
    let mut models = HashMap::new();
    for (old, entry, cases, baseline, candidate) in loaded {
        let around =
            Surroundings { config: &shared.for_prompt(entry), tree: &Tree::Disk, repo, own: &own };
        let [baseline_model, model] =
            match models.entry(entry.promptfoo.as_ref().map(|it| it.provider.number)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(responders(&around, replay.as_ref(), options)?),
            }
            .clone();
        let sides = (baseline.map(|prompt| (prompt, baseline_model)), (candidate, model));
        let mut subject =
            Subject::new(entry.name.clone(), (cases, Vec::new()), sides.0, sides.1, |_| false)?
                .of_suite(&entry.cases)?;
        let rated = subject.baseline.as_ref().filter(|_| options.baseline_model.is_none());
        subject.about.rating =
            rated.map(|old| rate(&old.prompt.text(), &subject.candidate.prompt.text()));
        let named = old.as_ref().filter(|old| old.name != entry.name);
        subject.about.notes.extend(
            named.map(|old| format!("the baseline is the config's first prompt, {}", old.name)),
        );
        subject.about.notes.extend(config.notes_on(entry));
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
    let cases: Vec<_> = subjects.iter().flat_map(|subject| &subject.cases).collect();
    let judges = Judges::new(cases.iter().copied(), config, options, replay.as_ref(), |_| true)?;
    let bench = Bench { judges, ..Bench::open(config, options, &cases, replay)? };
    Ok((subjects, bench))
}

/// The model of each side.
fn responders(
    around: &Surroundings,
    replay: Option<&Rc<Replay>>,
    options: &Options,
) -> Result<[Rc<Responder>; 2]> {
    let spec = around.config.model(options)?;
    let model = Rc::new(Responder::new(spec.clone(), replay, around, options)?);
    let Some(name) = &options.baseline_model else { return Ok([model.clone(), model]) };
    let is_beside = spec.is_some_and(|spec| same_service(&spec.name, name));
    let base_url = options.base_url.clone().filter(|_| is_beside);
    let spec =
        around.config.model(&Options { model: Some(name.clone()), base_url, ..options.clone() })?;
    Ok([Rc::new(Responder::new(spec, replay, around, options)?), model])
}
