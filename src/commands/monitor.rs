use pcr_core::result::Command;
use pcr_engine::{Options, Result, upkeep};

use crate::exit::Exit;
use crate::flags::OnePrompt;
use crate::output;

/// Say whether the model has moved under an unchanged prompt. For a nightly job
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    one: OnePrompt,
    /// Bank the model's present replies as the state to compare with
    #[arg(long)]
    accept: bool,
    /// Let any drift block, not only lost error handling
    #[arg(long)]
    fail_on_drift: bool,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let (flags, options) = (
            &self.one.flags,
            Options { fail_on_drift: self.fail_on_drift, ..self.one.flags.options() },
        );
        flags.carry_out(
            |events| upkeep::monitor(self.one.files(), self.accept, &options, events),
            |result| output::conclude(Command::Monitor, result, flags.json),
        )
    }
}
