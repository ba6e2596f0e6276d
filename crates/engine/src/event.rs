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
    Retrying {
        cause: &'a str,
        wait: Duration,
    },
    /// The provider no longer serves this version, so its stored replies are sampled again.
    Superseded {
        version: &'a str,
    },
}
