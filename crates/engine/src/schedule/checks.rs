//! Runs a reply's checks, building each distinct program only once.

use pcr_check::cpp::{self, Compiler, Program, Toolchain};
use pcr_check::sandbox::Sandbox;
use pcr_check::{assertion, unfinished};
use pcr_core::case::Case;
use pcr_core::digest::Digest;
use pcr_core::outcome::{Failure, FailureKind, Outcome, Unmeasured};
use pcr_core::reply::Reply;
use pcr_core::request::Settings;
use pcr_core::text::one_line;
use tokio::sync::Semaphore;

use super::turns::Turns;
use crate::bench::Bench;
use crate::subject::{Build, Slot};

pub struct Checks<'a> {
    bench: &'a Bench,
    /// A case to try each real build on.
    builds: Vec<(&'a Build, &'a Case)>,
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
        Self { bench, builds, permits: Semaphore::new(bench.jobs), turns: Turns::new() }
    }

    /// Starts every toolchain that the checks need.
    pub async fn ready(&self) -> Result<(), Unmeasured> {
        if let Some(compiler) = &self.bench.compiler {
            self.toolchain(compiler).await?;
        }
        for (build, case) in &self.builds {
            sandbox(build, case).await?;
        }
        Ok(())
    }

    async fn toolchain(&self, compiler: &Compiler) -> Result<&'a Toolchain, Unmeasured> {
        self.bench
            .toolchain
            .get_or_init(|| Box::pin(compiler.start()))
            .await
            .as_ref()
            .map_err(Unmeasured::halt)
    }

    /// The cheapest checks come first, and the first failure is the outcome.
    pub async fn check(
        &self,
        slot: Slot<'_>,
        reply: &Reply,
        settings: &Settings,
    ) -> Result<Outcome, Unmeasured> {
        if let Some(failure) = unfinished(slot.case(), reply, settings) {
            return Ok(Outcome::Fail(failure));
        }
        let outcome = self.check_alone(slot.case(), reply).await?;
        if outcome.passed() && slot.case().target.is_some() {
            return Box::pin(self.check_in_project(slot, reply.answer())).await;
        }
        Ok(outcome)
    }

    /// The case's own checks, without a real build.
    pub async fn check_alone(&self, case: &Case, reply: &Reply) -> Result<Outcome, Unmeasured> {
        let outcome = assertion::check(case, reply)?;
        match self.bench.compiler.as_ref().filter(|_| outcome.passed() && case.runs_code()) {
            Some(compiler) => Box::pin(self.check_code(compiler, case, reply.answer())).await,
            None => Ok(outcome),
        }
    }

    async fn check_code(
        &self,
        compiler: &Compiler,
        case: &Case,
        answer: &str,
    ) -> Result<Outcome, Unmeasured> {
        let Some(fix) = cpp::fix(case, answer) else {
            let message = format!("the reply is {:?}", one_line(answer, 80));
            return Ok(Outcome::Fail(Failure::new(FailureKind::NoCode, message)));
        };
        for program in Program::all(case, &fix) {
            let build = async { self.toolchain(compiler).await?.check(&program).await };
            let outcome =
                self.once(Digest::of([compiler.identity(), program.digest()]), build).await?;
            if !outcome.passed() {
                return Ok(outcome);
            }
        }
        Ok(Outcome::Pass)
    }

    async fn check_in_project(&self, slot: Slot<'_>, answer: &str) -> Result<Outcome, Unmeasured> {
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
        self.once(build.project.key(case, target, &content), run).await
    }

    async fn once(
        &self,
        key: Digest,
        build: impl Future<Output = Result<Outcome, Unmeasured>>,
    ) -> Result<Outcome, Unmeasured> {
        let stored_or_built = async {
            if let Some(outcome) = self.bench.store.outcome(key, self.bench.not_before)? {
                return Ok(outcome);
            }
            let _permit = self.permits.acquire().await;
            let outcome = build.await?;
            self.bench.spent.borrow_mut().builds += 1;
            self.bench.store.put_outcome(key, &outcome)?;
            Ok(outcome)
        };
        self.turns.take(key, stored_or_built).await
    }
}
