//! JSON from a forge's REST API.

use std::time::Duration;

use pcr_core::text::one_line;
use serde_json::Value;

use crate::{Error, Result};

const PAGE: usize = 100;
const MAX_PAGES: usize = 100;
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Client {
    pub url: String,
    /// The variable that holds the token.
    pub token: &'static str,
}

impl Client {
    pub fn get(&self, path: &str) -> Result<Value> {
        self.send("GET", path, None)
    }

    /// Null if there is no such thing.
    pub fn find(&self, path: &str) -> Result<Value> {
        self.exchange("GET", path, None, true)
    }

    pub fn list(&self, path: &str) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for page in 1..=MAX_PAGES {
            let Value::Array(items) = self.get(&format!("{path}?per_page={PAGE}&page={page}"))?
            else {
                break;
            };
            let is_last = items.len() < PAGE;
            all.extend(items);
            if is_last {
                return Ok(all);
            }
        }
        Err(Error::Environment(format!("{path} is not a list that ends")))
    }

    pub fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        self.exchange(method, path, body, false)
    }

    fn exchange(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
        may_lack: bool,
    ) -> Result<Value> {
        let failed = |cause: String| {
            Error::Environment(format!(
                "{method} {path} failed: {cause}. Check {} and its permissions",
                self.token
            ))
        };
        let token =
            super::variable(self.token).ok_or_else(|| failed("there is no token".into()))?;
        let exchange = async {
            let url = reqwest::Url::parse(&format!("{}/{path}", self.url.trim_end_matches('/')))
                .map_err(|error| error.to_string())?;
            let method = reqwest::Method::from_bytes(method.as_bytes()).expect("it is one of ours");
            let send = async {
                let request = pcr_model::client_for(&url)
                    .timeout(TIMEOUT)
                    .build()?
                    .request(method, url)
                    .bearer_auth(&token);
                let request = request
                    .header("accept", "application/vnd.github+json, application/json")
                    .header("content-type", "application/json");
                let response =
                    request.body(body.map(Value::to_string).unwrap_or_default()).send().await?;
                Ok((response.status(), response.bytes().await?))
            };
            send.await.map_err(|error: reqwest::Error| error.without_url().to_string())
        };
        let (status, bytes) = pcr_process::block_on(exchange).map_err(failed)?;
        match serde_json::from_slice::<Value>(&bytes) {
            Ok(value) if status.is_success() => Ok(value),
            _ if status == 404 && may_lack => Ok(Value::Null),
            answer => {
                let message = answer
                    .ok()
                    .and_then(|answer| Some(answer["message"].as_str()?.replace(&token, "")));
                Err(failed(one_line(&format!("{status} {}", message.unwrap_or_default()), 200)))
            }
        }
    }
}
