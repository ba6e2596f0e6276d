//! Where each of a promptfoo config's prompts lives.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Keys, listed, matches};
use crate::cases::{Links, script_target};
use crate::files;
use crate::prompt::Source;

const ENDINGS: [&str; 7] = ["txt", "md", "j2", "njk", "json", "yaml", "yml"];
const SERVICES: [&str; 4] = ["exec:", "langfuse://", "portkey://", "helicone://"];

pub struct Place {
    /// The first is its name in reports.
    pub names: Vec<String>,
    pub file: PathBuf,
    pub key: Option<String>,
    pub part: Option<usize>,
}

pub fn find(prompts: Value, config: &Path, links: &Links) -> Result<Vec<Place>, String> {
    let is_list = prompts.is_array();
    let entries = match prompts {
        Value::Object(labels) => {
            labels.into_iter().map(|(id, label)| json!({"id": id, "label": label})).collect()
        }
        other => listed(other),
    };
    let mut places = Vec::new();
    for (n, entry) in entries.into_iter().enumerate() {
        let key = if is_list { format!("prompts.{n}") } else { "prompts".into() };
        places.extend(
            places_of(entry, &key, config, links).map_err(|problem| format!("{key}: {problem}"))?,
        );
    }
    Ok(places)
}

fn places_of(entry: Value, key: &str, config: &Path, links: &Links) -> Result<Vec<Place>, String> {
    let (text, inner, mut names) = match entry {
        Value::String(text) => (text, "", Vec::new()),
        other => {
            let mut keys = Keys::of(other, "a prompt")?;
            let [raw, id, label] =
                [keys.get::<String>("raw")?, keys.get("id")?, keys.get("label")?];
            keys.finish(&["description"])?;
            let (inner, names) = (
                if raw.is_some() { ".raw" } else { ".id" },
                label.into_iter().chain(id.clone()).collect(),
            );
            (raw.or(id).ok_or("it has no `raw` or `id`. Add one.")?, inner, names)
        }
    };
    let path = text.trim_start_matches("file://");
    let is_bare_path = !text.contains(char::is_whitespace) && !text.contains("{{");
    let is_link = path != text
        || (is_bare_path && (files::has_ending(path.as_ref(), &ENDINGS) || links.has(path)));
    let is_program = (is_link || is_bare_path) && script_target(path).is_some();
    if is_program || SERVICES.iter().any(|start| text.starts_with(start)) {
        return Err(format!(
            "pcr does not support a prompt from `{text}`. Put its text in a file, or use `command` in pcr.toml."
        ));
    }
    if !is_link {
        names.push(key.into());
        return Ok(vec![Place {
            names,
            file: config.into(),
            key: Some(format!("{key}{inner}")),
            part: None,
        }]);
    }
    let (found, mut places) = (matches(path, links)?, Vec::new());
    for file in &found {
        if files::has_ending(file, &["jsonl", "csv"]) {
            return Err(format!(
                "pcr does not support several prompts in {}. Give each a file.",
                file.display()
            ));
        }
        let own = file.strip_prefix(&links.folder).unwrap_or(file).display().to_string();
        let parts = match files::has_ending(file, &["txt"]) {
            true => (0..Source::between_rules(&links.text(&own)?).len()).map(Some).collect(),
            false => vec![None],
        };
        for &part in &parts {
            let numbered = part
                .filter(|&part| part > 0)
                .map(|part| format!(" #{}", part + 1))
                .unwrap_or_default();
            let label = names.first().filter(|_| found.len() == 1).unwrap_or(&own);
            let names = [format!("{label}{numbered}"), own.clone(), text.clone()]
                .into_iter()
                .chain(names.clone())
                .collect();
            places.push(Place { names, file: file.clone(), key: None, part });
        }
    }
    Ok(places)
}
