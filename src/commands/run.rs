use pcr_core::result::Command;
use pcr_engine::{Options, Result};

use crate::exit::Exit;
use crate::flags::{OnePrompt, Share};
use crate::reports::Reports;

/// Run one prompt through a suite and show what fails
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr run prompt.txt cases.json --model openai:my-model")]
pub struct Args {
    #[command(flatten)]
    one: OnePrompt,
    #[command(flatten)]
    share: Share,
    #[command(flatten)]
    reports: Reports,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let (one, inputs) = (&self.one, self.one.inputs());
        let options = Options { shard: self.share.shard, ..one.flags.options() };
        self.reports.carry_out(Command::Run, (&one.flags, &inputs, options), |options, events| {
            pcr_engine::run(one.files(), options, events)
        })
    }
}
