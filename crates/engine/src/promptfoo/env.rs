//! A promptfoo config's `env`, and the settings that are filled from it.

use std::collections::BTreeMap;

use pcr_core::placeholder;
use pcr_model::Secrets;
use serde_json::{Map, Value, json};

use crate::data::texts;

/// The config's `env`, which stands before the environment.
#[derive(Debug, Clone, Default)]
pub struct Env(BTreeMap<String, String>);

impl Env {
    pub(super) fn new(
        variables: BTreeMap<String, String>,
        config: &Map<String, Value>,
    ) -> Result<Self, String> {
        let is_used = |name: &&String| {
            ["_BASE_URL", "_API_KEY", "_API_HOST"].iter().any(|end| name.ends_with(end))
                || json!(config).to_string().contains(&format!("env.{name}"))
        };
        match variables.keys().find(|name| !is_used(name)) {
            Some(name) => {
                Err(format!("pcr does not support `{name}` in `env`. Export it instead."))
            }
            None => {
                let filled = |(name, value): (String, String)| {
                    Self::default()
                        .fill(&value, Secrets::is_named_so(&name))
                        .map(|value| (name, value))
                };
                variables.into_iter().map(filled).collect::<Result<_, _>>().map(Self)
            }
        }
    }

    /// What the config itself sets.
    pub(super) fn own(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }

    pub(super) fn get(&self, name: &str) -> Option<String> {
        self.own(name).or_else(|| std::env::var(name).ok()).filter(|value| !value.is_empty())
    }

    /// Fills each `{{ env.NAME }}`. A secret is left as `${NAME}`, which only a key or a header may hold.
    pub(super) fn fill(&self, text: &str, may_hold_secret: bool) -> Result<String, String> {
        if text
            .split("{{")
            .skip(1)
            .filter_map(|rest| rest.split_once("}}"))
            .any(|(inside, _)| inside.contains("env.") && inside.contains(['|', '(', '[', '~']))
        {
            return Err(
                "pcr supports only a plain `{{ env.NAME }}` in a provider. Simplify it.".into()
            );
        }
        let mut text = text.to_owned();
        for found in placeholder::find(&text.replace("env.", "env_")).into_iter().rev() {
            let name = text[found.span.clone()].trim_matches(['{', '}', ' ']).to_owned();
            let name = name.strip_prefix("env.").ok_or(format!(
                "pcr does not support `{{{{ {name} }}}}` in a provider. Write it out."
            ))?;
            let value = match self.0.get(name) {
                Some(value) => value.clone(),
                None if may_hold_secret => format!("${{{name}}}"),
                None if Secrets::is_named_so(name) => {
                    return Err(format!(
                        "{name} is a secret. Use it only in `apiKey` or `headers`."
                    ));
                }
                None => self.get(name).ok_or(format!("{name} is not set. Export it."))?,
            };
            text.replace_range(found.span, &value);
        }
        Ok(text)
    }

    /// Fills each text of a provider's settings. A script gets other placeholders as they are.
    pub(super) fn fill_all(&self, settings: &mut Value, is_script: bool) -> Result<(), String> {
        let keyed: Vec<_> = match settings {
            Value::Object(fields) if !is_script => fields
                .iter_mut()
                .filter(|(name, _)| ["apiKey", "headers"].contains(&name.as_str()))
                .flat_map(|(_, value)| texts(value))
                .collect(),
            _ => pcr_model::secret_texts(settings).into_iter().map(|(_, text)| text).collect(),
        };
        for text in keyed {
            *text = self.fill(text, true)?;
        }
        for text in texts(settings).into_iter().filter(|text| !is_script || text.contains("env.")) {
            *text = self.fill(text, false)?;
        }
        Ok(())
    }
}
