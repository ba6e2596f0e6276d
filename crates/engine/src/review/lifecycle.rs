//! The life of a change: open, accept, approve, and where it stands.

use std::path::Path;

use pcr_core::change::{Acceptance, Approval, Change, OwnRating, check_intent};
use pcr_core::edit::Risk;
use pcr_core::standing::{Standing, Step};
use pcr_core::text::list;

use super::assess::{OPEN, Review};
use super::workspace::Workspace;
use super::{evidence, records, signing};
use crate::store::Store;
use crate::{Error, Options, Result};

/// What `pcr open` was given. On a change that is already open, each part replaces its earlier value.
#[derive(Debug, Default)]
pub struct Opening {
    pub intent: Option<String>,
    pub risk: Option<Risk>,
    pub reason: Option<String>,
    pub rollback_plan: Option<String>,
}

pub fn diff(options: &Options) -> Result<Standing> {
    Workspace::find(options)?.rated_review(options)?.standing()
}

pub fn verify(options: &Options) -> Result<Standing> {
    let workspace = Workspace::find(options)?;
    workspace.verify(&workspace.review(options)?)
}

/// The base branch, if the commit where this one left it can be found.
pub fn base_name(options: &Options) -> Result<String> {
    let workspace = Workspace::find(options)?;
    Ok(workspace.branches.base(options.base.as_deref(), &workspace.config)?.name)
}

/// As `verify`, and whether the result has been committed.
pub fn status(options: &Options) -> Result<Standing> {
    let workspace = Workspace::find(options)?;
    let review = workspace.review(options)?;
    let mut standing = workspace.verify(&review)?;
    let states = review.comparison.deltas.iter().filter_map(|delta| delta.after.as_ref());
    let mut files: Vec<_> = states
        .flat_map(|state| {
            [state.prompt_files.clone(), crate::cases::paths(&state.tree, &state.entry)].concat()
        })
        .collect();
    files.extend([review.records.folder.clone(), review.comparison.new.path.clone()]);
    if !standing.steps.is_empty() && review.repo.is_dirty(&files)? {
        standing
            .steps
            .push(Step::missing("the edit or its record is not committed".into(), "git commit"));
    }
    Ok(standing)
}

pub fn open(opening: Opening, options: &Options) -> Result<Standing> {
    opening
        .intent
        .as_deref()
        .map_or(Ok(()), check_intent)
        .map_err(|problem| Error::Input(problem.into()))?;
    let workspace = Workspace::find(options)?;
    let mut review = workspace.review(options)?;
    // A branch that is stacked on another has that one's record too, and must not overwrite it.
    let is_anothers = |change: &Change| {
        opening.intent.as_ref().is_some_and(|intent| intent.trim() != change.intent)
            && review.records.is_anothers(change, &workspace.branches)
    };
    if review.changes.last().is_none_or(is_anothers) {
        let intent = opening.intent.as_deref().ok_or_else(|| none_open(&review))?;
        let branch = workspace.branches.current.clone();
        review.changes.push(Change { branch, ..records::new(intent, review.repo.identity()?) });
    }
    let computed = review
        .comparison
        .deltas
        .iter()
        .map(|delta| review.rating(delta).risk)
        .max()
        .unwrap_or_default();
    let lacks_plan = |n: &usize| {
        review.table.row(review.risk_of(&review.scope(*n))).rollback_plan
            && review.changes[*n].rollback_plan.is_none()
    };
    let is_only_a_plan = opening.intent.is_none() && opening.risk.is_none();
    let n = (0..review.changes.len())
        .rfind(|n| is_only_a_plan && lacks_plan(n))
        .unwrap_or(review.changes.len() - 1);
    let change = &mut review.changes[n];
    if let Some(risk) = opening.risk {
        let reason = opening.reason.filter(|reason| !reason.trim().is_empty());
        if risk == Risk::None || (risk < computed && reason.is_none()) {
            return Err(Error::Input(format!(
                "the edit is rated {computed}. It can be lowered as far as `low`, with `--reason`."
            )));
        }
        change.rating = Some(OwnRating {
            risk,
            reason,
            from: Some(computed).filter(|&computed| computed > Risk::None),
        });
    }
    change.intent = opening.intent.map_or(change.intent.clone(), |intent| intent.trim().into());
    change.rollback_plan = opening.rollback_plan.or(change.rollback_plan.take());
    review.records.save(&review.repo, change)?;

    // A gate that ran before the change was opened still counts.
    let store = Store::open(&review.comparison.new.store_folder())?;
    let mut found = Vec::new();
    for delta in review.comparison.deltas.iter().filter(|delta| {
        review
            .changes
            .iter()
            .all(|change| change.evidence_for(&delta.name, &delta.versions).is_none())
    }) {
        found.extend(evidence::stored(&store, delta)?);
    }
    evidence::record(&mut review, found)?;
    review.standing()
}

fn none_open(review: &Review) -> Error {
    let base = &review.base.name;
    Error::Input(format!("no change is open against {base} (`--base` names another). Run {OPEN}"))
}

