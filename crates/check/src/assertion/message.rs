//! What a failed assertion says.

use pcr_core::assertion::Plain;
use pcr_core::text::{count, shorten};

use super::{Answered, invalid_call, json, missing, xml};

pub fn failure(expectation: &Plain, negated: bool, answer: &str, given: Answered) -> String {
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
