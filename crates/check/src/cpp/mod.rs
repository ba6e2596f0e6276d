//! The C++ check: take the fix from the reply, join it to the case's driver, compile and run.

mod cue;
mod diagnose;
mod extract;
mod items;
mod lexer;
mod program;
mod snippet;
mod toolchain;

pub use extract::fix;
pub use program::{Program, has_main};
pub use toolchain::{Compiler, Toolchain};
