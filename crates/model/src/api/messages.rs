//! Anthropic's Messages.

use pcr_core::reply::{Finish, Reply, ToolCall};
use pcr_core::request::{Request, Settings};
use serde_json::{Value, json};

use super::{Parsed, apart, items, joined, renamed, sum, text, tools};

/// The format has no default, so this one setting is sent unasked.
const DEFAULT_MAX_TOKENS: u32 = 8192;

pub fn body(model: &str, request: &Request, settings: &mut Settings) -> Value {
    let (system, messages) = apart(request);
    let mut body = renamed(
        settings,
        &[
            ("max_completion_tokens", "max_tokens"),
            ("max_tokens", "max_tokens"),
            ("stop", "stop_sequences"),
        ],
    );
    body.entry("max_tokens").or_insert(DEFAULT_MAX_TOKENS.into());
    body.extend([("model".into(), json!(model)), ("messages".into(), json!(messages))]);
    body.extend(system.map(|system| ("system".into(), json!(system))));
    body.extend(
        settings
            .remove("reasoning_effort")
            .map(|effort| ("output_config".into(), json!({"effort": effort}))),
    );
    let tool = |tool: &Value| {
        let mut fields = tool.as_object().cloned().unwrap_or_default();
        let schema = fields.remove("parameters").unwrap_or(json!({"type": "object"}));
        fields.insert("input_schema".into(), schema);
        fields.into()
    };
    body.extend(tools(settings, tool).map(|tools| ("tools".into(), tools)));
    body.into()
}

pub fn reply(json: &Value) -> Parsed {
    let of_type =
        |kind: &'static str| items(&json["content"]).filter(move |block| block["type"] == kind);
    let finish = match json["stop_reason"].as_str()? {
        "end_turn" | "stop_sequence" => Some(Finish::Complete),
        "max_tokens" | "model_context_window_exceeded" => Some(Finish::CutOff),
        "tool_use" => Some(Finish::ToolCall),
        "refusal" => Some(Finish::Refused),
        _ => None,
    };
    let reply = Reply {
        text: joined(of_type("text"), "text").unwrap_or_default(),
        finish_reason: text(&json["stop_reason"]),
        tool_calls: of_type("tool_use")
            .map(|block| ToolCall::new(&block["name"], &block["input"]))
            .collect(),
        reasoning: joined(of_type("thinking"), "thinking"),
        served: text(&json["model"]),
        input_tokens: sum(
            &json["usage"],
            &["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"],
        ),
        output_tokens: json["usage"]["output_tokens"].as_u64(),
        ..Reply::default()
    };
    Some((finish, reply))
}
