//! What each field of a case means.

use std::collections::BTreeMap;

use pcr_check::cpp;
use pcr_core::case::{Case, Field};
use pcr_core::request::Message;
use pcr_core::text::near_miss;
use serde_json::Value;
use serde_json::value::RawValue;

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
    field(value).map(|(Field::Text(text) | Field::Json(text))| text)
}

pub fn scalars(name: &str, value: &RawValue) -> Result<Vec<String>, String> {
    let mut texts = json::list(value)
        .into_iter()
        .map(|item| scalar(name, item))
        .collect::<Result<Vec<_>, _>>()?;
    texts.retain(|text| !text.trim().is_empty());
    Ok(texts)
}

pub fn case(place: String, object: &RawValue) -> Result<Case> {
    let entries = json::entries(object).map_err(|problem| Error::at(&place, problem))?;
    let id = entries
        .get("id")
        .map(|id| scalar("id", id))
        .transpose()
        .map_err(|problem| Error::at(&place, problem))?;
    let Some(id) = id.as_deref().map(str::trim).filter(|id| !id.is_empty()) else {
        return Err(Error::at(place, "the case has no `id`. Give it a short name of its own."));
    };
    let mut case = Case { id: id.to_owned(), place, ..Case::default() };
    match fill(&mut case, entries) {
        Ok(()) => Ok(case),
        Err(problem) => Err(Error::at(case.place, format!("case `{id}`: {problem}"))),
    }
}

fn fill(case: &mut Case, entries: Entries) -> Result<(), String> {
    for (name, value) in entries.0 {
        match name.as_str() {
            "test_call" => case.test_calls = scalars(&name, value)?,
            "test" => {
                case.test = Some(scalar(&name, value)?).filter(|test| !test.trim().is_empty())
            }
            "assert" => case.assertions = assertions::parse(value)?,
            "reference" => case.reference = Some(field(value)?.as_str().to_owned()),
            "source" => drop(case.fields.insert(name, Field::Text(scalar("source", value)?))),
            _ => {
                if name == "tags" {
                    let tags = scalars(&name, value)?;
                    case.tags = tags
                        .iter()
                        .flat_map(|tags| tags.split(','))
                        .map(|tag| tag.trim().into())
                        .collect();
                }
                let field = field(value)?;
                if name == "conversation" {
                    case.conversation = conversation(field.as_str())?;
                }
                case.fields.insert(name, field);
            }
        }
    }
    if case.runs_code() && !case.is_cpp() {
        let language = case.text("language").unwrap_or_default();
        return Err(format!(
            "pcr cannot run `{language}` code. Use `cpp`, or check the reply with `assert`."
        ));
    }
    if case.test.as_deref().is_some_and(|test| !cpp::has_main(test)) {
        return Err(
            "`test` has no `main`. Write a whole driver, or put an expression in `test_call`."
                .into(),
        );
    }
    Ok(())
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
    if case.has_own_check() || case.target.is_some() {
        return Ok(());
    }
    let misspelt = case.fields.keys().find_map(|name| misspelling(name));
    let problem = misspelt.unwrap_or(
        "it has no check, so it could never fail. Add `test_call`, `test` or `assert`.".into(),
    );
    Err(Error::at(&case.place, format!("case `{}`: {problem}", case.id)))
}

fn misspelling(name: &str) -> Option<String> {
    let foreign =
        (FOREIGN_CHECKS.contains(&name) || name.starts_with("__expected")).then_some("assert");
    let check = foreign.or_else(|| near_miss(name, CHECKS)).filter(|_| name != "text")?;
    Some(format!("`{name}` is not a check, and would be ignored. Did you mean `{check}`?"))
}

/// A misspelt check beside a real one would pass in silence.
pub fn refuse_near_misses(cases: &[Case], is_variable: impl Fn(&str) -> bool) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    for case in cases {
        let mut unused = case.fields.keys().filter(|&name| seen.insert(name) && !is_variable(name));
        if let Some(problem) = unused.find_map(|name| misspelling(name)) {
            return Err(Error::at(&case.place, format!("case `{}`: {problem}", case.id)));
        }
    }
    Ok(())
}
