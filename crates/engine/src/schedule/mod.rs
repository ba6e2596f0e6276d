//! The one scheduler: it carries out a plan, overlapping model calls with checks.
//!
//! It runs on one thread. The waiting is done by servers and child processes.

mod checks;
mod notes;
mod replies;
mod turns;
mod versions;

use std::cell::{Ref, RefCell};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use pcr_core::outcome::{Outcome, Unmeasured};
use pcr_core::plan::{Draw, Plan, Side};
use pcr_core::reply::Reply;
use pcr_core::result::Spent;
use tokio::signal::unix::{SignalKind, signal};

use crate::bench::Bench;
use crate::subject::Slot;
use crate::{Error, Event, Result, store};
use checks::Checks;
pub use notes::Notes;
use replies::Replies;

/// Replies that may wait for a check before calls are held back. It bounds memory.
const BACKLOG: usize = 256;

pub struct Scheduler<'a> {
    pub bench: &'a Bench,
    pub slots: &'a [Slot<'a>],
    events: &'a dyn Fn(Event),
    replies: Replies<'a>,
    checks: Checks<'a>,
    notes: RefCell<Vec<Notes>>,
}

impl From<Error> for Unmeasured {
    fn from(error: Error) -> Self {
        Self::halt(error.to_string())
    }
}

impl<'a> Scheduler<'a> {
    pub fn new(bench: &'a Bench, slots: &'a [Slot<'a>], events: &'a dyn Fn(Event)) -> Self {
        let (replies, checks) = (Replies::new(bench, events), Checks::new(bench, slots));
        Self { bench, slots, events, replies, checks, notes: RefCell::default() }
    }

    /// Returns the plan as far as it got. An interrupt leaves its open cases unmeasured.
    pub fn carry_out<P: Plan>(&self, new_plan: impl Fn() -> P) -> Result<P> {
        let failed = |error| Error::Environment(format!("cannot start the scheduler: {error}"));
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let mut plan = new_plan();
        self.notes.replace(vec![Notes::default(); self.slots.len()]);
        let work = async {
            while !self.pass(&mut plan).await {
                plan = new_plan();
                self.notes.borrow_mut().fill(Notes::default());
            }
        };
        // Children lead their own groups and miss the terminal's signals. Dropping `work` kills them.
        let finished = runtime.block_on(async {
            let mut interrupt = signal(SignalKind::interrupt())?;
            let mut terminate = signal(SignalKind::terminate())?;
            tokio::select! {
                biased;
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                () = work => {}
            }
            Ok(())
        });
        runtime.shutdown_background();
        finished.map(|()| plan).map_err(failed)
    }

    /// False if the plan must start again, because it has compared two versions of a model.
    async fn pass(&self, plan: &mut impl Plan) -> bool {
        let (mut under_way, mut finished) = (FuturesUnordered::new(), 0);
        loop {
            while under_way.len() < self.bench.concurrency + self.bench.jobs + BACKLOG
                && let Some(draw) = plan.next()
            {
                under_way.push(async move { (draw, self.trial(draw).await) });
            }
            (self.events)(Event::Progress {
                finished,
                planned: plan.planned(),
                calls: self.replies.calls(),
            });
            let Some((draw, result)) = under_way.next().await else { return true };
            finished += 1;
            plan.record(draw, result.as_ref().ok().map(Outcome::passed));
            if let Err(Unmeasured { cause, halts: true }) = &result {
                self.replies.halt(cause);
            }
            self.notes.borrow_mut()[draw.case].add(draw, result);
            if under_way.is_empty() && self.replies.retire_old_versions() {
                return false;
            }
        }
    }

    /// The candidate passes an edited case's earlier version if it passes either version.
    async fn trial(&self, draw: Draw) -> Result<Outcome, Unmeasured> {
        let slot = self.slots[draw.case];
        let outcome = self.check(slot, draw).await?;
        let Some(successor) =
            slot.successor().filter(|_| draw.side == Side::Candidate && !outcome.passed())
        else {
            return Ok(outcome);
        };
        let outcome = Box::pin(self.check(successor, draw)).await?;
        self.notes.borrow_mut()[draw.case].passed_only_as_edited += u32::from(outcome.passed());
        Ok(outcome)
    }

    async fn check(&self, slot: Slot<'_>, draw: Draw) -> Result<Outcome, Unmeasured> {
        let reply = self.replies.get(slot, draw, self.checks.ready()).await?;
        self.checks.check(slot, &reply, &slot.subject.side(draw.side).model.label.settings).await
    }

    pub fn notes(&self, case: usize) -> Ref<'_, Notes> {
        Ref::map(self.notes.borrow(), |notes| &notes[case])
    }

    /// A reply that a finished trial used.
    pub fn reply(&self, draw: Draw) -> Option<Reply> {
        self.replies.again(self.slots[draw.case], draw)
    }

    pub fn spent(&self) -> Spent {
        let seconds = ((store::now() - self.bench.started) / 1000) as f64 / 1000.0;
        Spent { builds: self.checks.builds(), seconds, ..self.replies.spent() }
    }
}
