use std::path::PathBuf;

use pcr_core::result::Command;
use pcr_engine::{Options, Result, review};

use crate::exit::Exit;
use crate::flags::TrialFlags;
use crate::{output, progress};

/// Run the old and the new prompt through their suite, and say whether the new one is worse
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pcr gate\n  pcr gate old.txt new.txt cases.json --model openai:my-model"
)]
pub struct Args {
    /// The prompt in service [default: each changed prompt in pcr.toml, against the base branch]
    #[arg(requires = "cases")]
    old: Option<PathBuf>,
    /// The edited prompt
    new: Option<PathBuf>,
    /// The golden cases
    cases: Option<PathBuf>,
    /// The branch to compare with [default: `base` in pcr.toml, the remote's default, main or master]
    #[arg(long, value_name = "REF", conflicts_with = "old")]
    base: Option<String>,
    /// Run every case, whatever the risk
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    flags: TrialFlags,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let options = Options { base: self.base, full: self.full, ..self.flags.options() };
        let result = progress::show(|events| match (&self.old, &self.new, &self.cases) {
            (Some(old), Some(new), Some(cases)) => {
                pcr_engine::gate(old, new, cases, &options, events)
            }
            _ => review::gate(&options, events),
        });
        output::conclude(Command::Gate, result, self.flags.json)
    }
}
