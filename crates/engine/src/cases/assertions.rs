//! The `assert` list of a case.

use std::ops::RangeInclusive;
use std::path::{Component, Path};

use pcr_core::assertion::{
    Assertion, CodeCheck, CommandCheck, Distance, Expectation, Form, Judged, Plain, Question,
};
use pcr_core::text::{shorten, suggestion};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::fields::{field, scalar, scalars};
use super::json;
use super::links::Links;
use super::written::{Kind, WrittenAssertion};

const DEFAULT_EDITS: f64 = 5.0;
const DEFAULT_CPU_RATIO: f64 = 3.0;

pub fn parse(list: &RawValue, links: &Links) -> Result<Vec<Assertion>, String> {
    members(list, links, false)
}

fn members(list: &RawValue, links: &Links, in_set: bool) -> Result<Vec<Assertion>, String> {
    let linked = links.data(&serde_json::from_str::<String>(list.get()).unwrap_or_default())?;
    let linked = linked.map(|value| json::raw(&value));
    let numbered = |(n, item)| {
        assertion(item, links, in_set).map_err(|problem| format!("assertion {}: {problem}", n + 1))
    };
    json::list(linked.as_deref().unwrap_or(list)).into_iter().enumerate().map(numbered).collect()
}

fn assertion(object: &RawValue, links: &Links, in_set: bool) -> Result<Assertion, String> {
    let entries = json::entries(object)?;
    let written: WrittenAssertion = entries.read()?;
    let name = written.kind.ok_or("it has no `type`. Add one, such as `contains`.")?;
    let name = scalar("type", name)?.trim().to_lowercase();
    let plain = name.strip_prefix("not-").unwrap_or(&name);
    let kind: Kind = plain.parse().map_err(|_| {
        let hint = suggestion(plain, Kind::names().iter().map(String::as_str));
        format!("`{name}` is not a type that pcr supports. Use one from `pcr schema cases`.{hint}")
    })?;
    if let Some(key) = entries.0.keys().find(|key| !kind.takes(key)) {
        let hint =
            suggestion(key, ["value", "threshold", "weight"].into_iter().filter(|own| own != key));
        return Err(format!("`{kind}` would ignore `{key}`. Remove it.{hint}"));
    }
    if in_set && kind == Kind::AssertSet {
        return Err("a set cannot hold another. Move it out.".into());
    }
    let weight = number("weight", written.weight, 0.0..=f64::MAX)?.unwrap_or(1.0);
    let transform = written.transform.map(|code| links.script(&scalar("transform", code)?, false));
    let (negated, expectation) = (plain != name, expectation(kind, &written, links)?);
    if negated && matches!(expectation, Expectation::Code(_) | Expectation::Set(..)) {
        return Err(format!("`{kind}` has no `not-` form. Remove it."));
    }
    let form =
        match written.form.map(|form| scalar("normalizeUnicode", form)).transpose()?.as_deref() {
            Some("false") => None,
            None | Some("true") => Some(Form::Nfc),
            Some(name) => Some(
                name.parse().map_err(|_| "give `normalizeUnicode` as NFC, NFD, NFKC or NFKD.")?,
            ),
        };
    let mut assertion =
        Assertion { negated, expectation, weight, transform: transform.transpose()?, form: None };
    if let (Expectation::Plain(_), Some(form)) = (&assertion.expectation, form) {
        let texts =
            assertion.texts_mut().into_iter().map(|text| *text = form.of(text).into_owned());
        assertion.form = (texts.count() > 0).then_some(form);
    }
    Ok(assertion)
}

fn number(
    key: &str,
    given: Option<&RawValue>,
    range: RangeInclusive<f64>,
) -> Result<Option<f64>, String> {
    let read = |given| {
        let number =
            scalar(key, given)?.trim().parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("`{key}` is out of range. Correct it."))
    };
    given.map(read).transpose()
}

