//! The `{{ name }}` placeholders of a plain prompt.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placeholder {
    /// In lower case, as the fields of a case are.
    pub name: String,
    pub span: Range<usize>,
}

/// Only a name between the braces makes a placeholder, so `{{7}}` and `{{1, 2}}` are text.
pub fn find(text: &str) -> Vec<Placeholder> {
    let braces = text.match_indices('{').map(|(start, _)| start);
    braces.filter_map(|start| starting_at(text, start)).collect()
}

fn starting_at(text: &str, start: usize) -> Option<Placeholder> {
    let inner = text[start..].strip_prefix("{{")?.trim_start_matches([' ', '\t']);
    let length = inner.find(|c: char| !c.is_alphanumeric() && c != '_')?;
    let (name, rest) = inner.split_at(length);
    let rest = rest.trim_start_matches([' ', '\t']).strip_prefix("}}")?;
    name.starts_with(|c: char| !c.is_numeric())
        .then(|| Placeholder { name: name.to_lowercase(), span: start..text.len() - rest.len() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_are_placeholders() {
        let text = r#"{{7}} {"a": {"b": 1}} {{1, 2}} {{}} {{{ Source }}} {{größe}}"#;
        let found: Vec<_> = find(text).into_iter().map(|p| (p.name, &text[p.span])).collect();
        assert_eq!(found, [("source".into(), "{{ Source }}"), ("größe".into(), "{{größe}}")]);
    }
}
