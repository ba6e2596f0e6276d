//! `pcr run` and `pcr gate` on files: load and check everything, and only then spend.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use pcr_core::case::Case;
use pcr_core::digest::Digest;
use pcr_core::plan::{Side, Sweep};
use pcr_core::result::RunResult;
use pcr_core::verdict::{DEFAULT_REPEATS, Gate};

use crate::bench::Bench;
use crate::config::Config;
use crate::prompt::Prompt;
use crate::recording::Replay;
use crate::schedule::Scheduler;
use crate::subject::{Responder, Slot, Subject, Version};
use crate::{Error, Event, Options, Result, Template, cases, conclude};

/// The files of one subject.
struct Sources {
    name: String,
    baseline: Option<PathBuf>,
    candidate: PathBuf,
    cases: PathBuf,
    template: Option<Template>,
}

/// One prompt through its suite. With no files, every prompt in `pcr.toml`.
pub fn run(
    files: Option<(&Path, &Path)>,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<RunResult> {
    let config = Config::find(options.config.as_deref())?;
    let sources = match files {
        Some((prompt, cases)) => vec![Sources::named(None, prompt, cases, &config)],
        None if config.prompts.is_empty() => {
            let fix = "Run `pcr run PROMPT CASES`, or list a `[[prompt]]` in pcr.toml.";
            return Err(Error::Input(format!("no prompt is named. {fix}")));
        }
        None => Sources::configured(&config),
    };
    let (subjects, bench) = load(sources, &config, options)?;
    let slots = Slot::all(&subjects);
    let scheduler = Scheduler::new(&bench, &slots, events);
    let sweep = scheduler.carry_out(|| Sweep::new(slots.len(), options.repeats.unwrap_or(1)))?;
    Ok(conclude::run(&scheduler, &sweep))
}

/// Two prompts through one suite, and a verdict.
pub fn gate(
    old: &Path,
    new: &Path,
    cases: &Path,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<RunResult> {
    let config = Config::find(options.config.as_deref())?;
    let (subjects, bench) =
        load(vec![Sources::named(Some(old), new, cases, &config)], &config, options)?;
    let (slots, repeats) = (Slot::all(&subjects), options.repeats.unwrap_or(DEFAULT_REPEATS));
    let scheduler = Scheduler::new(&bench, &slots, events);
    let gate = scheduler.carry_out(|| {
        let (mut gate, mut seen) = (Gate::new(slots.len(), repeats), HashSet::new());
        for (n, slot) in slots.iter().enumerate() {
            let keys = [Side::Baseline, Side::Candidate].map(|side| slot.key(side, 0));
            if keys.iter().any(|key| seen.contains(key)) {
                gate.mark_twin(n);
            }
            seen.extend(keys);
        }
        gate
    })?;
    Ok(conclude::gate(&scheduler, &gate, repeats))
}

impl Sources {
    fn named(baseline: Option<&Path>, candidate: &Path, cases: &Path, config: &Config) -> Self {
        let real = |path: &Path| path.canonicalize().ok();
        let given = [baseline.and_then(real), real(candidate)];
        let listed = |file: &Path| {
            real(&config.folder.join(file)).is_some_and(|file| given.contains(&Some(file)))
        };
        let entry = config.prompts.iter().find(|entry| listed(&entry.file));
        Self {
            name: candidate.display().to_string(),
            baseline: baseline.map(Path::to_owned),
            candidate: candidate.into(),
            cases: cases.into(),
            template: entry.and_then(|entry| entry.template),
        }
    }

    fn configured(config: &Config) -> Vec<Self> {
        let sources = config.prompts.iter().map(|entry| Self {
            name: entry.name.clone(),
            baseline: None,
            candidate: config.folder.join(&entry.file),
            cases: config.folder.join(&entry.cases),
            template: entry.template,
        });
        sources.collect()
    }
}

fn load(
    sources: Vec<Sources>,
    config: &Config,
    options: &Options,
) -> Result<(Vec<Subject>, Bench)> {
    let mut suites =
        sources.iter().map(|sources| cases::load(&sources.cases)).collect::<Result<Vec<_>>>()?;
    cases::select(&mut suites.iter_mut().collect::<Vec<_>>(), options)?;

    let mut own: Vec<_> = options.record.iter().chain([&config.path]).cloned().collect();
    let mut loaded = Vec::new();
    for (sources, cases) in sources.into_iter().zip(suites).filter(|(_, cases)| !cases.is_empty()) {
        let render =
            |path: &Path| render(path, options.template.or(sources.template), config, &cases);
        let (baseline, candidate) =
            (sources.baseline.as_deref().map(render).transpose()?, render(&sources.candidate)?);
        let prompts = || baseline.iter().chain([&candidate]).map(|(prompt, _)| prompt);
        cases::refuse_near_misses(&cases, |name| prompts().any(|prompt| prompt.uses(name)))?;
        own.extend(prompts().flat_map(Prompt::files).chain([sources.cases]));
        loaded.push((sources.name, cases, baseline, candidate));
    }

    let replay = (!options.replay.is_empty()).then(|| Replay::open(&options.replay)).transpose()?;
    let model = Rc::new(Responder::new(config.model(options)?, replay.as_ref(), config, &own)?);
    let version = |(prompt, requests)| Version { prompt, model: model.clone(), requests };
    let subjects = loaded.into_iter().map(|(name, cases, baseline, candidate)| Subject {
        name,
        cases,
        baseline: baseline.map(version),
        candidate: version(candidate),
    });
    let subjects: Vec<_> = subjects.collect();
    let bench = Bench::open(config, options, replay, &subjects)?;
    Ok((subjects, bench))
}

/// Every request is made once here, so that a fault in the last case costs no call.
fn render(
    path: &Path,
    template: Option<Template>,
    config: &Config,
    cases: &[Case],
) -> Result<(Prompt, Vec<Digest>)> {
    let prompt = Prompt::load(path, template, &config.root())?;
    let requests =
        cases.iter().map(|case| Ok(prompt.request(case)?.digest())).collect::<Result<_>>()?;
    Ok((prompt, requests))
}
