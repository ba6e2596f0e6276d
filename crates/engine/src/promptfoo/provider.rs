//! A promptfoo provider as a `[model]` table.

use std::collections::BTreeMap;

use pcr_core::usage::Prices;
use serde_json::{Map, Value, json};

use super::{Env, Keys, is_chosen, listed};
use crate::cases::{Links, link_target, script_target};
use crate::config::ModelTable;
use crate::data::texts;

/// promptfoo sends these unasked, and its users rely on them.
const TEMPERATURE: f64 = 0.0;
const MAX_TOKENS: u64 = 1024;

/// How an id starts, pcr's name for that, and how its variables start.
#[rustfmt::skip]
const SERVICES: [(&str, &str, &str); 7] = [
    ("openai:", "openai:", "OPENAI"), ("azure:", "azure:", "AZURE"), ("azureopenai:", "azure:", "AZURE"),
    ("anthropic:", "anthropic:", "ANTHROPIC"), ("google:", "gemini:", "GOOGLE"), ("ollama:", "ollama:", "OLLAMA"),
    ("openrouter:", "openrouter:", "OPENROUTER"),
];

/// What may follow a service in an id, but is no model that answers in text.
#[rustfmt::skip]
const OTHER_APIS: [&str; 12] = [
    "completion", "assistant", "image", "realtime", "audio", "moderation", "transcription", "video", "agents", "live",
    "codex", "chatkit",
];

const AGENTS: [&str; 3] = ["claude-agent-sdk", "claude-code", "codex-sdk"];

/// Sent under their own names.
#[rustfmt::skip]
const PASSED_ON: &[&str] = &[
    "tool_choice", "response_format", "functions", "function_call", "presence_penalty", "frequency_penalty",
    "thinking", "reasoning", "verbosity", "instructions", "parallel_tool_calls", "generationConfig", "safetySettings",
    "user", "format", "think", "provider", "transforms", "models", "toolConfig", "systemInstruction", "keep_alive",
    "top_k", "topK",
];

/// Ollama wants these under `options`.
#[rustfmt::skip]
const OLLAMA_OPTIONS: &[&str] = &[
    "top_k", "presence_penalty", "frequency_penalty", "num_ctx", "repeat_penalty", "repeat_last_n", "min_p",
];

#[derive(Debug, Clone, Default)]
pub struct Provider {
    pub model: ModelTable,
    /// Its place among the config's providers.
    pub number: usize,
    /// The first is its name in reports.
    pub names: Vec<String>,
    pub transform: Option<String>,
    /// Says what is sent that the config does not ask for.
    pub note: Option<String>,
    prompts: Option<Vec<String>>,
}

impl Provider {
    pub(super) fn takes(&self, prompt: &[String]) -> bool {
        is_chosen(&self.prompts, prompt)
    }
}

pub(super) fn all(entries: Vec<Value>, env: &Env, links: &Links) -> Result<Vec<Provider>, String> {
    let mut providers = Vec::new();
    for (n, entry) in entries.into_iter().enumerate() {
        let read = || {
            listed(followed(entry, links)?)
                .into_iter()
                .map(|entry| one(entry, env, links))
                .collect()
        };
        let read: Result<Vec<_>, String> = read();
        providers.extend(read.map_err(|problem| format!("providers.{n}: {problem}"))?);
    }
    Ok(providers)
}

fn followed(value: Value, links: &Links) -> Result<Value, String> {
    Ok(links.data(value.as_str().unwrap_or_default())?.unwrap_or(value))
}

pub fn one(entry: Value, env: &Env, links: &Links) -> Result<Provider, String> {
    let entry = match followed(entry, links)? {
        Value::String(id) => json!({"id": id}),
        Value::Object(named) if named.len() == 1 && !named.contains_key("id") => {
            let (id, rest) = named.into_iter().next().expect("it has one");
            let mut rest = Keys::of(rest, "a provider")?.0;
            rest.extend(rest.get("id").cloned().map(|label| ("label".into(), label)));
            rest.insert("id".into(), id.into());
            rest.into()
        }
        other => other,
    };
    let mut keys = Keys::of(entry, "a provider")?;
    let id =
        env.fill(&keys.get::<String>("id")?.ok_or("a provider has no `id`. Add one.")?, false)?;
    let names = keys.get("label")?.into_iter().chain([id.clone()]).collect();
    let (transform, prompts) = (keys.get("transform")?, keys.get("prompts")?);
    let mut config = keys.take("config");
    links.inline(&mut config)?;
    keys.finish(&[])?;

    let file = id.strip_prefix("file://").or(id.strip_prefix("python:")).unwrap_or(&id);
    let script = match script_target(file).filter(|_| !id.starts_with("exec:")) {
        Some((path, _)) if !links.has(path) => {
            return Err(format!("there is no file {path}. Correct the path."));
        }
        Some((path, _)) => {
            Some(format!("{}:{file}", if path.ends_with(".py") { "python" } else { "javascript" }))
        }
        None => (id == "echo" || id.starts_with("exec:")).then(|| id.clone()),
    };
    env.fill_all(&mut config, script.is_some())?;
    let config = Keys::of(config, "`config`")?;
    let (model, note) = match script {
        Some(name) => {
            (ModelTable { name: Some(name), body: Some(config.0), ..ModelTable::default() }, None)
        }
        None => service(&id, config, env)?,
    };
    Ok(Provider { model, number: 0, names, transform, note, prompts })
}

