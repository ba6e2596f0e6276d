//! The real build: a reply's patch in a scratch copy of the project, under the project's own command.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use pcr_core::case::Case;
use pcr_core::digest::Digest;
use pcr_core::outcome::{Failure, FailureKind, Outcome, Unmeasured};
use pcr_process::Finished;

use crate::sandbox::{self, Limits, Overrun, Policy, Role, Sandbox};
use crate::{code, command};

pub struct Project {
    pub root: PathBuf,
    /// What is copied, from `root`.
    pub files: Vec<PathBuf>,
    /// Of those files' contents.
    pub contents: Digest,
    /// Where the command runs and where targets are found, from `root`.
    pub folder: PathBuf,
    pub command: String,
    pub timeout: Duration,
    pub policy: Policy,
}

/// Files that have gone, and submodules, are left out.
pub fn copy_files(from: &Path, files: &[PathBuf], to: &Path) -> io::Result<()> {
    for file in files {
        let (source, copy) = (from.join(file), to.join(file));
        let Some(kind) = fs::symlink_metadata(&source).ok().filter(|kind| !kind.is_dir()) else {
            continue;
        };
        fs::create_dir_all(copy.parent().unwrap_or(to))?;
        if kind.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(source)?, copy)?
        } else {
            _ = fs::copy(source, copy)?
        }
    }
    Ok(())
}

impl Project {
    /// The target file as the reply would leave it.
    pub fn patched(
        &self,
        case: &Case,
        target: &str,
        answer: &str,
    ) -> Result<Result<String, Failure>, Unmeasured> {
        let file = fs::read(self.root.join(&self.folder).join(target)).map_err(sandbox::trouble)?;
        let file = String::from_utf8_lossy(&file).replace("\r\n", "\n");
        let patched = code::patched_file(case, target, &file, answer);
        Ok(patched.map_err(|problem| Failure::new(FailureKind::NoCode, problem)))
    }

    /// Changes with anything that could change the outcome.
    pub fn key(&self, case: &Case, target: &str, content: &str) -> Digest {
        // The command is told the case, so two cases may differ on the same content.
        let settings = format!(
            "{:?} {:?} {} {:?}",
            self.folder,
            self.timeout,
            self.policy.describe(),
            self.policy.readable
        );
        Digest::of([
            &self.contents.to_string(),
            &self.command,
            &settings,
            &case.id,
            target,
            content,
        ])
    }

    /// Runs the command once on the project as it is, to find a missing tool before any model call.
    /// It need not pass: the project may hold the bug that a case is about.
    pub async fn start(&self, case: &Case, target: &str) -> Result<Sandbox, String> {
        let tools: Vec<_> = self
            .command
            .split_whitespace()
            .chain(["cc", "c++"])
            .filter_map(|word| which::which(word).ok())
            .filter(|tool| !tool.starts_with(&self.root))
            .collect();
        let policy = Policy {
            limits: Limits { time: self.timeout, ..Limits::COMPILER },
            ..self.policy.clone()
        };
        let sandbox = Sandbox::new(
            &policy,
            &tools.iter().map(PathBuf::as_path).collect::<Vec<_>>(),
            Role::Build,
        )?;
        let ran = self
            .run(&sandbox, case, target, None)
            .await
            .map_err(|error| sandbox::trouble(error).cause)?;
        command::missing_tool(&ran).map_or(Ok(sandbox), Err)
    }

    pub async fn check(
        &self,
        sandbox: &Sandbox,
        case: &Case,
        target: &str,
        content: &str,
    ) -> Result<Outcome, Unmeasured> {
        let ran = self.run(sandbox, case, target, Some(content)).await.map_err(sandbox::trouble)?;
        command::outcome(&ran, FailureKind::Build, sandbox.limits(Role::Build))
    }

    async fn run(
        &self,
        sandbox: &Sandbox,
        case: &Case,
        target: &str,
        content: Option<&str>,
    ) -> io::Result<Finished<Overrun>> {
        let scratch = sandbox::scratch()?;
        let copy = scratch.path().join("project");
        copy_files(&self.root, &self.files, &copy)?;
        let folder = copy.join(&self.folder);
        if let Some(content) = content {
            // It could be a link to somewhere else.
            fs::remove_file(folder.join(target))?;
            fs::write(folder.join(target), content)?;
        }
        let launch = |command: &mut pcr_process::Command| {
            command
                .arg("-c")
                .arg(&self.command)
                .current_dir(&folder)
                .env("PCR_CASE", &case.id)
                .env("PCR_FILE", target);
        };
        let ran = sandbox.run(Role::Build, Path::new("/bin/sh"), scratch.path(), launch).await?;
        Ok(ran.without(&format!("{}/", copy.display())))
    }
}
