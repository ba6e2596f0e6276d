//! Sorts an API's errors by what to do about them. The services' shapes overlap enough to share it.

use std::time::Duration;

use serde_json::Value;

use super::items;
use crate::http::Response;
use crate::{CallError, Fault};

/// How the codes end that say a quota is spent, rather than a minute's.
const SPENT: [&str; 5] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_usage_limit_exceeded",
    "_spend_limit_exceeded",
    "_spend_limit_reached",
];

pub fn classify(
    response: &Response,
    error: &Value,
    settings: &[String],
    key_hint: &str,
) -> CallError {
    let said = match error["message"].as_str().or(error.as_str()) {
        Some(message) => message.into(),
        None => String::from_utf8_lossy(&response.body),
    };
    let status = match response.status {
        200..300 if error["code"] == "rate_limit_exceeded" => 429,
        200..300 => error["code"].as_u64().filter(|code| (400..600).contains(code)).unwrap_or(200),
        status => status.into(),
    };
    let labels =
        [&error["type"], &error["code"], &error["error_code"], &error["details"]["error_code"]]
            .map(|label| label.as_str().unwrap_or_default());
    // Gemini words a day's limit and a minute's alike, and tells them apart in its details.
    let mut violations = items(&error["details"]).flat_map(|detail| items(&detail["violations"]));
    let is_spent = labels.iter().any(|label| SPENT.iter().any(|end| label.ends_with(end)))
        || violations.any(|quota| {
            quota["quotaId"].as_str().is_some_and(|id| id.contains("PerDay"))
                || quota["quotaValue"] == "0"
        });
    let delay = |detail: &Value| {
        Duration::try_from_secs_f64(detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok()?)
            .ok()
    };
    let wait = response.wait.or_else(|| items(&error["details"]).find_map(delay));
    let is_too_long =
        labels.iter().any(|label| label.contains("context")) || said.contains("context");
    let words = |text: &str| -> Vec<_> {
        text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_lowercase).collect()
    };
    let (said_words, param) = (words(&said), words(error["param"].as_str().unwrap_or_default()));
    let is_named = |name: &&String| {
        param[0] == name.to_lowercase()
            || (name.len() > 1 && said_words.contains(&name.to_lowercase()))
    };
    let rejected =
        settings.iter().find(is_named).filter(|_| matches!(status, 400 | 422) && !is_too_long);
    let lower = said.to_lowercase();
    let is_bad_key = status == 401
        || (status == 403
            && said_words.iter().any(|word| word.ends_with("key") || word.ends_with("keys")))
        || (status == 400 && lower.contains("api key"));

    let (fault, cause) = match (status, rejected) {
        _ if is_spent => (Fault::EveryRequest, "the quota is spent".into()),
        _ if is_bad_key => (Fault::EveryRequest, format!("the key was refused; check {key_hint}")),
        (_, Some(name)) => (
            Fault::Setting,
            format!("the server rejects the setting `{name}`; change or remove it"),
        ),
        (402, _) if wait.is_none() || error["metadata"]["limit_source"].is_null() => {
            (Fault::EveryRequest, "the credit is spent".into())
        }
        (300..=399 | 404 | 405 | 501, _) => {
            (Fault::EveryRequest, "no such model or route; check the name and the base URL".into())
        }
        (402 | 429, _) => (Fault::Passing(wait), "rate limit".into()),
        (200 | 408 | 409 | 500.., _) => (Fault::Passing(wait), "server error".into()),
        _ => (Fault::ThisRequest, "the server refused the request".to_owned()),
    };
    let fault = match (fault, response.should_retry) {
        (Fault::ThisRequest, Some(true)) => Fault::Passing(wait),
        (Fault::Passing(_), Some(false)) => Fault::ThisRequest,
        _ => fault,
    };
    CallError {
        is_overload: matches!(status, 402 | 429 | 503 | 529),
        ..CallError::new(fault, format!("{cause} (HTTP {status}: {said})"))
    }
}
