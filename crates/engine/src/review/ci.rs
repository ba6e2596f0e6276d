//! `pcr ci`: the gate again and the forge's own reviews, in place of trust in the record.

use pcr_core::digest::Digest;
use pcr_core::result::{MARK, RunResult};
use pcr_core::standing::Step;
use pcr_core::text::count;

use super::gate::with_evidence;
use super::workspace::Workspace;
use crate::forge::{Approver, PullRequest};
use crate::git::Repo;
use crate::{Error, Event, Options, Result, config};

pub fn ci(request: &PullRequest, options: &Options, events: &dyn Fn(Event)) -> Result<RunResult> {
    let (repo, base) = (Repo::here()?, &request.base);
    let (is_shallow, tracking) = (repo.is_shallow(), format!("refs/remotes/origin/{base}"));
    let options = &Options { base: Some(tracking.clone()), ..options.clone() };
    // A checkout with its whole history has the base, and may have no right to fetch.
    if is_shallow || repo.commit(&tracking).is_none() {
        let depth = if is_shallow { "--unshallow" } else { "--quiet" };
        repo.run(&[
            "fetch",
            "--no-tags",
            depth,
            "origin",
            &format!("+refs/heads/{base}:{tracking}"),
        ])
        .map_err(|error| Error::Environment(format!("cannot fetch {base}: {error}")))?;
    }
    let fetched = Repo::here()?;
    // A job may have checked out the pull request merged into its base.
    if ["HEAD", "HEAD^2"].iter().all(|name| fetched.commit(name).as_ref() != Some(&request.head)) {
        return Err(Error::Input(format!(
            "the checkout is not at the pull request's commit, {}. Check that out.",
            request.head
        )));
    }
    let mut review = Workspace::find(options)?.rated_review(options)?;
    review.base.name.clone_from(base);
    let has_changes = !review.comparison.deltas.is_empty() || !review.comparison.rules.is_empty();
    review.approvers = Some(if has_changes { request.approvers()? } else { Vec::new() });
    with_evidence(review, options, events).map_err(|error| match error {
        Error::Input(problem) if request.is_fork && problem.contains(" is not set") => Error::Environment(format!(
            "a fork's pull request gets no secrets ({}). A maintainer can push its commits to a branch here",
            problem.split('.').next().unwrap_or_default()
        )),
        error => error,
    })
}

/// Keeps one comment for each config, so that one folder's green never replaces another's red.
pub fn comment(
    request: &PullRequest,
    mut body: String,
    is_wanted: bool,
    options: &Options,
) -> Result<()> {
    let config = Workspace::find(options).ok().and_then(|found| found.repo.inside(&found.config));
    let mut mark = MARK.to_owned();
    if let Some(path) = config.filter(|path| path != config::FILE_NAME) {
        mark = format!("<!-- pcr {} -->", Digest::of([path.display().to_string()]));
        body += &mark;
    }
    request.comment(&body, &mark, is_wanted)
}

pub(super) fn approval_step(approvers: &[Approver], reviewers: usize, needs_notes: bool) -> Step {
    let counted: Vec<_> =
        approvers.iter().filter(|one| one.has_note || !needs_notes).map(|one| &*one.name).collect();
    if counted.len() >= reviewers.max(1) {
        return Step::done(format!("approved by {}", counted.join(", ")));
    }
    let text = format!(
        "{} of {} of the last commit",
        counted.len(),
        count(reviewers.max(1), "approving review")
    );
    Step::missing(
        text,
        if needs_notes {
            "approve the pull request, with a comment"
        } else {
            "approve the pull request"
        },
    )
}
