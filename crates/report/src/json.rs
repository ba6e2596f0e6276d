//! `--json`.

use serde::Serialize;

use crate::wording::is_unsafe;

/// JSON allows some control characters as they are, and a terminal would obey them.
pub fn render(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("pcr's own types serialise");
    let mut text = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if c != '\n' && is_unsafe(c) {
            text += &format!("\\u{:04x}", c as u32);
        } else {
            text.push(c);
        }
    }
    text + "\n"
}
