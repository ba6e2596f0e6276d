//! Puts an earlier version of a prompt back into the files, and leaves the rest of them as it is.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::state::State;
use super::workspace::Workspace;
use crate::git::Tree;
use crate::prompt::embedded::Document;
use crate::{Error, Result, files};

pub type Writes = BTreeMap<PathBuf, Vec<u8>>;

pub fn uncommitted(what: &str) -> Error {
    Error::Input(format!("{what} has edits that are not committed. Commit or stash them first."))
}

/// Works out every file's new content before any is written.
pub fn plan(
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
    for judge in ["judge", "embeddings"] {
        match earlier.get(judge) {
            Some(old) if config.get(judge).is_none_or(|now| now.to_string() != old.to_string()) => {
                config[judge] = old.clone()
            }
            Some(_) => {}
            None => _ = config.remove(judge),
        }
    }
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
pub fn apply(writes: &Writes, is_right: impl Fn() -> bool) -> Result<()> {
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
