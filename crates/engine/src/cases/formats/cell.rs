//! A check that is written in one cell of a sheet.

use pcr_core::text::near_miss;
use serde_json::{Value, json};

use crate::cases::links::{script_target, target};
use crate::cases::written::Kind;

const SHORTHANDS: [(&str, &str); 3] =
    [("fn", "javascript"), ("eval", "javascript"), ("grade", "llm-rubric")];

/// promptfoo's types that pcr lacks, and that no hyphen gives away.
#[rustfmt::skip]
const FOREIGN: [&str; 12] = [
    "bleu", "gleu", "meteor", "perplexity", "guardrails", "ruby", "webhook", "factuality", "classifier", "moderation",
    "pi", "trajectory",
];

fn is_kind(name: &str) -> bool {
    name.to_lowercase().trim_start_matches("not-").parse::<Kind>().is_ok()
}

/// A JSON list of assertions, `type(threshold): value`, or else the exact reply.
pub fn assertions(cell: &str, is_promptfoo: bool) -> Result<Vec<Value>, String> {
    if cell.starts_with('[') && cell.contains("\"type\"") && !is_promptfoo {
        return serde_json::from_str(cell)
            .map_err(|error| format!("a cell's list is not valid JSON ({error}). Correct it."));
    }
    let lines = || cell.lines().map(str::trim).filter(|line| !line.is_empty());
    if !is_promptfoo && lines().nth(1).is_some() {
        let check = |line: &str| {
            let read = assertions(line, false).ok()?.pop().filter(|read| read["value"] != line)?;
            is_kind(read["type"].as_str()?).then_some(read)
        };
        let mut each = lines().map(check);
        if let Some(first) = each.next().flatten()
            && lines().skip(1).any(|line| check(line).is_some() || is_kind(line))
        {
            let all = [Some(first)].into_iter().chain(each).collect::<Option<_>>();
            return all.ok_or(
                "a cell has checks and other lines. Give each line a type and a value.".into(),
            );
        }
    }
    if let Some((file, _)) = target(cell).and_then(script_target) {
        return Ok(vec![
            json!({"type": if file.ends_with(".py") { "python" } else { "javascript" }, "value": cell}),
        ]);
    }
    let metric = [":cosine", ":dot", ":euclidean"].into_iter().find(|metric| {
        let rest = cell.trim_start_matches("not-").strip_prefix("similar");
        rest.and_then(|rest| rest.strip_prefix(metric))
            .is_some_and(|rest| rest.starts_with([':', '(']))
    });
    let colon = cell.match_indices(':').nth(metric.is_some().into()).map(|(at, _)| at);
    let (head, value) =
        colon.map_or((cell, None), |at| (cell[..at].trim(), Some(cell[at + 1..].trim())));
    let bracketed = head.strip_suffix(')').and_then(|head| head.split_once('('));
    let (kind, threshold) =
        bracketed.map_or((head, None), |(kind, threshold)| (kind, Some(threshold)));
    let kind = SHORTHANDS
        .iter()
        .find(|(short, _)| *short == kind && value.is_some())
        .map_or(kind, |(_, full)| full);

    // What only looks like a type is passed on to be refused: a typo must not become `equals`.
    let lower = if is_promptfoo { kind.to_owned() } else { kind.to_lowercase() };
    let plain = lower.trim_start_matches("not-");
    let known = plain.parse::<Kind>().ok();
    let is_word = kind.starts_with(|c: char| c.is_ascii_lowercase())
        && kind.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c));
    let is_suspect = || {
        plain.contains('-')
            || FOREIGN.contains(&plain)
            || near_miss(plain, Kind::names().iter().map(String::as_str)).is_some()
    };
    let is_type = match value {
        Some(_) => known.is_some() || (is_word && (!is_promptfoo || is_suspect())),
        None => {
            known.is_some_and(|known| {
                threshold.is_some()
                    || matches!(known, Kind::NoNewWarnings | Kind::Sanitize | Kind::CpuTime)
            }) || (is_word && (plain.starts_with("is-") || plain.starts_with("contains-")))
        }
    };
    if !is_type {
        return Ok(vec![json!({"type": "equals", "value": cell})]);
    }
    let threshold = threshold.or(match known {
        Some(Kind::Similar) => Some("0.8"),
        Some(Kind::Levenshtein | Kind::Cost | Kind::Latency) if is_promptfoo => Some("0.75"),
        _ => None,
    });
    let value = value.filter(|value| !value.is_empty() || known == Some(Kind::Equals));
    Ok(vec![json!({"type": kind, "value": value, "threshold": threshold})])
}
