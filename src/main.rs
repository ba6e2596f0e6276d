//! The command line of pcr.

mod allocator;
mod commands;
mod exit;
mod flags;
mod output;
mod preview;
mod progress;
mod reports;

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
    Init(commands::init::Args),
    Open(commands::open::Args),
    Diff(commands::diff::Args),
    Gate(commands::gate::Args),
    Run(commands::run::Args),
    Accept(commands::accept::Args),
    Approve(commands::approve::Args),
    Status(commands::status::Args),
    Verify(commands::verify::Args),
    Log(commands::log::Args),
    Rollback(commands::rollback::Args),
    Blame(commands::blame::Args),
    Coverage(commands::coverage::Args),
    Cases(commands::cases::Args),
    Monitor(commands::monitor::Args),
    Report(commands::report::Args),
    Ci(commands::ci::Args),
    Hook(commands::hook::Args),
    Doctor(commands::doctor::Args),
    Completions(commands::completions::Args),
    Store(commands::store::Args),
    Schema(commands::schema::Args),
}

fn main() -> Exit {
    let result = match Cli::parse().command {
        Command::Init(args) => args.execute(),
        Command::Open(args) => args.execute(),
        Command::Diff(args) => args.execute(),
        Command::Gate(args) => args.execute(),
        Command::Run(args) => args.execute(),
        Command::Accept(args) => args.execute(),
        Command::Approve(args) => args.execute(),
        Command::Status(args) => args.execute(),
        Command::Verify(args) => args.execute(),
        Command::Log(args) => args.execute(),
        Command::Rollback(args) => args.execute(),
        Command::Blame(args) => args.execute(),
        Command::Coverage(args) => args.execute(),
        Command::Cases(args) => args.execute(),
        Command::Monitor(args) => args.execute(),
        Command::Hook(args) => args.execute(),
        Command::Report(args) => args.execute(),
        Command::Ci(args) => args.execute(),
        Command::Doctor(args) => args.execute(),
        Command::Completions(args) => args.execute(),
        Command::Store(args) => args.execute(),
        Command::Schema(args) => args.execute(),
    };
    result.unwrap_or_else(|error| output::fail(&error))
}
