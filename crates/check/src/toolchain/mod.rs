//! Proves that a language's tools work confined, and builds and runs programs with them.

mod compare;
mod diagnose;
mod headers;
mod recipe;
mod tools;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use pcr_core::language::Language;
use pcr_core::outcome::{Outcome, Unmeasured};
use pcr_process::{Command, Finished};
use tempfile::TempDir;
use tokio::sync::Semaphore;

use crate::program::{Program, SECRET};
use crate::sandbox::{Overrun, Role, Sandbox, scratch, trouble};
pub(crate) use diagnose::{TOO_BUSY, machine_fault};
use headers::{Header, Headers};
pub(crate) use recipe::Builtin;
pub use recipe::Recipe;
pub use tools::{Job, Tools};

const ENTER_HARNESS: &str =
    if cfg!(target_os = "macos") { "-Wl,-e,_pcr_main" } else { "-Wl,--wrap=main" };
const SANITIZERS: [&str; 3] =
    ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-fno-omit-frame-pointer"];

/// Each takes a fraction of the usual linker's time.
const LINKERS: [&str; 3] = ["mold", "lld", "gold"];

/// Fewer page faults in the compiler and the linker.
const ALLOCATOR: (&str, &str) =
    ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=4194304");

/// So that a program does the same each time. Finding leaks takes tracing, which is forbidden.
const SETTINGS: [(&str, &str); 4] = [
    ("PYTHONHASHSEED", "0"),
    ("RUST_TEST_THREADS", "1"),
    ("RUST_TEST_NOCAPTURE", "1"),
    ("ASAN_OPTIONS", "detect_leaks=0:detect_stack_use_after_return=1:symbolize=0"),
];

pub struct Toolchain {
    tools: Rc<Tools>,
    sandbox: Sandbox,
    /// Holds the harness and the precompiled headers.
    home: TempDir,
    headers: Headers,
    /// The flags for a faster linker. Empty if there is none.
    linker: Vec<OsString>,
    secret: String,
}

impl Toolchain {
    /// Runs an empty program, so that a broken toolchain is found before any model call and is
    /// never blamed on a reply.
    pub async fn start(tools: Rc<Tools>, sanitizes: bool) -> Result<Self, String> {
        let home = scratch().map_err(|error| trouble(error).cause)?;
        let programs = [&tools.build, &tools.run].map(|command| command.first());
        let programs = programs.into_iter().flatten().filter(|program| program.is_absolute());
        let open: Vec<_> = programs.map(PathBuf::as_path).chain([home.path()]).collect();
        let role = if tools.language.is_c_family() { Role::Compiler } else { Role::Build };
        let mut sandbox = Sandbox::new(&tools.policy, &open, role)?;
        // Go would else compile its library again for each program.
        if tools.language == Language::Other {
            sandbox.cache = Some(scratch().map_err(|error| trouble(error).cause)?);
        }
        let secret = format!("{:032x}", fastrand::u128(..));
        let installed = LINKERS.iter().find(|name| which::which(format!("ld.{name}")).is_ok());
        let flags = |name| vec![format!("-fuse-ld={name}").into(), "-fno-use-linker-plugin".into()];
        let linker = installed.filter(|_| tools.takes_shortcuts()).map(flags).unwrap_or_default();
        let mut toolchain =
            Self { sandbox, secret, home, tools, headers: Headers::default(), linker };
        let cause = match toolchain.prove(sanitizes).await {
            Ok(Outcome::Pass) => return Ok(toolchain),
            Ok(Outcome::Fail(failure)) => failure.reason(),
            Err(unmeasured) => unmeasured.cause,
        };
        Err(format!(
            "{} cannot build and run an empty program ({cause}). If it needs files in an unusual place, \
             list them in `read` under `[check]`; TMPDIR must allow programs to run",
            toolchain.tools.name()
        ))
    }

    fn harness(&self) -> Option<PathBuf> {
        self.tools.builtin.harness.map(|(name, _)| self.home.path().join(name))
    }

