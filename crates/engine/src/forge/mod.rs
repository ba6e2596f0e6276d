//! The pull request that a CI job runs for: its base, its reviews and pcr's comment on it.

mod client;
mod github;
mod gitlab;

use serde_json::{Value, json};

use crate::{Error, Result};
use client::Client;

pub struct PullRequest {
    /// The branch that it goes to.
    pub base: String,
    /// Its last commit.
    pub head: String,
    pub is_fork: bool,
    forge: Forge,
    client: Client,
}

enum Forge {
    GitHub(github::Place),
    GitLab(gitlab::Place),
}

/// Someone with the right to write who approved the last commit, and is not the author.
pub struct Approver {
    pub name: String,
    pub has_note: bool,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn needed(name: &str) -> Result<String> {
    variable(name).ok_or_else(|| {
        Error::Input(format!(
            "{name} is not set. `pcr ci` is for the jobs that `pcr init --ci` writes."
        ))
    })
}

impl PullRequest {
    pub fn of_this_job() -> Result<Self> {
        if variable("GITLAB_CI").is_some() {
            gitlab::pull_request()
        } else {
            github::pull_request()
        }
    }

    pub(crate) fn approvers(&self) -> Result<Vec<Approver>> {
        match &self.forge {
            Forge::GitHub(place) => place.approvers(&self.client, &self.head),
            Forge::GitLab(place) => place.approvers(&self.client, &self.head),
        }
    }

    /// Updates the comment of ours that ends in `mark`. With none, it adds one if `is_wanted`.
    pub(crate) fn comment(&self, body: &str, mark: &str, is_wanted: bool) -> Result<()> {
        let (list, one, update, author) = match &self.forge {
            Forge::GitHub(place) => (place.comments(), place.comment(), "PATCH", "user"),
            Forge::GitLab(place) => (place.notes(), place.notes(), "PUT", "author"),
        };
        // Anyone can write the mark. A job's own token may not ask who it is, and is a bot.
        let me = self.client.get("user").ok().map(|mut user| user["id"].take());
        let is_ours = |comment: &Value| {
            let is_mine = me
                .as_ref()
                .map_or(comment[author]["type"] == "Bot", |me| comment[author]["id"] == *me);
            is_mine && crate::data::as_text(&comment["body"]).trim_end().ends_with(mark)
        };
        let body = json!({"body": body});
        match self.client.list(&list)?.into_iter().find(is_ours) {
            Some(own) => {
                self.client.send(update, &format!("{one}/{}", own["id"]), Some(&body)).map(drop)
            }
            None if is_wanted => self.client.send("POST", &list, Some(&body)).map(drop),
            None => Ok(()),
        }
    }
}
