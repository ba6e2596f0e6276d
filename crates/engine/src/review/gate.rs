//! `pcr gate` in a repository: each changed prompt against the merge base, as deep as its risk asks.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use pcr_core::change::{Change, Evidence};
use pcr_core::edit::Risk;
use pcr_core::result::{PromptResult, RunResult};
use pcr_core::select::Selection;
use pcr_core::text::count;
use pcr_core::verdict::{DEFAULT_REPEATS, Status};

use super::assess::Review;
use super::comparison::Delta;
use super::records;
use super::state::State;
use super::workspace::{Workspace, is_ci};
use crate::bench::{self, Bench};
use crate::config::Config;
use crate::git::Tree;
use crate::recording::Replay;
use crate::responder::{Responder, Surroundings};
use crate::store::Store;
use crate::subject::Subject;
use crate::{Error, Event, Options, Result, cases, conclude};

const SOURCE_ONLY: &str = "Change the source of a prompt without changing its text.";

pub fn gate(options: &Options, events: &dyn Fn(Event)) -> Result<RunResult> {
    let workspace = Workspace::find(options)?;
    let mut review = workspace.rated_review(options)?;
    if let Some(name) = review.unlisted.first() {
        let base = &review.base.name;
        return Err(Error::Environment(format!(
            "{base} has put `{name}` under review since this branch left. Merge or rebase on {base}."
        )));
    }
    // What a check may read and run is the base's to say, where the keys are not the author's.
    let mut config = (*review.comparison.new).clone();
    if let Some(ruling) = review.ruling.as_ref().filter(|_| is_ci()) {
        config.check = ruling.check.clone();
    }
    let replay = bench::replay(options)?;
    let is_gated = |delta: &&Delta| {
        !delta.only_its_source_changed() && (options.full || review.rollback_of(delta).is_none())
    };
    let deltas: Vec<_> = review.comparison.deltas.iter().filter(is_gated).collect();
    let mut suites: Vec<_> = deltas.iter().map(|delta| after(delta).cases.clone()).collect();
    if !suites.is_empty() {
        cases::select(&mut suites.iter_mut().collect::<Vec<_>>(), options)?;
    }
    let planner = Planner {
        review: &review,
        options,
        config: &config,
        replay: replay.as_ref(),
        store: Store::open(&bench::store_folder(&config))?,
    };
    let planned = deltas.iter().zip(suites).filter(|(_, cases)| !cases.is_empty());
    let subjects =
        planned.map(|(delta, cases)| planner.subject(delta, cases)).collect::<Result<Vec<_>>>()?;
    drop(planner);

    let asked = deltas.iter().map(|delta| review.table.row(review.risks(delta).0).repeats).max();
    let repeats = options.repeats.unwrap_or(asked.unwrap_or(0).max(DEFAULT_REPEATS));
    let bench = Bench::open(&config, options, replay, &subjects)?;
    let mut result = conclude::gate(&subjects, &bench, repeats, events)?;

    let is_standard =
        options.ids.is_empty() && options.tags.is_empty() && is_configured_model(&config, options)?;
    let mut found = Vec::new();
    for delta in review.comparison.deltas.iter().filter(|_| is_standard) {
        let run =
            result.prompts.iter().zip(&subjects).find(|(prompt, _)| prompt.name == delta.name);
        if run.is_some() || delta.only_its_source_changed() {
            let evidence = evidence(&review, delta, run, repeats, !options.replay.is_empty());
            bench.store.put_evidence(&evidence)?;
            found.push(evidence);
        }
    }
    record(&mut review, found)?;

    let standing = review.standing()?;
    result.base = Some(review.base.name.clone());
    result.next = match standing.next() {
        Some(_) if !is_standard => Some("this run is not evidence, as it chose its own cases or model. For that, run `pcr gate` without those flags.".into()),
        Some(step) => Some(format!("{} ({})", step.next.as_deref().unwrap_or_default(), step.text)),
        None if standing.steps.is_empty() => None,
        None => Some("commit the edit with its record, and merge.".into()),
    };
    Ok(bench.keep(result))
}

fn after(delta: &Delta) -> &State {
    delta.after.as_ref().expect("a prompt that is gone has no delta")
}

/// Another address may serve the same model. Another name or setting is another model.
fn is_configured_model(config: &Config, options: &Options) -> Result<bool> {
    let [configured, used] = [&Options::default(), options]
        .map(|options| Ok(config.model(options)?.map(|spec| (spec.name, spec.settings))));
    Ok(configured.clone()?.is_none() || configured? == used?)
}

