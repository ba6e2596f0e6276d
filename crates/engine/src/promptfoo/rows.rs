//! promptfoo's tests in a CSV or xlsx file.

use serde_json::{Value, json};

use crate::cases::{Table, cell};

pub fn test(table: &Table, row: &csv::StringRecord) -> Result<Value, String> {
    let (mut test, mut assertions, mut thresholds) = (json!({"vars": {}}), Vec::new(), Vec::new());
    for (name, cell) in table.cells(row)? {
        let lower = name.to_lowercase();
        let number = || {
            cell.trim()
                .parse::<f64>()
                .map_err(|_| format!("`{name}` must be a number. Correct it."))
        };
        match lower.as_str() {
            _ if lower.starts_with("_expected") => {
                return Err(format!("`{name}` is not a check. Start it with two underscores."));
            }
            _ if !name.starts_with("__") => test["vars"][name] = cell.into(),
            _ if cell.trim().is_empty() => {}
            _ if lower.starts_with("__expected") => {
                assertions.extend(cell::assertions(cell.trim(), true)?)
            }
            "__description" => test["description"] = cell.into(),
            "__prefix" | "__suffix" => test["options"][&lower[2..]] = cell.into(),
            "__threshold" => test["threshold"] = number()?.into(),
            "__metric" => {}
            _ if let Some(key) = name.strip_prefix("__metadata:") => match key.strip_suffix("[]") {
                Some(key) => {
                    let protected = cell.replace("\\,", "\0");
                    test["metadata"][key] =
                        protected.split(',').map(|item| item.trim().replace('\0', ",")).collect();
                }
                None => test["metadata"][key] = cell.into(),
            },
            _ if let Some(n) = lower
                .strip_prefix("__config:__expected")
                .and_then(|rest| rest.strip_suffix(":threshold")) =>
            {
                thresholds.push((n.parse().unwrap_or(1), number()?));
            }
            _ => return Err(format!("pcr does not support the column `{name}`. Remove it.")),
        }
    }
    for (n, threshold) in thresholds {
        if let Some(assertion) = assertions.get_mut(usize::wrapping_sub(n, 1)) {
            assertion["threshold"] = threshold.into();
        }
    }
    test["assert"] = assertions.into();
    Ok(test)
}
