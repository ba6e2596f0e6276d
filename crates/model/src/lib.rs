//! Calls models: one module for each provider, and the retries that they share.

mod api;
mod command;
mod error;
mod http;
mod script;
mod secrets;
mod spec;

use std::cell::Cell;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use pcr_core::reply::Reply;
use pcr_core::request::{Request, Settings};

pub use error::{CallError, Fault};
pub use http::client_for;
pub use secrets::{Secrets, key_variables, secret_texts};
pub use spec::{ModelSpec, Provider, is_program, wants_variables};

/// The most that a model may send for one call.
const MAX_REPLY_BYTES: usize = 16 << 20;

/// A server that asks for a longer wait is treated as out of service.
const MAX_WAIT: Duration = Duration::from_secs(120);

/// A call is retried at most this many times as often as `retries` says.
const PATIENCE: usize = 3;

enum Backend {
    Api(Box<api::Api>),
    Command(command::Program),
    Function(script::Function),
    Echo,
}

pub struct Model {
    spec: ModelSpec,
    backend: Backend,
    secrets: Secrets,
    answered: Cell<usize>,
}

impl Model {
    /// Checks the spec and reads the key. It opens no connection.
    pub fn new(mut spec: ModelSpec) -> Result<Self, String> {
        let mut secrets = Secrets::of(&spec);
        let gets_keys = wants_variables(&spec.name) && !spec.keyless;
        for (_, text) in
            spec.settings.get_mut("body").filter(|_| gets_keys).into_iter().flat_map(secret_texts)
        {
            *text = secrets.expand(text)?;
        }
        let backend = match spec.provider()? {
            Provider::Api(service, name) => {
                Backend::Api(Box::new(api::Api::new(service, name, &spec, &mut secrets)?))
            }
            Provider::Command(line) => Backend::Command(command::Program::new(line, false, &spec)),
            Provider::Exec(line) => Backend::Command(command::Program::new(line, true, &spec)),
            Provider::Function(file, name) => {
                Backend::Function(script::Function::new(file, name, &spec)?)
            }
            Provider::Echo => Backend::Echo,
        };
        Ok(Self { spec, backend, secrets, answered: Cell::default() })
    }

    /// Where requests go. The same name on another server is another model.
    pub fn endpoint(&self) -> &str {
        match &self.backend {
            Backend::Api(api) => api.url(),
            _ => "",
        }
    }

    /// Exactly what a call would send, but for any key.
    pub fn body(&self, request: &Request, sample: u32) -> serde_json::Value {
        self.secrets.scrub_json(match &self.backend {
            Backend::Api(api) => api.body(request, self.settings(sample)),
            Backend::Command(program) if !program.is_exec => {
                command::input(request, &self.settings(sample))
            }
            _ => script::arguments(request, &self.spec.settings).into(),
        })
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// One reply. Before each retry, `retry` hears the cause and the wait, and may decline.
    pub async fn call(
        &self,
        request: &Request,
        sample: u32,
        retry: impl Fn(&CallError, Duration) -> bool,
    ) -> Result<Reply, CallError> {
        let mut waits = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(300))
            .with_max_delay(Duration::from_secs(8))
            .with_max_times(self.spec.retries * PATIENCE)
            .with_jitter()
            .build();
        // A program may have side effects, so it gets no second try.
        let mut timed_out = !matches!(self.backend, Backend::Api(_));
        let (mut stretch, mut failures, mut seen) = (1_u32, 0, self.answered.get());
        loop {
            let mut error = match self.attempt(request, sample).await {
                Ok(reply) => {
                    self.answered.update(|answered| answered + 1);
                    return Ok(self.secrets.scrub_reply(reply));
                }
                Err(error) => error,
            };
            error.message = self.secrets.scrub_error(&error.message);
            // Under a rate limit that lets other calls through, this one has only been unlucky.
            let is_unlucky =
                std::mem::replace(&mut seen, self.answered.get()) != seen && error.is_overload;
            failures += usize::from(!is_unlucky);
            let wait = match error.fault {
                Fault::Passing(Some(hint)) if hint > MAX_WAIT => {
                    error.message += &format!(" (it asks for a wait of {} s)", hint.as_secs());
                    None
                }
                _ if failures > self.spec.retries => None,
                // Calls that all kept to a short hint would meet at the limit again.
                Fault::Passing(Some(hint)) => {
                    stretch = stretch.saturating_mul(3);
                    waits.next().map(|wait| wait.min(hint.saturating_mul(stretch / 3)).max(hint))
                }
                Fault::Passing(None) | Fault::Unreachable => waits.next(),
                // Time-outs are long and may be billed, so one is retried only once.
                Fault::Silent if !std::mem::replace(&mut timed_out, true) => waits.next(),
                Fault::Silent | Fault::ThisRequest | Fault::Setting | Fault::EveryRequest => None,
            };
            match wait {
                Some(wait) if retry(&error, wait) => tokio::time::sleep(wait).await,
                _ => return Err(error),
            }
        }
    }

    async fn attempt(&self, request: &Request, sample: u32) -> Result<Reply, CallError> {
        let (settings, started) = (self.settings(sample), Instant::now());
        let reply = async {
            match &self.backend {
                Backend::Api(api) => api.complete(request, settings).await,
                Backend::Command(program) => program.complete(request, &settings, sample).await,
                Backend::Function(function) => function.complete(request, &settings).await,
                Backend::Echo => {
                    Ok(Reply { text: request.text(), cost: Some(0.0), ..Reply::default() })
                }
            }
        };
        let reply = tokio::time::timeout(self.spec.timeout, reply).await.map_err(|_| {
            let seconds = self.spec.timeout.as_secs_f64();
            CallError::new(
                Fault::Silent,
                format!("timed out: no reply within {seconds} s (`--timeout`)"),
            )
        })??;
        Ok(Reply { latency_ms: started.elapsed().as_millis() as u64, ..reply })
    }

    /// One seed for every sample would make them one reply counted many times.
    fn settings(&self, sample: u32) -> Settings {
        let mut settings = self.spec.settings.clone();
        if let Some(seed) = settings.get("seed").and_then(|seed| seed.as_i64()) {
            settings.insert("seed".into(), seed.wrapping_add(sample.into()).into());
        }
        settings
    }
}
