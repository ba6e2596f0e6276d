//! The user's own command as a check, such as a linter, confined like a build.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use pcr_core::assertion::CommandCheck;
use pcr_core::case::Case;
use pcr_core::digest::Digest;
use pcr_core::language::Language;
use pcr_core::outcome::{Failure, FailureKind, Outcome, Unmeasured};
use pcr_core::text::{one_line, shorten};
use pcr_process::{Command, Ending, Finished};

use crate::program::Fix;
use crate::sandbox::{self, Limits, Overrun, Policy, Role, Sandbox};
use crate::toolchain::{Builtin, Recipe, TOO_BUSY, Tools, machine_fault};

const OUTPUT_LINES: usize = 8;

/// Runs the commands of one job.
pub struct Shell {
    sandbox: Sandbox,
    /// With the real interpreters before any version manager's scripts.
    path: std::ffi::OsString,
    identity: String,
}

/// What a command is given.
#[derive(Debug)]
pub struct Given<'a> {
    check: &'a CommandCheck,
    file: &'a str,
    code: String,
    reply: &'a str,
}

impl<'a> Given<'a> {
    pub fn new(check: &'a CommandCheck, case: &Case, reply: &'a str) -> Self {
        let Some((language, code)) = crate::traits::code_in(case, reply) else {
            return Self { check, file: "reply.txt", code: reply.into(), reply };
        };
        let source = case.source().unwrap_or_default();
        let code = Fix { language, recipe: &Recipe::default(), source, code: &code }.alone();
        let file = Some(Builtin::of(language).file).filter(|file| !file.is_empty());
        // Replies that differ only in their prose then share an outcome.
        let is_read = check.line.contains("PCR_REPLY") || !check.files.is_empty();
        Self {
            check,
            file: file.unwrap_or("program.txt"),
            code,
            reply: if is_read { reply } else { "" },
        }
    }
}

impl Shell {
    pub fn new<'a>(
        checks: impl Iterator<Item = &'a CommandCheck>,
        mut policy: Policy,
    ) -> Result<Self, String> {
        let mut folders = Vec::new();
        for language in [Language::Python, Language::JavaScript] {
            if let Ok(tools) =
                Tools::find(language, Recipe::default(), Path::new("."), policy.clone())
            {
                folders.extend(tools.tool().parent().map(Path::to_owned));
                policy = tools.into_policy();
            }
        }
        folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
        let path = env::join_paths(folders).map_err(|error| error.to_string())?;
        let words: std::collections::BTreeSet<_> = checks
            .flat_map(|check| check.line.split_whitespace())
            .filter(|word| !word.contains('/'))
            .collect();
        let tools: Vec<_> =
            words.iter().filter_map(|word| which::which_in(word, Some(&path), "/").ok()).collect();
        let dates: Vec<_> = tools
            .iter()
            .map(|tool| fs::metadata(tool).and_then(|file| file.modified()).ok())
            .collect();
        let identity = format!("{tools:?} {dates:?} {} {:?}", policy.confined, policy.readable);
        let tools: Vec<_> = tools.iter().map(PathBuf::as_path).collect();
        let policy = Policy { limits: Limits::COMPILER, ..policy };
        Ok(Self { sandbox: Sandbox::new(&policy, &tools, Role::Build)?, path, identity })
    }

    /// Changes with anything that could change the outcome.
    pub fn key(&self, given: &Given) -> Digest {
        Digest::of([&self.identity, &format!("{given:?}")])
    }

    pub async fn check(&self, given: &Given<'_>) -> Result<Outcome, Unmeasured> {
        let ran = self.run(given).await.map_err(sandbox::trouble)?;
        match missing_tool(&ran).or_else(|| missing_in_a_pipeline(&ran, given)) {
            Some(cause) => Err(Unmeasured::halt(cause)),
            None => outcome(&ran, FailureKind::Command, Limits::COMPILER),
        }
    }

    async fn run(&self, given: &Given<'_>) -> io::Result<Finished<Overrun>> {
        let scratch = sandbox::scratch()?;
        let own = [(Path::new("reply.txt"), given.reply), (Path::new(given.file), &given.code)];
        for (name, text) in
            given.check.files.iter().map(|(name, text)| (&**name, &**text)).chain(own)
        {
            let path = scratch.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(scratch.path()))?;
            fs::write(&path, text)?;
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
        }
        let launch = |command: &mut Command| {
            command.arg("-c").arg(&given.check.line).env("PATH", &self.path);
            command.env("PCR_FILE", given.file).env("PCR_REPLY", "reply.txt");
        };
        let ran =
            self.sandbox.run(Role::Build, Path::new("/bin/sh"), scratch.path(), launch).await?;
        Ok(ran.without(&format!("{}/", scratch.path().display())))
    }
}

