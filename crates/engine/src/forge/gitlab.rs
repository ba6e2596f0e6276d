//! GitLab CI.

use jiff::Timestamp;
use pcr_core::result::MARK;
use serde_json::Value;

use super::{Approver, Client, Forge, PullRequest, needed, variable};
use crate::Result;
use crate::data::as_text;

/// `projects/ID/merge_requests/IID`.
pub struct Place(String);

pub fn pull_request() -> Result<PullRequest> {
    let project = needed("CI_MERGE_REQUEST_PROJECT_ID")?;
    Ok(PullRequest {
        base: needed("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")?,
        head: variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
            .map_or_else(|| needed("CI_COMMIT_SHA"), Ok)?,
        is_fork: needed("CI_MERGE_REQUEST_SOURCE_PROJECT_ID")? != project,
        forge: Forge::GitLab(Place(format!(
            "projects/{project}/merge_requests/{}",
            needed("CI_MERGE_REQUEST_IID")?
        ))),
        client: Client { url: needed("CI_API_V4_URL")?, token: "PCR_GITLAB_TOKEN" },
    })
}

impl Place {
    pub fn notes(&self) -> String {
        format!("{}/notes", self.0)
    }

    /// An approval names no commit, so it counts if it came after the last one was pushed.
    pub fn approvers(&self, client: &Client, head: &str) -> Result<Vec<Approver>> {
        let time = |value: &Value| value.as_str()?.parse::<Timestamp>().ok();
        let versions = client.list(&format!("{}/versions", self.0))?;
        let last = versions.iter().max_by_key(|version| time(&version["created_at"]));
        let Some(pushed) = last
            .filter(|last| last["head_commit_sha"] == head)
            .and_then(|last| time(&last["created_at"]))
        else {
            return Ok(Vec::new());
        };
        let (request, approvals) =
            (client.get(&self.0)?, client.get(&format!("{}/approvals", self.0))?);
        let notes = client.list(&self.notes())?;
        let approver = |approval: &Value| {
            let user = &approval["user"];
            let has_note = notes.iter().any(|note| {
                note["author"]["id"] == user["id"]
                    && note["system"] != true
                    && !as_text(&note["body"]).contains(MARK)
            });
            (user["id"] != request["author"]["id"] && time(&approval["approved_at"])? > pushed)
                .then(|| Approver { name: as_text(&user["username"]), has_note })
        };
        Ok(approvals["approved_by"].as_array().into_iter().flatten().filter_map(approver).collect())
    }
}
