use pcr_engine::{Result, review};
use pcr_report::terminal::change;

use crate::exit::Exit;
use crate::flags::ReviewFlags;
use crate::output;

/// Show what the open change still needs, and the command for it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr status")]
pub struct Args {
    #[command(flatten)]
    flags: ReviewFlags,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let standing = review::status(&self.flags.options())?;
        output::show(self.flags.json, &standing, || change::standing(&standing));
        Ok(Exit::Green)
    }
}
