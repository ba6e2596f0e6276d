//! Gets a trial's reply: from the recording, the store or, last, the model.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::{Duration, Instant};

use pcr_core::digest::Digest;
use pcr_core::outcome::Unmeasured;
use pcr_core::plan::Draw;
use pcr_core::reply::{Finish, Reply};
use pcr_core::request::Request;
use pcr_core::usage;
use pcr_model::{CallError, Fault};
use tokio::sync::Mutex;

use super::throttle::Throttle;
use super::turns::Turns;
use super::versions::Versions;
use crate::Event;
use crate::bench::Bench;
use crate::recording::Line;
use crate::responder::{Origin, Responder};
use crate::store::{ReplyKey, Stored};
use crate::subject::Slot;

/// After this many cases in a row have used up their retries, the provider is taken to be down.
const CASES_BEFORE_GIVING_UP: usize = 16;
/// Half as many do once they have taken this long, as under a rate limit they go one at a time.
const LONG_SILENCE: Duration = Duration::from_secs(30);

const NOT_RECORDED: &str = "the recording lacks a reply that is needed. Record again with these prompts, cases and repeats";

/// One reply that a trial needs, from the model under test or from a judge.
#[derive(Clone, Copy)]
pub struct Ask<'a> {
    pub model: &'a Responder,
    /// Its number in the plan, and its id.
    pub case: (usize, &'a str),
    pub digest: Digest,
    pub sample: u32,
    pub request: &'a dyn Fn() -> crate::Result<Request>,
    /// Why a new reply is of no use. That is an error, so it is not stored.
    pub refuse: &'a dyn Fn(&Reply) -> Option<String>,
}

pub struct Replies<'a> {
    bench: &'a Bench,
    events: &'a dyn Fn(Event),
    throttle: Throttle,
    /// The dearest call so far, and the calls under way.
    dearest: Cell<Option<f64>>,
    under_way: Cell<u32>,
    /// Under a cost limit, calls go one at a time until a price is known.
    first_call: Mutex<()>,
    turns: Turns<ReplyKey>,
    versions: RefCell<Versions>,
    answered: Cell<usize>,
    lost_in_a_row: Cell<usize>,
    last_answer: Cell<Instant>,
    /// Cases that have had an error, and on which more calls would be wasted.
    lost: RefCell<HashMap<usize, String>>,
    /// Why no more calls are made. Stored replies are still used.
    halted: RefCell<Option<String>>,
}

impl<'a> Replies<'a> {
    pub fn new(bench: &'a Bench, events: &'a dyn Fn(Event)) -> Self {
        Self {
            bench,
            events,
            throttle: Throttle::new(bench.concurrency),
            dearest: Cell::default(),
            under_way: Cell::default(),
            first_call: Mutex::default(),
            turns: Turns::new(),
            versions: RefCell::default(),
            answered: Cell::default(),
            lost_in_a_row: Cell::default(),
            last_answer: Instant::now().into(),
            lost: RefCell::default(),
            halted: RefCell::default(),
        }
    }

    /// No call is made before `ready` has shown that its reply can be checked.
    pub async fn get(
        &self,
        ask: Ask<'_>,
        ready: impl Future<Output = Result<(), Unmeasured>>,
    ) -> Result<Reply, Unmeasured> {
        let Ask { model, digest, sample, .. } = ask;
        let reply = match &model.origin {
            Origin::Recorded(replay) => {
                let reply = replay
                    .reply(&model.label, digest, sample)?
                    .ok_or_else(|| Unmeasured::once(NOT_RECORDED))?;
                self.bench.spent.borrow_mut().replayed += 1;
                reply
            }
            Origin::Live(_) => {
                let key = ReplyKey::new(model.identity, digest, sample);
                self.turns.take(key, self.stored_or_new(key, ask, ready)).await?
            }
        };
        if let Some(recorder) = self.bench.recorder.borrow_mut().as_mut() {
            recorder.add(&Line::new(&model.label, ask.case.1, digest, sample, &reply))?;
        }
        Ok(reply)
    }

    pub fn again(&self, slot: Slot, draw: Draw) -> Option<Reply> {
        let version = slot.subject.side(draw.side);
        match &version.model.origin {
            Origin::Recorded(replay) => replay
                .reply(&version.model.label, slot.asked(draw.side).digest, draw.sample)
                .ok()?,
            Origin::Live(_) => {
                Some(self.bench.store.reply(slot.key(draw.side, draw.sample)).ok()??.reply)
            }
        }
    }

    async fn stored_or_new(
        &self,
        key: ReplyKey,
        ask: Ask<'_>,
        ready: impl Future<Output = Result<(), Unmeasured>>,
    ) -> Result<Reply, Unmeasured> {
        let model = ask.model.identity;
        let stored = match self.bench.store.reply(key)? {
            Some(stored)
                if stored.created >= self.bench.not_before
                    && !self.versions.borrow().is_retired(model, &stored) =>
            {
                self.bench.spent.borrow_mut().reused +=
                    usize::from(stored.created < self.bench.started);
                stored
            }
            outdated => {
                ready.await?;
                // Boxed, so that the many trials that make no call stay small.
                let reply = Box::pin(self.throttle.run(self.call(ask))).await?;
                (ask.refuse)(&reply).map_or(Ok(()), |cause| Err(Unmeasured::once(cause)))?;
                let stored = Stored { reply, created: self.bench.started };
                self.bench.store.put_reply(key, stored, outdated.map(|stored| stored.created))?
            }
        };
        self.versions.borrow_mut().see(model, &stored);
        Ok(stored.reply)
    }

