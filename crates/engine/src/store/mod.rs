//! The SQLite store of replies, check outcomes and runs. Several processes may share it.

mod prune;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pcr_core::change::Evidence;
use pcr_core::digest::Digest;
use pcr_core::findings::{Covered, Culprit};
use pcr_core::outcome::Outcome;
use pcr_core::plan::Count;
use pcr_core::reply::Reply;
use pcr_core::result::{Command, RunResult};
use rusqlite::{
    Connection, OptionalExtension, Params, Row, Transaction, TransactionBehavior, params,
};
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};
pub use prune::Contents;

const KEPT_RUNS: i64 = 200;

/// Append only: a store's format version is the number of these that it has had.
const MIGRATIONS: &[M] = &[
    M::up(include_str!("migrations/1.sql")),
    M::up(include_str!("migrations/2.sql")),
    M::up(include_str!("migrations/3.sql")),
    M::up(include_str!("migrations/4.sql")),
];

/// Microseconds since 1970.
pub type Time = i64;

pub fn days(days: u64) -> Time {
    days.try_into().unwrap_or(Time::MAX).saturating_mul(86_400_000_000)
}

pub fn now() -> Time {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as Time
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ReplyKey {
    /// Of the model, its settings and the messages.
    pub request: Digest,
    pub sample: u32,
}

impl ReplyKey {
    pub fn new(model: Digest, messages: Digest, sample: u32) -> Self {
        Self { request: Digest::of([model, messages]), sample }
    }
}

pub struct Stored {
    pub reply: Reply,
    /// When the run that asked for it started.
    pub created: Time,
}

pub struct Store {
    connection: Connection,
    folder: PathBuf,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let failed = |error: &dyn std::error::Error| unusable(folder, error);
        fs::create_dir_all(folder).map_err(|error| failed(&error))?;
        // SQLite does not wait for a rival while it switches to its write-ahead log.
        let lock =
            File::create(folder.join("store.lock")).and_then(|file| file.lock().map(|()| file));
        let _lock = lock.map_err(|error| failed(&error))?;
        let ignore = folder.join(".gitignore");
        if !ignore.exists() {
            fs::write(ignore, "/.gitignore\n/store.*\n").map_err(|error| failed(&error))?;
        }
        // SQLite would leave read-only files of its own beside it.
        if fs::metadata(folder.join("store.sqlite")).is_ok_and(|file| file.permissions().readonly())
        {
            return Err(failed(&std::io::Error::other("store.sqlite is read-only")));
        }
        let mut connection =
            connect(&folder.join("store.sqlite")).map_err(|error| failed(&error))?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut connection).map_err(
            |error| match error {
                rusqlite_migration::Error::MigrationDefinition(
                    MigrationDefinitionError::DatabaseTooFarAhead,
                ) => Error::Environment(format!(
                    "the store in {} is from a newer pcr. Upgrade pcr.",
                    folder.display()
                )),
                error => failed(&error),
            },
        )?;
        let store = Self { connection, folder: folder.to_owned() };
        // A store that cannot be written must be found before a call is paid for.
        store.execute("DELETE FROM runs WHERE FALSE", [])?;
        Ok(store)
    }

    pub fn reply(&self, key: ReplyKey) -> Result<Option<Stored>> {
        let query = "SELECT reply, created FROM replies WHERE request = ? AND sample = ?";
        self.one(query, params![key.request.0, key.sample], |row| {
            Ok(Stored { reply: json(row)?, created: row.get(1)? })
        })
    }

    /// Stores the reply in place of the one created at `replaces`. If another process got there
    /// first, its reply stands and is returned, so that both reach the verdict that a rerun will.
    pub fn put_reply(
        &self,
        key: ReplyKey,
        stored: Stored,
        replaces: Option<Time>,
    ) -> Result<Stored> {
        let statement = "INSERT INTO replies VALUES (?1, ?2, ?3, ?4)
                         ON CONFLICT DO UPDATE SET created = ?3, reply = ?4 WHERE created = ?5";
        let Stored { reply, created } = &stored;
        let changed = self.execute(
            statement,
            params![key.request.0, key.sample, created, text(reply), replaces],
        )?;
        let theirs = if changed == 0 { self.reply(key)? } else { None };
        Ok(theirs.unwrap_or(stored))
    }

    pub fn outcome(&self, program: Digest, not_before: Time) -> Result<Option<Outcome>> {
        self.one(
            "SELECT outcome FROM outcomes WHERE program = ? AND created >= ?",
            params![program.0, not_before],
            json,
        )
    }

    pub fn put_outcome(&self, program: Digest, outcome: &Outcome) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO outcomes VALUES (?, ?, ?)",
            params![program.0, now(), text(outcome)],
        )
        .map(drop)
    }

    /// What each gate of this prompt in a repository found, whether or not a change was open.
    pub fn evidence(&self, prompt: &str) -> Result<Vec<Evidence>> {
        self.all("SELECT evidence FROM evidence WHERE prompt = ?", [prompt], json)
    }

    pub fn put_evidence(&self, evidence: &Evidence) -> Result<()> {
        let values = params![evidence.prompt, evidence.versions.digest().0, text(evidence)];
        self.execute("INSERT OR REPLACE INTO evidence VALUES (?, ?, ?)", values).map(drop)
    }

    /// The cases that guard an instruction, if `coverage` has measured it with this suite.
    pub fn coverage(&self, suite: &str, instruction: &str) -> Result<Option<Vec<String>>> {
        self.one(
            "SELECT guards FROM coverage WHERE suite = ? AND instruction = ?",
            [suite, instruction],
            json,
        )
    }

    pub fn put_coverage(&self, suite: &str, instructions: &[Covered]) -> Result<()> {
        let put = |one: &Covered| {
            self.execute(
                "INSERT OR REPLACE INTO coverage VALUES (?, ?, ?)",
                [suite, &one.text, &text(&one.covered_by)],
            )
        };
        instructions.iter().try_for_each(|one| put(one).map(drop))
    }

    pub fn culprits(&self, edit: Digest) -> Result<Vec<Culprit>> {
        self.one("SELECT culprits FROM culprits WHERE edit = ?", [edit.0], json)
            .map(Option::unwrap_or_default)
    }

    pub fn put_culprits(&self, edit: Digest, culprits: &[Culprit]) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO culprits VALUES (?, ?)",
            params![edit.0, text(&culprits)],
        )
        .map(drop)
    }

    /// The result that is `back` runs before the last.
    pub fn run(&self, back: usize) -> Result<Option<RunResult>> {
        self.one("SELECT result FROM runs ORDER BY id DESC LIMIT 1 OFFSET ?", [back as i64], json)
    }

    /// Reads every page.
    pub fn inspect(&self) -> Result<()> {
        match self.one("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
            Some(finding) if finding != "ok" => {
                Err(unusable(&self.folder, &std::io::Error::other("it is damaged")))
            }
            _ => Ok(()),
        }
    }

    /// A case's passes under each request, newest first, and whether that prompt was in service.
    pub fn tallies(&self, case: Digest) -> Result<Vec<(Count, bool)>> {
        let query = "SELECT passed, trials, in_service FROM tallies WHERE case_digest = ? ORDER BY created DESC";
        self.all(query, [case.0], |row| {
            Ok((Count { passed: row.get(0)?, trials: row.get(1)? }, row.get(2)?))
        })
    }

    /// `fresh` trials add to those counted before. Others may be the same trials again.
    pub fn put_tallies(
        &self,
        tallies: impl Iterator<Item = (Digest, Digest, bool, Count)>,
        fresh: bool,
    ) -> Result<()> {
        let statement = "INSERT INTO tallies VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
                         SET in_service = in_service OR ?3, passed = ?4 + ?7 * passed, trials = ?5 + ?7 * trials, created = ?6
                         WHERE ?7 OR ?5 > trials OR ?3 > in_service";
        let failed = |error| unusable(&self.folder, &error);
        let (transaction, created) = (
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)
                .map_err(failed)?,
            now(),
        );
        for (case, request, in_service, count) in tallies.filter(|(.., count)| count.trials > 0) {
            self.execute(
                statement,
                params![case.0, request.0, in_service, count.passed, count.trials, created, fresh],
            )?;
        }
        transaction.commit().map_err(failed)
    }

    /// The latest results of these commands, newest first, each with its day.
    pub fn runs(&self, commands: &[Command], limit: usize) -> Result<Vec<(String, RunResult)>> {
        let query = "SELECT result, date(created / 1000000, 'unixepoch') FROM runs
                     WHERE instr(?, result -> 'command') ORDER BY id DESC LIMIT ?";
        let runs = self.all(query, params![text(&commands), limit as i64], |row| {
            Ok(row.get(1).ok().zip(json(row).ok()))
        })?;
        Ok(runs.into_iter().flatten().collect())
    }

    fn all<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self
            .connection
            .prepare_cached(query)
            .and_then(|mut query| query.query_map(params, read)?.collect());
        rows.map_err(|error| unusable(&self.folder, &error))
    }

    pub fn put_run(&self, result: &RunResult) -> Result<()> {
        self.execute(
            "INSERT INTO runs (created, result) VALUES (?, ?)",
            params![now(), text(result)],
        )?;
        self.execute("DELETE FROM runs WHERE id <= last_insert_rowid() - ?", [KEPT_RUNS]).map(drop)
    }

    fn one<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let row = self
            .connection
            .prepare_cached(query)
            .and_then(|mut query| query.query_row(params, read));
        row.optional().map_err(|error| unusable(&self.folder, &error))
    }

    fn execute(&self, statement: &str, params: impl Params) -> Result<usize> {
        let changed = self
            .connection
            .prepare_cached(statement)
            .and_then(|mut statement| statement.execute(params));
        changed.map_err(|error| unusable(&self.folder, &error))
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(60))?;
    // With the log, a commit survives `kill -9` without waiting for the disk.
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")?;
    // The system caches the file too.
    connection.execute_batch("PRAGMA cache_size = -1024;")?;
    Ok(connection)
}

fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("pcr's own types serialise")
}

fn json<T: DeserializeOwned>(row: &Row) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(0)?.as_str()?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(0, rusqlite::types::Type::Text, error.into())
    })
}

fn unusable(folder: &Path, error: &dyn std::error::Error) -> Error {
    Error::Environment(format!(
        "cannot use the store in {}: {error}. Make room, mend its permissions, or name another folder in PCR_STORE. If it is damaged, delete it: that costs new calls and its list of runs.",
        folder.display()
    ))
}