    async fn prove(&mut self, sanitizes: bool) -> Result<Outcome, Unmeasured> {
        let is_c_family = self.tools.language.is_c_family();
        if let Some((path, (_, text))) = self.harness().zip(self.tools.builtin.harness) {
            if is_c_family {
                let arguments = vec!["-c".into(), "-o".into(), path.into()];
                let built = self.compile(text, arguments, self.home.path()).await?;
                if let failed @ Outcome::Fail(_) = diagnose::build(&built)? {
                    return Ok(failed);
                }
            } else {
                fs::write(path, text.replace(SECRET, &self.secret)).map_err(trouble)?;
            }
        }
        let code = if is_c_family { "#include <stddef.h>" } else { "" };
        let empty = Program { is_sanitized: sanitizes, ..self.tools.fix("", code).empty() };
        if !self.linker.is_empty() && self.build_with(&empty, self.linker.clone()).await?.is_err() {
            self.linker.clear();
        }
        self.carry_out(&Job::Run(empty), &Semaphore::new(1)).await
    }

    /// It holds one of the `permits` while it computes.
    pub async fn carry_out(&self, job: &Job, permits: &Semaphore) -> Result<Outcome, Unmeasured> {
        let header = match job {
            Job::Run(program)
                if self.tools.language == Language::Cpp
                    && self.tools.takes_shortcuts()
                    && !program.is_sanitized =>
            {
                Some(self.headers.announce(&program.text))
            }
            _ => None,
        };
        let mut _permit = permits.acquire().await;
        if let Some(header) = header.as_ref().filter(|header| !header.path.initialized()) {
            if header.is_begun.get() {
                // Other programs can use the core meanwhile.
                drop(_permit);
                header.path.get_or_init(|| self.precompile(header)).await;
                _permit = permits.acquire().await;
            } else if self.headers.is_worth_building(header) {
                header.is_begun.set(true);
                header.path.get_or_init(|| self.precompile(header)).await;
            }
        }
        match job {
            Job::Run(program) => match self
                .build(program, header.and_then(|header| self.headers.best_for(&header)))
                .await?
            {
                Ok(folder) => Ok(self.run(program, folder.path()).await?.0),
                Err(failed) => Ok(failed),
            },
            Job::Warnings(codes) => self.compare_warnings(codes).await,
            Job::Race(programs, ratio) => self.race(programs, *ratio).await,
        }
    }

    async fn precompile(&self, header: &Header) -> Option<PathBuf> {
        let folder = tempfile::tempdir_in(self.home.path()).ok()?.keep();
        let (path, Tools { build, builtin, .. }) = (folder.join("leading.h"), &*self.tools);
        let launch = |command: &mut Command| {
            command
                .args(&build[1..])
                .args(builtin.plumbing)
                .args(["-c", "-x", "c++-header"])
                .arg(&path);
            command.args(["-o", "leading.h.gch"]).envs([ALLOCATOR]);
        };
        // Another version of the library, or a strict flag, may not take the ending.
        for ending in [include_str!("rare.hpp"), ""] {
            fs::write(&path, header.text() + ending).ok()?;
            let built = self.sandbox.run(Role::Compiler, &build[0], &folder, launch).await.ok()?;
            if diagnose::build(&built).ok()?.passed() {
                return Some(path);
            }
        }
        None
    }

    /// The folder from which the program can run, or the outcome of a build that failed.
    async fn build(
        &self,
        program: &Program,
        header: Option<PathBuf>,
    ) -> Result<Result<TempDir, Outcome>, Unmeasured> {
        let header: Vec<OsString> =
            header.map(|path| vec!["-include".into(), path.into()]).unwrap_or_default();
        let shortcuts = [&header[..], &self.linker].concat();
        let is_plain = shortcuts.is_empty();
        match self.build_with(program, shortcuts).await? {
            // Only a plain build's refusal to link counts.
            Err(Outcome::Fail(failure)) if !is_plain && !diagnose::is_in_own_text(&failure) => {
                self.build_with(program, Vec::new()).await
            }
            built => Ok(built),
        }
    }

