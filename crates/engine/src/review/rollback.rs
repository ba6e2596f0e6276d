//! `pcr rollback`: puts back a text that was in service, with no model call and no approval.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use pcr_core::change::{Change, Evidence, Fingerprint, Rollback};
use pcr_core::edit::Risk;
use pcr_core::text::list;

use super::assess::Review;
use super::comparison::Delta;
use super::history::{self, Undone};
use super::records::{self, Records};
use super::restore::{Writes, apply, plan, uncommitted};
use super::state::State;
use super::workspace::Workspace;
use crate::config::{Config, PromptTable};
use crate::git::Tree;
use crate::{Error, Options, Result};

/// How far back to look when the baseline's own commit has been rewritten.
const SEARCHED_COMMITS: &str = "--max-count=500";

/// What a rollback did.
#[derive(serde::Serialize)]
pub struct Restored {
    version: u32,
    /// The id of the rollback's own record.
    change: String,
    pub intent: String,
    pub files: Vec<PathBuf>,
}

/// A prompt that has been renamed is known by its text.
fn state(tree: &Tree, config: &Path, evidence: &Evidence) -> Result<State> {
    let config = Rc::new(Config::at(tree, config)?);
    let (name, versions) = (&evidence.prompt, evidence.versions);
    let has_its_text = |entry: &&PromptTable| {
        State::load(entry, &config, tree).is_ok_and(|state| {
            versions
                .before
                .iter()
                .chain(&versions.after)
                .any(|side| side.prompt == state.prompt_digest)
        })
    };
    let entry = config
        .prompts
        .iter()
        .find(|entry| entry.name == *name)
        .or_else(|| config.prompts.iter().find(has_its_text));
    let entry = entry.ok_or_else(|| {
        Error::at(
            config.path.display(),
            format!("there is no prompt `{name}` to restore. List it again."),
        )
    })?;
    State::load(entry, &config, tree)
}

/// The prompt at a commit that may be from before it was listed, or listed under another name.
fn earlier_state(tree: &Tree, now: &State, wanted: Fingerprint) -> Option<State> {
    let config = Config::at(tree, &now.config.path).map_or(now.config.clone(), Rc::new);
    let mut states = config
        .prompts
        .iter()
        .chain([&now.entry])
        .filter_map(|entry| State::load(entry, &config, tree).ok());
    states.find(|state| state.prompt_digest == wanted.prompt)
}

/// Whether `change` is a rollback that accounts for `delta`. A record alone could be forged, so the
/// text must also be in the base's history.
pub fn restores(review: &Review, change: &Change, delta: &Delta) -> bool {
    let check = || {
        let (rollback, before, after) =
            (change.rollback.as_ref()?, delta.versions.before?, delta.versions.after?);
        let undone =
            review.records.read(&Tree::at(&review.repo, &review.base.tip), &rollback.of).ok()?;
        let was = undone
            .evidence
            .iter()
            .filter_map(|evidence| evidence.versions.before)
            .find(|was| was.prompt == after.prompt)?;
        review.repo.is_ancestor(&rollback.to, &review.base.tip).then_some(())?;
        let mut then =
            earlier_state(&Tree::at(&review.repo, &rollback.to), delta.after.as_ref()?, was)?;
        let _ = then.parse_cases();
        let then = then.fingerprint();
        Some(
            [before.model, then.model].contains(&after.model)
                && (delta.keeps_its_cases || after.suite == then.suite),
        )
    };
    check() == Some(true)
}

