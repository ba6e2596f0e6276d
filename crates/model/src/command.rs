//! `command:`: the user's own program, with the request on standard input.

use std::future::pending;
use std::path::PathBuf;

use pcr_core::reply::Reply;
use pcr_core::request::{Request, Settings};
use pcr_process::{Command, Ending, supervise};
use serde_json::{Value, json};

use crate::{CallError, Fault, MAX_REPLY_BYTES, ModelSpec, script};

pub struct Program {
    line: String,
    /// It takes promptfoo's three arguments in place of standard input.
    pub is_exec: bool,
    folder: PathBuf,
    project: PathBuf,
    withheld: Vec<String>,
}

pub fn input(request: &Request, settings: &Settings) -> Value {
    [("messages".into(), json!(request.messages))].into_iter().chain(settings.clone()).collect()
}

impl Program {
    pub fn new(line: &str, is_exec: bool, spec: &ModelSpec) -> Self {
        Self {
            line: line.to_owned(),
            folder: spec.folder.clone(),
            project: spec.project.clone(),
            withheld: spec.withheld(),
            is_exec,
        }
    }

    pub async fn complete(
        &self,
        request: &Request,
        settings: &Settings,
        sample: u32,
    ) -> Result<Reply, CallError> {
        let (mut command, mut line) = (Command::new("/bin/sh"), String::new());
        if self.is_exec {
            let [_, options, context] = script::arguments(request, settings);
            command.args(["-c".into(), format!("{} \"$@\"", self.line), "sh".into()]);
            command.args([request.text(), options.to_string(), context.to_string()]);
        } else {
            command.args(["-c", &self.line]);
            line = format!("{}\n", input(request, settings));
        }
        command
            .current_dir(&self.folder)
            .env("PCR_SAMPLE", sample.to_string())
            .env("PCR_PROJECT", &self.project);
        self.withheld.iter().for_each(|variable| _ = command.env_remove(variable));
        let finished =
            supervise(&mut command, line.as_bytes(), MAX_REPLY_BYTES, |_| pending::<()>())
                .await
                .map_err(|error| {
                    CallError::new(
                        Fault::Passing(None),
                        format!("cannot start the command: {error}"),
                    )
                })?;

        let Ending::Exited(status) = finished.ending else {
            let message = format!("the command printed more than {} MiB", MAX_REPLY_BYTES >> 20);
            return Err(CallError::new(Fault::ThisRequest, message));
        };
        if status.success() {
            // As in a shell's `$(...)`: the newline that `print` adds is not part of the reply.
            let text = finished.stdout.trim_end_matches(['\n', '\r']);
            let text = if self.is_exec { text.trim() } else { text }.to_owned();
            return Ok(Reply { text, ..Reply::default() });
        }
        // A program may have side effects, so it is not retried. 126 and 127 are the shell's own.
        let fault = if matches!(status.code(), Some(126 | 127)) {
            Fault::EveryRequest
        } else {
            Fault::ThisRequest
        };
        let lines: Vec<_> = finished.stderr.trim_end().lines().collect();
        let last_words = match lines[lines.len().saturating_sub(3)..].join("\n") {
            words if words.is_empty() => words,
            words => format!(": {words}"),
        };
        Err(CallError::new(fault, format!("the command failed ({status}){last_words}")))
    }
}
