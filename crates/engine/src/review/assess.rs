//! Holds a comparison against its open changes. It calls no model and runs no command of a config.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use pcr_core::change::{Approval, Change, check_intent};
use pcr_core::demand::{GateDemand, approval_step};
use pcr_core::digest::Digest;
use pcr_core::edit::{Kind, Rating, Risk};
use pcr_core::policy::Table;
use pcr_core::result::FORMAT_VERSION;
use pcr_core::standing::{RatedPrompt, Standing, Step, highest_kind};
use pcr_core::verdict::Verdict;

use super::comparison::{Comparison, Delta};
use super::records::Records;
use super::tip::Tip;
use super::{ci, rollback, signing};
use crate::config::{BuildTable, Config, is_ci};
use crate::forge::Approver;
use crate::git::{Base, Repo, Tree};
use crate::{Options, Result, cases, judges};

pub const OPEN: &str = "pcr open \"What the edit is for, in one sentence.\"";

pub struct Review {
    pub repo: Arc<Repo>,
    pub base: Base,
    pub comparison: Comparison,
    pub records: Records,
    /// The open changes, oldest first, and apart from them the open rollbacks.
    pub changes: Vec<Change>,
    rollbacks: Vec<Change>,
    /// The rules in force: the base branch's, so that a change cannot loosen its own.
    pub table: Table,
    pub signers: Option<String>,
    /// The base branch's config as it is now.
    pub ruling: Option<Config>,
    /// Prompts that the base has listed since the fork, and that this side has changed.
    pub unlisted: Vec<String>,
    /// By name, the changed prompts that the base has touched since the fork.
    tips: HashMap<String, Tip>,
    /// In a pull request's job: who approved it there.
    pub approvers: Option<Vec<Approver>>,
}

/// The part of the comparison that one change answers for.
pub struct Scope<'a> {
    pub change: &'a Change,
    pub deltas: Vec<&'a Delta>,
    pub has_rules: bool,
}

impl Review {
    pub fn new(
        repo: &Arc<Repo>,
        base: Base,
        head: &Tree,
        config: &Path,
        lenient: bool,
    ) -> Result<Self> {
        let (fork, tip, records) =
            (Tree::at(repo, &base.fork), Tree::at(repo, &base.tip), Records::beside(config));
        let comparison = Comparison::new(&fork, head, config, lenient)?;
        let (rollbacks, changes) =
            records.open(&tip, head)?.into_iter().partition(|change| change.rollback.is_some());
        let ruling = tip
            .has(config)
            .then(|| Config::at(&tip, config).unwrap_or_else(|_| Config::rules_only(&tip, config)));
        let signers = signing::signers(ruling.as_ref().unwrap_or(&Config::absent(config)), &tip)?;
        // Before the base has a config, a first one can only ask for more, or say that there is nobody to ask.
        let table = ruling
            .as_ref()
            .map_or_else(|| comparison.new.review.first_time(), |config| config.review.clone());
        let unlisted = ruling
            .as_ref()
            .map(|ruling| comparison.unlisted(ruling, &fork, head))
            .unwrap_or_default();
        let moved = ruling.clone().filter(|_| base.tip != base.fork).map(Rc::new);
        let touched = |delta: &Delta| {
            Some((delta.name.clone(), Tip::of(delta, &comparison, moved.as_ref()?, &tip)?))
        };
        Ok(Self {
            tips: comparison.deltas.iter().filter_map(touched).collect(),
            unlisted,
            approvers: None,
            repo: repo.clone(),
            base,
            comparison,
            records,
            changes,
            rollbacks,
            table,
            signers,
            ruling,
        })
    }

    /// The head's config. What a check may read and run is the base's to say, where the keys are not
    /// the author's.
    pub fn config(&self) -> Config {
        let mut config = Config::clone(&self.comparison.new);
        if let Some(ruling) = self.ruling.as_ref().filter(|_| is_ci()) {
            (config.check, config.language) = (ruling.check.clone(), ruling.language.clone());
            let judges = self.base_judges(&Options::default());
            config.base_key_variables =
                judges.iter().chain([ruling]).flat_map(Config::key_variables).collect();
        }
        config
    }

    /// The judges that the base's cases call, each in the model's place.
    pub fn base_judges(&self, options: &Options) -> Vec<Config> {
        let (Some(ruling), tip) = (&self.ruling, Tree::at(&self.repo, &self.base.tip)) else {
            return Vec::new();
        };
        let suites = ruling.prompts.iter().filter_map(|entry| cases::load(&tip, entry).ok());
        suites.flat_map(|cases| judges::named_by(&cases, ruling, options)).collect()
    }

    pub fn rollback_of(&self, delta: &Delta) -> Option<&Change> {
        self.rollbacks.iter().find(|change| rollback::restores(self, change, delta))
    }

    /// The change with a gate of these very versions, else the newest.
    pub fn owner(&self, delta: &Delta) -> Option<usize> {
        let has_gated =
            |change: &Change| change.evidence_for(&delta.name, &delta.versions).is_some();
        self.changes.iter().rposition(has_gated).or(self.changes.len().checked_sub(1))
    }

