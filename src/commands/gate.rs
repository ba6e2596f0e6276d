use pcr_core::result::Command;
use pcr_engine::{Error, Options, Result, review};

use crate::exit::Exit;
use crate::flags::{Comparison, Share};
use crate::reports::Reports;

/// Run the old and the new prompt through their suite, and say whether the new one is worse
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pcr gate\n  pcr gate old.txt new.txt cases.json --model openai:my-model"
)]
pub struct Args {
    #[command(flatten)]
    comparison: Comparison,
    /// Give the old prompt to this model, to compare two models
    #[arg(long, value_name = "MODEL")]
    baseline_model: Option<String>,
    /// Let any drift block, not only lost error handling
    #[arg(long)]
    fail_on_drift: bool,
    #[command(flatten)]
    share: Share,
    #[command(flatten)]
    reports: Reports,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let (flags, files) = (&self.comparison.flags, self.comparison.files());
        if files.is_none() && self.baseline_model.is_some() {
            let fix = "In a repository, edit `[model]` instead.";
            return Err(Error::Input(format!(
                "`--baseline-model` needs files: `pcr gate OLD NEW CASES`. {fix}"
            )));
        }
        let options = Options {
            fail_on_drift: self.fail_on_drift,
            shard: self.share.shard,
            baseline_model: self.baseline_model,
            ..self.comparison.options()
        };
        let inputs: Vec<_> = files.into_iter().flatten().collect();
        self.reports.carry_out(Command::Gate, (flags, &inputs, options), |options, events| {
            match files {
                Some([old, new, cases]) => pcr_engine::gate(old, new, cases, options, events),
                None => review::gate(options, events),
            }
        })
    }
}
