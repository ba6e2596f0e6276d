//! Loads a suite and selects from it.

mod assertions;
mod fields;
mod formats;
mod json;

use std::collections::HashMap;
use std::path::Path;

use globset::Glob;
use pcr_core::case::Case;
use pcr_core::placeholder;
use pcr_core::text::suggestion;
use serde_json::Value;

pub use fields::refuse_near_misses;
use formats::Format;

use crate::config::PromptTable;
use crate::git::Tree;
use crate::{Error, Options, Result, files};

pub fn load(tree: &Tree, entry: &PromptTable) -> Result<Vec<Case>> {
    // A workbook is named as such before it can fail as text.
    Format::of(&entry.cases)?;
    parse(entry, &tree.read(&entry.cases, files::MAX_CASES_MIB)?)
}

pub fn parse(entry: &PromptTable, text: &str) -> Result<Vec<Case>> {
    let path = &entry.cases;
    let mut cases = match Format::of(path)? {
        Some(format) => json::cases(path, &format.to_json(path, text)?)?,
        None => json::cases(path, text)?,
    };
    for case in &mut cases {
        case.target = entry.build.as_ref().and_then(|build| target(&build.file, case));
        fields::refuse_unchecked(case)?;
    }
    if cases.is_empty() {
        let example = r#"[{"id": "greets", "input": "Hi", "assert": [{"type": "contains", "value": "Hello"}]}]"#;
        return Err(Error::at(
            path.display(),
            format!("the suite has no case. Add one, such as {example}"),
        ));
    }
    let mut places = HashMap::new();
    for case in &cases {
        if let Some(first) = places.insert(&case.id, &case.place) {
            let problem =
                format!("the id `{}` is already used at {first}. Give each case its own.", case.id);
            return Err(Error::at(&case.place, problem));
        }
    }
    Ok(cases)
}

/// A valid suite with one more case at its end. No other byte changes.
pub fn with_case(path: &Path, text: &str, case: &Value) -> Result<String> {
    match Format::of(path)? {
        Some(format) => format.with_case(path, text, case),
        None => Ok(json::with_case(text, case)),
    }
}

/// A case that lacks a field of the pattern has no patch to build.
pub fn target(pattern: &str, case: &Case) -> Option<String> {
    let mut path = pattern.to_owned();
    for placeholder in placeholder::find(pattern).into_iter().rev() {
        path.replace_range(placeholder.span, case.text(&placeholder.name)?);
    }
    Some(path)
}

/// Keeps the cases that `--case` and `--tag` select. Each filter must match something.
pub fn select(suites: &mut [&mut Vec<Case>], options: &Options) -> Result<()> {
    let all = || suites.iter().flat_map(|suite| suite.iter());
    let globs: Vec<_> = options
        .ids
        .iter()
        .map(|id| Glob::new(id).ok().map(|glob| glob.compile_matcher()))
        .collect();
    let has_id = |case: &Case, n: usize| {
        case.id == options.ids[n] || globs[n].as_ref().is_some_and(|glob| glob.is_match(&case.id))
    };
    let has_tag =
        |case: &Case, tag: &str| case.tags.iter().any(|own| own.eq_ignore_ascii_case(tag));

    if let Some(n) = (0..globs.len()).find(|&n| !all().any(|case| has_id(case, n))) {
        let hint = suggestion(&options.ids[n], all().map(|case| case.id.as_str()));
        return Err(Error::at(
            format!("--case {}", options.ids[n]),
            format!("no case has that id.{hint}"),
        ));
    }
    if let Some(tag) = options.tags.iter().find(|tag| !all().any(|case| has_tag(case, tag))) {
        let hint = suggestion(tag, all().flat_map(|case| &case.tags).map(String::as_str));
        return Err(Error::at(format!("--tag {tag}"), format!("no case has that tag.{hint}")));
    }
    for suite in suites.iter_mut() {
        suite.retain(|case| {
            (globs.is_empty() || (0..globs.len()).any(|n| has_id(case, n)))
                && (options.tags.is_empty() || options.tags.iter().any(|tag| has_tag(case, tag)))
        });
    }
    if suites.iter().all(|suite| suite.is_empty()) {
        return Err(Error::at("--case and --tag", "no case matches both. Drop one of them."));
    }
    Ok(())
}
