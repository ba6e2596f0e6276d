//! Models behind an HTTP API: where each service is, and which wire format it speaks.

mod chat;
mod embeddings;
mod failure;
mod gemini;
mod messages;
mod ollama;
mod responses;
mod service;

use pcr_core::reply::{Finish, Reply};
use pcr_core::request::{Message, Request, Role, Settings};
use serde_json::{Map, Value, json};

use crate::http::Endpoint;
use crate::secrets::Secrets;
use crate::{CallError, Fault, ModelSpec};
pub use service::{SERVICES, Service};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Wire {
    Chat,
    Responses,
    Messages,
    Gemini,
    Ollama,
    Embeddings,
}

const SYSTEM_FIELDS: [&str; 3] = ["instructions", "system", "systemInstruction"];
const MESSAGE_FIELDS: [&str; 3] = ["messages", "input", "contents"];

pub struct Api {
    service: &'static Service,
    name: String,
    endpoint: Endpoint,
    /// What to check when the key is refused.
    key_hint: String,
}

impl Api {
    pub fn new(
        service: &'static Service,
        name: &str,
        spec: &ModelSpec,
        secrets: &mut Secrets,
    ) -> Result<Self, String> {
        let is_set =
            |field: &&&str| spec.settings.get("body").is_some_and(|body| body.get(field).is_some());
        if let Some(field) = MESSAGE_FIELDS.iter().find(is_set) {
            return Err(format!(
                "`{field}` among the model's settings would be sent in place of the prompt. Remove it."
            ));
        }
        let (endpoint, key_hint) = service.endpoint(name, spec, secrets)?;
        Ok(Self { service, name: name.to_owned(), endpoint, key_hint })
    }

    pub fn url(&self) -> &str {
        self.endpoint.url.as_str()
    }

    /// A setting that a format has no place for is sent under its own name, so that the server
    /// rejects it aloud.
    pub fn body(&self, request: &Request, mut settings: Settings) -> Value {
        let extra = settings.remove("body");
        let mut body = match self.service.wire {
            Wire::Chat => chat::body(&self.name, request, &mut settings),
            Wire::Responses => responses::body(&self.name, request, &mut settings),
            Wire::Messages => messages::body(&self.name, request, &mut settings),
            Wire::Embeddings => embeddings::body(&self.name, request),
            Wire::Gemini => gemini::body(request, &mut settings),
            Wire::Ollama => ollama::body(&self.name, request, &mut settings),
        };
        merge(&mut body, Value::Object(settings.into_iter().collect()));
        merge(&mut body, serde_json::from_str(self.service.fields).expect("the table holds JSON"));
        if let Some(mut extra) = extra {
            for field in SYSTEM_FIELDS {
                if let Some((first, own)) = extra.get_mut(field).zip(body.get(field)) {
                    append(first, own);
                }
            }
            // A list of plugins adds to the service's own, which turn off what would alter a prompt.
            if let Some(Value::Array(plugins)) = extra.get_mut("plugins") {
                let is_kept = |own: &&Value| plugins.iter().all(|other| other["id"] != own["id"]);
                plugins
                    .extend(items(&body["plugins"]).filter(is_kept).cloned().collect::<Vec<_>>());
            }
            merge(&mut body, extra);
        }
        body
    }

