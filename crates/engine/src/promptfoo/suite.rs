//! Gathers a promptfoo config's tests from its files, scenarios and defaults.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use pcr_core::case::Case;
use serde_json::{Value, json};

use super::test::{Reader, Shared};
use super::{Keys, Pairing, listed, matches, resolve, rows};
use crate::cases::{Links, Table, script_target};
use crate::data::{self, Format};
use crate::git::Tree;
use crate::{Error, Result, files};

const MAX_LINK_DEPTH: usize = 8;

/// Where a test is written, and the test.
type Placed = (String, Value);

pub(super) fn files(tests: &Value, links: &Links) -> Vec<PathBuf> {
    let named = tests
        .as_array()
        .map_or(std::slice::from_ref(tests), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str);
    named.flat_map(|pattern| matches(pattern, links).unwrap_or_default()).collect()
}

pub fn cases(tree: &Tree, config: &Path, pairing: &Pairing) -> Result<Vec<Case>> {
    let links = Links::beside(tree, config);
    let written = &pairing.project.written;
    let gather = |key: &str, value: &Value| {
        gather(format!("{}: {key}", config.display()), value.clone(), (&links, written), 0)
    };
    let default =
        gather("defaultTest", &written["defaultTest"])?.pop().map_or(json!({}), |(_, test)| test);
    // Each with the variables that it has from its scenario, and whether that has one variant.
    let plain = gather("tests", &written["tests"])?.into_iter();
    let mut tests: Vec<_> = plain.map(|test| (test, Vec::new(), true)).collect();
    for (place, scenario) in gather("scenarios", &written["scenarios"])? {
        let mut keys =
            Keys::of(scenario, "a scenario").map_err(|problem| Error::at(&place, problem))?;
        let (variants, mut own) = (
            gather("scenarios.config", &keys.take("config"))?,
            gather("scenarios.tests", &keys.take("tests"))?,
        );
        keys.finish(&["description"]).map_err(|problem| Error::at(&place, problem))?;
        own.extend(own.is_empty().then(|| (place, json!({}))));
        for (_, variant) in &variants {
            tests.extend(own.iter().map(|(place, test)| {
                let given = inherited(variant, test).map(String::from).collect();
                ((place.clone(), merged(variant, test.clone())), given, variants.len() == 1)
            }));
        }
    }
    if tests.is_empty() && pairing.test_files.is_empty() {
        tests.push(((config.display().to_string(), json!({})), Vec::new(), true));
    }
    let mut uses = HashMap::<_, usize>::new();
    for (_, link) in tests.iter().flat_map(|((_, test), ..)| linked(test)) {
        *uses.entry(link.to_owned()).or_default() += 1;
    }
    let mut reader = Reader::new(&links, pairing);
    for ((place, test), from_scenario, is_only_variant) in tests {
        let is_alone = test["options"]["disableDefaultAsserts"] == true;
        let default = if is_alone {
            &json!({"vars": default["vars"], "options": default["options"]})
        } else {
            &default
        };
        let often: Vec<_> = linked(&test)
            .filter(|(_, link)| uses[*link] > 1)
            .map(|(name, _)| name.to_owned())
            .collect();
        let from_default: Vec<_> = inherited(default, &test).collect();
        let from_scenario: Vec<_> = from_scenario.iter().map(String::as_str).collect();
        let shared = Shared {
            by_all: [&from_default[..], if is_only_variant { &from_scenario[..] } else { &[] }]
                .concat(),
            names: from_default
                .into_iter()
                .chain(from_scenario)
                .chain(often.iter().map(String::as_str))
                .collect(),
        };
        reader
            .add(&place, merged(default, test), &shared)
            .map_err(|problem| Error::at(&place, problem))?;
    }
    Ok(reader.cases)
}

/// The variables of `parent` that `test` does not set itself.
fn inherited<'a>(parent: &'a Value, test: &Value) -> impl Iterator<Item = &'a str> {
    let names = parent["vars"].as_object().into_iter().flat_map(|vars| vars.keys());
    names.map(String::as_str).filter(|name| test["vars"].get(name).is_none())
}

