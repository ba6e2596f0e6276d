use std::path::PathBuf;

use pcr_engine::upkeep::{self, NewCase};
use pcr_engine::{Options, Result};
use pcr_report::terminal::findings;

use crate::exit::Exit;
use crate::output;

/// Check a suite's health, or add a case to it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pcr cases check\n  pcr cases add")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The settings file [default: the nearest pcr.toml]
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    Check(Check),
    Add(Add),
}

/// Find the cases that cannot tell right from wrong. Calls no model
#[derive(clap::Args)]
struct Check {
    /// The suite [default: every suite in pcr.toml]
    cases: Option<PathBuf>,
    /// Print one JSON object instead of the report
    #[arg(long)]
    json: bool,
    /// Programs compiled and run at once [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Run the cases' code with your own access to files and the network
    #[arg(long)]
    unconfined: bool,
}

/// Lock down a drift of the last gate, or a failure, with a new case
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pcr cases add\n  pcr cases add --drift comments\n  \
    pcr cases add --id no_refund_promise --input \"Will I get my money back?\" --not-contains guarantee")]
struct Add {
    /// The case whose input to take [default: those that drifted]
    case: Option<String>,
    /// Any part of a drift's name [default: lost error handling, else all]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["test_call", "contains", "not_contains"])]
    drift: Option<String>,
    /// The suite to add to [default: the last gate's]
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// The name of a case that you give a check for
    #[arg(long)]
    id: Option<String>,
    /// Its user message
    #[arg(long, value_name = "TEXT")]
    input: Option<String>,
    /// The file with its code to fix
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// An expression that must be true
    #[arg(long, value_name = "EXPRESSION")]
    test_call: Vec<String>,
    /// Text that the reply must have
    #[arg(long, value_name = "TEXT")]
    contains: Vec<String>,
    /// Text that the reply must not have
    #[arg(long, value_name = "TEXT")]
    not_contains: Vec<String>,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let options = Options { config: self.config, ..Options::default() };
        match self.action {
            Action::Check(Check { cases, json, jobs, unconfined }) => {
                let health =
                    upkeep::check(cases.as_deref(), &Options { jobs, unconfined, ..options })?;
                output::show(json, &health, || findings::health(&health));
                Ok(health.verdict.into())
            }
            Action::Add(Add {
                case,
                drift,
                cases,
                id,
                input,
                source,
                test_call,
                contains,
                not_contains,
            }) => {
                let new = NewCase {
                    from: case,
                    drift,
                    id,
                    input,
                    source,
                    test_calls: test_call,
                    contains,
                    not_contains,
                };
                output::print(&output::lines(upkeep::add(&new, cases.as_deref(), &options)?));
                Ok(Exit::Green)
            }
        }
    }
}
