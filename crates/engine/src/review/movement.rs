//! Whether the base branch may move from one commit to another.

use std::path::Path;
use std::sync::Arc;

use pcr_core::standing::Standing;

use super::assess::Review;
use crate::git::{Base, Repo, Tree};
use crate::{Error, Result};

/// Why the base branch may not move from the commit `old` to the commit or tree `new`, if it may not.
pub fn judge(
    repo: &Arc<Repo>,
    config: &Path,
    name: &str,
    old: &str,
    new: &str,
    remote: Option<&str>,
) -> Result<Option<Standing>> {
    let standing = |from: &str, to: &str| {
        let base = Base { name: name.into(), tip: from.into(), fork: from.into() };
        Review::new(repo, base, &Tree::at(repo, to), config, true)?.standing()
    };
    let is_commit = repo.commit(new).is_some();
    // What the remote's base branch already has was reviewed there, perhaps by the forge.
    let upstream = remote.and_then(|remote| {
        if is_commit { repo.merge_base(remote, new) } else { Some(remote.to_owned()) }
    });
    let upstream = upstream.filter(|upstream| !repo.is_ancestor(upstream, old));
    // A rewind, an amended commit and a rebase start from before `old`.
    let fork = is_commit.then(|| repo.merge_base(old, new)).flatten().filter(|fork| fork != old);
    if old == new || [&upstream, &fork].into_iter().flatten().any(|trusted| trusted == new) {
        return Ok(None);
    }
    let mut direct = standing(old, new)?;
    for trusted in [upstream, fork]
        .into_iter()
        .flatten()
        .filter(|_| !direct.blocked.is_empty())
        .collect::<Vec<_>>()
    {
        let other = standing(&trusted, new)?.blocked;
        direct.blocked.retain(|prompt| other.contains(prompt));
    }
    if direct.blocked.is_empty() {
        return Ok(None);
    }
    // Several changes may arrive at once, each verified against the one before: in a line, or on
    // the branch that is being merged.
    let merged = if is_commit { repo.commit(&format!("{new}^2")) } else { being_merged(repo) };
    for end in [is_commit.then(|| new.to_owned()), merged].into_iter().flatten() {
        let commits =
            repo.text(&["rev-list", "--first-parent", "--reverse", &format!("{old}..{end}")])?;
        let mut verified = old;
        for commit in commits.lines().filter(|commit| *commit != new).chain([new]) {
            match standing(verified, commit) {
                Ok(step) if step.blocked.is_empty() => verified = commit,
                Ok(_) | Err(Error::Input(_)) => {}
                Err(error) => return Err(error),
            }
        }
        if verified == new {
            return Ok(None);
        }
    }
    Ok(Some(direct))
}

/// Before git has written `MERGE_HEAD`, it names the commit in a variable.
fn being_merged(repo: &Repo) -> Option<String> {
    let mut names = std::env::vars_os()
        .filter_map(|(name, _)| Some(name.to_str()?.strip_prefix("GITHEAD_")?.to_owned()));
    repo.commit(&names.next().unwrap_or("MERGE_HEAD".into()))
}
