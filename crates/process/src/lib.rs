//! Supervises the programs of a trial: compilers, generated code and `command:` models.
//!
//! Each leads its own process group, and the group is killed however the wait ends, even when the
//! future is dropped.

pub mod script;

use std::future::{Future, pending, poll_fn};
use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

pub use rustix::process::Pid;
use rustix::process::{Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
pub use tokio::process::Command;

/// How long to wait for a pipe that a process outside the group still holds.
const DRAIN: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub enum Ending<T> {
    Exited(ExitStatus),
    /// It printed more than the limit.
    Flooded,
    /// The watcher gave this reason.
    Stopped(T),
}

#[derive(Debug)]
pub struct Finished<T> {
    pub ending: Ending<T>,
    pub stdout: String,
    pub stderr: String,
    /// Known if it exited.
    pub cpu: Duration,
}

impl<T> Finished<T> {
    /// With `text` taken out of its output.
    pub fn without(self, text: &str) -> Self {
        Self {
            stdout: self.stdout.replace(text, ""),
            stderr: self.stderr.replace(text, ""),
            ..self
        }
    }
}

/// Runs `command` until it exits, prints more than `limit` bytes on one stream, or `watcher` ends.
pub async fn supervise<T, W: Future<Output = T>>(
    command: &mut Command,
    input: &[u8],
    limit: usize,
    watcher: impl FnOnce(Pid) -> W,
) -> io::Result<Finished<T>> {
    let (mut child, group) = Group::spawn(command.stderr(Stdio::piped()))?;
    let mut stdin = child.stdin.take().expect("piped above");
    let mut stdout = Capture::new(child.stdout.take().expect("piped above"), limit);
    let mut stderr = Capture::new(child.stderr.take().expect("piped above"), limit);

    let feed = async move {
        // A program may end without reading its input.
        let _ = stdin.write_all(input).await;
        drop(stdin);
        pending::<()>().await;
    };
    let mut cpu = Duration::ZERO;
    let exit = async {
        // The kernel adds a child's time to the total at the moment that it is reaped.
        let mut wait = pin!(child.wait());
        poll_fn(|context| {
            let (before, status) = (time_of_children(), wait.as_mut().poll(context));
            cpu = time_of_children() - before;
            status
        })
        .await
    };
    let ending = tokio::select! {
        biased;
        status = exit => Ending::Exited(status?),
        () = stdout.flooded() => Ending::Flooded,
        () = stderr.flooded() => Ending::Flooded,
        reason = watcher(group.0) => Ending::Stopped(reason),
        () = feed => unreachable!("feeding never ends"),
    };
    drop(group);
    child.wait().await?;
    let _ = tokio::time::timeout(DRAIN, async { tokio::join!(stdout.fill(), stderr.fill()) }).await;
    let ending = if stdout.is_full() || stderr.is_full() { Ending::Flooded } else { ending };
    Ok(Finished { ending, stdout: stdout.into_text(), stderr: stderr.into_text(), cpu })
}

/// Runs `work` on this thread's runtime. That lasts, as connections and interpreters belong to it.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    thread_local! {
        static RUNTIME: &'static tokio::runtime::Runtime = {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            Box::leak(Box::new(runtime.expect("the system gives a process its first few files")))
        };
    }
    RUNTIME.with(|runtime| runtime.block_on(work))
}

#[allow(unsafe_code)]
fn time_of_children() -> Duration {
    // SAFETY: the structure is plain numbers, and the call only writes to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    time(usage.ru_utime) + time(usage.ru_stime)
}

struct Group(Pid);

impl Group {
    fn spawn(command: &mut Command) -> io::Result<(tokio::process::Child, Self)> {
        let child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn()?;
        let pid = child.id().and_then(|id| Pid::from_raw(id as i32));
        Ok((child, Self(pid.expect("a child that was not waited for has an id"))))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // It fails only when nothing is left to kill.
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}

struct Capture<R> {
    pipe: R,
    bytes: Vec<u8>,
    limit: usize,
}

impl<R: AsyncRead + Unpin> Capture<R> {
    fn new(pipe: R, limit: usize) -> Self {
        Self { pipe, bytes: Vec::with_capacity(8192), limit }
    }

    fn is_full(&self) -> bool {
        self.bytes.len() > self.limit
    }

    async fn fill(&mut self) {
        while !self.is_full() && matches!(self.pipe.read_buf(&mut self.bytes).await, Ok(1..)) {}
    }

    async fn flooded(&mut self) {
        self.fill().await;
        if !self.is_full() {
            pending::<()>().await;
        }
    }

    fn into_text(self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}
