//! Replies as XML.

use roxmltree::{Document, Node, ParsingOptions};

/// Why the text is not XML that has each of the dotted `paths`.
pub fn misfit(text: &str, paths: &[String]) -> Option<String> {
    let options =
        ParsingOptions { allow_dtd: !text.contains("<!ENTITY"), ..ParsingOptions::default() };
    let document = match Document::parse_with_options(text, options) {
        Ok(document) => document,
        Err(error) => return Some(error.to_string()),
    };
    let missing = paths.iter().find(|path| !has(document.root(), path))?;
    Some(format!("it has no element {missing}"))
}

fn has(node: Node, path: &str) -> bool {
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    let mut named =
        node.children().filter(|child| child.has_tag_name(name.rsplit(':').next().unwrap_or(name)));
    named.any(|child| rest.is_empty() || has(child, rest))
}