fn service(id: &str, mut config: Keys, env: &Env) -> Result<(ModelTable, Option<String>), String> {
    let known = SERVICES
        .iter()
        .find_map(|(start, own, variables)| Some((id.strip_prefix(start)?, own, variables)));
    let known = known.filter(|(rest, ..)| {
        !rest.split_once(':').is_some_and(|(api, _)| OTHER_APIS.contains(&api))
            && !AGENTS.iter().any(|agent| rest.starts_with(agent))
    });
    let (rest, own, variables) = known.ok_or(format!(
        "pcr does not support the provider `{id}`. Use `openai:` with `apiBaseUrl` for a compatible server, or `exec:`."
    ))?;
    let mut text = |key| config.get::<String>(key);
    let variable = |end: &str| env.get(&format!("{variables}_{end}"));
    let host = text("apiHost")?.or_else(|| variable("API_HOST")).map(|host| {
        let path = if *own == "openai:" { "/v1" } else { "" };
        if host.contains("://") { host } else { format!("https://{host}{path}") }
    });
    let base_url = text("apiBaseUrl")?
        .or(host)
        .or_else(|| variable("API_BASE_URL"))
        .or_else(|| variable("BASE_URL"));
    let key = text("apiKey")?.or_else(|| env.own(&format!("{variables}_API_KEY")));
    let key_variable =
        key.as_ref().and_then(|key| Some(key.strip_prefix("${")?.strip_suffix('}')?.to_owned()));
    let usual_variable =
        (*own == "azure:" && variable("API_KEY").is_some()).then(|| "AZURE_API_KEY".into());
    let mut model = ModelTable {
        name: Some(format!("{own}{}", rest.replacen("embeddings:", "embedding:", 1))),
        base_url,
        api_key: key.filter(|_| key_variable.is_none()),
        api_key_env: text("apiKeyEnvar")?.or(key_variable).or(usual_variable),
        headers: text("organization")?
            .map(|name| ("openai-organization".into(), name))
            .into_iter()
            .collect(),
        temperature: config.get("temperature")?,
        top_p: config.get("top_p")?.or(config.get("topP")?),
        max_completion_tokens: config.get("max_completion_tokens")?,
        reasoning_effort: config.get("reasoning_effort")?,
        seed: config.get("seed")?,
        retries: config.get("maxRetries")?,
        body: config.get("passthrough")?,
        ..ModelTable::default()
    };
    for key in ["max_tokens", "max_output_tokens", "maxOutputTokens", "num_predict"] {
        model.max_tokens = config.get(key)?.or(model.max_tokens);
    }
    for key in ["stop", "stop_sequences", "stopSequences"] {
        let stops =
            listed(config.take(key)).into_iter().filter_map(|stop| stop.as_str().map(Into::into));
        model.stop =
            Some(stops.collect()).filter(|stops: &Vec<_>| !stops.is_empty()).or(model.stop);
    }
    model.headers.extend(config.get::<BTreeMap<String, String>>("headers")?.unwrap_or_default());
    let both = config.get::<f64>("cost")?;
    let prices = config.get("inputCost")?.or(both).zip(config.get("outputCost")?.or(both));
    model.prices =
        prices.map(|(input, output)| Prices { input: input * 1e6, output: output * 1e6 });
    for entry in listed(config.take("tools")) {
        for tool in listed(entry) {
            for tool in listed(tool.get("functionDeclarations").unwrap_or(&tool).clone()) {
                model.tools.get_or_insert_default().push(definition(tool)?);
            }
        }
    }
    let options = if *own == "ollama:" { OLLAMA_OPTIONS } else { &[] };
    for key in PASSED_ON.iter().chain(options) {
        if let Some(value) = Some(config.take(key)).filter(|value| !value.is_null()) {
            let (path, value) = placed(own, rest, key, value);
            let mut body = Value::from(model.body.take().unwrap_or_default());
            let place = path.iter().try_fold(&mut body, |at, name| {
                (at.is_object() || at.is_null()).then(|| &mut at[name])
            });
            *place.ok_or(format!("`{}` must be an object. Correct it.", path[0]))? = value;
            model.body = body.as_object().cloned();
        }
    }

    if texts(&mut json!(model.body)).iter().any(|text| link_target(text).is_some()) {
        return Err("pcr does not support a setting that a script computes. Write it out.".into());
    }
    // Only the earlier version of Anthropic's API, which promptfoo speaks, takes these.
    let has_top_k = model.body.as_ref().is_some_and(|body| body.contains_key("top_k"));
    if *own == "anthropic:" && (model.temperature.or(model.top_p).is_some() || has_top_k) {
        model.headers.entry("anthropic-version".into()).or_insert("2023-06-01".into());
    }
    let is_bare =
        [config.get("omitDefaults")?, config.get("isReasoningModel")?].contains(&Some(true));
    let note = (!is_bare).then(|| add_defaults(&mut model, own, rest)).flatten();
    // Azure's `v1` routes need no version.
    let finished = config.finish(&["apiKeyRequired", "showThinking", "apiVersion"]);
    finished
        .map(|()| (model, note))
        .map_err(|problem| format!("{problem} A field of the request can go in `passthrough`."))
}

