//! Chat Completions: OpenAI, Azure, OpenRouter, llama.cpp, vLLM and most gateways.

use pcr_core::reply::{Finish, Reply, ToolCall};
use pcr_core::request::{Request, Settings};
use serde_json::{Value, json};

use super::{Parsed, items, joined, text, tools};

pub fn body(model: &str, request: &Request, settings: &mut Settings) -> Value {
    if let Some(tools) = tools(settings, |tool| json!({"type": "function", "function": tool})) {
        settings.insert("tools".into(), tools);
    }
    json!({"model": model, "messages": request.messages})
}

pub fn tool_calls(message: &Value) -> Vec<ToolCall> {
    let functions = items(&message["tool_calls"])
        .map(|call| &call["function"])
        .chain(message.get("function_call").filter(|call| call.is_object()));
    functions.map(|function| ToolCall::new(&function["name"], &function["arguments"])).collect()
}

pub fn reply(json: &Value) -> Parsed {
    let (choice, message) = (&json["choices"][0], &json["choices"][0]["message"]);
    let refusal =
        text(&message["refusal"]).or_else(|| joined(items(&message["content"]), "refusal"));
    let (finish_reason, tool_calls) = (text(&choice["finish_reason"]), tool_calls(message));
    let reasoning = text(&message["reasoning"]).or_else(|| text(&message["reasoning_content"]));
    let has_content = message["content"].is_string() || message["content"].is_array();
    let is_answer =
        |part: &&Value| !["reasoning", "thinking"].iter().any(|kind| part["type"] == *kind);
    let finish = match finish_reason.as_deref().map(str::to_lowercase).as_deref() {
        _ if refusal.is_some() => Some(Finish::Refused),
        Some("content_filter") => Some(Finish::Refused),
        Some("length" | "max_tokens" | "model_length") => Some(Finish::CutOff),
        Some("tool_calls" | "function_call") => Some(Finish::ToolCall),
        _ if !has_content && reasoning.is_none() && tool_calls.is_empty() => {
            return None;
        }
        None | Some("stop" | "eos" | "eos_token" | "end_turn" | "stop_sequence" | "complete") => {
            Some(Finish::Complete)
        }
        Some(_) => None,
    };
    let reply = Reply {
        text: refusal
            .or_else(|| text(&message["content"]))
            .or_else(|| joined(items(&message["content"]).filter(is_answer), "text"))
            .unwrap_or_default(),
        finish_reason,
        tool_calls,
        reasoning,
        served: text(&json["model"]),
        input_tokens: json["usage"]["prompt_tokens"].as_u64(),
        output_tokens: json["usage"]["completion_tokens"].as_u64(),
        cost: json["usage"]["cost"].as_f64(),
        ..Reply::default()
    };
    Some((finish, reply))
}
