//! Says which instruction of the old version became which of the new.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::instruction::Instruction;
use super::tokens::tokens;

/// The share of words that makes two instructions versions of each other, wherever they stand.
const ALIKE: f64 = 0.5;

/// A word in more edited instructions than this says little, and would make matching quadratic.
const COMMON: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Link {
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub moved: bool,
}

/// Every instruction of both versions, in the new version's order.
pub fn align(old: &[Instruction], new: &[Instruction]) -> Vec<Link> {
    let mut source: Vec<Option<usize>> = vec![None; new.len()];
    match_equal(old, new, &mut source);
    match_alike(old, new, &mut source);

    let in_place = longest_rise(&source);
    let matched: HashSet<_> = source.iter().flatten().collect();
    let mut unmatched: BTreeSet<_> = (0..old.len()).filter(|old| !matched.contains(old)).collect();

    let (mut links, mut from) = (Vec::new(), 0);
    for anchor in in_place.into_iter().chain([new.len()]) {
        let old_anchor = source.get(anchor).copied().flatten();
        let later = unmatched.split_off(&old_anchor.unwrap_or(old.len()));
        let mut removed: VecDeque<_> =
            std::mem::replace(&mut unmatched, later).into_iter().collect();
        let added: Vec<_> = (from..anchor).filter(|&n| source[n].is_none()).collect();
        // Others that took the very same places are rewordings, however unlike.
        let replaced = removed.len() == added.len()
            && removed.iter().zip(&added).all(|(&o, &n)| old[o].role == new[n].role);
        if !replaced {
            links.extend(removed.drain(..).map(|old| Link {
                old: Some(old),
                new: None,
                moved: false,
            }));
        }
        for (n, old) in (from..).zip(&source[from..anchor]) {
            links.push(Link {
                old: old.or_else(|| removed.pop_front()),
                new: Some(n),
                moved: old.is_some(),
            });
        }
        links.extend(old_anchor.map(|old| Link {
            old: Some(old),
            new: Some(anchor),
            moved: false,
        }));
        from = anchor + 1;
    }
    links
}

fn match_equal(old: &[Instruction], new: &[Instruction], source: &mut [Option<usize>]) {
    let texts =
        |side: &'_ [Instruction]| side.iter().map(|one| one.text.clone()).collect::<HashSet<_>>();
    let shared = |side: &'_ [Instruction], other: HashSet<String>| -> (Vec<usize>, Vec<String>) {
        side.iter()
            .enumerate()
            .filter(|(_, one)| other.contains(&one.text))
            .map(|(n, one)| (n, one.text.clone()))
            .unzip()
    };
    let ((old_at, old_texts), (new_at, new_texts)) =
        (shared(old, texts(new)), shared(new, texts(old)));
    // The diff decides which copy of a repeated instruction is which.
    let mut loose: HashMap<&str, VecDeque<usize>> = HashMap::new();
    for op in capture_diff_slices(Algorithm::Patience, &old_texts, &new_texts) {
        match op {
            DiffOp::Equal { .. } => op
                .old_range()
                .zip(op.new_range())
                .for_each(|(o, n)| source[new_at[n]] = Some(old_at[o])),
            _ => op
                .old_range()
                .for_each(|o| loose.entry(&old_texts[o]).or_default().push_back(old_at[o])),
        }
    }
    for (n, text) in new_at.into_iter().zip(&new_texts) {
        source[n] = source[n].or_else(|| loose.get_mut(text.as_str())?.pop_front());
    }
}

fn match_alike(old: &[Instruction], new: &[Instruction], source: &mut [Option<usize>]) {
    let words = |one: &Instruction| -> BTreeSet<String> {
        tokens(&one.text)
            .into_iter()
            .filter(|token| token.is_word())
            .map(|token| token.lower)
            .collect()
    };
    let mut taken: HashSet<_> = source.iter().flatten().copied().collect();
    let (mut holders, mut sizes) = (HashMap::<String, Vec<usize>>::new(), HashMap::new());
    for o in (0..old.len()).filter(|o| !taken.contains(o)) {
        let words = words(&old[o]);
        sizes.insert(o, words.len());
        words.into_iter().for_each(|word| holders.entry(word).or_default().push(o));
    }
    let mut pairs = Vec::new();
    for n in (0..new.len()).filter(|&n| source[n].is_none()) {
        let (words, mut shared) = (words(&new[n]), HashMap::<usize, usize>::new());
        let rare = words
            .iter()
            .filter_map(|word| holders.get(word))
            .filter(|holders| holders.len() <= COMMON);
        rare.flatten().for_each(|&o| *shared.entry(o).or_default() += 1);
        let scored = shared
            .into_iter()
            .map(|(o, count)| (2.0 * count as f64 / (words.len() + sizes[&o]) as f64, o, n));
        pairs.extend(scored.filter(|&(score, ..)| score >= ALIKE));
    }
    pairs.sort_by(|a, b| {
        b.0.total_cmp(&a.0).then((a.1.abs_diff(a.2), a.1, a.2).cmp(&(b.1.abs_diff(b.2), b.1, b.2)))
    });
    for (_, o, n) in pairs {
        if source[n].is_none() && taken.insert(o) {
            source[n] = Some(o);
        }
    }
}

/// The most new positions whose old positions rise too. All other matches have moved.
fn longest_rise(source: &[Option<usize>]) -> Vec<usize> {
    let (mut ends, mut previous) = (Vec::<usize>::new(), vec![None; source.len()]);
    for n in (0..source.len()).filter(|&n| source[n].is_some()) {
        let length = ends.partition_point(|&end| source[end] < source[n]);
        previous[n] = length.checked_sub(1).map(|shorter| ends[shorter]);
        if length == ends.len() { ends.push(n) } else { ends[length] = n }
    }
    let mut rise: Vec<_> = std::iter::successors(ends.last().copied(), |&n| previous[n]).collect();
    rise.reverse();
    rise
}
