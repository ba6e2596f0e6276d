//! Stops a program at the limits that the kernel cannot enforce fairly, or at all.

use std::fs;
use std::time::{Duration, Instant};

use pcr_process::Pid;

use super::{Limits, MAX_FILE_BYTES, Role};

const TICK: Duration = Duration::from_millis(25);
const MAX_THREADS: u64 = 512;

/// A program that has not had its time after this many times as long is not to blame.
const PATIENCE: u32 = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overrun {
    Time,
    Memory,
    Threads,
    Disk,
    /// The machine was too busy to let it finish.
    Starved,
}

pub async fn watch(pid: Pid, role: Role, limits: Limits) -> Overrun {
    if matches!(role, Role::Compiler | Role::Toolchain) {
        // Its children do the work, and the kernel limits each of them.
        tokio::time::sleep(limits.time * PATIENCE).await;
        return Overrun::Starved;
    }
    if role == Role::Build {
        return tokio::time::timeout(limits.time * PATIENCE, watch_group(pid, limits))
            .await
            .unwrap_or(Overrun::Starved);
    }
    let (started, mut asleep) = (Instant::now(), Duration::ZERO);
    loop {
        tokio::time::sleep(TICK).await;
        let Some(usage) = Usage::of(pid) else {
            // Without /proc there is only the clock, so it leaves room for load.
            if started.elapsed() > limits.time * 4 {
                return Overrun::Time;
            }
            continue;
        };
        if !usage.wants_to_run {
            asleep += TICK;
        }
        let overruns = [
            (usage.cpu + asleep > limits.time, Overrun::Time),
            (usage.memory_bytes > limits.memory_bytes, Overrun::Memory),
            (usage.threads > MAX_THREADS, Overrun::Threads),
            (usage.written_bytes > MAX_FILE_BYTES, Overrun::Disk),
            (started.elapsed() > limits.time * PATIENCE, Overrun::Starved),
        ];
        if let Some((_, overrun)) = overruns.into_iter().find(|(over, _)| *over) {
            return overrun;
        }
    }
}

/// A build is many processes, which all stay in its leader's group.
async fn watch_group(leader: Pid, limits: Limits) -> Overrun {
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    let mut charged = Duration::ZERO;
    loop {
        let began = Instant::now();
        tokio::time::sleep(2 * TICK).await;
        // Its clock slows while tasks queue for the cores. One of those counted is pcr.
        let running = tasks(0).unwrap_or(0).saturating_sub(1);
        charged += began.elapsed().mul_f64(cores as f64 / running.max(cores) as f64);
        if charged > limits.time {
            return Overrun::Time;
        }
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids =
            processes.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
        let members: Vec<_> =
            pids.filter(|&pid| is_in_group(pid, leader)).take(MAX_THREADS as usize + 1).collect();
        if members.len() as u64 > MAX_THREADS {
            return Overrun::Threads;
        }
        if members.into_iter().filter_map(Usage::of).map(|usage| usage.memory_bytes).sum::<u64>()
            > 2 * limits.memory_bytes
        {
            return Overrun::Memory;
        }
    }
}

fn is_in_group(pid: Pid, leader: Pid) -> bool {
    let stat =
        fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero())).unwrap_or_default();
    stat_field(&stat, 5).and_then(|group| group.parse().ok()) == Some(leader.as_raw_nonzero())
}

pub fn tasks_on_this_machine() -> Option<u64> {
    tasks(1)
}

/// The kernel's count of those that can run (0), or of all (1).
fn tasks(which: usize) -> Option<u64> {
    fs::read_to_string("/proc/loadavg").ok()?.split(['/', ' ']).nth(3 + which)?.parse().ok()
}

struct Usage {
    cpu: Duration,
    memory_bytes: u64,
    written_bytes: u64,
    threads: u64,
    wants_to_run: bool,
}

impl Usage {
    fn of(pid: Pid) -> Option<Self> {
        let folder = format!("/proc/{}", pid.as_raw_nonzero());
        let stat = fs::read_to_string(format!("{folder}/stat")).ok()?;
        let number = |field| stat_field(&stat, field)?.parse::<u64>().ok();
        let is_running = |task: fs::DirEntry| {
            let stat = fs::read_to_string(task.path().join("stat")).unwrap_or_default();
            matches!(stat_field(&stat, 3), Some("R" | "D"))
        };
        let io = fs::read_to_string(format!("{folder}/io")).unwrap_or_default();
        Some(Self {
            cpu: Duration::from_millis(
                (number(14)? + number(15)?) * 1000 / rustix::param::clock_ticks_per_second(),
            ),
            memory_bytes: number(24)? * rustix::param::page_size() as u64,
            written_bytes: io
                .lines()
                .find_map(|line| line.strip_prefix("wchar: ")?.parse().ok())
                .unwrap_or(0),
            threads: number(20)?,
            wants_to_run: fs::read_dir(format!("{folder}/task")).ok()?.flatten().any(is_running),
        })
    }
}

/// Fields are numbered as in proc_pid_stat(5). The second, the program's name, may hold anything.
fn stat_field(stat: &str, field: usize) -> Option<&str> {
    stat.rsplit_once(") ")?.1.split(' ').nth(field - 3)
}
