//! Runs a reply's checks, building each distinct program only once.

use std::cell::Cell;

use pcr_check::cpp::{self, Compiler, Program, Toolchain};
use pcr_check::{assertion, unfinished};
use pcr_core::case::Case;
use pcr_core::digest::Digest;
use pcr_core::outcome::{Failure, FailureKind, Outcome, Unmeasured};
use pcr_core::reply::Reply;
use pcr_core::request::Settings;
use pcr_core::text::one_line;
use tokio::sync::{OnceCell, Semaphore};

use super::turns::Turns;
use crate::bench::Bench;

pub struct Checks<'a> {
    bench: &'a Bench,
    /// Started on first need, so that a gate that is wholly stored starts no process.
    toolchain: OnceCell<Result<Toolchain, String>>,
    permits: Semaphore,
    turns: Turns<Digest>,
    builds: Cell<usize>,
}

impl<'a> Checks<'a> {
    pub fn new(bench: &'a Bench) -> Self {
        let permits = Semaphore::new(bench.jobs);
        Self {
            bench,
            toolchain: OnceCell::new(),
            permits,
            turns: Turns::new(),
            builds: Cell::new(0),
        }
    }

    pub async fn ready(&self) -> Result<(), Unmeasured> {
        match &self.bench.compiler {
            Some(compiler) => self.toolchain(compiler).await.map(drop),
            None => Ok(()),
        }
    }

    async fn toolchain(&self, compiler: &Compiler) -> Result<&Toolchain, Unmeasured> {
        self.toolchain
            .get_or_init(|| Box::pin(compiler.start()))
            .await
            .as_ref()
            .map_err(Unmeasured::halt)
    }

    pub async fn check(
        &self,
        case: &Case,
        reply: &Reply,
        settings: &Settings,
    ) -> Result<Outcome, Unmeasured> {
        if let Some(failure) = unfinished(reply, settings) {
            return Ok(Outcome::Fail(failure));
        }
        let answer = reply.answer();
        let outcome = assertion::check(&case.assertions, answer)?;
        let Some(compiler) =
            self.bench.compiler.as_ref().filter(|_| outcome.passed() && case.runs_code())
        else {
            return Ok(outcome);
        };
        let Some(fix) = cpp::fix(case, answer) else {
            let message = format!("the reply is {:?}", one_line(answer, 80));
            return Ok(Outcome::Fail(Failure::new(FailureKind::NoCode, message)));
        };
        for program in Program::all(case, &fix) {
            let key = Digest::of([compiler.identity(), program.digest()]);
            let outcome =
                self.turns.take(key, self.stored_or_built(compiler, &program, key)).await?;
            if !outcome.passed() {
                return Ok(outcome);
            }
        }
        Ok(Outcome::Pass)
    }

    async fn stored_or_built(
        &self,
        compiler: &Compiler,
        program: &Program,
        key: Digest,
    ) -> Result<Outcome, Unmeasured> {
        if let Some(outcome) = self.bench.store.outcome(key, self.bench.not_before)? {
            return Ok(outcome);
        }
        let toolchain = self.toolchain(compiler).await?;
        let _permit = self.permits.acquire().await;
        let outcome = Box::pin(toolchain.check(program)).await?;
        self.builds.set(self.builds.get() + 1);
        self.bench.store.put_outcome(key, &outcome)?;
        Ok(outcome)
    }

    pub fn builds(&self) -> usize {
        self.builds.get()
    }
}
