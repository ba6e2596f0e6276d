//! `pcr cases add`: a new case, from a drift or a failure.
//!
//! It always adds a case and never edits one: that needs no change request, and a case with the
//! same input shares its replies, so it costs no call.

use std::path::{Path, PathBuf};

use pcr_core::case::Case;
use pcr_core::drift::Drift;
use pcr_core::result::{Command, PromptResult};
use serde_json::{Map, Value, json};

use super::health::suites;
use crate::config::{Config, PromptTable};
use crate::git::Tree;
use crate::store::Store;
use crate::{Error, Options, Result, cases, files, load};

/// Cases for one drift. More would only repeat the point.
const CASES_FOR_A_DRIFT: usize = 3;

#[derive(Debug, Default)]
pub struct NewCase {
    /// The case whose input is taken.
    pub from: Option<String>,
    /// Part of a drift's name.
    pub drift: Option<String>,
    pub id: Option<String>,
    pub input: Option<String>,
    pub source: Option<PathBuf>,
    pub test_calls: Vec<String>,
    pub contains: Vec<String>,
    pub not_contains: Vec<String>,
}

/// Returns a line for each case that was added.
pub fn add(new: &NewCase, suite: Option<&Path>, options: &Options) -> Result<Vec<String>> {
    let config = Config::find(options.config.as_deref())?;
    let runs = Store::open(&config.store_folder())?
        .runs(&[Command::Gate, Command::Monitor, Command::Run], 20)?;
    let is_asked = |prompt: &&PromptResult| {
        suite.is_none_or(|suite| files::absolute(suite) == Path::new(&prompt.suite))
    };
    let compared = runs.iter().map(|(_, run)| run).find(|run| {
        run.command != Command::Run && run.prompts.iter().any(|prompt| is_asked(&prompt))
    });
    let mut report = Vec::new();
    if [&new.test_calls, &new.contains, &new.not_contains].iter().any(|checks| !checks.is_empty()) {
        let last = runs
            .first()
            .and_then(|(_, run)| run.prompts.first())
            .filter(|_| config.prompts.is_empty())
            .map(|prompt| Path::new(&prompt.suite));
        let [entry] = &suites(&config, suite.or(last))?[..] else {
            return Err(Error::Input("there are several suites. Name one with `--cases`.".into()));
        };
        return append(entry, &config, |cases| Ok(vec![by_hand(new, cases, &config)?]));
    }
    if new.id.is_some() || new.input.is_some() || new.source.is_some() {
        return Err(Error::Input(
            "the new case has no check. Give `--test-call`, `--contains` or `--not-contains`."
                .into(),
        ));
    }
    for prompt in compared.iter().flat_map(|run| &run.prompts).filter(is_asked) {
        let is_wanted = |drift: &&Drift| match (&new.drift, &new.from) {
            (Some(name), _) => drift.feature.to_lowercase().contains(&name.to_lowercase()),
            (None, Some(id)) => drift.cases.contains(id),
            (None, None) => {
                drift.confirmed_loss || prompt.drift.iter().all(|other| !other.confirmed_loss)
            }
        };
        let wanted: Vec<_> = prompt.drift.iter().filter(is_wanted).collect();
        if !wanted.is_empty() {
            report.extend(append(
                &suites(&config, Some(prompt.suite.as_ref()))?[0],
                &config,
                |cases| {
                    Ok(wanted.iter().flat_map(|drift| locks(drift, prompt, new, cases)).collect())
                },
            )?);
        }
    }
    if report.is_empty() {
        let fix = "Run `pcr gate` first, or give a check with `--test-call`, `--contains` or `--not-contains`.";
        return Err(Error::Input(format!(
            "the last gate has no such drift that is not yet locked down. {fix}"
        )));
    }
    Ok(report)
}

/// A copy of what a case asks, without its checks and notes.
fn input_of(case: &Case, id: String) -> Map<String, Value> {
    let fields = case.fields.iter().filter(|(name, _)| {
        !["id", "reviewed", "constraint", "threshold"].contains(&name.as_str())
    });
    [("id".into(), json!(id))]
        .into_iter()
        .chain(fields.map(|(name, field)| (name.clone(), field.value())))
        .collect()
}

