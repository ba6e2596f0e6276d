use pcr_core::result::Command;
use pcr_engine::{Options, Result, upkeep};

use crate::exit::Exit;
use crate::flags::OnePrompt;
use crate::reports::Reports;

/// Say whether the model has moved under an unchanged prompt. For a nightly job
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pcr monitor\n  pcr monitor --accept")]
#[command(mut_arg("repeats", |arg| arg.hide(true)))]
pub struct Args {
    #[command(flatten)]
    one: OnePrompt,
    /// Bank the model's present replies as the state to compare with
    #[arg(long)]
    accept: bool,
    /// Let any drift block, not only lost error handling
    #[arg(long)]
    fail_on_drift: bool,
    #[command(flatten)]
    reports: Reports,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let (one, inputs) = (&self.one, self.one.inputs());
        let options = Options { fail_on_drift: self.fail_on_drift, ..one.flags.options() };
        self.reports.carry_out(
            Command::Monitor,
            (&one.flags, &inputs, options),
            |options, events| upkeep::monitor(one.files(), self.accept, options, events),
        )
    }
}
