//! `pcr blame`: the gate, and then the edited instruction behind each thing that it found.

use std::collections::BTreeMap;
use std::path::Path;

use pcr_core::blame::{self, Cause, Search};
use pcr_core::case::Case;
use pcr_core::drift::Drift;
use pcr_core::edit::{Piece, Role, Variants, content_words};
use pcr_core::findings::{Blame, Culprit};
use pcr_core::plan::Count;
use pcr_core::probe::{Probe, Sampler};
use pcr_core::result::{CaseResult, FORMAT_VERSION, PromptResult};
use pcr_core::verdict::{Status, Verdict};

use super::lab::Lab;
use crate::bench::Bench;
use crate::subject::Subject;
use crate::{Event, Options, Result, job, review};

/// It bounds the cost. More findings than this nearly always share their causes with the first.
const MAX_FINDINGS: usize = 50;
const CASES_FOR_A_DRIFT: usize = 3;
/// The old instructions that a new one is tried against, those most like it first.
const CLASH_CANDIDATES: usize = 12;

/// Something that went wrong, and the cases that can show it, each with its passes in the gate.
struct Finding {
    name: String,
    cases: Vec<(Case, [Count; 2])>,
}

/// With no files, each changed prompt against the base branch.
pub fn blame(
    files: Option<[&Path; 3]>,
    options: &Options,
    events: &dyn Fn(Event),
) -> Result<Blame> {
    let (subjects, bench, result) = match files {
        Some([old, new, cases]) => job::compare(old, new, cases, options, events)?,
        None => review::compare(options, events)?,
    };
    let (mut culprits, mut doubts) = (Vec::new(), result.doubts.clone());
    for (subject, prompt) in subjects.iter().zip(&result.prompts) {
        let mut findings = findings(subject, prompt);
        doubts.extend(findings.drain(MAX_FINDINGS.min(findings.len())..).next().map(|first| {
            format!("{} and what follows it were not traced; name cases with `--case`", first.name)
        }));
        let known = culprits.len();
        if let Err(cause) = trace(subject, &findings, &bench, events, &mut culprits, &mut doubts) {
            doubts.push(cause);
        }
        // For the review page. The answer stands even if that fails.
        let _ = bench.store.put_culprits(crate::dossier::edit_key(prompt), &culprits[known..]);
    }
    let verdict = if doubts.is_empty() { Verdict::Green } else { Verdict::Undecided };
    Ok(Blame { version: FORMAT_VERSION, verdict, culprits, doubts, spent: bench.spent() })
}

fn findings(subject: &Subject, prompt: &PromptResult) -> Vec<Finding> {
    let case = |id: &String| subject.cases.iter().find(|case| case.id == *id).cloned();
    let counted =
        |result: &CaseResult| Some((case(&result.id)?, [result.baseline?, result.candidate]));
    let mut regressions: Vec<_> = prompt
        .with(Status::Regressed)
        .map(|result| Finding {
            name: format!("the regression of {}", result.id),
            cases: counted(result).into_iter().collect(),
        })
        .collect();
    if prompt.worse_overall && regressions.is_empty() {
        let mut cases: Vec<_> = prompt.with(Status::Unconfirmed).filter_map(counted).collect();
        cases.sort_by(|(_, a), (_, b)| {
            (a[1].rate() - a[0].rate()).total_cmp(&(b[1].rate() - b[0].rate()))
        });
        cases.truncate(CASES_FOR_A_DRIFT);
        regressions.push(Finding { name: "the fall across the suite".into(), cases });
    }
    let clear = [Count { passed: 3, trials: 3 }, Count { passed: 0, trials: 3 }];
    let finding = |drift: &Drift| Finding {
        name: format!(
            "the {} {}",
            if drift.confirmed_loss { "loss of" } else { "drift in" },
            drift.feature
        ),
        cases: drift
            .lockable()
            .iter()
            .take(CASES_FOR_A_DRIFT)
            .filter_map(case)
            .map(|case| (drift.lock(case), clear))
            .collect(),
    };
    let (losses, others): (Vec<_>, Vec<_>) =
        prompt.drift.iter().partition(|drift| drift.confirmed_loss);
    losses
        .into_iter()
        .map(finding)
        .chain(regressions)
        .chain(others.into_iter().map(finding))
        .collect()
}

