//! Where promptfoo's templates differ from Jinja's.

use std::sync::LazyLock;

use fancy_regex::{Captures, Regex};
use minijinja::value::{Serde, ValueKind};
use minijinja::{Environment, ErrorKind, Value};
use pcr_core::case::Case;
use pcr_core::request::Message;

use super::source::whole;
use super::{allowance, jinja};
use crate::data::Format;

/// Renders the short templates in a test.
pub struct Nunjucks(Environment<'static>);

impl Nunjucks {
    pub fn new() -> Self {
        Self(jinja::environment(true))
    }

    pub fn render(
        &self,
        place: &str,
        text: &str,
        variables: &serde_json::Map<String, serde_json::Value>,
    ) -> Result<String, String> {
        if !text.contains("{{") && !text.contains("{%") {
            return Ok(text.into());
        }
        let (template, context) = (translated(text), Value::from(Serde(variables)));
        let rendered = jinja::refuse_long_tags(text)
            .and_then(|()| allowance::within(place, || self.0.render_str(&template, context)));
        rendered.map_err(|error| {
            format!(
                "{:?} cannot be filled: {}. Correct it.",
                pcr_core::text::one_line(text, 80),
                jinja::problem(&error)
            )
        })
    }
}

pub(super) fn adapt(environment: &mut Environment) {
    let invalid = |error: serde_json::Error| {
        minijinja::Error::new(ErrorKind::InvalidOperation, error.to_string())
    };
    environment.add_filter("dump", move |value: Value, indent: Option<usize>| {
        let Some(indent) = indent else { return serde_json::to_string(&value).map_err(invalid) };
        let widened = |line: &str| {
            let text = line.trim_start();
            " ".repeat((line.len() - text.len()) / 2 * indent.min(10)) + text
        };
        let pretty = serde_json::to_string_pretty(&value).map_err(invalid)?;
        Ok(pretty.lines().map(widened).collect::<Vec<_>>().join("\n"))
    });
    environment.add_filter("round", |number: f64, digits: Option<i32>, method: Option<&str>| {
        let scale = 10f64.powi(digits.unwrap_or(0));
        match method {
            Some("ceil") => (number * scale).ceil() / scale,
            Some("floor") => (number * scale).floor() / scale,
            _ => (number * scale + 0.5).floor() / scale,
        }
    });
    environment.add_filter("load", move |text: &str| {
        serde_json::from_str::<serde_json::Value>(text)
            .map(|json| Value::from(Serde(json)))
            .map_err(invalid)
    });
    environment.add_filter("wordcount", |text: &str| text.split_whitespace().count());
    environment.add_filter(
        "truncate",
        |text: String, length: Option<usize>, cuts_words: Option<bool>, end: Option<&str>| {
            let Some((at, _)) = text.char_indices().nth(length.unwrap_or(255)) else { return text };
            let space = text
                .match_indices(' ')
                .map(|(space, _)| space)
                .take_while(|&space| space <= at)
                .last();
            format!(
                "{}{}",
                &text[..space.filter(|_| cuts_words != Some(true)).unwrap_or(at)],
                end.unwrap_or("...")
            )
        },
    );
    // These stand for what JavaScript does unasked.
    environment.add_filter("as_number", |value: Value| {
        let number = value.as_str().and_then(|text| text.trim().parse::<f64>().ok());
        number.map_or(value, Value::from)
    });
    environment.add_filter("as_pairs", |value: Value| match value.kind() {
        ValueKind::Map => minijinja::filters::items(&value),
        _ => Ok(value),
    });
    environment.add_filter("as_length", |value: Value| match value.kind() {
        ValueKind::Map => value.get_attr("length"),
        _ => minijinja::filters::length(&value).map(Value::from),
    });
    environment.add_global("null", ());
    environment.set_unknown_method_callback(|_, value, method, arguments| {
        let (text, argument) = (printed(value), arguments.first().map(printed).unwrap_or_default());
        let items = || value.try_iter().into_iter().flatten().map(|item| printed(&item));
        Ok(match (method, value.kind()) {
            ("join", ValueKind::Seq) if !arguments.is_empty() => {
                items().collect::<Vec<_>>().join(&argument).into()
            }
            ("includes", ValueKind::Seq) => items().any(|item| item == argument).into(),
            ("includes", ValueKind::String) => text.contains(&argument).into(),
            ("startsWith", ValueKind::String) => text.starts_with(&argument).into(),
            ("endsWith", ValueKind::String) => text.ends_with(&argument).into(),
            ("split", ValueKind::String) if !argument.is_empty() => {
                text.split(&argument).map(String::from).collect::<Vec<_>>().into()
            }
            ("replace", ValueKind::String) if let [_, new] = arguments => {
                text.replacen(&argument, &printed(new), 1).into()
            }
            ("slice" | "substring", ValueKind::String) => {
                let all: Vec<_> = text.chars().collect();
                let at = |n: usize, absent: usize| match arguments.get(n).and_then(Value::as_i64) {
                    Some(at @ ..0) if method == "slice" => {
                        all.len().saturating_add_signed(at as isize)
                    }
                    at => at.map_or(absent, |at| all.len().min(at.max(0) as usize)),
                };
                all.get(at(0, 0)..at(1, all.len()))
                    .unwrap_or_default()
                    .iter()
                    .collect::<String>()
                    .into()
            }
            ("toUpperCase", ValueKind::String) => text.to_uppercase().into(),
            ("toLowerCase", ValueKind::String) => text.to_lowercase().into(),
            ("trim", ValueKind::String) => text.trim().into(),
            _ => return Err(ErrorKind::UnknownMethod.into()),
        })
    });
    environment.set_formatter(|output, _, value| Ok(output.write_str(&printed(value))?));
}

/// As JavaScript prints it, but an object is JSON where it would be `[object Object]`.
fn printed(value: &Value) -> String {
    let items = || value.try_iter().into_iter().flatten();
    match value.kind() {
        ValueKind::None | ValueKind::Undefined => String::new(),
        ValueKind::Bool => value.is_true().to_string(),
        ValueKind::Number => value.to_string().trim_end_matches(".0").into(),
        ValueKind::Seq if items().all(|item| item.kind() != ValueKind::Map) => {
            items().map(|item| printed(&item)).collect::<Vec<_>>().join(",")
        }
        ValueKind::Map | ValueKind::Seq => serde_json::to_string(value).unwrap_or_default(),
        _ => value.to_string(),
    }
}

static LENGTH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?<length>(?<!\bloop)\.length\b)"));

