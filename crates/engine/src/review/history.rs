//! `pcr log`: the changes, newest first.

use std::collections::HashMap;

use pcr_core::change::Change;
use pcr_core::result::FORMAT_VERSION;
use pcr_core::standing::{Log, LogEntry};

use super::records::Records;
use super::workspace::Workspace;
use crate::git::Tree;
use crate::{Options, Result};

/// Every change in the work tree, by when it reached this branch: ids tell only when it was opened.
pub fn newest_first(workspace: &Workspace) -> Result<Vec<Change>> {
    let records = Records::beside(&workspace.config);
    let arguments = [
        "log",
        "--first-parent",
        "-m",
        "--no-renames",
        "--diff-filter=A",
        "--name-only",
        "--format=%H",
    ];
    let added = workspace
        .repo
        .on_paths(&arguments, std::slice::from_ref(&records.folder))
        .unwrap_or_default();
    // Records that arrive in one commit have one age, and keep the order of their ids.
    let (mut ages, mut age) = (HashMap::new(), 0);
    for line in added.lines() {
        match line.rsplit('/').next().and_then(|name| name.strip_suffix(".toml")) {
            Some(id) => _ = ages.insert(id, age),
            None => age += 1,
        }
    }
    let mut ids = records.ids(&Tree::Disk);
    ids.reverse();
    ids.sort_by_key(|id| ages.get(id.as_str()).copied());
    ids.iter().map(|id| records.read(&Tree::Disk, id)).collect()
}

/// By a change's id and then by prompt, the rollback that undid its edit.
pub struct Undone<'a>(HashMap<&'a str, HashMap<&'a str, &'a Change>>);

impl<'a> Undone<'a> {
    /// A forced rollback also undoes what came in between to the same prompts.
    pub fn of(newest_first: &'a [Change]) -> Self {
        let mut undone = HashMap::<_, HashMap<_, _>>::new();
        for (n, rollback) in newest_first.iter().enumerate() {
            let Some(of) = rollback.rollback.as_ref().map(|rollback| &rollback.of) else {
                continue;
            };
            let Some(at) = newest_first.iter().position(|other| other.id == *of) else { continue };
            for change in &newest_first[n.min(at)..=at] {
                let prompts = newest_first[at].evidence.iter().map(|it| (&*it.prompt, rollback));
                undone.entry(&*change.id).or_default().extend(prompts);
            }
        }
        Self(undone)
    }

    pub fn part(&self, change: &Change, prompt: &str) -> Option<&'a Change> {
        self.0.get(&*change.id)?.get(prompt).copied()
    }

    /// The last rollback that it took to undo all of `change`.
    pub fn whole(&self, change: &Change) -> Option<&'a Change> {
        let parts = change.evidence.iter().map(|evidence| self.part(change, &evidence.prompt));
        parts.collect::<Option<Vec<_>>>()?.into_iter().max_by_key(|rollback| &rollback.id)
    }
}

pub fn log(options: &Options) -> Result<Log> {
    let workspace = Workspace::find(options)?;
    let base = workspace.branches.base(options.base.as_deref(), &workspace.config)?;
    let merged = Records::beside(&workspace.config).ids(&Tree::at(&workspace.repo, &base.tip));
    let changes = newest_first(&workspace)?;
    let undone = Undone::of(&changes);
    let entry = |change: &Change| LogEntry {
        id: change.id.clone(),
        merged: merged.binary_search(&change.id).is_ok(),
        rolled_back_by: undone.whole(change).map(|rollback| rollback.id.clone()),
        risk: change
            .evidence
            .iter()
            .map(|evidence| evidence.risk)
            .chain(change.approvals.values().map(|approval| approval.risk))
            .max(),
        change: as_shipped(change.clone()),
    };
    Ok(Log { version: FORMAT_VERSION, changes: changes.iter().map(entry).collect() })
}

/// What a later edit voided was never shipped.
fn as_shipped(mut change: Change) -> Change {
    let gated: Vec<_> = change.evidence.iter().map(|evidence| evidence.versions.digest()).collect();
    change.accepted.retain(|accepted| gated.contains(&accepted.versions));
    change
}