fn expectation(
    kind: Kind,
    written: &WrittenAssertion,
    links: &Links,
) -> Result<Expectation, String> {
    let given = || written.value.ok_or("it has no `value`. Add one.");
    let threshold = |range| number("threshold", written.threshold, range);
    let any_threshold = || threshold(f64::MIN..=f64::MAX);
    let limit = || threshold(0.0..=f64::MAX)?.ok_or("it has no `threshold`. Add one.".to_owned());
    if let Kind::Javascript | Kind::Python = kind {
        let script = links.script(&scalar("value", given()?)?, kind == Kind::Python)?;
        let config = written.config.map(|config| parsed(config.get()).map(Box::new)).transpose()?;
        return Ok(Expectation::Script(script, config, any_threshold()?));
    }
    let linked = written.value.map(|value| links.value(value)).transpose()?.flatten();
    let value = || linked.as_deref().map_or_else(given, Ok);
    let empty = || "an empty `value` is found in every reply. Fill it in.".to_owned();
    let filled =
        || Some(scalar("value", value()?)?).filter(|text| !text.is_empty()).ok_or_else(empty);
    let items = || Some(items(value()?)?).filter(|items| !items.is_empty()).ok_or_else(empty);
    let includes = |texts, any, any_case| Plain::Includes { texts, any, any_case };
    let judged = |question| {
        // Read here, its files are those of the case's own version, and part of the case.
        let mut provider = written.provider.map(|provider| parsed(provider.get())).transpose()?;
        provider.iter_mut().try_for_each(|provider| links.inline(provider))?;
        Ok(Expectation::Judged(Box::new(Judged {
            question,
            threshold: any_threshold()?,
            provider,
        })))
    };
    let similar = |distance| {
        let texts = Some(scalars("value", value()?)?).filter(|texts| !texts.is_empty());
        judged(Question::Similar(texts.ok_or_else(empty)?, distance))
    };
    let code = |check| Ok(Expectation::Code(check));
    Ok(Expectation::Plain(match kind {
        Kind::Equals if value()?.get().starts_with(['[', '{']) => {
            Plain::EqualsJson(parsed(value()?.get())?.into())
        }
        Kind::Equals => Plain::Equals(scalar("value", value()?)?),
        Kind::Contains => Plain::Contains(filled()?),
        Kind::Icontains => includes(vec![filled()?], false, true),
        Kind::ContainsAll => includes(items()?, false, false),
        Kind::ContainsAny => includes(items()?, true, false),
        Kind::IcontainsAll => includes(items()?, false, true),
        Kind::IcontainsAny => includes(items()?, true, true),
        Kind::StartsWith => Plain::StartsWith(filled()?),
        Kind::Levenshtein => {
            let edits = threshold(0.0..=f64::MAX)?.unwrap_or(DEFAULT_EDITS);
            Plain::Near(scalar("value", value()?)?, edits as usize)
        }
        Kind::WordCount => Plain::WordCount(word_count(value()?)?),
        Kind::IsJson | Kind::ContainsJson => Plain::Json {
            whole: kind == Kind::IsJson,
            schema: value().ok().map(schema).transpose()?,
        },
        Kind::IsXml => Plain::Xml(value().map_or(Ok(Vec::new()), elements)?),
        Kind::IsRefusal => Plain::Refusal,
        Kind::ToolCallF1 => {
            let mut tools = items()?;
            tools.sort();
            tools.dedup();
            Plain::Tools(tools, threshold(f64::EPSILON..=1.0)?.unwrap_or(1.0))
        }
        Kind::IsValidOpenaiToolsCall
        | Kind::IsValidOpenaiFunctionCall
        | Kind::IsValidFunctionCall => Plain::ValidCalls,
        Kind::FinishReason => Plain::FinishReason(filled()?),
        Kind::Latency => Plain::Latency(limit()?),
        Kind::Cost if written.weight.is_some_and(|weight| weight.get() == "0") => {
            Plain::Cost(f64::MAX)
        }
        Kind::Cost => Plain::Cost(limit()?),
        Kind::Feature => Plain::Feature(filled()?),
        Kind::Regex => {
            let pattern = filled()?;
            pcr_check::assertion::is_match(&pattern, "").map_err(|error| {
                format!(
                    "/{}/ is not a regular expression ({error}). Correct it.",
                    shorten(&pattern, 80)
                )
            })?;
            Plain::Regex(pattern)
        }
        Kind::LlmRubric => return judged(Question::Rubric(field(value()?)?.as_str().into())),
        Kind::Similar | Kind::Cosine => return similar(Distance::Cosine),
        Kind::Dot => return similar(Distance::Dot),
        Kind::Euclidean => return similar(Distance::Euclidean),
        Kind::AssertSet => {
            let members =
                written.assert.map_or(Ok(Vec::new()), |list| members(list, links, true))?;
            if members.is_empty() {
                return Err("its `assert` list is empty. Fill it in.".into());
            }
            return Ok(Expectation::Set(members, any_threshold()?));
        }
        Kind::Throws => {
            let exception = written.exception.map(|name| scalar("exception", name)).transpose()?;
            return code(CodeCheck::Throws(filled()?, exception));
        }
        Kind::NoNewWarnings => return code(CodeCheck::NoNewWarnings),
        Kind::Sanitize => return code(CodeCheck::Sanitize),
        Kind::CpuTime => {
            return code(CodeCheck::CpuTime(
                threshold(f64::EPSILON..=1e6)?.unwrap_or(DEFAULT_CPU_RATIO),
            ));
        }
        Kind::Command => return command(filled()?, written.files, links),
        Kind::Javascript | Kind::Python => unreachable!("scripts were read above"),
    }))
}

