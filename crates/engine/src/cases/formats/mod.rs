//! Case files in other formats become JSON with each case on its own line number, so that one
//! reader gives them all their meaning.

pub mod cell;
mod sheet;
pub mod table;
mod toml;
mod workbook;
mod yaml;

use std::path::Path;

use serde_json::{Number, Value};

use crate::data::{Problem, placed};
use crate::{Error, Result, files};
use table::Table;

pub const ENDINGS: [&str; 9] =
    ["json", "jsonl", "ndjson", "yaml", "yml", "toml", "csv", "tsv", "xlsx"];

pub const OTHER_WORKBOOKS: [&str; 3] = ["xls", "ods", "numbers"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
    Toml,
    Sheet,
    Workbook,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(match ending.as_str() {
            "yaml" | "yml" => Self::Yaml,
            "toml" => Self::Toml,
            "csv" | "tsv" => Self::Sheet,
            "xlsx" => Self::Workbook,
            other if OTHER_WORKBOOKS.contains(&other) => {
                return Err(Error::at(
                    path.display(),
                    "pcr does not read this kind of workbook. Save it as xlsx.",
                ));
            }
            _ => Self::Json,
        })
    }

    /// The JSON of each part of the file, with the name that places in it start with.
    pub fn to_json(self, path: &Path, bytes: Vec<u8>) -> Result<Vec<(String, String)>> {
        let (name, placed) = (path.display().to_string(), |problem| placed(path, problem));
        if self == Self::Workbook {
            let mut tables = Table::of_workbook(bytes).map_err(placed)?;
            // Other worksheets hold notes.
            if tables.iter().any(Table::has_header) {
                let is_meant =
                    |name: &String| super::fields::misspelling(&name.to_lowercase()).is_some();
                tables.retain(|table| {
                    table.has_header()
                        || (table.names.len() > 1 && table.names.iter().any(is_meant))
                });
            }
            let part = |table: &Table| {
                let name = format!("{name}#{}", table.name.as_deref().unwrap_or_default());
                let nodes = sheet::nodes(table)
                    .map_err(|problem| crate::data::placed(name.as_ref(), problem))?;
                Ok((name, written(nodes)))
            };
            return tables.iter().map(part).collect();
        }
        let text = files::decode(path, bytes)?;
        let nodes = match self {
            Self::Json | Self::Workbook => return Ok(vec![(name, text)]),
            Self::Yaml => yaml::nodes(&text),
            Self::Toml => toml::nodes(&text),
            Self::Sheet => Table::of_text(&text).and_then(|table| sheet::nodes(&table)),
        };
        Ok(vec![(name, written(nodes.map_err(placed)?))])
    }

    /// A valid suite with one more case at its end. No other byte changes.
    pub fn with_case(self, path: &Path, text: &str, case: &Value) -> Result<String> {
        let added = match self {
            Self::Json | Self::Workbook => return Ok(super::json::with_case(text, case)),
            Self::Yaml => yaml::entry(text, case),
            Self::Toml => toml::entry(text, case),
            Self::Sheet => sheet::entry(text, case),
        };
        let gap = if text.ends_with('\n') { "" } else { "\n" };
        Ok(format!("{text}{gap}{}", added.map_err(|problem| placed(path, problem))?))
    }
}

fn written(nodes: Vec<Node>) -> String {
    let mut writer = Writer { json: String::new(), line: 1 };
    for node in nodes {
        writer.write("", &node);
        writer.json.push(' ');
    }
    writer.json
}

enum Node {
    Null,
    Text(String),
    /// Unquoted, as it is spelt. It may be a number or a boolean.
    Plain(String),
    List(Vec<Node>),
    /// The line where it starts, and its entries.
    Map(usize, Vec<(String, Node)>),
}

/// Where `True` is a word to send or to find, not a switch.
const WORDED: [&str; 4] = ["id", "input", "reference", "value"];

struct Writer {
    json: String,
    line: usize,
}

impl Writer {
    fn write(&mut self, key: &str, node: &Node) {
        match node {
            Node::Null => self.json += "null",
            Node::Plain(text) if is_json_scalar(text) => self.json += text,
            Node::Plain(text)
                if is_boolean(text) && !WORDED.contains(&key.to_lowercase().trim()) =>
            {
                self.json += &text.to_lowercase()
            }
            Node::Text(text) | Node::Plain(text) => self.quote(text),
            Node::List(items) => {
                self.json.push('[');
                for (n, item) in items.iter().enumerate() {
                    self.json.extend((n > 0).then_some(','));
                    self.write(key, item);
                }
                self.json.push(']');
            }
            Node::Map(line, entries) => {
                self.json += &"\n".repeat(line.saturating_sub(self.line));
                self.line = self.line.max(*line);
                self.json.push('{');
                for (n, (key, value)) in entries.iter().enumerate() {
                    self.json.extend((n > 0).then_some(','));
                    self.quote(key);
                    self.json.push(':');
                    self.write(key, value);
                }
                self.json.push('}');
            }
        }
    }

    fn quote(&mut self, text: &str) {
        self.json += &Value::from(text).to_string();
    }
}

fn is_json_scalar(text: &str) -> bool {
    matches!(text, "true" | "false") || (text.trim() == text && text.parse::<Number>().is_ok())
}

/// In a cell, any other is more likely a version or a code.
fn is_usual_number(text: &str) -> bool {
    text.parse::<Number>().is_ok_and(|number| number.to_string() == text)
}

fn is_boolean(text: &str) -> bool {
    text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
}
