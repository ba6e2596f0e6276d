//! GitHub Actions.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Approver, Client, Forge, PullRequest, needed};
use crate::data::as_text;
use crate::data::{self, Format};
use crate::git::Tree;
use crate::{Error, Result, files};

pub struct Place {
    /// `repos/OWNER/NAME`.
    repository: String,
    number: String,
    author: Value,
}

pub fn pull_request() -> Result<PullRequest> {
    let path = std::path::PathBuf::from(needed("GITHUB_EVENT_PATH")?);
    let event = Format::Json
        .parse(&Tree::Disk.read(&path, files::MAX_PROMPT_MIB)?)
        .map_err(|problem| data::placed(&path, problem))?;
    let (request, name) = (&event["pull_request"], needed("GITHUB_EVENT_NAME")?);
    if !request.is_object() {
        return Err(Error::Input(format!(
            "a `{name}` event has no pull request. Run `pcr ci` on `pull_request` and `pull_request_review`."
        )));
    }
    let is_fork = request["head"]["repo"]["full_name"] != request["base"]["repo"]["full_name"];
    if is_fork && name == "pull_request_target" {
        return Err(Error::Input(
            "`pull_request_target` would give a fork's code your secrets. Use `pull_request`."
                .into(),
        ));
    }
    let place = Place {
        repository: format!("repos/{}", needed("GITHUB_REPOSITORY")?),
        number: as_text(&request["number"]),
        author: request["user"]["login"].clone(),
    };
    Ok(PullRequest {
        base: as_text(&request["base"]["ref"]),
        head: as_text(&request["head"]["sha"]),
        is_fork,
        forge: Forge::GitHub(place),
        client: Client { url: needed("GITHUB_API_URL")?, token: "GITHUB_TOKEN" },
    })
}

impl Place {
    pub fn comments(&self) -> String {
        format!("{}/issues/{}/comments", self.repository, self.number)
    }

    pub fn comment(&self) -> String {
        format!("{}/issues/comments", self.repository)
    }

    pub fn approvers(&self, client: &Client, head: &str) -> Result<Vec<Approver>> {
        // They come oldest first. A later comment leaves an approval standing.
        let reviews = client.list(&format!("{}/pulls/{}/reviews", self.repository, self.number))?;
        let is_decision = |review: &&Value| {
            ["APPROVED", "CHANGES_REQUESTED", "DISMISSED"]
                .iter()
                .any(|state| review["state"] == *state)
        };
        let by_others = reviews.iter().filter(|review| {
            review["user"]["type"] == "User" && review["user"]["login"] != self.author
        });
        let latest: BTreeMap<_, _> = by_others
            .filter(is_decision)
            .map(|review| (as_text(&review["user"]["login"]), review))
            .collect();
        let mut approvers = Vec::new();
        for (name, review) in latest
            .into_iter()
            .filter(|(_, it)| it["state"] == "APPROVED" && it["commit_id"] == head)
        {
            // In a public repository, anyone can approve, even if GitHub knows no permission of theirs.
            let access =
                client.find(&format!("{}/collaborators/{name}/permission", self.repository))?;
            if ["admin", "write"].iter().any(|level| access["permission"] == *level) {
                approvers.push(Approver {
                    name,
                    has_note: review["body"].as_str().is_some_and(|note| !note.trim().is_empty()),
                });
            }
        }
        Ok(approvers)
    }
}