/// Each variable of `test` that is a link, with the link.
fn linked(test: &Value) -> impl Iterator<Item = (&str, &str)> {
    let all = test["vars"].as_object().into_iter().flatten();
    all.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?.strip_prefix("file://")?)))
}

/// The objects in `value` and in the files that it links to, whose `$ref`s may point into `root`.
fn gather(
    place: String,
    value: Value,
    (links, root): (&Links, &Value),
    depth: usize,
) -> Result<Vec<Placed>> {
    let pattern = match value {
        Value::Null => return Ok(Vec::new()),
        Value::Array(items) => {
            let each = items
                .into_iter()
                .enumerate()
                .map(|(n, item)| gather(format!("{place}.{n}"), item, (links, root), depth));
            return Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect());
        }
        Value::String(pattern) => pattern,
        Value::Object(mut test) => {
            for key in ["vars", "assert"] {
                let Some(Value::String(link)) = test.get(key) else { continue };
                let linked = links.data(&format!("file://{}", link.trim_start_matches("file://")));
                let linked = linked.map_err(|problem| Error::at(&place, problem))?;
                test.extend(linked.map(|linked| (key.into(), linked)));
            }
            return Ok(vec![(place, test.into())]);
        }
        other => return Ok(vec![(place, other)]),
    };
    let (pattern, sheet) = pattern.split_once('#').unwrap_or((&pattern, ""));
    let path = pattern.trim_start_matches("file://");
    if script_target(path).is_some() || path.contains("://") || depth > MAX_LINK_DEPTH {
        return Err(Error::at(
            place,
            format!("pcr does not support tests from `{pattern}`. Save them as YAML, JSON or CSV."),
        ));
    }
    let mut tests = Vec::new();
    for file in matches(path, links).map_err(|problem| Error::at(&place, problem))? {
        let placed = |problem| data::placed(&file, problem);
        let text = || links.tree.read(&file, files::MAX_CASES_MIB);
        let table = if files::has_ending(&file, &["xlsx"]) {
            let tables = Table::of_workbook(links.tree.bytes(&file, files::MAX_CASES_MIB)?)
                .map_err(placed)?;
            let is_it = |(n, table): &(usize, Table)| {
                [String::new(), (n + 1).to_string()].contains(&sheet.into())
                    || table.name.as_deref() == Some(sheet)
            };
            tables
                .into_iter()
                .enumerate()
                .find(is_it)
                .ok_or_else(|| {
                    placed((1, format!("it has no sheet `{sheet}`. Correct the link.")))
                })?
                .1
        } else if files::has_ending(&file, &["csv", "tsv"]) {
            Table::of_text(&text()?).map_err(placed)?
        } else {
            let value = match Format::of(&file) {
                Some(format) => format.parse(&text()?),
                None => serde_json::Deserializer::from_str(&text()?)
                    .into_iter::<Value>()
                    .collect::<Result<_, _>>()
                    .map_err(|error| (error.line(), error.to_string())),
            };
            let mut value = value.map_err(placed)?;
            resolve(&mut value, root, links)
                .map_err(|problem| Error::at(file.display(), problem))?;
            tests.extend(gather(
                format!("{}: tests", file.display()),
                value,
                (links, root),
                depth + 1,
            )?);
            continue;
        };
        for (line, row) in &table.rows {
            tests.push((
                format!("{}:{line}", file.display()),
                rows::test(&table, row).map_err(|problem| placed((*line, problem)))?,
            ));
        }
    }
    Ok(tests)
}

/// Assertions add up, objects are merged one level deep, and for the rest `test` stands.
fn merged(default: &Value, test: Value) -> Value {
    let (Value::Object(default), Value::Object(own)) = (default, &test) else { return test };
    let mut all = default.clone();
    for (key, value) in own.clone() {
        match (all.get_mut(&key), value) {
            (_, Value::Null) => {}
            (Some(shared), value) if key == "assert" => {
                *shared = [listed(shared.take()), listed(value)].concat().into()
            }
            (Some(Value::Object(shared)), Value::Object(value)) => shared.extend(value),
            (_, value) => _ = all.insert(key, value),
        }
    }
    all.into()
}
