use std::path::PathBuf;

use pcr_core::result::Command;

use crate::exit::Exit;
use crate::flags::TrialFlags;
use crate::{output, progress};

/// Run two prompts through a suite and say whether the new one is worse
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr gate old.txt new.txt cases.json --model openai:my-model")]
pub struct Args {
    /// The prompt in service
    old: PathBuf,
    /// The edited prompt
    new: PathBuf,
    /// The golden cases
    cases: PathBuf,
    #[command(flatten)]
    flags: TrialFlags,
}

impl Args {
    pub fn execute(self) -> Exit {
        let options = self.flags.options();
        let result = progress::show(|events| {
            pcr_engine::gate(&self.old, &self.new, &self.cases, &options, events)
        });
        output::conclude(Command::Gate, result, self.flags.json)
    }
}
