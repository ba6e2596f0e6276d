//! The `assert` list of a case.

use pcr_core::case::{Assertion, Expectation};
use pcr_core::text::suggestion;
use serde_json::value::RawValue;

use super::fields::scalar;
use super::json;

const TYPES: [&str; 10] = [
    "equals",
    "contains",
    "regex",
    "feature",
    "tool-call-f1",
    "not-tool-call-f1",
    "not-feature",
    "not-equals",
    "not-contains",
    "not-regex",
];
const KEYS: [&str; 4] = ["type", "value", "description", "metric"];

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
    let kind = scalar(
        "type",
        entries.get("type").ok_or("it has no `type`. Add one, such as `contains`.")?,
    )?;
    let kind = kind.trim().to_lowercase();
    if !TYPES.contains(&kind.as_str()) {
        return Err(format!(
            "`{kind}` is not a type. Use one of {}.{}",
            TYPES.join(", "),
            suggestion(&kind, TYPES)
        ));
    }
    let value = entries.get("value").ok_or("it has no `value`. Add one.")?;
    let filled = || match scalar("value", value)? {
        text if text.is_empty() => {
            Err("an empty `value` is found in every reply. Fill it in.".to_owned())
        }
        text => Ok(text),
    };
    let expectation = match kind.trim_start_matches("not-") {
        "equals" if value.get().starts_with(['[', '{']) => Expectation::EqualsJson(
            serde_json::from_str(value.get()).map_err(|error| error.to_string())?,
        ),
        "equals" => Expectation::Equals(scalar("value", value)?),
        "contains" => Expectation::Contains(filled()?),
        "tool-call-f1" => Expectation::Tools(super::fields::scalars("value", value)?, 1.0),
        "feature" => Expectation::Feature(filled()?),
        _ => {
            let pattern = filled()?;
            pcr_check::assertion::is_match(&pattern, "").map_err(|error| {
                format!("/{pattern}/ is not a regular expression ({error}). Correct it.")
            })?;
            Expectation::Regex(pattern)
        }
    };
    Ok(Assertion { negated: kind.starts_with("not-"), expectation })
}
