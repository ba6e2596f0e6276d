use pcr_core::result::Command;
use pcr_engine::{Options, Result};

use crate::exit::Exit;
use crate::flags::{OnePrompt, Share};
use crate::output;

/// Run one prompt through a suite and show what fails
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr run prompt.txt cases.json --model openai:my-model")]
pub struct Args {
    #[command(flatten)]
    one: OnePrompt,
    #[command(flatten)]
    share: Share,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let flags = &self.one.flags;
        flags.carry_out(
            |events| {
                pcr_engine::run(
                    self.one.files(),
                    &Options { shard: self.share.shard, ..flags.options() },
                    events,
                )
            },
            |result| output::conclude(Command::Run, result, flags.json),
        )
    }
}
