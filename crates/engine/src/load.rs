//! Loads and checks all that a job on files needs, before anything is spent.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use pcr_core::edit::rate;

use crate::bench::Bench;
use crate::config::{Config, PromptTable, same_service};
use crate::git::{Repo, Tree};
use crate::judges::Judges;
use crate::prompt::{Prompt, Source};
use crate::recording::Replay;
use crate::responder::{self, Responder, Surroundings};
use crate::subject::Subject;
use crate::{Options, Result, cases, files, project};

/// The baseline, if there is one, and the candidate.
pub type Pair = (Option<PromptTable>, PromptTable);

/// Files named on the command line keep the settings that `pcr.toml` has for them.
pub fn entry(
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

/// The prompt, if it can be read without running a command.
pub fn written_prompt(entry: &PromptTable, config: &Config) -> Option<Rc<Prompt>> {
    let written =
        (entry.file.is_some() && entry.command.is_none()).then(|| prompt(entry, config).ok())??;
    written.find_includes(entry);
    Some(written)
}

pub fn load(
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
        subject.about.notes.extend(named.map(|old| {
            format!(
                "the baseline is the config's first prompt, {}; any after the second is not run",
                old.name
            )
        }));
        subject.about.notes.extend(config.notes_on(entry));
        project::attach(&mut subject, entry.build.as_ref(), options.build, config, options, &own)?;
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

/// Whether `path` is one of those `named`, a recording, or a file of the config's.
pub fn is_input(path: &Path, named: &[&Path], options: &Options) -> bool {
    let Some(path) = path.canonicalize().ok().filter(|path| path.is_file()) else { return false };
    let config = Config::find(options.config.as_deref()).unwrap_or_default();
    let prompts = config.prompts.iter().flat_map(|entry| {
        written_prompt(entry, &config)
            .map_or(Vec::from_iter(entry.file.clone()), |prompt| prompt.files())
    });
    let given = named
        .iter()
        .map(|path| path.to_path_buf())
        .flat_map(|cases| {
            cases::paths(&Tree::Disk, &PromptTable { cases, ..PromptTable::default() })
        })
        .chain(options.replay.iter().chain(&options.record).cloned());
    config
        .inputs()
        .into_iter()
        .chain(prompts)
        .chain(given)
        .any(|input| input.canonicalize().is_ok_and(|real| real == path))
}
