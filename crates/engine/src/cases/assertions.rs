//! The `assert` list of a case.

use std::ops::RangeInclusive;

use pcr_core::case::{Assertion, Expectation};
use pcr_core::text::suggestion;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::fields::{Entries, field, scalar, scalars};
use super::json;

pub const TYPES: [&str; 16] = [
    "equals",
    "contains",
    "icontains",
    "contains-all",
    "contains-any",
    "icontains-all",
    "icontains-any",
    "starts-with",
    "regex",
    "levenshtein",
    "word-count",
    "is-json",
    "contains-json",
    "is-refusal",
    "tool-call-f1",
    "feature",
];
const KEYS: [&str; 5] = ["type", "value", "threshold", "description", "metric"];
const DEFAULT_EDITS: f64 = 5.0;

pub fn parse(list: &RawValue) -> Result<Vec<Assertion>, String> {
    let numbered =
        |(n, item)| assertion(item).map_err(|problem| format!("assertion {}: {problem}", n + 1));
    json::list(list).into_iter().enumerate().map(numbered).collect()
}

fn assertion(object: &RawValue) -> Result<Assertion, String> {
    let entries = json::entries(object)?;
    if let Some(key) = entries.0.keys().find(|key| !KEYS.contains(&key.as_str())) {
        return Err(format!(
            "`{key}` is not supported. Give `type` and `value`.{}",
            suggestion(key, KEYS)
        ));
    }
    let name = entries.get("type").ok_or("it has no `type`. Add one, such as `contains`.")?;
    let name = scalar("type", name)?.trim().to_lowercase();
    let kind = name.strip_prefix("not-").unwrap_or(&name);
    if !TYPES.contains(&kind) {
        return Err(format!(
            "`{name}` is not a type. Use one of {}, or its `not-` form.{}",
            TYPES.join(", "),
            suggestion(kind, TYPES)
        ));
    }
    let unused = [
        ("threshold", !matches!(kind, "levenshtein" | "tool-call-f1")),
        ("value", kind == "is-refusal"),
    ];
    if let Some((key, _)) =
        unused.iter().find(|(key, is_unused)| *is_unused && entries.get(key).is_some())
    {
        return Err(format!("`{kind}` would ignore `{key}`. Remove it."));
    }
    Ok(Assertion { negated: kind != name, expectation: expectation(kind, &entries)? })
}

fn expectation(kind: &str, entries: &Entries) -> Result<Expectation, String> {
    let value = || entries.get("value").ok_or("it has no `value`. Add one.");
    let empty = || "an empty `value` is found in every reply. Fill it in.".to_owned();
    let filled =
        || Some(scalar("value", value()?)?).filter(|text| !text.is_empty()).ok_or_else(empty);
    let items = || Some(items(value()?)?).filter(|items| !items.is_empty()).ok_or_else(empty);
    let threshold = |default: f64, range: RangeInclusive<f64>, wanted: &str| {
        let Some(given) = entries.get("threshold") else { return Ok(default) };
        let number = scalar("threshold", given)?.trim().parse().ok();
        number
            .filter(|number| range.contains(number))
            .ok_or(format!("`threshold` is out of range. Give {wanted}."))
    };
    let any_case = kind.starts_with("icontains");
    Ok(match kind {
        "equals" if value()?.get().starts_with(['[', '{']) => {
            Expectation::EqualsJson(parsed(value()?.get())?)
        }
        "equals" => Expectation::Equals(scalar("value", value()?)?),
        "contains" => Expectation::Contains(filled()?),
        "icontains" => Expectation::Includes { texts: vec![filled()?], any: false, any_case },
        "starts-with" => Expectation::StartsWith(filled()?),
        "levenshtein" => {
            let edits = threshold(DEFAULT_EDITS, 0.0..=f64::MAX, "a number of edits")?;
            Expectation::Near(scalar("value", value()?)?, edits as usize)
        }
        "word-count" => Expectation::WordCount(word_count(value()?)?),
        "is-json" | "contains-json" => Expectation::Json {
            whole: kind == "is-json",
            schema: entries.get("value").map(schema).transpose()?,
        },
        "is-refusal" => Expectation::Refusal,
        "tool-call-f1" => {
            let mut tools = items()?;
            tools.sort();
            tools.dedup();
            Expectation::Tools(
                tools,
                threshold(1.0, f64::EPSILON..=1.0, "a score above 0, up to 1")?,
            )
        }
        "feature" => Expectation::Feature(filled()?),
        "regex" => {
            let pattern = filled()?;
            pcr_check::assertion::is_match(&pattern, "").map_err(|error| {
                format!("/{pattern}/ is not a regular expression ({error}). Correct it.")
            })?;
            Expectation::Regex(pattern)
        }
        _ => Expectation::Includes { texts: items()?, any: kind.ends_with("-any"), any_case },
    })
}

fn parsed(text: &str) -> Result<Value, String> {
    serde_json::from_str(text)
        .map_err(|error| format!("`value` is not JSON ({error}). Correct it."))
}

/// A list, or text with commas between its items.
fn items(value: &RawValue) -> Result<Vec<String>, String> {
    if value.get().starts_with('[') {
        return scalars("value", value);
    }
    let text = scalar("value", value)?;
    if text.contains('"') {
        return Err("quotes in `value` may be text, or may protect a comma. Write a list.".into());
    }
    Ok(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect())
}

fn word_count(value: &RawValue) -> Result<RangeInclusive<usize>, String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Bounds {
        min: Option<usize>,
        max: Option<usize>,
    }
    let text = field(value)?;
    let range = match text.as_str().starts_with('{') {
        true => serde_json::from_str(text.as_str())
            .ok()
            .map(|Bounds { min, max }| min.unwrap_or(0)..=max.unwrap_or(usize::MAX)),
        false => text.as_str().trim().parse().ok().map(|words| words..=words),
    };
    range.filter(|range| !range.is_empty() && *range != (0..=usize::MAX)).ok_or(
        r#"`value` is not a number of words. Give one, or a range such as {"min": 5, "max": 50}."#
            .into(),
    )
}

fn schema(value: &RawValue) -> Result<Value, String> {
    let schema = parsed(field(value)?.as_str())?;
    match pcr_check::json::schema_problem(&schema) {
        Some(problem) => {
            Err(format!("`value` is not a self-contained JSON Schema ({problem}). Correct it."))
        }
        None => Ok(schema),
    }
}
