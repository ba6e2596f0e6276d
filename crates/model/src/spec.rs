//! Which model to call, and how.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use pcr_core::request::Settings;
use pcr_core::text::suggestion;

use crate::api::{SERVICES, Service};

#[derive(Debug, Clone, PartialEq)]
pub struct ModelSpec {
    /// `PROVIDER:NAME`.
    pub name: String,
    pub base_url: Option<String>,
    /// The variable that holds the key, where it is not the provider's usual one.
    pub api_key_env: Option<String>,
    pub settings: Settings,
    pub headers: BTreeMap<String, String>,
    pub timeout: Duration,
    pub retries: usize,
    /// Where a `command:` model runs.
    pub folder: PathBuf,
    /// The project's real folder, where `folder` is a scratch copy.
    pub project: PathBuf,
    /// No key may go to this endpoint or program.
    pub keyless: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provider<'a> {
    Api(&'static Service, &'a str),
    Command(&'a str),
}

impl ModelSpec {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
    pub const DEFAULT_RETRIES: usize = 4;

    pub fn provider(&self) -> Result<Provider<'_>, String> {
        let name = self.name.trim();
        let after = |prefix: &str| {
            name.get(..prefix.len())
                .filter(|start| start.eq_ignore_ascii_case(prefix))
                .map(|_| name[prefix.len()..].trim())
        };
        let services = SERVICES.iter().flat_map(|service| {
            service.prefixes.iter().filter_map(move |prefix| Some((service, after(prefix)?)))
        });
        match (after("command:"), services.min_by_key(|(_, model)| model.len())) {
            (Some(line), _) if !line.is_empty() => Ok(Provider::Command(line)),
            (_, Some((service, model))) if !model.is_empty() => Ok(Provider::Api(service, model)),
            _ => {
                let known: Vec<_> = SERVICES
                    .iter()
                    .map(|service| service.prefixes[0].trim_end_matches(':'))
                    .chain(["command"])
                    .collect();
                let given = name.split(':').next().unwrap_or_default();
                let hint = suggestion(given, known.iter().copied().filter(|known| *known != given));
                Err(format!(
                    "`{name}` is not a model. Write `PROVIDER:NAME`, where PROVIDER is one of {}.{hint}",
                    known.join(", ")
                ))
            }
        }
    }
}
