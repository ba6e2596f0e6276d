use pcr_engine::{Result, diagnose};
use pcr_report::terminal::findings;

use crate::exit::Exit;
use crate::flags::OnePrompt;
use crate::{output, progress};

/// Remove each instruction in turn, and see which cases notice
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    one: OnePrompt,
    /// Only show what it would cost
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let Self { one, dry_run } = self;
        let map = progress::show(|events| {
            diagnose::coverage(one.files(), dry_run, &one.flags.options(), events)
        })?;
        output::show(one.flags.json, &map, || {
            if dry_run { findings::estimate(map.estimate) + "\n" } else { findings::coverage(&map) }
        });
        Ok(map.verdict.into())
    }
}
