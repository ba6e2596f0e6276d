//! Everything that trials need beside their subject, opened before the first model call.

use std::cell::{Cell, RefCell};
use std::num::NonZero;
use std::path::Path;
use std::rc::Rc;

use pcr_core::case::Case;
use pcr_core::result::{RunResult, Spent};

use crate::config::Config;
use crate::judges::Judges;
use crate::recording::{Note, Recorder, Replay};
use crate::shard::{self, Seal, Shard};
use crate::store::{self, Store, Time};
use crate::subject::{Slot, Subject};
use crate::workshop::Workshop;
use crate::{Error, Options, Result};

const DEFAULT_CONCURRENCY: u16 = 8;

pub struct Bench {
    pub store: Store,
    pub recorder: RefCell<Option<Recorder>>,
    pub workshop: Workshop,
    pub judges: Judges,
    pub replay: Option<Rc<Replay>>,
    pub shard: Option<Shard>,
    pub max_store_bytes: i64,
    pub spent: RefCell<Spent>,
    pub concurrency: usize,
    pub jobs: usize,
    pub max_calls: Option<usize>,
    pub max_cost: Option<f64>,
    pub dry_run: bool,
    pub keeps_replies: bool,
    /// After a signal, no further plan is started.
    pub is_interrupted: Cell<bool>,
    pub started: Time,
    /// What was stored before this has expired, or `--fresh` rules it out.
    pub not_before: Time,
}

impl Bench {
    pub fn open(
        config: &Config,
        options: &Options,
        cases: &[&Case],
        replay: Option<Rc<Replay>>,
    ) -> Result<Self> {
        let recorder = options
            .record
            .as_deref()
            .filter(|_| !options.dry_run)
            .map(Recorder::open)
            .transpose()?
            .into();

        let workshop = Workshop::open(config, options, cases)?;

        let lifetime = if options.fresh { 0 } else { store::days(config.store.expire_days.get()) };
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let concurrency = options.concurrency.or(config.model.concurrency.map(NonZero::get));
        let started = store::now();
        Ok(Self {
            store: Store::open(&config.store_folder())?,
            judges: Judges::default(),
            replay,
            shard: options.shard,
            max_store_bytes: config.store.max_bytes(),
            spent: RefCell::new(Spent { cost: Some(0.0), ..Spent::default() }),
            recorder,
            workshop,
            concurrency: concurrency.unwrap_or(DEFAULT_CONCURRENCY).into(),
            jobs: options.jobs.map_or(cores, usize::from),
            max_calls: options.max_calls,
            max_cost: options.max_cost,
            dry_run: options.dry_run,
            keeps_replies: options.keeps_replies,
            is_interrupted: Cell::new(false),
            started,
            not_before: started - lifetime,
        })
    }

    pub fn spent(&self) -> Spent {
        Spent {
            seconds: ((store::now() - self.started) / 1000) as f64 / 1000.0,
            ..self.spent.borrow().clone()
        }
    }

    /// Records the replies that `work` uses in another file than the user's.
    pub fn recording_to<T>(&self, path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let users = self.recorder.replace(Some(Recorder::open(path)?));
        let result = work();
        self.recorder.replace(users);
        result
    }

    /// Adds the result to the store's history. The verdict stands even if that fails.
    pub fn keep(&self, result: RunResult) -> RunResult {
        if !self.dry_run && self.shard.is_none() {
            let _ = self.store.put_run(&result);
        }
        let _ = self.store.keep_within(self.max_store_bytes, self.started);
        result
    }

    /// The cases that are this job's to run. With the shards' files, there must be one from each.
    pub fn share<'a>(&self, subjects: &'a [Subject], repeats: u32) -> Result<Vec<Slot<'a>>> {
        let seals =
            self.replay.as_ref().filter(|replay| !replay.seals.is_empty() && self.shard.is_none());
        if let Some(gap) =
            seals.and_then(|replay| shard::gap(&replay.seals, shard::job(subjects, repeats)))
        {
            return Err(Error::Environment(gap));
        }
        let mut slots = Slot::all(subjects);
        slots.retain(|&slot| self.shard.is_none_or(|shard| shard.holds(slot)));
        Ok(slots)
    }

    /// Marks a shard's recording as whole, unless there are `doubts`.
    pub fn seal(&self, subjects: &[Subject], repeats: u32, doubts: &[String]) -> Result<()> {
        match (self.shard, self.recorder.borrow_mut().as_mut()) {
            (Some(shard), Some(recorder)) if doubts.is_empty() => {
                recorder.note(Note::Shard(Seal::new(shard, subjects, repeats)))
            }
            _ => Ok(()),
        }
    }
}
