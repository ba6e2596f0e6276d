//! What differs between two versions of a repository, prompt by prompt.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use pcr_core::case::Case;
use pcr_core::change::Versions;
use pcr_core::digest::Digest;
use pcr_core::edit::{Rating, Risk, rate};
use pcr_core::text::list;

use super::signing;
use super::state::State;
use crate::config::{Config, PromptTable};
use crate::files::{MAX_CONFIG_MIB, MAX_PROMPT_MIB};
use crate::git::{Repo, Tree};
use crate::{Options, Result};

/// A prompt that differs in a way that needs a change request.
pub struct Delta {
    pub name: String,
    pub before: Option<State>,
    /// Absent if the prompt is gone.
    pub after: Option<State>,
    pub versions: Versions,
    pub rating: Rating,
    /// The earlier versions of the cases that were edited.
    pub edited: Vec<Case>,
    /// No case was edited or removed.
    pub keeps_its_cases: bool,
    /// What changed beside the text.
    facts: Vec<String>,
}

pub struct Comparison {
    /// The base's config, if it has one that can be read, and the head's.
    pub old: Option<Rc<Config>>,
    pub new: Rc<Config>,
    pub deltas: Vec<Delta>,
    /// Edits that ease later reviews, and the digest of what they come to.
    pub rules: Vec<String>,
    pub rules_digest: Digest,
}

/// Which of `others` is `entry` in another version: it has its name or, if `own`, the config of
/// `entry`, has no prompt of the other's name, its place or its suite.
pub fn counterpart(entry: &PromptTable, others: &[&PromptTable], own: &Config) -> Option<usize> {
    let is_free = |other: &PromptTable| own.prompts.iter().all(|listed| listed.name != other.name);
    let same_place = |other: &PromptTable| {
        (&other.file, &other.key, &other.command) == (&entry.file, &entry.key, &entry.command)
    };
    let find = |test: &dyn Fn(&PromptTable) -> bool| others.iter().position(|other| test(other));
    find(&|other| other.name == entry.name)
        .or_else(|| find(&|other| is_free(other) && same_place(other)))
        .or_else(|| find(&|other| is_free(other) && other.cases == entry.cases))
}

impl Comparison {
    /// The prompts under review are those of both configs. With `lenient`, one that can be read on
    /// neither side is passed over until it is edited: it should not stop every commit.
    pub fn new(base: &Tree, head: &Tree, path: &Path, lenient: bool) -> Result<Self> {
        let old = Config::at(base, path).ok().map(Rc::new);
        let new =
            Rc::new(if head.has(path) { Config::at(head, path)? } else { Config::absent(path) });
        let mut unpaired: Vec<_> = old.iter().flat_map(|old| &old.prompts).collect();
        let (mut deltas, mut rules) = (Vec::new(), Vec::new());
        for entry in &new.prompts {
            let earlier = counterpart(entry, &unpaired, &new).map(|at| unpaired.remove(at));
            if earlier
                .is_some_and(|earlier| earlier.build.is_some() && earlier.build != entry.build)
            {
                rules.push(format!("the real build of `{}` was changed", entry.name));
            }
            // A text that is listed for the first time may already be in service.
            let model_source = old.as_ref().filter(|old| {
                earlier.is_some() || old.model.name.is_some() && !old.prompts.is_empty()
            });
            let before =
                State::load(earlier.unwrap_or(entry), model_source.unwrap_or(&new), base).ok();
            let content = |tree: &Tree| tree.read(entry.file.as_ref()?, MAX_PROMPT_MIB).ok();
            let is_untouched = || content(base) == content(head);
            match State::load(entry, &new, head) {
                Err(_) if lenient && before.is_none() && earlier.is_some() && is_untouched() => {}
                after => deltas.extend(Delta::new(&entry.name, before, Some(after?))?),
            }
        }
        for (entry, old) in unpaired.into_iter().zip(old.iter().cycle()) {
            rules.push(format!("the prompt `{}` was dropped from {}", entry.name, path.display()));
            let after =
                State::load(entry, if new.model.name.is_some() { &new } else { old }, head).ok();
            deltas.extend(
                Delta::new(&entry.name, State::load(entry, old, base).ok(), after)
                    .unwrap_or_default(),
            );
        }
        let signers = signing::signers(&new, head).unwrap_or_default();
        if old.is_none()
            && base.has(path)
            && head.read(path, MAX_CONFIG_MIB).ok() != base.read(path, MAX_CONFIG_MIB).ok()
        {
            rules.push(format!(
                "the base's {} cannot be read, so what was eased is unknown",
                path.display()
            ));
        }
        let checking = |config: &Config| format!("{:?} {:?}", config.check, config.language);
        if let Some(old) = &old {
            let eased = [
                (new.review.is_looser_than(&old.review), "the decision table was loosened"),
                (checking(&new) != checking(old), "`[check]` or `[language]` was changed"),
                (new.base != old.base, "the base branch was changed"),
                (
                    signing::signers(old, base)?
                        .is_some_and(|listed| Some(&listed) != signers.as_ref()),
                    "the allowed signers were changed",
                ),
            ];
            rules.extend(
                eased.into_iter().filter(|(is_so, _)| *is_so).map(|(_, rule)| rule.to_owned()),
            );
        }
        let builds: Vec<_> = new
            .prompts
            .iter()
            .filter_map(|entry| entry.build.as_ref())
            .map(|build| [&build.command, &build.file])
            .collect();
        let outcome = serde_json::json!([
            new.review.demands(),
            new.base,
            signers,
            builds,
            checking(&new),
            rules.len()
        ]);
        Ok(Self { old, new, deltas, rules, rules_digest: Digest::of([outcome.to_string()]) })
    }

