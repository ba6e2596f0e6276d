use pcr_engine::{Options, Result};

use crate::exit::Exit;
use crate::reports::Reports;

/// Show a stored run again, in any form. Calls no model
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pcr report\n  pcr report --html review.html")]
pub struct Args {
    /// How many runs before the last
    #[arg(long, value_name = "N", default_value_t = 0)]
    back: usize,
    /// Print one JSON object instead of the report
    #[arg(long)]
    json: bool,
    /// pcr.toml or a promptfoo config [default: the nearest pcr.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<std::path::PathBuf>,
    #[command(flatten)]
    reports: Reports,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let options = &Options { config: self.config, ..Options::default() };
        let result = pcr_engine::stored(self.back, options)?;
        let inputs: Vec<_> = result
            .prompts
            .iter()
            .flat_map(|prompt| [prompt.name.as_ref(), prompt.suite.as_ref()])
            .collect();
        self.reports.prepare(&inputs, options)?;
        Ok(self.reports.conclude(result, self.json, options))
    }
}
