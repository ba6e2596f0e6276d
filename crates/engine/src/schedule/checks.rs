//! Runs the checks that take a process, building each distinct program only once.

use std::time::Duration;

use pcr_check::command::Given;
use pcr_check::sandbox::Sandbox;
use pcr_core::assertion::{CodeCheck, CommandCheck, Script};
use pcr_core::case::Case;
use pcr_core::digest::Digest;
use pcr_core::outcome::{FailureKind, Outcome, Unmeasured};
use pcr_core::text::one_line;
use pcr_process::script::Purpose;
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};

use super::turns::Turns;
use crate::bench::Bench;
use crate::recording::Note;
use crate::subject::{Build, Slot};

const SCRIPT_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Checks<'a> {
    pub bench: &'a Bench,
    /// A case to try each real build on.
    builds: Vec<(&'a Build, &'a Case)>,
    ready: OnceCell<Result<(), Unmeasured>>,
    permits: Semaphore,
    turns: Turns<Digest>,
}

async fn sandbox<'b>(build: &'b Build, case: &Case) -> Result<&'b Sandbox, Unmeasured> {
    let start = || Box::pin(build.project.start(case, case.target.as_deref().unwrap_or_default()));
    build.sandbox.get_or_init(start).await.as_ref().map_err(Unmeasured::halt)
}

impl<'a> Checks<'a> {
    pub fn new(bench: &'a Bench, slots: &[Slot<'a>]) -> Self {
        let built = slots.iter().filter(|slot| slot.case().target.is_some());
        let mut builds: Vec<_> =
            built.filter_map(|slot| Some((slot.subject.build.as_deref()?, slot.case()))).collect();
        builds.dedup_by(|a, b| std::ptr::eq(a.0, b.0));
        Self {
            bench,
            builds,
            ready: OnceCell::new(),
            permits: Semaphore::new(bench.jobs),
            turns: Turns::new(),
        }
    }

    /// Starts every toolchain that the checks need.
    pub async fn ready(&self) -> Result<(), Unmeasured> {
        // Made on the heap, as every trial would else have room for it.
        let start = async || {
            self.bench.workshop.start().await?;
            for (build, case) in &self.builds {
                sandbox(build, case).await?;
            }
            Ok(())
        };
        self.ready.get_or_init(|| Box::pin(start())).await.clone()
    }

    /// One of the case's code checks, or else its tests.
    pub async fn code(
        &self,
        case: &Case,
        answer: &str,
        check: Option<&CodeCheck>,
    ) -> Result<Outcome, Unmeasured> {
        let Some(fix) = pcr_check::code::fix(case, case.language(), answer) else {
            return Ok(Outcome::fail(
                FailureKind::NoCode,
                format!("the reply is {:?}", one_line(answer, 80)),
            ));
        };
        let kit = self.bench.workshop.kit(case);
        for job in kit.tools.jobs(case, &fix, check) {
            let build = async { kit.toolchain().await?.carry_out(&job, &self.permits).await };
            let outcome = self.once(kit.tools.key(&job), build).await?;
            if !outcome.passed() {
                return Ok(outcome);
            }
        }
        Ok(Outcome::Pass)
    }

    pub async fn command(
        &self,
        check: &CommandCheck,
        case: &Case,
        text: &str,
    ) -> Result<Outcome, Unmeasured> {
        let (shell, given) = (self.bench.workshop.shell(), Given::new(check, case, text));
        self.once(shell.key(&given), self.permitted(shell.check(&given))).await
    }

    /// What it returned or threw. It may read anything, so that is never stored.
    pub async fn script(
        &self,
        script: &Script,
        purpose: Purpose,
        arguments: Value,
    ) -> Result<Result<Value, String>, Unmeasured> {
        let call = self.bench.workshop.interpreters.call(script, purpose, Some(arguments));
        let slow =
            |_| Unmeasured::once(format!("a script took over {} s", SCRIPT_TIMEOUT.as_secs()));
        let ended =
            self.permitted(async { tokio::time::timeout(SCRIPT_TIMEOUT, call).await }).await;
        let secrets = &self.bench.workshop.secrets;
        let returned =
            ended.map_err(slow)?.map_err(|cause| Unmeasured::once(secrets.scrub_error(&cause)))?;
        let masked = |value: Value| {
            serde_json::from_str(&secrets.scrub(value.to_string())).unwrap_or_default()
        };
        Ok(returned.map(masked).map_err(|thrown| secrets.scrub_error(&thrown)))
    }

    pub async fn in_project(&self, slot: Slot<'_>, answer: &str) -> Result<Outcome, Unmeasured> {
        let case = slot.case();
        let (Some(build), Some(target)) = (&slot.subject.build, &case.target) else {
            return Ok(Outcome::Pass);
        };
        let content = match build.project.patched(case, target, answer)? {
            Ok(content) => content,
            Err(failure) => return Ok(Outcome::Fail(failure)),
        };
        let run = async {
            build.project.check(sandbox(build, case).await?, case, target, &content).await
        };
        self.once(build.project.key(case, target, &content), self.permitted(run)).await
    }

    async fn permitted<T>(&self, work: impl Future<Output = T>) -> T {
        let _permit = self.permits.acquire().await;
        work.await
    }

    async fn once(
        &self,
        key: Digest,
        build: impl Future<Output = Result<Outcome, Unmeasured>>,
    ) -> Result<Outcome, Unmeasured> {
        let Bench { store, replay, not_before, .. } = self.bench;
        let stored_or_built = async {
            let from_shard = replay.as_ref().and_then(|replay| replay.outcome(key));
            if let Some(outcome) = from_shard.or(store.outcome(key, *not_before)?) {
                return Ok(outcome);
            }
            let outcome = build.await?;
            self.bench.spent.borrow_mut().builds += 1;
            store.put_outcome(key, &outcome).map(|()| outcome).map_err(Unmeasured::from)
        };
        let outcome = self.turns.take(key, stored_or_built).await?;
        if let Some(recorder) =
            self.bench.recorder.borrow_mut().as_mut().filter(|_| self.bench.shard.is_some())
        {
            recorder.note(Note::Outcome(key, outcome.clone()))?;
        }
        Ok(outcome)
    }
}
