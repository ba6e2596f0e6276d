//! Loads a suite and selects from it.

mod assertions;
mod fields;
mod formats;
mod json;
mod links;
mod names;
mod written;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use globset::Glob;
use pcr_core::assertion::Assertion;
use pcr_core::case::Case;
use pcr_core::digest::Digest;
use pcr_core::placeholder;
use pcr_core::text::suggestion;
use serde_json::Value;

pub use fields::refuse_near_misses;
use formats::Format;
pub use formats::table::Table;
pub use formats::{ENDINGS, cell};
pub use links::{Links, script_target, target as link_target};
pub use names::Names;
pub use written::Kind;

use crate::config::{self, PromptTable};
use crate::git::Tree;
use crate::{Error, Options, Result, files, promptfoo};

/// The suite's own files: one, those in a folder, or those that match a pattern.
fn suite_files(tree: &Tree, suite: &Path) -> Result<Vec<PathBuf>> {
    let is_folder = !tree.has(suite) && !tree.names(suite).is_empty();
    let mut found = tree.matching(&if is_folder { suite.join("**/*") } else { suite.into() })?;
    if is_folder || suite.to_string_lossy().ends_with('*') {
        let is_read =
            |path: &Path| files::has_ending(path, &ENDINGS) && !path.ends_with(config::FILE_NAME);
        let read: HashSet<_> =
            found.iter().filter(|path| is_read(path)).map(|path| path.with_extension("")).collect();
        // A workbook that pcr cannot read stays, to be refused, unless its export is beside it.
        let is_lost = |path: &Path| {
            files::has_ending(path, &formats::OTHER_WORKBOOKS)
                && !read.contains(&path.with_extension(""))
        };
        found.retain(|path| is_read(path) || is_lost(path));
    }
    Ok(found)
}

pub fn paths(tree: &Tree, entry: &PromptTable) -> Vec<PathBuf> {
    let mut paths = suite_files(tree, &entry.cases).unwrap_or_default();
    paths.extend(entry.promptfoo.iter().flat_map(|pairing| pairing.test_files.clone()));
    paths
}

/// Of the suite's files. None if they may link to others, so that only its cases can tell.
pub fn digest(tree: &Tree, entry: &PromptTable) -> Option<Digest> {
    let read = |path: &PathBuf| {
        let text = tree.read(path, files::MAX_CASES_MIB).ok()?;
        (entry.promptfoo.is_none()
            && !text.contains("file:")
            && !text.to_ascii_lowercase().contains("command"))
        .then_some(text)
    };
    paths(tree, entry).iter().map(read).collect::<Option<Vec<_>>>().map(Digest::of)
}

pub fn load(tree: &Tree, entry: &PromptTable) -> Result<Vec<Case>> {
    let mut cases = match &entry.promptfoo {
        Some(pairing) => promptfoo::cases(tree, &entry.cases, pairing)?,
        None => read_all(tree, &entry.cases)?,
    };
    for case in &mut cases {
        case.target = entry.build.as_ref().and_then(|build| target(&build.file, case));
        fields::refuse_unchecked(case)?;
    }
    if cases.is_empty() {
        let example = r#"[{"id": "greets", "input": "Hi", "assert": [{"type": "contains", "value": "Hello"}]}]"#;
        return Err(Error::at(
            entry.cases.display(),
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

fn read_all(tree: &Tree, suite: &Path) -> Result<Vec<Case>> {
    let (mut read, mut linked, mut cases) = (Vec::new(), HashSet::new(), Vec::new());
    for path in suite_files(tree, suite)? {
        let links = Links::beside(tree, &path);
        let parts = Format::of(&path)
            .and_then(|format| format.to_json(&path, tree.bytes(&path, files::MAX_CASES_MIB)?));
        let own = parts.and_then(|parts| {
            parts.iter().map(|(name, text)| json::cases(name, text, &links)).collect()
        });
        linked.extend(
            links.files().iter().filter(|file| **file != path).map(|file| files::absolute(file)),
        );
        read.push((path, own));
    }
    // A file that a case links to, such as a schema, holds no cases.
    for (_, own) in read.into_iter().filter(|(path, _)| !linked.contains(&files::absolute(path))) {
        let own: Vec<Vec<Case>> = own?;
        own.into_iter()
            .for_each(|part| if cases.is_empty() { cases = part } else { cases.extend(part) });
    }
    Ok(cases)
}

pub fn assertions(list: &Value, links: &Links) -> Result<Vec<Assertion>, String> {
    assertions::parse(&json::raw(list), links)
}

/// The file that new cases go to: the last of the suite's that pcr can write.
pub fn writable(entry: &PromptTable) -> Result<PathBuf> {
    let mut paths = suite_files(&Tree::Disk, &entry.cases)?.into_iter();
    let path = paths.rfind(|path| Format::of(path).is_ok_and(|format| format != Format::Workbook));
    let problem =
        "pcr cannot add to a workbook or a promptfoo project. Add the case there yourself.";
    path.filter(|_| entry.promptfoo.is_none())
        .ok_or_else(|| Error::at(entry.cases.display(), problem))
}

/// A valid suite with one more case at its end. No other byte changes.
pub fn with_case(path: &Path, text: &str, case: &Value) -> Result<String> {
    Format::of(path)?.with_case(path, text, case)
}

/// The JSON Schema of a suite.
pub fn schema() -> Value {
    schemars::schema_for!(written::Suite).to_value()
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
