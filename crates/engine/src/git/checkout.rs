//! A scratch copy of one version, for commands that read files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use pcr_check::project::copy_files;
use tempfile::TempDir;

use super::{Repo, Tree, entries, output};
use crate::{Error, Result};

pub struct Checkout {
    _scratch: TempDir,
    pub root: PathBuf,
    /// The copy of the folder that was asked for.
    pub folder: PathBuf,
}

impl Checkout {
    /// The work tree is copied with its new files, but without those that git ignores.
    pub fn new(repo: &Repo, tree: &Tree, folder: &Path) -> Result<Self> {
        let failed = |error| Error::Environment(format!("cannot make a scratch checkout: {error}"));
        let scratch = tempfile::Builder::new().prefix("pcr-").tempdir().map_err(failed)?;
        let root = scratch.path().join("project");
        let folder = root.join(repo.inside(folder).unwrap_or_default());
        std::fs::create_dir_all(&folder).map_err(failed)?;
        match tree {
            Tree::Disk | Tree::Edited(..) => {
                let listed = repo.run(&[
                    "ls-files",
                    "--cached",
                    "--others",
                    "--exclude-standard",
                    "--deduplicate",
                    "-z",
                ])?;
                let files: Vec<PathBuf> =
                    entries(&listed).map(|path| OsStr::from_bytes(path).into()).collect();
                copy_files(&repo.root, &files, &root).map_err(failed)?;
            }
            // An index of its own leaves the user's untouched.
            Tree::Git(_, revision) => {
                let index = scratch.path().join("index");
                output(repo.command().env("GIT_INDEX_FILE", &index).args(["read-tree", revision]))?;
                let prefix = format!("--prefix={}/", root.display());
                output(repo.command().env("GIT_INDEX_FILE", &index).args([
                    "checkout-index",
                    "--all",
                    &prefix,
                ]))?;
            }
        }
        Ok(Self { _scratch: scratch, root, folder })
    }
}
