//! `--shard K/N`: one machine's share of a job, and the check that the shares add up to it.

use std::str::FromStr;

use pcr_core::digest::Digest;
use pcr_core::plan::Side;
use pcr_core::text::list;
use serde::{Deserialize, Serialize};

use crate::subject::{Slot, Subject};

const MAX_SHARDS: u32 = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub number: u32,
    pub of: u32,
}

/// The last line of a shard's recording.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seal {
    #[serde(flatten)]
    pub shard: Shard,
    pub job: Digest,
    /// Of a `command:` model's scripts, which the last job need not have.
    pub scripts: Option<Digest>,
}

impl Seal {
    pub fn new(shard: Shard, subjects: &[Subject], repeats: u32) -> Self {
        let scripts = subjects.iter().filter_map(|subject| subject.candidate.model.scripts);
        Self {
            shard,
            job: job(subjects, repeats),
            scripts: scripts.reduce(|a, b| Digest::of([a, b])),
        }
    }

    pub fn goes_with(&self, other: &Self) -> bool {
        (self.job, self.shard.of, self.scripts) == (other.job, other.shard.of, other.scripts)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(k, n)| k.trim().parse().ok().zip(n.trim().parse().ok()));
        let valid = numbers.filter(|&(number, of)| (1..=of).contains(&number) && of <= MAX_SHARDS);
        valid
            .map(|(number, of)| Self { number, of })
            .ok_or("write K/N, such as 1/4, with K from 1 to N")
    }
}

impl Shard {
    /// By the baseline's request: cases that share replies stay together, and an edit to the prompt
    /// moves none to a machine that has not stored them.
    pub fn holds(self, slot: Slot) -> bool {
        let slot = slot.successor().unwrap_or(slot);
        let side = if slot.has_baseline() { Side::Baseline } else { Side::Candidate };
        let [a, b, c, d, ..] = slot.asked(side).digest.0;
        u32::from_le_bytes([a, b, c, d]) % self.of + 1 == self.number
    }
}

/// What the shards and the last job must agree on.
pub fn job(subjects: &[Subject], repeats: u32) -> Digest {
    let sides =
        subjects.iter().flat_map(|subject| subject.baseline.iter().chain([&subject.candidate]));
    let parts = sides.flat_map(|side| [side.prompt.text(), side.model.label.to_string()]);
    Digest::of(parts.chain([repeats.to_string()]))
}

/// Why these are not all the shards of `job`.
pub fn gap(seals: &[Seal], job: Digest) -> Option<String> {
    let first = seals.first()?;
    let of = first.shard.of;
    if let Some(Seal { shard, .. }) =
        seals.iter().find(|seal| seal.job != job || !seal.goes_with(first))
    {
        return Some(format!(
            "shard {}/{} is of other prompts, model, repeats or number of shards. Remove the files of earlier jobs, and run every shard and this job on one commit, with the same flags",
            shard.number, shard.of
        ));
    }
    let missing = (1..=of).filter(|&number| seals.iter().all(|seal| seal.shard.number != number));
    let missing: Vec<_> = missing.map(|number| format!("{number}/{of}")).collect();
    (!missing.is_empty()).then(|| {
        format!("shard {} is missing or did not finish. Run it, and pass its file", list(&missing))
    })
}
