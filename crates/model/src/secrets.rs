//! Keeps keys out of everything that pcr prints or stores.

use pcr_core::reply::{Reply, ToolCall};
use pcr_core::text::one_line;
use serde_json::Value;

use crate::ModelSpec;

const MASK: &str = "[redacted]";
const ERROR_CHARS: usize = 500;

#[derive(Default)]
pub struct Secrets {
    /// Masked in replies too. Other secrets are not, as a check may be looking for their leak.
    keys: Vec<String>,
    all: Vec<String>,
}

impl Secrets {
    /// Whether the name of a variable, a header or a setting says that it holds a secret.
    pub fn is_named_so(name: &str) -> bool {
        let ends = [
            "KEY",
            "TOKEN",
            "SECRET",
            "PASSWORD",
            "CREDENTIAL",
            "CREDENTIALS",
            "AUTH",
            "AUTHORIZATION",
        ];
        let name = name.to_uppercase();
        ends.iter().any(|end| name.ends_with(end))
    }

    fn variables() -> Vec<String> {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        names.filter(|name| Self::is_named_so(name)).collect()
    }

    /// The variables that are named as secrets, and those that a config reads keys from.
    pub fn variables_with(named: &[String]) -> Vec<String> {
        [&Self::variables(), named].concat()
    }

    /// A `command:` model holds keys that pcr was never told about.
    pub fn from_env() -> Self {
        let mut secrets = Self::default();
        for name in Self::variables() {
            let value = std::env::var(&name).unwrap_or_default();
            if name.ends_with("API_KEY") {
                secrets.add_key(value.trim());
            } else if value.len() >= 8 {
                secrets.all.push(value);
            }
        }
        secrets
    }

    /// Also with the keys that the model's headers and settings spell out.
    pub fn of(spec: &ModelSpec) -> Self {
        let mut secrets = Self::from_env().with_variables(&spec.key_variables);
        let mut body = spec.settings.get("body").cloned().unwrap_or_default();
        // Settings such as `sort_key` hold plain words, whose masking would spoil replies.
        let is_key = |(name, text): &(&str, &String)| {
            let name = name.to_lowercase();
            ["api", "password", "secret", "auth"].iter().any(|word| name.contains(word))
                || (text.len() >= 16 && text.contains(char::is_numeric))
        };
        let settings =
            secret_texts(&mut body).into_iter().map(|(name, text)| (name, &*text)).filter(is_key);
        let headers = spec.headers.iter().map(|(name, text)| (name.as_str(), text));
        for (_, text) in settings.chain(headers).filter(|(name, _)| Self::is_named_so(name)) {
            // A key may follow a scheme, such as `Bearer`.
            secrets.add_key(text.rsplit(' ').next().unwrap_or_default());
        }
        secrets
    }

    /// Fills each `${NAME}` from the environment, and masks what it puts in.
    pub(crate) fn expand(&mut self, text: &str) -> Result<String, String> {
        key_variables(text).try_fold(text.to_owned(), |text, name| {
            let key = std::env::var(name).unwrap_or_default();
            self.add_key(key.trim());
            match key.trim() {
                "" => Err(format!(
                    "{name} is not set, and a header or a setting of the model needs it. Export it."
                )),
                key => Ok(text.replace(&format!("${{{name}}}"), key)),
            }
        })
    }

    /// Also with the keys in these variables.
    pub fn with_variables(mut self, names: &[String]) -> Self {
        names
            .iter()
            .filter_map(|name| std::env::var(name).ok())
            .for_each(|key| self.add_key(key.trim()));
        self
    }

    pub fn add_key(&mut self, key: &str) {
        if key.len() >= 6 {
            // Some servers escape slashes in JSON.
            self.all.extend([key.to_owned(), key.replace('/', "\\/")]);
        }
        // Local servers take dummy keys such as `EMPTY`, and masking a word would spoil replies.
        if key.len() >= 16 || (key.len() >= 8 && key.contains(char::is_numeric)) {
            self.keys.push(key.to_owned());
        }
    }

    /// Shortens only after masking, so that no part of a key is left at the cut.
    pub fn scrub_error(&self, message: &str) -> String {
        one_line(&mask(message.to_owned(), &self.all), ERROR_CHARS)
    }

    pub fn scrub(&self, text: String) -> String {
        mask(text, &self.keys)
    }

    pub fn scrub_json(&self, value: Value) -> Value {
        serde_json::from_str(&self.scrub(value.to_string())).unwrap_or(value)
    }

    pub fn scrub_reply(&self, reply: Reply) -> Reply {
        let scrub = |text| self.scrub(text);
        Reply {
            text: scrub(reply.text),
            reasoning: reply.reasoning.map(scrub),
            served: reply.served.map(scrub),
            metadata: reply.metadata.map(scrub),
            tool_calls: reply
                .tool_calls
                .into_iter()
                .map(|call| ToolCall { arguments: scrub(call.arguments), ..call })
                .collect(),
            ..reply
        }
    }
}

/// The name in each `${NAME}`.
pub fn key_variables(text: &str) -> impl Iterator<Item = &str> {
    text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

/// The texts among a model's settings that may hold a secret, each with its name.
pub fn secret_texts(settings: &mut Value) -> Vec<(&str, &mut String)> {
    let (mut pending, mut found) = (vec![("", false, settings)], Vec::new());
    while let Some((name, is_secret, value)) = pending.pop() {
        match value {
            Value::String(text) if is_secret => found.push((name, text)),
            Value::Array(items) => {
                pending.extend(items.iter_mut().map(|item| (name, is_secret, item)))
            }
            Value::Object(fields) => pending.extend(fields.iter_mut().map(|(own, field)| {
                (own.as_str(), name == "headers" || Secrets::is_named_so(own), field)
            })),
            _ => {}
        }
    }
    found
}

fn mask(text: String, secrets: &[String]) -> String {
    let mask_one = |text: String, secret: &String| {
        if text.contains(secret) { text.replace(secret, MASK) } else { text }
    };
    secrets.iter().fold(text, mask_one)
}
