use pcr_core::edit::Risk;
use pcr_engine::Result;
use pcr_engine::review::{self, Opening};
use pcr_report::terminal::change;

use crate::exit::Exit;
use crate::flags::ReviewFlags;
use crate::output;

/// Open a change with its intent, or amend the one that is open
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr open \"Make replies shorter without changing the fixes.\"")]
pub struct Args {
    /// What the edit is for, in one sentence
    #[arg(required_unless_present_any = ["risk", "rollback_plan"])]
    intent: Option<String>,
    /// Your own rating: low, medium, high or critical
    #[arg(long)]
    risk: Option<Risk>,
    /// Why a rating below the computed one is right
    #[arg(long, value_name = "TEXT", requires = "risk")]
    reason: Option<String>,
    /// How to tell that it went wrong, and what to do. A critical change needs one
    #[arg(long, value_name = "TEXT")]
    rollback_plan: Option<String>,
    #[command(flatten)]
    flags: ReviewFlags,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let Self { intent, risk, reason, rollback_plan, flags } = self;
        let standing =
            review::open(Opening { intent, risk, reason, rollback_plan }, &flags.options())?;
        output::show(flags.json, &standing, || change::steps(&standing));
        Ok(Exit::Green)
    }
}
