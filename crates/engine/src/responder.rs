//! A model, with all that makes its replies its own.

use std::path::PathBuf;

use pcr_core::case::{Case, Expectation};
use pcr_core::digest::Digest;
use pcr_model::{Model, ModelSpec, Provider, Secrets};

use crate::config::Config;
use crate::git::{Checkout, Repo, Tree};
use crate::recording::{Label, Replay};
use crate::{Error, Result, depends, files};

pub struct Responder {
    pub label: Label,
    pub identity: Digest,
    /// Absent in a replay, which needs no key and no server.
    pub live: Option<Model>,
    _checkout: Option<Checkout>,
}

/// Where a `command:` model finds its files.
pub struct Surroundings<'a> {
    pub config: &'a Config,
    pub tree: &'a Tree,
    /// With a repository, the command runs in a scratch checkout of `tree`.
    pub repo: Option<&'a Repo>,
    /// pcr's own inputs and outputs.
    pub own: &'a [PathBuf],
}

impl Responder {
    pub fn new(
        spec: Option<ModelSpec>,
        replay: Option<&Replay>,
        around: &Surroundings,
    ) -> Result<Self> {
        // A command line may hold a key.
        let label = |spec: &ModelSpec| Label {
            model: Secrets::from_env().scrub(spec.name.clone()),
            settings: spec.settings.clone(),
        };
        if let Some(replay) = replay {
            let label = replay.label(spec.as_ref().map(label))?;
            return Ok(Self { identity: label.digest(), label, live: None, _checkout: None });
        }
        let fix = "Pass `--model openai:NAME` or `--model command:PROGRAM`, or set `name` under `[model]` in pcr.toml.";
        let mut spec = spec.ok_or_else(|| Error::Input(format!("no model is named. {fix}")))?;
        let (mut files, mut checkout) = (None, None);
        if let Provider::Command(line) = spec.provider().map_err(Error::Input)? {
            files = Some(depends::of_model(
                line,
                &spec.folder,
                around.config,
                around.tree,
                around.own,
            )?);
            checkout = around
                .repo
                .map(|repo| Checkout::new(repo, around.tree, &spec.folder))
                .transpose()?;
        }
        spec.project = files::absolute(&around.config.folder);
        spec.folder = checkout.as_ref().map_or(spec.folder, |checkout| checkout.folder.clone());
        let (label, model) = (label(&spec), Model::new(spec).map_err(Error::Input)?);
        let identity =
            Digest::of([label.digest(), Digest::of([model.endpoint()])].into_iter().chain(files));
        Ok(Self { label, identity, live: Some(model), _checkout: checkout })
    }

    /// Replies are checked with their keys masked, so a check for a key's leak must look for the mask.
    pub fn mask_assertions(&self, case: &mut Case) {
        let Some(model) = &self.live else { return };
        for assertion in &mut case.assertions {
            if let Expectation::Equals(text) | Expectation::Contains(text) =
                &mut assertion.expectation
            {
                *text = model.secrets().scrub(std::mem::take(text));
            }
        }
    }
}