    async fn build_with(
        &self,
        program: &Program,
        mut arguments: Vec<OsString>,
    ) -> Result<Result<TempDir, Outcome>, Unmeasured> {
        let folder = scratch().map_err(trouble)?;
        if self.tools.build.is_empty() {
            return self.write(&program.text, folder.path()).map(|()| Ok(folder));
        }
        arguments.extend(program.flags.iter().map(Into::into));
        if self.tools.builtin.is_compiled {
            arguments.extend(["-o".into(), "program".into()]);
        }
        if let Some(harness) = self.harness() {
            arguments.extend([harness.into(), ENTER_HARNESS.into()]);
        }
        arguments.extend(SANITIZERS.iter().filter(|_| program.is_sanitized).map(Into::into));
        Ok(match diagnose::build(&self.compile(&program.text, arguments, folder.path()).await?)? {
            Outcome::Pass => Ok(folder),
            failed => Err(failed),
        })
    }

    fn write(&self, text: &str, folder: &Path) -> Result<(), Unmeasured> {
        fs::write(folder.join(self.tools.file()), text.replace(SECRET, &self.secret))
            .map_err(trouble)
    }

    async fn compile(
        &self,
        text: &str,
        arguments: Vec<OsString>,
        folder: &Path,
    ) -> Result<Finished<Overrun>, Unmeasured> {
        self.write(text, folder)?;
        let Tools { language, build, builtin, .. } = &*self.tools;
        // A library must follow the file that needs it. Other compilers want the file last.
        let (before, after) =
            build[1..].split_at(if language.is_c_family() { 0 } else { build.len() - 1 });
        let launch = |command: &mut Command| {
            command
                .args(before)
                .arg(self.tools.file())
                .args(after)
                .args(builtin.plumbing)
                .args(arguments)
                .envs([ALLOCATOR])
                .envs(builtin.variables.iter().copied());
        };
        let role = if language.is_c_family() { Role::Compiler } else { Role::Toolchain };
        let compiled = self.sandbox.run(role, &build[0], folder, launch).await.map_err(trouble)?;
        Ok(self.tidy(compiled, folder))
    }

    /// The outcome, and the CPU time that it took.
    async fn run(
        &self,
        program: &Program,
        folder: &Path,
    ) -> Result<(Outcome, Duration), Unmeasured> {
        let Tools { language, build, run, builtin, .. } = &*self.tools;
        let role = if builtin.is_compiled && !program.is_sanitized {
            Role::Program
        } else {
            Role::Runtime
        };
        let launch = |command: &mut Command| {
            command.envs(SETTINGS).envs(builtin.variables.iter().copied()).args(run.iter().skip(1));
            if build.is_empty() {
                command.args(builtin.plumbing).args(self.harness()).arg(self.tools.file());
            }
        };
        let path = folder.join("program.proof");
        let _ = fs::remove_file(&path);
        let start = folder.join(run.first().map_or(Path::new("program"), PathBuf::as_path));
        let ran = self.sandbox.run(role, &start, folder, launch).await.map_err(trouble)?;
        let proof = if *language == Language::Other {
            let is_printed =
                [&ran.stdout, &ran.stderr].iter().any(|text| text.contains(&self.secret));
            is_printed.then(|| "0".into())
        } else {
            // The program could have left anything under this name.
            let file =
                fs::symlink_metadata(&path).ok().filter(|file| file.is_file() && file.len() < 8192);
            let text = file.and_then(|_| fs::read_to_string(&path).ok());
            text.and_then(|text| Some(text.strip_prefix(&self.secret)?.trim().to_owned()))
        };
        let (ran, limits) = (self.tidy(ran, folder), self.sandbox.limits(role));
        Ok((diagnose::run(&ran, proof.as_deref(), program, *language, limits)?, ran.cpu))
    }

    /// Takes out what differs from run to run.
    fn tidy(&self, finished: Finished<Overrun>, folder: &Path) -> Finished<Overrun> {
        finished.without(&format!("{}/", folder.display())).without(&self.secret)
    }
}
