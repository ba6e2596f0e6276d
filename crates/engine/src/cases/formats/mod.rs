//! Case files in other formats become JSON with each case on its own line number, so that one
//! reader gives them all their meaning.

mod sheet;
mod toml;
mod yaml;

use std::path::Path;

use serde_json::{Number, Value};

use crate::{Error, Result};

/// A line, and what is wrong there.
type Problem = (usize, String);

#[derive(Clone, Copy)]
pub enum Format {
    Yaml,
    Toml,
    Sheet,
}

impl Format {
    /// `None` for JSON.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match ending.as_str() {
            "yaml" | "yml" => Ok(Some(Self::Yaml)),
            "toml" => Ok(Some(Self::Toml)),
            "csv" | "tsv" => Ok(Some(Self::Sheet)),
            "xlsx" | "xls" | "ods" => Err(Error::at(
                path.display(),
                "pcr does not read workbooks. Save the sheet as CSV.",
            )),
            _ => Ok(None),
        }
    }

    pub fn to_json(self, path: &Path, text: &str) -> Result<String> {
        let nodes = match self {
            Self::Yaml => yaml::nodes(text),
            Self::Toml => toml::nodes(text),
            Self::Sheet => sheet::nodes(text),
        };
        let mut writer = Writer { json: String::new(), line: 1 };
        for node in nodes.map_err(|problem| placed(path, problem))? {
            writer.write("", &node);
            writer.json.push(' ');
        }
        Ok(writer.json)
    }

    /// A valid suite with one more case at its end.
    pub fn with_case(self, path: &Path, text: &str, case: &Value) -> Result<String> {
        let added = match self {
            Self::Yaml => yaml::entry(text, case),
            Self::Toml => toml::entry(text, case),
            Self::Sheet => sheet::entry(text, case),
        };
        let gap = if text.ends_with('\n') { "" } else { "\n" };
        Ok(format!("{text}{gap}{}", added.map_err(|problem| placed(path, problem))?))
    }
}

fn placed(path: &Path, (line, problem): Problem) -> Error {
    Error::at(format!("{}:{line}", path.display()), problem)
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
            Node::Plain(text) if key == "input" && !is_usual_number(text) => self.quote(text),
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

/// Jinja would print any other, such as `1.10`, in a spelling of its own.
fn is_usual_number(text: &str) -> bool {
    text.parse::<Number>().is_ok_and(|number| number.to_string() == text)
}

fn is_boolean(text: &str) -> bool {
    text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
}
