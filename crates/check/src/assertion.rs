//! Assertions on the text of a reply.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use fancy_regex::Regex;
use pcr_core::case::{Assertion, Case, Expectation};
use pcr_core::drift::text::is_refusal;
use pcr_core::outcome::{Failure, FailureKind, Outcome, Unmeasured};
use pcr_core::reply::{Finish, Reply};
use pcr_core::text::{count, shorten};

use crate::json;

/// A compiled pattern takes tens of kilobytes, and a large suite may have one for each case.
const CACHED_PATTERNS: usize = 512;

thread_local! {
    static PATTERNS: RefCell<HashMap<String, Regex>> = RefCell::default();
}

/// Whether `pattern` matches, or why that cannot be said.
pub fn is_match(pattern: &str, text: &str) -> Result<bool, String> {
    PATTERNS.with_borrow_mut(|patterns| {
        if !patterns.contains_key(pattern) {
            if patterns.len() == CACHED_PATTERNS {
                patterns.clear();
            }
            patterns.insert(
                pattern.to_owned(),
                Regex::new(pattern).map_err(|error| error.to_string())?,
            );
        }
        patterns[pattern].is_match(text).map_err(|error| error.to_string())
    })
}

pub fn check(case: &Case, reply: &Reply) -> Result<Outcome, Unmeasured> {
    let answer = reply.answer();
    for Assertion { negated, expectation } in &case.assertions {
        let holds = match expectation {
            Expectation::Equals(text) => answer == text,
            Expectation::EqualsJson(value) => {
                serde_json::from_str(answer).is_ok_and(|given| json::same(&given, value))
            }
            Expectation::Contains(text) => answer.contains(text),
            Expectation::Includes { texts, any, any_case } => {
                let missing = missing(answer, texts, *any_case).len();
                missing == 0 || (*any && missing < texts.len())
            }
            Expectation::StartsWith(text) => answer.starts_with(text),
            // The lengths settle a long reply without the quadratic comparison.
            Expectation::Near(text, edits) => {
                answer.chars().count().abs_diff(text.chars().count()) <= *edits
                    && strsim::levenshtein(answer, text) <= *edits
            }
            Expectation::WordCount(range) => range.contains(&answer.split_whitespace().count()),
            Expectation::Json { whole, schema } => {
                json::misfit(answer, *whole, schema.as_ref()).is_none()
            }
            Expectation::Refusal => reply.finish == Finish::Refused || is_refusal(answer),
            Expectation::Tools(wanted, threshold) => {
                let called: HashSet<_> = reply.tool_calls.iter().map(|call| &call.name).collect();
                2.0 * wanted.iter().filter(|name| called.contains(name)).count() as f64
                    / (called.len() + wanted.len()) as f64
                    >= *threshold
            }
            Expectation::Feature(name) => crate::traits(case, reply).has(name),
            Expectation::Regex(pattern) => is_match(pattern, answer).map_err(|error| {
                Unmeasured::once(format!("cannot match /{pattern}/; simplify it ({error})"))
            })?,
        };
        if holds == *negated {
            return Ok(Outcome::Fail(failure(expectation, *negated, answer)));
        }
    }
    Ok(Outcome::Pass)
}

fn missing<'a>(answer: &str, texts: &'a [String], any_case: bool) -> Vec<&'a String> {
    let fold = |text: &str| if any_case { text.to_lowercase() } else { text.to_owned() };
    let answer = fold(answer);
    texts.iter().filter(|text| !answer.contains(&fold(text))).collect()
}

fn failure(expectation: &Expectation, negated: bool, answer: &str) -> Failure {
    let quote = |text: &str| format!("{:?}", shorten(text, 80));
    let wanted = match expectation {
        Expectation::Equals(text) => format!("equal {}", quote(text)),
        Expectation::EqualsJson(value) => format!("equal {}", shorten(&value.to_string(), 80)),
        Expectation::Tools(wanted, _) => format!("call {}", wanted.join(", ")),
        Expectation::Feature(name) => format!("have {name}"),
        Expectation::Contains(text) => format!("contain {}", quote(text)),
        Expectation::Includes { texts, any, .. } => {
            let texts: Vec<_> = texts.iter().map(|text| quote(text)).collect();
            format!("contain {}", texts.join(if *any { " or " } else { " and " }))
        }
        Expectation::StartsWith(text) => format!("start with {}", quote(text)),
        Expectation::Near(text, edits) => {
            format!("be within {} of {}", count(*edits, "edit"), quote(text))
        }
        Expectation::WordCount(range) => match (*range.start(), *range.end()) {
            (least, usize::MAX) => format!("have at least {}", count(least, "word")),
            (least, most) if least == most => format!("have {}", count(most, "word")),
            (least, most) => format!("have {least} to {most} words"),
        },
        Expectation::Json { whole, schema } => {
            let fitting = if schema.is_some() { " that fits the schema" } else { "" };
            format!("{} JSON{fitting}", if *whole { "be" } else { "contain" })
        }
        Expectation::Refusal => "be a refusal".into(),
        Expectation::Regex(pattern) => format!("match /{}/", shorten(pattern, 80)),
    };
    // Quoting the reply shows a stray space or newline, which a diff would hide.
    let got = match expectation {
        Expectation::Equals(_) if !negated => format!(", but is {}", quote(answer)),
        Expectation::Includes { texts, any: false, any_case } if !negated && texts.len() > 1 => {
            format!(", but lacks {}", quote(missing(answer, texts, *any_case)[0]))
        }
        Expectation::WordCount(_) => format!(", but has {}", answer.split_whitespace().count()),
        Expectation::Json { whole, schema } => json::misfit(answer, *whole, schema.as_ref())
            .map(|why| format!(": {}", shorten(&why, 200)))
            .unwrap_or_default(),
        _ => String::new(),
    };
    let not = if negated { " not" } else { "" };
    Failure::new(FailureKind::Assertion, format!("the reply must{not} {wanted}{got}"))
}
