//! The exit codes, which scripts depend on.

use std::process::{ExitCode, Termination};

use pcr_core::verdict::Verdict;

#[derive(Debug, Clone, Copy)]
pub enum Exit {
    Green = 0,
    Red = 1,
    /// Also clap's code for wrong usage.
    WrongInput = 2,
    Undecided = 3,
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Green => Self::Green,
            Verdict::Red => Self::Red,
            Verdict::Undecided => Self::Undecided,
        }
    }
}

impl Termination for Exit {
    fn report(self) -> ExitCode {
        ExitCode::from(self as u8)
    }
}
