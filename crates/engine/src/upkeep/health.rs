//! `pcr cases check`: whether each case can tell right from wrong. It calls no model.

use std::collections::HashMap;
use std::path::Path;

use futures_util::{StreamExt, stream};
use pcr_check::assertion::Answered;
use pcr_core::case::Case;
use pcr_core::findings::{CaseHealth, Health, Soundness};
use pcr_core::outcome::Outcome;
use pcr_core::reply::Reply;
use pcr_core::request::Settings;
use pcr_core::result::FORMAT_VERSION;
use pcr_core::verdict::Verdict;

use super::staleness;
use crate::bench::Bench;
use crate::config::{Config, PromptTable};
use crate::git::Tree;
use crate::schedule::{self, Checks, Marker};
use crate::{Error, Options, Result, cases, files, load};

/// Fewer trials than this say nothing about a case.
const LEAST_TRIALS: u32 = 3;
/// The rarer outcome's share from which a case is flaky.
const FLAKY_SHARE: f64 = 0.2;

type Problem = (Soundness, String);

/// The suites that `named` stands for: that one, or those of `pcr.toml`.
pub fn suites(config: &Config, named: Option<&Path>) -> Result<Vec<PromptTable>> {
    let mut entries = config.prompts.clone();
    if let Some(named) = named {
        entries.retain(|entry| files::absolute(&entry.cases) == files::absolute(named));
        entries.push(PromptTable { cases: named.into(), ..PromptTable::default() });
    }
    let mut seen = std::collections::HashSet::new();
    entries.retain(|entry| seen.insert(files::absolute(&entry.cases)));
    if entries.is_empty() {
        return Err(Error::Input(
            "no suite is named. Give its file, or list a prompt in pcr.toml.".into(),
        ));
    }
    Ok(entries)
}

pub fn check(named: Option<&Path>, options: &Options) -> Result<Health> {
    let config = Config::find(options.config.as_deref())?;
    let entries = suites(&config, named)?;
    let suites =
        entries.iter().map(|entry| cases::load(&Tree::Disk, entry)).collect::<Result<Vec<_>>>()?;
    for (entry, cases) in entries.iter().zip(&suites) {
        let prompt = load::written_prompt(entry, &config);
        // Only rendering shows what a Jinja prompt uses.
        prompt.iter().for_each(|prompt| cases.iter().for_each(|case| _ = prompt.request(case)));
        let may_be_used = |name: &str| name.len() <= 6 || name == "threshold";
        cases::refuse_near_misses(cases, |name| {
            prompt.as_ref().map_or(may_be_used(name), |prompt| prompt.uses(name))
        })?;
    }
    let bench = Bench::open(&config, options, &suites.iter().flatten().collect::<Vec<_>>(), None)?;
    let checks = Checks::new(&bench, &[]);
    let mut health = Vec::new();
    for cases in &suites {
        let mut stale = Vec::new();
        for own in cases.chunk_by(|a, b| a.file() == b.file()) {
            stale.extend(staleness::find(own[0].file().as_ref(), &config.root(), own)?);
        }
        let answers = stream::iter(cases)
            .map(|case| of_answers(&checks, case))
            .buffered(bench.jobs + schedule::BACKLOG)
            .collect::<Vec<_>>();
        let answers = schedule::until_interrupted(answers)?
            .ok_or(Error::Environment("interrupted".into()))?;
        let mut firsts = HashMap::new();
        for ((case, mut problems), stale) in cases.iter().zip(answers).zip(stale) {
            let first = firsts.entry(case.identity()).or_insert(&case.id);
            problems.extend((**first != case.id).then(|| {
                (
                    Soundness::Duplicate,
                    format!("it has the same input and checks as {first}; remove one"),
                )
            }));
            problems.extend(
                of_history(&bench, case)?
                    .into_iter()
                    .chain(stale.map(|advice| (Soundness::Stale, advice))),
            );
            problems.sort();
            let status = problems.first().map_or(Soundness::Sound, |(status, _)| *status);
            health.push(CaseHealth {
                id: case.id.clone(),
                place: case.place.clone(),
                status,
                problems: problems.into_iter().map(|(_, text)| text).collect(),
            });
        }
    }
    let verdict = Verdict::of(
        health.iter().any(|case| case.status < Soundness::Error),
        health.iter().any(|case| case.status == Soundness::Error),
    );
    Ok(Health { version: FORMAT_VERSION, verdict, cases: health })
}

async fn of_answers(checks: &Checks<'_>, case: &Case) -> Vec<Problem> {
    let mut problems = Vec::new();
    // Where only the reply's text is checked, the source may not be meant as a wrong answer.
    let answers =
        [(case.reference.as_deref(), true), (case.source().filter(|_| case.runs_code()), false)];
    for (text, is_reference) in answers
        .into_iter()
        .filter_map(|(text, is_reference)| Some((text?, is_reference)))
        .filter(|_| case.has_own_check())
    {
        let reply =
            Reply { text: text.into(), finish_reason: Some("stop".into()), ..Reply::default() };
        let given = Answered { case, reply: &reply, settings: &Settings::new(), cost: Some(0.0) };
        problems.extend(match (Marker { checks, given, trial: None }).outcome().await {
            Ok(Outcome::Fail(failure)) if is_reference => Some((
                Soundness::ReferenceFails,
                format!(
                    "its reference fails ({}); mend the check or the reference",
                    failure.reason()
                ),
            )),
            Ok(Outcome::Pass) if !is_reference => Some((
                Soundness::SourcePasses,
                "its source already passes, so it needs no fix; check for the bug".into(),
            )),
            Ok(_) => None,
            Err(unmeasured) => Some((Soundness::Error, unmeasured.cause)),
        });
    }
    problems
}

fn of_history(bench: &Bench, case: &Case) -> Result<Option<Problem>> {
    let tallies = bench.store.tallies(case.identity())?;
    let all = tallies.iter().map(|(count, _)| *count).reduce(|a, b| a + b).unwrap_or_default();
    if all.never() && all.trials >= LEAST_TRIALS {
        return Ok(Some((
            Soundness::NeverPasses,
            format!("it has passed none of {} stored trials, so it guards nothing", all.trials),
        )));
    }
    let in_service = tallies
        .iter()
        .find(|(count, in_service)| *in_service && count.trials >= LEAST_TRIALS)
        .map(|(count, _)| *count);
    let flaky =
        in_service.filter(|count| (FLAKY_SHARE..=1.0 - FLAKY_SHARE).contains(&count.rate()));
    Ok(flaky.map(|count| (Soundness::Flaky, format!("it passed {} of {} stored trials under one prompt; make the input or the check clearer", count.passed, count.trials))))
}
