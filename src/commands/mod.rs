//! One file for each command.

pub mod gate;
pub mod run;
