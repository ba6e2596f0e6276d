//! Landlock for files and seccomp for everything else. Neither needs root or a namespace.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use pcr_process::Command;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Signal, set_parent_process_death_signal};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::BpfProgram;

use super::{Role, syscalls};

pub const DESCRIPTION: &str = "Landlock and seccomp";

/// Older kernels enforce the rights that they know. The system call filter covers the rest.
const RIGHTS: ABI = ABI::V6;

/// In the order of their numbers.
const ROLES: [Role; 5] =
    [Role::Compiler, Role::Program, Role::Build, Role::Toolchain, Role::Runtime];

/// What sanitizers and virtual machines read about their own process.
const OWN_FILES: [&CStr; 4] =
    [c"/proc/self/maps", c"/proc/self/environ", c"/proc/self/cmdline", c"/proc/self/stat"];

/// Only the child can name these, and the Landlock crate would allocate there.
#[allow(unsafe_code)]
fn open_own(ruleset: &OwnedFd, path: &CStr) {
    const PATH_BENEATH: i32 = 1;
    #[repr(C, packed)]
    struct Rule(u64, i32);
    if let Ok(file) = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) {
        let rule = Rule(AccessFs::ReadFile as u64, file.as_raw_fd());
        // SAFETY: `Rule` has the layout of the kernel's `landlock_path_beneath_attr`.
        unsafe {
            libc::syscall(libc::SYS_landlock_add_rule, ruleset.as_raw_fd(), PATH_BENEATH, &rule, 0)
        };
    }
}

pub struct Jail {
    readable: Vec<PathBuf>,
    /// For each role.
    filters: Vec<Vec<BpfProgram>>,
}

impl Jail {
    pub fn new(readable: Vec<PathBuf>) -> Result<Self, String> {
        let scopes_signals = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .scope(Scope::Signal)
            .is_ok();
        let filters = ROLES.map(|role| syscalls::filters(role, scopes_signals));
        let filters = filters
            .into_iter()
            .collect::<Result<_, _>>()
            .map_err(|error| format!("no seccomp filter ({error})"))?;
        let jail = Self { readable, filters };
        jail.ruleset(&[]).map_err(|error| error.to_string())?;
        Ok(jail)
    }

    fn ruleset(&self, writable: &[&Path]) -> io::Result<OwnedFd> {
        let build = || -> Result<Option<OwnedFd>, RulesetError> {
            let ruleset = Ruleset::default()
                .handle_access(AccessFs::from_all(RIGHTS))?
                .scope(Scope::from_all(RIGHTS))?
                .create()?
                .add_rules(path_beneath_rules(&self.readable, AccessFs::from_read(RIGHTS)))?
                .add_rules(path_beneath_rules(
                    writable.iter().copied().chain([Path::new("/dev/null")]),
                    AccessFs::from_all(RIGHTS),
                ))?;
            Ok(ruleset.into())
        };
        let missing =
            || io::Error::other("the kernel lacks Landlock (Linux 5.13 and later have it)");
        build().map_err(io::Error::other)?.ok_or_else(missing)
    }

    /// Everything is prepared before the fork, as the child of a threaded process must not allocate.
    #[allow(unsafe_code)]
    pub fn command(&self, role: Role, program: &Path, writable: &[&Path]) -> io::Result<Command> {
        let ruleset = self.ruleset(writable)?;
        let mut filters = self.filters[role as usize].clone();
        let enter = move || {
            let none = CapabilitySet::empty();
            set_capabilities(
                None,
                CapabilitySets { effective: none, permitted: none, inheritable: none },
            )?;
            set_parent_process_death_signal(Some(Signal::KILL))?;
            rustix::thread::set_no_new_privs(true)?;
            if role == Role::Runtime {
                OWN_FILES.into_iter().for_each(|path| open_own(&ruleset, path));
            }
            // SAFETY: both calls take only numbers. The first closes what pcr itself inherited.
            let failed = unsafe {
                libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) != 0
                    || libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) != 0
            };
            filters.iter_mut().for_each(|filter| syscalls::fill_in_pid(filter, std::process::id()));
            if failed || filters.iter().any(|filter| seccompiler::apply_filter(filter).is_err()) {
                return Err(io::Error::last_os_error());
            }
            Ok(())
        };
        let mut command = Command::new(program);
        // SAFETY: the closure only makes system calls; it does not allocate or lock.
        unsafe { command.pre_exec(enter) };
        Ok(command)
    }
}
