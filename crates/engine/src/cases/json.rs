//! Cases in JSON and JSON Lines. Both are a run of values, each a case or a list of cases.

use std::fmt;

use pcr_core::case::{Case, HIDDEN_FIELDS};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::fields::{self, Entries};
use super::links::Links;
use crate::{Error, Result};

pub fn cases(name: &str, text: &str, links: &Links) -> Result<Vec<Case>> {
    let (mut cases, mut line, mut counted) = (Vec::new(), 1, 0);
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.map_err(|error| {
            let problem = problem(&error);
            let place = format!("{name}:{}:{}", error.line(), error.column());
            let fix = "JSON allows no comments, code fences or trailing commas.";
            Error::at(place, format!("this is not valid JSON: {problem}. {fix}"))
        })?;
        for object in list(unwrap(value).map_err(|problem| Error::at(name, problem))?) {
            let offset = object.get().as_ptr().addr() - text.as_ptr().addr();
            line += text[counted..offset].matches('\n').count();
            counted = offset;
            cases.push(fields::case(format!("{name}:{line}"), object, links)?);
        }
    }
    Ok(cases)
}

/// The message without its place, which the caller gives in its own way.
pub fn problem(error: &serde_json::Error) -> String {
    error.to_string().split(" at line ").next().unwrap_or_default().into()
}

/// A valid suite with one more case at its end, laid out like the last. No other byte changes.
pub fn with_case(text: &str, case: &Value) -> String {
    let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let Some(holder) = values.flatten().last().and_then(|value| unwrap(value).ok()) else {
        return format!("{text}{case}\n");
    };
    let offset = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    let Some(last) = list(holder).pop().map(RawValue::get) else {
        let (before, after) = text.split_at(offset(holder.get()) + 1);
        return format!("{before}{case}{after}");
    };
    let start = offset(last);
    let (before, after) = text.split_at(start + last.len());
    let indent =
        text[..start].rsplit('\n').next().filter(|indent| indent.trim().is_empty()).unwrap_or(" ");
    let inner = last.lines().nth(1).map(|line| &line[..line.len() - line.trim_start().len()]);
    let written = match inner.map(|inner| inner.strip_prefix(indent).unwrap_or(inner)) {
        Some(step) => format!("{case:#}")
            .lines()
            .map(|line| step.repeat((line.len() - line.trim_start().len()) / 2) + line.trim_start())
            .collect::<Vec<_>>()
            .join(&format!("\n{indent}")),
        None => case.to_string(),
    };
    let comma = if holder.get().starts_with('[') { "," } else { "" };
    format!("{before}{comma}\n{indent}{written}{after}")
}

/// The list inside `{"cases": [...]}`, or else the value itself.
fn unwrap(value: &RawValue) -> Result<&RawValue, String> {
    let entries = entries(value).ok().filter(|entries| entries.get("id").is_none());
    let Some((cases, entries)) = entries.and_then(|entries| Some((entries.get("cases")?, entries)))
    else {
        return Ok(value);
    };
    let is_meant = |name: &str, value: &RawValue| {
        value.get().starts_with(['[', '{'])
            || HIDDEN_FIELDS.contains(&name)
            || ["language", "threshold"].contains(&name)
    };
    match entries
        .0
        .iter()
        .find(|(name, value)| *name != "cases" && !name.starts_with("x-") && is_meant(name, value))
    {
        Some((name, _)) => {
            Err(format!("`{name}` beside `cases` would be ignored. Move it into each case."))
        }
        None => Ok(cases),
    }
}

pub fn raw(value: &Value) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("a value serialises")
}

/// The items of a list. Any other value is a list of one.
pub fn list(value: &RawValue) -> Vec<&RawValue> {
    let items = value.get().starts_with('[').then(|| serde_json::from_str(value.get()).ok());
    items.flatten().unwrap_or_else(|| vec![value])
}

pub fn entries(object: &RawValue) -> Result<Entries<'_>, String> {
    let Pairs(pairs) =
        serde_json::from_str(object.get()).map_err(|_| "expected an object with named fields.")?;
    Entries::new(pairs)
}

/// An object with its repeated keys, which a map would drop along with a check.
struct Pairs<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Pairs<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Pairs<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        Ok(self)
    }
}
