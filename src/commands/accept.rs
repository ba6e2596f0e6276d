use pcr_engine::{Result, review};
use pcr_report::terminal::change;

use crate::exit::Exit;
use crate::flags::ReviewFlags;
use crate::output;

/// Declare a regression intended. It stops blocking, and the change becomes at least high risk
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr accept refund -m \"We no longer offer refunds.\"")]
pub struct Args {
    /// The case's id, or PROMPT/ID
    case: String,
    /// Why it is intended
    #[arg(short = 'm', long, alias = "message")]
    reason: String,
    #[command(flatten)]
    flags: ReviewFlags,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let standing = review::accept(&self.case, &self.reason, &self.flags.options())?;
        output::show(self.flags.json, &standing, || change::steps(&standing));
        Ok(Exit::Green)
    }
}
