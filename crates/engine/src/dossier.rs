//! `pcr report`: a stored result, with the blame, coverage and history of its prompts.

use pcr_core::digest::Digest;
use pcr_core::dossier::{Background, Dossier, outline};
use pcr_core::result::{Command, Night, PromptResult, RunResult};

use crate::config::Config;
use crate::store::Store;
use crate::{Error, Options, Result, load, review};

const NIGHTS: usize = 60;
const CHANGES: usize = 100;

/// The result that is `back` runs before the last, with its review as that stands now.
pub fn stored(back: usize, options: &Options) -> Result<RunResult> {
    let config = Config::find(options.config.as_deref())?;
    let run = Store::open(&config.store_folder())?.run(back)?;
    let mut result = run.ok_or(Error::Input(match back {
        0 => "no run is stored here. Run `pcr gate` first.".into(),
        _ => format!("fewer than {} runs are stored here. Lower `--back`.", back.saturating_add(1)),
    }))?;
    for prompt in result.prompts.iter_mut().filter(|prompt| !prompt.text.is_empty()) {
        let entry = config.prompts.iter().find(|entry| entry.name == prompt.name);
        let now = entry.and_then(|entry| load::written_prompt(entry, &config));
        if now.is_some_and(|now| now.text() != prompt.text) {
            prompt.notes.push("the prompt has been edited since this run".into());
        }
    }
    if let Some(then) = result.review.as_mut().filter(|_| back == 0) {
        let now = review::verify(&Options { base: result.base.clone(), ..options.clone() });
        if let Some(now) = now.ok().filter(|now| now.change == then.change && !now.steps.is_empty())
        {
            *then = now.into();
        }
    }
    Ok(result)
}

/// Names an edit to a prompt under a suite.
pub fn edit_key(prompt: &PromptResult) -> Digest {
    let edits = serde_json::json!(prompt.rating.as_ref().map(|rating| &rating.edits)).to_string();
    Digest::of([&prompt.suite, &prompt.model, &prompt.text, &edits])
}

/// The earlier nights of one prompt, oldest first.
pub fn nights(runs: &[(String, RunResult)], name: &str) -> Vec<Night> {
    let night = |(date, run): &(String, RunResult)| {
        let earlier = run.prompts.iter().find(|earlier| earlier.name == name)?;
        Some(Night {
            date: date.clone(),
            verdict: run.verdict,
            pass_rate: earlier.pass_rate.map(|rate| rate.candidate),
        })
    };
    runs.iter().rev().filter_map(night).collect()
}

/// What cannot be read is left off the page.
pub fn dossier(result: RunResult, options: &Options) -> Dossier {
    let config = Config::find(options.config.as_deref()).unwrap_or_default();
    let store = Store::open(&config.store_folder()).ok();
    let monitored = store
        .as_ref()
        .and_then(|store| store.runs(&[Command::Monitor], NIGHTS).ok())
        .unwrap_or_default();
    let log = review::log(options).map(|log| log.changes).unwrap_or_default();
    let background = |prompt: &PromptResult| {
        let culprits = store
            .as_ref()
            .and_then(|store| store.culprits(edit_key(prompt)).ok())
            .unwrap_or_default();
        let mut outline = outline(prompt);
        for entry in &mut outline {
            entry.guards =
                store.as_ref().and_then(|store| store.coverage(&prompt.suite, &entry.text).ok()?);
            let Some(edit) = &entry.edit else { continue };
            let sides = |culprit: &pcr_core::findings::Culprit| {
                [(culprit.before.clone(), &edit.before), (culprit.after.clone(), &edit.after)]
            };
            let guilty = culprits.iter().filter(|culprit| {
                sides(culprit).iter().any(|(text, side)| {
                    text.as_ref()
                        .zip(side.as_ref())
                        .is_some_and(|(text, side)| side.text.contains(text))
                })
            });
            entry.causes = guilty.flat_map(|culprit| culprit.causes.clone()).collect();
        }
        let is_own = |entry: &&pcr_core::standing::LogEntry| {
            let has_evidence = |id: &str| {
                log.iter().any(|other| {
                    other.id == id
                        && other.change.evidence.iter().any(|it| it.prompt == prompt.name)
                })
            };
            entry.change.evidence.iter().any(|it| it.prompt == prompt.name)
                || entry.change.rollback.as_ref().is_some_and(|rollback| has_evidence(&rollback.of))
        };
        Background {
            outline,
            changes: log.iter().filter(is_own).take(CHANGES).cloned().collect(),
            nights: nights(&monitored, &prompt.name),
        }
    };
    Dossier { prompts: result.prompts.iter().map(background).collect(), result }
}