/// It runs away from the project, so it takes along the files that it names.
fn command(line: String, files: Option<&RawValue>, links: &Links) -> Result<Expectation, String> {
    let words = shlex::split(&line).ok_or("the command has an open quote. Close it.")?;
    let named = words.iter().filter_map(|word| word.rsplit('=').next());
    let named = named.filter(|word| !word.starts_with('/') && links.has(word)).map(Into::into);
    let listed = files.map_or(Ok(Vec::new()), |files| scalars("files", files))?;
    let read = |name: String| {
        if Path::new(&name)
            .components()
            .any(|part| matches!(part, Component::ParentDir | Component::RootDir))
        {
            return Err(format!(
                "{name} is outside the suite's folder. Move it there, or list it in `read` under `[check]` and give its full path."
            ));
        }
        Ok((name.clone().into(), links.dotfile(&name)?))
    };
    let files = named.chain(listed).map(read).collect::<Result<_, String>>()?;
    Ok(Expectation::Command(Box::new(CommandCheck { line, files })))
}

fn parsed(text: &str) -> Result<Value, String> {
    serde_json::from_str(text)
        .map_err(|error| format!("a value is not JSON ({error}). Correct it."))
}

/// A list, or text with commas between its items. Quotes around an item protect its commas.
fn items(value: &RawValue) -> Result<Vec<String>, String> {
    if value.get().starts_with('[') {
        return scalars("value", value);
    }
    let (text, mut items) = (scalar("value", value)?, Vec::new());
    let mut rest = text.trim();
    while !rest.is_empty() {
        let Some(mut quoted) = rest.strip_prefix('"') else {
            let (item, after) = rest.split_once(',').unwrap_or((rest, ""));
            items.extend(Some(item.trim().to_owned()).filter(|item| !item.is_empty()));
            rest = after.trim_start();
            continue;
        };
        let mut item = String::new();
        rest = loop {
            let (part, after) = quoted
                .split_once('"')
                .ok_or("a quote in `value` is never closed. Write a list.")?;
            item += part.strip_suffix('\\').unwrap_or(part);
            quoted = match after.strip_prefix('"') {
                _ if part.ends_with('\\') => after,
                Some(doubled) => doubled,
                None => break after.trim_start(),
            };
            item.push('"');
        };
        if !rest.is_empty() && !rest.starts_with(',') {
            return Err("text follows a closing quote in `value`. Write a list.".into());
        }
        items.push(item);
    }
    Ok(items)
}

fn elements(value: &RawValue) -> Result<Vec<String>, String> {
    match json::entries(value) {
        Ok(entries) => {
            items(entries.get("requiredelements").ok_or("give `value` as a list of elements.")?)
        }
        Err(_) => items(value),
    }
}

fn word_count(value: &RawValue) -> Result<RangeInclusive<usize>, String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Bounds {
        min: Option<usize>,
        max: Option<usize>,
    }
    let text = field(value)?;
    let range = match text.as_str().starts_with('{') {
        true => serde_json::from_str(text.as_str())
            .ok()
            .map(|Bounds { min, max }| min.unwrap_or(0)..=max.unwrap_or(usize::MAX)),
        false => text.as_str().trim().parse().ok().map(|words| words..=words),
    };
    range.filter(|range| !range.is_empty() && *range != (0..=usize::MAX)).ok_or(
        r#"`value` is not a number of words. Give one, or a range such as {"min": 5, "max": 50}."#
            .into(),
    )
}

/// An object, or its text in JSON or YAML.
fn schema(value: &RawValue) -> Result<String, String> {
    let text = field(value)?;
    let schema = match value.get().starts_with('"') {
        true => crate::data::Format::Yaml
            .parse(text.as_str())
            .map_err(|(_, problem)| problem)?
            .to_string(),
        false => text.as_str().to_owned(),
    };
    match pcr_check::assertion::json::schema_problem(&schema) {
        Some(problem) => {
            Err(format!("`value` is not a self-contained JSON Schema ({problem}). Correct it."))
        }
        None => Ok(schema),
    }
}
