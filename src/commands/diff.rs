use std::path::PathBuf;

use pcr_core::standing::{Edits, RatedPrompt};
use pcr_engine::{Options, Result, review};
use pcr_report::terminal::change;

use crate::exit::Exit;
use crate::flags::ReviewFlags;
use crate::output;

/// Show an edit instruction by instruction, with its risk. Calls no model
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pcr diff\n  pcr diff old.txt new.txt")]
pub struct Args {
    /// The prompt in service [default: each changed prompt in pcr.toml, against the base branch]
    #[arg(requires = "new")]
    old: Option<PathBuf>,
    /// The edited prompt
    new: Option<PathBuf>,
    /// Where the prompt is in two JSON, YAML or TOML files, such as agent.system
    #[arg(long, value_name = "PATH", requires = "old")]
    key: Option<String>,
    #[command(flatten)]
    flags: ReviewFlags,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let options = Options { key: self.key, ..self.flags.options() };
        let (text, prompts, rules) = match self.old.zip(self.new) {
            Some((old, new)) => {
                let (name, rating) =
                    (new.display().to_string(), pcr_engine::diff(&old, &new, &options)?);
                (change::rating(&name, &rating), vec![RatedPrompt { name, rating }], Vec::new())
            }
            None => review::diff(&options)
                .map(|standing| (change::edits(&standing), standing.prompts, standing.rules))?,
        };
        output::show(self.flags.json, &Edits::new(prompts, rules), || text);
        Ok(Exit::Green)
    }
}
