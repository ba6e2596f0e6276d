use pcr_engine::{Result, review};
use pcr_report::terminal::change;

use crate::exit::Exit;
use crate::flags::ReviewFlags;
use crate::output;

/// List the changes, newest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr log --json")]
pub struct Args {
    #[command(flatten)]
    flags: ReviewFlags,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let log = review::log(&self.flags.options())?;
        output::show(self.flags.json, &log, || change::log(&log));
        Ok(Exit::Green)
    }
}
