//! What the user typed. Each value that is set overrides `pcr.toml`.

use std::path::PathBuf;

use crate::{Error, Result, Shard, Template};

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub config: Option<PathBuf>,
    pub model: Option<String>,
    /// The baseline's model in a gate on two files, where it is another.
    pub baseline_model: Option<String>,
    pub base_url: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
    pub timeout: Option<f64>,
    pub template: Option<Template>,
    pub key: Option<String>,
    pub base: Option<String>,
    pub full: bool,
    pub fail_on_drift: bool,
    /// Keeps the replies apart from those that gates store.
    pub apart: bool,
    pub build: bool,
    pub ids: Vec<String>,
    pub tags: Vec<String>,
    pub repeats: Option<u32>,
    pub concurrency: Option<u16>,
    pub jobs: Option<u16>,
    pub max_calls: Option<usize>,
    pub max_cost: Option<f64>,
    pub dry_run: bool,
    pub fresh: bool,
    pub record: Option<PathBuf>,
    pub replay: Vec<PathBuf>,
    pub shard: Option<Shard>,
    /// Every case's replies are wanted for a page.
    pub keeps_replies: bool,
    pub unconfined: bool,
}

impl Options {
    /// For a job on the prompts that the config lists.
    pub(crate) fn refuse_file_flags(&self) -> Result<()> {
        if self.template.is_none() && self.key.is_none() {
            return Ok(());
        }
        let fix = "For a listed prompt, set them in pcr.toml.";
        Err(Error::Input(format!(
            "`--template` and `--key` are for files that are named on the command line. {fix}"
        )))
    }
}
