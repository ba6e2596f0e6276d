//! The command line of pcr.

mod commands;
mod exit;
mod flags;
mod output;
mod progress;

use clap::{Parser, Subcommand};

use exit::Exit;

/// Change requests for prompts: find out whether an edit made things worse before it ships.
#[derive(Parser)]
#[command(version, after_help = "Exit codes: 0 green, 1 red, 2 wrong input, 3 undecided.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(commands::run::Args),
    Gate(commands::gate::Args),
}

fn main() -> Exit {
    match Cli::parse().command {
        Command::Run(args) => args.execute(),
        Command::Gate(args) => args.execute(),
    }
}
