use pcr_engine::{Options, Result, setup};

use crate::exit::Exit;
use crate::output;

/// Find this project's prompts and write a pcr.toml
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pcr init --model openai:my-model\n  pcr init --ci github")]
pub struct Args {
    /// You are the sole maintainer, so your own approval is enough
    #[arg(long)]
    solo: bool,
    /// openai:NAME or command:PROGRAM [default: by the keys in the environment]
    #[arg(long, value_name = "PROVIDER:NAME")]
    model: Option<String>,
    /// Any Chat Completions server
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Also write the jobs for github or gitlab
    #[arg(long, value_name = "SERVICE")]
    ci: Option<setup::Service>,
    /// The GitHub repository that those jobs install pcr from
    #[arg(long, value_name = "OWNER/NAME", requires = "ci")]
    from: Option<String>,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let options = Options { model: self.model, base_url: self.base_url, ..Options::default() };
        if self.ci.is_none() || !std::path::Path::new("pcr.toml").exists() {
            output::print(&output::lines(setup::init(self.solo, &options)?));
        }
        if let Some(service) = self.ci {
            output::print(&output::lines(setup::write_jobs(service, self.from.as_deref())?));
        }
        Ok(Exit::Green)
    }
}
