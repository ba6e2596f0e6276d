//! The files that a `command:` model may read. Its stored replies hold only while they stay the same.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSetBuilder};
use pcr_core::digest::Digest;

use crate::config::Config;
use crate::git::Repo;
use crate::{Error, Result};

/// Other files on a command line are as likely its logs as its inputs.
const SCRIPTS: &[&str] = &[
    "py", "js", "mjs", "cjs", "ts", "sh", "bash", "rb", "pl", "php", "lua", "go", "jar", "toml",
    "yaml", "yml", "md",
];

/// `own` are pcr's inputs and outputs: an edit to a check must not cost new replies.
pub fn digest(line: &str, folder: &Path, config: &Config, own: &[PathBuf]) -> Result<Digest> {
    let mut parts = Vec::new();
    let words = shlex::split(line).unwrap_or_default();
    for (n, word) in words.iter().enumerate() {
        let path = folder.join(word.trim_end_matches(';'));
        let is_output = n > 0 && words[n - 1].ends_with('>');
        if is_script(&path) && !is_output {
            parts.push(content(&path)?);
        }
    }

    let root =
        config.root().canonicalize().map_err(|error| Error::at(config.root().display(), error))?;
    let own: Vec<_> = own.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut tracked = Vec::new();
    if let Some(repo) = Repo::around(folder) {
        tracked.extend(
            repo.tracked()?.into_iter().map(|(path, id)| (repo.root.join(&path), path, id)),
        );
        tracked.retain(|(full, path, _)| {
            !own.contains(full) && !path.iter().any(|part| part == ".pcr")
        });
    }
    if let Some(patterns) = &config.model.depends {
        let mut globs = GlobSetBuilder::new();
        let invalid =
            |problem: String| Error::at(config.path.display(), format!("in `depends`, {problem}"));
        for pattern in patterns {
            if root.join(pattern).is_file() {
                parts.push(content(&root.join(pattern))?);
                continue;
            }
            let pattern = if root.join(pattern).is_dir() {
                format!("{}/**", pattern.trim_end_matches('/'))
            } else {
                pattern.clone()
            };
            let glob = Glob::new(&pattern).map_err(|error| invalid(error.to_string()))?;
            let matcher = glob.compile_matcher();
            if !tracked
                .iter()
                .any(|(full, ..)| full.strip_prefix(&root).is_ok_and(|path| matcher.is_match(path)))
            {
                return Err(invalid(format!(
                    "`{pattern}` is neither a file nor a pattern of tracked files. Correct it."
                )));
            }
            globs.add(glob);
        }
        let globs = globs.build().map_err(|error| invalid(error.to_string()))?;
        tracked
            .retain(|(full, ..)| full.strip_prefix(&root).is_ok_and(|path| globs.is_match(path)));
    }
    parts.extend(
        tracked
            .iter()
            .map(|(_, path, id)| Digest::of([path.as_os_str().as_bytes(), id.as_bytes()])),
    );
    Ok(Digest::of(parts))
}

fn is_script(path: &Path) -> bool {
    let has_ending =
        path.extension().is_some_and(|ending| SCRIPTS.iter().any(|script| ending == *script));
    fs::metadata(path)
        .is_ok_and(|file| file.is_file() && (has_ending || file.permissions().mode() & 0o111 != 0))
}

fn content(path: &Path) -> Result<Digest> {
    let bytes = fs::read(path)
        .map_err(|error| Error::at(path.display(), format!("cannot read the file: {error}")))?;
    Ok(Digest::of([bytes]))
}