struct Planner<'a> {
    review: &'a Review,
    options: &'a Options,
    config: &'a Config,
    replay: Option<&'a Replay>,
    store: Store,
}

impl Planner<'_> {
    fn subject(&self, delta: &Delta, cases: Vec<pcr_core::case::Case>) -> Result<Subject> {
        let (review, (depth, _)) = (self.review, self.review.risks(delta));
        let (row, is_new) = (review.table.row(depth), delta.newness());
        let wanted = if self.options.full { usize::MAX } else { row.cases };
        let once_regressed =
            if cases.len() > wanted { self.once_regressed(&delta.name)? } else { BTreeSet::new() };
        let selection = Selection {
            count: wanted,
            all_guards: depth >= Risk::Medium,
            rating: &delta.rating,
            once_regressed: &once_regressed,
            is_new: &is_new,
        };
        let mut picks = selection.pick(&cases).into_iter();
        let (mut picked, left_out): (Vec<_>, Vec<_>) =
            cases.into_iter().partition(|_| picks.next() == Some(true));

        let (build, mut edited) = (review.build(delta), delta.edited.clone());
        picked.iter_mut().chain(&mut edited).for_each(|case| {
            case.target = build.and_then(|build| cases::target(&build.file, case))
        });
        let side = |state: &State| {
            Ok((
                state.prompt.clone().expect("its command has run"),
                Rc::new(self.responder(state)?),
            ))
        };
        let (size, baseline) = (picked.len(), delta.before.as_ref().map(side).transpose()?);
        let mut subject = Subject::new(
            delta.name.clone(),
            (picked, edited),
            baseline,
            side(after(delta))?,
            &is_new,
        )?;
        bench::add_project(
            &mut subject,
            build,
            row.build || self.options.build,
            self.config,
            self.options,
            &self.own(),
        )?;

        let about = &mut subject.about;
        about.rating = Some(delta.rating.clone());
        about.left_out = left_out.into_iter().map(|case| case.id).collect();
        if size < row.cases && row.cases != usize::MAX && size == after(delta).cases.len() {
            about.notes.push(format!(
                "the suite is short: it has {}, and {depth} risk asks for {}",
                count(size, "case"),
                row.cases
            ));
        }
        if let Some(change) = review.owner(delta).map(|n| &review.changes[n]) {
            let accepted = change.accepted_in(&delta.name, &delta.versions);
            about.accepted =
                accepted.iter().map(|one| (one.case.clone(), one.reason.clone())).collect();
            about.notes.extend(
                (depth != delta.rating.risk).then(|| format!("it is gated as {depth} risk")),
            );
        }
        Ok(subject)
    }

    /// From the committed records, and from this machine's gates of edits that were given up.
    fn once_regressed(&self, prompt: &str) -> Result<BTreeSet<String>> {
        let records = &self.review.records;
        let changes = records
            .ids(&Tree::Disk)
            .into_iter()
            .filter_map(|id| records.read(&Tree::Disk, &id).ok());
        let recorded = changes
            .flat_map(|change| change.once_regressed)
            .filter_map(|entry| Some(entry.strip_prefix(prompt)?.strip_prefix('/')?.to_owned()));
        Ok(recorded
            .chain(self.store.evidence(prompt)?.into_iter().flat_map(|evidence| evidence.regressed))
            .collect())
    }

    fn own(&self) -> Vec<PathBuf> {
        let configs = self.review.comparison.old.as_deref().into_iter().chain([self.config]);
        let suites = configs.flat_map(|config| &config.prompts).map(|entry| entry.cases.clone());
        suites.chain([self.config.path.clone()]).chain(self.options.record.clone()).collect()
    }

    fn responder(&self, state: &State) -> Result<Responder> {
        let config = if state.config.model.name.is_some() { &state.config } else { self.config };
        let mut spec = config.model(self.options)?;
        if let Some(spec) = spec.as_mut().filter(|_| is_ci()) {
            let endpoint = |config: &Config| {
                let spec = config.model(self.options).ok().flatten();
                let program = spec
                    .as_ref()
                    .map(|spec| spec.name.clone())
                    .filter(|name| !name.to_lowercase().starts_with("openai:"));
                (program, spec.and_then(|spec| spec.base_url), config.model.api_key_env.clone())
            };
            spec.keyless = endpoint(config)
                != endpoint(self.review.ruling.as_ref().unwrap_or(&Config::default()));
        }
        let around = Surroundings {
            config,
            tree: &state.tree,
            repo: Some(&self.review.repo),
            own: &self.own(),
        };
        Responder::new(spec, self.replay, &around)
    }
}

