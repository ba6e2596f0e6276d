//! `pcr.toml`.

mod model;

use std::collections::{BTreeMap, HashSet};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use pcr_check::toolchain::Recipe;
use pcr_core::language::Language;
use pcr_core::policy::Table;
use pcr_model::Secrets;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::git::Tree;
use crate::{Error, Result, Template, data, files, promptfoo};
pub use model::{Endpoint, ModelTable, same_service};

pub const FILE_NAME: &str = "pcr.toml";

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Paths in the file are relative to this. Empty for the current folder.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    pub path: PathBuf,
    pub base: Option<String>,
    pub review: Table,
    pub model: ModelTable,
    /// Grades `llm-rubric` checks.
    pub judge: Option<ModelTable>,
    /// Embeds texts for `similar` checks.
    pub embeddings: Option<ModelTable>,
    pub language: BTreeMap<String, Recipe>,
    #[serde(rename = "prompt")]
    pub prompts: Vec<PromptTable>,
    pub check: CheckTable,
    pub store: StoreTable,
    /// From a promptfoo config: its `repeat`, its `env`, and what in it has no effect.
    #[serde(skip)]
    pub repeats: Option<u32>,
    #[serde(skip)]
    pub promptfoo_env: promptfoo::Env,
    #[serde(skip)]
    pub notes: Vec<String>,
    /// In CI: the variables that the base branch reads keys from.
    #[serde(skip)]
    pub base_key_variables: Vec<String>,
}

