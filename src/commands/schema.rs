use pcr_engine::Result;

use crate::exit::Exit;
use crate::output;

/// Print a JSON Schema for your editor
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr schema cases > cases.schema.json")]
pub struct Args {
    of: File,
}

#[derive(Clone, clap::ValueEnum)]
enum File {
    /// pcr.toml
    Config,
    /// A suite in JSON, YAML or TOML
    Cases,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let schema = match self.of {
            File::Config => pcr_engine::config_schema(),
            File::Cases => pcr_engine::cases_schema(),
        };
        output::print(&format!("{schema:#}\n"));
        Ok(Exit::Green)
    }
}
