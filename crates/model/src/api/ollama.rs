//! Ollama's own API, which unlike its Chat Completions can refuse to truncate a prompt.

use pcr_core::reply::{Finish, Reply};
use pcr_core::request::{Request, Settings};
use serde_json::Value;

use super::{Parsed, chat, renamed, text};

pub fn body(model: &str, request: &Request, settings: &mut Settings) -> Value {
    let names = [
        ("temperature", "temperature"),
        ("top_p", "top_p"),
        ("seed", "seed"),
        ("stop", "stop"),
        ("max_tokens", "num_predict"),
        ("max_completion_tokens", "num_predict"),
    ];
    let (options, think) =
        (renamed(settings, &names), renamed(settings, &[("reasoning_effort", "think")]));
    settings.extend(
        think.into_iter().chain((!options.is_empty()).then(|| ("options".into(), options.into()))),
    );
    chat::body(model, request, settings)
}

pub fn reply(json: &Value) -> Parsed {
    let message = json.get("message").filter(|_| json["done"] != false)?;
    let finish = match json["done_reason"].as_str() {
        None | Some("stop") => Some(Finish::Complete),
        Some("length") => Some(Finish::CutOff),
        Some(_) => None,
    };
    let reply = Reply {
        text: text(&message["content"]).unwrap_or_default(),
        finish_reason: text(&json["done_reason"]),
        tool_calls: chat::tool_calls(message),
        reasoning: text(&message["thinking"]),
        served: text(&json["model"]),
        input_tokens: json["prompt_eval_count"].as_u64(),
        output_tokens: json["eval_count"].as_u64(),
        ..Reply::default()
    };
    Some((finish, reply))
}
