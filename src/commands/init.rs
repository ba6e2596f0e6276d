use pcr_engine::{Options, Result, review};

use crate::exit::Exit;
use crate::output;

/// Find this project's prompts and write a pcr.toml
#[derive(clap::Args)]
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
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let options = Options { model: self.model, base_url: self.base_url, ..Options::default() };
        output::print(&output::lines(review::init(self.solo, &options)?));
        Ok(Exit::Green)
    }
}
