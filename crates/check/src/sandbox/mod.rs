//! Confines a compiler or a generated program. `docs/security.md` says what that does not stop.

mod paths;
mod watchdog;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod syscalls;
#[cfg(target_os = "linux")]
use linux as platform;

#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
#[cfg(not(target_os = "linux"))]
use seatbelt as platform;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pcr_core::outcome::Unmeasured;
use pcr_process::{Command, Finished, supervise};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use watchdog::Overrun;

/// The variables that a toolchain needs to find itself. No others are passed on.
const KEPT_VARIABLES: [&str; 4] = ["PATH", "LD_LIBRARY_PATH", "SDKROOT", "DEVELOPER_DIR"];

const MAX_FILE_BYTES: u64 = 256 << 20;
const MAX_OPEN_FILES: u64 = 1024;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    /// Time spent computing or sleeping. Waiting for a busy machine does not count.
    pub time: Duration,
    pub memory_bytes: u64,
    pub output_bytes: usize,
}

impl Limits {
    pub const PROGRAM: Self =
        Self { time: Duration::from_secs(5), memory_bytes: 1 << 30, output_bytes: 4 << 20 };
    pub const COMPILER: Self =
        Self { time: Duration::from_secs(60), memory_bytes: 4 << 30, output_bytes: 16 << 20 };
}

#[derive(Debug, Clone)]
pub struct Policy {
    /// Off only at the user's word. The limits and the empty environment hold even then.
    pub confined: bool,
    /// The user's project and home, which stay closed even inside a system folder.
    pub private: Vec<PathBuf>,
    /// What the user has opened for reading, such as a library's headers.
    pub readable: Vec<PathBuf>,
    /// The folders of toolchains, whose programs and libraries are opened.
    pub installations: Vec<PathBuf>,
    pub limits: Limits,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A trusted tool on untrusted input. It may start processes.
    Compiler,
    /// Generated code. It may start threads, but no process.
    Program,
    /// The project's own command, which builds and runs generated code.
    Build,
    /// A compiler that needs as many system calls as a build.
    Toolchain,
    /// Generated code under an interpreter or a sanitizer, which reserve more memory than they use.
    Runtime,
}

impl Role {
    fn may_fork(self) -> bool {
        !matches!(self, Self::Program | Self::Runtime)
    }
}

pub struct Sandbox {
    jail: Option<platform::Jail>,
    /// What a toolchain keeps between its builds. No generated program can reach it.
    pub(crate) cache: Option<tempfile::TempDir>,
    limits: Limits,
}

impl Policy {
    pub fn describe(&self) -> &'static str {
        if self.confined { platform::DESCRIPTION } else { "unconfined" }
    }
}

impl Sandbox {
    /// `tools` are opened for reading, with the installations that they belong to.
    pub(crate) fn new(policy: &Policy, tools: &[&Path], role: Role) -> Result<Self, String> {
        let jail =
            policy.confined.then(|| platform::Jail::new(paths::readable(policy, tools, role)));
        let jail = jail.transpose().map_err(|cause| {
            format!(
                "generated code cannot be confined here: {cause}. \
                 Inside a disposable container or machine, pass `--unconfined`"
            )
        })?;
        Ok(Self { jail, cache: None, limits: policy.limits })
    }

    pub(crate) fn limits(&self, role: Role) -> Limits {
        match role {
            Role::Compiler | Role::Toolchain => Limits::COMPILER,
            Role::Program | Role::Runtime | Role::Build => self.limits,
        }
    }

    /// Runs `program` in `folder`, the one place where it may write, a toolchain's cache aside.
    pub(crate) async fn run(
        &self,
        role: Role,
        program: &Path,
        folder: &Path,
        launch: impl FnOnce(&mut Command),
    ) -> io::Result<Finished<Overrun>> {
        let limits = self.limits(role);
        let cache =
            self.cache.as_ref().filter(|_| role == Role::Toolchain).map(|cache| cache.path());
        let writable: Vec<_> = [folder].into_iter().chain(cache).collect();
        let mut command = match &self.jail {
            Some(jail) => jail.command(role, program, &writable)?,
            None => Command::new(program),
        };
        command.current_dir(folder).env_clear();
        command
            .envs(KEPT_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command
            .env("HOME", folder)
            .env("TMPDIR", folder)
            .env("LC_ALL", "C")
            .env("CCACHE_DISABLE", "1")
            // Some builds of Node.js stop if they may not read their own.
            .env("OPENSSL_CONF", "/dev/null");
        command.envs(
            cache.into_iter().flat_map(|cache| [("XDG_CACHE_HOME", cache), ("GOCACHE", cache)]),
        );
        launch(&mut command);
        limit(&mut command, role, limits);
        supervise(&mut command, b"", limits.output_bytes, |pid| watchdog::watch(pid, role, limits))
            .await
    }
}

pub(crate) fn scratch() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("pcr-").tempdir()
}

pub(crate) fn trouble(error: io::Error) -> Unmeasured {
    Unmeasured::once(format!(
        "cannot build or start a program in {}: {error}",
        std::env::temp_dir().display()
    ))
}

#[allow(unsafe_code)]
fn limit(command: &mut Command, role: Role, limits: Limits) {
    let seconds = limits.time.as_secs() + 2;
    let tasks = watchdog::tasks_on_this_machine().map_or(u64::MAX, |now| now + 4096);
    let data = if role == Role::Runtime { u64::MAX } else { limits.memory_bytes };
    let caps = [
        // A backstop for when pcr is killed. The watchdog normally acts first.
        (Resource::Cpu, seconds, seconds + 1),
        // Unlike the address space, this leaves out what allocators only reserve.
        (Resource::Data, data, data),
        (Resource::Fsize, MAX_FILE_BYTES, MAX_FILE_BYTES),
        (Resource::Nofile, MAX_OPEN_FILES, MAX_OPEN_FILES),
        (Resource::Core, 0, 0),
        // It counts all the user's tasks, and does not hold for root.
        (Resource::Nproc, tasks, tasks),
    ];
    let apply = move || {
        for (resource, soft, hard) in caps {
            let most = getrlimit(resource).maximum.unwrap_or(u64::MAX);
            let set = setrlimit(
                resource,
                Rlimit { current: Some(soft.min(most)), maximum: Some(hard.min(most)) },
            );
            // macOS refuses any limit on data that is below its shared cache's size.
            if cfg!(target_os = "linux") || resource != Resource::Data {
                set?;
            }
        }
        Ok(())
    };
    // SAFETY: the closure only makes system calls; it does not allocate or lock.
    unsafe { command.pre_exec(apply) };
}