/// Why the shell could not run a command at all, if it could not.
pub(crate) fn missing_tool(ran: &Finished<Overrun>) -> Option<String> {
    let is_missing = |line: &&str| {
        ["not found", "Permission denied", "No such file or directory"]
            .iter()
            .any(|end| line.ends_with(end))
    };
    let Ending::Exited(status) = ran.ending else { return None };
    let line = ran
        .stderr
        .lines()
        .rfind(is_missing)
        .filter(|_| matches!(status.code(), Some(126 | 127)))?;
    Some(cannot_run(line))
}

/// A pipeline hides the shell's status. With no reply, only the reply's own functions and what is
/// built from it are rightly missing.
fn missing_in_a_pipeline(ran: &Finished<Overrun>, given: &Given) -> Option<String> {
    if !given.code.is_empty() {
        return None;
    }
    let reads_reply =
        programs(&given.check.line).iter().any(|word| [".", "source", "eval"].contains(word));
    let is_program = |line: &str| {
        line.starts_with("/bin/sh: ") && line.ends_with("not found") && !line.contains(": ./")
    };
    let mut lines = ran.stderr.lines();
    lines
        .find(|line| (is_program(line) && !reads_reply) || line.contains(": No module named "))
        .map(cannot_run)
}

fn cannot_run(said: &str) -> String {
    format!(
        "the command cannot run ({}). Install the tool; if it is in an unusual place, list that in `read` under `[check]`",
        one_line(said, 200)
    )
}

/// The programs and Python modules that a line starts. Lines that share them need one try.
pub fn programs(line: &str) -> Vec<&str> {
    let starts = line.split(['|', ';', '&']).flat_map(|part| part.split(" -m "));
    starts.filter_map(|part| part.split_whitespace().next()).collect()
}

/// A command that exits with anything but 0 fails as `kind`.
pub(crate) fn outcome(
    ran: &Finished<Overrun>,
    kind: FailureKind,
    limits: Limits,
) -> Result<Outcome, Unmeasured> {
    if matches!(ran.ending, Ending::Exited(status) if status.success()) {
        return Ok(Outcome::Pass);
    }
    let lines = ran.stderr.lines().chain(ran.stdout.lines());
    let lines: Vec<_> = lines.filter(|line| !line.trim().is_empty()).collect();
    if let Some(fault) = lines.iter().find_map(|line| machine_fault(line)) {
        return Err(Unmeasured::once(format!("the command could not work: {fault}")));
    }
    let telling = ["error:", "undefined reference", "Assertion", "FAILED", "Failed", "rror"];
    let at = telling.iter().find_map(|words| lines.iter().position(|line| line.contains(words)));
    let at = at.or((kind == FailureKind::Command && !lines.is_empty()).then_some(0));
    let (kind, message) = match ran.ending {
        Ending::Stopped(Overrun::Starved) => return Err(Unmeasured::once(TOO_BUSY)),
        Ending::Exited(status) if status.signal() == Some(9) => {
            return Err(Unmeasured::once("the command was killed; is memory short?"));
        }
        Ending::Exited(status) => {
            (kind, at.map_or(status.to_string(), |at| one_line(lines[at], 200)))
        }
        Ending::Stopped(Overrun::Time) => {
            (FailureKind::Timeout, format!("the command took over {} s", limits.time.as_secs_f64()))
        }
        Ending::Stopped(_) | Ending::Flooded => (
            FailureKind::Limit,
            "the command used too much memory or output, or too many processes".into(),
        ),
    };
    let shown = lines.iter().skip(at.unwrap_or(lines.len().saturating_sub(OUTPUT_LINES)));
    let shown: Vec<_> = shown.take(OUTPUT_LINES).map(|line| shorten(line, 200)).collect();
    Ok(Outcome::Fail(Failure { kind, message, output: shown.join("\n") }))
}
