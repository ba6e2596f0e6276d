use pcr_engine::{Result, review};

use crate::exit::Exit;
use crate::flags::ReviewFlags;
use crate::output;

/// Restore a prompt as it was before a change. It needs no model call and no approval
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr rollback")]
pub struct Args {
    /// Any part of the change's id [default: the latest]
    change: Option<String>,
    /// Why
    #[arg(short = 'm', long, alias = "message")]
    reason: Option<String>,
    /// Discard later changes to the same prompt too
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    flags: ReviewFlags,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let restored = review::rollback(
            self.change.as_deref(),
            self.reason.as_deref(),
            self.force,
            &self.flags.options(),
        )?;
        let files = restored.files.iter().map(|file| format!("Restored {}", file.display()));
        let lines =
            [restored.intent.clone()].into_iter().chain(files).chain(["Next: git commit".into()]);
        output::show(self.flags.json, &restored, || output::lines(lines));
        Ok(Exit::Green)
    }
}