/// `force` discards later changes to the prompt. Nothing discards uncommitted work.
pub fn rollback(
    named: Option<&str>,
    reason: Option<&str>,
    force: bool,
    options: &Options,
) -> Result<Restored> {
    let workspace = Workspace::find(options)?;
    let (author, changes) = (workspace.repo.identity()?, history::newest_first(&workspace)?);
    let undone = Undone::of(&changes);
    let change = match named {
        Some(named) => by_name(&changes, named)?,
        None => latest(&changes, &undone, &workspace)?,
    };
    // Its baseline was the text of an earlier change, which has been rolled back since.
    let is_discarded = |evidence: &Evidence| {
        let by = undone.part(change, &evidence.prompt).and_then(|by| by.rollback.as_ref());
        by.is_some_and(|rollback| rollback.of != change.id)
    };
    let (mut writes, mut to, mut expected) = (Writes::new(), None, Vec::new());
    for evidence in change.evidence.iter().filter(|it| it.risk > Risk::None && !is_discarded(it)) {
        let (Some(before), Some(after)) = (evidence.versions.before, evidence.versions.after)
        else {
            continue;
        };
        let now = state(&Tree::Disk, &workspace.config, evidence)?;
        let committed = state(&Tree::at(&workspace.repo, "HEAD"), &workspace.config, evidence);
        if !committed.is_ok_and(|committed| committed.asks_alike(&now)) {
            return Err(uncommitted(&format!("`{}`", evidence.prompt)));
        }
        let model_changed = before.model != after.model;
        if now.prompt_digest == before.prompt
            && (!model_changed || now.model_digest == before.model)
        {
            continue;
        }
        if !force
            && (now.prompt_digest != after.prompt
                || (model_changed && now.model_digest != after.model))
        {
            return Err(Error::Input(format!(
                "`{}` has changed again since {}. Roll back the later change first, or pass `--force` to discard it too.",
                evidence.prompt, change.id
            )));
        }
        let (commit, then) = find_in_history(&workspace, evidence, &now, before)?;
        plan(&workspace, &then, &now, model_changed, &mut writes)?;
        to.get_or_insert(commit);
        expected.push((evidence, before.prompt));
    }
    let to = to.ok_or_else(|| {
        Error::Input(format!(
            "{} left no text to restore: its prompts are new, or already as they were.",
            change.id
        ))
    })?;

    let files: Vec<_> = writes.keys().cloned().collect();
    // A file that holds other uncommitted work is not staged with the rollback.
    let is_clean = |file: &&PathBuf| {
        workspace.repo.is_dirty(std::slice::from_ref(file)).is_ok_and(|is_dirty| !is_dirty)
    };
    let clean: Vec<_> = files.iter().filter(is_clean).cloned().collect();
    apply(&writes, || {
        expected.iter().all(|(evidence, digest)| {
            state(&Tree::Disk, &workspace.config, evidence)
                .is_ok_and(|state| state.prompt_digest == *digest)
        })
    })?;
    let mut record = records::new(&format!("Roll back: {}", change.intent), author);
    record.rollback =
        Some(Rollback { of: change.id.clone(), to, reason: reason.map(str::to_owned) });
    Records::beside(&workspace.config).save(&workspace.repo, &record)?;
    if !clean.is_empty() {
        workspace.repo.on_paths(&["add"], &clean)?;
    }
    Ok(Restored {
        version: pcr_core::result::FORMAT_VERSION,
        change: record.id,
        intent: record.intent,
        files: files.iter().filter_map(|file| workspace.repo.inside(file)).collect(),
    })
}

/// The newest change whose edit is still in service. One that was gated and given up never was.
fn latest<'a>(changes: &'a [Change], undone: &Undone, workspace: &Workspace) -> Result<&'a Change> {
    let (head, config) = (&Tree::at(&workspace.repo, "HEAD"), &workspace.config);
    let is_in_service = |change: &Change, evidence: &Evidence| {
        let asks = |side: Fingerprint| (side.prompt, side.model);
        let (before, after) =
            (evidence.versions.before.map(asks), evidence.versions.after.map(asks));
        let now = || state(head, config, evidence).map(|now| (now.prompt_digest, now.model_digest));
        evidence.risk > Risk::None
            && before != after
            && undone.part(change, &evidence.prompt).is_none()
            && !now().is_ok_and(|now| Some(now) == before)
    };
    let latest = changes
        .iter()
        .find(|change| change.evidence.iter().any(|evidence| is_in_service(change, evidence)));
    latest
        .ok_or(Error::Input("there is no change to roll back. `pcr log` lists the changes.".into()))
}

fn by_name<'a>(changes: &'a [Change], named: &str) -> Result<&'a Change> {
    let named = named.rsplit('/').next().unwrap_or(named).trim_end_matches(".toml");
    let found: Vec<_> = changes
        .iter()
        .filter(|change| change.rollback.is_none() && change.id.contains(named))
        .collect();
    match found[..] {
        [change] => Ok(change),
        [] => Err(Error::Input(format!(
            "no change that can be rolled back is named `{named}`. `pcr log` lists the changes."
        ))),
        _ => Err(Error::Input(format!(
            "`{named}` could be {}. Give more of the id.",
            list(&found.iter().map(|change| &change.id).collect::<Vec<_>>())
        ))),
    }
}

fn find_in_history(
    workspace: &Workspace,
    evidence: &Evidence,
    now: &State,
    wanted: Fingerprint,
) -> Result<(String, State)> {
    let repo = &workspace.repo;
    let at = |commit: &str| {
        Some((commit.to_owned(), earlier_state(&Tree::at(repo, commit), now, wanted)?))
    };
    let recorded = repo.is_ancestor(&evidence.base, "HEAD").then(|| at(&evidence.base)).flatten();
    let searched = || {
        repo.text(&["rev-list", SEARCHED_COMMITS, "HEAD"])
            .ok()?
            .lines()
            .filter_map(at)
            .find(|(_, state)| state.model_digest == wanted.model)
    };
    recorded.or_else(searched).ok_or_else(|| {
        Error::Environment(format!(
            "this clone's history lacks the earlier text of `{}`. Run `git fetch --unshallow`.",
            evidence.prompt
        ))
    })
}