fn locks(
    drift: &Drift,
    prompt: &PromptResult,
    new: &NewCase,
    cases: &[Case],
) -> Vec<Map<String, Value>> {
    let is_accepted =
        |id: &String| prompt.cases.iter().any(|case| case.id == *id && case.accepted.is_some());
    let ids = drift
        .lockable()
        .iter()
        .filter(|id| new.from.as_ref().map_or(!is_accepted(id), |from| from == *id))
        .take(CASES_FOR_A_DRIFT);
    let (kind, verb) =
        if drift.is_fall() { ("feature", "keeps") } else { ("not-feature", "avoids") };
    let words: Vec<_> = drift
        .check
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !["", "std", "a", "an"].contains(word))
        .collect();
    let lock = |case: &Case| {
        let mut fields =
            input_of(case, format!("{}_{verb}_{}", case.id, words.join("_").to_lowercase()));
        fields.insert("constraint".into(), json!(format!("The reply {verb} {}.", drift.check)));
        fields.insert("assert".into(), json!([{"type": kind, "value": drift.check}]));
        fields
    };
    let locks = ids.filter_map(|id| cases.iter().find(|case| case.id == *id)).map(lock);
    locks.filter(|lock| cases.iter().all(|case| lock["id"] != case.id)).collect()
}

fn by_hand(new: &NewCase, cases: &[Case], config: &Config) -> Result<Map<String, Value>> {
    let from = new.from.as_ref().and_then(|id| cases.iter().find(|case| case.id == *id));
    let is_free = |id: &String| cases.iter().all(|case| case.id != *id);
    let numbered = || from.and_then(|from| (2..).map(|n| format!("{}_{n}", from.id)).find(is_free));
    let id = new
        .id
        .clone()
        .or_else(numbered)
        .or(new.from.clone())
        .ok_or(Error::Input("the case needs a name. Give it with `--id`.".into()))?;
    if from.is_none() && new.input.is_none() && new.source.is_none() {
        return Err(Error::Input(
            "the case has no input. Name a case to copy it from, or give `--input` or `--source`."
                .into(),
        ));
    }
    let mut fields = input_of(from.unwrap_or(&Case::default()), id);
    fields.extend(new.input.iter().map(|input| ("input".into(), json!(input))));
    if let Some(path) = &new.source {
        fields.insert("source".into(), json!(Tree::Disk.read(path, files::MAX_PROMPT_MIB)?));
        fields.extend(
            files::absolute(path)
                .strip_prefix(files::absolute(&config.folder))
                .ok()
                .map(|origin| ("origin".into(), json!(origin))),
        );
    }
    let texts = [("contains", &new.contains), ("not-contains", &new.not_contains)];
    let assertions: Vec<_> = texts
        .iter()
        .flat_map(|(kind, values)| {
            values.iter().map(move |value| json!({"type": kind, "value": value}))
        })
        .collect();
    fields
        .extend((!new.test_calls.is_empty()).then(|| ("test_call".into(), json!(new.test_calls))));
    fields.extend((!assertions.is_empty()).then(|| ("assert".into(), json!(assertions))));
    Ok(fields)
}

fn append(
    entry: &PromptTable,
    config: &Config,
    make: impl FnOnce(&[Case]) -> Result<Vec<Map<String, Value>>>,
) -> Result<Vec<String>> {
    let (path, mut report) = (&cases::writable(entry)?, Vec::new());
    let edited = files::edited(path, &files::bytes(path, files::MAX_CASES_MIB)?, |text| {
        let mut text = text.to_owned();
        let before = cases::load(&Tree::Disk, entry)?;
        for case in make(&before)? {
            report.push(format!(
                "Added {} to {}.",
                case["id"].as_str().unwrap_or_default(),
                path.display()
            ));
            text = cases::with_case(path, &text, &Value::Object(case))?;
        }
        let edit = [(files::absolute(path), text.clone())];
        let all = cases::load(&Tree::Edited(Box::new(Tree::Disk), edit.into()), entry)?;
        if all.len() != before.len() + report.len() {
            return Err(Error::at(
                path.display(),
                "the file does not end with its list of cases. Move that list last.",
            ));
        }
        let ids: std::collections::HashSet<_> = before.iter().map(|case| &case.id).collect();
        let (old, new): (Vec<_>, Vec<_>) = all.iter().partition(|case| ids.contains(&case.id));
        let prompt = entry.file.as_ref().and_then(|_| load::prompt(entry, config).ok());
        for case in new {
            prompt.iter().try_for_each(|prompt| prompt.request(case).map(drop))?;
            if let Some(twin) = old.iter().find(|other| other.identity() == case.identity()) {
                return Err(Error::at(
                    &twin.place,
                    format!("case `{}` already has this input and these checks.", twin.id),
                ));
            }
        }
        Ok(text)
    })?;
    files::write(path, &edited).map(|()| report)
}
