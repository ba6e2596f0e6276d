//! `pcr store`: what the store holds, and pruning it.

use crate::config::Config;
use crate::store::{self, Contents, Store};
use crate::{Options, Result};

/// To `prune` is to first drop what is older than so many days, or else than its lifetime.
pub fn store(prune: Option<Option<u64>>, options: &Options) -> Result<Contents> {
    let config = Config::find(options.config.as_deref())?;
    let store = Store::open(&config.store_folder())?;
    if let Some(days) = prune {
        store.drop_older_than(
            store::now() - store::days(days.unwrap_or(config.store.expire_days.get())),
        )?;
        store.keep_within(config.store.max_bytes(), store::now())?;
        store.shrink()?;
    }
    store.contents()
}
