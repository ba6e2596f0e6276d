//! What is put to the test: a suite, and the prompt and model of each side.

use std::path::PathBuf;
use std::rc::Rc;

use pcr_core::case::Case;
use pcr_core::digest::Digest;
use pcr_core::plan::Side;
use pcr_model::{Model, ModelSpec, Provider};

use crate::config::Config;
use crate::prompt::Prompt;
use crate::recording::{Label, Replay};
use crate::store::ReplyKey;
use crate::{Error, Result, depends};

pub struct Subject {
    pub name: String,
    pub cases: Vec<Case>,
    pub baseline: Option<Version>,
    pub candidate: Version,
}

impl Subject {
    pub fn side(&self, side: Side) -> &Version {
        match (side, &self.baseline) {
            (Side::Baseline, Some(baseline)) => baseline,
            _ => &self.candidate,
        }
    }
}

/// One side of a subject.
pub struct Version {
    pub prompt: Prompt,
    pub model: Rc<Responder>,
    /// The digest of each case's messages. The messages are made again when a call needs them.
    pub requests: Vec<Digest>,
}

impl Version {
    pub fn key(&self, case: usize, sample: u32) -> ReplyKey {
        ReplyKey { request: Digest::of([self.model.identity, self.requests[case]]), sample }
    }
}

/// A model, with all that makes its replies its own.
pub struct Responder {
    pub label: Label,
    pub identity: Digest,
    /// Absent in a replay, which needs no key and no server.
    pub live: Option<Model>,
}

impl Responder {
    pub fn new(
        spec: Option<ModelSpec>,
        replay: Option<&Replay>,
        config: &Config,
        own: &[PathBuf],
    ) -> Result<Self> {
        let label =
            |spec: &ModelSpec| Label { model: spec.name.clone(), settings: spec.settings.clone() };
        if let Some(replay) = replay {
            let label = replay.label(spec.as_ref().map(label))?;
            return Ok(Self { identity: label.digest(), label, live: None });
        }
        let spec = spec.ok_or(Error::Input(
            "no model is named. Pass `--model openai:NAME` or `--model command:PROGRAM`, \
             or set `name` under `[model]` in pcr.toml."
                .into(),
        ))?;
        let files = match spec.provider().map_err(Error::Input)? {
            Provider::Command(line) => Some(depends::digest(line, &spec.folder, config, own)?),
            Provider::OpenAi(_) => None,
        };
        let (label, model) = (label(&spec), Model::new(spec).map_err(Error::Input)?);
        let identity =
            Digest::of([label.digest(), Digest::of([model.endpoint()])].into_iter().chain(files));
        Ok(Self { label, identity, live: Some(model) })
    }
}

/// One case of one subject. A plan numbers these across all the subjects of a job.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub subject: &'a Subject,
    pub index: usize,
}

impl<'a> Slot<'a> {
    pub fn all(subjects: &'a [Subject]) -> Vec<Self> {
        subjects
            .iter()
            .flat_map(|subject| (0..subject.cases.len()).map(move |index| Self { subject, index }))
            .collect()
    }

    pub fn case(&self) -> &'a Case {
        &self.subject.cases[self.index]
    }

    pub fn key(&self, side: Side, sample: u32) -> ReplyKey {
        self.subject.side(side).key(self.index, sample)
    }
}
