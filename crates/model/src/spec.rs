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
    /// A key that a promptfoo config spells out.
    pub api_key: Option<String>,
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
    /// The variables that a config says hold keys, whatever their names.
    pub key_variables: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provider<'a> {
    Api(&'static Service, &'a str),
    Command(&'a str),
    /// A command that takes promptfoo's arguments.
    Exec(&'a str),
    /// A Python or JavaScript file, and perhaps a function in it.
    Function(&'a str, Option<&'a str>),
    Echo,
}

/// Whether the model is one of the user's programs, and not a service.
pub fn is_program(name: &str) -> bool {
    wants_variables(name) || name == "echo" || name.trim().to_lowercase().starts_with("command:")
}

pub fn wants_variables(name: &str) -> bool {
    ["exec:", "python:", "javascript:"].iter().any(|start| name.starts_with(start))
}

impl Provider<'_> {
    /// The command line that names the files which it runs.
    pub fn line(self) -> Option<String> {
        match self {
            Self::Command(line) | Self::Exec(line) => Some(line.into()),
            Self::Function(file, _) => shlex::try_quote(file).ok().map(Into::into),
            Self::Api(..) | Self::Echo => None,
        }
    }
}

impl ModelSpec {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
    pub const DEFAULT_RETRIES: usize = 4;

    /// The variables that its program must not get.
    pub(crate) fn withheld(&self) -> Vec<String> {
        if self.keyless { crate::Secrets::variables_with(&self.key_variables) } else { Vec::new() }
    }

    pub fn provider(&self) -> Result<Provider<'_>, String> {
        let name = self.name.trim();
        match name.split_once(':').filter(|_| wants_variables(name)) {
            Some(("exec", line)) => return Ok(Provider::Exec(line.trim())),
            Some((_, target)) => {
                let (file, function) = target.rsplit_once(':').unzip();
                return Ok(Provider::Function(file.unwrap_or(target), function));
            }
            None if name == "echo" => return Ok(Provider::Echo),
            None => {}
        }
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
                    .filter(|service| !service.prefixes[0].contains("embedding"))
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
