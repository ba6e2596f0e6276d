//! What is sent to a model.

use serde::{Deserialize, Serialize};

use crate::digest::Digest;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    Developer,
    User,
    Assistant,
}

crate::named_by_serde!(Role);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    pub messages: Vec<Message>,
}

impl Request {
    pub fn digest(&self) -> Digest {
        Digest::of(self.messages.iter().flat_map(|message| {
            let role = match message.role {
                Role::System => "system",
                Role::Developer => "developer",
                Role::User => "user",
                Role::Assistant => "assistant",
            };
            [role, &message.content]
        }))
    }
}

/// The sampling settings that the user gave, under the provider's own names. Nothing else is sent.
pub type Settings = std::collections::BTreeMap<String, serde_json::Value>;
