//! JSON, YAML and TOML as plain values.

use std::path::Path;

use pcr_core::text::line_of;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;

/// What a YAML file's aliases may add to it.
const MAX_ALIASED_BYTES: usize = 64 << 20;

/// A line, and what is wrong there. It never quotes the file, which may hold keys.
pub type Problem = (usize, String);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
    Toml,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "json" => Some(Self::Json),
            "yaml" | "yml" => Some(Self::Yaml),
            "toml" => Some(Self::Toml),
            _ => None,
        }
    }

    pub fn parse(self, text: &str) -> Result<Value, Problem> {
        match self {
            Self::Json => {
                serde_json::from_str(text).map_err(|error| (error.line(), error.to_string()))
            }
            Self::Toml => toml::from_str(text).map_err(|error| toml_problem(text, &error)),
            Self::Yaml => match yaml_documents(text)? {
                documents if documents.len() > 1 => {
                    Err((1, "it holds several YAML documents. Keep one.".into()))
                }
                mut documents => Ok(documents.pop().unwrap_or_default()),
            },
        }
    }
}

pub fn yaml_documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, Problem> {
    // The file's size is already limited.
    let budget = serde_saphyr::budget! {
        max_events: usize::MAX, max_nodes: usize::MAX, max_total_scalar_bytes: text.len() + MAX_ALIASED_BYTES,
        max_documents: usize::MAX, max_aliases: usize::MAX, max_merge_keys: usize::MAX,
        enforce_alias_anchor_ratio: false,
    };
    let options =
        serde_saphyr::options! { strict_booleans: true, with_snippet: false, budget: budget };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |place| place.line() as usize);
        (line, format!("this is not valid YAML: {error}. Text with `: ` or braces needs quotes."))
    })
}

pub fn toml_problem(text: &str, error: &toml::de::Error) -> Problem {
    (
        error.span().map_or(1, |span| line_of(text, span.start)),
        error.message().trim_end().to_owned(),
    )
}

pub fn placed(path: &Path, (line, problem): Problem) -> Error {
    Error::at(format!("{}:{line}", path.display()), problem)
}

/// A string without its quotes, and anything else as JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// Every value in `value` that is no list and no object.
pub fn leaves(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

pub fn texts(value: &mut Value) -> Vec<&mut String> {
    leaves(value)
        .into_iter()
        .filter_map(|leaf| if let Value::String(text) = leaf { Some(text) } else { None })
        .collect()
}
