use pcr_engine::{Result, review};
use pcr_report::terminal::change;

use crate::exit::Exit;
use crate::flags::ReviewFlags;
use crate::output;

/// Say whether this may merge. Calls no model
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr verify --base origin/main")]
pub struct Args {
    #[command(flatten)]
    flags: ReviewFlags,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let standing = review::verify(&self.flags.options())?;
        output::show(self.flags.json, &standing, || change::standing(&standing));
        Ok(standing.verdict.into())
    }
}
