use pcr_core::result::Command;
use pcr_engine::Result;

use crate::exit::Exit;
use crate::flags::OnePrompt;
use crate::{output, progress};

/// Run one prompt through a suite and show what fails
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr run prompt.txt cases.json --model openai:my-model")]
pub struct Args {
    #[command(flatten)]
    one: OnePrompt,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let result = progress::show(|events| {
            pcr_engine::run(self.one.files(), &self.one.flags.options(), events)
        });
        output::conclude(Command::Run, result, self.one.flags.json)
    }
}
