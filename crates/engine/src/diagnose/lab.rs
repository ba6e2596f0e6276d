//! Runs probes through the scheduler, on variants of a subject's candidate prompt.

use std::collections::HashMap;
use std::rc::Rc;

use pcr_core::case::Case;
use pcr_core::edit::{Piece, Variants};
use pcr_core::plan::{Batch, Draw, Side};
use pcr_core::probe::{Probe, Variant};
use pcr_core::reply::Reply;

use crate::bench::Bench;
use crate::schedule::Scheduler;
use crate::subject::{Pairing, Slot, Subject};
use crate::{Event, Result, files};

pub struct Lab<'a> {
    subject: &'a Subject,
    bench: &'a Bench,
    events: &'a dyn Fn(Event),
    /// One for each of the prompt's messages and included files.
    sections: Vec<Variants>,
    made: HashMap<Variant, Pairing>,
}

impl<'a> Lab<'a> {
    pub fn new(
        subject: &'a Subject,
        sections: Vec<Variants>,
        bench: &'a Bench,
        events: &'a dyn Fn(Event),
    ) -> Self {
        Self { subject, bench, events, sections, made: HashMap::new() }
    }

    pub fn pieces(&self) -> Vec<Piece> {
        self.sections.iter().flat_map(|section| section.pieces.clone()).collect()
    }

    /// The file that holds piece `n`, where the piece's line is that file's.
    pub fn file(&self, n: usize) -> Option<String> {
        let files = self.subject.candidate.prompt.section_files().into_iter().zip(&self.sections);
        let file = files.flat_map(|(file, section)| vec![file; section.pieces.len()]).nth(n)??;
        Some(file.strip_prefix(files::absolute("".as_ref())).unwrap_or(&file).display().to_string())
    }

    pub fn texts(&self, mut variant: &[bool]) -> Vec<String> {
        let text = |section: &Variants| {
            section.text(
                variant.split_off(..section.pieces.len()).expect("a variant covers every piece"),
            )
        };
        self.sections.iter().map(text).collect()
    }

    fn pairing(&mut self, variant: &Variant) -> Result<Pairing> {
        if let Some(made) = self.made.get(variant) {
            return Ok(made.clone());
        }
        let candidate = &self.subject.candidate;
        let (prompt, files) = candidate.prompt.with_sections(self.texts(variant))?;
        let pairing = (Rc::new(prompt), candidate.model.with_files(&files)?);
        Ok(self.made.entry(variant.clone()).or_insert(pairing).clone())
    }

    /// Each probe's `case` is an index into `cases`.
    pub fn run(&mut self, cases: &[Case], probes: &[Probe]) -> Result<Vec<bool>, String> {
        self.observe(cases, probes, |passed, _| passed)
    }

    /// Gives what `read` makes of each probe, from whether it passed and its reply.
    pub fn observe<T>(
        &mut self,
        cases: &[Case],
        probes: &[Probe],
        read: impl Fn(bool, &dyn Fn() -> Option<Reply>) -> T,
    ) -> Result<Vec<T>, String> {
        if !self.subject.candidate.model.is_agent() {
            return self.batch(cases, probes, &read);
        }
        // Each variant then has a copy of the repository, so only a few exist at once.
        let runs: Vec<_> = probes.chunk_by(|a, b| a.variant == b.variant).collect();
        let mut all = Vec::new();
        for few in runs.chunks(self.bench.concurrency) {
            self.made.retain(|variant, _| few.iter().any(|run| run[0].variant == *variant));
            all.extend(self.batch(cases, &few.concat(), &read)?);
        }
        Ok(all)
    }

    fn batch<T>(
        &mut self,
        cases: &[Case],
        probes: &[Probe],
        read: &impl Fn(bool, &dyn Fn() -> Option<Reply>) -> T,
    ) -> Result<Vec<T>, String> {
        let subject = |probe: &Probe| {
            let cases = (vec![cases[probe.case].clone()], Vec::new());
            let subject = Subject::new(
                self.subject.name.clone(),
                cases,
                None,
                self.pairing(&probe.variant)?,
                |_| false,
            )?;
            Ok(Subject { build: self.subject.build.clone(), ..subject })
        };
        let subjects = probes
            .iter()
            .map(subject)
            .collect::<Result<Vec<_>>>()
            .map_err(|error| format!("a variant cannot be rendered: {error}"))?;
        let slots = Slot::all(&subjects);
        let scheduler = Scheduler::new(self.bench, &slots, self.events);
        let batch = scheduler
            .carry_out(|| Batch::new(probes.iter().map(|probe| probe.sample).collect()))
            .map_err(|error| error.to_string())?;
        let result = |(case, passed): (usize, &Option<bool>)| {
            let passed = passed.ok_or_else(|| scheduler.notes(case).cause())?;
            Ok(read(passed, &|| {
                scheduler.reply(Draw { case, side: Side::Candidate, sample: probes[case].sample })
            }))
        };
        batch.passes.iter().enumerate().map(result).collect()
    }
}
