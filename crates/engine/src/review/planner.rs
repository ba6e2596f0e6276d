//! Turns a changed prompt into a subject, as deep as its risk asks.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use pcr_core::case::Case;
use pcr_core::edit::Risk;
use pcr_core::select::Selection;
use pcr_core::text::count;

use super::assess::Review;
use super::comparison::Delta;
use super::evidence;
use super::state::State;
use crate::config::{Config, is_ci};
use crate::git::Tree;
use crate::recording::Replay;
use crate::responder::{Responder, Surroundings};
use crate::store::Store;
use crate::subject::Subject;
use crate::{Options, Result, cases, diagnose, files, project};

pub struct Planner<'a> {
    pub review: &'a Review,
    pub options: &'a Options,
    pub config: &'a Config,
    pub replay: Option<&'a Rc<Replay>>,
    pub store: &'a Store,
}

impl Planner<'_> {
    pub fn subject(&self, delta: &Delta, cases: Vec<Case>, depth: Risk) -> Result<Subject> {
        let (review, suite) = (self.review, &delta.after().entry.cases);
        let (guards_edit, notes) = diagnose::recall(
            self.store,
            &files::absolute(suite).display().to_string(),
            &delta.rating,
        )?;
        let red = evidence::of_harm(review, self.store, delta)?;
        let depth = red.as_ref().map_or(depth, |red| depth.max(red.risk));
        let (row, is_new) = (review.table.row(depth), delta.newness());
        let is_full = self.options.full || red.as_ref().is_some_and(|red| red.cases >= red.suite);
        let wanted = if is_full { usize::MAX } else { row.cases };
        let once_regressed =
            if cases.len() > wanted { self.once_regressed(&delta.name)? } else { BTreeSet::new() };
        let selection = Selection {
            count: wanted,
            all_guards: depth >= Risk::Medium,
            rating: &delta.rating,
            guards_edit: &guards_edit,
            once_regressed: &once_regressed,
            is_new: &is_new,
        };
        let mut picks = selection.pick(&cases).into_iter();
        let (mut picked, left_out): (Vec<_>, Vec<_>) =
            cases.into_iter().partition(|_| picks.next() == Some(true));

        let (build, mut edited) = (review.build(delta), delta.edited.clone());
        picked.iter_mut().chain(&mut edited).for_each(|case| {
            case.target = build.and_then(|build| cases::target(&build.file, case))
        });
        let side = |state: &State| {
            Ok((
                state.prompt.clone().expect("its command has run"),
                Rc::new(self.responder(state)?),
            ))
        };
        let (size, baseline) = (picked.len(), delta.before.as_ref().map(side).transpose()?);
        let mut subject = Subject::new(
            delta.name.clone(),
            (picked, edited),
            baseline,
            side(delta.after())?,
            &is_new,
        )?
        .of_suite(suite)?;
        project::attach(
            &mut subject,
            build,
            row.build || self.options.build || red.is_some_and(|red| red.built),
            self.config,
            self.options,
            &self.own(),
        )?;

        let about = &mut subject.about;
        about.rating = Some(delta.rating.clone());
        about.notes.extend(notes);
        about.notes.extend(self.config.notes_on(&delta.after().entry));
        about.left_out = left_out.into_iter().map(|case| case.id).collect();
        if size < row.cases && row.cases != usize::MAX && size == delta.after().cases.len() {
            about.notes.push(format!(
                "the suite is short: it has {}, and {depth} risk asks for {}",
                count(size, "case"),
                row.cases
            ));
        }
        if let Some(change) = review.owner(delta).map(|n| &review.changes[n]) {
            let accepted = change.accepted_in(&delta.name, &delta.versions);
            about.accepted =
                accepted.iter().map(|one| (one.case.clone(), one.reason.clone())).collect();
            about.notes.extend(
                (depth != delta.rating.risk).then(|| format!("it is gated as {depth} risk")),
            );
        }
        Ok(subject)
    }

    /// From the committed records, and from this machine's gates of edits that were given up.
    fn once_regressed(&self, prompt: &str) -> Result<BTreeSet<String>> {
        let records = &self.review.records;
        let changes = records
            .ids(&Tree::Disk)
            .into_iter()
            .filter_map(|id| records.read(&Tree::Disk, &id).ok());
        let recorded = changes
            .flat_map(|change| change.once_regressed)
            .filter_map(|entry| Some(entry.strip_prefix(prompt)?.strip_prefix('/')?.to_owned()));
        Ok(recorded
            .chain(self.store.evidence(prompt)?.into_iter().flat_map(|evidence| evidence.regressed))
            .collect())
    }

    fn own(&self) -> Vec<PathBuf> {
        let configs = self.review.comparison.old.as_deref().into_iter().chain([self.config]);
        configs.flat_map(Config::inputs).chain(self.options.record.clone()).collect()
    }

    fn responder(&self, state: &State) -> Result<Responder> {
        let config = if state.config.model.name.is_some() { &state.config } else { self.config };
        let mut spec = config.model(self.options)?;
        if let Some(spec) = spec.as_mut().filter(|_| is_ci()) {
            let ruling = Rc::new(self.review.ruling.clone().unwrap_or_default());
            let mut named =
                ruling.prompts.iter().map(|entry| ruling.for_prompt(entry)).chain([ruling.clone()]);
            spec.key_variables.extend(self.config.key_variables());
            spec.keyless |=
                named.all(|named| named.endpoint(self.options) != config.endpoint(self.options));
        }
        let around = Surroundings {
            config,
            tree: &state.tree,
            repo: Some(&self.review.repo),
            own: &self.own(),
        };
        Responder::new(spec, self.replay, &around, self.options)
    }
}
