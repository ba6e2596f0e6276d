//! Loads the user's files, schedules trials and keeps the store. It emits events and never prints.

mod bench;
mod cases;
mod conclude;
mod config;
mod data;
mod depends;
pub mod diagnose;
mod drift;
mod error;
mod event;
mod files;
mod git;
mod job;
mod judges;
mod options;
mod prompt;
mod promptfoo;
mod recording;
mod responder;
pub mod review;
mod schedule;
mod shard;
mod store;
mod subject;
pub mod upkeep;
mod workshop;

pub use cases::schema as cases_schema;
pub use config::schema as config_schema;
pub use error::{Error, Result};
pub use event::Event;
pub use job::{diff, gate, run};
pub use options::Options;
pub use prompt::Template;
pub use shard::Shard;
