use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use pcr_engine::review::{self, Hook};
use pcr_engine::{Options, Result};
use pcr_report::terminal::change;

use crate::exit::Exit;
use crate::output;

/// The git hooks that keep an unverified prompt edit off the base branch
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr hook install")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The settings file [default: the nearest pcr.toml]
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add pcr to this repository's hooks, keeping those that it has
    Install,
    /// Take pcr out of them again
    Uninstall,
    /// What the hooks call
    Run { hook: Hook },
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let options = Options { config: self.config, ..Options::default() };
        let line = match self.action {
            Action::Install => {
                let (folder, base) = review::install(&options)?;
                format!("The hooks in {} now guard {base}.", folder.display())
            }
            Action::Uninstall => {
                format!("pcr is out of the hooks in {}.", review::uninstall(&options)?.display())
            }
            Action::Run { hook } => return run(hook, options.config.unwrap_or("pcr.toml".into())),
        };
        output::print(&output::lines([line]));
        Ok(Exit::Green)
    }
}

fn run(hook: Hook, config: PathBuf) -> Result<Exit> {
    let stdin = std::io::stdin();
    let input = if hook.has_input() && !stdin.is_terminal() {
        std::io::read_to_string(stdin).unwrap_or_default()
    } else {
        String::new()
    };
    let Some(refusal) = review::run_hook(hook, &config, &input)? else { return Ok(Exit::Green) };
    let place = (config != Path::new("pcr.toml"))
        .then(|| format!("Give those commands `--config {}`.", config.display()));
    let advice = output::lines(place.into_iter().chain(refusal.way_back.map(str::to_owned)));
    output::warn(&(change::standing(&refusal.standing) + &advice));
    Ok(Exit::Red)
}
