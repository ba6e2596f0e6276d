//! The files in `.pcr/changes/`.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use pcr_core::change::{Approval, Change, FORMAT_VERSION};
use serde_json::json;

use crate::git::{Branches, Repo, Tree};
use crate::{Error, Result, data, files};

const SLUG_CHARS: usize = 40;
const APPROVALS: &str = "\n[approvals]\n";

pub struct Records {
    pub folder: PathBuf,
}

/// In UTC. To the millisecond, as a script can take several steps in a second.
pub fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// The id starts with the time, so ids sort by age, and ends at random, so two branches never
/// choose the same file.
pub fn new(intent: &str, author: String) -> Change {
    let (opened, lower) = (now(), intent.to_lowercase());
    let mut slug = String::new();
    for word in lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        if slug.len() + word.len() > SLUG_CHARS {
            break;
        }
        slug += &format!("{word}-");
    }
    let id = format!(
        "{}-{slug}{:06x}",
        opened.replace(['-', ':', '.', 'Z'], "").replace('T', "-"),
        fastrand::u32(..1 << 24)
    );
    Change {
        id,
        version: FORMAT_VERSION,
        intent: intent.trim().into(),
        opened,
        authors: vec![author],
        ..Change::default()
    }
}

impl Records {
    pub fn beside(config: &Path) -> Self {
        Self { folder: config.with_file_name(".pcr").join("changes") }
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.toml"))
    }

    /// Oldest first.
    pub fn ids(&self, tree: &Tree) -> Vec<String> {
        let mut ids: Vec<_> = tree
            .names(&self.folder)
            .iter()
            .filter_map(|name| name.strip_suffix(".toml"))
            .map(str::to_owned)
            .collect();
        ids.sort_unstable();
        ids
    }

    pub fn read(&self, tree: &Tree, id: &str) -> Result<Change> {
        let path = self.path(id);
        let text = tree.read(&path, files::MAX_CONFIG_MIB)?;
        let version = || text.parse::<toml::Table>().ok()?.get("version")?.as_integer();
        match toml::from_str(&text).or_else(|error| after_a_merge(&text).ok_or(error)) {
            Ok(change @ Change { version: FORMAT_VERSION, .. }) => {
                Ok(Change { id: id.into(), ..change })
            }
            _ if version() > Some(FORMAT_VERSION.into()) => {
                Err(Error::at(path.display(), "a newer pcr wrote this record. Upgrade pcr."))
            }
            Ok(_) => Err(Error::at(
                path.display(),
                "`version` is not one that pcr has written. Restore the file from git.",
            )),
            Err(error) => {
                let (line, problem) = data::toml_problem(&text, &error);
                let problem =
                    format!("the record is damaged: {problem}. Restore it from git, or delete it.");
                Err(data::placed(&path, (line, problem)))
            }
        }
    }

    /// The records that `head` has and `base` lacks. Those of past changes are not even read, and
    /// none can vouch for a second edit.
    pub fn open(&self, base: &Tree, head: &Tree) -> Result<Vec<Change>> {
        let past: HashSet<_> = self.ids(base).into_iter().collect();
        self.ids(head)
            .iter()
            .filter(|id| !past.contains(*id))
            .map(|id| self.read(head, id))
            .collect()
    }

    /// Whether `change` belongs to a branch that the one checked out is stacked on.
    pub fn is_anothers(&self, change: &Change, branches: &Branches) -> bool {
        change.branch != branches.current
            && branches.others().any(|tree| tree.has(&self.path(&change.id)))
    }

    /// It is staged too, so that `git commit -a` does not leave it behind.
    pub fn save(&self, repo: &Repo, change: &Change) -> Result<()> {
        let path = self.path(&change.id);
        let attributes = self.folder.with_file_name(".gitattributes");
        if !attributes.exists() {
            files::write(&attributes, b"changes/*.toml merge=union\n")?;
        }
        files::write(&path, render(change).as_bytes())?;
        repo.on_paths(&["add", "--force"], &[path, attributes]).map(drop)
    }
}

/// When two reviewers renew their approvals side by side, git keeps the old lines too.
fn after_a_merge(text: &str) -> Option<Change> {
    let (rest, lines) = text.rsplit_once(APPROVALS)?;
    let mut all = Vec::new();
    for line in lines.lines() {
        all.extend(toml::from_str::<BTreeMap<String, Approval>>(line).ok()?);
    }
    all.sort_by(|(_, a), (_, b)| a.date.cmp(&b.date));
    Some(Change { approvals: all.into_iter().collect(), ..toml::from_str(rest).ok()? })
}

/// Each approval is one line at the end, so that git can merge those of two reviewers.
fn render(change: &Change) -> String {
    let rest = Change { approvals: Default::default(), ..change.clone() };
    let mut text = toml::to_string(&rest).expect("a record serialises") + APPROVALS;
    for (person, approval) in &change.approvals {
        // A JSON string is a TOML string too, but for this one character.
        let fields = json!(approval);
        let fields: Vec<_> = fields
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| format!("{name} = {value}"))
            .collect();
        text += &format!("{} = {{ {} }}\n", json!(person), fields.join(", "))
            .replace('\x7f', "\\u007f");
    }
    text
}
