//! Experiments on variants of a prompt: which line did it, and what is unguarded?

mod blame;
mod coverage;
mod lab;

pub use blame::blame;
pub use coverage::{coverage, recall};
