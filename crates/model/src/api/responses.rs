//! OpenAI's Responses.

use pcr_core::reply::{Finish, Reply, ToolCall};
use pcr_core::request::{Request, Settings};
use serde_json::{Value, json};

use super::{Parsed, apart, items, joined, merge, renamed, text, tools};

pub fn body(model: &str, request: &Request, settings: &mut Settings) -> Value {
    let (system, input) = apart(request);
    let mut body = renamed(
        settings,
        &[("max_tokens", "max_output_tokens"), ("max_completion_tokens", "max_output_tokens")],
    );
    // Unless told not to, OpenAI keeps each reply for 30 days.
    body.extend([
        ("model".into(), json!(model)),
        ("input".into(), json!(input)),
        ("store".into(), json!(false)),
    ]);
    body.extend(system.map(|system| ("instructions".into(), json!(system))));
    body.extend(
        settings
            .remove("reasoning_effort")
            .map(|effort| ("reasoning".into(), json!({"effort": effort}))),
    );
    let tool = |tool: &Value| {
        let mut shaped = json!({"type": "function"});
        merge(&mut shaped, tool.clone());
        shaped
    };
    body.extend(tools(settings, tool).map(|tools| ("tools".into(), tools)));
    body.into()
}

pub fn reply(json: &Value) -> Parsed {
    let of_type =
        |kind: &'static str| items(&json["output"]).filter(move |item| item["type"] == kind);
    let parts = || {
        of_type("message")
            .filter(|message| message["phase"] != "commentary")
            .flat_map(|message| items(&message["content"]))
    };
    let (refusal, finish_reason) = (
        joined(parts(), "refusal"),
        text(&json["incomplete_details"]["reason"]).or(text(&json["status"])),
    );
    let finish = match finish_reason.as_deref()? {
        _ if refusal.is_some() => Some(Finish::Refused),
        "completed"
            if ["message", "function_call", "reasoning"]
                .into_iter()
                .flat_map(of_type)
                .next()
                .is_none() =>
        {
            return None;
        }
        "completed" => Some(Finish::Complete),
        "max_output_tokens" => Some(Finish::CutOff),
        "content_filter" => Some(Finish::Refused),
        _ => None,
    };
    let reply = Reply {
        text: refusal.or_else(|| joined(parts(), "text")).unwrap_or_default(),
        finish_reason,
        tool_calls: of_type("function_call")
            .map(|call| ToolCall::new(&call["name"], &call["arguments"]))
            .collect(),
        reasoning: joined(
            of_type("reasoning")
                .flat_map(|item| items(&item["summary"]).chain(items(&item["content"]))),
            "text",
        )
        .or(of_type("reasoning").next().map(|_| String::new())),
        served: text(&json["model"]),
        input_tokens: json["usage"]["input_tokens"].as_u64(),
        output_tokens: json["usage"]["output_tokens"].as_u64(),
        ..Reply::default()
    };
    Some((finish, reply))
}
