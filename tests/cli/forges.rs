//! `pcr ci` against a scripted GitHub and GitLab.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Answer, Ran, Repo, Server};

/// A branch whose edit adds a constraint, which asks for one other person.
struct Job {
    repo: Repo,
    head: String,
    forge: Server,
    /// What the forge holds, by the last part of each path.
    state: Arc<Mutex<Value>>,
}

impl Job {
    fn new(settings: &str, instruction: &str) -> Self {
        let repo = Repo::with(2, &format!("{settings}\n{}", crate::support::repo::ENTRY), |_| {});
        repo.ok("git checkout -qb edit; pcr open 'Add a rule.'");
        repo.edit("prompt.txt", "- Be polite.", &format!("- Be polite.\n- {instruction}"))
            .ok("git add -A; git commit -qm edit");
        let state = Arc::new(Mutex::new(json!({"comments": [], "reviews": [], "notes": []})));
        let held = state.clone();
        let forge = Server::start(move |call| {
            let (mut state, words) =
                (held.lock().unwrap(), call.head.split([' ', '?']).collect::<Vec<_>>());
            let path: Vec<_> = words[1].rsplit('/').collect();
            assert!(call.head.contains("authorization: Bearer token"));
            let comment = json!({"id": 7, "user": {"type": "Bot"}, "author": {"id": 9}, "body": call.body["body"]});
            match (words[0], path[0]) {
                ("GET", "permission") => Answer::json(
                    200,
                    json!({"permission": if path[1] == "stranger" { "read" } else { "write" }}),
                ),
                ("GET", name) if state[name].is_array() => {
                    let page: usize = words[2].rsplit('=').next().unwrap().parse().unwrap();
                    Answer::json(
                        200,
                        state[name]
                            .as_array()
                            .unwrap()
                            .iter()
                            .skip(100 * (page - 1))
                            .take(100)
                            .cloned()
                            .collect(),
                    )
                }
                ("GET", name) if state[name].is_object() => Answer::json(200, state[name].clone()),
                _ if state["is_read_only"] == true => {
                    Answer::json(403, json!({"message": "Resource not accessible by integration"}))
                }
                ("POST", list) => {
                    Answer::json(201, json!(state[list].as_array_mut().unwrap().push(comment)))
                }
                ("PATCH" | "PUT", "7") => Answer::json(
                    200,
                    std::mem::replace(
                        state[path[1]].as_array_mut().unwrap().last_mut().unwrap(),
                        comment,
                    ),
                ),
                _ => Answer::json(403, json!({})),
            }
        });
        Self { head: repo.ok("git rev-parse HEAD").stdout.trim().into(), repo, forge, state }
    }

    fn set(&self, name: &str, value: Value) -> &Self {
        self.state.lock().unwrap()[name] = value;
        self
    }

    fn get(&self, name: &str) -> Vec<Value> {
        self.state.lock().unwrap()[name].as_array().unwrap().clone()
    }

    /// In a clone of one commit, as a job's is.
    fn run(&self, variables: &str) -> Ran {
        self.repo.sh(&format!(
            "rm -rf scratch/job; git clone -q --depth 1 -b edit \"file://$PWD\" scratch/job; cd scratch/job; CI=true {variables} pcr ci"
        ))
    }

    fn on_github(&self, event: &str, source: &str) -> Ran {
        let side = |repository| json!({"ref": "main", "sha": self.head, "repo": {"full_name": repository}});
        let request = json!({"number": 3, "user": {"login": "author"}, "base": side("team/app"), "head": side(source)});
        self.repo.write("scratch/event.json", json!({"pull_request": request}).to_string());
        self.run(&format!(
            "GITHUB_EVENT_NAME={event} GITHUB_EVENT_PATH=../event.json GITHUB_REPOSITORY=team/app GITHUB_TOKEN=token GITHUB_API_URL={}",
            self.forge.url
        ))
    }

    fn review(&self, login: &str, state: &str) -> Value {
        json!({"user": {"login": login, "type": "User"}, "state": state, "commit_id": self.head, "body": ""})
    }
}

const RULE: &str = "Never mention a rival.";

#[test]
fn only_a_writers_standing_approval_of_the_last_commit_counts() {
    let job = Job::new("", RULE);
    let (approval, mut outdated) =
        (job.review("reviewer", "APPROVED"), job.review("reviewer", "APPROVED"));
    outdated["commit_id"] = "0".repeat(40).into();
    let chatter = vec![job.review("reviewer", "COMMENTED"); 150];
    job.set("comments", json!([{"id": 1, "user": {"type": "User"}, "body": "<!-- pcr -->"}]));
    for (reviews, code) in [
        (vec![], 1),
        (vec![job.review("author", "APPROVED"), job.review("stranger", "APPROVED"), outdated], 1),
        (vec![approval.clone(), job.review("reviewer", "CHANGES_REQUESTED")], 1),
        ([&chatter[..], &[approval], &chatter].concat(), 0),
    ] {
        job.set("reviews", reviews.into())
            .on_github("pull_request", "team/app")
            .exits(code)
            .says("GREEN");
        let comments = job.get("comments");
        let expected = if code == 0 { "approved by reviewer" } else { "0 of 1 approving review" };
        assert!(
            comments.len() == 2 && comments[1]["body"].as_str().unwrap().contains(expected),
            "{comments:?}"
        );
    }
    assert!(
        job.forge
            .calls()
            .iter()
            .any(|call| call.head.starts_with("PATCH /v1/repos/team/app/issues/comments/7 "))
    );
}

