//! The system calls that confined code may make. Any other returns `ENOSYS`.
//!
//! Left out on purpose: sockets, io_uring, tracing, namespaces, shared memory that outlives a
//! process, leaving the process group, and the changes to files that Landlock cannot see.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::Role;

/// Stands for the child's id, which is not known when the filter is built.
const OWN_PID: u32 = 0x7fff_fffe;

#[rustfmt::skip]
const ALWAYS: &[c_long] = &[
    // Files. Landlock decides which.
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev,
    SYS_close, SYS_close_range, SYS_lseek, SYS_dup, SYS_dup3, SYS_pipe2, SYS_fstat, SYS_newfstatat,
    SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_faccessat2, SYS_readlinkat, SYS_getdents64,
    SYS_getcwd, SYS_chdir, SYS_fchdir, SYS_mkdirat, SYS_unlinkat, SYS_renameat2, SYS_symlinkat,
    SYS_linkat, SYS_ftruncate, SYS_fsync, SYS_fdatasync, SYS_umask, SYS_copy_file_range,
    // Memory.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_membarrier,
    // Threads, waiting and time.
    SYS_futex, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_sched_yield,
    SYS_sched_getaffinity, SYS_getcpu, SYS_nanosleep, SYS_clock_nanosleep, SYS_clock_gettime,
    SYS_clock_getres, SYS_gettimeofday, SYS_times, SYS_getitimer, SYS_setitimer, SYS_ppoll,
    SYS_pselect6, SYS_eventfd2, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_restart_syscall,
    // The process itself.
    SYS_execve, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_rt_sigaction, SYS_rt_sigprocmask,
    SYS_rt_sigreturn, SYS_rt_sigsuspend, SYS_rt_sigpending, SYS_rt_sigtimedwait, SYS_sigaltstack,
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    SYS_getgroups, SYS_getrusage, SYS_getrandom, SYS_uname, SYS_sysinfo,
];

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const ON_THIS_ARCHITECTURE: &[c_long] = &[
    SYS_access, SYS_alarm, SYS_arch_prctl, SYS_dup2, SYS_epoll_wait, SYS_getpgrp, SYS_getrlimit, SYS_link,
    SYS_lstat, SYS_mkdir, SYS_pause, SYS_pipe, SYS_poll, SYS_readlink, SYS_rename, SYS_renameat, SYS_rmdir,
    SYS_select, SYS_sendfile, SYS_stat, SYS_symlink, SYS_time, SYS_unlink,
];

/// `renameat` and `sendfile`, which the libc crate does not name on every target.
#[cfg(not(target_arch = "x86_64"))]
const ON_THIS_ARCHITECTURE: &[c_long] = &[38, 71];

#[cfg(target_arch = "x86_64")]
const COMPILERS: &[c_long] =
    &[SYS_fchmod, SYS_fchmodat, SYS_fallocate, SYS_chmod, SYS_fork, SYS_vfork];
#[cfg(not(target_arch = "x86_64"))]
const COMPILERS: &[c_long] = &[SYS_fchmod, SYS_fchmodat, SYS_fallocate];

#[rustfmt::skip]
const RUNTIMES: &[c_long] = &[
    SYS_prctl, SYS_sched_getparam, SYS_sched_getscheduler, SYS_timerfd_create, SYS_timerfd_settime, SYS_mincore,
    // Python's event loop wakes itself through a socket pair.
    SYS_sendto, SYS_recvfrom, SYS_getsockname,
];

#[rustfmt::skip]
const BUILDS: &[c_long] = &[
    SYS_utimensat, SYS_flock, SYS_mknodat, SYS_getpriority, SYS_getsid, SYS_getresuid, SYS_getresgid, SYS_prctl,
    SYS_sched_getparam, SYS_sched_getscheduler, SYS_pidfd_open, SYS_timerfd_create, SYS_timerfd_settime,
    SYS_timer_create, SYS_timer_settime, SYS_timer_delete,
    // `make` sets its ids to themselves. Without capabilities it can set no others.
    SYS_setresuid, SYS_setresgid,
    // On the socket pairs that CMake uses as pipes.
    SYS_sendmsg, SYS_recvmsg, SYS_sendto, SYS_recvfrom, SYS_shutdown, SYS_getsockopt, SYS_setsockopt, SYS_getsockname,
];

/// Build tools give up if these fail, and a child that made them would outlive the build.
const PRETENDED_IN_BUILDS: [c_long; 2] = [SYS_setpgid, SYS_setsid];

