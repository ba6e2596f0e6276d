//! Replies as XML.

use roxmltree::{Document, Node, ParsingOptions};

/// The parser recurses into elements.
const MAX_DEPTH: usize = 256;

/// Why the text is not XML that has each of the dotted `paths`.
pub fn misfit(text: &str, paths: &[String]) -> Option<String> {
    let step = |tag: &str| match tag.split('>').next().unwrap_or_default() {
        tag if tag.starts_with('/') => -1,
        tag => isize::from(!tag.starts_with(['!', '?']) && !tag.ends_with('/')),
    };
    let mut depth = 0;
    if text.split('<').skip(1).any(|tag| {
        depth = (depth + step(tag)).max(0);
        depth > MAX_DEPTH as isize
    }) {
        return Some(format!("it is nested more than {MAX_DEPTH} deep"));
    }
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
