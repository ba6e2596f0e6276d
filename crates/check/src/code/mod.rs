//! Reads code: takes the fix from a reply, finds its features, and puts it into a file.

mod cue;
mod declarations;
mod extract;
mod features;
pub(crate) mod items;
pub(crate) mod lexer;
mod merge;
mod snippet;
mod statements;
mod target;
mod usage;

pub use extract::fix;
pub(crate) use features::traits;
pub(crate) use target::patched_file;
