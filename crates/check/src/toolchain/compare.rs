//! Checks that hold a fix against other code: its warnings, and its time.

use std::time::Duration;

use pcr_core::outcome::{FailureKind, Outcome, Unmeasured};
use pcr_core::text::one_line;

use super::{Toolchain, diagnose};
use crate::program::Program;
use crate::sandbox::{scratch, trouble};

/// Starting a process varies by about this much.
const SLACK: Duration = Duration::from_millis(20);

/// A busy machine slows a run, so a fix is too slow only if it is in each of these.
const ROUNDS: usize = 3;

impl Toolchain {
    /// A warning is new if the source has fewer of its kind.
    pub(super) async fn compare_warnings(
        &self,
        codes: &[String; 2],
    ) -> Result<Outcome, Unmeasured> {
        let (folder, mut printed) = (scratch().map_err(trouble)?, Vec::new());
        for code in codes {
            let flags = self.tools.builtin.warnings.iter().map(Into::into).collect();
            let compiled = self.compile(code, flags, folder.path()).await?;
            printed.push((diagnose::build(&compiled)?, compiled.stderr));
        }
        let mut known: Vec<_> = warnings(&printed[0].1).map(kind).collect();
        let mut is_known = |warning| {
            let at = known.iter().position(|other| *other == kind(warning));
            at.map(|at| known.swap_remove(at)).is_some()
        };
        let (outcome, stderr) = &printed[1];
        Ok(match warnings(stderr).find(|warning| !is_known(warning)) {
            Some(new) if outcome.passed() => {
                Outcome::fail(FailureKind::Warning, one_line(new, 200))
            }
            _ => outcome.clone(),
        })
    }

    pub(super) async fn race(
        &self,
        sides: &[Vec<Program>; 2],
        ratio: f64,
    ) -> Result<Outcome, Unmeasured> {
        let unsound =
            || Unmeasured::once("`cpu-time` needs a reference that passes; see `pcr cases check`");
        let failed = |side, outcome| if side == 0 { Err(unsound()) } else { Ok(outcome) };
        let mut built = Vec::new();
        for (side, program) in (0..2).flat_map(|side| sides[side].iter().map(move |it| (side, it)))
        {
            match self.build(program, None).await? {
                Ok(folder) => built.push((side, program, folder)),
                Err(outcome) => return failed(side, outcome),
            }
        }
        let mut times = [Duration::ZERO; 2];
        for _ in 0..ROUNDS {
            times = [Duration::ZERO; 2];
            for (side, program, folder) in &built {
                match self.run(program, folder.path()).await? {
                    (Outcome::Pass, time) => times[*side] += time,
                    (outcome, _) => return failed(*side, outcome),
                }
            }
            if times[1] <= times[0].mul_f64(ratio) + SLACK {
                return Ok(Outcome::Pass);
            }
        }
        let [reference, own] = times.map(|time| time.as_millis());
        let message =
            format!("it took {own} ms of CPU, over {ratio} times the reference's {reference} ms");
        Ok(Outcome::fail(FailureKind::Slow, message))
    }
}

fn warnings(stderr: &str) -> impl Iterator<Item = &str> {
    let all = stderr.lines().filter_map(|line| Some(line.split_once("warning: ")?.1));
    all.filter(|warning| !warning.ends_with(" emitted") && !warning.contains("#pragma once"))
}

/// Its flag, or else its words without the names that they quote.
fn kind(warning: &str) -> String {
    let words = || warning.split(['`', '\'']).step_by(2).collect();
    warning.rsplit_once("[-W").map_or_else(words, |(_, flag)| flag.to_owned())
}
