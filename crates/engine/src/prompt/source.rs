//! Where a prompt's text comes from: a file, a value in a file, or a command.

use std::future::pending;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pcr_core::request::Role;
use pcr_core::text::one_line;
use pcr_process::{Command, Ending, supervise};
use serde_json::Value;

use super::embedded::Document;
use crate::config::PromptTable;
use crate::data::Format;
use crate::git::Tree;
use crate::{Error, Result, files};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(300);

#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "system", "tools", "tool_choice", "functions", "response_format", "temperature", "top_p", "max_tokens", "stop",
    "modelParameters",
];

/// A prompt before its placeholders are looked at.
#[derive(Clone)]
pub struct Source {
    /// Its file, beside which includes are looked for.
    pub path: PathBuf,
    /// How messages name it.
    pub name: String,
    /// Whether its one part is all that its file holds.
    pub is_whole_file: bool,
    /// One text with no role, or chat messages.
    pub parts: Vec<(Option<Role>, String)>,
}

impl Source {
    /// `path` is the entry's file.
    pub fn of(entry: &PromptTable, path: &Path, tree: &Tree) -> Result<Self> {
        let mut source = Self::read(tree, path, entry.key.as_deref())?;
        if let (Some(pairing), [(None, text)]) = (&entry.promptfoo, &source.parts[..]) {
            let parts = Self::between_rules(text);
            source.is_whole_file &= pairing.part.is_none() || parts.len() == 1;
            let text = match pairing.part {
                Some(part) => parts
                    .into_iter()
                    .nth(part)
                    .ok_or_else(|| Error::at(path.display(), "it has no such prompt."))?,
                None => text.clone(),
            };
            // Messages are filled one by one, so that no value can break out of its own.
            source.parts = whole(Some(Format::Json), text, &source.name)?;
            source.is_whole_file &= source.parts[0].0.is_none();
        }
        Ok(source)
    }

    /// The prompts that promptfoo finds in a text file.
    pub fn between_rules(text: &str) -> Vec<String> {
        let lines: Vec<_> = text.lines().collect();
        let parts =
            lines.split(|line| line.trim() == "---").map(|part| part.join("\n").trim().to_owned());
        parts.filter(|part| !part.is_empty()).collect()
    }

    pub fn read(tree: &Tree, path: &Path, key: Option<&str>) -> Result<Self> {
        let text = tree.read(path, files::MAX_PROMPT_MIB)?;
        let name = key.map_or_else(
            || path.display().to_string(),
            |key| format!("{} ({key})", path.display()),
        );
        let parts = match key {
            Some(key) => {
                let document = Document::parse(path, &text, key)?;
                let problem = "the value is not text, a list of lines or a list of {role, content}. Correct `key`.";
                chat(document.value(), &name)?
                    .or_else(|| lines(document.value()))
                    .ok_or_else(|| Error::at(&name, problem))?
            }
            None => whole(Format::of(path), text, &name)?,
        };
        Ok(Self {
            path: path.to_owned(),
            name,
            is_whole_file: key.is_none() && parts[0].0.is_none(),
            parts,
        })
    }

    /// What `line` prints when it is run in `folder`, which is a copy of `project` or `project` itself.
    pub fn print(line: &str, folder: &Path, project: &Path, withheld: &[String]) -> Result<Self> {
        let name = format!("the output of `{line}`");
        let mut command = Command::new("/bin/sh");
        command
            .arg("-c")
            .arg(line)
            .current_dir(folder)
            .env("PCR_PROJECT", files::absolute(project));
        withheld.iter().for_each(|variable| _ = command.env_remove(variable));
        let run = async {
            let limit = (files::MAX_PROMPT_MIB << 20) as usize;
            tokio::time::timeout(
                COMMAND_TIMEOUT,
                supervise(&mut command, b"", limit, |_| pending::<()>()),
            )
            .await?
        };
        let finished = pcr_process::block_on(run)
            .map_err(|error| Error::Environment(format!("cannot run `{line}`: {error}")))?;
        if !matches!(finished.ending, Ending::Exited(status) if status.success())
            || finished.stdout.trim().is_empty()
        {
            let last = pcr_model::Secrets::from_env()
                .scrub_error(finished.stderr.trim_end().lines().next_back().unwrap_or("no output"));
            return Err(Error::Input(format!(
                "`{line}` did not print a prompt ({}). Mend the command.",
                one_line(&last, 300)
            )));
        }
        let parts = whole(Some(Format::Json), finished.stdout.replace("\r\n", "\n"), &name)?;
        Ok(Self { path: project.join("prompt"), name, is_whole_file: false, parts })
    }
}

type Parts = Vec<(Option<Role>, String)>;

pub(super) fn whole(format: Option<Format>, text: String, name: &str) -> Result<Parts> {
    let value = format.and_then(|format| format.parse(&text).ok()).unwrap_or_default();
    Ok(chat(&value, name)?.unwrap_or_else(|| vec![(None, text)]))
}

fn lines(value: &Value) -> Option<Parts> {
    let lines: Option<Vec<_>> = value.as_array().map_or_else(
        || Some(vec![value.as_str()?]),
        |items| items.iter().map(Value::as_str).collect(),
    );
    Some(vec![(None, lines?.join("\n"))])
}

/// The messages of a list of `{role, content}`, bare or under `messages`.
fn chat(value: &Value, name: &str) -> Result<Option<Parts>> {
    let list = value.get("messages").unwrap_or(value).as_array();
    let Some(list) =
        list.filter(|list| list.first().is_some_and(|first| first.get("role").is_some()))
    else {
        return Ok(None);
    };
    if let Some(setting) = SETTINGS.iter().find(|setting| value.get(setting).is_some()) {
        let fix = "Give it under `[model]` instead, or set `key` to `messages` to leave it out.";
        return Err(Error::at(
            name,
            format!("`{setting}` beside `messages` would be neither sent nor reviewed. {fix}"),
        ));
    }
    let message = |(n, item): (usize, &Value)| {
        if let Some(key) =
            ["name", "tool_calls", "function_call"].iter().find(|key| !item[key].is_null())
        {
            return Err(Error::at(
                name,
                format!("message {} has `{key}`, which would not be sent. Remove it.", n + 1),
            ));
        }
        let role = item["role"].as_str().and_then(|role| role.to_lowercase().parse().ok());
        let lone_part = item["content"]
            .as_array()
            .filter(|parts| parts.len() == 1)
            .map(|parts| &parts[0]["text"]);
        let parts = role
            .zip(lone_part.unwrap_or(&item["content"]).as_str())
            .map(|(role, content)| (Some(role), content.to_owned()));
        let problem = format!(
            "message {} needs a `role` (system, developer, user or assistant) and text as its `content`.",
            n + 1
        );
        parts.ok_or_else(|| Error::at(name, problem))
    };
    list.iter().enumerate().map(message).collect::<Result<_>>().map(Some)
}
