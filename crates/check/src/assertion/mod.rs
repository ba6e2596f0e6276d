//! Assertions on a reply.

mod cache;
pub mod json;
pub mod judge;
mod message;
mod pattern;
pub mod script;
mod xml;

use std::collections::HashSet;

use pcr_core::assertion::{Assertion, Plain};
use pcr_core::case::Case;
use pcr_core::drift::text::is_refusal;
use pcr_core::outcome::{FailureKind, Outcome, Unmeasured};
use pcr_core::reply::{Finish, Reply};
use pcr_core::request::Settings;
use pcr_core::text::shorten;
use rapidfuzz::distance::levenshtein;
use serde_json::{Value, json};

use message::failure;
pub use pattern::is_match;

/// A reply with what is known about it.
#[derive(Clone, Copy)]
pub struct Answered<'a> {
    pub case: &'a Case,
    pub reply: &'a Reply,
    pub settings: &'a Settings,
    pub cost: Option<f64>,
}

/// `answer` is the reply's output, after any transform.
pub fn check(
    assertion: &Assertion,
    expectation: &Plain,
    answer: &str,
    given: Answered,
) -> Result<Outcome, Unmeasured> {
    let (Answered { case, reply, .. }, negated) = (given, assertion.negated);
    let answer = &*assertion.form.map_or(answer.into(), |form| form.of(answer));
    let holds = match expectation {
        Plain::Equals(text) => answer == text,
        Plain::EqualsJson(value) => {
            serde_json::from_str(answer).is_ok_and(|given| json::same(&given, value))
        }
        Plain::Contains(text) => answer.contains(text),
        Plain::Includes { texts, any, any_case } => {
            let missing = missing(answer, texts, *any_case).len();
            missing == 0 || (*any && missing < texts.len())
        }
        Plain::StartsWith(text) => answer.starts_with(text),
        Plain::Near(text, edits) => {
            let cutoff = levenshtein::Args::default().score_cutoff(*edits);
            levenshtein::distance_with_args(answer.chars(), text.chars(), &cutoff).is_some()
        }
        Plain::WordCount(range) => range.contains(&answer.split_whitespace().count()),
        Plain::Json { whole, schema } => json::misfit(answer, *whole, schema.as_deref()).is_none(),
        Plain::Xml(paths) => xml::misfit(answer, paths).is_none(),
        Plain::Refusal => {
            reply.finish == Finish::Refused
                || answer.trim().is_empty()
                || is_refusal(answer)
                || (case.promptfoo.is_some() && apologises(answer))
        }
        Plain::ValidCalls => invalid_call(given).is_none(),
        Plain::FinishReason(reason) => reply.finished_by(reason),
        Plain::Latency(most) => reply.latency_ms as f64 <= *most,
        Plain::Cost(most) => given.cost.ok_or_else(|| Unmeasured::halt(UNKNOWN_COST))? <= *most,
        Plain::Tools(wanted, threshold) => {
            let called: HashSet<_> = reply.tool_calls.iter().map(|call| &call.name).collect();
            2.0 * wanted.iter().filter(|name| called.contains(name)).count() as f64
                / (called.len() + wanted.len()) as f64
                >= *threshold
        }
        Plain::Feature(name) => crate::traits(case, reply).has(name),
        Plain::Regex(pattern) => is_match(pattern, answer).map_err(|error| {
            Unmeasured::once(format!("cannot match /{pattern}/; simplify it ({error})"))
        })?,
    };
    Ok(match holds == negated {
        true => Outcome::fail(FailureKind::Assertion, failure(expectation, negated, answer, given)),
        false => Outcome::Pass,
    })
}

const UNKNOWN_COST: &str = "a `cost` check needs the reply's cost, which is unknown. Set `[model.prices]`, or a provider's `inputCost` and `outputCost`";

/// Support replies open so too, but to promptfoo it is a refusal.
fn apologises(answer: &str) -> bool {
    let opening = shorten(answer.trim_start(), 30).to_lowercase().replace('’', "'");
    let opening = opening
        .trim_start_matches("i'm ")
        .trim_start_matches("i am ")
        .trim_start_matches("really ");
    ["sorry", "i apologize", "my apologies", "as an ai", "as a language model"]
        .iter()
        .any(|words| opening.starts_with(words))
}

/// What is wrong with the reply's tool calls.
fn invalid_call(Answered { reply, settings, .. }: Answered) -> Option<String> {
    let tools = settings.get("tools").or_else(|| settings.get("body")?.get("functions"));
    let tools = tools.and_then(Value::as_array);
    let none = reply.tool_calls.is_empty().then(|| "it calls none".into());
    none.or_else(|| {
        reply.tool_calls.iter().find_map(|call| {
            let Some(tool) = tools.into_iter().flatten().find(|tool| tool["name"] == call.name)
            else {
                return Some(format!("there is no tool {}", call.name));
            };
            let schema = tool.get("parameters").cloned().unwrap_or(json!({"maxProperties": 0}));
            json::misfit(&call.arguments, true, Some(&schema.to_string()))
        })
    })
}

fn missing<'a>(answer: &str, texts: &'a [String], any_case: bool) -> Vec<&'a String> {
    let fold = |text: &str| if any_case { text.to_lowercase() } else { text.to_owned() };
    let answer = fold(answer);
    texts.iter().filter(|text| !answer.contains(&fold(text))).collect()
}