/// A prompt under review. Once loaded, its paths start from the current folder.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PromptTable {
    pub name: String,
    pub file: Option<PathBuf>,
    pub key: Option<String>,
    pub command: Option<String>,
    #[serde(default)]
    pub depends: Vec<String>,
    pub cases: PathBuf,
    pub template: Option<Template>,
    pub build: Option<BuildTable>,
    #[serde(skip)]
    pub promptfoo: Option<Rc<promptfoo::Pairing>>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BuildTable {
    pub command: String,
    /// With `{{ name }}` placeholders for the case's fields.
    pub file: String,
    pub timeout: Option<Seconds>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CheckTable {
    pub timeout: Option<Seconds>,
    pub memory_mib: Option<NonZeroU32>,
    pub read: Vec<PathBuf>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StoreTable {
    pub expire_days: NonZeroU64,
    max_mib: NonZeroU32,
}

impl Default for StoreTable {
    fn default() -> Self {
        const {
            Self {
                expire_days: NonZeroU64::new(14).unwrap(),
                max_mib: NonZeroU32::new(2048).unwrap(),
            }
        }
    }
}

impl StoreTable {
    pub fn max_bytes(&self) -> i64 {
        i64::from(self.max_mib.get()) << 20
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64", inline)]
pub struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let valid = seconds > 0.0 && seconds <= 86_400.0;
        valid
            .then(|| Self(Duration::from_secs_f64(seconds)))
            .ok_or("a time-out is from above 0 to 86400 seconds")
    }
}

impl Config {
    /// The named file, else the nearest one up to the repository's root, else the defaults.
    pub fn find(named: Option<&Path>) -> Result<Self> {
        let Some(path) = named.map(Path::to_owned).or_else(|| nearest(&Tree::Disk)) else {
            return Ok(Self::default());
        };
        Self::at(&Tree::Disk, &path)
    }

    /// The settings of a project that has no file.
    pub fn absent(path: &Path) -> Self {
        Self {
            folder: path.parent().unwrap_or(path).to_owned(),
            path: path.to_owned(),
            ..Self::default()
        }
    }

    /// Of a file that cannot be read whole, the rules of review still hold.
    pub fn rules_only(tree: &Tree, path: &Path) -> Self {
        let review = || {
            let mut table: toml::Table =
                tree.read(path, files::MAX_CONFIG_MIB).ok()?.parse().ok()?;
            table.remove("review")?.try_into().ok()
        };
        Self { review: review().unwrap_or_default(), ..Self::absent(path) }
    }

    pub fn at(tree: &Tree, path: &Path) -> Result<Self> {
        if promptfoo::is_config(path) {
            return promptfoo::config(tree, path);
        }
        let text = &tree.read(path, files::MAX_CONFIG_MIB)?;
        let mut config: Self = toml::from_str(text).map_err(|error| {
            let (line, message) = data::toml_problem(text, &error);
            let problem = match message.as_str() {
                message if message.starts_with("unknown field `api_key`") => {
                    "keys do not belong in this file. Export the key, and name its variable in `api_key_env`."
                }
                message if message.contains("map, expected a sequence") => "write `[[prompt]]`, with two brackets.",
                message => message,
            };
            data::placed(path, (line, problem.into()))
        })?;
        for (name, recipe) in &config.language {
            if let Some(problem) = recipe.problem(Language::named(name)) {
                return Err(Error::at(path.display(), format!("`[language.{name}]`: {problem}")));
            }
        }
        let mut names = HashSet::new();
        if let Some(twin) = config.prompts.iter().find(|prompt| !names.insert(&prompt.name)) {
            return Err(Error::at(
                path.display(),
                format!("two prompts are named `{}`. Rename one.", twin.name),
            ));
        }
        let Self { folder, path, .. } = Self::absent(path);
        for prompt in &mut config.prompts {
            let problem = match (&prompt.file, &prompt.command) {
                (None, None) => "say where it is, with `file` or `command`.",
                (None, Some(_)) if prompt.depends.is_empty() => {
                    "list the files that its `command` reads in `depends`."
                }
                (_, Some(_)) if prompt.key.is_some() => {
                    "`key` does not go with `command`. Remove one."
                }
                (_, None) if !prompt.depends.is_empty() => {
                    "`depends` is for a prompt's `command`. For an agent, put it under `[model]`."
                }
                _ => "",
            };
            if !problem.is_empty() {
                return Err(Error::at(
                    path.display(),
                    format!("prompt `{}`: {problem}", prompt.name),
                ));
            }
            (prompt.file, prompt.cases) =
                (prompt.file.as_ref().map(|file| folder.join(file)), folder.join(&prompt.cases));
        }
        Ok(Self { folder, path, ..config })
    }

    /// The config with the model that answers `entry`. A promptfoo config may have several.
    pub fn for_prompt(self: &Rc<Self>, entry: &PromptTable) -> Rc<Self> {
        let is_own = |own: &&PromptTable| own.name == entry.name;
        match &self.prompts.iter().find(is_own).unwrap_or(entry).promptfoo {
            Some(pairing) => Rc::new(self.seating(&pairing.provider.model)),
            None => self.clone(),
        }
    }

    /// What a report should say of how this file was read for `entry`.
    pub fn notes_on(&self, entry: &PromptTable) -> Vec<String> {
        let sent = entry.promptfoo.as_ref().and_then(|pairing| pairing.provider.note.clone());
        sent.into_iter().chain(self.notes.clone()).collect()
    }

    /// This file and the suites, an edit to which must cost no call.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let suites = self.prompts.iter().flat_map(|entry| crate::cases::paths(&Tree::Disk, entry));
        suites.chain([self.path.clone()]).collect()
    }

    pub fn store_folder(&self) -> PathBuf {
        named_store().unwrap_or(self.folder.join(".pcr/store"))
    }

    /// The folder as a path that can be opened.
    pub fn root(&self) -> PathBuf {
        self.folder.join(".")
    }
}

/// Relative, so that messages stay short.
pub fn nearest(tree: &Tree) -> Option<PathBuf> {
    let mut folder = PathBuf::new();
    for _ in std::env::current_dir().ok()?.ancestors() {
        if tree.has(&folder.join(FILE_NAME)) {
            return Some(folder.join(FILE_NAME));
        }
        if folder.join(".git").exists() {
            break;
        }
        folder.push("..");
    }
    None
}

pub fn named_store() -> Option<PathBuf> {
    std::env::var_os("PCR_STORE").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// There, the code under review may be a stranger's while the keys are the team's.
pub fn is_ci() -> bool {
    std::env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()))
}

/// The variables that a script must not get, given those that a config reads `keys` from.
pub fn withheld(keys: &[String]) -> Vec<String> {
    if is_ci() { Secrets::variables_with(keys) } else { Vec::new() }
}

/// The JSON Schema of `pcr.toml`.
pub fn schema() -> Value {
    schemars::schema_for!(Config).to_value()
}
