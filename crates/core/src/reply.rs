//! One answer from a model.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// A script gave an object, which `text` holds as JSON.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_json: bool,
    pub finish: Finish,
    /// The provider's own word for the finish.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finish_reason: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// Reasoning that the provider sent apart from the text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    /// What a script gave beside its output, as JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
    /// The model version that the provider says it served. Aliases move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    /// In dollars, where the provider says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    #[serde(default)]
    pub latency_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: String,
    /// As the model wrote them, which may not be valid JSON.
    pub arguments: String,
}

impl ToolCall {
    /// Some formats send the arguments as a string, and others as an object.
    pub fn new(name: &serde_json::Value, arguments: &serde_json::Value) -> Self {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        Self { name: name.as_str().unwrap_or_default().into(), arguments }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    #[default]
    Complete,
    CutOff,
    Refused,
    ToolCall,
}

const REASONING_TAGS: [(&str, &str); 4] = [
    ("<think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("<thinking>", "</thinking>"),
    ("<reasoning>", "</reasoning>"),
];

/// Models write the first so many without being asked.
const UNASKED: usize = 2;

const FILLERS: [&str; 6] = ["ok", "sure", "alright", "hmm", "let me think", "thinking"];

/// Whether a prompt names a tag for reasoning that no model writes unasked. The application then
/// gets that reasoning as part of the answer.
pub fn asks_for_reasoning(prompt: &str) -> bool {
    REASONING_TAGS[UNASKED..].iter().any(|(open, _)| prompt.contains(open))
}

impl Reply {
    /// The text without the reasoning that some models put before it.
    pub fn answer(&self) -> &str {
        self.past(&REASONING_TAGS)
    }

    /// The answer with the reasoning that a prompt has asked for.
    pub fn reasoned_answer(&self) -> &str {
        self.past(&REASONING_TAGS[..UNASKED])
    }

    fn past(&self, tags: &[(&str, &str)]) -> &str {
        let mut rest = self.text.as_str();
        while let Some(after) = past_reasoning(rest, tags) {
            rest = after.trim_start();
        }
        rest
    }

    /// The tool calls in OpenAI's shape, which is what scripts are given in place of an answer.
    pub fn calls(&self) -> Option<Value> {
        let call = |call| json!({"type": "function", "function": call});
        (!self.tool_calls.is_empty()).then(|| {
            match (self.answer(), self.tool_calls.iter().map(call).collect()) {
                ("", calls) => calls,
                (content, calls) => {
                    json!({"role": "assistant", "content": content, "tool_calls": calls})
                }
            }
        })
    }

    /// What a check on text reads: the answer, or the tool calls as JSON.
    pub fn output(&self) -> Cow<'_, str> {
        self.calls().map_or(self.answer().into(), |calls| calls.to_string().into())
    }

    /// The ending in OpenAI's word for it, if the provider gave a reason.
    pub fn ending(&self) -> Option<&'static str> {
        self.finish_reason.as_ref().map(|_| match self.finish {
            Finish::Complete => "stop",
            Finish::CutOff => "length",
            Finish::Refused => "content_filter",
            Finish::ToolCall => "tool_calls",
        })
    }

    /// In OpenAI's word, or in the provider's own.
    pub fn finished_by(&self, reason: &str) -> bool {
        self.ending()
            .into_iter()
            .chain(self.finish_reason.as_deref())
            .any(|own| own.eq_ignore_ascii_case(reason))
    }

    pub fn is_all_reasoning(&self) -> bool {
        (!self.text.is_empty() || self.reasoning.is_some()) && self.answer().is_empty()
    }
}

fn past_reasoning<'a>(text: &'a str, tags: &[(&str, &str)]) -> Option<&'a str> {
    // A short first line, such as "Okay.", may come before the tag.
    let start = text.trim_start();
    let first =
        start.bytes().take(20).position(|byte| byte == b'\n').map(|end| start.split_at(end + 1));
    let is_filler = |line: &str| {
        !line.contains(": ") && FILLERS.iter().any(|word| line.to_lowercase().starts_with(word))
    };
    let start = first.filter(|(first, _)| is_filler(first)).map_or(start, |(_, rest)| rest);
    let opened = tags.iter().find(|(open, _)| start.starts_with(open));
    if let Some((_, close)) = opened {
        return Some(text.split_once(close).map_or("", |(_, after)| after));
    }
    // Some chat templates open the tag themselves, so the reply only closes it.
    let (open, close) = REASONING_TAGS[0];
    let (before, after) = text.split_once(close)?;
    let ends_its_line = after.trim_start_matches([' ', '\r']).starts_with('\n');
    // A reply may also mention the tag, in quotes or as a word of a sentence.
    let line = before.rsplit('\n').next().unwrap_or_default();
    let is_quoted = ['"', '`'].iter().any(|&mark| line.matches(mark).count() % 2 == 1);
    let runs_on = !is_quoted
        && (after.starts_with("```")
            || after.starts_with(|c: char| c.is_alphanumeric() || "{[".contains(c)));
    ((ends_its_line || runs_on) && !before.contains(open)).then_some(after)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(text: &str) -> String {
        Reply { text: text.into(), ..Reply::default() }.answer().to_owned()
    }

    #[test]
    fn reasoning_is_not_part_of_the_answer() {
        assert_eq!(answer("<think>41?</think>\n\n42"), "42");
        assert_eq!(answer("41?\n</think>\n42"), "42");
        assert_eq!(answer("41? No.</think>It is 42."), "It is 42.");
        assert_eq!(answer("<think>never finished"), "");
    }

    #[test]
    fn a_mention_of_the_tag_is_text() {
        let code = " auto end = s.find(\"</think>\");\n";
        assert_eq!(answer(code), code);
        let late = "Answer: 42\n<reasoning>Why not.</reasoning>";
        assert_eq!(
            (answer(late), answer("Okay.\n<think>41?</think>42")),
            (late.into(), "42".into())
        );
    }
}
