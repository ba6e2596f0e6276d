//! What each field of a case means.

use std::collections::BTreeMap;

use pcr_core::case::{Case, Field, HIDDEN_FIELDS};
use pcr_core::request::Message;
use pcr_core::text::near_miss;
use serde::Deserialize;
use serde::de::value::MapDeserializer;
use serde_json::Value;
use serde_json::value::RawValue;

use super::links::Links;
use super::written::WrittenCase;
use super::{assertions, json};
use crate::{Error, Result};

const CHECKS: [&str; 3] = ["test_call", "test", "assert"];

/// What other tools call a check. Such a field would be ignored in silence.
const FOREIGN_CHECKS: [&str; 3] = ["assertion", "assertions", "checks"];

/// An object's values under their trimmed, lower-case names, without those that are null.
pub struct Entries<'a>(pub BTreeMap<String, &'a RawValue>);

impl<'a> Entries<'a> {
    pub fn new(pairs: Vec<(String, &'a RawValue)>) -> Result<Self, String> {
        let mut entries = BTreeMap::new();
        for (name, value) in pairs.into_iter().filter(|(_, value)| value.get() != "null") {
            if entries.insert(name.trim().to_lowercase(), value).is_some() {
                return Err(format!(
                    "`{}` is given twice. Keep one; several checks go in a list.",
                    name.trim()
                ));
            }
        }
        Ok(Self(entries))
    }

    pub fn read<T: Deserialize<'a>>(&self) -> Result<T, String> {
        let entries =
            MapDeserializer::new(self.0.iter().map(|(name, value)| (name.as_str(), *value)));
        T::deserialize(entries).map_err(|error: serde_json::Error| error.to_string())
    }

    pub fn get(&self, name: &str) -> Option<&'a RawValue> {
        self.0.get(name).copied()
    }
}

pub fn field(value: &RawValue) -> Result<Field, String> {
    let raw = value.get();
    let unreadable = |error| format!("a value cannot be read ({error}). Correct it.");
    Ok(match raw.as_bytes()[0] {
        b'"' => Field::Text(serde_json::from_str(raw).map_err(unreadable)?),
        // Written again, so that the file's indentation does not reach the model.
        b'[' | b'{' => {
            Field::Json(serde_json::from_str::<Value>(raw).map_err(unreadable)?.to_string())
        }
        _ => Field::Json(raw.to_owned()),
    })
}

/// A string, or a number or a boolean as it is spelt.
pub fn scalar(name: &str, value: &RawValue) -> Result<String, String> {
    if value.get().starts_with(['[', '{']) {
        return Err(format!("`{name}` must be text. Put it in quotes."));
    }
    field(value).map(|field| field.as_str().into())
}

pub fn scalars(name: &str, value: &RawValue) -> Result<Vec<String>, String> {
    let mut texts = json::list(value)
        .into_iter()
        .map(|item| scalar(name, item))
        .collect::<Result<Vec<_>, _>>()?;
    texts.retain(|text| !text.is_empty());
    Ok(texts)
}

pub fn case(place: String, object: &RawValue, links: &Links) -> Result<Case> {
    let entries = json::entries(object).map_err(|problem| Error::at(&place, problem))?;
    let written: WrittenCase = entries.read().map_err(|problem| Error::at(&place, problem))?;
    let id = written
        .id
        .map(|id| scalar("id", id))
        .transpose()
        .map_err(|problem| Error::at(&place, problem))?;
    let Some(id) = id.as_deref().map(str::trim).filter(|id| !id.is_empty()) else {
        let fix = match entries.get("vars") {
            Some(_) => "If these are promptfoo's tests, pass its config with `--config`.",
            None => "Give it a short name of its own.",
        };
        return Err(Error::at(place, format!("the case has no `id`. {fix}")));
    };
    let mut case = Case { id: id.to_owned(), place, ..Case::default() };
    match fill(&mut case, entries, written, links) {
        Ok(()) => Ok(case),
        Err(problem) => Err(Error::at(case.place, format!("case `{id}`: {problem}"))),
    }
}

