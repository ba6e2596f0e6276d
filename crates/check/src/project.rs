//! The real build: a reply's patch in a scratch copy of the project, under the project's own command.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use pcr_core::case::Case;
use pcr_core::digest::Digest;
use pcr_core::outcome::{Failure, FailureKind, Outcome, Unmeasured};
use pcr_core::text::{one_line, shorten};
use pcr_process::{Ending, Finished};

use crate::sandbox::{self, Limits, Overrun, Policy, Role, Sandbox};
use crate::{cpp, markdown, patch};

const CPP_ENDINGS: [&str; 9] = ["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "ipp"];
const OUTPUT_LINES: usize = 8;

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
        let blocks = markdown::blocks(answer);
        let diffs: Vec<_> = blocks.iter().filter(|block| patch::is_diff(block.text)).collect();
        let is_cpp = Path::new(target)
            .extension()
            .is_some_and(|ending| CPP_ENDINGS.iter().any(|cpp| ending == *cpp));
        let code = || match is_cpp {
            true => cpp::fix(case, answer).map(|fix| cpp::merge(&file, &fix)),
            false if !diffs.is_empty() || answer.trim().is_empty() => None,
            false => Some(
                blocks
                    .iter()
                    .filter(|block| block.tag.is_some())
                    .max_by_key(|block| block.text.len())
                    .map_or(answer, |block| block.text)
                    .to_owned(),
            ),
        };
        let problem = if diffs.is_empty() {
            format!("the reply has no patch for {target}")
        } else {
            format!("the diff does not apply to {target}")
        };
        Ok(diffs
            .first()
            .and_then(|diff| patch::apply(&file, diff.text))
            .or_else(code)
            .ok_or(Failure::new(FailureKind::NoCode, problem)))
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
        let is_missing =
            |line: &&str| line.ends_with("not found") || line.ends_with("Permission denied");
        match (&ran.ending, ran.stderr.lines().rfind(is_missing)) {
            (Ending::Exited(status), Some(line)) if matches!(status.code(), Some(126 | 127)) => {
                Err(format!(
                    "the build command cannot run ({}). Install the tool; if it is in an unusual place, list that in `read` under `[check]`",
                    one_line(line, 200)
                ))
            }
            _ => Ok(sandbox),
        }
    }

    pub async fn check(
        &self,
        sandbox: &Sandbox,
        case: &Case,
        target: &str,
        content: &str,
    ) -> Result<Outcome, Unmeasured> {
        let ran = self.run(sandbox, case, target, Some(content)).await.map_err(sandbox::trouble)?;
        let lines: Vec<_> = ran
            .stderr
            .lines()
            .chain(ran.stdout.lines())
            .filter(|line| !line.trim().is_empty())
            .collect();
        if let Some(fault) = lines.iter().find_map(|line| cpp::machine_fault(line)) {
            return Err(Unmeasured::once(format!("the build could not work: {fault}")));
        }
        let telling = ["error:", "undefined reference", "Assertion", "FAILED", "Failed", "rror"];
        let at =
            telling.iter().find_map(|words| lines.iter().position(|line| line.contains(words)));
        let (kind, message) = match ran.ending {
            Ending::Exited(status) if status.success() => return Ok(Outcome::Pass),
            Ending::Exited(status) if status.signal() == Some(9) => {
                return Err(Unmeasured::once("the build was killed; is memory short?"));
            }
            Ending::Exited(status) => {
                (FailureKind::Build, at.map_or(status.to_string(), |at| one_line(lines[at], 200)))
            }
            Ending::Stopped(Overrun::Time) => (
                FailureKind::Timeout,
                format!("the build took over {} s", self.timeout.as_secs_f64()),
            ),
            Ending::Stopped(_) | Ending::Flooded => (
                FailureKind::Limit,
                "the build used too much memory or output, or too many processes".into(),
            ),
        };
        let shown = lines
            .iter()
            .skip(at.unwrap_or(lines.len().saturating_sub(OUTPUT_LINES)))
            .take(OUTPUT_LINES);
        Ok(Outcome::Fail(Failure {
            kind,
            message,
            output: shown.map(|line| shorten(line, 200)).collect::<Vec<_>>().join("\n"),
        }))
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
        let mut ran =
            sandbox.run(Role::Build, Path::new("/bin/sh"), scratch.path(), launch).await?;
        for output in [&mut ran.stdout, &mut ran.stderr] {
            *output = output.replace(&format!("{}/", copy.display()), "");
        }
        Ok(ran)
    }
}
