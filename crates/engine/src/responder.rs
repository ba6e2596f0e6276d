//! A model, with all that makes its replies its own.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use pcr_core::case::Case;
use pcr_core::digest::Digest;
use pcr_core::request::Request;
use pcr_core::usage::Prices;
use pcr_model::{Model, ModelSpec, Secrets};

use crate::config::Config;
use crate::git::{Checkout, Repo, Tree};
use crate::prompt::Prompt;
use crate::recording::{Label, Replay};
use crate::{Error, Options, Result, depends, files};

pub struct Responder {
    pub label: Label,
    pub identity: Digest,
    pub origin: Origin,
    pub prices: Option<Prices>,
    /// Of the scripts that a `command:` model names.
    pub scripts: Option<Digest>,
    agent: Option<Agent>,
}

pub enum Origin {
    Live(Box<Model>),
    /// It needs no key and no server.
    Recorded(Rc<Replay>),
}

/// A `command:` model in its scratch checkout.
struct Agent {
    spec: ModelSpec,
    repo: Arc<Repo>,
    tree: Tree,
    checkout: Checkout,
}

/// Where a `command:` model finds its files.
pub struct Surroundings<'a> {
    pub config: &'a Config,
    pub tree: &'a Tree,
    /// With a repository, the command runs in a scratch checkout of `tree`.
    pub repo: Option<&'a Arc<Repo>>,
    /// pcr's own inputs and outputs.
    pub own: &'a [PathBuf],
}

pub fn replay(options: &Options) -> Result<Option<Rc<Replay>>> {
    let files = |path: &PathBuf| match path.is_dir() {
        true => Tree::Disk.matching(&path.join("**/*.jsonl")).map_err(|_| {
            Error::Environment(format!(
                "{} holds no recording. Did the shards run?",
                path.display()
            ))
        }),
        false => Ok(vec![path.clone()]),
    };
    let files = options.replay.iter().map(files).collect::<Result<Vec<_>>>()?.concat();
    (!files.is_empty())
        .then(|| Replay::open(&files).map(|replay| Rc::new(replay.without_superseded())))
        .transpose()
}

impl Agent {
    fn new(spec: &ModelSpec, repo: &Arc<Repo>, tree: &Tree) -> Result<Self> {
        Ok(Self {
            checkout: Checkout::new(repo, tree, &spec.folder)?,
            spec: spec.clone(),
            repo: repo.clone(),
            tree: tree.clone(),
        })
    }

    fn spec(&self) -> ModelSpec {
        ModelSpec { folder: self.checkout.folder.clone(), ..self.spec.clone() }
    }
}

impl Responder {
    pub fn new(
        spec: Option<ModelSpec>,
        replay: Option<&Rc<Replay>>,
        around: &Surroundings,
        options: &Options,
    ) -> Result<Self> {
        // A command line or a setting may hold a key.
        let label = |spec: &ModelSpec| {
            let secrets = Secrets::of(spec);
            let settings = spec
                .settings
                .clone()
                .into_iter()
                .map(|(name, value)| (name, secrets.scrub_json(value)));
            Label { settings: settings.collect(), model: secrets.scrub(spec.name.clone()) }
        };
        let (label, table) = (spec.as_ref().map(label), &around.config.model);
        let is_listed =
            table.name.as_ref().zip(spec.as_ref()).is_none_or(|(name, spec)| *name == spec.name);
        let prices = table.prices.filter(|_| is_listed);
        if let Some(replay) = replay {
            return Ok(Self { prices, ..Self::recorded(replay.label(label)?, replay.clone()) });
        }
        let fix = "Pass `--model openai:NAME` or `--model command:PROGRAM`, or set `name` under `[model]` in pcr.toml.";
        let (spec, label) =
            spec.zip(label).ok_or_else(|| Error::Input(format!("no model is named. {fix}")))?;
        if options.max_cost.is_some()
            && prices.is_none()
            && !spec.name.starts_with("openrouter:")
            && spec.name != "echo"
        {
            let fix = "Give its `prices` in pcr.toml, as in `[model.prices]`, or its `inputCost` and `outputCost` in a promptfoo config.";
            return Err(Error::at(
                "--max-cost",
                format!("the prices of {} are unknown. {fix}", label.model),
            ));
        }
        let spec = ModelSpec { project: files::absolute(&around.config.folder), ..spec };
        // Settings that differ only in what is masked are still different settings.
        let unmasked = Label { model: label.model.clone(), settings: spec.settings.clone() };
        let (mut parts, mut agent, mut scripts) = (vec![unmasked.digest()], None, None);
        if let Some(line) = spec.provider().map_err(Error::Input)?.line() {
            let [named, all] =
                depends::of_model(&line, &spec.folder, around.config, around.tree, around.own)?;
            scripts = Some(named);
            parts.push(all);
            agent = around.repo.map(|repo| Agent::new(&spec, repo, around.tree)).transpose()?;
        }
        let model =
            Model::new(agent.as_ref().map_or(spec.clone(), Agent::spec)).map_err(Error::Input)?;
        parts.insert(1, Digest::of([model.endpoint()]));
        parts.extend(options.apart.then(|| Digest::of(["apart"])));
        Ok(Self {
            label,
            identity: Digest::of(parts),
            origin: Origin::Live(Box::new(model)),
            prices,
            scripts,
            agent,
        })
    }

    pub fn recorded(label: Label, replay: Rc<Replay>) -> Self {
        Self {
            identity: label.digest(),
            label,
            origin: Origin::Recorded(replay),
            prices: None,
            scripts: None,
            agent: None,
        }
    }

    pub fn is_agent(&self) -> bool {
        self.agent.is_some()
    }

    /// The model for a variant of the prompt, which an agent must find in its files too.
    pub fn with_files(self: &Rc<Self>, changed: &[(PathBuf, String)]) -> Result<Rc<Self>> {
        let Some(agent) = self.agent.as_ref().filter(|_| !changed.is_empty()) else {
            return Ok(self.clone());
        };
        let agent = Agent::new(&agent.spec, &agent.repo, &agent.tree)?;
        for (path, text) in changed.iter().filter_map(|(path, text)| {
            Some((agent.checkout.root.join(agent.repo.inside(path)?), text))
        }) {
            // It may be a link that leads back to the user's own file.
            let is_outside = path.canonicalize().is_ok_and(|real| {
                agent.checkout.root.canonicalize().is_ok_and(|root| !real.starts_with(root))
            });
            if !is_outside {
                files::write(&path, text.as_bytes())?;
            }
        }
        let origin = Origin::Live(Box::new(Model::new(agent.spec()).map_err(Error::Input)?));
        Ok(Rc::new(Self {
            label: self.label.clone(),
            identity: self.identity,
            origin,
            prices: self.prices,
            scripts: self.scripts,
            agent: Some(agent),
        }))
    }

    pub fn request(&self, prompt: &Prompt, case: &Case) -> Result<Request> {
        let variables = pcr_model::wants_variables(&self.label.model)
            .then(|| serde_json::json!(case.variables()).to_string());
        Ok(Request { variables, ..prompt.request(case)? })
    }

    /// Replies are checked with their keys masked, so a check for a key's leak must look for the mask.
    pub fn mask_assertions(&self, case: &mut Case) {
        let Origin::Live(model) = &self.origin else { return };
        for assertion in &mut case.assertions {
            for text in assertion.texts_mut() {
                *text = model.secrets().scrub(std::mem::take(text));
            }
        }
    }
}
