//! Prepares the real build of a subject's patches.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use pcr_check::project::Project;
use tokio::sync::OnceCell;

use crate::config::{BuildTable, Config};
use crate::git::{Repo, Tree};
use crate::subject::{Build, Subject};
use crate::workshop::policy;
use crate::{Error, Options, Result, depends};

const DEFAULT_BUILD_TIMEOUT: Duration = Duration::from_secs(600);

/// Sets up the real build: for every case that has a target if `all`, else only for those that
/// have no other check.
pub fn attach(
    subject: &mut Subject,
    build: Option<&BuildTable>,
    all: bool,
    config: &Config,
    options: &Options,
    own: &[PathBuf],
) -> Result<()> {
    subject
        .cases
        .iter_mut()
        .filter(|case| !all && case.has_own_check())
        .for_each(|case| case.target = None);
    let Some(build) = build.filter(|_| subject.cases.iter().any(|case| case.target.is_some()))
    else {
        return Ok(());
    };
    let repo = Repo::here()?;
    let own = [own, &subject.candidate.prompt.files()].concat();
    let (files, contents) = depends::tracked(&repo, &Tree::Disk, &own)?;
    for case in &subject.cases {
        let is_tracked = |target: &&String| {
            repo.inside(&config.folder.join(target))
                .is_some_and(|path| files.binary_search(&path).is_ok())
        };
        if let Some(target) = case
            .target
            .as_ref()
            .filter(|target| !is_tracked(target) || Path::new(target).is_absolute())
        {
            let problem = format!(
                "case `{}`: its patch goes to {target}, which git does not track. Add it, or correct `file` under `[prompt.build]`.",
                case.id
            );
            return Err(Error::at(&case.place, problem));
        }
    }
    let project = Project {
        root: repo.root.clone(),
        files,
        contents,
        folder: repo.inside(&config.folder).unwrap_or_default(),
        command: build.command.clone(),
        timeout: build.timeout.map_or(DEFAULT_BUILD_TIMEOUT, |seconds| seconds.0),
        policy: policy(config, options),
    };
    subject.build = Some(Rc::new(Build { project, sandbox: OnceCell::new() }));
    Ok(())
}
