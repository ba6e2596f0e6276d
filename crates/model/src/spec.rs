//! Which model to call, and how.

use std::path::PathBuf;
use std::time::Duration;

use pcr_core::request::Settings;
use pcr_core::text::suggestion;

#[derive(Debug, Clone, PartialEq)]
pub struct ModelSpec {
    /// `PROVIDER:NAME`.
    pub name: String,
    pub base_url: Option<String>,
    /// The variable that holds the key, where it is not the provider's usual one.
    pub api_key_env: Option<String>,
    pub settings: Settings,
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
    OpenAi(&'a str),
    Command(&'a str),
}

impl ModelSpec {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
    pub const DEFAULT_RETRIES: usize = 4;

    pub fn provider(&self) -> Result<Provider<'_>, String> {
        let (provider, rest) = self.name.split_once(':').unwrap_or((&self.name, ""));
        match (provider.trim().to_lowercase().as_str(), rest.trim()) {
            ("openai", name) if !name.is_empty() => Ok(Provider::OpenAi(name)),
            ("command", line) if !line.is_empty() => Ok(Provider::Command(line)),
            (other, _) => Err(format!(
                "`{}` is not a model. Write `openai:NAME` for any Chat Completions server, or \
                 `command:PROGRAM`.{}",
                self.name,
                suggestion(
                    other,
                    ["openai", "command"].into_iter().filter(|&known| known != other)
                ),
            )),
        }
    }
}
