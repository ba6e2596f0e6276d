use std::path::PathBuf;

use pcr_engine::{Result, review};
use pcr_report::terminal::change;

use crate::exit::Exit;
use crate::flags::ReviewFlags;
use crate::output;

/// Approve the open change, as the person that git knows you as
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pcr approve -m \"Read the drift.\"")]
pub struct Args {
    /// What you checked. A high-risk change needs one
    #[arg(short = 'm', long, alias = "message")]
    note: Option<String>,
    /// The SSH key to sign with [default: git's user.signingkey]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    #[command(flatten)]
    flags: ReviewFlags,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let (standing, approved) =
            review::approve(self.note.as_deref(), self.key.as_deref(), &self.flags.options())?;
        output::show(self.flags.json, &standing, || {
            change::edits(&standing) + &change::steps(&standing)
        });
        output::tell(if approved {
            "Your approval is recorded."
        } else {
            "Not approved: there is no green gate to approve."
        });
        Ok(if approved { Exit::Green } else { Exit::Red })
    }
}
