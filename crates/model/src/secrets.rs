//! Keeps keys out of everything that pcr prints or stores.

use pcr_core::reply::{Reply, ToolCall};
use pcr_core::text::one_line;
use serde_json::{Value, json};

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
    /// Whether the name of a variable, a setting or a header says that it holds a secret.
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
        let (mut secrets, headers) =
            (Self::from_env().with_variables(&spec.key_variables), json!(spec.headers));
        let mut pending: Vec<_> = spec.settings.get("body").into_iter().chain([&headers]).collect();
        while let Some(object) = pending.pop() {
            for (name, value) in object.as_object().into_iter().flatten() {
                // A key may follow a scheme, such as `Bearer`.
                let key = value.as_str().and_then(|text| text.split(' ').next_back());
                key.filter(|_| Self::is_named_so(name))
                    .into_iter()
                    .for_each(|key| secrets.add_key(key));
                pending.push(value);
            }
        }
        secrets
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

fn mask(text: String, secrets: &[String]) -> String {
    let mask_one = |text: String, secret: &String| {
        if text.contains(secret) { text.replace(secret, MASK) } else { text }
    };
    secrets.iter().fold(text, mask_one)
}
