//! A result with what is known about its prompts from elsewhere: what the review page shows.

use serde::Serialize;

use crate::edit::{Edit, Excerpt, Risk, split};
use crate::result::{Night, PromptResult, RunResult};
use crate::standing::LogEntry;

#[derive(Debug, Clone, Serialize)]
pub struct Dossier {
    pub result: RunResult,
    /// One for each of the result's prompts.
    pub prompts: Vec<Background>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Background {
    pub outline: Vec<Entry>,
    /// Newest first.
    pub changes: Vec<LogEntry>,
    /// Oldest first.
    pub nights: Vec<Night>,
}

/// One instruction of the new prompt, or one that it lost.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Entry {
    pub line: usize,
    /// As it was before the edit, if it was there.
    pub text: String,
    pub edit: Option<Edit>,
    pub risk: Option<Risk>,
    /// None if `coverage` has not measured it.
    pub guards: Option<Vec<String>>,
    /// What `blame` traced to it.
    pub causes: Vec<String>,
}

/// The prompt by instruction, with each edit in its place.
pub fn outline(prompt: &PromptResult) -> Vec<Entry> {
    let edits = prompt.rating.as_ref().map_or(&[][..], |rating| &rating.edits);
    let (mut entries, mut shift) = (Vec::new(), 0);
    for edit in edits {
        let [before, after] =
            [&edit.before, &edit.after].map(|side| side.as_ref().map(|side| side.line as isize));
        let line = after.unwrap_or(before.unwrap_or(1) + shift).max(1) as usize;
        shift = before
            .zip(after)
            .map_or(shift + if after.is_some() { 1 } else { -1 }, |(was, is)| is - was);
        let text = edit
            .before
            .as_ref()
            .or(edit.after.as_ref())
            .map(|side| side.text.clone())
            .unwrap_or_default();
        entries.push(Entry {
            line,
            text,
            edit: Some(edit.clone()),
            risk: Some(edit.kind.risk()),
            ..Entry::default()
        });
    }
    let mut edited: Vec<_> = edits.iter().filter_map(|edit| edit.after.as_ref()).collect();
    edited.sort_by_key(|after| after.line);
    for instruction in split(&prompt.text) {
        let mut nearby = edited[..edited.partition_point(|after| after.line <= instruction.line)]
            .iter()
            .rev()
            .take(8);
        let holds = |after: &Excerpt| {
            after.text.contains(&instruction.text)
                && instruction.line < after.line + after.text.lines().count() + 1
        };
        if !nearby.any(|after| holds(after)) {
            entries.push(Entry {
                line: instruction.line,
                text: instruction.text,
                ..Entry::default()
            });
        }
    }
    // Within a line, by where each stands in it.
    let lines: Vec<_> = prompt.text.lines().collect();
    let column = |entry: &Entry| {
        let text = entry
            .edit
            .as_ref()
            .and_then(|edit| edit.after.as_ref())
            .map_or(&entry.text, |after| &after.text);
        lines.get(entry.line - 1)?.find(text.as_str())
    };
    entries.sort_by_cached_key(|entry| (entry.line, column(entry)));
    entries
}
