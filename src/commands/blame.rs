use pcr_engine::{Result, diagnose};
use pcr_report::terminal::findings;

use crate::exit::Exit;
use crate::flags::Comparison;
use crate::output;

/// Find which edited instruction caused each regression or drift
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pcr blame\n  pcr blame old.txt new.txt cases.json")]
pub struct Args {
    #[command(flatten)]
    comparison: Comparison,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let Self { comparison } = self;
        comparison.flags.carry_out(
            |events| diagnose::blame(comparison.files(), &comparison.options(), events),
            |blame| {
                let blame = blame?;
                output::show(comparison.flags.json, &blame, || findings::blame(&blame));
                Ok(blame.verdict.into())
            },
        )
    }
}
