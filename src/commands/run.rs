use std::path::PathBuf;

use pcr_core::result::Command;
use pcr_engine::Result;

use crate::exit::Exit;
use crate::flags::TrialFlags;
use crate::{output, progress};

/// Run one prompt through a suite and show what fails
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr run prompt.txt cases.json --model openai:my-model")]
pub struct Args {
    /// The prompt [default: every prompt in pcr.toml]
    #[arg(requires = "cases")]
    prompt: Option<PathBuf>,
    /// Its golden cases
    cases: Option<PathBuf>,
    #[command(flatten)]
    flags: TrialFlags,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let files = self.prompt.as_deref().zip(self.cases.as_deref());
        let result = progress::show(|events| pcr_engine::run(files, &self.flags.options(), events));
        output::conclude(Command::Run, result, self.flags.json)
    }
}
