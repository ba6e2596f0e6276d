//! Regular expressions, with the meaning that JavaScript gives them.

use fancy_regex::Regex;

use super::cache::Cache;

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
