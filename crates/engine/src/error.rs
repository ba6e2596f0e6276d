//! What stops a command before it has a result.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The user's input is wrong, and nothing was spent.
    #[error("{0}")]
    Input(String),
    /// The machine kept pcr from finding out.
    #[error("{0}")]
    Environment(String),
}

impl Error {
    /// `place` is a file, with a line where one is known.
    pub(crate) fn at(place: impl Display, problem: impl Display) -> Self {
        Self::Input(format!("{place}: {problem}"))
    }
}
