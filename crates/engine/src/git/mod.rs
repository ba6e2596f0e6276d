//! Git, through the `git` command, which knows the user's settings and worktrees exactly.

mod branches;
mod checkout;
mod objects;
mod tree;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

pub use branches::{Base, Branches};
pub use checkout::Checkout;
pub use tree::Tree;

use crate::{Error, Result, files};

pub struct Repo {
    pub root: PathBuf,
    objects: Mutex<Option<objects::Reader>>,
}

impl Repo {
    pub fn around(folder: &Path) -> Option<Arc<Self>> {
        let at = |root: &Path| Self { root: root.to_owned(), objects: Mutex::default() };
        let root = at(folder).run(&["rev-parse", "--show-toplevel"]).ok()?;
        Some(Arc::new(at(OsStr::from_bytes(root.strip_suffix(b"\n")?).as_ref())))
    }

    pub fn here() -> Result<Arc<Self>> {
        let problem = "this folder is not in a git repository, or git is not installed. \
                       Two files can be compared without git: `pcr gate OLD NEW CASES`.";
        Self::around(Path::new(".")).ok_or(Error::Input(problem.into()))
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        command.current_dir(&self.root).arg("--literal-pathspecs").stdin(Stdio::null());
        command
    }

    pub fn run<A: AsRef<OsStr>>(&self, arguments: &[A]) -> Result<Vec<u8>> {
        output(self.command().args(arguments))
    }

    /// The output as trimmed text, for ids and names.
    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        self.run(arguments).map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned())
    }

    /// Runs `arguments -- paths`.
    pub fn on_paths(&self, arguments: &[&str], paths: &[PathBuf]) -> Result<String> {
        let paths = paths.iter().filter_map(|path| self.inside(path));
        let bytes = output(self.command().args(arguments).arg("--").args(paths))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Whether any of the files has an edit that is not committed.
    pub fn is_dirty(&self, paths: &[PathBuf]) -> Result<bool> {
        Ok(!self.on_paths(&["status", "--porcelain"], paths)?.is_empty())
    }

    /// A path as git names it, if it is in the repository.
    pub fn inside(&self, path: &Path) -> Option<PathBuf> {
        let path = files::absolute(path);
        // The path may reach the repository through a link.
        let is_root =
            |folder: &&Path| folder.canonicalize().is_ok_and(|real| real.starts_with(&self.root));
        let linked = || {
            let entrance = path.ancestors().filter(is_root).last()?;
            Some(entrance.canonicalize().ok()?.join(path.strip_prefix(entrance).ok()?))
        };
        let real = if path.starts_with(&self.root) { path.clone() } else { linked()? };
        real.strip_prefix(&self.root).ok().map(Path::to_owned)
    }

    pub fn commit(&self, revision: &str) -> Option<String> {
        self.object(format!("{revision}^{{commit}}").as_bytes(), u64::MAX)
            .ok()?
            .map(|object| object.id)
    }

    pub fn merge_base(&self, a: &str, b: &str) -> Option<String> {
        if a == b {
            Some(a.to_owned())
        } else {
            self.text(&["merge-base", "--end-of-options", a, b]).ok()
        }
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        self.merge_base(older, newer).is_some_and(|base| base == older)
    }

    pub fn is_shallow(&self) -> bool {
        self.text(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true")
    }

    /// The e-mail address that a commit made now would have.
    pub fn identity(&self) -> Result<String> {
        let line = self
            .text(&["-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"])
            .unwrap_or_default();
        let address = line.split(['<', '>']).nth(1).filter(|address| !address.is_empty());
        let fix = "git does not know who you are. Set `git config user.name` and `git config user.email`.";
        address.map(str::to_owned).ok_or(Error::Input(fix.into()))
    }
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().map_err(cannot_run)?;
    if !output.status.success() {
        return Err(Error::Environment(format!(
            "git failed: {}",
            pcr_core::text::one_line(&String::from_utf8_lossy(&output.stderr), 500)
        )));
    }
    Ok(output.stdout)
}

fn cannot_run(error: std::io::Error) -> Error {
    Error::Environment(format!("cannot run git: {error}"))
}

/// The entries of `-z` output.
fn entries(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|entry| !entry.is_empty())
}