/// Copying a file ends with these, which Landlock could not keep to the trial's own.
const PRETENDED_IN_PROGRAMS: [c_long; 2] = [SYS_fchmod, SYS_fchown];

const F_SETOWN_EX: c_int = 15;

/// `scopes_signals` says that Landlock keeps signals among the confined processes.
pub fn filters(role: Role, scopes_signals: bool) -> Result<Vec<BpfProgram>, BackendError> {
    let test = |argument, op, value: u64| {
        SeccompCondition::new(argument, SeccompCmpArgLen::Dword, op, value)
    };
    let is =
        |argument, value: u64| SeccompRule::new(vec![test(argument, SeccompCmpOp::Eq, value)?]);
    let bits = |argument, mask: c_int, value: c_int| {
        SeccompRule::new(vec![test(argument, SeccompCmpOp::MaskedEq(mask as u64), value as u64)?])
    };
    // Before Linux 6.2, Landlock lets a file that is opened for reading be truncated.
    let open = |flags| -> Result<_, BackendError> {
        Ok(vec![
            bits(flags, O_TRUNC, 0)?,
            bits(flags, O_ACCMODE, O_WRONLY)?,
            bits(flags, O_ACCMODE, O_RDWR)?,
        ])
    };
    let clone = match role {
        _ if role.may_fork() => bits(0, CLONE_NEWUSER, 0)?,
        // Counting processes takes root or a cgroup, so a program gets none.
        _ => bits(0, CLONE_THREAD, CLONE_THREAD)?,
    };
    // These would signal or stall another process.
    let commands = [F_SETOWN, F_SETOWN_EX, F_SETLEASE]
        .map(|command| test(1, SeccompCmpOp::Ne, command as u64));
    let requests = [TCGETS, FIONREAD, FIONBIO, FIOCLEX].map(|request| is(1, request as _));

    let mut rules = BTreeMap::from([
        (SYS_openat, open(2)?),
        #[cfg(target_arch = "x86_64")]
        (SYS_open, open(1)?),
        (SYS_clone, vec![clone]),
        (SYS_kill, vec![is(0, OWN_PID.into())?]),
        (SYS_tkill, vec![is(0, OWN_PID.into())?]),
        (SYS_tgkill, vec![is(0, OWN_PID.into())?]),
        (SYS_prlimit64, vec![is(0, 0)?]),
        (SYS_fcntl, vec![SeccompRule::new(commands.into_iter().collect::<Result<_, _>>()?)?]),
        (SYS_ioctl, requests.into_iter().collect::<Result<_, _>>()?),
    ]);
    let always =
        |calls: &[c_long]| calls.iter().map(|&call| (call, Vec::new())).collect::<BTreeMap<_, _>>();
    let build = |rules, otherwise, action| -> Result<BpfProgram, BackendError> {
        SeccompFilter::new(rules, otherwise, action, std::env::consts::ARCH.try_into()?)?.try_into()
    };
    let mut filters = Vec::new();
    rules.extend(always(
        &[ALWAYS, ON_THIS_ARCHITECTURE, if role.may_fork() { COMPILERS } else { &[] }].concat(),
    ));
    let pretended: &[_] = match role {
        Role::Program | Role::Runtime => &PRETENDED_IN_PROGRAMS,
        Role::Build | Role::Toolchain => &PRETENDED_IN_BUILDS,
        Role::Compiler => &[],
    };
    if !pretended.is_empty() {
        rules.extend(always(pretended));
        filters.push(build(always(pretended), SeccompAction::Allow, SeccompAction::Errno(0))?);
    }
    if role == Role::Runtime {
        rules.extend(always(RUNTIMES));
    }
    if matches!(role, Role::Build | Role::Toolchain) {
        rules.extend(always(
            &[BUILDS, if scopes_signals { &[SYS_kill, SYS_tkill, SYS_tgkill] } else { &[] }]
                .concat(),
        ));
    }
    if !matches!(role, Role::Compiler | Role::Program) {
        // A datagram socket could send to any named one.
        let pairs = vec![bits(1, 0xf, SOCK_STREAM)?, bits(1, 0xf, SOCK_SEQPACKET)?];
        rules.insert(SYS_socketpair, pairs);
    }
    filters.push(build(rules, SeccompAction::Errno(ENOSYS as u32), SeccompAction::Allow)?);
    Ok(filters)
}

pub fn fill_in_pid(filter: &mut BpfProgram, pid: u32) {
    filter
        .iter_mut()
        .filter(|instruction| instruction.k == OWN_PID)
        .for_each(|instruction| instruction.k = pid);
}
