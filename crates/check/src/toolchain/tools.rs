//! A language's tools, found but not started, which is all that a stored outcome needs.

use std::fs;
use std::path::{Path, PathBuf};

use pcr_core::assertion::CodeCheck;
use pcr_core::case::Case;
use pcr_core::digest::Digest;
use pcr_core::language::Language;

use super::recipe::{Builtin, Recipe};
use crate::code;
use crate::program::{Fix, Program};
use crate::sandbox::Policy;

/// One thing to build, whose outcome can be stored.
#[derive(Debug)]
pub enum Job {
    Run(Program),
    /// The source and the fix, each alone.
    Warnings([String; 2]),
    /// The tests of the reference and of the fix, and the ratio that their times may have.
    Race([Vec<Program>; 2], f64),
}

#[derive(Debug)]
pub struct Tools {
    pub(super) language: Language,
    pub(super) builtin: Builtin,
    pub(super) recipe: Recipe,
    /// Each empty, or a program and its arguments.
    pub(super) build: Vec<PathBuf>,
    pub(super) run: Vec<PathBuf>,
    pub(super) policy: Policy,
    identity: Digest,
}

impl Tools {
    /// A tool that is named by a relative path is looked for from `project`.
    pub fn find(
        language: Language,
        recipe: Recipe,
        project: &Path,
        mut policy: Policy,
    ) -> Result<Self, String> {
        let builtin = Builtin::of(language);
        let usual = || {
            let tool = builtin.tools.iter().find(|name| which::which(name).is_ok());
            let missing = format!("there is no {} on PATH; {}", builtin.tools[0], builtin.install);
            tool.map(|tool| format!("{tool} {}", builtin.flags)).ok_or(missing)
        };
        let own = |line: &Option<String>| line.clone().map_or_else(usual, Ok).map(Some);
        let lines = match (language, builtin.is_compiled) {
            (Language::Other, _) => [recipe.build.clone(), recipe.run.clone()],
            (_, true) => [own(&recipe.build)?, None],
            (_, false) => [None, own(&recipe.run)?],
        };
        let mut commands: [Vec<PathBuf>; 2] = lines.map(|line| {
            let words = line.and_then(|line| shlex::split(&line)).unwrap_or_default();
            words.into_iter().map(PathBuf::from).collect()
        });
        let (is_built, mut facts) = (!commands[0].is_empty(), Vec::new());
        for (n, command) in commands.iter_mut().enumerate() {
            // After a build, `./program` is what that made.
            let is_made = |tool: &&mut PathBuf| n == 1 && is_built && tool.starts_with(".");
            let Some(tool) = command.first_mut().filter(|tool| !is_made(tool)) else { continue };
            let found =
                which::which_in(&*tool, std::env::var_os("PATH"), project).map_err(|_| {
                    format!("there is no `{}`; install it, or correct `[language]`", tool.display())
                })?;
            *tool = locate(&found, builtin.locate, &mut policy)?;
            facts.push(fs::metadata(&*tool).ok().map(|file| (file.len(), file.modified().ok())));
        }
        let Policy { confined, readable, limits, .. } = &policy;
        let facts = format!(
            "{builtin:?} {recipe:?} {commands:?} {facts:?} {confined} {readable:?} {limits:?}"
        );
        let ([build, run], identity) = (commands, Digest::of([env!("CARGO_PKG_VERSION"), &facts]));
        Ok(Self { language, builtin, recipe, build, run, policy, identity })
    }

    pub(crate) fn tool(&self) -> &Path {
        self.build.first().unwrap_or_else(|| &self.run[0])
    }

    pub(crate) fn into_policy(self) -> Policy {
        self.policy
    }

    pub fn name(&self) -> String {
        self.tool().file_name().unwrap_or_default().display().to_string()
    }

    /// Whether precompiled headers and another linker may be used. Some flags rule them out.
    pub(super) fn takes_shortcuts(&self) -> bool {
        let rules_out = |word: &PathBuf| {
            ["-include", "-imacros", "-fuse-ld", "-flto"]
                .iter()
                .any(|flag| word.to_string_lossy().starts_with(flag))
        };
        self.language.is_c_family() && !self.build.iter().any(rules_out)
    }

    pub(super) fn file(&self) -> &str {
        self.recipe.file.as_deref().unwrap_or(self.builtin.file)
    }

    /// Changes with anything that could change the job's outcome.
    pub fn key(&self, job: &Job) -> Digest {
        Digest::of([self.identity.as_ref(), format!("{job:?}").as_bytes()])
    }

    pub(super) fn fix<'a>(&'a self, source: &'a str, code: &'a str) -> Fix<'a> {
        Fix { language: self.language, recipe: &self.recipe, source, code }
    }

    /// What must pass for `check` to hold, or else for the case's tests.
    pub fn jobs(&self, case: &Case, code: &str, check: Option<&CodeCheck>) -> Vec<Job> {
        let source = case.source().unwrap_or_default();
        let fix = self.fix(source, code);
        let extracted = |text: &str| code::fix(case, self.language, text).unwrap_or_default();
        match check {
            None | Some(CodeCheck::Sanitize) => {
                let job = |program| Job::Run(Program { is_sanitized: check.is_some(), ..program });
                fix.tests(case).into_iter().map(job).collect()
            }
            Some(CodeCheck::Throws(call, exception)) => {
                vec![Job::Run(fix.throwing(call, exception.as_deref()))]
            }
            Some(CodeCheck::NoNewWarnings) => {
                vec![Job::Warnings([self.fix(source, &extracted(source)).alone(), fix.alone()])]
            }
            Some(CodeCheck::CpuTime(ratio)) => {
                let reference = extracted(case.reference.as_deref().unwrap_or_default());
                vec![Job::Race([self.fix(source, &reference).tests(case), fix.tests(case)], *ratio)]
            }
        }
    }
}

/// The real program behind `tool`. Its installation is added to what may be read.
fn locate(tool: &Path, arguments: &[&str], policy: &mut Policy) -> Result<PathBuf, String> {
    if arguments.is_empty() {
        return Ok(tool.to_owned());
    }
    let asked = std::process::Command::new(tool).args(arguments).output();
    let said = asked.as_ref().map(|output| String::from_utf8_lossy(&output.stdout));
    let paths: Vec<_> = said.unwrap_or_default().lines().map(PathBuf::from).collect();
    let program = paths.first().map(|first| match first.is_dir() {
        true => first.join("bin/rustc"),
        false => first.clone(),
    });
    policy.installations.extend(paths.into_iter().filter(|path| path.is_dir()));
    program.filter(|program| program.is_file()).ok_or_else(|| {
        let errors = asked.map(|output| String::from_utf8_lossy(&output.stderr).into_owned());
        let cause = errors.unwrap_or_else(|error| error.to_string());
        format!("{} does not work: {}", tool.display(), pcr_core::text::one_line(&cause, 200))
    })
}
