//! Cases in CSV and TSV: one a row, under a header that has `id`.

use csv::{ReaderBuilder, StringRecord, WriterBuilder};
use serde_json::Value;

use super::{Node, Problem, is_boolean, is_usual_number};
use crate::cases::assertions::TYPES;

/// Left blank, these are absent. Any other blank cell is an empty variable.
const OPTIONAL: [&str; 11] = [
    "source",
    "input",
    "language",
    "test_call",
    "test",
    "reference",
    "tags",
    "constraint",
    "edge",
    "reviewed",
    "origin",
];

/// A last row of our own, which only an unclosed quote can swallow.
const END: &str = "\0";

struct Header {
    separator: u8,
    line: usize,
    names: Vec<String>,
    /// Spaces follow its separators, so they are layout in the rows too.
    is_padded: bool,
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = (usize, StringRecord)> {
    let reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.as_bytes());
    // Text in memory with free row lengths gives no errors.
    reader.into_records().flatten().map(move |row| {
        let (line, start) =
            row.position().map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
        (line + text[start..].bytes().take_while(|&byte| byte == b'\n').count(), row)
    })
}

fn names(row: &StringRecord) -> Vec<String> {
    row.iter().map(|name| name.trim().to_lowercase()).collect()
}

/// The header settles the separator, and what stands above it is a title.
fn header(text: &str) -> Result<Header, Problem> {
    let under = |separator| {
        let mut rows = rows(text, separator).map(|(line, row)| Header {
            separator,
            line,
            names: names(&row),
            is_padded: row.iter().skip(1).all(|name| name.starts_with(' ')),
        });
        rows.find(|row| row.names.len() > 1 && row.names.iter().any(|name| name == "id"))
    };
    let header = b",;\t|".iter().copied().filter_map(under).min_by_key(|header| header.line);
    header
        .ok_or((1, "no row names an `id` column. Add a header, such as `id,input,assert`.".into()))
}

fn is_assertion(name: &str) -> bool {
    name.starts_with("__expected")
        || name.trim_end_matches(|c: char| c.is_ascii_digit() || " _".contains(c)) == "assert"
}

pub(super) fn nodes(text: &str) -> Result<Vec<Node>, Problem> {
    let (header, ended) = (header(text)?, format!("{text}\n{END}"));
    let mut cases = Vec::new();
    for (line, row) in rows(&ended, header.separator).skip_while(|(line, _)| *line < header.line) {
        match row.iter().next_back().unwrap_or_default() {
            END => break,
            last if last.ends_with(END) => {
                return Err((line, "a quote in this row is never closed. Close it.".into()));
            }
            _ if row.iter().all(|cell| cell.trim().is_empty()) || names(&row) == header.names => {}
            _ => cases
                .push(Node::Map(line, fields(&header, &row).map_err(|problem| (line, problem))?)),
        }
    }
    Ok(cases)
}

fn fields(header: &Header, row: &StringRecord) -> Result<Vec<(String, Node)>, String> {
    let (mut fields, mut assertions) = (Vec::new(), Vec::new());
    for column in 0..row.len().max(header.names.len()) {
        let name = header.names.get(column).map_or("", String::as_str);
        let cell = row.get(column).unwrap_or_default();
        if header.is_padded && cell.starts_with(' ') && cell.trim_start().starts_with('"') {
            return Err(
                "a space before a quote hides it. Remove the spaces after separators.".into()
            );
        }
        let cell = if header.is_padded { cell.trim_matches(' ') } else { cell };
        let is_blank = cell.trim().is_empty();
        match name {
            // A data frame writes its index in an unnamed first column.
            "" if is_blank || column == 0 => {}
            "" => {
                return Err(format!(
                    "column {} has no name. Name it, or put quotes around a cell that holds the separator.",
                    column + 1
                ));
            }
            _ if is_blank && (is_assertion(name) || OPTIONAL.contains(&name)) => {}
            _ if is_assertion(name) => assertions.extend(assertions_in(cell.trim())?),
            _ if name.starts_with("__") && name != "__description" => {
                return Err(format!("the column `{name}` is not supported. Remove it."));
            }
            "test_call" | "tags" if cell.starts_with("[\"") => {
                fields.push((name.into(), from_json(cell)?))
            }
            _ if is_boolean(cell) || is_usual_number(cell) => {
                fields.push((name.into(), Node::Plain(cell.into())))
            }
            _ => fields.push((name.into(), Node::Text(cell.into()))),
        }
    }
    fields.push(("assert".into(), Node::List(assertions)));
    Ok(fields)
}

/// A JSON list of assertions, `type(threshold): value`, or else the exact reply.
fn assertions_in(cell: &str) -> Result<Vec<Node>, String> {
    let is_list = cell.starts_with('[') && cell.contains("\"type\"");
    if is_list && let Node::List(assertions) = from_json(cell)? {
        return Ok(assertions);
    }
    let (head, value) = cell
        .split_once(':')
        .map_or((cell, None), |(head, value)| (head.trim(), Some(value.trim())));
    let (kind, threshold) = head
        .strip_suffix(')')
        .and_then(|head| head.split_once('('))
        .map_or((head, None), |(kind, threshold)| (kind, Some(threshold)));
    // What only looks like a type is passed on to be refused: a typo must not become `equals`.
    let is_word = kind.starts_with(|c: char| c.is_ascii_lowercase())
        && kind.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c));
    let lower = kind.to_lowercase();
    let plain = lower.trim_start_matches("not-");
    let is_type = match value {
        Some(_) => is_word || TYPES.contains(&plain),
        None => plain.starts_with("is-") || plain.starts_with("contains-"),
    };
    let entries = match is_type {
        true => [("type", Some(kind)), ("value", value), ("threshold", threshold)],
        false => [("type", Some("equals")), ("value", Some(cell)), ("threshold", None)],
    };
    let entries =
        entries.into_iter().filter_map(|(key, text)| Some((key.into(), Node::Text(text?.into()))));
    Ok(vec![Node::Map(0, entries.collect())])
}

fn from_json(cell: &str) -> Result<Node, String> {
    fn node(value: Value) -> Node {
        match value {
            Value::Null => Node::Null,
            Value::String(text) => Node::Text(text),
            Value::Array(items) => Node::List(items.into_iter().map(node).collect()),
            Value::Object(entries) => {
                Node::Map(0, entries.into_iter().map(|(key, value)| (key, node(value))).collect())
            }
            other => Node::Plain(other.to_string()),
        }
    }
    serde_json::from_str(cell)
        .map(node)
        .map_err(|error| format!("a cell's list is not valid JSON ({error}). Correct it."))
}

pub(super) fn entry(text: &str, case: &Value) -> Result<String, Problem> {
    let header = header(text)?;
    let mut row = vec![String::new(); header.names.len()];
    for (field, value) in case.as_object().into_iter().flatten() {
        let column = header
            .names
            .iter()
            .position(|name| name == field || (field == "assert" && is_assertion(name)));
        let column = column
            .ok_or((header.line, format!("the new case needs a column `{field}`. Add it.")))?;
        row[column] = value.as_str().map_or_else(|| value.to_string(), Into::into);
    }
    let mut writer = WriterBuilder::new().delimiter(header.separator).from_writer(Vec::new());
    writer.write_record(row).expect("it writes to memory");
    Ok(String::from_utf8_lossy(&writer.into_inner().expect("it writes to memory")).into())
}
