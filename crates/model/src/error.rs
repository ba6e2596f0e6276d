//! The ways in which a call fails. None of them is a failed case.

use std::time::Duration;

use pcr_core::reply::Reply;

#[derive(Debug, Clone)]
pub struct CallError {
    pub fault: Fault,
    pub message: String,
    /// Fewer calls at once would help.
    pub is_overload: bool,
    /// A reply that is of no use, but was paid for.
    pub billed: Option<Box<Reply>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// Worth a retry, after the wait that the server named, if it did.
    Passing(Option<Duration>),
    /// No connection could be made.
    Unreachable,
    /// The time-out passed.
    Silent,
    /// A retry is pointless, but other requests may work.
    ThisRequest,
    /// A setting was rejected, perhaps only together with this input.
    Setting,
    /// A bad key or a spent quota.
    EveryRequest,
}

impl CallError {
    pub(crate) fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into(), is_overload: false, billed: None }
    }
}
