//! One file for each command.

pub mod accept;
pub mod approve;
pub mod blame;
pub mod cases;
pub mod ci;
pub mod completions;
pub mod coverage;
pub mod diff;
pub mod doctor;
pub mod gate;
pub mod hook;
pub mod init;
pub mod log;
pub mod monitor;
pub mod open;
pub mod report;
pub mod rollback;
pub mod run;
pub mod schema;
pub mod status;
pub mod store;
pub mod verify;
