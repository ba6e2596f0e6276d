//! `--html`, `--markdown` and `--junit`.

use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};

use pcr_core::result::{Command, MARK, RunResult};
use pcr_engine::{Error, Event, Options, Result};
use pcr_report::{html, json, junit, markdown, terminal};

use crate::exit::Exit;
use crate::flags::TrialFlags;
use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// Write the review as one page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write a comment for a pull request
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write results for a CI test tab
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

fn unwritable(path: &Path, error: std::io::Error) -> String {
    format!("{}: cannot write the report: {error}. Name another file.", path.display())
}

/// Cases, recordings, records and scripts are too many to list, but none has a report's name.
fn holds_other_work(path: &Path) -> bool {
    let is_named_so = path.extension().is_none_or(|own| {
        ["html", "htm", "xml"].iter().any(|ending| own.eq_ignore_ascii_case(ending))
    });
    let is_report = |text: String| {
        text.is_empty()
            || ["<!doctype", "<?xml"].iter().any(|start| text.starts_with(start))
            || text.contains(MARK)
    };
    !is_named_so && path.is_file() && !fs::read_to_string(path).is_ok_and(is_report)
}

impl Reports {
    /// Before anything is spent: each can be written, and is none of the `inputs` or the config's.
    pub fn prepare(&self, inputs: &[&Path], options: &Options) -> Result<()> {
        let paths: Vec<_> =
            [&self.html, &self.markdown, &self.junit].into_iter().flatten().collect();
        for (n, path) in paths.iter().enumerate() {
            let replaced = if paths[..n].contains(path) && !path.starts_with("/dev") {
                "another report"
            } else if pcr_engine::is_input(path, inputs, options) {
                "an input"
            } else if holds_other_work(path) {
                "a file that is not a report"
            } else {
                continue;
            };
            return Err(Error::Input(format!(
                "{}: the report would replace {replaced}. Name another file.",
                path.display()
            )));
        }
        for path in paths {
            let open = || {
                fs::create_dir_all(path.parent().unwrap_or(path))?;
                // An earlier run's report must not pass for this one's.
                OpenOptions::new().write(true).create(true).truncate(true).open(path)
            };
            open().map_err(|error| Error::Input(unwritable(path, error)))?;
        }
        Ok(())
    }

    /// Does the work, and reports it in every form that was asked for.
    pub fn carry_out(
        &self,
        command: Command,
        (flags, inputs, options): (&TrialFlags, &[&Path], Options),
        work: impl FnOnce(&Options, &dyn Fn(Event)) -> Result<RunResult>,
    ) -> Result<Exit> {
        if !flags.dry_run {
            self.prepare(inputs, &options)?;
        }
        let options = &Options { keeps_replies: self.html.is_some(), ..options };
        flags.carry_out(
            |events| work(options, events),
            |result| match result {
                Ok(result) => Ok(self.conclude(result, flags.json, options)),
                Err(error) => {
                    let undecided = RunResult::undecided(command, error.to_string());
                    if flags.json && matches!(error, Error::Environment(_)) {
                        output::print(&json::render(&undecided));
                    }
                    self.write(undecided, options);
                    Err(error)
                }
            },
        )
    }

    pub fn conclude(&self, result: RunResult, as_json: bool, options: &Options) -> Exit {
        output::show(as_json, &result, || terminal::render(&result));
        let exit = result.verdict.into();
        self.write(result, options);
        exit
    }

    /// The verdict stands even if a file cannot be written.
    fn write(&self, result: RunResult, options: &Options) {
        let save = |path: &Path, text: String| {
            if let Err(error) = fs::write(path, text) {
                output::tell(&format!("error: {}", unwritable(path, error)));
            }
        };
        self.markdown.iter().for_each(|path| save(path, markdown::render(&result)));
        self.junit.iter().for_each(|path| save(path, junit::render(&result)));
        if let Some(path) = &self.html {
            save(path, html::render(&pcr_engine::dossier(result, options)));
        }
    }
}
