//! `pcr hook install` and `uninstall`.
//!
//! pcr adds a marked block to each hook. An existing shell hook keeps its file and its name, on
//! which hook managers depend.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::workspace::Workspace;
use crate::{Error, Options, Result, files};

const SHELL: &str = "#!/bin/sh\n";
/// Runs a hook that is not a shell script, which has been renamed to make room.
const CHAIN: &str = "if [ -x \"$0.before-pcr\" ]; then exec \"$0.before-pcr\" \"$@\"; fi\n";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hook {
    PreCommit,
    PreMergeCommit,
    /// The only one that sees a fast-forward, a cherry-pick or a rebase.
    ReferenceTransaction,
    PrePush,
}

pcr_core::named_by_serde!(Hook);

impl Hook {
    const ALL: [Self; 4] =
        [Self::PreCommit, Self::PreMergeCommit, Self::ReferenceTransaction, Self::PrePush];

    pub fn has_input(self) -> bool {
        matches!(self, Self::ReferenceTransaction | Self::PrePush)
    }
}

struct Installer {
    folder: PathBuf,
    /// From the repository's root, where hooks run.
    config: String,
}

impl Installer {
    fn new(workspace: &Workspace) -> Result<Self> {
        let folder =
            workspace.repo.root.join(workspace.repo.text(&["rev-parse", "--git-path", "hooks"])?);
        let config = workspace
            .repo
            .inside(&workspace.config)
            .and_then(|path| path.to_str().map(str::to_owned));
        let config = config.filter(|path| !path.contains('\n'));
        Ok(Self {
            folder,
            config: config.ok_or_else(|| {
                Error::at(workspace.config.display(), "hooks need a config inside the repository.")
            })?,
        })
    }

    fn marks(&self) -> [String; 2] {
        [format!("# >>> pcr: {}\n", self.config), format!("# <<< pcr: {}\n", self.config)]
    }

    /// If pcr has been removed, the base branch stays shut and every other branch stays free.
    fn block(&self, hook: Hook, base: &str) -> String {
        let quote = |text: &str| format!("'{}'", text.replace('\'', "'\\''"));
        let program =
            std::env::current_exe().map_or("pcr".into(), |path| quote(&path.to_string_lossy()));
        let (run, base) = (
            format!("\"$pcr\" hook run {hook} --config {}", quote(&self.config)),
            quote(&format!("refs/heads/{base}")),
        );
        let body = if hook.has_input() {
            let wanted =
                if hook == Hook::PrePush { "*refs/heads/*" } else { "prepared*refs/heads/*" };
            format!(
                "pcr_input=$(cat)\n\
                 case \"$1 $pcr_input\" in {wanted})\n  \
                   if command -v \"$pcr\" >/dev/null; then printf '%s\\n' \"$pcr_input\" | {run} || exit 1\n  \
                   else case \"$pcr_input \" in *{base}[[:space:]]*) echo \"pcr is not installed, and $0 needs it.\" >&2; exit 1; esac; fi\n\
                 esac\n\
                 [ -z \"$pcr_input\" ] || exec <<PCR_INPUT\n$pcr_input\nPCR_INPUT\n"
            )
        } else {
            format!("if command -v \"$pcr\" >/dev/null; then {run} || exit 1; fi\n")
        };
        let [start, end] = self.marks();
        format!("{start}pcr={program}; [ -x \"$pcr\" ] || pcr=pcr\n{body}{end}")
    }

    fn without_block(&self, script: &str) -> String {
        let [start, end] = self.marks();
        let parts = script
            .split_once(&start)
            .and_then(|(before, rest)| Some((before, rest.split_once(&end)?.1)));
        parts.map_or(script.to_owned(), |(before, after)| format!("{before}{after}"))
    }
}

/// The text of a hook that a block can be added to: an enabled shell script that is not a link.
fn shell_script(path: &Path) -> Option<String> {
    fs::symlink_metadata(path)
        .ok()
        .filter(|file| file.is_file() && file.permissions().mode() & 0o100 != 0)?;
    let script = fs::read_to_string(path).ok()?;
    let line = script.split_once('\n')?.0;
    let is_shell = line.split(['/', ' ']).any(|word| ["sh", "bash", "dash", "zsh"].contains(&word));
    (line.starts_with("#!") && is_shell).then_some(script)
}

fn failed(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::Environment(format!("cannot change {}: {error}", path.display()))
}

/// Returns the hooks' folder and the branch that they guard.
pub fn install(options: &Options) -> Result<(PathBuf, String)> {
    let workspace = Workspace::find(options)?;
    let installer = Installer::new(&workspace)?;
    let unborn = || {
        workspace
            .repo
            .text(&["symbolic-ref", "--short", "HEAD"])
            .ok()
            .filter(|name| ["main", "master"].contains(&name.as_str()))
    };
    let base = workspace.branches.base_name(&workspace.config).or_else(unborn);
    let base = base.ok_or_else(|| {
        Error::at(
            workspace.config.display(),
            "there is no `main` or `master`. Name the base branch: `base = \"trunk\"`.",
        )
    })?;
    for hook in Hook::ALL {
        let path = installer.folder.join(hook.to_string());
        let script = match shell_script(&path) {
            Some(script) => installer.without_block(&script),
            None if path.symlink_metadata().is_err() => SHELL.to_owned(),
            None if path.with_extension("before-pcr").exists() => {
                return Err(Error::at(
                    path.with_extension("before-pcr").display(),
                    "this file is in the way. Merge it into the hook beside it.",
                ));
            }
            None => fs::rename(&path, path.with_extension("before-pcr"))
                .map(|()| format!("{SHELL}{CHAIN}"))
                .map_err(failed(&path))?,
        };
        let (first, rest) = script.split_once('\n').unwrap_or_default();
        files::write(&path, format!("{first}\n{}{rest}", installer.block(hook, &base)).as_bytes())?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).map_err(failed(&path))?;
    }
    Ok((installer.folder, base))
}

pub fn hooks_in_place(options: &Options) -> Result<String> {
    let installer = Installer::new(&Workspace::find(options)?)?;
    let has_block = |hook: &Hook| {
        shell_script(&installer.folder.join(hook.to_string()))
            .is_some_and(|script| script.contains(&installer.marks()[0]))
    };
    match Hook::ALL.iter().find(|hook| !has_block(hook)) {
        Some(hook) => {
            Err(Error::Input(format!("`{hook}` is not installed. Run `pcr hook install`.")))
        }
        None => Ok("installed".into()),
    }
}

pub fn uninstall(options: &Options) -> Result<PathBuf> {
    let installer = Installer::new(&Workspace::find(options)?)?;
    for hook in Hook::ALL {
        let path = installer.folder.join(hook.to_string());
        let Some(script) = shell_script(&path) else { continue };
        match installer.without_block(&script) {
            rest if rest == script => {}
            rest if rest == SHELL => fs::remove_file(&path).map_err(failed(&path))?,
            rest if rest == format!("{SHELL}{CHAIN}") => {
                fs::rename(path.with_extension("before-pcr"), &path).map_err(failed(&path))?
            }
            rest => files::write(&path, rest.as_bytes())?,
        }
    }
    Ok(installer.folder)
}
