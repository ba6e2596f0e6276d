//! Keeps the store within its size.

use super::{Store, Time};
use crate::Result;

/// A store at its bound is cut to this share of it, so that the next runs need not cut again.
const KEPT_SHARE: f64 = 0.75;

#[derive(Debug, Clone, Copy, serde::Serialize)]
pub struct Contents {
    pub replies: i64,
    pub outcomes: i64,
    pub runs: i64,
    pub bytes: i64,
}

impl Store {
    fn number(&self, query: &str) -> Result<i64> {
        self.one(query, [], |row| row.get(0)).map(Option::unwrap_or_default)
    }

    /// In use. SQLite fills freed pages before the file grows.
    fn bytes(&self) -> Result<i64> {
        self.number("SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size")
    }

    pub fn contents(&self) -> Result<Contents> {
        let count = |table| self.number(&format!("SELECT count(*) FROM {table}"));
        Ok(Contents {
            replies: count("replies")?,
            outcomes: count("outcomes")?,
            runs: count("runs")?,
            bytes: self.bytes()?,
        })
    }

    pub fn drop_older_than(&self, time: Time) -> Result<()> {
        for table in ["replies", "outcomes"] {
            self.execute(&format!("DELETE FROM {table} WHERE created < ?"), [time])?;
        }
        Ok(())
    }

    /// Drops the oldest entries if it is over `max_bytes`, but none from `spared` on.
    pub fn keep_within(&self, max_bytes: i64, spared: Time) -> Result<()> {
        if self.bytes()? <= max_bytes {
            return Ok(());
        }
        let query = "SELECT created FROM replies UNION SELECT created FROM runs ORDER BY created";
        let mut times: Vec<Time> = self.all(query, [], |row| row.get(0))?;
        times.retain(|&time| time < spared);
        let ends = times.chunks(times.len().div_ceil(8).max(1)).filter_map(<[_]>::last);
        for &end in ends {
            if self.bytes()? as f64 > max_bytes as f64 * KEPT_SHARE {
                self.drop_older_than(end + 1)?;
                self.execute("DELETE FROM runs WHERE created <= ?", [end])?;
            }
        }
        Ok(())
    }

    /// Gives the freed space back to the disk.
    pub fn shrink(&self) -> Result<()> {
        self.execute("VACUUM", []).map(drop)
    }
}
