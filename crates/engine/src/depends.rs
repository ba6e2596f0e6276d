//! The files that a command may read. What it printed holds only while they stay the same.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use globset::Glob;
use pcr_core::digest::Digest;

use crate::config::Config;
use crate::git::{Repo, Tree};
use crate::{Error, Result, files, imports, promptfoo};

/// Other files on a command line are as likely its logs as its inputs.
const SCRIPTS: &[&str] = &[
    "py", "js", "mjs", "cjs", "ts", "sh", "bash", "rb", "pl", "php", "lua", "go", "jar", "jq",
    "awk", "r", "toml", "yaml", "yml", "md",
];

/// The words of a command line as paths, following any `cd`, without the files that it writes.
fn words(line: &str, folder: &Path) -> Vec<(String, PathBuf)> {
    let (mut folder, mut previous, mut found) = (folder.to_owned(), String::new(), Vec::new());
    for word in shlex::split(line).unwrap_or_default() {
        let name = word.trim_end_matches(';');
        if previous == "cd" {
            folder.push(name);
        } else if !previous.ends_with('>') {
            found.push((name.to_owned(), folder.join(name)));
        }
        previous = word;
    }
    found
}

/// The scripts that a command line names, and the files that match its `depends`.
pub fn declared(
    line: &str,
    folder: &Path,
    patterns: &[String],
    config: &Config,
    tree: &Tree,
) -> Result<Vec<PathBuf>> {
    let is_script = |(word, path): &(String, PathBuf)| {
        (files::has_ending(path, SCRIPTS) || line.trim_start().starts_with(word.as_str()))
            && tree.has(path)
    };
    let mut found: Vec<_> = words(line, folder)
        .into_iter()
        .filter(is_script)
        .map(|(_, path)| files::absolute(&path))
        .collect();
    // A promptfoo config has no `depends`.
    if promptfoo::is_config(&config.path) {
        found = imports::closure(found, tree);
    }
    let (root, mut tracked) = (files::absolute(&config.folder), None);
    for pattern in patterns {
        if tree.has(&root.join(pattern)) {
            found.push(files::absolute(&root.join(pattern)));
            continue;
        }
        if tracked.is_none() {
            let list = |repo: std::sync::Arc<Repo>| {
                Ok(tree.listing(&repo)?.into_keys().map(|path| repo.root.join(path)).collect())
            };
            tracked = Some(Repo::around(Path::new(".")).map_or(Ok(Vec::new()), list)?);
        }
        let invalid =
            |problem: String| Error::at(config.path.display(), format!("in `depends`, {problem}"));
        let glob = Glob::new(pattern.trim_start_matches("./"))
            .map_err(|error| invalid(error.to_string()))?
            .compile_matcher();
        let matches = |path: &&PathBuf| {
            path.starts_with(files::absolute(&root.join(pattern)))
                || path.strip_prefix(&root).is_ok_and(|path| glob.is_match(path))
        };
        let before = found.len();
        found.extend(
            tracked.iter().flatten().filter(matches).filter(|path| !is_record(path)).cloned(),
        );
        if found.len() == before {
            return Err(invalid(format!(
                "`{pattern}` is neither a file nor a pattern of tracked files. Correct it."
            )));
        }
    }
    found.sort();
    found.dedup();
    Ok(found)
}

/// Of the files' contents alone, whatever their names and line ends.
pub fn contents(paths: &[PathBuf], tree: &Tree) -> Result<Digest> {
    let content = |path: &PathBuf| {
        let bytes = tree.bytes(path, files::MAX_CASES_MIB)?;
        Ok(Digest::of(
            bytes.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line)),
        ))
    };
    paths.iter().map(content).collect::<Result<Vec<_>>>().map(Digest::of)
}

fn is_record(path: &Path) -> bool {
    path.iter().any(|part| part == ".pcr")
}

/// Every tracked file but pcr's `own` inputs and outputs: an edit to a check must cost no call.
pub fn tracked(repo: &Repo, tree: &Tree, own: &[PathBuf]) -> Result<(Vec<PathBuf>, Digest)> {
    let own: Vec<_> = own.iter().filter_map(|path| repo.inside(path)).collect();
    let mut listing = tree.listing(repo)?;
    listing.retain(|path, _| !is_record(path));
    let counted = listing.iter().filter(|(path, _)| !own.contains(path));
    let digest =
        Digest::of(counted.flat_map(|(path, id)| [path.as_os_str().as_bytes(), id.as_bytes()]));
    Ok((listing.into_keys().collect(), digest))
}

/// Of the files that a `command:` model declares, and of all that makes its replies its own.
pub fn of_model(
    line: &str,
    folder: &Path,
    config: &Config,
    tree: &Tree,
    own: &[PathBuf],
) -> Result<[Digest; 2]> {
    let patterns = config.model.depends.as_deref();
    let mut parts =
        vec![contents(&declared(line, folder, patterns.unwrap_or_default(), config, tree)?, tree)?];
    let repo = Repo::around(Path::new("."));
    // Programs from outside the repository, which may be too large to read.
    for (word, path) in words(line, folder) {
        let installed = || if word.contains('/') { None } else { which::which(&word).ok() };
        let program = installed()
            .or(Some(path)
                .filter(|path| repo.as_ref().is_none_or(|repo| repo.inside(path).is_none())));
        let file = program
            .and_then(|program| fs::metadata(program).ok())
            .filter(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
        parts.extend(
            file.map(|file| Digest::of([format!("{} {:?}", file.len(), file.modified().ok())])),
        );
    }
    if let (Some(repo), None) = (repo, patterns) {
        parts.push(tracked(&repo, tree, own)?.1);
    }
    Ok([parts[0], Digest::of(parts)])
}
