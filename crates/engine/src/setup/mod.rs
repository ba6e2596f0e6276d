//! Writes the first files of a project.

mod ci;
mod init;

pub use ci::{Service, write_jobs};
pub use init::init;
