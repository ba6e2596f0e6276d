//! The ways in which a call fails. None of them is a failed case.

use std::time::Duration;

#[derive(Debug, Clone)]
pub struct CallError {
    pub fault: Fault,
    pub message: String,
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
    /// A bad key, a spent quota or a rejected setting.
    EveryRequest,
}

impl CallError {
    pub(crate) fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into() }
    }
}