    async fn call(&self, ask: Ask<'_>) -> Result<Reply, Unmeasured> {
        let first =
            if self.bench.max_cost.is_some() { Some(self.first_call.lock().await) } else { None };
        let _first = first.filter(|_| self.dearest.get().is_none());
        let obstacle = || {
            self.lost.borrow().get(&ask.case.0).cloned().or_else(|| self.halted.borrow().clone())
        };
        if let Some(cause) = obstacle() {
            return Err(Unmeasured::once(cause));
        }
        if let Some(budget) = self.bench.max_calls.filter(|&budget| self.calls() >= budget) {
            return Err(Unmeasured::once(format!("the budget is spent (`--max-calls {budget}`)")));
        }
        let Origin::Live(model) = &ask.model.origin else {
            unreachable!("a recording is never called")
        };
        let request = (ask.request)()?;
        if self.bench.dry_run {
            let body = model.body(&request, ask.sample);
            let cost = ask.model.prices.map(|prices| prices.guess(body.to_string().len(), 0));
            (self.events)(Event::WouldCall {
                case: ask.case.1,
                sample: ask.sample,
                body: &body,
                cost,
            });
            return Err(Unmeasured::once("this is a dry run"));
        }
        if let Some(cause) = self.over_budget() {
            return Err(Unmeasured::once(cause));
        }
        self.bench.spent.borrow_mut().calls += 1;

        let answered_before = self.answered.get();
        let retry = |error: &CallError, wait| {
            if error.is_overload {
                self.throttle.back_off();
            }
            let goes_on =
                obstacle().is_none() && (error.billed.is_none() || self.over_budget().is_none());
            if goes_on {
                self.charge_for(ask.model, error);
                (self.events)(Event::Retrying { cause: &error.message, wait });
            }
            goes_on
        };
        self.under_way.update(|calls| calls + 1);
        let result = model.call(&request, ask.sample, retry).await;
        self.under_way.update(|calls| calls - 1);
        match result {
            Ok(reply) => {
                self.charge(ask.model, &reply);
                self.throttle.recover();
                self.answered.set(self.answered.get() + 1);
                self.lost_in_a_row.set(0);
                self.last_answer.set(Instant::now());
                Ok(reply)
            }
            Err(error) => {
                self.charge_for(ask.model, &error);
                Err(self.lose(ask.case.0, error, self.answered.get() == answered_before))
            }
        }
    }

    /// An error that names no usage is taken to be free.
    fn charge_for(&self, model: &Responder, error: &CallError) {
        let billed = error.billed.iter().filter(|reply| usage::cost(reply, model.prices).is_some());
        billed.for_each(|reply| self.charge(model, reply));
    }

    fn charge(&self, model: &Responder, reply: &Reply) {
        let (cost, mut spent) = (usage::cost(reply, model.prices), self.bench.spent.borrow_mut());
        spent.cost = spent.cost.zip(cost).map(|(sum, cost)| sum + cost);
        // A prompt that was blocked says nothing of what a reply costs.
        let cost =
            cost.filter(|_| reply.finish != Finish::Refused || reply.output_tokens > Some(0));
        self.dearest.update(|dearest| dearest.into_iter().chain(cost).reduce(f64::max));
    }

    /// Why `--max-cost` allows no further call, if it does not.
    fn over_budget(&self) -> Option<String> {
        let limit = self.bench.max_cost?;
        let committed = f64::from(self.under_way.get() + 1) * self.dearest.get().unwrap_or(0.0);
        match self.bench.spent.borrow().cost {
            Some(spent) if spent + committed <= limit && limit > 0.0 => None,
            Some(_) => Some(format!("the budget is spent (`--max-cost {limit}`)")),
            None => Some("the provider reports no usage, so `--max-cost` cannot be kept".into()),
        }
    }

    /// Keeps a dead provider from costing every case its full round of retries.
    fn lose(
        &self,
        case: usize,
        CallError { fault, message, .. }: CallError,
        all_quiet: bool,
    ) -> Unmeasured {
        let is_new = self.lost.borrow_mut().insert(case, message.clone()).is_none();
        let halts = match fault {
            Fault::EveryRequest => true,
            Fault::Setting => self.answered.get() == 0,
            Fault::Unreachable | Fault::Silent => all_quiet,
            Fault::Passing(_) => {
                self.lost_in_a_row.set(self.lost_in_a_row.get() + usize::from(is_new));
                let share = if self.last_answer.get().elapsed() > LONG_SILENCE { 2 } else { 1 };
                self.lost_in_a_row.get() >= CASES_BEFORE_GIVING_UP / share
            }
            Fault::ThisRequest => false,
        };
        if halts {
            self.halt(&message);
        }
        Unmeasured { cause: message, halts }
    }

    pub fn halt(&self, cause: &str) {
        self.halted.borrow_mut().get_or_insert_with(|| cause.to_owned());
    }

    /// Whether any version was retired, so that its replies must be sampled again.
    pub fn retire_old_versions(&self) -> bool {
        let old = self.versions.borrow_mut().retire(self.bench.started);
        let mut spent = self.bench.spent.borrow_mut();
        for version in &old {
            (self.events)(Event::Superseded { version });
            spent.superseded.push(version.clone());
            spent.reused = 0;
        }
        !old.is_empty()
    }

    pub fn calls(&self) -> usize {
        self.bench.spent.borrow().calls
    }
}
