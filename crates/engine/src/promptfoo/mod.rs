//! Reads a promptfoo project into pcr's own types. What it cannot read, it refuses by name.

mod env;
mod prompts;
pub mod provider;
mod rows;
mod suite;
mod test;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use pcr_core::text::suggestion;
use serde_json::{Map, Value};

use crate::cases::Links;
use crate::config::{Config, ModelTable, PromptTable, Seconds};
use crate::data::{self, Format};
use crate::git::Tree;
use crate::{Error, Result, Template, files};
pub use env::Env;
pub use suite::cases;

/// They label a run, or say where promptfoo keeps it.
const INERT: [&str; 7] =
    ["version", "$schema", "description", "tags", "metadata", "sharing", "writeLatestResults"];

/// What a prompt of a promptfoo project has beside its place.
#[derive(Debug)]
pub struct Pairing {
    project: Rc<Project>,
    /// Its place among the config's prompts.
    pub number: usize,
    /// Which of the prompts between `---` lines it is, in a text file.
    pub part: Option<usize>,
    /// What a test may call the prompt.
    prompt_names: Vec<String>,
    pub provider: provider::Provider,
    /// The files that the config names as its tests.
    pub test_files: Vec<PathBuf>,
}

/// What all the pairings of a config share.
#[derive(Debug)]
struct Project {
    /// Its tests, and what they can refer to.
    written: Value,
    /// Every name of a prompt, and of a provider.
    names: [Vec<String>; 2],
}

impl Project {
    /// A test whose filter of prompts or providers is misspelt would never run.
    fn refuse_unknown(&self, filters: &[Option<Vec<String>>; 2]) -> Result<(), String> {
        for ((filter, names), kind) in filters.iter().zip(&self.names).zip(["prompt", "provider"]) {
            let is_unknown = |wanted: &&String| !names.iter().any(|name| fits(wanted, name));
            if let Some(wanted) = filter.iter().flatten().find(is_unknown) {
                let hint = suggestion(wanted, names.iter().map(String::as_str));
                return Err(format!("no {kind} is named `{wanted}`. Correct it.{hint}"));
            }
        }
        Ok(())
    }
}

pub fn is_config(path: &Path) -> bool {
    Format::of(path).is_some_and(|format| format != Format::Toml)
}

/// An object whose keys are taken one by one, so that what is left over can be refused.
struct Keys(Map<String, Value>, Vec<&'static str>);

impl Keys {
    fn of(value: Value, what: &str) -> Result<Self, String> {
        match value {
            Value::Object(fields) => Ok(Self(fields, Vec::new())),
            Value::Null => Ok(Self(Map::new(), Vec::new())),
            _ => Err(format!("{what} must be an object with named keys. Correct it.")),
        }
    }

    fn take(&mut self, key: &'static str) -> Value {
        self.1.push(key);
        self.0.shift_remove(key).unwrap_or_default()
    }

    fn get<T: serde::de::DeserializeOwned>(
        &mut self,
        key: &'static str,
    ) -> Result<Option<T>, String> {
        serde_json::from_value(self.take(key)).map_err(|error| {
            // The start of the message quotes the value, which may be a secret.
            let error = error.to_string();
            format!(
                "`{key}` is wrong: {}. Correct it.",
                &error[error.rfind("expected").unwrap_or(0)..]
            )
        })
    }

    fn finish(self, inert: &[&str]) -> Result<(), String> {
        let is_left =
            |(key, value): &(&String, &Value)| !inert.contains(&key.as_str()) && !value.is_null();
        match self.0.iter().find(is_left) {
            Some((key, _)) => {
                Err(format!("pcr does not support `{key}`. Remove it.{}", suggestion(key, self.1)))
            }
            None => Ok(()),
        }
    }
}

/// The items of a list. Any other value is a list of one.
fn listed(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        one => vec![one],
    }
}

pub fn config(tree: &Tree, path: &Path) -> Result<Config> {
    let text = tree.read(path, files::MAX_CASES_MIB)?;
    let root = Format::of(path)
        .unwrap_or(Format::Yaml)
        .parse(&text)
        .map_err(|problem| data::placed(path, problem))?;
    read(tree, path, root).map_err(|problem| Error::at(path.display(), problem))
}

/// Puts in place each `$ref` to another part of the config, or to a file. A schema's own are left to it.
fn resolve(value: &mut Value, root: &Value, links: &Links) -> Result<(), String> {
    let link = value["$ref"].as_str().unwrap_or_default().trim_start_matches("file://");
    let (file, pointer) = link.split_once('#').unwrap_or((link, ""));
    let target = match (!file.is_empty() && links.has(file))
        .then(|| links.data(&format!("file://{file}")))
        .transpose()?
        .flatten()
    {
        Some(other) => Some(
            other
                .pointer(pointer)
                .ok_or(format!("there is no {link}. Correct the `$ref`."))?
                .clone(),
        ),
        None => root.pointer(pointer).filter(|_| file.is_empty() && !pointer.is_empty()).cloned(),
    };
    match (target, value) {
        (Some(target), value) => *value = target,
        (None, Value::Array(items)) => {
            items.iter_mut().try_for_each(|item| resolve(item, root, links))?
        }
        (None, Value::Object(fields)) => {
            fields.values_mut().try_for_each(|field| resolve(field, root, links))?
        }
        _ => {}
    }
    Ok(())
}

