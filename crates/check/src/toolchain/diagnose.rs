//! Gives each way in which a build or a run can end its own name.

use std::os::unix::process::ExitStatusExt;

use pcr_core::language::Language;
use pcr_core::outcome::{Failure, FailureKind, Outcome, Unmeasured};
use pcr_core::text::{one_line, shorten};
use pcr_process::{Ending, Finished};
use rustix::process::Signal;

use crate::program::Program;
use crate::sandbox::{Limits, Overrun};

const MESSAGE_CHARS: usize = 200;
const OUTPUT_LINES: usize = 8;

/// What a compiler prints when the machine, not the code, is at fault.
const MACHINE_FAULTS: [&str; 5] = [
    "No space left on device",
    "Disk quota exceeded",
    "Resource temporarily unavailable",
    "Too many open files in system",
    "Killed signal terminated program",
];

const NO_MEMORY: [&str; 3] = ["std::bad_alloc", "memory allocation of", "heap out of memory"];

pub const TOO_BUSY: &str = "the machine is too busy to run the check; lower `--jobs`";

pub fn machine_fault(output: &str) -> Option<&'static str> {
    MACHINE_FAULTS.into_iter().find(|fault| output.contains(fault))
}

pub fn build(compiled: &Finished<Overrun>) -> Result<Outcome, Unmeasured> {
    let stderr = &compiled.stderr;
    match compiled.ending {
        Ending::Exited(status) if status.success() => return Ok(Outcome::Pass),
        Ending::Exited(status) if status.signal().is_some() => {
            return Err(Unmeasured::once(format!("the compiler was stopped ({status})")));
        }
        Ending::Stopped(_) => return Err(Unmeasured::once(TOO_BUSY)),
        Ending::Exited(_) | Ending::Flooded => {}
    }
    if let Some(fault) = machine_fault(stderr) {
        return Err(Unmeasured::once(format!("the compiler could not work: {fault}")));
    }
    let lines: Vec<_> =
        stderr.lines().filter(|line| !line.starts_with("compilation terminated")).collect();
    let error = |(at, line): (usize, &&str)| {
        let linker = ["undefined reference", "multiple definition"]
            .iter()
            .find_map(|words| line.find(words));
        let numbered = || Some(line.strip_prefix("error[").and(line.find("]: "))? + "]: ".len());
        let compiler = || line.find("error: ").map(|at| at + "error: ".len()).or_else(numbered);
        Some((at, one_line(&line[linker.or_else(compiler)?..], MESSAGE_CHARS)))
    };
    let (at, message) = lines
        .iter()
        .enumerate()
        .find_map(error)
        .unwrap_or_else(|| (0, one_line(stderr, MESSAGE_CHARS)));
    Ok(fail(FailureKind::CompileError, message, &lines[at..]))
}

/// Whether a build's error is the compiler's, at a line and column of the reply or the test.
pub fn is_in_own_text(failure: &Failure) -> bool {
    let place: Vec<_> = failure.output.splitn(4, ':').collect();
    matches!(place[..], ["reply" | "test", _, column, _] if column.parse::<u32>().is_ok())
}

