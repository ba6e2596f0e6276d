//! `openai:`: Chat Completions, at OpenAI or any server that speaks the format.

use pcr_core::reply::{Finish, Reply};
use pcr_core::request::{Message, Request, Settings};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use serde::Serialize;
use serde_json::Value;

use crate::http::{Endpoint, Response};
use crate::secrets::Secrets;
use crate::{CallError, Fault, ModelSpec};

const OPENAI_URL: &str = "https://api.openai.com/v1";
const ROUTE: &str = "/chat/completions";
const SPENT_QUOTA: [&str; 4] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_usage_limit_exceeded",
    "_spend_limit_exceeded",
];

pub struct OpenAi {
    name: String,
    endpoint: Endpoint,
    /// What to check when the key is refused.
    key_variable: String,
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: &'a [Message],
    #[serde(flatten)]
    settings: &'a Settings,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl OpenAi {
    pub fn new(name: &str, spec: &ModelSpec, secrets: &mut Secrets) -> Result<Self, String> {
        let base = spec.base_url.clone().or_else(|| variable("OPENAI_BASE_URL"));
        let mut url = Url::parse(base.as_deref().unwrap_or(OPENAI_URL))
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or(
                "the base URL is not an HTTP address. Write it like `http://127.0.0.1:8080/v1`.",
            )?;
        let path = url.path().trim_end_matches('/').trim_end_matches(ROUTE).to_owned();
        url.set_path(&(path + ROUTE));

        let key_variable = spec.api_key_env.clone().unwrap_or_else(|| "OPENAI_API_KEY".into());
        let key = variable(&key_variable).filter(|_| !spec.keyless);
        match &key {
            Some(key) => secrets.add_key(key),
            None if spec.keyless => {}
            None if spec.api_key_env.is_some() || url.as_str().starts_with(OPENAI_URL) => {
                return Err(format!(
                    "{key_variable} is not set. Export the key, or name a server that needs none with `--base-url`."
                ));
            }
            None => {}
        }
        let mut headers = HeaderMap::new();
        for (header, source, value) in [
            ("authorization", key_variable.as_str(), key.map(|key| format!("Bearer {key}"))),
            ("openai-organization", "OPENAI_ORG_ID", variable("OPENAI_ORG_ID")),
            ("openai-project", "OPENAI_PROJECT_ID", variable("OPENAI_PROJECT_ID")),
        ] {
            let Some(value) = value else { continue };
            let mut value = HeaderValue::from_str(&value).map_err(|_| {
                format!("{source} holds a line break or another control character. Set it again.")
            })?;
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        let key_variable = match spec.keyless {
            true => "that the base branch names this endpoint: in CI no other gets a key".into(),
            false => key_variable,
        };
        Ok(Self { name: name.to_owned(), endpoint: Endpoint::new(url, headers), key_variable })
    }

    pub fn url(&self) -> &str {
        self.endpoint.url.as_str()
    }

    pub async fn complete(
        &self,
        request: &Request,
        settings: &Settings,
    ) -> Result<Reply, CallError> {
        let body = Body { model: &self.name, messages: &request.messages, settings };
        let body = serde_json::to_vec(&body).expect("strings and JSON values serialise");
        let response = self.endpoint.post(body).await?;
        let json: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let choice = &json["choices"][0];
        // Gateways report failures inside a 200, on the body or on the choice.
        let error = [&json["error"], &choice["error"], &json[0]["error"]]
            .into_iter()
            .find(|e| !e.is_null());
        if response.status / 100 != 2 || error.is_some() {
            let error = error.unwrap_or(&json);
            if error["code"] == "content_filter" {
                let finish_reason = Some("content_filter".into());
                return Ok(Reply { finish: Finish::Refused, finish_reason, ..Reply::default() });
            }
            return Err(self.failure(&response, error, settings));
        }
        if !choice["message"].is_object() && choice["finish_reason"] != "content_filter" {
            let body = String::from_utf8_lossy(&response.body);
            return Err(CallError::new(
                Fault::Passing(None),
                format!("the server sent no reply: {body}"),
            ));
        }
        reply(&json, choice)
    }

    fn failure(&self, response: &Response, error: &Value, settings: &Settings) -> CallError {
        let said = match error["message"].as_str().or(error.as_str()) {
            Some(message) => message.into(),
            None => String::from_utf8_lossy(&response.body),
        };
        let status = match response.status {
            200..300 => {
                error["code"].as_u64().filter(|code| (400..600).contains(code)).unwrap_or(200)
            }
            status => status.into(),
        };
        let labels =
            [&error["type"], &error["code"]].map(|label| label.as_str().unwrap_or_default());
        let spent = labels.iter().any(|label| SPENT_QUOTA.iter().any(|end| label.ends_with(end)));
        let too_long =
            labels.iter().any(|label| label.contains("context")) || said.contains("context");
        let named =
            |name: &&String| error["param"] == name.as_str() || said.contains(name.as_str());
        let rejected =
            settings.keys().find(named).filter(|_| matches!(status, 400 | 422) && !too_long);

        let (fault, cause) = match (status, rejected) {
            _ if spent => (Fault::EveryRequest, "the quota is spent".into()),
            (_, Some(name)) => (
                Fault::Setting,
                format!("the server rejects the setting `{name}`; change or remove it"),
            ),
            (401 | 403, _) if status == 401 || said.to_lowercase().contains("key") => {
                (Fault::EveryRequest, format!("the key was refused; check {}", self.key_variable))
            }
            (402, _) if response.wait.is_none() => {
                (Fault::EveryRequest, "the credit is spent".into())
            }
            (300..=399 | 404 | 405 | 501, _) => (
                Fault::EveryRequest,
                "no such model or route; check the name, and the base URL (most end in /v1)".into(),
            ),
            (402 | 429, _) => (Fault::Passing(response.wait), "rate limit".into()),
            (200 | 408 | 409 | 500.., _) => (Fault::Passing(response.wait), "server error".into()),
            _ => (Fault::ThisRequest, "the server refused the request".to_owned()),
        };
        let fault = match (fault, response.should_retry) {
            (Fault::ThisRequest, Some(true)) => Fault::Passing(response.wait),
            (Fault::Passing(_), Some(false)) => Fault::ThisRequest,
            _ => fault,
        };
        CallError::new(fault, format!("{cause} (HTTP {status}: {said})"))
    }
}

fn reply(json: &Value, choice: &Value) -> Result<Reply, CallError> {
    let message = &choice["message"];
    let text_of = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let (refusal, finish_reason) =
        (text_of(&message["refusal"]), text_of(&choice["finish_reason"]));
    let content = match &message["content"] {
        Value::Array(parts) => {
            Some(parts.iter().filter_map(|part| part["text"].as_str()).collect())
        }
        content => text_of(content),
    };
    let finish = match finish_reason.as_deref().map(str::to_lowercase).as_deref() {
        _ if refusal.is_some() => Finish::Refused,
        Some("content_filter") => Finish::Refused,
        Some("length" | "max_tokens" | "model_length") => Finish::CutOff,
        Some("tool_calls" | "function_call") => Finish::ToolCall,
        _ if message["tool_calls"][0].is_object() => Finish::ToolCall,
        _ if message["content"].is_null() => {
            return Err(CallError::new(
                Fault::Passing(None),
                "the server sent no reply: `content` is null",
            ));
        }
        None | Some("stop" | "eos" | "eos_token" | "end_turn" | "stop_sequence" | "complete") => {
            Finish::Complete
        }
        Some(other) => {
            let fault = if ["abort", "error"].contains(&other) {
                Fault::Passing(None)
            } else {
                Fault::ThisRequest
            };
            return Err(CallError::new(
                fault,
                format!("the reply did not finish (finish_reason: {other})"),
            ));
        }
    };
    Ok(Reply {
        text: refusal.or(content).unwrap_or_default(),
        finish,
        finish_reason,
        reasoning: text_of(&message["reasoning"])
            .or_else(|| text_of(&message["reasoning_content"])),
        served: text_of(&json["model"]),
        input_tokens: json["usage"]["prompt_tokens"].as_u64(),
        output_tokens: json["usage"]["completion_tokens"].as_u64(),
        latency_ms: 0,
    })
}
