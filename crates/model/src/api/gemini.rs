//! Gemini's generateContent.

use pcr_core::reply::{Finish, Reply, ToolCall};
use pcr_core::request::{Message, Request, Role, Settings};
use serde_json::{Map, Value, json};

use super::{Parsed, apart, items, joined, renamed, sum, text, tools};

const FILTERED: [&str; 7] =
    ["SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR"];

pub fn body(request: &Request, settings: &mut Settings) -> Value {
    let (system, messages) = apart(request);
    let content = |message: &Message| json!({"role": if message.role == Role::Assistant { "model" } else { "user" }, "parts": [{"text": message.content}]});
    let names = [
        ("temperature", "temperature"),
        ("top_p", "topP"),
        ("seed", "seed"),
        ("stop", "stopSequences"),
        ("max_tokens", "maxOutputTokens"),
        ("max_completion_tokens", "maxOutputTokens"),
    ];
    let mut config = renamed(settings, &names);
    config.extend(
        settings
            .remove("reasoning_effort")
            .map(|level| ("thinkingConfig".into(), json!({"thinkingLevel": level}))),
    );
    let mut body =
        Map::from_iter([("contents".into(), messages.into_iter().map(content).collect())]);
    body.extend(
        system.map(|system| ("systemInstruction".into(), json!({"parts": [{"text": system}]}))),
    );
    body.extend((!config.is_empty()).then(|| ("generationConfig".into(), config.into())));
    body.extend(
        tools(settings, Value::clone)
            .map(|tools| ("tools".into(), json!([{"functionDeclarations": tools}]))),
    );
    body.into()
}

pub fn reply(json: &Value) -> Parsed {
    let (candidate, blocked) =
        (&json["candidates"][0], text(&json["promptFeedback"]["blockReason"]));
    let finish_reason = blocked.clone().or(text(&candidate["finishReason"]));
    let finish = match finish_reason.as_deref()? {
        reason if blocked.is_some() || FILTERED.contains(&reason) => Some(Finish::Refused),
        "STOP" => Some(Finish::Complete),
        "MAX_TOKENS" | "CONTINUATION" => Some(Finish::CutOff),
        _ => None,
    };
    let parts = |thought: bool| {
        items(&candidate["content"]["parts"])
            .filter(move |part| (part["thought"] == true) == thought)
    };
    let calls = parts(false).filter_map(|part| part.get("functionCall"));
    let reply = Reply {
        text: joined(parts(false), "text").unwrap_or_default(),
        finish_reason,
        tool_calls: calls.map(|call| ToolCall::new(&call["name"], &call["args"])).collect(),
        reasoning: joined(parts(true), "text"),
        served: text(&json["modelVersion"]),
        input_tokens: json["usageMetadata"]["promptTokenCount"].as_u64(),
        output_tokens: sum(&json["usageMetadata"], &["candidatesTokenCount", "thoughtsTokenCount"])
            .or(blocked.map(|_| 0)),
        ..Reply::default()
    };
    Some((finish, reply))
}
