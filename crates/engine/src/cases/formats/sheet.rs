//! Cases in a table: one a row, with a field in each column.

use csv::{StringRecord, WriterBuilder};
use serde_json::Value;

use super::table::Table;
use super::{Node, Problem, cell, is_boolean, is_usual_number};
use crate::cases::names::Names;

/// Left blank, these are absent. Any other blank cell is an empty variable.
#[rustfmt::skip]
const OPTIONAL: [&str; 12] = [
    "source", "input", "language", "test_call", "test", "reference", "tags", "constraint", "edge", "reviewed",
    "origin", "conversation",
];

pub(super) fn is_assertion(name: &str) -> bool {
    name.starts_with("__expected")
        || ["assert", "assertion"].contains(&name.trim_end_matches(|c: char| !c.is_alphabetic()))
}

pub(super) fn nodes(table: &Table) -> Result<Vec<Node>, Problem> {
    if !table.has_header() {
        let fix = "Add a header, such as `id,input,assert`.";
        return Err((1, format!("no row names an `id` column or a check. {fix}")));
    }
    let mut names = Names::default();
    let case = |(line, row): &(usize, StringRecord)| {
        fields(table, row, &mut names)
            .map(|fields| Node::Map(*line, fields))
            .map_err(|problem| (*line, problem))
    };
    table.rows.iter().map(case).collect()
}

fn fields(
    table: &Table,
    row: &StringRecord,
    names: &mut Names,
) -> Result<Vec<(String, Node)>, String> {
    let (mut fields, mut assertions) = (Vec::new(), Vec::new());
    for (name, cell) in table.cells(row)? {
        let (name, is_blank) = (name.to_lowercase(), cell.trim().is_empty());
        match name.as_str() {
            _ if is_blank
                && (name.starts_with("__")
                    || is_assertion(&name)
                    || OPTIONAL.contains(&&*name)) => {}
            _ if is_assertion(&name) => assertions.extend(cell::assertions(cell.trim(), false)?),
            "__description" | "__threshold" => {
                fields.push((name[2..].into(), Node::Text(cell.into())))
            }
            "__metric" => {}
            _ if name.starts_with("__") => {
                return Err(format!("the column `{name}` is not supported. Remove it."));
            }
            "test_call" | "tags" if cell.starts_with("[\"") => {
                let list = serde_json::from_str(cell).map_err(|error| {
                    format!("a cell's list is not valid JSON ({error}). Correct it.")
                })?;
                fields.push((name, node(list)))
            }
            _ if is_boolean(cell) || is_usual_number(cell) => {
                fields.push((name, Node::Plain(cell.into())))
            }
            _ => fields.push((name, Node::Text(cell.into()))),
        }
    }
    if fields.iter().all(|(name, _)| name != "id") {
        let described = fields.iter().find(|(name, _)| name == "description").or(fields.first());
        let words =
            if let Some((_, Node::Text(text) | Node::Plain(text))) = described { text } else { "" };
        fields.push(("id".into(), Node::Text(names.give(words))));
    }
    fields.push(("assert".into(), node(assertions.into())));
    Ok(fields)
}

fn node(value: Value) -> Node {
    match value {
        Value::Null => Node::Null,
        Value::String(text) => Node::Text(text),
        Value::Array(items) => Node::List(items.into_iter().map(node).collect()),
        Value::Object(entries) => {
            Node::Map(0, entries.into_iter().map(|(key, value)| (key, node(value))).collect())
        }
        other => Node::Plain(other.to_string()),
    }
}

pub(super) fn entry(text: &str, case: &Value) -> Result<String, Problem> {
    let table = Table::of_text(text)?;
    let mut row = vec![String::new(); table.names.len()];
    for (field, value) in case.as_object().into_iter().flatten() {
        let fits = |name: String| {
            name.trim_start_matches("__") == field || (field == "assert" && is_assertion(&name))
        };
        let column = table.names.iter().position(|name| fits(name.to_lowercase()));
        let column = column
            .ok_or((table.line, format!("the new case needs a column `{field}`. Add it.")))?;
        row[column] = crate::data::as_text(value);
    }
    let mut writer = WriterBuilder::new().delimiter(table.separator).from_writer(Vec::new());
    writer.write_record(row).expect("it writes to memory");
    Ok(String::from_utf8_lossy(&writer.into_inner().expect("it writes to memory")).into())
}