/// Where in the request a service wants a setting, and in what form.
fn placed<'a>(service: &str, rest: &str, key: &'a str, mut value: Value) -> (Vec<&'a str>, Value) {
    let mut flattened = |inner| {
        if let Some(Value::Object(inner)) =
            value.as_object_mut().and_then(|fields| fields.remove(inner))
        {
            inner.into_iter().for_each(|(name, field)| value[name] = field);
        }
        value.clone()
    };
    match (service, key) {
        ("ollama:", _) if OLLAMA_OPTIONS.contains(&key) => (vec!["options", key], value),
        ("gemini:", "top_k" | "topK") => (vec!["generationConfig", "topK"], value),
        (_, "response_format") if rest.starts_with("responses:") => {
            (vec!["text", "format"], flattened("json_schema"))
        }
        (_, "tool_choice") if rest.starts_with("responses:") => (vec![key], flattened("function")),
        (_, "verbosity") if rest.starts_with("responses:") => (vec!["text", key], value),
        (_, "systemInstruction") if value.is_string() => {
            (vec![key], json!({"parts": [{"text": value}]}))
        }
        _ => (vec![key], value),
    }
}

/// A tool in OpenAI's, Anthropic's or pcr's shape.
fn definition(mut tool: Value) -> Result<Map<String, Value>, String> {
    let mut tool = Keys::of(tool.get_mut("function").map(Value::take).unwrap_or(tool), "a tool")?.0;
    tool.extend(tool.clone().remove("input_schema").map(|schema| ("parameters".into(), schema)));
    tool.retain(|key, _| !["type", "input_schema"].contains(&key.as_str()));
    match tool.contains_key("name") {
        true => Ok(tool),
        false => Err(
            "pcr supports only function tools, each with a `name`. Put others in `passthrough`."
                .into(),
        ),
    }
}

/// Models that reason refuse these settings, so promptfoo leaves them out.
fn add_defaults(model: &mut ModelTable, service: &str, rest: &str) -> Option<String> {
    let name = rest.rsplit([':', '/']).next().unwrap_or_default();
    let version =
        |start| name.strip_prefix(start).and_then(|rest| rest.chars().next()?.to_digit(10));
    let reasons = version("o").is_some() || version("gpt-").is_some_and(|version| version >= 5);
    if reasons || rest.starts_with("embedding") || ["gemini:", "ollama:"].contains(&service) {
        return None;
    }
    let mut added = Vec::new();
    // The version of Anthropic's API that pcr speaks takes no temperature.
    if model.temperature.is_none() && service != "anthropic:" {
        model.temperature = Some(TEMPERATURE);
        added.push(format!("temperature {TEMPERATURE}"));
    }
    if model.max_tokens.or(model.max_completion_tokens).is_none() {
        // The limit covers the thinking too.
        let limit =
            MAX_TOKENS + json!(model.body)["thinking"]["budget_tokens"].as_u64().unwrap_or(0);
        model.max_tokens = Some(limit);
        added.push(format!("max_tokens {limit}"));
    }
    (!added.is_empty())
        .then(|| format!("sent with {}, as promptfoo does unasked", added.join(" and ")))
}
