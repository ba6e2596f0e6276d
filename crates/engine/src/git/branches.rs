//! Finds the base branch.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::{Repo, Tree};
use crate::config::Config;
use crate::{Error, Result};

#[derive(Debug, Clone)]
pub struct Base {
    pub name: String,
    pub tip: String,
    /// Where the work under review left it.
    pub fork: String,
}

struct Ref {
    commit: String,
    target: String,
    upstream: String,
}

pub struct Branches {
    repo: Arc<Repo>,
    refs: HashMap<String, Ref>,
    /// The branch that is checked out.
    pub current: Option<String>,
}

impl Branches {
    pub fn list(repo: &Arc<Repo>) -> Result<Self> {
        let format = "--format=%(refname)%00%(objectname)%00%(symref)%00%(upstream)%00%(HEAD)";
        let mut branches = Self { repo: repo.clone(), refs: HashMap::new(), current: None };
        for line in repo.text(&["for-each-ref", format, "refs/heads", "refs/remotes"])?.lines() {
            let [name, commit, target, upstream, mark] = line.split('\0').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            if mark == "*" {
                branches.current = name.strip_prefix("refs/heads/").map(str::to_owned);
            }
            branches.refs.insert(
                name.into(),
                Ref { commit: commit.into(), target: target.into(), upstream: upstream.into() },
            );
        }
        Ok(branches)
    }

    pub fn local(&self, name: &str) -> Option<&str> {
        self.refs.get(&format!("refs/heads/{name}")).map(|found| found.commit.as_str())
    }

    /// The branch's upstream, or its namesake on `origin`. Other remotes may be anybody's.
    pub fn remote(&self, name: &str) -> Option<&str> {
        let upstream = self.refs.get(&format!("refs/heads/{name}")).map(|local| &local.upstream);
        let upstream = upstream.filter(|upstream| {
            upstream.starts_with("refs/remotes/") && upstream.ends_with(&format!("/{name}"))
        });
        let found = upstream
            .and_then(|upstream| self.refs.get(upstream))
            .or(self.refs.get(&format!("refs/remotes/origin/{name}")));
        found.map(|found| found.commit.as_str())
    }

    /// The remote's default, else `main`, else `master`.
    pub fn default(&self) -> Option<String> {
        let target = self
            .refs
            .get("refs/remotes/origin/HEAD")
            .and_then(|head| head.target.strip_prefix("refs/remotes/origin/"));
        let exists = |name: &&str| self.local(name).or(self.remote(name)).is_some();
        // A clone of one branch may name that branch as the default.
        let is_credible = |name: &&str| {
            ["main", "master"].contains(name)
                || self.current.as_deref() != Some(name)
                || self
                    .repo
                    .text(&["config", "remote.origin.fetch"])
                    .is_ok_and(|refs| refs.contains('*'))
        };
        target
            .filter(is_credible)
            .into_iter()
            .chain(["main", "master"])
            .find(exists)
            .map(str::to_owned)
    }

    /// The local branches that are not checked out here.
    pub fn others(&self) -> impl Iterator<Item = Tree> {
        let is_other = |name: &str| {
            name.strip_prefix("refs/heads/")
                .is_some_and(|name| self.current.as_deref() != Some(name))
        };
        self.refs
            .iter()
            .filter(move |(name, _)| is_other(name))
            .map(|(_, found)| Tree::at(&self.repo, &found.commit))
    }

    pub fn tree(&self, name: &str) -> Option<Tree> {
        self.local(name).or(self.remote(name)).map(|commit| Tree::at(&self.repo, commit))
    }

    /// Where the default branch has a config, that one names the base: a branch that named itself
    /// would have nothing to verify.
    pub fn base_name(&self, config: &Path) -> Option<String> {
        let default = self.default();
        let tree =
            default.as_ref().and_then(|name| self.tree(name)).filter(|tree| tree.has(config));
        Config::at(&tree.unwrap_or(Tree::Disk), config)
            .ok()
            .and_then(|config| config.base)
            .or(default)
    }

    /// Of a branch and its remote namesake, the one that is ahead.
    pub fn base(&self, named: Option<&str>, config: &Path) -> Result<Base> {
        let Some(head) = self.repo.commit("HEAD") else {
            return Err(Error::Input(
                "the repository has no commit yet. Commit the prompt as it is in service.".into(),
            ));
        };
        let name = named.map(str::to_owned).or_else(|| self.base_name(config));
        let name = name.ok_or_else(|| self.missing("main"))?;
        let tip = match (self.local(&name), self.remote(&name)) {
            (Some(local), Some(remote))
                if local != remote && self.repo.is_ancestor(local, remote) =>
            {
                Some(remote.to_owned())
            }
            (local, remote) => {
                local.or(remote).map(str::to_owned).or_else(|| self.repo.commit(&name))
            }
        };
        let tip = tip.ok_or_else(|| self.missing(&name))?;
        let fork = self.repo.merge_base(&tip, &head).ok_or_else(|| self.missing(&name))?;
        Ok(Base { name, tip, fork })
    }

    fn missing(&self, name: &str) -> Error {
        let branch = name.strip_prefix("origin/").unwrap_or(name);
        let fetch = format!("origin +refs/heads/{branch}:refs/remotes/origin/{branch}");
        if self.repo.is_shallow() {
            Error::Environment(format!(
                "this shallow clone lacks the commit where it left `{name}`. Run `git fetch --unshallow {fetch}`."
            ))
        } else {
            Error::Input(format!(
                "no history is shared with a base branch `{name}`. Name it with `--base`, or run `git fetch {fetch}`."
            ))
        }
    }
}
