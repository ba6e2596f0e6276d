//! What the git hooks do: keep an unverified prompt edit off the base branch.

use std::path::Path;

use pcr_core::standing::Standing;

use super::hook_scripts::Hook;
use super::movement::judge;
use crate::Result;
use crate::git::{Branches, Repo};

pub struct Refusal {
    pub standing: Standing,
    /// How to leave the state that git stops in.
    pub way_back: Option<&'static str>,
}

/// `input` is what git gives the hook on standard input.
pub fn run_hook(hook: Hook, config: &Path, input: &str) -> Result<Option<Refusal>> {
    let Some(repo) = Repo::around(Path::new(".")) else { return Ok(None) };
    let branches = Branches::list(&repo)?;
    let Some(name) = branches.base_name(config) else { return Ok(None) };
    let (reference, remote) = (format!("refs/heads/{name}"), branches.remote(&name));
    let is_checked_out = branches.current.as_ref() == Some(&name);
    let lines = input.lines().map(|line| line.split(' ').collect::<Vec<_>>());
    let update = match hook {
        Hook::PreCommit | Hook::PreMergeCommit if is_checked_out => {
            branches.local(&name).map(str::to_owned).zip(Some(repo.text(&["write-tree"])?))
        }
        Hook::PreCommit | Hook::PreMergeCommit => None,
        // For a forced update git gives no old value, so the branch itself is asked.
        Hook::ReferenceTransaction => {
            let new = lines
                .filter(|words| words.get(2) == Some(&reference.as_str()))
                .find_map(|words| repo.commit(words[1]));
            branches.local(&name).or(remote).map(str::to_owned).zip(new)
        }
        Hook::PrePush => {
            let pushed = lines
                .filter(|words| words.len() == 4 && words[2] == reference)
                .map(|words| (words[3].to_owned(), words[1].to_owned()));
            let mut updates = pushed.chain(from_pre_commit_framework(&reference));
            updates.find_map(|(old, new)| {
                repo.commit(&old)
                    .or(remote.or(branches.local(&name)).map(str::to_owned))
                    .zip(repo.commit(&new))
            })
        }
    };
    let Some((old, new)) = update else { return Ok(None) };
    let verdict = judge(&repo, config, &name, &old, &new, remote);
    if matches!(verdict, Ok(None)) {
        return Ok(None);
    }
    let is_merging = hook == Hook::PreMergeCommit || repo.commit("MERGE_HEAD").is_some();
    let way_back = match hook {
        Hook::PrePush => None,
        _ if is_merging => Some("`git merge --abort` undoes the merge."),
        Hook::ReferenceTransaction if !is_checked_out || undo_fast_forward(&repo, &old, &new) => {
            None
        }
        _ => Some(
            "The edit is still in your files. `git switch -c NAME` takes it to a branch. To undo a merged change, run `git stash`, then `pcr rollback`.",
        ),
    };
    Ok(verdict?.map(|standing| Refusal { standing, way_back }))
}

/// The pre-commit framework reads the hook's input itself and passes it on in variables.
fn from_pre_commit_framework(reference: &str) -> Option<(String, String)> {
    let variable = |name| std::env::var(format!("PRE_COMMIT_{name}")).ok();
    variable("REMOTE_BRANCH")
        .filter(|branch| branch == reference)
        .and(variable("FROM_REF").zip(variable("TO_REF")))
}

/// Git updates the files before it asks to move the branch. They are put back only if the refused
/// commit exists elsewhere, so that nobody's only copy of an edit is lost.
fn undo_fast_forward(repo: &Repo, old: &str, new: &str) -> bool {
    let action = std::env::var("GIT_REFLOG_ACTION").unwrap_or_default();
    let is_kept = || {
        repo.text(&["for-each-ref", "--count=1", "--contains", new])
            .is_ok_and(|found| !found.is_empty())
    };
    (action.starts_with("merge ") || action.starts_with("pull") || is_kept()) && {
        let _ = repo.run(&["update-index", "-q", "--refresh"]);
        let undone = repo.run(&["read-tree", "-m", "-u", new, old]).is_ok();
        // Git puts back what `--autostash` took only after a merge that succeeds.
        if repo.commit("MERGE_AUTOSTASH").is_some()
            && repo.run(&["stash", "apply", "MERGE_AUTOSTASH"]).is_ok()
        {
            let _ = repo.run(&["update-ref", "-d", "MERGE_AUTOSTASH"]);
        }
        undone
    }
}
