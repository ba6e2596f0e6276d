//! `pcr doctor`: whether this machine can run this project's gates. It calls no model.

use std::rc::Rc;

use pcr_core::case::{Case, Field};
use pcr_core::standing::Step;
use pcr_core::text::count;
use pcr_model::{Model, ModelSpec};

use crate::config::Config;
use crate::git::Tree;
use crate::store::Store;
use crate::workshop::Workshop;
use crate::{Error, Options, Result, cases, load, review};

fn step(what: &str, found: Result<String>) -> Step {
    match found {
        Ok(found) => Step::done(format!("{what}: {found}")),
        Err(error) => Step { done: false, text: format!("{what}: {error}"), next: None },
    }
}

fn refuse_missing_script(spec: &ModelSpec) -> Result<(), String> {
    let line = spec.provider()?.line().unwrap_or_default();
    match line.split_whitespace().next().filter(|word| word.starts_with("./")) {
        Some(path) if !spec.folder.join(path).exists() => {
            Err(format!("there is no {path}. Correct the path."))
        }
        _ => Ok(()),
    }
}

pub fn doctor(options: &Options) -> Result<Vec<Step>> {
    let (config, mut steps, mut all) =
        (Rc::new(Config::find(options.config.as_deref())?), Vec::new(), Vec::new());
    for entry in &config.prompts {
        let read = cases::load(&Tree::Disk, entry).and_then(|cases| {
            let prompt = load::prompt(entry, &config)?;
            cases.iter().try_for_each(|case| prompt.request(case).map(drop))?;
            let size = count(cases.len(), "case");
            all.extend(cases);
            Ok(size)
        });
        steps.push(step(&format!("prompt {}", entry.name), read));
    }
    for (role, table) in config.tables() {
        if let Some(spec) = config.seating(table).model(options)? {
            let name = pcr_model::Secrets::of(&spec).scrub(spec.name.clone());
            steps.push(step(
                role,
                refuse_missing_script(&spec)
                    .and_then(|()| Model::new(spec))
                    .map(|_| format!("{name}; no key is missing, and it was not called"))
                    .map_err(Error::Input),
            ));
        }
    }
    if config.prompts.is_empty() {
        // With no project, the default language shows whether code can run here.
        let fields = [("source".into(), Field::Text("".into()))].into_iter().collect();
        all.push(Case { fields, test_calls: vec!["true".into()], ..Case::default() });
    } else {
        steps.push(step("base branch", review::base_name(options)));
        steps.push(step("hooks", review::hooks_in_place(options)));
    }
    let tools =
        Workshop::open(&config, options, &all.iter().collect::<Vec<_>>()).and_then(|workshop| {
            pcr_process::block_on(workshop.start())
                .map_err(|unmeasured| Error::Environment(unmeasured.cause))?;
            Ok(workshop.describe().unwrap_or("no case runs code".into()))
        });
    steps.push(step("toolchains and confinement", tools));
    let folder = config.store_folder();
    if folder.exists() {
        steps.push(step(
            "store",
            Store::open(&folder).and_then(|store| store.inspect()).map(|()| "sound".into()),
        ));
    }
    Ok(steps)
}
