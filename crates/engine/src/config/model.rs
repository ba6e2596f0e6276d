//! `[model]`, `[judge]` and `[embeddings]`, and what the flags make of them.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use pcr_core::request::Settings;
use pcr_core::usage::Prices;
use pcr_model::ModelSpec;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Config, Seconds};
use crate::{Error, Options, Result};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelTable {
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    #[serde(skip)]
    pub api_key: Option<String>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub max_tokens: Option<u64>,
    pub max_completion_tokens: Option<u64>,
    pub reasoning_effort: Option<String>,
    pub seed: Option<i64>,
    pub stop: Option<Vec<String>>,
    /// Each with a `name`, and perhaps a `description` and `parameters`.
    pub tools: Option<Vec<Map<String, Value>>>,
    /// Further fields of the request, and further headers.
    pub body: Option<Map<String, Value>>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    pub prices: Option<Prices>,
    pub timeout: Option<Seconds>,
    pub retries: Option<u8>,
    pub concurrency: Option<NonZeroU16>,
    pub depends: Option<Vec<String>>,
}

/// The service or program, its address, the key's variable and the headers. None with no model.
pub type Endpoint = Option<(String, Option<String>, Option<String>, BTreeMap<String, String>)>;

impl ModelTable {
    fn key_variables(&self) -> Vec<String> {
        let mut body = json!(self.body);
        let texts = pcr_model::secret_texts(&mut body)
            .into_iter()
            .map(|(_, text)| &*text)
            .chain(self.headers.values());
        let named = texts.flat_map(|text| pcr_model::key_variables(text));
        named.chain(self.api_key_env.as_deref()).map(str::to_owned).collect()
    }
}

impl Config {
    /// The model's table, and those of the judge and the embedding model, with their roles.
    pub fn tables(&self) -> impl Iterator<Item = (&'static str, &ModelTable)> {
        let all = [
            ("model", Some(&self.model)),
            ("judge", self.judge.as_ref()),
            ("embeddings", self.embeddings.as_ref()),
        ];
        all.into_iter().filter_map(|(role, table)| Some((role, table?)))
    }

    /// This config with `table` in the model's place.
    pub fn seating(&self, table: &ModelTable) -> Self {
        Self { model: table.clone(), ..self.clone() }
    }

    /// The variables that this config, or the base branch's, reads keys from.
    pub fn key_variables(&self) -> Vec<String> {
        let providers =
            self.prompts.iter().filter_map(|entry| Some(&entry.promptfoo.as_ref()?.provider.model));
        let tables = self.tables().map(|(_, table)| table).chain(providers);
        tables.flat_map(ModelTable::key_variables).chain(self.base_key_variables.clone()).collect()
    }

    /// Where a key would go, and which.
    pub fn endpoint(&self, options: &Options) -> Endpoint {
        self.model(options).ok().flatten().map(|spec| {
            let receiver =
                if pcr_model::is_program(&spec.name) { spec.name } else { service(&spec.name) };
            (receiver, spec.base_url, spec.api_key_env, spec.headers)
        })
    }

    /// The model that the flags and this file name together, if they name one.
    pub fn model(&self, options: &Options) -> Result<Option<ModelSpec>> {
        let table = &self.model;
        let Some(name) = options.model.as_ref().or(table.name.as_ref()) else { return Ok(None) };
        // The flag sets the limit under whichever name the file uses.
        let (limit, other_limit) = match table.max_completion_tokens {
            Some(limit) => (table.max_tokens, Some(options.max_tokens.unwrap_or(limit))),
            None => (options.max_tokens.or(table.max_tokens), None),
        };
        let settings = [
            ("temperature", json!(options.temperature.or(table.temperature))),
            ("top_p", json!(table.top_p)),
            ("max_tokens", json!(limit)),
            ("max_completion_tokens", json!(other_limit)),
            ("reasoning_effort", json!(table.reasoning_effort)),
            ("seed", json!(table.seed)),
            ("stop", json!(table.stop)),
            ("tools", json!(table.tools)),
            ("body", json!(table.body)),
        ];
        let settings: Settings = settings
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name.into(), value))
            .collect();
        let timeout = options
            .timeout
            .map(Seconds::try_from)
            .transpose()
            .map_err(|e| Error::at("--timeout", e))?;
        // One service's address and secrets must not reach another.
        let blank = ModelTable::default();
        let access = if table.name.as_ref().is_none_or(|own| same_service(own, name)) {
            table
        } else {
            &blank
        };
        Ok(Some(ModelSpec {
            name: name.clone(),
            base_url: options.base_url.clone().or(access.base_url.clone()),
            api_key_env: access.api_key_env.clone(),
            api_key: access.api_key.clone(),
            settings,
            timeout: timeout
                .or(table.timeout)
                .map_or(ModelSpec::DEFAULT_TIMEOUT, |seconds| seconds.0),
            retries: table.retries.map_or(ModelSpec::DEFAULT_RETRIES, usize::from),
            // A command typed here runs here.
            folder: if options.model.is_some() { ".".into() } else { self.root() },
            project: self.root(),
            keyless: options.dry_run,
            key_variables: self.key_variables(),
            headers: access.headers.clone(),
        }))
    }
}

fn service(name: &str) -> String {
    name.split(':').next().unwrap_or_default().trim().to_lowercase()
}

pub fn same_service(a: &str, b: &str) -> bool {
    service(a) == service(b)
}