    /// Whether the base already has this version, as after a squash.
    pub fn has_landed(&self, delta: &Delta) -> bool {
        self.tips.get(&delta.name) == Some(&Tip::HasIt)
    }

    pub fn needs_review(&self, delta: &Delta) -> bool {
        !self.has_landed(delta) && self.rollback_of(delta).is_none()
    }

    pub fn scope(&self, n: usize) -> Scope<'_> {
        let is_mine = |delta: &&Delta| self.owner(delta) == Some(n) && self.needs_review(delta);
        let has_rules = n + 1 == self.changes.len() && !self.comparison.rules.is_empty();
        Scope {
            change: &self.changes[n],
            deltas: self.comparison.deltas.iter().filter(is_mine).collect(),
            has_rules,
        }
    }

    /// The risks that set the gate's depth and the review.
    pub fn risks(&self, delta: &Delta) -> (Risk, Risk) {
        let computed = self.rating(delta).risk;
        let Some(change) = self.owner(delta).map(|n| &self.changes[n]) else {
            return (computed, computed);
        };
        change.risks(computed, !change.accepted_in(&delta.name, &delta.versions).is_empty())
    }

    /// A text that a command prints was rated by the gate, whose evidence is bound to its sources.
    pub fn rating(&self, delta: &Delta) -> Rating {
        let mut rating = delta.rating.clone();
        let evidence = self
            .owner(delta)
            .and_then(|n| self.changes[n].evidence_for(&delta.name, &delta.versions));
        if delta.is_unrated() {
            let (kind, reason) = match evidence {
                Some(evidence) => (evidence.kind, "as the gate rated what its command prints"),
                None => (
                    Kind::ChangeConstraint,
                    "files that its command reads changed; `pcr gate` rates the text",
                ),
            };
            (rating.kind, rating.risk) = (rating.kind.max(kind), rating.risk.max(kind.risk()));
            rating.reasons.push(reason.into());
        }
        if evidence.is_some_and(|evidence| !evidence.drift.is_empty()) {
            rating.raise_for_drift();
        }
        rating
    }

    /// The base's real build, so that a change cannot swap it for `true`, or else the head's.
    pub fn build<'a>(&self, delta: &'a Delta) -> Option<&'a BuildTable> {
        delta.before.iter().chain(&delta.after).find_map(|state| state.entry.build.as_ref())
    }

    pub fn risk_of(&self, scope: &Scope) -> Risk {
        let own = scope.change.rating.as_ref().map(|own| own.risk);
        scope
            .deltas
            .iter()
            .map(|delta| self.risks(delta).1)
            .chain(scope.has_rules.then_some(Risk::High))
            .chain(own)
            .max()
            .unwrap_or_default()
    }

    /// Of all that an approval vouches for. Any later edit changes it.
    pub fn subject(&self, scope: &Scope) -> Digest {
        let change = scope.change;
        let of_delta = |delta: &&Delta| {
            let accepted = change
                .accepted_in(&delta.name, &delta.versions)
                .into_iter()
                .flat_map(|one| [&one.case, &one.reason]);
            Digest::of([Digest::of([&delta.name]), delta.versions.digest(), Digest::of(accepted)])
        };
        let mut parts: Vec<_> = scope.deltas.iter().map(of_delta).collect();
        parts.sort_unstable();
        parts.extend(scope.has_rules.then_some(self.comparison.rules_digest));
        let rating = change
            .rating
            .as_ref()
            .map(|own| format!("{} {}", own.risk, own.reason.as_deref().unwrap_or_default()));
        parts.push(Digest::of(
            [&change.id, &change.intent]
                .into_iter()
                .chain(&change.authors)
                .chain(&rating)
                .chain(&change.rollback_plan),
        ));
        Digest::of(parts)
    }

    pub fn gate_step(&self, delta: &Delta, change: Option<&Change>) -> Step {
        let (row, after) = (self.table.row(self.risks(delta).0), delta.after.as_ref());
        let has_code = after.is_some_and(|state| {
            state.cases.iter().any(|case| case.runs_code() || case.target.is_some())
        });
        let demand = GateDemand {
            prompt: &delta.name,
            row,
            needs_build: row.build && has_code,
            has_build: self.build(delta).is_some(),
            is_same_text: self.rating(delta).kind == Kind::None,
        };
        let Some(change) = change else { return demand.step(None, &[], false) };
        let voided = change.evidence.iter().any(|evidence| evidence.prompt == delta.name);
        demand.step(
            change.evidence_for(&delta.name, &delta.versions),
            &change.accepted_in(&delta.name, &delta.versions),
            voided,
        )
    }

    fn steps(&self, scope: &Scope) -> Result<Vec<Step>> {
        let (change, risk) = (scope.change, self.risk_of(scope));
        let mut steps = vec![match check_intent(&change.intent) {
            Ok(()) => Step::done(format!("intent: {}", change.intent)),
            Err(problem) => Step::missing(problem.into(), OPEN),
        }];
        let lowered = change
            .rating
            .as_ref()
            .filter(|_| scope.deltas.iter().any(|delta| self.risks(delta).0 < self.risks(delta).1));
        steps.extend(lowered.map(|own| {
            Step::done(format!(
                "gated as {} risk: {}",
                own.risk,
                own.reason.as_deref().unwrap_or_default()
            ))
        }));
        steps.extend(scope.deltas.iter().map(|delta| self.gate_step(delta, Some(change))));
        if risk == Risk::None {
            return Ok(steps);
        }
        let row = self.table.row(risk);
        if row.rollback_plan {
            steps.push(match change.rollback_plan.as_deref().filter(|plan| !plan.trim().is_empty()) {
                Some(plan) => Step::done(format!("rollback plan: {plan}")),
                None => Step::missing("no rollback plan".into(), "pcr open --rollback-plan \"How to tell that it went wrong, and what to do.\""),
            });
        }
        let (subject, mut valid) = (self.subject(scope), Vec::<(&Approval, _)>::new());
        for approval in change.approvals.values().filter(|approval| approval.subject == subject) {
            match &self.signers {
                Some(signers) => valid
                    .extend(signing::signer(approval, signers)?.map(|key| (approval, Some(key)))),
                None => valid.push((approval, None)),
            }
        }
        let recorded = approval_step(change, row, &valid);
        // Anyone who can commit can write a name in the record. One person may also be in both lists.
        let is_proof = recorded.done && (row.reviewers == 0 || self.signers.is_some());
        steps.push(match &self.approvers {
            Some(approvers) if !is_proof => ci::approval_step(approvers, row.reviewers, row.notes),
            _ => recorded,
        });
        Ok(steps)
    }

    pub fn standing(&self) -> Result<Standing> {
        let Comparison { deltas, rules, .. } = &self.comparison;
        let (mut steps, mut blocked, mut pending) = (Vec::new(), Vec::new(), Vec::new());
        let rebase = format!("merge or rebase on {}, then pcr gate", self.base.name);
        for name in &self.unlisted {
            steps.push(Step::missing(
                format!(
                    "{name}: {} has put it under review since this branch left",
                    self.base.name
                ),
                &rebase,
            ));
            blocked.push(name.clone());
        }
        for delta in deltas {
            if self.has_landed(delta) {
                steps.push(Step::done(format!(
                    "{}: {} already has this version",
                    delta.name, self.base.name
                )));
            } else if self.tips.contains_key(&delta.name) {
                let text = format!(
                    "{}: the baseline is outdated, as {} has changed the prompt, its cases or its model since",
                    delta.name, self.base.name
                );
                steps.push(Step::missing(text, &rebase));
                blocked.push(delta.name.clone());
            } else if let Some(rollback) = self.rollback_of(delta) {
                steps.push(Step::done(format!(
                    "{}: restored to a text that was in service ({})",
                    delta.name, rollback.intent
                )));
            } else {
                pending.push(delta);
            }
        }
        let mut risk = deltas
            .iter()
            .filter(|delta| self.needs_review(delta))
            .map(|delta| self.risks(delta).1)
            .chain(rules.first().map(|_| Risk::High))
            .max()
            .unwrap_or_default();
        let names = |deltas: &[&Delta], has_rules: bool| {
            deltas
                .iter()
                .map(|delta| delta.name.clone())
                .chain(has_rules.then(String::new))
                .collect::<Vec<_>>()
        };
        if self.changes.is_empty() && !(pending.is_empty() && rules.is_empty()) {
            steps.push(Step::missing("no change is open".into(), OPEN));
            steps.extend(pending.iter().map(|delta| self.gate_step(delta, None)));
            blocked.extend(names(&pending, !rules.is_empty()));
        }
        for n in 0..self.changes.len() {
            let mut scope = self.scope(n);
            scope.deltas.retain(|delta| pending.iter().any(|other| other.name == delta.name));
            if scope.has_rules || !scope.deltas.is_empty() {
                let own = self.steps(&scope)?;
                if own.iter().any(|step| !step.done) {
                    blocked.extend(names(&scope.deltas, scope.has_rules));
                }
                risk = risk.max(self.risk_of(&scope));
                steps.extend(own);
            }
        }
        let prompts: Vec<_> = deltas
            .iter()
            .map(|delta| RatedPrompt { name: delta.name.clone(), rating: self.rating(delta) })
            .collect();
        Ok(Standing {
            version: FORMAT_VERSION,
            verdict: Verdict::of(!blocked.is_empty(), false),
            base: self.base.name.clone(),
            change: self.changes.last().map(|change| change.id.clone()),
            intent: self.changes.last().map(|change| change.intent.clone()),
            kind: highest_kind(&prompts, rules),
            risk,
            prompts,
            rules: rules.clone(),
            steps,
            blocked,
        })
    }
}
