//! promptfoo's own kinds of provider: `exec:`, a Python or JavaScript file, and `echo`.

use std::path::Path;

use pcr_core::assertion::Script;
use pcr_core::reply::{Finish, Reply};
use pcr_core::request::{Request, Settings};
use pcr_process::script::{Interpreters, Purpose};
use serde_json::{Value, json};

use crate::{CallError, Fault, ModelSpec};

pub struct Function {
    script: Script,
    interpreters: Interpreters,
}

/// The prompt, the provider's options and the context.
pub fn arguments(request: &Request, settings: &Settings) -> [Value; 3] {
    let vars: Value = request
        .variables
        .as_deref()
        .and_then(|vars| serde_json::from_str(vars).ok())
        .unwrap_or(json!({}));
    let config = settings.get("body").cloned().unwrap_or(json!({}));
    [
        request.text().into(),
        json!({"config": config}),
        json!({"vars": vars, "test": {"vars": vars}}),
    ]
}

impl Function {
    pub fn new(file: &str, function: Option<&str>, spec: &ModelSpec) -> Result<Self, String> {
        let path = std::path::absolute(spec.folder.join(file)).unwrap_or(file.into());
        let code = std::fs::read_to_string(&path)
            .map_err(|error| format!("{file}: cannot read the file: {error}. Check the path."))?;
        let is_python = Path::new(file).extension().is_some_and(|ending| ending == "py");
        Ok(Self {
            script: Script {
                is_python,
                code: code.into(),
                file: Some(path),
                function: function.map(Into::into),
            },
            interpreters: Interpreters::new(spec.folder.clone(), spec.withheld()),
        })
    }

    pub async fn complete(
        &self,
        request: &Request,
        settings: &Settings,
    ) -> Result<Reply, CallError> {
        let called = self
            .interpreters
            .call(&self.script, Purpose::Provider, Some(json!(arguments(request, settings))))
            .await;
        let failed = |fault, problem| {
            CallError::new(fault, format!("the provider's script failed: {problem}"))
        };
        let returned = called
            .map_err(|problem| failed(Fault::EveryRequest, problem))?
            .map_err(|thrown| failed(Fault::ThisRequest, thrown))?;
        let text = match (&returned["error"], &returned["output"]) {
            (Value::Null, Value::Null) => {
                return Err(failed(Fault::ThisRequest, "it returned no `output`".into()));
            }
            (Value::Null, Value::String(text)) => text.clone(),
            (Value::Null, other) => other.to_string(),
            (error, _) => return Err(failed(Fault::ThisRequest, error.to_string())),
        };
        let finish_reason = returned["finishReason"].as_str().map(str::to_owned);
        let usage = returned.get("tokenUsage").unwrap_or(&returned["token_usage"]);
        Ok(Reply {
            text,
            is_json: !returned["output"].is_string(),
            finish: if finish_reason.as_deref() == Some("length") {
                Finish::CutOff
            } else {
                Finish::Complete
            },
            finish_reason,
            input_tokens: usage["prompt"].as_u64(),
            output_tokens: usage["completion"].as_u64(),
            cost: returned["cost"].as_f64(),
            metadata: returned.get("metadata").map(Value::to_string),
            ..Reply::default()
        })
    }
}
