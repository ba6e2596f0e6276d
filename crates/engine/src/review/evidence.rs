//! What a gate leaves in the record of a change.

use pcr_core::case::Case;
use pcr_core::change::{Change, Evidence, Fingerprint};
use pcr_core::edit::Risk;
use pcr_core::result::{CaseResult, PromptResult};
use pcr_core::verdict::Status;

use super::assess::Review;
use super::comparison::Delta;
use super::records;
use crate::config::is_ci;
use crate::git::Branches;
use crate::store::Store;
use crate::subject::Subject;
use crate::{Options, Result, cases};

const SOURCE_ONLY: &str = "Change the source of a prompt without changing its text.";

/// With no `run`, only the prompt's source changed, and there was nothing to sample.
pub fn of(
    review: &Review,
    delta: &Delta,
    run: Option<(&PromptResult, &Subject)>,
    repeats: u32,
    options: &Options,
) -> Evidence {
    let cases = run.map_or(&[][..], |(prompt, _)| &prompt.cases);
    let ids = |keep: &dyn Fn(&CaseResult) -> bool| {
        cases.iter().filter(|case| keep(case)).map(|case| case.id.clone()).collect()
    };
    let drift = run.map_or(&[][..], |(prompt, _)| &prompt.drift);
    let drifted: std::collections::BTreeSet<_> =
        drift.iter().flat_map(|drift| &drift.cases).collect();
    Evidence {
        prompt: delta.name.clone(),
        base: review.base.fork.clone(),
        kind: delta.rating.kind,
        risk: run.and_then(|(prompt, _)| prompt.rating.as_ref()).unwrap_or(&delta.rating).risk,
        model: run.map(|(prompt, _)| prompt.model.clone()).unwrap_or_default(),
        cases: cases.len(),
        suite: delta.after().cases.len(),
        repeats,
        built: run.is_some_and(|(_, subject)| {
            let has_target = |case: &Case| {
                review.build(delta).is_some_and(|build| cases::target(&build.file, case).is_some())
            };
            subject.build.is_some()
                && subject.cases.iter().all(|case| case.target.is_some() == has_target(case))
        }),
        replayed: !options.replay.is_empty(),
        pass_rate: run
            .and_then(|(prompt, _)| prompt.pass_rate)
            .map(|rate| [rate.baseline, rate.candidate].map(|rate| (rate * 100.0).round() as u8)),
        // An accepted case stays listed, so that deleting the acceptance brings the block back.
        regressed: ids(&|case| {
            case.is_worse()
                || case.accepted.is_some()
                || (options.fail_on_drift && drifted.contains(&case.id))
        }),
        unconfirmed: ids(&|case| case.status == Status::Unconfirmed),
        drift: drift.iter().map(|drift| drift.describe()).collect(),
        drifted: drifted.into_iter().cloned().collect(),
        worse_overall: run.is_some_and(|(prompt, _)| prompt.worse_overall),
        incomplete: run.is_some_and(|(prompt, _)| {
            prompt.with(Status::Error).next().is_some() || prompt.proved_nothing()
        }),
        versions: delta.versions,
    }
}

/// What this machine's last gate of these very versions found.
pub fn stored(store: &Store, delta: &Delta) -> Result<Option<Evidence>> {
    Ok(store
        .evidence(&delta.name)?
        .into_iter()
        .find(|evidence| evidence.versions == delta.versions))
}

/// An earlier gate of these very versions that found harm. A later one goes as deep, or it could
/// turn green by looking away.
pub fn of_harm(review: &Review, store: &Store, delta: &Delta) -> Result<Option<Evidence>> {
    let recorded = review
        .changes
        .iter()
        .filter_map(|change| change.evidence_for(&delta.name, &delta.versions));
    // In CI, a branch's record must not set what is spent.
    Ok(recorded
        .filter(|_| !is_ci())
        .cloned()
        .chain(stored(store, delta)?)
        .find(Evidence::found_harm))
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
        let Some(mut n) = review.owner(delta).filter(|_| !review.has_landed(delta)) else {
            continue;
        };
        let earlier = review.changes[n].evidence_for(&delta.name, &delta.versions);
        if earlier.is_some_and(|earlier| !earlier.gives_way_to(&evidence)) {
            continue;
        }
        let mut authors = Vec::new();
        if earlier.is_none() {
            let (branches, change) = (Branches::list(&review.repo)?, &review.changes[n]);
            // The upper edit gets a record of its own, for `pcr open` to give an intent.
            if review.approvers.is_none()
                && branches.current.is_some()
                && review.records.is_anothers(change, &branches)
            {
                let (upper, plan) = (
                    records::new(&change.intent, review.repo.identity()?),
                    change.rollback_plan.clone(),
                );
                n = review.changes.len();
                review.changes.push(Change { rollback_plan: plan, ..upper });
            }
            review.changes[n].branch = branches.current;
            authors = self::authors(review, delta)?;
        }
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
    let state = delta.after();
    let mut files = [state.prompt_files.clone(), state.model_files.clone()].concat();
    let is_changed = |part: fn(Fingerprint) -> _| {
        delta.versions.before.map(part) != delta.versions.after.map(part)
    };
    files.extend(is_changed(|print| print.model).then(|| state.config.path.clone()));
    files.extend(delta.edited.iter().take(1).flat_map(|_| cases::paths(&state.tree, &state.entry)));
    let log = review.repo.on_paths(
        &["log", "--no-merges", "--format=%ae", &format!("{}..HEAD", review.base.fork)],
        &files,
    )?;
    let is_dirty = review.repo.is_dirty(&files)?;
    Ok(log
        .lines()
        .map(str::to_owned)
        .chain(is_dirty.then(|| review.repo.identity().ok()).flatten())
        .collect())
}
