//! Notices when a provider has moved an alias to another model version.

use std::collections::BTreeMap;

use pcr_core::digest::Digest;

use crate::store::{Stored, Time};

#[derive(Default)]
pub struct Versions {
    /// For each model and served version in this pass, the first and last runs that brought it.
    seen: BTreeMap<(Digest, String), (Time, Time)>,
    /// Replies of these versions count only if they came after the time.
    retired: BTreeMap<(Digest, String), Time>,
}

impl Versions {
    pub fn see(&mut self, model: Digest, stored: &Stored) {
        if let Some(served) = &stored.reply.served {
            let (first, last) =
                self.seen.entry((model, served.clone())).or_insert((Time::MAX, Time::MIN));
            (*first, *last) = (stored.created.min(*first), stored.created.max(*last));
        }
    }

    pub fn is_retired(&self, model: Digest, stored: &Stored) -> bool {
        let retired =
            stored.reply.served.clone().and_then(|served| self.retired.get(&(model, served)));
        retired.is_some_and(|&since| stored.created < since)
    }

    /// Retires each version that another has followed, or that the calls since `started` no longer
    /// bring. Versions that a provider served within one run are left alone.
    pub fn retire(&mut self, started: Time) -> Vec<String> {
        let is_old = |model: &Digest, last: Time| {
            let mut others = self.seen.iter().filter(|((other, _), _)| other == model);
            others.any(|(_, &(from, to))| last < started && (last < from || started <= to))
        };
        let old: Vec<_> = self
            .seen
            .iter()
            .filter(|((model, _), span)| is_old(model, span.1))
            .map(|(key, _)| key.clone())
            .collect();
        if !old.is_empty() {
            self.seen.clear();
        }
        self.retired.extend(old.iter().map(|key| (key.clone(), started)));
        old.into_iter().map(|(_, version)| version).collect()
    }
}