    pub async fn complete(
        &self,
        request: &Request,
        settings: Settings,
    ) -> Result<Reply, CallError> {
        let own: Vec<_> = settings.keys().cloned().collect();
        let body = self.body(request, settings);
        let sent: Vec<_> = body.as_object().into_iter().flat_map(Map::keys).cloned().collect();
        let response = self.endpoint.post(body.to_string().into()).await?;
        let json: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        // Gateways report failures inside a 200, on the body or on the choice.
        let error = [&json["error"], &json["choices"][0]["error"], &json[0]["error"]]
            .into_iter()
            .find(|error| !error.is_null());
        if response.status / 100 != 2 || error.is_some() {
            let error = error.unwrap_or(&json);
            if ["content_filter", "invalid_prompt"].iter().any(|code| error["code"] == *code) {
                return Ok(Reply {
                    finish: Finish::Refused,
                    finish_reason: text(&error["code"]),
                    cost: Some(0.0),
                    ..Reply::default()
                });
            }
            let names = settings_named_by(error, own, sent);
            return Err(failure::classify(&response, error, &names, &self.key_hint));
        }
        let reply = match self.service.wire {
            Wire::Chat => chat::reply(&json),
            Wire::Responses => responses::reply(&json),
            Wire::Messages => messages::reply(&json),
            Wire::Gemini => gemini::reply(&json),
            Wire::Ollama => ollama::reply(&json),
            Wire::Embeddings => embeddings::reply(&json),
        };
        let none = || {
            CallError::new(
                Fault::Passing(None),
                format!("the server sent no reply: {}", String::from_utf8_lossy(&response.body)),
            )
        };
        match reply.ok_or_else(none)? {
            (Some(Finish::Complete), reply) if !reply.tool_calls.is_empty() => {
                Ok(Reply { finish: Finish::ToolCall, ..reply })
            }
            (Some(finish), reply) => Ok(Reply { finish, ..reply }),
            // An unknown reason is not "complete".
            (None, reply) => {
                let reason = reply.finish_reason.clone().unwrap_or_default();
                // What the model itself got wrong is not retried: the prompt may be the cause.
                let is_passing =
                    ["abort", "error", "cancelled", "failed"].contains(&reason.as_str());
                let fault = if is_passing { Fault::Passing(None) } else { Fault::ThisRequest };
                let message = format!("the reply did not finish (finish_reason: {reason})");
                Err(CallError { billed: Some(reply.into()), ..CallError::new(fault, message) })
            }
        }
    }
}

/// The settings that `error` could be about: the user's `own`, and the fields that were `sent`, as
/// a server uses the format's names. Of those, a plain word may be in any message.
fn settings_named_by(error: &Value, own: Vec<String>, sent: Vec<String>) -> Vec<String> {
    let param = error["param"].as_str().unwrap_or_default();
    let theirs = sent.into_iter().filter(|name| name.contains('_') || param.starts_with(name));
    let others = [&["body", "model"][..], &SYSTEM_FIELDS, &MESSAGE_FIELDS].concat();
    own.into_iter().chain(theirs).filter(|name| !others.contains(&name.as_str())).collect()
}

/// A reply, and how it ended if its provider's reason is a known one.
type Parsed = Option<(Option<Finish>, Reply)>;

/// The prompt's system text goes after one in the settings, which must not take its place.
fn append(first: &mut Value, own: &Value) {
    match (first, own) {
        (Value::String(first), Value::String(own)) => *first += &format!("\n\n{own}"),
        (Value::Array(blocks), Value::String(own)) => {
            blocks.push(json!({"type": "text", "text": own}))
        }
        (first, own) => {
            *first = json!({"parts": items(&first["parts"]).chain(items(&own["parts"])).collect::<Vec<_>>()})
        }
    }
}

fn merge(into: &mut Value, other: Value) {
    match (into, other) {
        (Value::Object(fields), Value::Object(others)) => others
            .into_iter()
            .for_each(|(name, value)| merge(fields.entry(name).or_insert(Value::Null), value)),
        (into, other) => *into = other,
    }
}

/// Takes the settings that are set, each under the format's name for it.
fn renamed(settings: &mut Settings, names: &[(&str, &str)]) -> Map<String, Value> {
    names
        .iter()
        .filter_map(|(ours, theirs)| Some((theirs.to_string(), settings.remove(*ours)?)))
        .collect()
}

/// Takes the tool definitions, each in the format's shape.
fn tools(settings: &mut Settings, shape: impl Fn(&Value) -> Value) -> Option<Value> {
    Some(settings.remove("tools")?.as_array()?.iter().map(shape).collect())
}

/// The system text, for formats that keep it apart, and the other messages.
fn apart(request: &Request) -> (Option<String>, Vec<&Message>) {
    let (system, rest): (Vec<_>, Vec<_>) = request
        .messages
        .iter()
        .partition(|message| matches!(message.role, Role::System | Role::Developer));
    (
        system
            .into_iter()
            .map(|message| message.content.clone())
            .reduce(|all, next| format!("{all}\n\n{next}")),
        rest,
    )
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The texts in `field` of some parts, joined.
fn joined<'a>(parts: impl Iterator<Item = &'a Value>, field: &str) -> Option<String> {
    Some(parts.filter_map(|part| part[field].as_str()).collect::<String>())
        .filter(|text| !text.is_empty())
}

/// Missing usage is unknown, not zero.
fn sum(usage: &Value, names: &[&str]) -> Option<u64> {
    names.iter().filter_map(|name| usage[*name].as_u64()).reduce(|a, b| a + b)
}
