//! Regular expressions, with the meaning that JavaScript gives them.

use fancy_regex::Regex;

use super::cache::Cache;

thread_local! {
    /// For other texts, and for those in ASCII.
    static PATTERNS: [Cache<Regex>; 2] = [Cache::new(), Cache::new()];
}

/// Whether `pattern` matches, or why that cannot be said.
pub fn is_match(pattern: &str, text: &str) -> Result<bool, String> {
    let is_ascii = text.is_ascii();
    let compile =
        || Regex::new(&as_in_javascript(pattern, is_ascii)).map_err(|error| error.to_string());
    let regex = PATTERNS.with(|patterns| patterns[usize::from(is_ascii)].get(pattern, compile))?;
    regex.is_match(text).map_err(|error| error.to_string())
}

const BOUNDARY: &str = "(?:(?<=[0-9A-Za-z_])(?![0-9A-Za-z_])|(?<![0-9A-Za-z_])(?=[0-9A-Za-z_]))";

/// There, digits and word characters are ASCII, `[^]` is anything, and classes have no operators.
/// On an ASCII text, the engine's own `\b` is the same and far quicker.
fn as_in_javascript(pattern: &str, is_text_ascii: bool) -> String {
    let pattern = pattern.replace("[^]", r"[\s\S]").replace(r"\{,", "{,").replace("{,", r"\{,");
    let (mut translated, mut chars, mut in_class) = (String::new(), pattern.chars(), false);
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            Some('d') => translated += "[0-9]",
            Some('D') => translated += "[^0-9]",
            Some('w') => translated += "[0-9A-Za-z_]",
            Some('W') => translated += "[^0-9A-Za-z_]",
            Some('b') if !is_text_ascii && !in_class => translated += BOUNDARY,
            Some('B') if !is_text_ascii => translated += &format!("(?!{BOUNDARY})"),
            None if in_class && ("&~".contains(c) || (c == '-' && translated.ends_with(r"\s"))) => {
                translated.extend(['\\', c])
            }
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
