//! What the engine tells its caller while it works.

use std::time::Duration;

#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    /// `planned` grows as suspects are found.
    Progress {
        finished: usize,
        planned: usize,
        calls: usize,
    },
    /// The calls that the work will take, at least and at most, before any is made.
    Estimate {
        calls: [usize; 2],
    },
    /// In a dry run, in place of a call.
    WouldCall {
        case: &'a str,
        sample: u32,
        body: &'a serde_json::Value,
        cost: Option<f64>,
    },
    /// In a dry run, for each question that a judge would be asked of a reply that is not there.
    WouldJudge {
        cost: Option<f64>,
    },
    Retrying {
        cause: &'a str,
        wait: Duration,
    },
    /// The provider no longer serves this version, so its stored replies are sampled again.
    Superseded {
        version: &'a str,
    },
}
