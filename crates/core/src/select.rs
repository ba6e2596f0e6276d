//! Picks the cases of a gate that does not run them all.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use crate::case::Case;
use crate::digest::Digest;
use crate::edit::{Rating, content_words};

pub struct Selection<'a> {
    pub count: usize,
    /// Every case that guards a constraint or once regressed is run, even past `count`.
    pub all_guards: bool,
    pub rating: &'a Rating,
    /// Cases that `coverage` found to guard an edited instruction.
    pub guards_edit: &'a BTreeSet<String>,
    pub once_regressed: &'a BTreeSet<String>,
    pub is_new: &'a dyn Fn(&Case) -> bool,
}

impl Selection<'_> {
    /// Whether each case is run. The order of the suite does not matter, and ties are broken alike
    /// in every gate, so that the baseline's stored replies are used again.
    pub fn pick(&self, cases: &[Case]) -> Vec<bool> {
        if cases.len() <= self.count {
            return vec![true; cases.len()];
        }
        let excerpts =
            self.rating.edits.iter().flat_map(|edit| edit.before.iter().chain(&edit.after));
        let edited: BTreeSet<_> =
            excerpts.flat_map(|excerpt| content_words(&excerpt.text)).collect();
        let shared = |text: &str| {
            content_words(text)
                .into_iter()
                .filter(|word| edited.contains(word))
                .collect::<BTreeSet<_>>()
        };
        let mentions: Vec<BTreeSet<_>> = cases
            .iter()
            .map(|case| case.fields.values().flat_map(|field| shared(field.as_str())).collect())
            .collect();
        let mut frequency = HashMap::new();
        mentions.iter().flatten().for_each(|word| *frequency.entry(word).or_insert(0) += 1);

        let guards =
            |case: &Case| case.text("constraint").is_some_and(|text| !text.trim().is_empty());
        let priority = |n: usize| {
            let case = &cases[n];
            let constraint = case.text("constraint").unwrap_or_default();
            let guards_the_edit = self.guards_edit.contains(&case.id)
                || 2 * shared(constraint).len() > content_words(constraint).len();
            let regressed = self.once_regressed.contains(&case.id);
            // A word that few cases share with the edit ties them to it.
            let ties = mentions[n].iter().filter(|word| frequency[word] <= self.count).count();
            let is_edge = case.text("edge").is_some_and(|edge| {
                !["false", "no", "0", ""].contains(&edge.to_lowercase().trim())
            });
            let rank = (
                self.all_guards && (guards(case) || regressed),
                guards_the_edit,
                regressed,
                ties,
                guards(case),
                is_edge,
            );
            (Reverse(rank), Digest::of([&case.id]))
        };
        let mut order: Vec<_> = (0..cases.len()).map(|n| (priority(n), n)).collect();
        order.sort_unstable();
        let mut picked = vec![false; cases.len()];
        // A new case runs on top of the count, or a few easy ones would push out all the others.
        let mut known = 0;
        for ((Reverse((required, ..)), _), n) in order {
            let is_new = (self.is_new)(&cases[n]);
            picked[n] = required || is_new || known < self.count;
            known += usize::from(!is_new);
        }
        picked
    }
}
