//! Each service's address, key and headers.

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::Wire;
use crate::ModelSpec;
use crate::http::Endpoint;
use crate::secrets::Secrets;

const ANTHROPIC_VERSION: &str = "2026-10-21";

#[derive(Debug, PartialEq, Eq)]
pub struct Service {
    /// How a model's name starts, the usual way first.
    pub prefixes: &'static [&'static str],
    pub(super) wire: Wire,
    /// Empty if each user has their own.
    url: &'static str,
    url_variable: &'static str,
    /// What follows the base URL. `{}` is the model.
    route: &'static str,
    /// The variables that may hold the key, each with its header.
    keys: &'static [(&'static str, &'static str)],
    /// JSON that every request carries, to keep the service from cutting a prompt in silence.
    pub(super) fields: &'static str,
}

const BEARER: &str = "authorization";

const OPENAI: Service = Service {
    prefixes: &["openai:", "openai:chat:"],
    wire: Wire::Chat,
    url: "https://api.openai.com/v1",
    url_variable: "OPENAI_BASE_URL",
    route: "/chat/completions",
    keys: &[("OPENAI_API_KEY", BEARER)],
    fields: "{}",
};

const AZURE: Service = Service {
    prefixes: &["azure:", "azure:chat:"],
    url: "",
    url_variable: "AZURE_OPENAI_ENDPOINT",
    route: "/openai/v1/chat/completions",
    keys: &[("AZURE_OPENAI_API_KEY", "api-key"), ("AZURE_OPENAI_AD_TOKEN", BEARER)],
    ..OPENAI
};

const OLLAMA: Service = Service {
    prefixes: &["ollama:", "ollama:chat:"],
    wire: Wire::Ollama,
    url: "http://127.0.0.1:11434",
    url_variable: "OLLAMA_HOST",
    route: "/api/chat",
    keys: &[("OLLAMA_API_KEY", BEARER)],
    fields: r#"{"stream": false, "truncate": false, "shift": false}"#,
};

