//! Cases in TOML, each under `[[cases]]` or `[[case]]`.

use serde_json::{Value, json};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Node, Problem};

fn parse(text: &str) -> Result<DeTable<'_>, Problem> {
    DeTable::parse(text).map(Spanned::into_inner).map_err(|error| {
        let (line, problem) = crate::data::toml_problem(text, &error);
        (line, format!("this is not valid TOML: {problem}. Correct it."))
    })
}

fn list_name(root: &DeTable) -> &'static str {
    if root.contains_key("case") && !root.contains_key("cases") { "case" } else { "cases" }
}

pub(super) fn nodes(text: &str) -> Result<Vec<Node>, Problem> {
    let root = parse(text)?;
    let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let (name, mut entries) = (list_name(&root), entries(text, &breaks, &root));
    entries.iter_mut().filter(|(key, _)| key == name).for_each(|(key, _)| *key = "cases".into());
    Ok((!entries.is_empty()).then_some(Node::Map(1, entries)).into_iter().collect())
}

pub(super) fn entry(text: &str, case: &Value) -> Result<String, Problem> {
    let written = toml::to_string(&json!({list_name(&parse(text)?): [case]}));
    written
        .map(|written| format!("\n{written}"))
        .map_err(|error| (1, format!("TOML cannot hold the case ({error}). Use JSON or YAML.")))
}

fn entries(text: &str, breaks: &[usize], table: &DeTable) -> Vec<(String, Node)> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    entries
        .into_iter()
        .map(|(key, value)| (key.get_ref().to_string(), node(text, breaks, value)))
        .collect()
}

fn node(text: &str, breaks: &[usize], value: &Spanned<DeValue>) -> Node {
    match value.get_ref() {
        DeValue::String(text) => Node::Text(text.to_string()),
        DeValue::Array(items) => {
            Node::List(items.iter().map(|item| node(text, breaks, item)).collect())
        }
        DeValue::Table(table) => {
            let line = breaks.partition_point(|&at| at < value.span().start) + 1;
            Node::Map(line, entries(text, breaks, table))
        }
        _ => Node::Plain(text[value.span()].into()),
    }
}
