//! Git, through the `git` command, which knows the user's settings and worktrees exactly.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Error, Result};

pub struct Repo {
    pub root: PathBuf,
}

impl Repo {
    pub fn around(folder: &Path) -> Option<Self> {
        let root = Self { root: folder.to_owned() }.run(&["rev-parse", "--show-toplevel"]).ok()?;
        Some(Self { root: OsStr::from_bytes(root.strip_suffix(b"\n")?).into() })
    }

    fn run<A: AsRef<OsStr>>(&self, arguments: &[A]) -> Result<Vec<u8>> {
        let output = Command::new("git")
            .current_dir(&self.root)
            .args(arguments)
            .stdin(Stdio::null())
            .output();
        let output = output
            .map_err(|error| Error::Environment(format!("cannot run git: {error}. Install it.")))?;
        if !output.status.success() {
            return Err(Error::Environment(format!(
                "git failed: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            )));
        }
        Ok(output.stdout)
    }

    /// Each tracked file with the id of its content in the work tree. Only edited files are read.
    pub fn tracked(&self) -> Result<BTreeMap<PathBuf, String>> {
        let mut files = BTreeMap::new();
        for entry in self.run(&["ls-files", "--stage", "-z"])?.split(|&byte| byte == 0) {
            let Some(tab) = entry.iter().position(|&byte| byte == b'\t') else { continue };
            let id = String::from_utf8_lossy(&entry[..tab])
                .split(' ')
                .nth(1)
                .unwrap_or_default()
                .to_owned();
            files.insert(PathBuf::from(OsStr::from_bytes(&entry[tab + 1..])), id);
        }
        let edited = self.run(&["ls-files", "--modified", "-z"])?;
        let edited = edited.split(|&byte| byte == 0).map(OsStr::from_bytes);
        let present: Vec<_> = edited
            .filter(|path| {
                files.remove(Path::new(path)).is_some() && self.root.join(path).is_file()
            })
            .collect();
        for paths in present.chunks(500) {
            let ids = self.run(&[&["hash-object".as_ref(), "--".as_ref()], paths].concat())?;
            files.extend(
                paths
                    .iter()
                    .map(PathBuf::from)
                    .zip(String::from_utf8_lossy(&ids).lines().map(str::to_owned)),
            );
        }
        Ok(files)
    }
}
