//! Assertions on a reply.

mod cache;
pub mod json;
pub mod judge;
pub mod script;
mod xml;

use std::collections::HashSet;

use fancy_regex::Regex;
use pcr_core::assertion::{Assertion, Plain};
use pcr_core::case::Case;
use pcr_core::drift::text::is_refusal;
use pcr_core::outcome::{FailureKind, Outcome, Unmeasured};
use pcr_core::reply::{Finish, Reply};
use pcr_core::request::Settings;
use pcr_core::text::{count, shorten};
use rapidfuzz::distance::levenshtein;
use serde_json::{Value, json};

use cache::Cache;

thread_local! {
    static PATTERNS: Cache<Regex> = Cache::new();
}

/// Whether `pattern` matches, or why that cannot be said.
pub fn is_match(pattern: &str, text: &str) -> Result<bool, String> {
    let compile = || Regex::new(&as_in_javascript(pattern)).map_err(|error| error.to_string());
    let regex = PATTERNS.with(|patterns| patterns.get(pattern, compile))?;
    regex.is_match(text).map_err(|error| error.to_string())
}

/// There, digits and word characters are ASCII, `[^]` is anything, and classes do not nest.
fn as_in_javascript(pattern: &str) -> String {
    let pattern = pattern.replace("[^]", r"[\s\S]");
    let (mut translated, mut chars, mut in_class) = (String::new(), pattern.chars(), false);
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            Some('d') => translated += "[0-9]",
            Some('D') => translated += "[^0-9]",
            Some('w') => translated += "[0-9A-Za-z_]",
            Some('W') => translated += "[^0-9A-Za-z_]",
            Some(sign @ ('<' | '>')) => translated.push(sign),
            None if in_class && c == '[' && !chars.as_str().starts_with(':') => translated += r"\[",
            None if "[]".contains(c) => {
                in_class = c == '[';
                translated.push(c);
            }
            escaped => translated.extend([c].into_iter().chain(escaped)),
        }
    }
    translated
}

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

fn failure(expectation: &Plain, negated: bool, answer: &str, given: Answered) -> String {
    let quote = |text: &str| format!("{:?}", shorten(text, 80));
    let wanted = match expectation {
        Plain::Equals(text) => format!("equal {}", quote(text)),
        Plain::EqualsJson(value) => format!("equal {}", shorten(&value.to_string(), 80)),
        Plain::Tools(wanted, _) => format!("call {}", wanted.join(", ")),
        Plain::Feature(name) => format!("have {name}"),
        Plain::Contains(text) => format!("contain {}", quote(text)),
        Plain::Includes { texts, any, .. } => {
            let texts: Vec<_> = texts.iter().map(|text| quote(text)).collect();
            format!("contain {}", texts.join(if *any { " or " } else { " and " }))
        }
        Plain::StartsWith(text) => format!("start with {}", quote(text)),
        Plain::Near(text, edits) => {
            format!("be within {} of {}", count(*edits, "edit"), quote(text))
        }
        Plain::WordCount(range) => match (*range.start(), *range.end()) {
            (least, usize::MAX) => format!("have at least {}", count(least, "word")),
            (least, most) if least == most => format!("have {}", count(most, "word")),
            (least, most) => format!("have {least} to {most} words"),
        },
        Plain::Json { whole, schema } => {
            let fitting = if schema.is_some() { " that fits the schema" } else { "" };
            format!("{} JSON{fitting}", if *whole { "be" } else { "contain" })
        }
        Plain::Xml(_) => "be XML".into(),
        Plain::ValidCalls => "call its tools as they are defined".into(),
        Plain::FinishReason(reason) => format!("finish by {reason}"),
        Plain::Latency(most) => format!("come within {most} ms"),
        Plain::Cost(most) => format!("cost at most ${most}"),
        Plain::Refusal => "be a refusal".into(),
        Plain::Regex(pattern) => format!("match /{}/", shorten(pattern, 80)),
    };
    // Quoting the reply shows a stray space or newline, which a diff would hide.
    let why = |why: Option<String>| {
        why.map(|why| format!(": {}", shorten(&why, 200))).unwrap_or_default()
    };
    let got = match expectation {
        Plain::Equals(_) if !negated => format!(", but is {}", quote(answer)),
        Plain::Includes { texts, any: false, any_case } if !negated && texts.len() > 1 => {
            format!(", but lacks {}", quote(missing(answer, texts, *any_case)[0]))
        }
        Plain::WordCount(_) => format!(", but has {}", answer.split_whitespace().count()),
        Plain::Json { whole, schema } => why(json::misfit(answer, *whole, schema.as_deref())),
        Plain::Xml(paths) => why(xml::misfit(answer, paths)),
        Plain::ValidCalls => why(invalid_call(given)),
        Plain::FinishReason(_) => {
            format!(", and did by {}", given.reply.ending().unwrap_or("no stated reason"))
        }
        Plain::Latency(_) => format!(", and took {} ms", given.reply.latency_ms),
        Plain::Cost(_) => format!(", and cost ${:.6}", given.cost.unwrap_or_default()),
        _ => String::new(),
    };
    let not = if negated { " not" } else { "" };
    format!("the reply must{not} {wanted}{got}")
}
