//! JSON over HTTP, and what the transport and the headers say about retrying.

use std::error::Error;
use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Client, Url, redirect};

use crate::{CallError, Fault, MAX_REPLY_BYTES};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Endpoint {
    pub url: Url,
    headers: HeaderMap,
    /// Made on the first call: loading the system's certificates takes longer than a stored gate.
    client: OnceLock<reqwest::Result<Client>>,
}

pub struct Response {
    pub status: u16,
    pub body: Vec<u8>,
    pub wait: Option<Duration>,
    /// The server's own word on retrying, which overrides the status.
    pub should_retry: Option<bool>,
}

impl Endpoint {
    pub fn new(url: Url, headers: HeaderMap) -> Self {
        Self { url, headers, client: OnceLock::new() }
    }

    pub async fn post(&self, body: Vec<u8>) -> Result<Response, CallError> {
        let client = self
            .client
            .get_or_init(|| client_for(&self.url).default_headers(self.headers.clone()).build())
            .as_ref()
            .map_err(|error| {
                CallError::new(
                    Fault::EveryRequest,
                    format!("cannot set up HTTP: {}", root_cause(error)),
                )
            })?;
        let request =
            client.post(self.url.clone()).header(CONTENT_TYPE, "application/json").body(body);
        let mut response = request.send().await.map_err(|error| self.failure(error))?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.failure(error))? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                let message = format!("the server sent more than {} MiB", MAX_REPLY_BYTES >> 20);
                return Err(CallError::new(Fault::ThisRequest, message));
            }
        }
        let headers = response.headers();
        Ok(Response {
            status: response.status().as_u16(),
            body,
            wait: wait_hint(headers, SystemTime::now()),
            should_retry: header(headers, "x-should-retry").and_then(|word| word.parse().ok()),
        })
    }

    /// Names only the origin, as the rest of a URL may hold a credential.
    fn failure(&self, error: reqwest::Error) -> CallError {
        let (origin, error) = (self.url.origin().ascii_serialization(), error.without_url());
        let cause = root_cause(&error);
        if error.is_connect() {
            CallError::new(Fault::Unreachable, format!("cannot connect to {origin}: {cause}"))
        } else {
            CallError::new(
                Fault::Passing(None),
                format!("the connection to {origin} broke: {cause}"),
            )
        }
    }
}

/// A client that sends its credentials to `url`'s host alone.
pub fn client_for(url: &Url) -> reqwest::ClientBuilder {
    let mut builder = Client::builder()
        .user_agent(concat!("pcr/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        // A redirect could carry the key to another host.
        .redirect(redirect::Policy::none());
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
        builder = builder.no_proxy();
    }
    builder
}

fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn wait_hint(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let number = |name, unit: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? * unit).ok()
    };
    let date = || {
        httpdate::parse_http_date(header(headers, "retry-after")?).ok()?.duration_since(now).ok()
    };
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(date)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hint(pairs: &[(&'static str, &str)]) -> Option<u128> {
        let mut headers = HeaderMap::new();
        for (name, value) in pairs {
            headers.insert(*name, value.parse().unwrap());
        }
        let now = httpdate::parse_http_date("Fri, 01 Jan 2027 00:00:00 GMT").unwrap();
        wait_hint(&headers, now).map(|wait| wait.as_millis())
    }

    #[test]
    fn wait_hints_are_read_in_every_form() {
        assert_eq!(hint(&[("retry-after", "9"), ("retry-after-ms", "250")]), Some(250));
        assert_eq!(hint(&[("retry-after", "1.5")]), Some(1500));
        assert_eq!(hint(&[("retry-after", "Fri, 01 Jan 2027 00:00:03 GMT")]), Some(3000));
    }

    #[test]
    fn nonsense_hints_are_ignored() {
        for value in ["-1", "NaN", "inf", "soon", "Thu, 31 Dec 2026 00:00:00 GMT"] {
            assert_eq!(hint(&[("retry-after", value)]), None, "{value}");
        }
    }
}