fn fill(
    case: &mut Case,
    entries: Entries,
    written: WrittenCase,
    links: &Links,
) -> Result<(), String> {
    let mut variables = entries.0;
    variables.retain(|name, _| !HIDDEN_FIELDS.contains(&name.as_str()));
    case.fields.reserve(variables.len());
    for (name, value) in variables {
        let field = match field(value)? {
            Field::Text(text) if !["id", "origin"].contains(&name.as_str()) => {
                Field::Text(links.follow(text)?)
            }
            other => other,
        };
        case.fields.insert(name, field);
    }
    let text = |name, value: Option<_>| {
        value.map(|value| links.follow(scalar(name, value)?.into())).transpose()
    };
    let list = |name, value: Option<_>| {
        let texts = value.map_or(Ok(Vec::new()), |value| scalars(name, value))?;
        Ok::<Vec<_>, String>(texts.into_iter().filter(|text| !text.trim().is_empty()).collect())
    };
    case.fields.extend(
        text("source", written.source)?.map(|source| ("source".into(), Field::Text(source))),
    );
    case.test = text("test", written.test)?
        .filter(|test| !test.trim().is_empty())
        .map(|test| test.to_string());
    case.test_calls = list("test_call", written.test_call)?;
    case.reference = written
        .reference
        .map(|value| links.follow(field(value)?.as_str().into()))
        .transpose()?
        .map(|text| text.to_string());
    case.assertions =
        written.assert.map_or(Ok(Vec::new()), |list| assertions::parse(list, links))?;
    case.assertions.shrink_to_fit();
    let threshold = written.threshold.and_then(|value| value.get().trim_matches('"').parse().ok());
    case.threshold = threshold.filter(|score| (f64::EPSILON..=1.0).contains(score));
    let tags = list("tags", written.tags)?;
    case.tags = tags.iter().flat_map(|tags| tags.split(',')).map(|tag| tag.trim().into()).collect();
    case.conversation =
        conversation(written.conversation.and(case.text("conversation")).unwrap_or_default())?;
    pcr_check::program::obstacle(case).map_or(Ok(()), Err)
}

/// Anything but a list with roles is an ordinary variable.
fn conversation(text: &str) -> Result<Vec<Message>, String> {
    if !(text.trim_start().starts_with('[') && text.to_lowercase().contains(r#""role""#)) {
        return Ok(Vec::new());
    }
    let fix = "Give each turn a `role` (user or assistant) and text as its `content`.";
    serde_json::from_str(text)
        .map_err(|error| format!("`conversation` has a fault: {}. {fix}", json::problem(&error)))
}

pub fn refuse_unchecked(case: &Case) -> Result<()> {
    if case.has_tests()
        || case.target.is_some()
        || case.assertions.iter().any(|one| one.weight > 0.0)
    {
        return Ok(());
    }
    let misspelt = case.fields.keys().find_map(|name| misspelling(name));
    let problem = misspelt.unwrap_or(
        "it has no check with any weight, so it could never fail. Add `assert`, or for code `test_call` or `test`.".into(),
    );
    Err(Error::at(&case.place, format!("case `{}`: {problem}", case.id)))
}

pub fn misspelling(name: &str) -> Option<String> {
    let is_labelled = ["_expected", "__expected", "assert_", "assert ", "assert-"]
        .iter()
        .any(|start| name.starts_with(start));
    let foreign = (FOREIGN_CHECKS.contains(&name) || is_labelled).then_some("assert");
    let check = foreign.or_else(|| near_miss(name, CHECKS)).filter(|_| name != "text")?;
    Some(format!("`{name}` is not a check, and would be ignored. Did you mean `{check}`?"))
}

/// A misspelt check beside a real one would pass in silence.
pub fn refuse_near_misses(cases: &[Case], is_variable: impl Fn(&str) -> bool) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    for case in cases.iter().filter(|case| case.promptfoo.is_none()) {
        let mut unused = case.fields.keys().filter(|&name| seen.insert(name) && !is_variable(name));
        let threshold = case.text("threshold").filter(|text| !["", "0"].contains(&text.trim()));
        let is_ignored =
            threshold.is_some() && case.threshold.is_none() && !is_variable("threshold");
        let ignored = is_ignored
            .then(|| "`threshold` is a share of the score. Give a number from 0 to 1.".into());
        if let Some(problem) = unused.find_map(|name| misspelling(name)).or(ignored) {
            return Err(Error::at(&case.place, format!("case `{}`: {problem}", case.id)));
        }
    }
    Ok(())
}
