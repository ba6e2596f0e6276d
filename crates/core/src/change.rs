//! The record of a change, as it is committed in `.pcr/changes/`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::edit::{Kind, Risk};
use crate::verdict::Verdict;

pub const FORMAT_VERSION: u32 = 1;

const MAX_INTENT_CHARS: usize = 300;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Change {
    /// The file's name without its ending.
    #[serde(skip)]
    pub id: String,
    pub version: u32,
    pub intent: String,
    pub opened: String,
    /// Where it was last worked on. A branch that is stacked on that one leaves the record alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Whoever opened it or wrote the edit. None of them is a second person.
    pub authors: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollback_plan: Option<String>,
    /// Cases that any gate of this change found regressed. Later gates run them first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub once_regressed: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rating: Option<OwnRating>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollback: Option<Rollback>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<Acceptance>,
    /// Each person's latest, under their address in lower case.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub approvals: BTreeMap<String, Approval>,
}

/// The author's own rating. It can lower the computed one only with a reason.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OwnRating {
    pub risk: Risk,
    /// The computed risk that the reason is about. It does not hold for a riskier edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Risk>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rollback {
    /// The change that is undone.
    pub of: String,
    /// A commit in which the restored text was in service.
    pub to: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// A prompt at one version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub prompt: Digest,
    pub model: Digest,
    pub suite: Digest,
}

/// The two versions that evidence, an acceptance or an approval is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Fingerprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Fingerprint>,
}

impl Versions {
    pub fn digest(&self) -> Digest {
        let side = |side: Option<Fingerprint>| {
            Digest::of(side.into_iter().flat_map(|f| [f.prompt, f.model, f.suite]))
        };
        Digest::of([side(self.before), side(self.after)])
    }
}

/// What a gate found for one prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub prompt: String,
    /// The baseline's commit.
    pub base: String,
    pub kind: Kind,
    pub risk: Risk,
    pub model: String,
    /// Cases that were run, and that the suite has.
    pub cases: usize,
    pub suite: usize,
    pub repeats: u32,
    pub built: bool,
    pub replayed: bool,
    /// Pass rates before and after, in percent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass_rate: Option<[u8; 2]>,
    /// Cases that block unless they are accepted.
    pub regressed: Vec<String>,
    pub unconfirmed: Vec<String>,
    /// Each drift in a line, and the cases in which any shows.
    pub drift: Vec<String>,
    pub drifted: Vec<String>,
    /// The rest of the suite was shown worse as well.
    pub worse_overall: bool,
    pub incomplete: bool,
    #[serde(flatten)]
    pub versions: Versions,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Acceptance {
    pub prompt: String,
    pub case: String,
    pub reason: String,
    pub by: String,
    /// Of the [`Versions`] in which the regression was intended.
    pub versions: Digest,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Approval {
    pub by: String,
    pub date: String,
    pub risk: Risk,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
    /// Of everything that was approved.
    pub subject: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

impl Approval {
    pub fn signed_text(&self) -> String {
        format!("{}\n{}\n{}\n", self.subject, self.by, self.note)
    }
}

impl Change {
    pub fn evidence_for(&self, prompt: &str, versions: &Versions) -> Option<&Evidence> {
        self.evidence
            .iter()
            .find(|evidence| evidence.prompt == prompt && evidence.versions == *versions)
    }

    pub fn accepted_in(&self, prompt: &str, versions: &Versions) -> Vec<&Acceptance> {
        let versions = versions.digest();
        self.accepted
            .iter()
            .filter(|accepted| accepted.prompt == prompt && accepted.versions == versions)
            .collect()
    }

    pub fn is_author(&self, person: &str) -> bool {
        self.authors.iter().any(|author| author.eq_ignore_ascii_case(person))
    }

    /// The risks that set the gate's depth and the review. Lowering a rating never eases the review.
    pub fn risks(&self, computed: Risk, has_accepted: bool) -> (Risk, Risk) {
        let floor = if has_accepted { Risk::High } else { Risk::None };
        let is_excused =
            |own: &OwnRating| own.reason.is_some() && own.from.is_none_or(|from| computed <= from);
        let own = self.rating.as_ref().filter(|own| own.risk > computed || is_excused(own));
        let gate = own.map_or(computed, |own| own.risk).max(floor);
        (gate, gate.max(computed))
    }
}

impl Evidence {
    pub fn blocking<'a>(&'a self, accepted: &[&Acceptance]) -> Vec<&'a str> {
        self.regressed
            .iter()
            .filter(|id| accepted.iter().all(|one| one.case != **id))
            .map(String::as_str)
            .collect()
    }

    pub fn found_harm(&self) -> bool {
        self.worse_overall || !self.regressed.is_empty()
    }

    /// A run that was cut short says less than one that finished.
    pub fn gives_way_to(&self, later: &Self) -> bool {
        self != later && (!later.incomplete || !later.regressed.is_empty() || self.incomplete)
    }

    pub fn verdict(&self, accepted: &[&Acceptance]) -> Verdict {
        Verdict::of(self.worse_overall || !self.blocking(accepted).is_empty(), self.incomplete)
    }
}

/// An intent that needs two sentences is two changes.
pub fn check_intent(intent: &str) -> Result<(), &'static str> {
    if !intent.contains(char::is_alphanumeric) {
        Err("the intent is empty. Say in one sentence what the edit is for.")
    } else if intent.trim().contains('\n') || crate::edit::sentence_count(intent.trim()) > 1 {
        Err("the intent has more than one sentence. Keep one, or make two changes.")
    } else if intent.chars().count() > MAX_INTENT_CHARS {
        Err("the intent is over 300 characters. Shorten it.")
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_intent_is_one_sentence() {
        for one in [
            "Shorter replies",
            "Use v2.5, e.g. For JSON.",
            "Fix `a. B` in fixer.txt!",
            "缩短回复。",
        ] {
            assert_eq!(check_intent(one), Ok(()), "{one}");
        }
        for other in [
            "",
            " . ",
            "Be brief. Be kind.",
            "Be brief. also be kind",
            "One\nTwo",
            "缩短回复。保持礼貌。",
        ] {
            assert!(check_intent(other).is_err(), "{other}");
        }
    }
}