/// With no `run`, only the prompt's source changed, and there was nothing to sample.
fn evidence(
    review: &Review,
    delta: &Delta,
    run: Option<(&PromptResult, &Subject)>,
    repeats: u32,
    replayed: bool,
) -> Evidence {
    let cases = run.map_or(&[][..], |(prompt, _)| &prompt.cases);
    let ids = |keep: &dyn Fn(&pcr_core::result::CaseResult) -> bool| {
        cases.iter().filter(|case| keep(case)).map(|case| case.id.clone()).collect()
    };
    Evidence {
        prompt: delta.name.clone(),
        base: review.base.fork.clone(),
        kind: delta.rating.kind,
        risk: delta.rating.risk,
        model: run.map(|(prompt, _)| prompt.model.clone()).unwrap_or_default(),
        cases: cases.len(),
        suite: after(delta).cases.len(),
        repeats,
        built: run.is_some_and(|(_, subject)| {
            let has_target = |case: &pcr_core::case::Case| {
                review.build(delta).is_some_and(|build| cases::target(&build.file, case).is_some())
            };
            subject.project.is_some()
                && subject.cases.iter().all(|case| case.target.is_some() == has_target(case))
        }),
        replayed,
        pass_rate: run
            .and_then(|(prompt, _)| prompt.pass_rate)
            .map(|rate| [rate.baseline, rate.candidate].map(|rate| (rate * 100.0).round() as u8)),
        // An accepted case stays listed, so that deleting the acceptance brings the block back.
        regressed: ids(&|case| case.is_worse() || case.accepted.is_some()),
        unconfirmed: ids(&|case| case.status == Status::Unconfirmed),
        worse_overall: run.is_some_and(|(prompt, _)| prompt.worse_overall),
        incomplete: run.is_some_and(|(prompt, _)| {
            prompt.with(Status::Error).next().is_some() || prompt.proved_nothing()
        }),
        versions: delta.versions,
    }
}

/// Puts evidence in the open change. A record that would say the same is left alone.
pub fn record(review: &mut Review, found: Vec<Evidence>) -> Result<()> {
    if review.changes.is_empty()
        && !found.is_empty()
        && found.iter().all(|evidence| evidence.risk == Risk::None)
        && !is_ci()
    {
        review.changes.push(records::new(SOURCE_ONLY, review.repo.identity()?));
    }
    for evidence in found {
        let delta = review
            .comparison
            .deltas
            .iter()
            .find(|delta| delta.name == evidence.prompt)
            .expect("evidence is of a delta");
        let Some(n) = review.owner(delta) else { continue };
        let earlier = review.changes[n].evidence_for(&delta.name, &delta.versions).cloned();
        // A run that was cut short says less than one that finished.
        if earlier.as_ref().is_some_and(|earlier| {
            *earlier == evidence
                || (evidence.incomplete && evidence.regressed.is_empty() && !earlier.incomplete)
        }) {
            continue;
        }
        let authors = if earlier.is_none() { authors(review, delta)? } else { Vec::new() };
        add(&mut review.changes[n], evidence, authors);
        review.records.save(&review.repo, &review.changes[n])?;
    }
    Ok(())
}

fn add(change: &mut Change, evidence: Evidence, authors: Vec<String>) {
    for author in authors {
        if !change.is_author(&author) {
            change.authors.push(author);
        }
    }
    change
        .once_regressed
        .extend(evidence.regressed.iter().map(|case| format!("{}/{case}", evidence.prompt)));
    change.once_regressed.sort_unstable();
    change.once_regressed.dedup();
    change.evidence.retain(|other| other.prompt != evidence.prompt);
    change.evidence.push(evidence);
}

/// Whoever committed a part of the edit, and whoever is here now if a part is not committed.
fn authors(review: &Review, delta: &Delta) -> Result<Vec<String>> {
    let state = after(delta);
    let mut files = [state.prompt_files.clone(), state.model_files.clone()].concat();
    let is_changed = |part: fn(pcr_core::change::Fingerprint) -> _| {
        delta.versions.before.map(part) != delta.versions.after.map(part)
    };
    files.extend(is_changed(|print| print.model).then(|| state.config.path.clone()));
    files.extend((!delta.edited.is_empty()).then(|| state.entry.cases.clone()));
    let log = review.repo.on_paths(
        &["log", "--no-merges", "--format=%ae", &format!("{}..HEAD", review.base.fork)],
        &files,
    )?;
    let is_dirty = !review.repo.on_paths(&["status", "--porcelain"], &files)?.is_empty();
    Ok(log
        .lines()
        .map(str::to_owned)
        .chain(is_dirty.then(|| review.repo.identity().ok()).flatten())
        .collect())
}
