//! `pcr init --ci`: the jobs for a forge.

use std::path::Path;

use crate::git::Repo;
use crate::{Error, Result, files};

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
            "Add your model's key as a secret under the name that the file gives it, and make the `review` job a required check.",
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
