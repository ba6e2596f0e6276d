//! `pcr ci`: the gate again and the forge's own reviews, in place of trust in the record.

use std::path::Path;

use pcr_core::result::RunResult;
use pcr_core::standing::Step;
use pcr_core::text::count;

use super::gate::with_evidence;
use super::workspace::Workspace;
use crate::forge::{Approver, PullRequest};
use crate::git::Repo;
use crate::{Error, Event, Options, Result, files};

pub fn ci(request: &PullRequest, options: &Options, events: &dyn Fn(Event)) -> Result<RunResult> {
    let (repo, base) = (Repo::here()?, &request.base);
    let (depth, branch) = (
        if repo.is_shallow() { "--unshallow" } else { "--quiet" },
        format!("+refs/heads/{base}:refs/remotes/origin/{base}"),
    );
    let options = &Options { base: Some(format!("refs/remotes/origin/{base}")), ..options.clone() };
    // A checkout with its whole history has the base, and may have no right to fetch.
    if repo.is_shallow() || repo.commit(&format!("refs/remotes/origin/{base}")).is_none() {
        repo.run(&["fetch", "--no-tags", depth, "origin", &branch])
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

#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    GitHub,
    GitLab,
}

pcr_core::named_by_serde!(Service);

/// No account can have this name, so a job that still has it installs nothing.
const UNKNOWN_SOURCE: &str = "PCR_OWNER/pcr";

/// Writes the CI file, which installs pcr from the GitHub repository `source`. Returns what it did.
pub fn write_jobs(service: Service, source: Option<&str>) -> Result<Vec<String>> {
    let (name, text, then) = match service {
        Service::GitHub => (
            ".github/workflows/pcr.yml",
            include_str!("jobs/github.yml"),
            "Add your model's key as a secret, and make the `review` job a required check.",
        ),
        Service::GitLab => (
            ".gitlab/pcr.yml",
            include_str!("jobs/gitlab.yml"),
            "Include it in .gitlab-ci.yml, set your model's key and PCR_GITLAB_TOKEN as variables, and add a nightly schedule.",
        ),
    };
    let source = source.or(option_env!("PCR_REPOSITORY")).unwrap_or(UNKNOWN_SOURCE);
    if source.split('/').count() != 2
        || !source.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c))
    {
        return Err(Error::at("--from", "write pcr's repository on GitHub as OWNER/NAME."));
    }
    let repo = Repo::here()?;
    let (path, folder) = (repo.root.join(name), repo.inside(Path::new("")).unwrap_or_default());
    if path.exists() {
        return Err(Error::at(name, "the file is already there. Edit it, or delete it first."));
    }
    let folder = serde_json::json!(Path::new(".").join(folder)).to_string();
    let text = text
        .replace(UNKNOWN_SOURCE, source)
        .replace("0.0.0", env!("CARGO_PKG_VERSION"))
        .replace("\"./\"", &folder);
    files::write(&path, text.as_bytes())?;
    let unknown = (source == UNKNOWN_SOURCE).then(|| {
        format!("In it, replace {UNKNOWN_SOURCE} with the repository that you got pcr from.")
    });
    Ok([format!("Wrote {name}. {then}")].into_iter().chain(unknown).collect())
}
