//! The project's own modules that a Python or JavaScript file imports.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::files;
use crate::git::Tree;

const JAVASCRIPT: [&str; 4] = ["js", "cjs", "mjs", "ts"];

/// The scripts, and all that they import from beside them.
pub fn closure(scripts: Vec<PathBuf>, tree: &Tree) -> Vec<PathBuf> {
    let roots: Vec<_> =
        scripts.iter().filter_map(|script| script.parent().map(Path::to_owned)).collect();
    let (mut pending, mut found) = (scripts, BTreeSet::new());
    while let Some(file) = pending.pop() {
        let is_new = found.insert(file.clone());
        let Some(text) = is_new.then(|| tree.read(&file, files::MAX_PROMPT_MIB).ok()).flatten()
        else {
            continue;
        };
        let folder = file.with_file_name("");
        let named = if files::has_ending(&file, &["py"]) {
            python(&text, &folder, &roots)
        } else if files::has_ending(&file, &JAVASCRIPT) {
            javascript(&text, &folder)
        } else {
            Vec::new()
        };
        pending
            .extend(named.iter().map(|path| files::absolute(path)).filter(|path| tree.has(path)));
    }
    found.into_iter().collect()
}

/// Where each imported module could be. A name after `from a import` may be a module too.
fn python(text: &str, folder: &Path, roots: &[PathBuf]) -> Vec<PathBuf> {
    let mut places = Vec::new();
    let mut lines = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    while let Some(first) = lines.next() {
        let mut line = first.to_owned();
        let is_open = |line: &str| {
            line.ends_with('\\') || (first.contains("import (") && !line.contains(')'))
        };
        let mut last = first;
        while is_open(last)
            && let Some(next) = lines.next()
        {
            line.extend([" ", next]);
            last = next;
        }
        let words: Vec<_> =
            line.split([' ', '\t', ',', '(', ')', '\\']).filter(|word| !word.is_empty()).collect();
        let modules: Vec<_> = match &words[..] {
            ["import", names @ ..] => names.iter().map(|name| name.to_string()).collect(),
            ["from", module, "import", names @ ..] => {
                let dot = if module.ends_with('.') { "" } else { "." };
                names
                    .iter()
                    .map(|name| format!("{module}{dot}{name}"))
                    .chain([module.to_string()])
                    .collect()
            }
            _ => continue,
        };
        for module in modules {
            let name = module.trim_start_matches('.');
            let beside = (module.len() - name.len())
                .checked_sub(1)
                .and_then(|up| folder.ancestors().nth(up));
            for start in beside.map_or(roots.to_vec(), |start| vec![start.into()]) {
                let path = start.join(name.replace('.', "/"));
                places.extend([path.with_extension("py"), path.join("__init__.py")]);
            }
        }
    }
    places
}

fn javascript(text: &str, folder: &Path) -> Vec<PathBuf> {
    let loading = text
        .lines()
        .filter(|line| ["require(", "import", "from "].iter().any(|word| line.contains(word)));
    let quoted = loading.flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2));
    let endings = ["", ".js", ".cjs", ".mjs", ".ts", ".json", "/index.js"];
    let relative = quoted.filter(|name| name.starts_with("./") || name.starts_with("../"));
    relative.flat_map(|name| endings.map(|ending| folder.join(format!("{name}{ending}")))).collect()
}
