//! Embeddings in OpenAI's or Ollama's format. The vector is the reply's text, so it is stored like any.

use pcr_core::reply::{Finish, Reply};
use pcr_core::request::Request;
use serde_json::{Value, json};

use super::{Parsed, text};

pub fn body(model: &str, request: &Request) -> Value {
    json!({"model": model, "input": request.text()})
}

pub fn reply(json: &Value) -> Parsed {
    let vector = [&json["data"][0]["embedding"], &json["embeddings"][0]]
        .into_iter()
        .find(|it| it.is_array())?;
    let reply = Reply {
        text: vector.to_string(),
        served: text(&json["model"]),
        input_tokens: json["usage"]["prompt_tokens"]
            .as_u64()
            .or(json["prompt_eval_count"].as_u64()),
        output_tokens: Some(0),
        ..Reply::default()
    };
    Some((Some(Finish::Complete), reply))
}
