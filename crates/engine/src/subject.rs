//! What is put to the test: a suite, and the prompt and model of each side.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use pcr_check::project::Project;
use pcr_check::sandbox::Sandbox;
use pcr_core::case::Case;
use pcr_core::digest::Digest;
use pcr_core::edit::Rating;
use pcr_core::plan::Side;
use tokio::sync::OnceCell;

use crate::prompt::Prompt;
use crate::responder::Responder;
use crate::store::ReplyKey;
use crate::{Result, cases, files};

pub struct Subject {
    pub name: String,
    /// The suite, and then the earlier version of each edited case.
    pub cases: Vec<Case>,
    /// For each earlier version, the case that it became.
    pub edited: HashMap<usize, usize>,
    pub baseline: Option<Version>,
    pub candidate: Version,
    /// Builds the patches of the cases that have a target.
    pub build: Option<Rc<Build>>,
    pub about: About,
}

pub struct Build {
    pub project: Project,
    /// Made on first need.
    pub sandbox: OnceCell<Result<Sandbox, String>>,
}

/// What a report says of a subject beside its trials.
#[derive(Clone, Default)]
pub struct About {
    /// The file of its cases.
    pub suite: String,
    pub rating: Option<Rating>,
    pub left_out: Vec<String>,
    pub notes: Vec<String>,
    /// The reason for each case whose regression is intended.
    pub accepted: HashMap<String, String>,
}

/// One side of a subject.
pub struct Version {
    pub prompt: Rc<Prompt>,
    pub model: Rc<Responder>,
    /// For each case. None where the prompt cannot be filled from any version of it.
    pub requests: Vec<Option<Asked>>,
}

/// The messages are made again when a call needs them, so that memory stays small.
#[derive(Clone, Copy)]
pub struct Asked {
    /// The case whose fields fill the prompt.
    pub input: usize,
    pub digest: Digest,
}

/// The prompt and model of one side.
pub type Pairing = (Rc<Prompt>, Rc<Responder>);

impl Subject {
    /// Every request is made once here, so that a fault in the last case costs no call.
    ///
    /// `earlier` are the earlier versions of edited cases. The baseline need not be able to ask
    /// the cases for which `is_new` holds.
    pub fn new(
        name: String,
        (mut cases, earlier): (Vec<Case>, Vec<Case>),
        baseline: Option<Pairing>,
        candidate: Pairing,
        is_new: impl Fn(&Case) -> bool,
    ) -> Result<Self> {
        let positions: HashMap<_, _> =
            cases.iter().enumerate().map(|(n, case)| (case.id.as_str(), n)).collect();
        let earlier: Vec<_> = earlier
            .into_iter()
            .filter_map(|case| Some((*positions.get(case.id.as_str())?, case)))
            .collect();
        let (suite, mut edited, mut twins) = (cases.len(), HashMap::new(), HashMap::new());
        for (position, case) in earlier {
            edited.insert(cases.len(), position);
            twins.extend([(cases.len(), position), (position, cases.len())]);
            cases.push(case);
        }
        // A placeholder may have been renamed together with the cases' field.
        let version = |(prompt, model): Pairing, may_fail: &dyn Fn(usize) -> bool| {
            let ask = |input: usize| {
                model
                    .request(&prompt, &cases[input])
                    .map(|request| Asked { input, digest: request.digest() })
            };
            let request = |n: usize| match ask(n) {
                Err(_) if may_fail(n) => Ok(twins.get(&n).and_then(|&twin| ask(twin).ok())),
                asked => asked.map(Some),
            };
            Ok(Version {
                requests: (0..cases.len()).map(request).collect::<Result<_>>()?,
                prompt,
                model,
            })
        };
        let baseline = baseline
            .map(|side| version(side, &|n| twins.contains_key(&n) || is_new(&cases[n])))
            .transpose()?;
        let mut candidate: Version = version(candidate, &|n| n >= suite)?;
        // Text that all cases inherit is part of the prompt, so the candidate never gets the old one.
        let inherited = |n: usize| cases[n].promptfoo.as_ref().map(|extras| extras.inherited);
        for (&old, &new) in edited.iter().filter(|(old, new)| inherited(**old) != inherited(**new))
        {
            candidate.requests[old] = candidate.requests[new];
        }

        cases.iter_mut().for_each(|case| candidate.model.mask_assertions(case));
        Ok(Self { name, cases, edited, baseline, candidate, build: None, about: About::default() })
    }

    /// Says where the cases come from, and refuses a misspelt check that no prompt uses as a variable.
    pub fn of_suite(mut self, suite: &Path) -> Result<Self> {
        let is_variable = |name: &str| {
            self.baseline.iter().chain([&self.candidate]).any(|side| side.prompt.uses(name))
        };
        cases::refuse_near_misses(
            &self.cases[..self.cases.len() - self.edited.len()],
            is_variable,
        )?;
        if is_variable("threshold") {
            self.cases
                .iter_mut()
                .filter(|case| case.promptfoo.is_none())
                .for_each(|case| case.threshold = None);
        }
        if self.cases.iter().all(|case| case.id == "starter") {
            self.about.notes.push(
                "the suite has only the case that `pcr init` wrote, which guards nothing".into(),
            );
        }
        self.about.suite = files::absolute(suite).display().to_string();
        Ok(self)
    }

    /// The candidate on some of the cases, if there are any.
    pub fn part(&self, keep: impl Fn(usize) -> bool) -> Option<Self> {
        let cases: Vec<_> = (0..self.cases.len())
            .filter(|&case| keep(case))
            .map(|case| self.cases[case].clone())
            .collect();
        let side = (self.candidate.prompt.clone(), self.candidate.model.clone());
        let part = Self::new(self.name.clone(), (cases, Vec::new()), None, side, |_| false)
            .ok()
            .filter(|part| !part.cases.is_empty())?;
        Some(Self { build: self.build.clone(), about: self.about.clone(), ..part })
    }

    pub fn side(&self, side: Side) -> &Version {
        match (side, &self.baseline) {
            (Side::Baseline, Some(baseline)) => baseline,
            _ => &self.candidate,
        }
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

    pub fn has_baseline(&self) -> bool {
        self.subject
            .baseline
            .as_ref()
            .is_some_and(|baseline| baseline.requests[self.index].is_some())
    }

    /// The case that this one became, if it is an earlier version.
    pub fn successor(&self) -> Option<Self> {
        self.subject.edited.get(&self.index).map(|&index| Self { index, ..*self })
    }

    pub fn asked(&self, side: Side) -> Asked {
        self.subject.side(side).requests[self.index]
            .expect("no plan draws from a side that cannot ask the case")
    }

    pub fn key(&self, side: Side, sample: u32) -> ReplyKey {
        ReplyKey::new(self.subject.side(side).model.identity, self.asked(side).digest, sample)
    }
}
