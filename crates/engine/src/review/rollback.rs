//! `pcr rollback`: puts back a text that was in service, with no model call and no approval.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use pcr_core::change::{Change, Evidence, Fingerprint, Rollback};
use pcr_core::edit::Risk;
use pcr_core::text::list;

use super::assess::Review;
use super::comparison::Delta;
use super::history;
use super::records::{self, Records};
use super::state::State;
use super::workspace::Workspace;
use crate::config::{Config, PromptTable};
use crate::git::Tree;
use crate::prompt::embedded::Document;
use crate::{Error, Options, Result, files};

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

type Writes = BTreeMap<PathBuf, Vec<u8>>;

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
    let change = choose(&changes, named)?;
    let (mut writes, mut to, mut expected) = (Writes::new(), None, Vec::new());
    for evidence in change.evidence.iter().filter(|evidence| evidence.risk > Risk::None) {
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

fn choose<'a>(changes: &'a [Change], named: Option<&str>) -> Result<&'a Change> {
    let undone = history::undone(changes);
    let edits = |evidence: &Evidence| {
        evidence
            .versions
            .before
            .zip(evidence.versions.after)
            .is_some_and(|(a, b)| (a.prompt, a.model) != (b.prompt, b.model))
    };
    let Some(named) = named else {
        let mut candidates =
            changes.iter().filter(|change| !undone.contains_key(change.id.as_str()));
        let latest = candidates.find(|change| {
            change.evidence.iter().any(|evidence| {
                evidence.risk > Risk::None
                    && (edits(evidence) || evidence.versions.before.is_none())
            })
        });
        return latest.ok_or(Error::Input(
            "there is no change to roll back. `pcr log` lists the changes.".into(),
        ));
    };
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

fn uncommitted(what: &str) -> Error {
    Error::Input(format!("{what} has edits that are not committed. Commit or stash them first."))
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

/// Works out every file's new content before any is written.
fn plan(
    workspace: &Workspace,
    then: &State,
    now: &State,
    model_changed: bool,
    writes: &mut Writes,
) -> Result<()> {
    let read = |tree: &Tree, path: &Path| tree.bytes(path, files::MAX_CASES_MIB);
    let mut whole: Vec<_> =
        then.prompt_files.iter().map(|path| (path.clone(), path.clone())).collect();
    if let (None, None, Some(old), Some(new)) =
        (&then.entry.command, &now.entry.command, &then.entry.file, &now.entry.file)
    {
        whole[0].1.clone_from(new);
        if let Some(key) = &now.entry.key {
            whole.remove(0);
            let earlier = then.tree.read(old, files::MAX_PROMPT_MIB)?;
            edit(new, writes, |text| {
                let earlier = Document::parse(
                    old,
                    &earlier,
                    then.entry.key.as_deref().ok_or_else(|| by_hand(new))?,
                )?;
                Document::parse(new, text, key)?.with_value_of(&earlier).ok_or_else(|| by_hand(new))
            })?;
        }
    }
    if model_changed {
        whole.extend(then.model_files.iter().map(|path| (path.clone(), path.clone())));
        let earlier = then.tree.read(&then.config.path, files::MAX_CONFIG_MIB)?;
        edit(&now.config.path, writes, |text| {
            with_model_of(text, &earlier).ok_or_else(|| by_hand(&now.config.path))
        })?;
    }
    // The suite stays, with any case added since, unless the old prompt cannot be filled from it.
    let cases = crate::cases::load(&now.tree, &now.entry).unwrap_or_default();
    if then.prompt.as_ref().is_some_and(|prompt| {
        !cases.is_empty() && cases.iter().all(|case| prompt.request(case).is_err())
    }) {
        let earlier = crate::cases::paths(&then.tree, &then.entry);
        match (&earlier[..], &crate::cases::paths(&now.tree, &now.entry)[..]) {
            ([from], [to]) => whole.push((from.clone(), to.clone())),
            _ => whole.extend(earlier.iter().map(|path| (path.clone(), path.clone()))),
        }
    }
    for (from, to) in whole {
        let (old, current) = (read(&then.tree, &from)?, read(&Tree::Disk, &to).unwrap_or_default());
        let old = files::with_line_ends_of(old, &current);
        if old != current {
            if workspace.repo.is_dirty(std::slice::from_ref(&to))? {
                return Err(uncommitted(&to.display().to_string()));
            }
            writes.insert(files::absolute(&to), old);
        }
    }
    Ok(())
}

/// Changes a part of a file, which may already have had another part changed.
fn edit(
    path: &Path,
    writes: &mut Writes,
    change: impl FnOnce(&str) -> Result<String>,
) -> Result<()> {
    let current = writes
        .remove(&files::absolute(path))
        .map_or_else(|| files::bytes(path, files::MAX_PROMPT_MIB), Ok)?;
    writes.insert(files::absolute(path), files::edited(path, &current, change)?);
    Ok(())
}

fn with_model_of(config: &str, earlier: &str) -> Option<String> {
    let (mut config, earlier) = (
        config.parse::<toml_edit::DocumentMut>().ok()?,
        earlier.parse::<toml_edit::DocumentMut>().ok()?,
    );
    let (table, old) =
        (config.get_mut("model")?.as_table_like_mut()?, earlier.get("model")?.as_table_like()?);
    // These are not part of a change, so whatever they are now stays.
    let is_model = |key: &str| !["timeout", "retries", "concurrency", "prices"].contains(&key);
    let added: Vec<_> = table
        .iter()
        .map(|(key, _)| key.to_owned())
        .filter(|key| is_model(key) && !old.contains_key(key))
        .collect();
    added.iter().for_each(|key| _ = table.remove(key));
    for (key, value) in old.iter().filter(|(key, _)| is_model(key)) {
        *table.entry(key).or_insert(toml_edit::Item::None) = value.clone();
    }
    Some(config.to_string())
}

fn by_hand(path: &Path) -> Error {
    Error::at(
        path.display(),
        "the earlier text cannot be put back without disturbing the rest. Restore it by hand, as a new change.",
    )
}

/// Writes the files, and takes the writes back if the result is not right.
fn apply(writes: &Writes, is_right: impl Fn() -> bool) -> Result<()> {
    let before: Vec<_> = writes.keys().map(|path| (path, std::fs::read(path).ok())).collect();
    let written = writes.iter().try_for_each(|(path, content)| files::write(path, content));
    if written.is_ok() && is_right() {
        return Ok(());
    }
    for (path, content) in before {
        match content {
            Some(content) => files::write(path, &content)?,
            None => _ = std::fs::remove_file(path),
        }
    }
    written.and(Err(by_hand(writes.keys().next().map_or(Path::new("pcr.toml"), PathBuf::as_path))))
}
