//! `pcr gate` in a repository: each changed prompt against the merge base.

use std::cell::LazyCell;

use pcr_core::edit::Risk;
use pcr_core::result::RunResult;
use pcr_core::verdict::Standard;

use super::assess::Review;
use super::comparison::Delta;
use super::evidence;
use super::planner::Planner;
use super::workspace::Workspace;
use crate::bench::Bench;
use crate::config::{Config, Endpoint, is_ci};
use crate::git::Tree;
use crate::job::{self, Compared};
use crate::judges::Judges;
use crate::load::Pair;
use crate::store::Store;
use crate::{Error, Event, Options, Result, cases, conclude, promptfoo, responder};

pub fn gate(options: &Options, events: &dyn Fn(Event)) -> Result<RunResult> {
    match Sides::find(options)? {
        Sides::Edit(review) => with_evidence(review, options, events),
        Sides::FirstTwo(pairs, config) => Ok(job::compare_all(&pairs, &config, options, events)?.2),
    }
}

pub fn with_evidence(
    mut review: Review,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<RunResult> {
    let ((subjects, bench, mut result), Standard { repeats, .. }) =
        sample(&review, options, events)?;
    if options.shard.is_some() {
        return Ok(bench.keep(result));
    }
    let is_standard = !options.dry_run
        && options.ids.is_empty()
        && options.tags.is_empty()
        && is_as_configured(&review, options)?;
    let mut found = Vec::new();
    for delta in review.comparison.deltas.iter().filter(|_| is_standard) {
        let run =
            result.prompts.iter().zip(&subjects).find(|(prompt, _)| prompt.name == delta.name);
        if run.is_some() || delta.only_its_source_changed() {
            let evidence = evidence::of(&review, delta, run, repeats, options);
            if evidence::stored(&bench.store, delta)?.is_none_or(|was| was.gives_way_to(&evidence))
            {
                bench.store.put_evidence(&evidence)?;
            }
            found.push(evidence);
        }
    }
    if review.approvers.is_some() {
        review.changes.iter_mut().for_each(|change| change.evidence.clear());
    }
    evidence::record(&mut review, found)?;

    let standing = review.standing()?;
    result.base = Some(review.base.name.clone());
    result.next = match standing.next() {
        Some(_) if !is_standard => Some(NOT_EVIDENCE.into()),
        Some(step) => Some(format!("{} ({})", step.next.as_deref().unwrap_or_default(), step.text)),
        None if standing.steps.is_empty() => None,
        None if review.approvers.is_some() => Some("merge.".into()),
        None => Some("commit the edit with its record, and merge.".into()),
    };
    result.review = Some(standing.into());
    Ok(bench.keep(result))
}

const NOT_EVIDENCE: &str = "this run is not evidence, as it chose its own cases or model. \
                            For that, run `pcr gate` without those flags.";

/// The same trials, with nothing recorded.
pub fn compare(options: &Options, events: &dyn Fn(Event)) -> Result<Compared> {
    match Sides::find(options)? {
        Sides::Edit(review) => Ok(sample(&review, options, events)?.0),
        Sides::FirstTwo(pairs, config) => job::compare_all(&pairs, &config, options, events),
    }
}

/// What a gate that names no files compares.
#[expect(clippy::large_enum_variant, reason = "a run has one")]
enum Sides {
    Edit(Review),
    FirstTwo(Vec<Pair>, Config),
}

impl Sides {
    /// A promptfoo config's first two prompts, unless it has an edit to compare with git.
    fn find(options: &Options) -> Result<Self> {
        let named = options
            .config
            .as_deref()
            .filter(|path| promptfoo::is_config(path) && options.base.is_none());
        let config = named.map(|path| Config::find(Some(path))).transpose()?.unwrap_or_default();
        let pairs = promptfoo::first_two(&config);
        if pairs.is_empty() {
            return Workspace::find(options)?.rated_review(options).map(Self::Edit);
        }
        let Ok(workspace) = Workspace::find(options) else {
            return Ok(Self::FirstTwo(pairs, config));
        };
        let repo = &workspace.repo;
        match workspace.rated_review(options) {
            Ok(review)
                if !review.comparison.deltas.is_empty() && review.comparison.old.is_some() =>
            {
                Ok(Self::Edit(review))
            }
            // A clone may only lack its base, and must not answer another question.
            Err(error)
                if Tree::at(repo, "HEAD").has(&workspace.config)
                    && !repo.text(&["remote"])?.is_empty() =>
            {
                Err(error)
            }
            _ => Ok(Self::FirstTwo(pairs, config)),
        }
    }
}

/// Where the base sends a key: to its model, and to each of its judges.
fn endpoints_of_base(review: &Review, options: &Options) -> Vec<Endpoint> {
    let ruling = review.ruling.clone().unwrap_or_default();
    let seated =
        ruling.tables().map(|(_, table)| ruling.seating(table)).chain(review.base_judges(options));
    seated
        .map(|named| named.endpoint(&Options::default()))
        .chain([ruling.endpoint(options)])
        .collect()
}

fn standard(review: &Review, store: &Store, options: &Options) -> Result<Standard> {
    let (mut asked, mut earlier) = (Standard::GATE.repeats, 0);
    for delta in &review.comparison.deltas {
        asked = asked.max(review.table.row(review.risks(delta).0).repeats);
        earlier =
            earlier.max(evidence::of_harm(review, store, delta)?.map_or(0, |red| red.repeats));
    }
    Ok(Standard { repeats: options.repeats.unwrap_or(asked).max(earlier), ..Standard::GATE })
}

fn sample(
    review: &Review,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<(Compared, Standard)> {
    if let Some(name) = review.unlisted.first() {
        let base = &review.base.name;
        return Err(Error::Environment(format!(
            "{base} has put `{name}` under review since this branch left. Merge or rebase on {base}."
        )));
    }
    let config = review.config();
    let is_gated = |delta: &&Delta| {
        !delta.only_its_source_changed() && (options.full || review.needs_review(delta))
    };
    let deltas: Vec<_> = review.comparison.deltas.iter().filter(is_gated).collect();
    let mut suites: Vec<_> = deltas.iter().map(|delta| delta.after().cases.clone()).collect();
    if !suites.is_empty() {
        cases::select(&mut suites.iter_mut().collect::<Vec<_>>(), options)?;
    }
    let replay = responder::replay(options)?;
    let cases: Vec<_> =
        suites.iter().flatten().chain(deltas.iter().flat_map(|delta| &delta.edited)).collect();
    let named = LazyCell::new(|| endpoints_of_base(review, options));
    let is_trusted =
        |judge: &Config| !is_ci() || named.contains(&judge.endpoint(&Options::default()));
    let judges = Judges::new(cases.iter().copied(), &config, options, replay.as_ref(), is_trusted)?;
    let bench = Bench { judges, ..Bench::open(&config, options, &cases, replay.clone())? };
    let planner =
        Planner { review, options, config: &config, replay: replay.as_ref(), store: &bench.store };
    let mut planned: Vec<_> = deltas
        .into_iter()
        .zip(suites)
        .filter(|(_, cases)| !cases.is_empty())
        .map(|(delta, cases)| (delta, cases, review.risks(delta).0))
        .collect();
    // A shard cannot see drift, so it goes as deep as drift would take the last job.
    if options.shard.is_some() {
        planned.iter_mut().for_each(|(.., depth)| *depth = Risk::Medium.max(*depth));
    }
    let standard = standard(review, &bench.store, options)?;
    // Drift raises a low risk, and the gate then goes as deep as the new one asks.
    loop {
        let subjects = planned
            .iter()
            .map(|(delta, cases, depth)| planner.subject(delta, cases.clone(), *depth))
            .collect::<Result<Vec<_>>>()?;
        let result = conclude::gate(&subjects, &bench, standard, options, events)?;
        let mut is_deeper = false;
        for ((.., depth), prompt) in planned
            .iter_mut()
            .zip(&result.prompts)
            .filter(|((.., depth), prompt)| *depth == Risk::Low && !prompt.drift.is_empty())
        {
            *depth = Risk::Medium;
            is_deeper |= !prompt.left_out.is_empty();
        }
        if !is_deeper {
            return Ok(((subjects, bench, result), standard));
        }
    }
}

/// Whether each side ran on the model that its own config names. Another address may serve the same
/// model, unless the address is what changed.
fn is_as_configured(review: &Review, options: &Options) -> Result<bool> {
    let named = |config: &Config, options: &Options| {
        config.model(options).map(|spec| spec.map(|spec| (spec.name, spec.settings)))
    };
    for delta in &review.comparison.deltas {
        let (sides, address) =
            (delta.before.iter().chain(&delta.after), &delta.after().config.model.base_url);
        for config in sides.map(|state| &state.config).filter(|config| config.model.name.is_some())
        {
            let is_moved = options.base_url.is_some() && config.model.base_url != *address;
            if is_moved || named(config, &Options::default())? != named(config, options)? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
