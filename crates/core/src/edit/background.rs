//! Sentences that only describe. These may be reworded, where a rule may not.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use super::lexicon::{
    GLUE, NEGATIONS, NORMATIVE, NUMBERS, OBLIGING, OPPOSITES, REPLYING, SHAPING, SUBJECTS, SYNONYMS,
};
use super::tokens::{stem, tokens};
use super::wording::differences;

/// The share of its topic that a paraphrase keeps.
const KEPT: f64 = 0.3;

/// `before` and `after` are the words of `old` and `new` that bear on meaning.
pub fn is_reworded(old: &str, new: &str, before: &[&str], after: &[&str], in_list: bool) -> bool {
    let obliges = before.iter().chain(after).any(|word| OBLIGING.has(word));
    if obliges
        || !(describes(old, before) || describes(new, after))
        || [before, after].into_iter().any(orders)
    {
        return false;
    }
    if !keeps_hard_facts(old, new, before, after) {
        return false;
    }
    let (old_topic, new_topic) = (topic(before), topic(after));
    let (old_set, new_set): (BTreeSet<_>, BTreeSet<_>) =
        (old_topic.iter().collect(), new_topic.iter().collect());
    let changes = differences(before, after);
    let same_frame = before.len() == after.len()
        && before.iter().zip(after).all(|(a, b)| a == b || !(GLUE.has(a) || GLUE.has(b)));
    if old_set == new_set {
        let turns = |(a, b): &(Range<usize>, Range<usize>)| {
            matches!(
                (&before[a.clone()], &after[b.clone()]),
                (["to"], ["from"]) | (["from"], ["to"])
            )
        };
        let swapped = same_frame && old_topic != new_topic;
        return !swapped && !changes.iter().any(turns);
    }
    // To change a fact, people replace its words and leave the sentence standing. A paraphrase
    // rebuilds the sentence around the words that it keeps.
    let keeps_its_ends =
        old_topic.first() == new_topic.first() && old_topic.last() == new_topic.last();
    let is_phrase = changes.iter().all(|(a, b)| !a.is_empty() && !b.is_empty());
    let rebuilt = !same_frame && (is_rebuilt(before, after) || (keeps_its_ends && is_phrase));
    let kept =
        old_set.intersection(&new_set).count() as f64 / old_set.len().max(new_set.len()) as f64;
    let is_rule = in_list || before.iter().chain(after).any(|word| NORMATIVE.is_in(word));
    rebuilt && kept >= KEPT && !is_rule
}

/// Whether words that both versions share now stand in another order, or it differs in many places.
fn is_rebuilt<'a>(before: &[&'a str], after: &[&'a str]) -> bool {
    let shared = |side: &[&'a str], other: &[&'a str]| {
        let other: BTreeSet<_> = topic(other).into_iter().collect();
        topic(side).into_iter().filter(|word| other.contains(word)).collect::<Vec<_>>()
    };
    shared(before, after) != shared(after, before) || differences(before, after).len() > 2
}

fn describes(text: &str, words: &[&str]) -> bool {
    let opener = tokens(text).first().is_some_and(|token| SUBJECTS.has(&token.lower));
    let has_verb = words
        .iter()
        .take(7)
        .skip(1)
        .any(|word| ["is", "are", "was", "were", "has", "have", "had"].contains(word));
    let is_plural = words
        .first()
        .is_some_and(|word| word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us"));
    opener || has_verb || is_plural || text.ends_with(':')
}

/// Whether it opens with a verb of command.
pub fn orders(words: &[&str]) -> bool {
    #[rustfmt::skip]
    const VERBS: &[&str] = &[
        "assume", "ask", "avoid", "be", "call", "check", "confirm", "consider", "do", "ensure", "explain", "flag",
        "focus", "ignore", "note", "prefer", "read", "remember", "skip", "stay", "suggest", "tell", "think", "treat",
        "try", "verify", "warn",
    ];
    words
        .first()
        .is_some_and(|word| VERBS.contains(word) || SHAPING.has(word) || REPLYING.has(word))
}

/// Numbers, names, literals and denials are the same, and no word became its opposite.
fn keeps_hard_facts(old: &str, new: &str, before: &[&str], after: &[&str]) -> bool {
    let exact = |words: &[&str]| {
        let is_exact = |word: &&&str| {
            NUMBERS.has(word) || NEGATIONS.has(word) || !word.starts_with(char::is_alphabetic)
        };
        words
            .iter()
            .filter(is_exact)
            .map(|word| word.trim_start_matches('=').trim_end_matches('s').to_lowercase())
            .collect::<BTreeSet<_>>()
    };
    let keeps_names = |text: &str, other: &str| {
        let other = other.to_lowercase();
        tokens(text)
            .iter()
            .skip(1)
            .filter(|token| token.text.starts_with(char::is_uppercase))
            .all(|name| other.contains(&name.lower))
    };
    let poles = |words: &[&str], group: &str| -> BTreeSet<String> {
        group
            .split(' ')
            .filter(|pole| words.iter().any(|word| stem(word) == stem(pole)))
            .map(str::to_owned)
            .collect()
    };
    let flips = || {
        OPPOSITES.iter().any(|group| {
            let (was, is) = (poles(before, group), poles(after, group));
            !was.is_empty() && !is.is_empty() && was != is
        })
    };
    exact(before) == exact(after) && keeps_names(old, new) && keeps_names(new, old) && !flips()
}

/// What the words name, with endings dropped and synonyms made one.
fn topic<'a>(words: &[&'a str]) -> Vec<&'a str> {
    static GROUPS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        SYNONYMS
            .iter()
            .rev()
            .flat_map(|&group| group.split(' ').map(move |entry| (stem(entry), group)))
            .collect()
    });
    let named = words.iter().filter(|word| !GLUE.has(word)).map(|word| stem(word));
    named.map(|word| GROUPS.get(word).copied().unwrap_or(word)).collect()
}
