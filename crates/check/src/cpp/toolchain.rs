//! Finds the system's compiler, proves that it works confined, and builds programs with it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use pcr_core::digest::Digest;
use pcr_core::outcome::{Outcome, Unmeasured};
use tempfile::TempDir;

use super::{Program, diagnose};
use crate::sandbox::{Policy, Role, Sandbox, scratch, trouble};

const COMPILERS: [&str; 3] = ["g++", "c++", "clang++"];

/// Only `-std` bears on the outcome. `-w` would too: it hides errors about narrowing.
const FLAGS: [&str; 3] = ["-std=c++17", "-pipe", "-fmax-errors=1"];

const ENTER_HARNESS: &str =
    if cfg!(target_os = "macos") { "-Wl,-e,_pcr_main" } else { "-Wl,--wrap=main" };
const HARNESS: &str = include_str!("harness.cpp");

/// A compiler that has been found but not started, which is all that a stored outcome needs.
#[derive(Debug, Clone)]
pub struct Compiler {
    path: PathBuf,
    policy: Policy,
    identity: Digest,
}

impl Compiler {
    pub fn find(named: Option<&Path>, policy: Policy) -> Result<Self, String> {
        let path = match named {
            Some(name) => which::which(name).map_err(|_| {
                format!(
                    "there is no compiler `{}`; install it, or correct `compiler`",
                    name.display()
                )
            })?,
            None => COMPILERS.iter().find_map(|name| which::which(name).ok()).ok_or(
                "there is no C++ compiler on PATH; install g++ \
                 (`apt install g++`, `dnf install gcc-c++` or `xcode-select --install`)",
            )?,
        };
        let file = fs::metadata(&path)
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let facts =
            format!("{path:?} {} {:?} {:?}", file.len(), file.modified().ok(), policy.limits);
        let access = format!("{} {:?}", policy.describe(), policy.readable);
        let identity = Digest::of([env!("CARGO_PKG_VERSION"), HARNESS, &facts, &access]);
        Ok(Self { path, policy, identity })
    }

    /// Changes with anything but the program that could change an outcome.
    pub fn identity(&self) -> Digest {
        self.identity
    }

    pub fn describe(&self) -> String {
        format!(
            "{}, {}",
            self.path.file_name().unwrap_or_default().display(),
            self.policy.describe()
        )
    }

    /// Builds the harness and runs a program with it, so that a broken toolchain is found before
    /// any model call and is never blamed on a reply.
    pub async fn start(&self) -> Result<Toolchain, String> {
        let home = scratch().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let toolchain = Toolchain {
            sandbox: Sandbox::new(&self.policy, &[&self.path, home.path()], Role::Compiler)?,
            compiler: self.path.clone(),
            secret: format!("{:032x}", fastrand::u128(..)),
            home,
        };
        let cause = match toolchain.prove().await {
            Ok(Outcome::Pass) => return Ok(toolchain),
            Ok(Outcome::Fail(failure)) => failure.reason(),
            Err(unmeasured) => unmeasured.cause,
        };
        Err(format!(
            "{} cannot build and run an empty program ({cause}). If it needs files in an unusual place, \
             list them in `read` under `[check]`; TMPDIR must allow programs to run",
            self.describe()
        ))
    }
}

pub struct Toolchain {
    compiler: PathBuf,
    sandbox: Sandbox,
    /// Holds the harness.
    home: TempDir,
    secret: String,
}

impl Toolchain {
    async fn prove(&self) -> Result<Outcome, Unmeasured> {
        let secret = format!("-DPCR_SECRET=\"{}\"", self.secret);
        let arguments = ["-c", &secret, "-o", "harness.o"].map(OsStr::new);
        match self.compile(HARNESS, &arguments, self.home.path()).await? {
            Outcome::Pass => {
                let text = "#include <cstddef>\nint main() {}\n".into();
                self.check(&Program { text, claims: Vec::new() }).await
            }
            failed => Ok(failed),
        }
    }

    pub async fn check(&self, program: &Program) -> Result<Outcome, Unmeasured> {
        let folder = scratch().map_err(trouble)?;
        let (harness, binary) = (self.home.path().join("harness.o"), folder.path().join("program"));
        let arguments =
            [harness.as_os_str(), ENTER_HARNESS.as_ref(), "-o".as_ref(), binary.as_os_str()];
        if let failed @ Outcome::Fail(_) =
            self.compile(&program.text, &arguments, folder.path()).await?
        {
            return Ok(failed);
        }
        let ran = self
            .sandbox
            .run(Role::Program, &binary, folder.path(), |_| {})
            .await
            .map_err(trouble)?;
        let proof = self.proof(&binary.with_extension("proof"));
        diagnose::run(&ran, proof, &program.claims, self.sandbox.limits(Role::Program))
    }

    async fn compile(
        &self,
        text: &str,
        arguments: &[&OsStr],
        folder: &Path,
    ) -> Result<Outcome, Unmeasured> {
        fs::write(folder.join("program.cpp"), text).map_err(trouble)?;
        let launch = |command: &mut pcr_process::Command| {
            _ = command.args(FLAGS).arg("program.cpp").args(arguments)
        };
        let mut compiled = self
            .sandbox
            .run(Role::Compiler, &self.compiler, folder, launch)
            .await
            .map_err(trouble)?;
        compiled.stderr = compiled.stderr.replace(&format!("{}/", folder.display()), "");
        diagnose::build(&compiled)
    }

    /// What the driver returned, if it finished.
    fn proof(&self, path: &Path) -> Option<i64> {
        // The program could have left anything under this name.
        fs::symlink_metadata(path).ok().filter(|file| file.is_file() && file.len() < 100)?;
        fs::read_to_string(path).ok()?.strip_prefix(&self.secret)?.trim().parse().ok()
    }
}
