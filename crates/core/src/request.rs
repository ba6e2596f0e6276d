//! What is sent to a model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    Developer,
    User,
    Assistant,
}

crate::named_by_serde!(Role);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    pub messages: Vec<Message>,
    /// The case's variables as JSON, for a model that is a promptfoo script.
    pub variables: Option<String>,
}

impl Request {
    pub fn new(messages: Vec<Message>) -> Self {
        Self { messages, variables: None }
    }

    /// The request as one text, as promptfoo hands it to scripts.
    pub fn text(&self) -> String {
        match &self.messages[..] {
            [Message { role: Role::User, content }] => content.clone(),
            messages => serde_json::to_string_pretty(messages).expect("messages serialise"),
        }
    }

    pub fn digest(&self) -> Digest {
        Digest::of(
            self.messages
                .iter()
                .flat_map(|message| {
                    let role = match message.role {
                        Role::System => "system",
                        Role::Developer => "developer",
                        Role::User => "user",
                        Role::Assistant => "assistant",
                    };
                    [role, &message.content]
                })
                .chain(self.variables.as_deref()),
        )
    }
}

/// The sampling settings that the user gave, under the names that `pcr.toml` has. Nothing else is sent.
pub type Settings = std::collections::BTreeMap<String, serde_json::Value>;