pub static SERVICES: [Service; 11] = [
    OPENAI,
    Service {
        prefixes: &["openai:responses:"],
        wire: Wire::Responses,
        route: "/responses",
        ..OPENAI
    },
    AZURE,
    Service {
        prefixes: &["azure:responses:"],
        wire: Wire::Responses,
        route: "/openai/v1/responses",
        ..AZURE
    },
    Service {
        prefixes: &["anthropic:", "anthropic:messages:"],
        wire: Wire::Messages,
        url: "https://api.anthropic.com",
        url_variable: "ANTHROPIC_BASE_URL",
        route: "/v1/messages",
        keys: &[("ANTHROPIC_API_KEY", BEARER), ("ANTHROPIC_AUTH_TOKEN", BEARER)],
        fields: "{}",
    },
    Service {
        prefixes: &["gemini:", "google:"],
        wire: Wire::Gemini,
        url: "https://generativelanguage.googleapis.com",
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        route: "/v1beta/models/{}:generateContent",
        keys: &[("GOOGLE_API_KEY", "x-goog-api-key"), ("GEMINI_API_KEY", "x-goog-api-key")],
        fields: "{}",
    },
    OLLAMA,
    Service {
        prefixes: &["openai:embedding:"],
        wire: Wire::Embeddings,
        route: "/embeddings",
        ..OPENAI
    },
    Service {
        prefixes: &["azure:embedding:"],
        wire: Wire::Embeddings,
        route: "/openai/v1/embeddings",
        ..AZURE
    },
    Service {
        prefixes: &["ollama:embedding:"],
        wire: Wire::Embeddings,
        route: "/api/embed",
        fields: r#"{"truncate": false}"#,
        ..OLLAMA
    },
    Service {
        prefixes: &["openrouter:"],
        url: "https://openrouter.ai/api/v1",
        url_variable: "OPENROUTER_BASE_URL",
        keys: &[("OPENROUTER_API_KEY", BEARER)],
        fields: r#"{"plugins": [{"id": "context-compression", "enabled": false}]}"#,
        ..OPENAI
    },
];

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Service {
    fn url(&self, model: &str, spec: &ModelSpec) -> Result<Url, String> {
        let base = spec
            .base_url
            .clone()
            .or_else(|| variable(self.url_variable))
            .unwrap_or(self.url.into());
        let base = match (self.url == OLLAMA.url, base.contains("://"), base.contains(':')) {
            (true, false, true) => format!("http://{base}"),
            (true, false, false) => format!("http://{base}:11434"),
            _ => base,
        };
        let problem = format!(
            "the base URL is missing or does not start with `http://` or `https://`. Give `base_url` in pcr.toml, `--base-url` or {}, like `http://127.0.0.1:8080/v1`.",
            self.url_variable
        );
        let mut url = Url::parse(&base)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or(problem)?;
        let mut route = self.route.replace("{}", model.trim_start_matches("models/"));
        // Azure's older routes name the deployment and a version.
        if let Some(version) =
            variable("OPENAI_API_VERSION").filter(|_| self.url_variable == AZURE.url_variable)
        {
            route = route.replace(
                "/v1",
                &if self.wire != Wire::Responses {
                    format!("/deployments/{model}")
                } else {
                    String::new()
                },
            );
            url.query_pairs_mut().append_pair("api-version", &version);
        }
        // People give the base with or without the start of the route.
        let path = url.path().trim_end_matches('/').to_owned();
        let mut starts =
            std::iter::once(route.len()).chain(route.rmatch_indices('/').map(|(at, _)| at));
        url.set_path(&format!(
            "{path}{}",
            &route[starts.find(|&at| path.ends_with(&route[..at])).unwrap_or(0)..]
        ));
        Ok(url)
    }

    /// Also returns what to check if the key is refused.
    pub(super) fn endpoint(
        &self,
        model: &str,
        spec: &ModelSpec,
        secrets: &mut Secrets,
    ) -> Result<(Endpoint, String), String> {
        let url = self.url(model, spec)?;
        let is_secret = |name: &str| {
            ["key", "token", "sig", "code"].iter().any(|word| name.to_lowercase().contains(word))
        };
        url.query_pairs()
            .filter(|(name, _)| is_secret(name))
            .for_each(|(_, key)| secrets.add_key(&key));
        url.password().into_iter().for_each(|password| secrets.add_key(password));
        let named = spec.api_key_env.as_deref().map(|name| (name, self.keys[0].1));
        let (source, mut header) = named
            .or(self.keys.iter().copied().find(|(name, _)| variable(name).is_some()))
            .unwrap_or(self.keys[0]);
        let key = spec.api_key.clone().or_else(|| variable(source)).filter(|_| !spec.keyless);
        let is_hosted = self.url.starts_with("https") && url.as_str().starts_with(self.url);
        if key.is_none() && !spec.keyless && (named.is_some() || is_hosted) {
            return Err(format!(
                "{source} is not set. Export the key, or name a server that needs none with `--base-url`."
            ));
        }
        let mut headers: Vec<(&str, Option<String>)> = Vec::new();
        if self.wire == Wire::Messages {
            // The earlier version of the API, which still takes a temperature, reads another header.
            let is_earlier = spec.headers.iter().any(|(name, version)| {
                name.eq_ignore_ascii_case("anthropic-version")
                    && version.as_str() < ANTHROPIC_VERSION
            });
            header =
                if is_earlier && source != "ANTHROPIC_AUTH_TOKEN" { "x-api-key" } else { header };
            headers.push(("anthropic-version", Some(ANTHROPIC_VERSION.into())));
        } else if self.url == OPENAI.url {
            headers.extend([
                ("openai-organization", variable("OPENAI_ORG_ID")),
                ("openai-project", variable("OPENAI_PROJECT_ID")),
            ]);
        }
        key.iter().for_each(|key| secrets.add_key(key));
        headers.push((
            header,
            key.map(|key| if header == BEARER { format!("Bearer {key}") } else { key }),
        ));
        for (name, value) in &spec.headers {
            // Where no key may go, a header that reads a variable is left out.
            let is_withheld = spec.keyless && crate::key_variables(value).next().is_some();
            headers.push((name, (!is_withheld).then(|| secrets.expand(value)).transpose()?));
        }
        let mut map = HeaderMap::new();
        for (name, value) in headers.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            let invalid = format!(
                "the header `{name}` has a line break or another character that HTTP forbids. Correct it, or the variable that it comes from."
            );
            let (name, mut value) = HeaderName::try_from(name)
                .ok()
                .zip(HeaderValue::try_from(value).ok())
                .ok_or(invalid)?;
            value.set_sensitive(true);
            map.insert(name, value);
        }
        let hint = if spec.keyless {
            "that the base branch names this endpoint: in CI no other gets a key"
        } else {
            source
        };
        Ok((Endpoint::new(url, map), hint.into()))
    }
}
