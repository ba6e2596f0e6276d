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
        "--format=",
    ];
    let added = workspace
        .repo
        .on_paths(&arguments, std::slice::from_ref(&records.folder))
        .unwrap_or_default();
    let names = added.lines().filter_map(|path| path.rsplit('/').next()?.strip_suffix(".toml"));
    let ages: HashMap<_, _> = names.enumerate().map(|(age, id)| (id, age)).collect();
    let mut ids = records.ids(&Tree::Disk);
    ids.reverse();
    ids.sort_by_key(|id| ages.get(id.as_str()).copied());
    ids.iter().map(|id| records.read(&Tree::Disk, id)).collect()
}

/// For each change that is undone, the rollback that did it. A forced one also undoes the changes
/// to the same prompts that came in between.
pub fn undone(newest_first: &[Change]) -> HashMap<String, String> {
    let mut undone = HashMap::new();
    for (n, change) in newest_first.iter().enumerate() {
        let Some(at) = change
            .rollback
            .as_ref()
            .and_then(|rollback| newest_first.iter().position(|other| other.id == rollback.of))
        else {
            continue;
        };
        let is_restored = |prompt: &String| {
            newest_first[at].evidence.iter().any(|evidence| evidence.prompt == *prompt)
        };
        let between = newest_first[n.min(at)..at].iter().filter(|other| {
            !other.evidence.is_empty()
                && other.evidence.iter().all(|evidence| is_restored(&evidence.prompt))
        });
        undone.extend(
            between.chain([&newest_first[at]]).map(|other| (other.id.clone(), change.id.clone())),
        );
    }
    undone
}

pub fn log(options: &Options) -> Result<Log> {
    let workspace = Workspace::find(options)?;
    let base = workspace.branches.base(options.base.as_deref(), &workspace.config)?;
    let merged = Records::beside(&workspace.config).ids(&Tree::at(&workspace.repo, &base.tip));
    let mut changes = newest_first(&workspace)?;
    let undone = undone(&changes);
    // What a later edit voided was never shipped.
    for change in &mut changes {
        let gated: Vec<_> =
            change.evidence.iter().map(|evidence| evidence.versions.digest()).collect();
        change.accepted.retain(|accepted| gated.contains(&accepted.versions));
    }
    let entry = |change: Change| LogEntry {
        id: change.id.clone(),
        merged: merged.binary_search(&change.id).is_ok(),
        rolled_back_by: undone.get(&change.id).cloned(),
        risk: change
            .evidence
            .iter()
            .map(|evidence| evidence.risk)
            .chain(change.approvals.values().map(|approval| approval.risk))
            .max(),
        change,
    };
    Ok(Log { version: FORMAT_VERSION, changes: changes.into_iter().map(entry).collect() })
}
