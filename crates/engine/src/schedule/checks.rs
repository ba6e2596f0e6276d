//! Runs a reply's checks, building each distinct program only once.

use std::cell::Cell;
use std::collections::HashMap;

use pcr_check::cpp::{self, Compiler, Program, Toolchain};
use pcr_check::sandbox::Sandbox;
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
use crate::subject::Slot;

struct Tools<'a> {
    toolchain: Option<Toolchain>,
    /// For each subject that has a real build.
    sandboxes: HashMap<&'a str, Sandbox>,
}

pub struct Checks<'a> {
    bench: &'a Bench,
    slots: &'a [Slot<'a>],
    /// Started on first need, so that a gate that is wholly stored starts no process.
    tools: OnceCell<Result<Tools<'a>, String>>,
    permits: Semaphore,
    turns: Turns<Digest>,
    builds: Cell<usize>,
}

impl<'a> Checks<'a> {
    pub fn new(bench: &'a Bench, slots: &'a [Slot<'a>]) -> Self {
        let permits = Semaphore::new(bench.jobs);
        Self {
            bench,
            slots,
            tools: OnceCell::new(),
            permits,
            turns: Turns::new(),
            builds: Cell::new(0),
        }
    }

    pub async fn ready(&self) -> Result<(), Unmeasured> {
        self.tools().await.map(drop)
    }

    async fn tools(&self) -> Result<&Tools<'a>, Unmeasured> {
        self.tools.get_or_init(|| Box::pin(self.start())).await.as_ref().map_err(Unmeasured::halt)
    }

    async fn start(&self) -> Result<Tools<'a>, String> {
        let mut tools = Tools { toolchain: None, sandboxes: HashMap::new() };
        if let Some(compiler) = &self.bench.compiler {
            tools.toolchain = Some(compiler.start().await?);
        }
        for slot in self.slots {
            if let (Some(project), Some(target)) = (&slot.subject.project, &slot.case().target)
                && !tools.sandboxes.contains_key(slot.subject.name.as_str())
            {
                tools
                    .sandboxes
                    .insert(&slot.subject.name, project.start(slot.case(), target).await?);
            }
        }
        Ok(tools)
    }

    /// The cheapest checks come first, and the first failure is the outcome.
    pub async fn check(
        &self,
        slot: Slot<'_>,
        reply: &Reply,
        settings: &Settings,
    ) -> Result<Outcome, Unmeasured> {
        if let Some(failure) = unfinished(reply, settings) {
            return Ok(Outcome::Fail(failure));
        }
        let (case, answer) = (slot.case(), reply.answer());
        let mut outcome = assertion::check(&case.assertions, answer)?;
        if let Some(compiler) =
            self.bench.compiler.as_ref().filter(|_| outcome.passed() && case.runs_code())
        {
            outcome = Box::pin(self.check_code(compiler, case, answer)).await?;
        }
        if outcome.passed() && case.target.is_some() {
            outcome = Box::pin(self.check_in_project(slot, answer)).await?;
        }
        Ok(outcome)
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
            let build = async |tools: &Tools| {
                tools.toolchain.as_ref().expect("there is a compiler").check(&program).await
            };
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
        let (Some(project), Some(target)) = (&slot.subject.project, &case.target) else {
            return Ok(Outcome::Pass);
        };
        let content = match project.patched(case, target, answer)? {
            Ok(content) => content,
            Err(failure) => return Ok(Outcome::Fail(failure)),
        };
        let build = async |tools: &Tools| {
            project
                .check(&tools.sandboxes[slot.subject.name.as_str()], case, target, &content)
                .await
        };
        self.once(project.key(case, target, &content), build).await
    }

    async fn once(
        &self,
        key: Digest,
        build: impl AsyncFnOnce(&Tools) -> Result<Outcome, Unmeasured>,
    ) -> Result<Outcome, Unmeasured> {
        let stored_or_built = async {
            if let Some(outcome) = self.bench.store.outcome(key, self.bench.not_before)? {
                return Ok(outcome);
            }
            let tools = self.tools().await?;
            let _permit = self.permits.acquire().await;
            let outcome = Box::pin(build(tools)).await?;
            self.builds.set(self.builds.get() + 1);
            self.bench.store.put_outcome(key, &outcome)?;
            Ok(outcome)
        };
        self.turns.take(key, stored_or_built).await
    }

    pub fn builds(&self) -> usize {
        self.builds.get()
    }
}
