//! The C++ check: take the fix from the reply, join it to the case's driver, compile and run.

mod cue;
mod diagnose;
mod extract;
mod features;
mod items;
mod lexer;
mod merge;
mod program;
mod snippet;
mod toolchain;

pub(crate) use diagnose::machine_fault;
pub use extract::fix;
pub(crate) use features::traits;
pub(crate) use merge::merge;
pub use program::{Program, has_main};
pub use toolchain::{Compiler, Toolchain};
