//! What the base branch has done to a changed prompt since the fork.

use std::rc::Rc;

use super::comparison::{Comparison, Delta, counterpart};
use super::state::State;
use crate::config::Config;
use crate::git::Tree;

#[derive(Clone, Copy, PartialEq)]
pub enum Tip {
    /// It has this very version, as after a squash.
    HasIt,
    /// It has changed the prompt, its cases or its model in another way.
    Moved,
}

impl Tip {
    /// None if the baseline still holds. `ruling` is the config in `tree`, the base's tip.
    pub fn of(
        delta: &Delta,
        comparison: &Comparison,
        ruling: &Rc<Config>,
        tree: &Tree,
    ) -> Option<Self> {
        let (after, old) = (delta.after(), comparison.old.as_ref());
        let known = &delta.before.as_ref().unwrap_or(after).entry;
        let listed: Vec<_> = ruling.prompts.iter().collect();
        let Some(at) = counterpart(known, &listed, old.unwrap_or(&comparison.new)) else {
            // Once merged, a prompt that the base does not list gets the base's model.
            let model =
                |config| Some(State::load(&after.entry, config, &after.tree).ok()?.model_digest);
            let now = model(ruling)?;
            return (now != model(old?)? && now != after.model_digest).then_some(Self::Moved);
        };
        let mut state = State::load(listed[at], ruling, tree).ok()?;
        let _ = state.parse_cases();
        match Some(state.fingerprint()) {
            now if now == delta.versions.after => Some(Self::HasIt),
            now => (now != delta.versions.before).then_some(Self::Moved),
        }
    }
}
