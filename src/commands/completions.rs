use clap::CommandFactory;
use pcr_engine::Result;

use crate::exit::Exit;
use crate::output;

/// Print the completions for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(pcr completions bash)")]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "pcr", &mut script);
        output::print(&String::from_utf8_lossy(&script));
        Ok(Exit::Green)
    }
}
