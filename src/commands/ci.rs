use std::cell::Cell;

use pcr_core::result::{Command, RunResult};
use pcr_engine::{Error, PullRequest, Result, review};
use pcr_report::markdown;

use crate::exit::Exit;
use crate::flags::TrialFlags;
use crate::output;
use crate::reports::Reports;

/// In a pull request's job: gate again, count its reviews, and update its comment
#[derive(clap::Args)]
#[command(
    after_help = "`pcr init --ci github` or `gitlab` writes the job.\n\nExample:\n  pcr ci --max-cost 5 --html pcr.html"
)]
pub struct Args {
    #[command(flatten)]
    flags: TrialFlags,
    #[command(flatten)]
    reports: Reports,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let (request, options, is_reviewed) =
            (PullRequest::of_this_job()?, self.flags.options(), Cell::new(false));
        if !options.ids.is_empty() || !options.tags.is_empty() || options.dry_run {
            return Err(Error::Input(
                "`pcr ci` must run what the risk asks for. Drop `--case`, `--tag` and `--dry-run`."
                    .into(),
            ));
        }
        let exit = self.reports.carry_out(
            Command::Gate,
            (&self.flags, &[], options),
            |options, events| {
                let outcome = review::ci(&request, options, events);
                let result = outcome
                    .clone()
                    .unwrap_or_else(|error| RunResult::undecided(Command::Gate, error.to_string()));
                is_reviewed.set(result.review.as_ref().is_some_and(|review| review.is_done()));
                let is_news = result.review.as_ref().is_none_or(|review| !review.steps.is_empty());
                // A fork's token cannot write, and the verdict stands without its comment.
                if let Err(error) =
                    review::comment(&request, markdown::render(&result), is_news, options)
                {
                    output::tell(&format!("warning: no comment was posted: {error}"));
                }
                outcome
            },
        )?;
        Ok(if matches!(exit, Exit::Green) && !is_reviewed.get() { Exit::Red } else { exit })
    }
}
