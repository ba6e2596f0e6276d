//! What a `javascript` or `python` assertion's result means.

use pcr_core::assertion::Mark;
use pcr_core::text::one_line;
use serde_json::Value;

/// A script that throws, or returns something else, fails in the `not-` form too.
pub fn mark(
    returned: Result<Value, String>,
    code: &str,
    threshold: Option<f64>,
    negated: bool,
) -> Mark {
    let broken =
        |problem: &str| Mark::new(false, 0.0, || format!("the script {}", one_line(problem, 200)));
    let value = match returned {
        Ok(Value::String(text)) if text.starts_with('{') => {
            serde_json::from_str(&text).unwrap_or(text.into())
        }
        Ok(Value::String(text)) => {
            serde_json::from_str(&text.to_lowercase()).unwrap_or(text.into())
        }
        Ok(value) => value,
        Err(thrown) => return broken(&format!("threw {thrown}")),
    };
    let pass = [&value["pass"], &value["pass_"], &value].into_iter().find_map(Value::as_bool);
    let (holds, score) = match (pass, value.as_f64()) {
        (Some(pass), _) => {
            let score = value["score"].as_f64();
            // As in promptfoo, `not-` leaves a score that the script gives as it is.
            (
                pass && score.zip(threshold).is_none_or(|(score, least)| score >= least),
                score.unwrap_or((pass != negated).into()),
            )
        }
        (None, Some(score)) => (threshold.map_or(score > 0.0, |least| score >= least), score),
        (None, None) => {
            return broken(&format!(
                "returned {value}, not a boolean, a number or {{pass, score, reason}}"
            ));
        }
    };
    Mark::new(holds != negated, score, || match value["reason"].as_str().filter(|_| !negated) {
        Some(reason) => one_line(reason, 200),
        None => format!("{} gave {}", one_line(code, 80), one_line(&value.to_string(), 80)),
    })
}
