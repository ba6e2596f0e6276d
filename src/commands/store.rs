use pcr_engine::{Options, Result, upkeep};

use crate::exit::Exit;
use crate::output;

/// Show what the store holds, or prune it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pcr store\n  pcr store prune --days 3")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print one JSON object instead of the report
    #[arg(long, global = true)]
    json: bool,
    /// pcr.toml or a promptfoo config [default: the nearest pcr.toml]
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<std::path::PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Drop old replies and outcomes, and give the space back
    Prune {
        /// Keep only those of the last N days [default: those that have not expired]
        #[arg(long, value_name = "N")]
        days: Option<u64>,
    },
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let prune = self.action.map(|Action::Prune { days }| days);
        let held = upkeep::store(prune, &Options { config: self.config, ..Options::default() })?;
        output::show(self.json, &held, || {
            let mib = held.bytes as f64 / f64::from(1 << 20);
            format!(
                "replies: {}, outcomes: {}, runs: {}, in {mib:.1} MiB\n",
                held.replies, held.outcomes, held.runs
            )
        });
        Ok(Exit::Green)
    }
}