fn read(tree: &Tree, path: &Path, mut root: Value) -> Result<Config, String> {
    let (links, mut config) = (Links::beside(tree, path), Config::absent(path));
    if let Value::Object(fields) = &mut root {
        let shared = fields
            .iter()
            .filter(|(key, _)| *key != "tests")
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        resolve(&mut root, &shared, &links)?;
    }
    let mut keys = Keys::of(root, "a promptfoo config")?;
    let env = Env::new(keys.get("env")?.unwrap_or_default(), &keys.0)?;
    let prompts = prompts::find(keys.take("prompts"), path, &links)?;
    let named = [keys.take("providers"), keys.take("targets")].map(listed).concat();
    let mut providers = provider::all(named, &env, &links)?;
    if providers.is_empty() {
        providers.push(provider::Provider::default());
    }
    let mut shared = ModelTable::default();
    for name in ["evaluateOptions", "commandLineOptions"] {
        let mut options = Keys::of(keys.take(name), name)?;
        shared.concurrency = options.get("maxConcurrency")?.or(shared.concurrency);
        config.repeats = options.get("repeat")?.map(std::num::NonZeroU32::get).or(config.repeats);
        let timeout = options.get::<f64>("timeoutMs")?.filter(|&ms| ms > 0.0);
        shared.timeout =
            timeout.map(|ms| Seconds::try_from(ms / 1000.0)).transpose()?.or(shared.timeout);
        if let Some(grader) = options.get::<Value>("grader")? {
            config.judge = Some(provider::one(grader, &env, &links)?.model);
        }
        if options.get("cache")? == Some(false) {
            config
                .notes
                .push("`cache: false` has no effect; pass `--fresh` for new replies".into());
        }
        for (key, instead) in [
            ("delay", "pcr slows down at a rate limit"),
            ("output", "pass `--json`, `--html` or `--junit`"),
        ] {
            config.notes.extend(
                (!options.take(key).is_null()).then(|| format!("`{key}` has no effect; {instead}")),
            );
        }
        options.finish(&[
            "showProgressBar",
            "progressBar",
            "silent",
            "verbose",
            "table",
            "share",
        ])?;
    }
    if !keys.take("outputPath").is_null() {
        config
            .notes
            .push("`outputPath` is not written; pass `--json`, `--html` or `--junit`".into());
    }
    if !keys.take("derivedMetrics").is_null() {
        config.notes.push("`derivedMetrics` are not computed".into());
    }
    let parts = ["tests", "defaultTest", "scenarios", "assertionTemplates", "definitions"];
    let written: Value = parts.map(|key| (key, keys.take(key))).into_iter().collect();
    // By custom, such a key only holds YAML anchors.
    keys.0.retain(|key, _| !key.starts_with("x-"));
    keys.finish(&INERT)?;

    let names = [
        prompts.iter().flat_map(|prompt| prompt.names.clone()).collect(),
        providers.iter().flat_map(|provider| provider.names.clone()).collect(),
    ];
    let (test_files, project) =
        (suite::files(&written["tests"], &links), Rc::new(Project { written, names }));
    for (number, prompt) in prompts.iter().enumerate() {
        for (n, provider) in providers.iter().enumerate().filter(|(_, it)| it.takes(&prompt.names))
        {
            let mut provider = provider.clone();
            provider.number = n;
            (provider.model.concurrency, provider.model.timeout) =
                (shared.concurrency, shared.timeout);
            let mut name = prompt.names[0].clone();
            if providers.len() > 1 {
                name += &format!(" on {}", provider.names[0]);
            }
            if config.prompts.iter().any(|other| other.name == name) {
                name += &format!(" ({}.{})", number + 1, n + 1);
            }
            let (part, prompt_names) = (prompt.part, prompt.names.clone());
            let pairing = Pairing {
                project: project.clone(),
                number,
                part,
                prompt_names,
                provider,
                test_files: test_files.clone(),
            };
            config.prompts.push(PromptTable {
                name,
                file: Some(prompt.file.clone()),
                key: prompt.key.clone(),
                cases: path.to_owned(),
                template: Some(Template::Promptfoo),
                promptfoo: Some(pairing.into()),
                ..PromptTable::default()
            });
        }
    }
    let first = config.prompts.first().and_then(|first| first.promptfoo.as_ref());
    config.model = first.ok_or("it has no `prompts`. Add one.")?.provider.model.clone();
    config.promptfoo_env = env;
    Ok(config)
}

fn fits(wanted: &str, name: &str) -> bool {
    match wanted.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == wanted || name.starts_with(&format!("{wanted}:")),
    }
}

/// Whether a test's or a provider's filter, if it has one, names one of `names`.
fn is_chosen(filter: &Option<Vec<String>>, names: &[String]) -> bool {
    filter.as_ref().is_none_or(|filter| {
        filter.iter().any(|wanted| names.iter().any(|name| fits(wanted, name)))
    })
}

/// The files that a link or a bare path stands for.
fn matches(pattern: &str, links: &Links) -> Result<Vec<PathBuf>, String> {
    let pattern = links.folder.join(pattern.trim_start_matches("file://"));
    let found = links.tree.matching(&pattern).map_err(|error| error.to_string())?;
    found.iter().map(|path| links.open(path)).collect()
}

/// A config's second prompt against its first, under each provider that has both.
pub fn first_two(config: &Config) -> Vec<crate::load::Pair> {
    let numbered = |number| {
        config.prompts.iter().filter_map(move |entry| {
            let pairing = entry.promptfoo.as_ref().filter(|pairing| pairing.number == number)?;
            Some((pairing.provider.number, entry.clone()))
        })
    };
    let pair =
        |(provider, new)| Some((Some(numbered(0).find(|(own, _)| *own == provider)?.1), new));
    numbered(1).filter_map(pair).collect()
}