/// `proof` is what the driver returned, or the failure that the harness saw. An exit status alone proves nothing.
pub fn run(
    ran: &Finished<Overrun>,
    proof: Option<&str>,
    program: &Program,
    language: Language,
    limits: Limits,
) -> Result<Outcome, Unmeasured> {
    let over_time =
        || (FailureKind::Timeout, format!("still running after {} s", limits.time.as_secs_f64()));
    let over = |what: &str| (FailureKind::Limit, what.to_owned());
    let over_memory =
        || over(&format!("it asked for more than {} MiB of memory", limits.memory_bytes >> 20));
    if let Some(module) = proof.and_then(|proof| proof.strip_prefix("missing ")) {
        let module = one_line(module, MESSAGE_CHARS);
        return Err(Unmeasured::once(format!(
            "the case imports `{module}`, which is not installed; install it, or correct the name"
        )));
    }
    let seen = proof.and_then(|proof| proof.split_once(' '));
    let seen =
        seen.and_then(|(kind, words)| Some((kind.parse().ok()?, one_line(words, MESSAGE_CHARS))));
    let proof = proof.and_then(|proof| proof.parse::<i64>().ok());
    let (kind, message) = match ran.ending {
        Ending::Stopped(Overrun::Starved) => return Err(Unmeasured::once(TOO_BUSY)),
        Ending::Stopped(Overrun::Time) => over_time(),
        Ending::Stopped(Overrun::Memory) => over_memory(),
        Ending::Stopped(Overrun::Threads) => over("it started too many threads"),
        Ending::Stopped(Overrun::Disk) => over("it wrote too much to disk"),
        Ending::Flooded => over(&format!("it printed more than {} MiB", limits.output_bytes >> 20)),
        Ending::Exited(status) => match (proof, status.signal().and_then(Signal::from_named_raw)) {
            (Some(0), _) if status.success() => return Ok(Outcome::Pass),
            (Some(returned @ (..0 | 1..)), _) => {
                let fault = usize::try_from(returned - 1).ok().and_then(|n| program.faults.get(n));
                let unnamed = || format!("the test returned {returned}");
                (FailureKind::Assertion, fault.cloned().unwrap_or_else(unnamed))
            }
            _ if let Some(seen) = seen => seen,
            _ if let Some(report) = sanitizer(&ran.stderr).filter(|_| program.is_sanitized) => {
                (FailureKind::Sanitizer, report)
            }
            (_, Some(Signal::KILL)) => {
                return Err(Unmeasured::once("the program was killed; is memory short?"));
            }
            (_, Some(Signal::XCPU)) => over_time(),
            (_, Some(Signal::XFSZ)) => over("it wrote too much to disk"),
            (_, Some(Signal::ABORT))
                if NO_MEMORY.iter().any(|words| ran.stderr.contains(words)) =>
            {
                over_memory()
            }
            (_, Some(Signal::ABORT)) => aborted(&ran.stderr),
            (_, Some(Signal::SEGV)) => (FailureKind::Crash, "segmentation fault".into()),
            (_, Some(Signal::FPE)) => {
                (FailureKind::Crash, "arithmetic fault, such as a division by zero".into())
            }
            (_, None)
                if language == Language::Rust
                    && let Some(panic) = panicked(&ran.stderr) =>
            {
                panic
            }
            (_, None) if language == Language::Other && !status.success() => {
                let first = ran.stderr.lines().find(|line| !line.trim().is_empty());
                (
                    FailureKind::Assertion,
                    one_line(first.unwrap_or("the test failed"), MESSAGE_CHARS),
                )
            }
            (Some(0), None) if !language.is_c_family() => {
                (FailureKind::Assertion, "a test failed".into())
            }
            (None, None) if status.code().is_some() => (
                FailureKind::EarlyExit,
                format!("the program ended before the test did ({status})"),
            ),
            _ => (FailureKind::Crash, status.to_string()),
        },
    };
    if kind == FailureKind::Sanitizer {
        // The rest of its report is addresses, which differ from run to run.
        return Ok(Outcome::fail(kind, message));
    }
    let mut lines: Vec<_> =
        ran.stderr.lines().rev().chain(ran.stdout.lines().rev()).take(OUTPUT_LINES).collect();
    lines.reverse();
    Ok(fail(kind, message, &lines))
}

fn sanitizer(stderr: &str) -> Option<String> {
    let after = |marker| stderr.split_once(marker)?.1.lines().next();
    let memory = || after("ERROR: AddressSanitizer: ")?.split(" on ").next();
    Some(one_line(after("runtime error: ").or_else(memory)?, MESSAGE_CHARS))
}

fn panicked(stderr: &str) -> Option<(FailureKind, String)> {
    let lines = stderr.rsplit_once(" panicked at ")?.1.lines().skip(1);
    let words = lines.take_while(|line| !line.starts_with("note: ")).collect::<Vec<_>>().join(" ");
    Some(match words.strip_prefix("assertion ") {
        Some(claim) => (FailureKind::Assertion, one_line(claim, MESSAGE_CHARS)),
        None => (FailureKind::Crash, format!("panic: {}", one_line(&words, MESSAGE_CHARS))),
    })
}

/// Reads the C and C++ runtimes' last words.
fn aborted(stderr: &str) -> (FailureKind, String) {
    let after = |marker: &str| Some(one_line(stderr.rsplit_once(marker)?.1, 4 * MESSAGE_CHARS));
    if let Some(claim) = after("Assertion `").or_else(|| after("Assertion failed: ")) {
        let claim = claim.trim_end_matches("' failed.");
        (FailureKind::Assertion, format!("{} is false", shorten(claim, MESSAGE_CHARS)))
    } else if let Some(thrown) =
        after("throwing an instance of '").or_else(|| after("exception of type "))
    {
        let thrown = thrown.trim_end_matches('\'').replacen("' what():", ":", 1);
        (FailureKind::Crash, format!("uncaught {}", shorten(&thrown, MESSAGE_CHARS)))
    } else {
        (FailureKind::Crash, "aborted".into())
    }
}

fn fail(kind: FailureKind, message: String, output: &[&str]) -> Outcome {
    let output: Vec<_> =
        output.iter().take(OUTPUT_LINES).map(|line| shorten(line, MESSAGE_CHARS)).collect();
    Outcome::Fail(Failure { kind, message, output: output.join("\n") })
}
