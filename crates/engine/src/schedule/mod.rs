//! The one scheduler: it carries out a plan, overlapping model calls with checks.
//!
//! It runs on one thread. The waiting is done by servers and child processes.

mod checks;
mod interrupt;
mod marks;
mod notes;
mod replies;
mod throttle;
mod turns;
mod versions;

use std::cell::{Ref, RefCell};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use pcr_check::assertion::Answered;
use pcr_core::drift::Handling;
use pcr_core::outcome::{Outcome, Unmeasured};
use pcr_core::plan::{Draw, Observation, Plan, Side};
use pcr_core::reply::Reply;
use pcr_core::usage::{self, Meter};

use crate::bench::Bench;
use crate::subject::{Slot, Version};
use crate::{Error, Event, Result};
pub use checks::Checks;
pub use interrupt::until_interrupted;
pub use marks::Marker;
use marks::Trial;
pub use notes::Notes;
use replies::{Ask, Replies};

/// Replies that may wait for a check before calls are held back. It bounds memory.
pub const BACKLOG: usize = 256;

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
        let mut plan = new_plan();
        self.notes.replace(vec![Notes::default(); self.slots.len()]);
        let work = async {
            while !self.pass(&mut plan).await {
                plan = new_plan();
                self.notes.borrow_mut().fill(Notes::default());
            }
        };
        let finished =
            (!self.bench.is_interrupted.get()).then(|| until_interrupted(work)).transpose()?;
        self.bench.is_interrupted.set(finished.flatten().is_none());
        Ok(plan)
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
            // Stored trials never wait, and a signal is heard only between waits.
            tokio::task::coop::consume_budget().await;
            plan.record(
                draw,
                result.as_ref().ok().map(|(outcome, handling)| Observation {
                    passed: outcome.passed(),
                    handling: handling.clone(),
                }),
            );
            if let Err(Unmeasured { cause, halts: true }) = &result {
                self.replies.halt(cause);
            }
            self.notes.borrow_mut()[draw.case].add(draw, result.map(|(outcome, _)| outcome));
            if under_way.is_empty() && self.replies.retire_old_versions() {
                return false;
            }
        }
    }

    /// The outcome, and the reply's error handling where there is a baseline to compare it with.
    async fn trial(&self, draw: Draw) -> Result<(Outcome, Option<Handling>), Unmeasured> {
        let slot = self.slots[draw.case];
        let (outcome, reply) = self.check(slot, draw).await?;
        self.notes.borrow_mut()[draw.case]
            .measure(draw, Meter::of(&reply, slot.subject.side(draw.side).model.prices));
        let Some(successor) = slot.successor() else {
            return Ok((
                outcome,
                slot.has_baseline().then(|| pcr_check::handling(slot.case(), &reply)).flatten(),
            ));
        };
        // The candidate passes an edited case's earlier version if it passes either version, but it
        // does not get the earlier provider's transform.
        let transform = |slot: Slot| slot.case().promptfoo.as_ref()?.provider_transform;
        if draw.side == Side::Baseline
            || (outcome.passed() && transform(slot) == transform(successor))
        {
            return Ok((outcome, None));
        }
        let (outcome, _) = Box::pin(self.check(successor, draw)).await?;
        self.notes.borrow_mut()[draw.case].passed_only_as_edited += u32::from(outcome.passed());
        Ok((outcome, None))
    }

    async fn check(&self, slot: Slot<'_>, draw: Draw) -> Result<(Outcome, Reply), Unmeasured> {
        let (Version { prompt, model, .. }, asked) =
            (slot.subject.side(draw.side), slot.asked(draw.side));
        let (case, request) =
            (slot.case(), &|| model.request(prompt, &slot.subject.cases[asked.input]));
        let ask = Ask {
            model,
            case: (draw.case, &case.id),
            digest: asked.digest,
            sample: draw.sample,
            request,
            refuse: &|_| None,
        };
        let reply = self.replies.get(ask, self.checks.ready()).await;
        if reply.is_err() && self.bench.dry_run {
            self.bench
                .judges
                .costs(case)
                .for_each(|cost| (self.events)(Event::WouldJudge { cost }));
        }
        let reply = reply?;
        let settings = &model.label.settings;
        if let Some(failure) = pcr_check::unfinished(case, &reply, settings) {
            return Ok((Outcome::Fail(failure), reply));
        }
        let given =
            Answered { case, reply: &reply, settings, cost: usage::cost(&reply, model.prices) };
        let shows_reasoning = prompt.asks_for_reasoning;
        let trial = Some(Trial { replies: &self.replies, draw, request, shows_reasoning });
        let mut outcome = Marker { checks: &self.checks, given, trial }.outcome().await?;
        if outcome.passed() && case.target.is_some() {
            outcome = Box::pin(self.checks.in_project(slot, reply.answer())).await?;
        }
        Ok((outcome, reply))
    }

    pub fn notes(&self, case: usize) -> Ref<'_, Notes> {
        Ref::map(self.notes.borrow(), |notes| &notes[case])
    }

    /// A reply that a finished trial used.
    pub fn reply(&self, draw: Draw) -> Option<Reply> {
        self.replies.again(self.slots[draw.case], draw)
    }
}
