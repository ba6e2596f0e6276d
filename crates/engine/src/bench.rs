//! Everything that trials need beside their subject, opened before the first model call.

use std::cell::RefCell;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use pcr_check::cpp::Compiler;
use pcr_check::sandbox::{Limits, Policy};

use crate::config::Config;
use crate::recording::{Recorder, Replay};
use crate::store::{self, Store, Time};
use crate::subject::Subject;
use crate::{Error, Options, Result};

const DEFAULT_CONCURRENCY: u16 = 8;
const DEFAULT_EXPIRE_DAYS: u64 = 14;
const DAY: Time = 86_400_000_000;

pub struct Bench {
    pub store: Store,
    pub replay: Option<Replay>,
    pub recorder: Option<RefCell<Recorder>>,
    /// Present if a case runs code.
    pub compiler: Option<Compiler>,
    pub concurrency: usize,
    pub jobs: usize,
    pub max_calls: Option<usize>,
    pub started: Time,
    /// What was stored before this has expired, or `--fresh` rules it out.
    pub not_before: Time,
}

impl Bench {
    pub fn open(
        config: &Config,
        options: &Options,
        replay: Option<Replay>,
        subjects: &[Subject],
    ) -> Result<Self> {
        let recorder = options.record.as_deref().map(Recorder::open).transpose()?.map(RefCell::new);
        let folder = match std::env::var_os("PCR_STORE").filter(|folder| !folder.is_empty()) {
            Some(folder) => PathBuf::from(folder),
            None => config.folder.join(".pcr/store"),
        };
        let runs_code =
            subjects.iter().flat_map(|subject| &subject.cases).any(|case| case.runs_code());
        let compiler = runs_code.then(|| compiler(config, options, &folder)).transpose()?;

        let days = config.store.expire_days.map_or(DEFAULT_EXPIRE_DAYS, NonZero::get);
        let lifetime = if options.fresh {
            0
        } else {
            DAY.saturating_mul(days.try_into().unwrap_or(Time::MAX))
        };
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let concurrency = options.concurrency.or(config.model.concurrency.map(NonZero::get));
        let started = store::now();
        Ok(Self {
            store: Store::open(&folder)?,
            replay,
            recorder,
            compiler,
            concurrency: concurrency.unwrap_or(DEFAULT_CONCURRENCY).into(),
            jobs: options.jobs.map_or(cores, usize::from),
            max_calls: options.max_calls,
            started,
            not_before: started - lifetime,
        })
    }
}

fn compiler(config: &Config, options: &Options, store: &Path) -> Result<Compiler> {
    let check = &config.check;
    let limits = Limits {
        time: check.timeout.map_or(Limits::PROGRAM.time, |seconds| seconds.0),
        memory_bytes: check
            .memory_mib
            .map_or(Limits::PROGRAM.memory_bytes, |mib| u64::from(mib.get()) << 20),
        ..Limits::PROGRAM
    };
    let policy = Policy {
        confined: !options.unconfined,
        private: [".".into(), config.root(), store.into()]
            .into_iter()
            .chain(std::env::home_dir())
            .collect(),
        readable: check.read.iter().map(|path| config.root().join(path)).collect(),
        limits,
    };
    // A bare name is looked up on PATH.
    let named = check
        .compiler
        .as_ref()
        .map(|path| if path.iter().count() > 1 { config.root().join(path) } else { path.clone() });
    Compiler::find(named.as_deref(), policy).map_err(Error::Environment)
}
