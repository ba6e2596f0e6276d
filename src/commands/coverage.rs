use pcr_engine::{Result, diagnose};
use pcr_report::terminal::findings;

use crate::exit::Exit;
use crate::flags::OnePrompt;
use crate::{output, progress};

/// Remove each instruction in turn, and see which cases notice
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr coverage prompt.txt cases.json")]
pub struct Args {
    #[command(flatten)]
    one: OnePrompt,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let Self { one } = self;
        let map =
            progress::show(|events| diagnose::coverage(one.files(), &one.flags.options(), events))?;
        output::show(one.flags.json, &map, || {
            if one.flags.dry_run {
                findings::estimate(map.estimate) + "\n"
            } else {
                findings::coverage(&map)
            }
        });
        Ok(map.verdict.into())
    }
}