/// `case` may be `PROMPT/CASE`, where two prompts have a case of that name.
pub fn accept(case: &str, reason: &str, options: &Options) -> Result<Standing> {
    if reason.trim().is_empty() {
        return Err(Error::Input(
            "the reason is empty. Say with `-m` why this regression is intended.".into(),
        ));
    }
    let mut review = Workspace::find(options)?.review(options)?;
    let mut open = Vec::new();
    for delta in &review.comparison.deltas {
        let n = review.owner(delta).ok_or_else(|| none_open(&review))?;
        let evidence = review.changes[n].evidence_for(&delta.name, &delta.versions);
        open.extend(
            evidence
                .iter()
                .flat_map(|evidence| {
                    evidence
                        .regressed
                        .iter()
                        .chain(&evidence.unconfirmed)
                        .chain(&evidence.drifted)
                        .collect::<std::collections::BTreeSet<_>>()
                })
                .map(|id| (n, delta, id.clone())),
        );
    }
    let named: Vec<_> = open
        .iter()
        .filter(|(_, delta, id)| id == case || format!("{}/{id}", delta.name) == case)
        .collect();
    let [(n, delta, id)] = named[..] else {
        let known: Vec<_> =
            open.iter().map(|(_, delta, id)| format!("{}/{id}", delta.name)).collect();
        return Err(Error::Input(match known.is_empty() {
            true => format!(
                "no gate of the present edit found `{case}` regressed or drifting. Run `pcr gate` first."
            ),
            false => {
                format!("`{case}` does not name one regression. Choose from {}.", list(&known))
            }
        }));
    };
    let by = review.repo.identity()?;
    let acceptance = Acceptance {
        prompt: delta.name.clone(),
        case: id.clone(),
        reason: reason.trim().into(),
        by,
        versions: delta.versions.digest(),
    };
    let change = &mut review.changes[*n];
    change
        .accepted
        .retain(|other| (&other.prompt, &other.case) != (&acceptance.prompt, &acceptance.case));
    change.accepted.push(acceptance);
    review.records.save(&review.repo, change)?;
    review.standing()
}

/// Returns where the change stands, and whether it could be approved: there must be a green gate
/// to approve.
pub fn approve(
    note: Option<&str>,
    key: Option<&Path>,
    options: &Options,
) -> Result<(Standing, bool)> {
    let mut review = Workspace::find(options)?.rated_review(options)?;
    let newest = review.changes.len().checked_sub(1).ok_or_else(|| none_open(&review))?;
    let is_needed = |n: &usize| review.scope(*n).has_rules || !review.scope(*n).deltas.is_empty();
    let by = review.repo.identity()?;
    let has_approved = |n: &usize| {
        let own = review.changes[*n].approvals.get(&by.to_lowercase());
        own.is_some_and(|own| own.subject == review.subject(&review.scope(*n)))
    };
    // On a stack of branches, the newest change that this person has yet to approve.
    let n = (0..=newest).filter(is_needed).max_by_key(|n| !has_approved(n));
    let scope = review.scope(n.ok_or(Error::Input(
        "no prompt has been edited, so there is nothing to approve.".into(),
    ))?);
    let is_green = |delta: &&super::comparison::Delta| {
        let accepted = scope.change.accepted_in(&delta.name, &delta.versions);
        let evidence = scope.change.evidence_for(&delta.name, &delta.versions);
        evidence.is_some_and(|evidence| {
            evidence.verdict(&accepted) == pcr_core::verdict::Verdict::Green
        })
    };
    if !scope.deltas.iter().all(is_green) {
        return Ok((review.standing()?, false));
    }
    let (risk, note) = (review.risk_of(&scope), note.unwrap_or_default().trim());
    if review.table.row(risk).notes && note.is_empty() {
        return Err(Error::Input(format!(
            "an approval of a {risk}-risk change needs a note. Say with `-m` what you checked."
        )));
    }
    let approval = Approval {
        by,
        date: records::now(),
        risk,
        note: note.into(),
        subject: review.subject(&scope),
        signature: None,
    };
    let (approval, id) = (signed(&review, approval, key)?, scope.change.id.clone());
    let change = review
        .changes
        .iter_mut()
        .find(|change| change.id == id)
        .expect("the scope is of an open change");
    change.approvals.insert(approval.by.to_lowercase(), approval);
    // An edit that was gated and then given up must not be rolled back later.
    change.evidence.retain(|evidence| {
        review.comparison.deltas.iter().any(|delta| delta.name == evidence.prompt)
    });
    review.records.save(&review.repo, change)?;
    Ok((review.standing()?, true))
}

fn signed(review: &Review, mut approval: Approval, key: Option<&Path>) -> Result<Approval> {
    if review.signers.is_some() || key.is_some() {
        approval.signature = Some(signing::sign(&review.repo, &approval, key)?);
    }
    match &review.signers {
        Some(signers) if signing::signer(&approval, signers)?.is_none() => {
            Err(Error::Input(format!(
                "the allowed signers on {} do not list this key for {}. Use a listed key, or have yours added.",
                review.base.name, approval.by
            )))
        }
        _ => Ok(approval),
    }
}
