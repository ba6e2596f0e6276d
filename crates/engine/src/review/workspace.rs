//! The repository that a command was typed in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_core::standing::{Standing, Step};
use pcr_core::verdict::Verdict;

use super::assess::Review;
use super::comparison::Delta;
use super::movement;
use crate::config::{self, Config};
use crate::git::{Base, Branches, Repo, Tree};
use crate::{Error, Options, Result};

pub struct Workspace {
    pub repo: Arc<Repo>,
    pub branches: Branches,
    pub config: PathBuf,
}

impl Workspace {
    /// A branch that deletes `pcr.toml` is still held to the base's.
    pub fn find(options: &Options) -> Result<Self> {
        let repo = Repo::here()?;
        let branches = Branches::list(&repo)?;
        let base = || {
            let name = options.base.clone().or_else(|| branches.default())?;
            branches.tree(&name).or_else(|| Some(Tree::at(&repo, &repo.commit(&name)?)))
        };
        let is_known = |path: &Path| path.is_file() || base().is_some_and(|tree| tree.has(path));
        let config = match &options.config {
            Some(named) => Some(named.clone()).filter(|named| is_known(named)),
            None => config::nearest(&Tree::Disk).or_else(|| config::nearest(&base()?)),
        };
        let place = options.config.as_deref().unwrap_or(config::FILE_NAME.as_ref());
        let config = config.ok_or_else(|| {
            Error::at(place.display(), "there is no such file. Write one with `pcr init`.")
        })?;
        options.refuse_file_flags()?;
        let files = Config::at(&Tree::Disk, &config)
            .into_iter()
            .flat_map(|config| config.prompts)
            .filter_map(|entry| entry.file);
        for file in files.chain([config.clone()]) {
            // It would have no earlier version, and a branch could show any file in its report.
            if repo.inside(&Tree::Disk.real(&file)).is_none_or(|real| real.starts_with(".git")) {
                return Err(Error::at(
                    file.display(),
                    "the file is outside the repository, where no edit can be reviewed. Move it in.",
                ));
            }
            let is_submodule = |folder: &Path| {
                !folder.as_os_str().is_empty() && repo.root.join(folder).join(".git").exists()
            };
            if repo.inside(&file).is_some_and(|inside| inside.ancestors().any(is_submodule)) {
                return Err(Error::at(
                    file.display(),
                    "the prompt is in a submodule. Put it under pcr in that repository.",
                ));
            }
        }
        Ok(Self { repo, branches, config })
    }

    /// Whether the work tree may merge, and with it what is committed.
    pub fn verify(&self, review: &Review) -> Result<Standing> {
        let (mut standing, base) = (review.standing()?, &review.base);
        let Some(head) = self.repo.commit("HEAD").filter(|head| *head != base.fork) else {
            return Ok(standing);
        };
        let against = |base: Base, tree: &Tree| {
            Review::new(&self.repo, base, tree, &self.config, true)?.standing()
        };
        if standing.blocked.is_empty() {
            // An edit that is undone only in the work tree would still merge.
            let is_hidden = |name: &String| {
                standing.prompts.iter().all(|prompt| prompt.name != *name)
                    && (!name.is_empty() || standing.rules.is_empty())
            };
            let committed = against(base.clone(), &Tree::at(&self.repo, &head)).ok();
            return Ok(committed
                .filter(|committed| committed.blocked.iter().any(is_hidden))
                .unwrap_or(standing));
        }
        let at_head = Base { name: base.name.clone(), tip: head.clone(), fork: head.clone() };
        if review.changes.len() > 1
            && base.tip == base.fork
            && against(at_head, &Tree::Disk)?.steps.is_empty()
            && movement::judge(&self.repo, &self.config, &base.name, &base.tip, &head, None)?
                .is_none()
        {
            standing.steps =
                vec![Step::done("each of its changes verifies against the one before".into())];
            standing.verdict = Verdict::Green;
        }
        Ok(standing)
    }

    /// The work tree against the base branch.
    pub fn review(&self, options: &Options) -> Result<Review> {
        let mut base = self.branches.base(options.base.as_deref(), &self.config)?;
        // On the base branch itself, commits that are not yet pushed are under review too.
        let remote = self.branches.remote(&base.name).filter(|remote| {
            *remote != base.tip && self.branches.current.as_ref() == Some(&base.name)
        });
        if let Some(fork) = remote.and_then(|remote| self.repo.merge_base(remote, &base.tip))
            && movement::judge(&self.repo, &self.config, &base.name, &fork, &base.tip, None)?
                .is_some()
        {
            base = Base { name: format!("origin/{}", base.name), tip: fork.clone(), fork };
        }
        Review::new(&self.repo, base, &Tree::Disk, &self.config, false)
    }

    /// The same, with the text of each prompt that a command prints.
    pub fn rated_review(&self, options: &Options) -> Result<Review> {
        let mut review = self.review(options)?;
        if review.comparison.deltas.iter().any(Delta::is_unrated) {
            let withheld = config::withheld(&review.config().key_variables());
            review.comparison.print(&self.repo, &withheld)?;
        }
        Ok(review)
    }
}
