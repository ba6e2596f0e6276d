//! What a risk demands of a change's gate and approvals, as steps that are done or missing.

use std::collections::HashSet;

use crate::change::{Acceptance, Approval, Change, Evidence};
use crate::policy::Row;
use crate::standing::Step;
use crate::text::count;
use crate::verdict::Verdict;

/// What a gate must have done for one prompt.
pub struct GateDemand<'a> {
    pub prompt: &'a str,
    pub row: Row,
    pub needs_build: bool,
    pub has_build: bool,
    /// Only the source of a printed prompt changed, so there was nothing to sample.
    pub is_same_text: bool,
}

pub const CONFIGURE_BUILD: &str = "in pcr.toml, give the prompt a `[prompt.build]` with the project's `command` \
                                   and the `file` that a patch goes to; then pcr gate";

impl GateDemand<'_> {
    /// `voided` says that the change has evidence for other versions of this prompt.
    pub fn step(
        &self,
        evidence: Option<&Evidence>,
        accepted: &[&Acceptance],
        voided: bool,
    ) -> Step {
        let missing =
            |what: String, next: &str| Step::missing(format!("{}: {what}", self.prompt), next);
        let Some(evidence) = evidence else {
            let what = if voided {
                "the gate's evidence is void: the prompt, its cases, its model or its baseline changed"
            } else {
                "no gate is recorded"
            };
            return missing(what.into(), "pcr gate");
        };
        let (blocking, cases) = (evidence.blocking(accepted), self.row.cases.min(evidence.suite));
        match evidence.verdict(accepted) {
            Verdict::Red if blocking.is_empty() => {
                missing("the gate is red across the suite".into(), "revise the edit, then pcr gate")
            }
            Verdict::Red => missing(
                format!("the gate is red for {}", blocking.join(", ")),
                "pcr blame, revise the edit, then pcr gate; or, if it is intended, pcr accept CASE -m REASON",
            ),
            Verdict::Undecided => missing("the gate was undecided".into(), "pcr gate"),
            Verdict::Green if self.is_same_text => {
                Step::done(format!("{}: its text is the same", self.prompt))
            }
            Verdict::Green if evidence.cases < cases || evidence.repeats < self.row.repeats => {
                let asked = format!(
                    "{} and {}",
                    count(cases, "case"),
                    count(self.row.repeats as usize, "repeat")
                );
                missing(format!("the gate was too shallow: this risk asks for {asked}"), "pcr gate")
            }
            Verdict::Green if self.needs_build && !evidence.built => missing(
                "the patches were not built with the project's own toolchain".into(),
                if self.has_build { "pcr gate" } else { CONFIGURE_BUILD },
            ),
            Verdict::Green => {
                Step::done(format!("{}: {}", self.prompt, summary(evidence, accepted)))
            }
        }
    }
}

fn summary(evidence: &Evidence, accepted: &[&Acceptance]) -> String {
    let mut parts = vec![format!(
        "green on {} of {} with {}",
        evidence.cases,
        count(evidence.suite, "case"),
        evidence.model
    )];
    parts.extend(
        evidence.pass_rate.map(|[before, after]| format!("pass rate {before}% → {after}%")),
    );
    parts.extend(evidence.built.then(|| "patches built in the project".into()));
    parts.extend(evidence.replayed.then(|| "from recorded replies".into()));
    parts.extend(
        (!evidence.unconfirmed.is_empty())
            .then(|| format!("unconfirmed: {}", evidence.unconfirmed.join(", "))),
    );
    parts.extend(evidence.drift.iter().map(|drift| format!("drift in {drift}")));
    parts.extend(
        accepted
            .iter()
            .map(|one| format!("{} regressed, accepted by {}: {}", one.case, one.by, one.reason)),
    );
    parts.join("; ")
}

/// `valid` are the approvals of the present subject, each with the key that signed it, if any.
pub fn approval_step(change: &Change, row: Row, valid: &[(&Approval, Option<String>)]) -> Step {
    let (mut people, mut keys) = (HashSet::new(), HashSet::new());
    keys.extend(
        valid
            .iter()
            .filter(|(approval, _)| row.reviewers > 0 && change.is_author(&approval.by))
            .filter_map(|(_, key)| key.as_ref()),
    );
    let counts = |(approval, _): &&(&Approval, Option<String>)| -> bool {
        (row.reviewers == 0 || !change.is_author(&approval.by))
            && (!row.notes || !approval.note.trim().is_empty())
    };
    let counted = valid.iter().filter(counts).filter(|(approval, key)| {
        people.insert(approval.by.to_lowercase()) && key.as_ref().is_none_or(|key| keys.insert(key))
    });
    let names: Vec<_> = counted.map(|(approval, _)| approval.by.as_str()).collect();
    if names.len() >= row.reviewers.max(1) {
        return Step::done(format!("approved by {}", names.join(", ")));
    }
    let mut text = match row.reviewers {
        0 => "no self-review yet".to_owned(),
        needed => format!(
            "{} of {} from others than {}",
            names.len(),
            count(needed, "approval"),
            change.authors.join(" and ")
        ),
    };
    if row.notes {
        text += "; each needs a note";
    }
    if let void @ 1.. = change.approvals.len() - valid.len() {
        text += &format!(
            "; {} void, after a later edit or for want of an allowed signature",
            count(void, "approval")
        );
    }
    let command = if row.notes { "pcr approve -m NOTE" } else { "pcr approve" };
    Step::missing(
        text,
        if row.reviewers > 0 { format!("{command}, run by a reviewer") } else { command.into() },
    )
}
