//! The flags that commands share.

use std::path::{Path, PathBuf};

use clap::value_parser;
use pcr_engine::{Event, Options, Result, Shard, Template};

use crate::exit::Exit;
use crate::{preview, progress};

#[derive(clap::Args)]
pub struct ReviewFlags {
    /// Print one JSON object instead of the report
    #[arg(long)]
    pub json: bool,
    /// pcr.toml or a promptfoo config [default: the nearest pcr.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The branch to compare with [default: `base` in pcr.toml, the remote's default, main or master]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
}

impl ReviewFlags {
    pub fn options(&self) -> Options {
        Options { config: self.config.clone(), base: self.base.clone(), ..Options::default() }
    }
}

#[derive(clap::Args)]
pub struct OnePrompt {
    /// The prompt [default: every prompt in pcr.toml]
    #[arg(requires = "cases")]
    prompt: Option<PathBuf>,
    /// Its golden cases
    cases: Option<PathBuf>,
    #[command(flatten)]
    pub flags: TrialFlags,
}

impl OnePrompt {
    pub fn inputs(&self) -> Vec<&Path> {
        self.prompt.iter().chain(&self.cases).map(PathBuf::as_path).collect()
    }

    pub fn files(&self) -> Option<(&Path, &Path)> {
        self.prompt.as_deref().zip(self.cases.as_deref())
    }
}

#[derive(clap::Args)]
pub struct Comparison {
    /// The prompt in service [default: each changed prompt in pcr.toml, against the base branch]
    #[arg(requires = "cases")]
    old: Option<PathBuf>,
    /// The edited prompt
    new: Option<PathBuf>,
    /// The golden cases
    cases: Option<PathBuf>,
    /// The branch to compare with [default: `base` in pcr.toml, the remote's default, main or master]
    #[arg(long, value_name = "REF", conflicts_with = "old")]
    base: Option<String>,
    /// Run every case, whatever the risk
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    pub flags: TrialFlags,
}

impl Comparison {
    pub fn files(&self) -> Option<[&Path; 3]> {
        Some([self.old.as_deref()?, self.new.as_deref()?, self.cases.as_deref()?])
    }

    pub fn options(&self) -> Options {
        Options { base: self.base.clone(), full: self.full, ..self.flags.options() }
    }
}

#[derive(clap::Args)]
pub struct TrialFlags {
    /// Print one JSON object instead of the report
    #[arg(long)]
    pub json: bool,
    /// pcr.toml or a promptfoo config [default: the nearest pcr.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How to read the prompt: plain, jinja or none [default: by its ending]
    #[arg(long, value_name = "KIND")]
    template: Option<Template>,
    /// Where the prompt is in a JSON, YAML or TOML file, such as agent.system
    #[arg(long, value_name = "PATH")]
    key: Option<String>,
    /// Only the cases with this id; `*` matches anything
    #[arg(long = "case", value_name = "ID")]
    ids: Vec<String>,
    /// Only the cases with this tag
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Samples of each case [default: 1 in a run, 2 a side to screen in a gate]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    repeats: Option<u32>,

    /// Such as openai:NAME, anthropic:NAME, ollama:NAME or command:PROGRAM
    #[arg(long, value_name = "PROVIDER:NAME", help_heading = "Model")]
    model: Option<String>,
    /// The server, such as http://127.0.0.1:8080/v1
    #[arg(long, value_name = "URL", help_heading = "Model")]
    base_url: Option<String>,
    /// Sent only if given
    #[arg(long, value_name = "T", value_parser = finite, help_heading = "Model")]
    temperature: Option<f64>,
    /// Sent only if given
    #[arg(long, value_name = "N", help_heading = "Model")]
    max_tokens: Option<u64>,
    /// How long to wait for one reply [default: 600]
    #[arg(long, value_name = "SECONDS", help_heading = "Model")]
    timeout: Option<f64>,
    /// Model calls at once [default: 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..), help_heading = "Model")]
    concurrency: Option<u16>,

    /// Stop calling the model after this many calls
    #[arg(long, value_name = "N", help_heading = "Replies")]
    max_calls: Option<usize>,
    /// Stop before the calls cost more than this many dollars
    #[arg(long, value_name = "DOLLARS", value_parser = finite, help_heading = "Replies")]
    max_cost: Option<f64>,
    /// Show the requests and their likely cost, and send none
    #[arg(long, help_heading = "Replies")]
    pub dry_run: bool,
    /// Ignore stored replies and outcomes
    #[arg(long, help_heading = "Replies")]
    fresh: bool,
    /// Add the replies that are used to this file
    #[arg(long, value_name = "FILE", help_heading = "Replies")]
    record: Option<PathBuf>,
    /// Take replies from this file, or these in a folder, and call no model
    #[arg(long, value_name = "FILE", help_heading = "Replies")]
    replay: Vec<PathBuf>,

    /// Programs compiled and run at once [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..), help_heading = "Checks")]
    jobs: Option<u16>,
    /// Also build each patch with the project's own command, whatever the risk
    #[arg(long, help_heading = "Checks")]
    build: bool,
    /// Run generated code with your own access to files and the network
    #[arg(long, help_heading = "Checks")]
    unconfined: bool,
}

#[derive(clap::Args)]
pub struct Share {
    /// Record only share K of N, for a last job that replays all N
    #[arg(long, value_name = "K/N", requires = "record", help_heading = "Replies")]
    pub shard: Option<Shard>,
}

fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("give a number, such as 0.7")
}

impl TrialFlags {
    /// Does the work with its progress shown, and concludes it. In a dry run, only previews it.
    pub fn carry_out<T>(
        &self,
        work: impl FnOnce(&dyn Fn(Event)) -> Result<T>,
        conclude: impl FnOnce(Result<T>) -> Result<Exit>,
    ) -> Result<Exit> {
        if self.dry_run { preview::show(self.json, work) } else { conclude(progress::show(work)) }
    }

    pub fn options(&self) -> Options {
        Options {
            config: self.config.clone(),
            model: self.model.clone(),
            base_url: self.base_url.clone(),
            temperature: self.temperature,
            max_tokens: self.max_tokens,
            timeout: self.timeout,
            template: self.template,
            ids: self.ids.clone(),
            tags: self.tags.clone(),
            repeats: self.repeats,
            concurrency: self.concurrency,
            jobs: self.jobs,
            max_calls: self.max_calls,
            max_cost: self.max_cost,
            dry_run: self.dry_run,
            fresh: self.fresh,
            record: self.record.clone(),
            replay: self.replay.clone(),
            unconfined: self.unconfined,
            key: self.key.clone(),
            build: self.build,
            ..Options::default()
        }
    }
}