#[test]
fn the_record_is_not_trusted() {
    let mut job = Job::new("", "Break c1.");
    let kind = Server::start(|_| Answer::text("good"));
    job.repo.ok(&format!("pcr gate --base-url {}", kind.url));
    job.repo.approve_as("first", "").exits(0);
    job.repo.approve_as("second", "").exits(0);
    job.head = job
        .repo
        .ok("pcr verify >&2; git commit -qam forged; git rev-parse HEAD")
        .stdout
        .trim()
        .into();
    job.on_github("pull_request", "team/app").exits(1).says("1 of 2 cases regressed");
    assert!(job.get("comments")[0]["body"].as_str().unwrap().contains("[ ] ` 0 of"));
}

#[test]
fn a_fork_without_secrets_is_undecided() {
    let job = Job::new("api_key_env = 'MODEL_KEY'", RULE);
    job.set("is_read_only", true.into())
        .set("reviews", json!([job.review("reviewer", "APPROVED")]));
    job.on_github("pull_request", "other/app")
        .exits(3)
        .says("gets no secrets")
        .says("no comment was posted");
    job.on_github("pull_request_target", "other/app").exits(2).says("your secrets");
    assert_eq!(job.repo.server.count(), 0);
}

#[test]
fn on_gitlab_an_approval_must_follow_the_last_push() {
    let job = Job::new("", RULE);
    job.set("user", json!({"id": 9})).set("3", json!({"author": {"id": 1}}));
    job.set(
        "versions",
        json!([{"head_commit_sha": job.head, "created_at": "2027-01-02T10:00:00.000Z"}]),
    );
    let variables = format!(
        "GITLAB_CI=true CI_API_V4_URL={} PCR_GITLAB_TOKEN=token CI_MERGE_REQUEST_PROJECT_ID=5 CI_MERGE_REQUEST_SOURCE_PROJECT_ID=5 \
         CI_MERGE_REQUEST_IID=3 CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main CI_COMMIT_SHA={}",
        job.forge.url, job.head
    );
    for (user, hour, code) in [(2, "09", 1), (1, "11", 1), (2, "11", 0)] {
        let approval = json!({"user": {"id": user, "username": "someone"}, "approved_at": format!("2027-01-02T{hour}:00:00Z")});
        job.set("approvals", json!({"approved_by": [approval]})).run(&variables).exits(code);
    }
    assert_eq!(job.get("notes").len(), 1);
}

#[test]
fn init_writes_the_jobs_once() {
    let repo = Repo::new(1, "");
    repo.pcr("init --ci github --from team/pcr").exits(0).says("required check");
    assert!(
        repo.read(".github/workflows/pcr.yml")
            .contains(concat!("uses: team/pcr@v", env!("CARGO_PKG_VERSION")))
    );
    repo.pcr("init --ci github").exits(2).says("already there");
    repo.ok("mkdir app; cd app; pcr init --ci gitlab").says("replace PCR_OWNER/pcr");
    assert!(repo.read(".gitlab/pcr.yml").contains("PCR_FOLDER: \"./app\""));
}

#[test]
fn doctor_names_what_is_missing() {
    let repo = Repo::with(
        1,
        &format!("api_key_env = 'MODEL_KEY'\n{}", crate::support::repo::ENTRY),
        |project| {
            project.cases(json!([{"id": "a", "source": "int f();", "test_call": "f()"}]));
        },
    );
    repo.ok("MODEL_KEY=k pcr doctor").says("[x] hooks").says("g++");
    repo.sh("MODEL_KEY=k pcr doctor --base trunk").exits(1).says("[ ] base branch");
    repo.sh("pcr hook uninstall; pcr doctor")
        .exits(1)
        .says("MODEL_KEY is not set")
        .says("pcr hook install");
    assert_eq!(repo.server.count(), 0);
    repo.ok("pcr completions bash > scratch; bash -n scratch; grep -q -e --max-cost scratch");
}

#[test]
fn a_job_in_another_folder_leaves_the_comment_alone() {
    let job = Job::new("", RULE);
    job.repo.ok("mkdir b; echo [model] > b/pcr.toml; git add b; git commit -qm b");
    let job = Job { head: job.repo.ok("git rev-parse HEAD").stdout.trim().into(), ..job };
    job.on_github("pull_request", "team/app").exits(1);
    let variables =
        "GITHUB_EVENT_NAME=pull_request GITHUB_EVENT_PATH=../event.json GITHUB_REPOSITORY=team/app";
    let own = job.get("comments");
    job.repo.ok(&format!("cd scratch/job; {variables} GITHUB_TOKEN=token GITHUB_API_URL={} pcr ci --config b/pcr.toml", job.forge.url));
    assert_eq!(job.get("comments"), own);
}
