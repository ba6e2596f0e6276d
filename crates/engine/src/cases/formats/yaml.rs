//! Cases in YAML. Numbers and booleans keep their spelling, so `007` is not `7`.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::{Node, Problem};

pub(super) fn nodes(text: &str) -> Result<Vec<Node>, Problem> {
    let documents = crate::data::yaml_documents(text)?;
    Ok(documents.into_iter().map(|document| node(text, document)).collect())
}

/// JSON is YAML, and needs no thought about quotes.
pub(super) fn entry(text: &str, case: &Value) -> Result<String, Problem> {
    let first = text.lines().find(|line| line.trim() == "-" || line.trim_start().starts_with("- "));
    let first = first
        .ok_or((1, "pcr adds only to a list with `- ` before each case. Rewrite it so.".into()))?;
    let indent = &first[..first.len() - first.trim_start().len()];
    let fields = case.as_object().into_iter().flatten().enumerate().map(|(n, (name, value))| {
        let is_plain = name.chars().all(|c| c.is_alphabetic() || c == '_');
        let name = if is_plain { name.clone() } else { Value::from(name.as_str()).to_string() };
        format!("{indent}{} {name}: {value}\n", if n == 0 { '-' } else { ' ' })
    });
    Ok(fields.collect())
}

fn node(text: &str, Spanned { value, referenced, defined }: Spanned<Shape>) -> Node {
    match value {
        Shape::Null => Node::Null,
        Shape::Text(text) => Node::Text(text),
        Shape::Plain(read) => {
            let span = defined.span().byte_offset().zip(defined.span().byte_len());
            let spelt = span
                .and_then(|(start, length)| text.get(start as usize..(start + length) as usize));
            Node::Plain(spelt.map_or(read, Into::into))
        }
        Shape::List(items) => Node::List(items.into_iter().map(|item| node(text, item)).collect()),
        Shape::Map(entries) => Node::Map(
            referenced.line() as usize,
            entries.into_iter().map(|(key, value)| (key, node(text, value))).collect(),
        ),
    }
}

enum Shape {
    Null,
    Text(String),
    Plain(String),
    List(Vec<Spanned<Shape>>),
    Map(Vec<(String, Spanned<Shape>)>),
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::Null)
    }
}

impl<'de> Visitor<'de> for Shape {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(Self::Null)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        Ok(Self::Text(text.into()))
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Self, E> {
        Ok(Self::Plain(value.to_string()))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Self, E> {
        Ok(Self::Plain(value.to_string()))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Self, E> {
        Ok(Self::Plain(value.to_string()))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Self, E> {
        Ok(Self::Plain(value.to_string()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Self::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Self::Map)
    }
}