/// It matches whole strings too, so that nothing in them is replaced.
fn pattern(groups: &str) -> Regex {
    Regex::new(&format!(r#""[^"]*"|'[^']*'|{groups}"#)).expect("the pattern is valid")
}

fn replaced(pattern: &Regex, tag: &str) -> String {
    let filters = [
        ("pairs", "|as_pairs"),
        ("number", "|as_number"),
        ("text", "|default(none)"),
        ("list", "|default([])"),
    ];
    let filtered = pattern.try_replacen(tag, 0, |found: &Captures| {
        let filter = filters.iter().find(|(group, _)| found.name(group).is_some());
        match found.name("length") {
            Some(_) => "|as_length".into(),
            None => found[0].to_owned() + filter.map_or("", |(_, filter)| filter),
        }
    });
    filtered.map_or(tag.into(), Into::into)
}

/// JavaScript's spellings in tags become Jinja's. `.length` would else be undefined, and so false.
pub(super) fn translated(text: &str) -> String {
    let (mut all, mut rest, mut is_raw) = (String::new(), text, false);
    while let Some(start) =
        rest.match_indices('{').map(|(at, _)| at).find(|at| rest[at + 1..].starts_with(['{', '%']))
    {
        let Some(length) =
            rest[start..].find(if rest[start..].starts_with("{{") { "}}" } else { "%}" })
        else {
            break;
        };
        let tag = &rest[start..start + length];
        let word = tag.trim_matches(['{', '%', '-', ' ']);
        is_raw = word == "raw" || (is_raw && word != "endraw");
        all += &rest[..start];
        all += &match is_raw {
            true => tag.into(),
            false => {
                coerced(&if tag.contains(".length") { replaced(&LENGTH, tag) } else { tag.into() })
                    .replace("===", "==")
                    .replace("!==", "!=")
                    .replace(" elseif ", " elif ")
            }
        };
        rest = &rest[start + length..];
    }
    all + rest
}

/// A sheet's cells are text, which JavaScript makes a number beside one. It also loops over an
/// object's pairs, and lets a variable that is absent be compared or looped over.
fn coerced(tag: &str) -> String {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let (name, sign) =
            (r"(?<![\w.|])[A-Za-z_][\w.]*+(?![(|])", r"\s*(?:[<>]=?|[=!]=|[*/%-])\s*");
        let groups = [
            r"(?<pairs>for\s+\w+\s*,\s*\w+\s+in\s+[\w.]++(?![(|\[]))".into(),
            r"(?<list>for\s+\w+\s+in\s+\w++(?=\s*-?$))".into(),
            format!(
                r"(?<number>(?!(?:if|in|and|or|not|else|elif)\b){name}(?={sign}-?\d)|(?<!\w)\d[\d.]*{sign}{name}(?!\[))"
            ),
            format!(r#"(?<text>{name}(?=\s*[=!]==?\s*["']))"#),
        ];
        pattern(&groups.join("|"))
    });
    let is_plain = !tag.contains(|c: char| c.is_ascii_digit() || ",=%".contains(c));
    if is_plain { tag.into() } else { replaced(&PATTERN, tag) }
}

/// A filled prompt is the user's message, unless it is a list of messages in JSON or YAML.
pub(super) fn messages(filled: String, case: &Case, name: &str) -> crate::Result<Vec<Message>> {
    let text = match &case.promptfoo {
        Some(extras) => format!("{}{filled}{}", extras.prefix, extras.suffix),
        None => filled,
    };
    let start = text.trim_start();
    let format = if start.starts_with("- role:") {
        Some(Format::Yaml)
    } else {
        start.starts_with('[').then_some(Format::Json)
    };
    let message = |(role, content): (Option<_>, _)| Message {
        role: role.unwrap_or(pcr_core::request::Role::User),
        content,
    };
    Ok(whole(format, text, name)?.into_iter().map(message).collect())
}