    /// The prompts of `ruling` that neither side lists, but whose text or model differs between them.
    pub fn unlisted(&self, ruling: &Config, base: &Tree, head: &Tree) -> Vec<String> {
        let listed: Vec<_> =
            self.old.iter().chain([&self.new]).flat_map(|config| &config.prompts).collect();
        let is_new = |entry: &&PromptTable| {
            listed.iter().all(|other| {
                other.name != entry.name && (&other.file, &other.key) != (&entry.file, &entry.key)
            })
        };
        let model = |config: &Config| config.model(&Options::default()).ok();
        let model_changed = self.old.as_ref().is_some_and(|old| model(old) != model(&self.new));
        let text = |entry, tree| {
            State::load(entry, &Rc::new(Config::absent(&ruling.path)), tree)
                .ok()
                .map(|state| state.prompt_digest)
        };
        let changed = ruling
            .prompts
            .iter()
            .filter(is_new)
            .filter(|entry| model_changed || text(entry, base) != text(entry, head));
        changed.map(|entry| entry.name.clone()).collect()
    }

    /// Runs the commands that print prompts, so that their text can be rated.
    pub fn print(&mut self, repo: &Repo, withheld: &[String]) -> Result<()> {
        for delta in self.deltas.iter_mut().filter(|delta| delta.is_unrated()) {
            delta
                .before
                .iter_mut()
                .chain(&mut delta.after)
                .try_for_each(|state| state.print(repo, withheld))?;
            delta.rate();
        }
        Ok(())
    }
}

impl Delta {
    fn new(
        name: &str,
        mut before: Option<State>,
        mut after: Option<State>,
    ) -> Result<Option<Self>> {
        let Some(new) =
            after.as_mut().filter(|new| before.as_ref().is_none_or(|old| !old.is_same_as(new)))
        else {
            return Ok(None);
        };
        if let Err(error) = new.parse_cases() {
            // A suite that was already broken in this way should not stop every commit.
            let is_as_before = |old: &mut State| {
                old.asks_alike(new)
                    && old.parse_cases().is_err_and(|was| was.to_string() == error.to_string())
            };
            return if before.as_mut().is_some_and(is_as_before) { Ok(None) } else { Err(error) };
        }
        let (mut facts, mut edited, mut keeps_its_cases) = (Vec::new(), Vec::new(), true);
        if let Some(old) = &mut before {
            // A suite that was broken or missing guarded nothing.
            let _ = old.parse_cases();
            let now: HashMap<_, _> =
                new.cases.iter().map(|case| &case.id).zip(new.case_digests(&new.cases)).collect();
            let was = old.cases.iter().zip(new.case_digests(&old.cases));
            edited.extend(
                was.filter(|(case, digest)| now.get(&case.id).is_some_and(|new| new != digest))
                    .map(|(case, _)| case.clone()),
            );
            let removed: Vec<_> = old
                .cases
                .iter()
                .filter(|case| !now.contains_key(&case.id))
                .map(|case| case.id.as_str())
                .collect();
            let ids: Vec<_> = edited.iter().map(|case| case.id.as_str()).collect();
            facts.extend(
                (old.model_digest != new.model_digest)
                    .then(|| model_change(&old.config, &new.config)),
            );
            facts.extend(
                (!removed.is_empty()).then(|| format!("cases were removed: {}", list(&removed))),
            );
            facts.extend((!ids.is_empty()).then(|| format!("cases were edited: {}", list(&ids))));
            keeps_its_cases = removed.is_empty() && ids.is_empty();
            if facts.is_empty() && old.asks_alike(new) {
                return Ok(None);
            }
        } else {
            facts.push("it is a new prompt".into());
        }
        let versions = Versions {
            before: before.as_ref().map(State::fingerprint),
            after: Some(new.fingerprint()),
        };
        let mut delta = Self {
            name: name.into(),
            before,
            after,
            versions,
            rating: Rating::default(),
            edited,
            keeps_its_cases,
            facts,
        };
        delta.rate();
        Ok(Some(delta))
    }

    pub fn after(&self) -> &State {
        self.after.as_ref().expect("a prompt that is gone has no delta")
    }

    /// Whether its text comes from a command that has not been run.
    pub fn is_unrated(&self) -> bool {
        self.before.iter().chain(&self.after).any(|state| state.prompt.is_none())
    }

    fn rate(&mut self) {
        let [old, new] = [&self.before, &self.after]
            .map(|state| state.as_ref().and_then(|state| state.prompt.as_ref()));
        self.rating = Rating::default();
        if let Some((old, new)) = old.zip(new) {
            self.rating = rate(&old.text(), &new.text());
            if old.template != new.template && new.text().contains('{') {
                self.rating.add_fact(format!(
                    "it is read as a {} template, not as {}",
                    new.template, old.template
                ));
            }
        }
        self.facts.iter().for_each(|fact| self.rating.add_fact(fact.clone()));
    }

    /// Whether a case is new to the suite.
    pub fn newness(&self) -> impl Fn(&Case) -> bool + '_ {
        let known: HashSet<_> = self
            .before
            .iter()
            .flat_map(|state| &state.cases)
            .map(|case| case.id.as_str())
            .collect();
        move |case| !known.contains(case.id.as_str())
    }

    pub fn only_its_source_changed(&self) -> bool {
        !self.is_unrated() && self.rating.risk == Risk::None
    }
}

fn model_change(old: &Config, new: &Config) -> String {
    match (&old.model.name, &new.model.name) {
        (Some(was), Some(is)) if was != is => format!("the model changed from {was} to {is}"),
        _ => "the model's settings, address or files changed".into(),
    }
}
