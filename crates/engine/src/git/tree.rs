//! The files of one version of a project: the work tree, or a commit read without touching it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobBuilder;

use super::{Repo, entries};
use crate::{Error, Result, files};

const MAX_DEPTH: usize = 32;

/// Tracked files, from the repository's root, each with the id of its content.
pub type Listing = BTreeMap<PathBuf, String>;

/// Paths are given as for the disk. One outside the repository is read from the disk in any tree.
#[derive(Clone)]
pub enum Tree {
    Disk,
    Git(Arc<Repo>, String),
    /// Another tree, with some files' texts replaced.
    Edited(Box<Tree>, Arc<[(PathBuf, String)]>),
}

impl Tree {
    pub fn at(repo: &Arc<Repo>, revision: &str) -> Self {
        Self::Git(repo.clone(), revision.to_owned())
    }

    pub fn base(&self) -> &Self {
        if let Self::Edited(base, _) = self { base.base() } else { self }
    }

    fn locate(&self, path: &Path) -> Option<(&Repo, Vec<u8>)> {
        let Self::Git(repo, revision) = self.base() else { return None };
        Some((
            repo,
            [revision.as_bytes(), b":", repo.inside(path)?.as_os_str().as_bytes()].concat(),
        ))
    }

    pub fn bytes(&self, path: &Path, max_mib: u64) -> Result<Vec<u8>> {
        if let Self::Edited(_, edits) = self
            && let Some((_, text)) =
                edits.iter().find(|(edited, _)| *edited == files::absolute(path))
        {
            return Ok(text.clone().into());
        }
        let Some((repo, name)) = self.locate(path) else { return files::bytes(path, max_mib) };
        let blob = repo.object(&name, max_mib << 20)?.filter(|object| object.is_blob);
        let blob = blob.ok_or_else(|| {
            Error::at(path.display(), "the commit has no such file. Add it, or correct the path.")
        })?;
        files::within_limit(path, blob.content, max_mib)
    }

    pub fn read(&self, path: &Path, max_mib: u64) -> Result<String> {
        files::decode(path, self.bytes(path, max_mib)?)
    }

    pub fn has(&self, path: &Path) -> bool {
        match self.locate(path) {
            Some((repo, name)) => repo
                .object(&name, 0)
                .is_ok_and(|object| object.is_some_and(|object| object.is_blob)),
            None => path.is_file(),
        }
    }

    /// On the disk a link may lead anywhere. Git follows links only within a commit.
    pub fn real(&self, path: &Path) -> PathBuf {
        let real = path.canonicalize().ok().filter(|_| matches!(self.base(), Tree::Disk));
        real.unwrap_or_else(|| files::absolute(path))
    }

    /// The file itself, or those that match it as a pattern, in order. Hidden ones are passed over.
    pub fn matching(&self, pattern: &Path) -> Result<Vec<PathBuf>> {
        let is_wild = |part: &OsStr| part.to_string_lossy().contains(['*', '?', '[', '{']);
        if !pattern.iter().any(is_wild) || self.has(pattern) {
            return Ok(vec![pattern.to_owned()]);
        }
        let start: PathBuf = pattern.iter().take_while(|part| !is_wild(part)).collect();
        let rest = pattern.strip_prefix(&start).unwrap_or(pattern).to_string_lossy();
        let depth = if rest.contains("**") { MAX_DEPTH } else { rest.split('/').count() };
        let glob = GlobBuilder::new(&rest).literal_separator(true).build();
        let glob = glob.map_err(|error| Error::at(pattern.display(), error))?.compile_matcher();
        let (mut found, mut pending) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(folder) = pending.pop() {
            let names = self.names(&start.join(&folder).join("."));
            for inner in names
                .iter()
                .filter(|name| !name.starts_with(['.', '~']))
                .map(|name| folder.join(name))
            {
                let path = start.join(&inner);
                if self.has(&path) {
                    found.extend(glob.is_match(&inner).then_some(path));
                } else if inner.iter().count() < depth && !path.is_symlink() {
                    pending.push(inner);
                }
            }
        }
        found.sort();
        let none = || Error::at(pattern.display(), "no file matches. Correct the pattern.");
        Some(found).filter(|found| !found.is_empty()).ok_or_else(none)
    }

    /// The names in a folder. None if there is no such folder.
    pub fn names(&self, folder: &Path) -> Vec<String> {
        let Some((repo, name)) = self.locate(folder) else {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            return entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        };
        let listing = repo.run(&[
            "ls-tree".as_ref(),
            "--name-only".as_ref(),
            "-z".as_ref(),
            OsStr::from_bytes(&name),
        ]);
        entries(&listing.unwrap_or_default())
            .map(|name| String::from_utf8_lossy(name).into_owned())
            .collect()
    }

    /// On the disk, only edited files are read.
    pub fn listing(&self, repo: &Repo) -> Result<Listing> {
        let parse = |output: Vec<u8>, column| -> Listing {
            let entry = |entry: &[u8]| {
                let (facts, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
                Some((
                    OsStr::from_bytes(&path[1..]).into(),
                    String::from_utf8_lossy(facts).split(' ').nth(column)?.to_owned(),
                ))
            };
            entries(&output).filter_map(entry).collect()
        };
        if let Self::Git(_, revision) = self {
            return Ok(parse(repo.run(&["ls-tree", "-r", "-z", revision])?, 2));
        }
        let mut listing = parse(repo.run(&["ls-files", "--stage", "-z"])?, 1);
        let edited = repo.run(&["ls-files", "--modified", "-z"])?;
        let is_present = |path: &&OsStr| {
            listing.remove(Path::new(path)).is_some() && repo.root.join(path).is_file()
        };
        let present: Vec<_> = entries(&edited).map(OsStr::from_bytes).filter(is_present).collect();
        for paths in present.chunks(500) {
            let ids = repo.run(&[&["hash-object".as_ref(), "--".as_ref()], paths].concat())?;
            listing.extend(
                paths
                    .iter()
                    .map(PathBuf::from)
                    .zip(String::from_utf8_lossy(&ids).lines().map(str::to_owned)),
            );
        }
        Ok(listing)
    }
}