fn trace(
    subject: &Subject,
    findings: &[Finding],
    bench: &Bench,
    events: &dyn Fn(Event),
    culprits: &mut Vec<Culprit>,
    doubts: &mut Vec<String>,
) -> Result<(), String> {
    let Some(baseline) = subject.baseline.as_ref().filter(|_| !findings.is_empty()) else {
        return Ok(());
    };
    let (old, new) = (baseline.prompt.sections(), subject.candidate.prompt.sections());
    if old.len() != new.len() {
        return Err(format!(
            "{} gained or lost a message or an included file, so its edit cannot be split",
            subject.name
        ));
    }
    let mut lab = Lab::new(
        subject,
        old.iter().zip(&new).map(|(old, new)| Variants::of_edit(old, new)).collect(),
        bench,
        events,
    );
    let (pieces, mut guilty) = (lab.pieces(), BTreeMap::<Vec<usize>, (Vec<String>, Case)>::new());
    let mut search = |finding: &Finding| -> Result<(), String> {
        let mut cause = Cause::Unknown;
        for (case, counts) in &finding.cases {
            let mut oracle = |probes: &[Probe]| lab.run(std::slice::from_ref(case), probes);
            cause = Search::new(&mut Sampler::new(&mut oracle), 0, pieces.len(), *counts)
                .run(&guilty.keys().cloned().collect::<Vec<_>>())?;
            if let Cause::Sets(sets) = &cause {
                sets.iter().for_each(|set| {
                    guilty
                        .entry(set.clone())
                        .or_insert((Vec::new(), case.clone()))
                        .0
                        .push(finding.name.clone())
                });
                return Ok(());
            }
        }
        doubts.push(match cause {
            Cause::Elsewhere => format!(
                "{} shows with the old text too, so the model or the case is the cause",
                finding.name
            ),
            _ => format!(
                "cannot tell which edit caused {}: no set of them does it reliably",
                finding.name
            ),
        });
        Ok(())
    };
    // What was found before an error still stands.
    let mut searched = findings.iter().try_for_each(&mut search);

    let first = culprits.len();
    for (set, (causes, case)) in &guilty {
        for &n in set {
            let Piece { before, after, moved, line } = pieces[n].clone();
            let only_with = set.iter().filter(|&&other| other != n).map(|&other| {
                pieces[other]
                    .after
                    .clone()
                    .or(pieces[other].before.clone())
                    .unwrap_or("the layout".into())
            });
            let mut culprit = Culprit {
                prompt: subject.name.clone(),
                file: lab.file(n),
                line,
                before,
                after,
                moved,
                causes: causes.clone(),
                only_with: only_with.collect(),
                clashes_with: None,
            };
            if let (None, Some(added), [_], Ok(())) =
                (&culprit.before, &culprit.after, &set[..], &searched)
            {
                let texts =
                    lab.texts(&(0..pieces.len()).map(|piece| piece == n).collect::<Vec<_>>());
                searched = clash(subject, &texts, added, case, bench, events)
                    .map(|old| culprit.clashes_with = old);
            }
            match culprits[first..].iter_mut().find(|other| {
                (&other.before, &other.after, other.line) == (&culprit.before, &culprit.after, line)
            }) {
                Some(other) => other.causes.extend(culprit.causes),
                None => culprits.push(culprit),
            }
        }
    }
    searched
}

/// The old instruction in `texts` without which `added` does no harm.
fn clash(
    subject: &Subject,
    texts: &[String],
    added: &str,
    case: &Case,
    bench: &Bench,
    events: &dyn Fn(Event),
) -> Result<Option<String>, String> {
    let words = content_words(added);
    let all = texts.iter().flat_map(|text| pcr_core::edit::split(text));
    let mut others: Vec<_> = all
        .filter(|one| one.role == Role::Sentence && one.text != added && !one.text.contains("{{"))
        .map(|one| one.text)
        .collect();
    others.sort_by_cached_key(|text| {
        std::cmp::Reverse(content_words(text).intersection(&words).count())
    });
    others.truncate(CLASH_CANDIDATES);
    let sections = texts
        .iter()
        .map(|text| Variants::of_prompt(text, |one| others.contains(&one.text)))
        .collect();
    let mut lab = Lab::new(subject, sections, bench, events);
    let pieces = lab.pieces();
    let mut oracle = |probes: &[Probe]| lab.run(std::slice::from_ref(case), probes);
    Ok(blame::clash(&mut Sampler::new(&mut oracle), 0, pieces.len())?
        .and_then(|n| pieces[n].after.clone()))
}
