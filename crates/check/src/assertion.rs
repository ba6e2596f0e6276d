//! Assertions on the text of a reply.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use fancy_regex::Regex;
use pcr_core::case::{Assertion, Case, Expectation};
use pcr_core::outcome::{Failure, FailureKind, Outcome, Unmeasured};
use pcr_core::reply::Reply;
use pcr_core::text::shorten;
use serde_json::Value;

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
                serde_json::from_str(answer).is_ok_and(|json| same(&json, value))
            }
            Expectation::Contains(text) => answer.contains(text),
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

fn failure(expectation: &Expectation, negated: bool, answer: &str) -> Failure {
    let quote = |text| format!("{:?}", shorten(text, 80));
    let wanted = match expectation {
        Expectation::Equals(text) => format!("equal {}", quote(text)),
        Expectation::EqualsJson(value) => format!("equal {}", shorten(&value.to_string(), 80)),
        Expectation::Tools(wanted, _) => format!("call {}", wanted.join(", ")),
        Expectation::Feature(name) => format!("have {name}"),
        Expectation::Contains(text) => format!("contain {}", quote(text)),
        Expectation::Regex(pattern) => format!("match /{}/", shorten(pattern, 80)),
    };
    // Quoting the reply shows a stray space or newline, which a diff would hide.
    let got = match expectation {
        Expectation::Equals(_) if !negated => format!(", but is {}", quote(answer)),
        _ => String::new(),
    };
    let not = if negated { " not" } else { "" };
    Failure::new(FailureKind::Assertion, format!("the reply must{not} {wanted}{got}"))
}

/// Equality in which `1` is `1.0`.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}
