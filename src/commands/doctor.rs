use pcr_core::verdict::Verdict;
use pcr_engine::{Result, upkeep};

use crate::exit::Exit;
use crate::flags::ReviewFlags;
use crate::output;

/// Check the toolchains, confinement, keys, base branch, hooks and store. Calls no model
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr doctor")]
pub struct Args {
    #[command(flatten)]
    flags: ReviewFlags,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let steps = upkeep::doctor(&self.flags.options())?;
        let verdict = Verdict::of(steps.iter().any(|step| !step.done), false);
        let json = serde_json::json!({"version": pcr_core::result::FORMAT_VERSION, "verdict": verdict, "steps": steps});
        output::show(self.flags.json, &json, || pcr_report::terminal::change::checklist(&steps));
        Ok(verdict.into())
    }
}
