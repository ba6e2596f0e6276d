//! Checks a reply: assertions on its text, and its code compiled and run under confinement.

pub mod assertion;
pub mod code;
pub mod command;
mod ending;
mod markdown;
pub mod patch;
pub mod program;
pub mod project;
pub mod sandbox;
pub mod toolchain;
mod traits;

pub use ending::unfinished;
pub use traits::{gist, handling, traits};
