//! Whether two versions of an instruction can be shown to mean the same.

use std::ops::Range;

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::background;
use super::instruction::Role;
use super::lexicon::{ACTIONS, CONTRACTIONS, DECISIVE, FILLER, LOOKALIKES, NUMBERS, SLIPS, TOPICS};
use super::tokens::{Token, is_unspaced, stem, tokens};

/// Past this many differing tokens, the whole stretch counts as replaced. It bounds the diff.
const MAX_DIFFED: usize = 400;

/// The stretches that differ between two sequences.
pub fn differences(old: &[&str], new: &[&str]) -> Vec<(Range<usize>, Range<usize>)> {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let (old, new) = (&old[start..old.len() - end], &new[start..new.len() - end]);
    let shift = |range: Range<usize>| start + range.start..start + range.end;
    if old.len() + new.len() > MAX_DIFFED {
        return vec![(shift(0..old.len()), shift(0..new.len()))];
    }
    let changes = capture_diff_slices(Algorithm::Myers, old, new)
        .into_iter()
        .filter(|op| !matches!(op, DiffOp::Equal { .. }));
    changes.map(|op| (shift(op.old_range()), shift(op.new_range()))).collect()
}

/// How strictly an instruction is read.
#[derive(Debug, Clone, Copy)]
pub struct Reading {
    pub role: Role,
    /// It is about the reply's format, where a name's spelling and case count.
    pub format: bool,
    pub in_list: bool,
}

/// Why the two mean the same, if they can be shown to.
pub fn same_meaning(old: &str, new: &str, reading: Reading) -> Option<&'static str> {
    if matches!(reading.role, Role::Example | Role::Template)
        || (reading.role == Role::Tag && reading.format)
    {
        let exact = |text| tokens(text).into_iter().map(|token| token.text).collect::<Vec<_>>();
        let is_same = exact(old) == exact(new) && nesting(old) == nesting(new);
        return is_same.then_some("only spacing changed");
    }
    let (old_words, new_words) = (normal(old, reading), normal(new, reading));
    let whole =
        [&old_words, &new_words].map(|words| words.iter().map(String::as_str).collect::<Vec<_>>());
    let [before, after] = whole
        .each_ref()
        .map(|words| words.iter().copied().filter(|word| !FILLER.has(word)).collect::<Vec<_>>());
    if before == after {
        Some("the words that count are the same")
    } else if only_spelling(&before, &after) || only_spelling(&whole[0], &whole[1]) {
        Some("a spelling was corrected")
    } else if reading.format || (reading.role == Role::Heading && (is_order(old) || is_order(new)))
    {
        None
    } else if reading.role != Role::Sentence {
        (decisive(&before) == decisive(&after)).then_some("a heading was reworded")
    } else {
        background::is_reworded(old, new, &before, &after, reading.in_list)
            .then_some("background was reworded, with the same facts")
    }
}

fn only_spelling(old: &[&str], new: &[&str]) -> bool {
    differences(old, new).into_iter().all(|(a, b)| {
        let (a, b) = (&old[a], &new[b]);
        let doubled = b.is_empty() && a.len() == 1 && old.windows(2).any(|pair| pair == [a[0]; 2]);
        let respaced = !a.is_empty()
            && a.concat() == b.concat()
            && !a.iter().chain(b).any(|word| DECISIVE.has(word));
        doubled
            || respaced
            || (a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b || is_spelling(a, b)))
    })
}

/// Whether a heading or tag can come or go without changing a rule.
pub fn is_neutral(title: &str) -> bool {
    !is_order(title) && !tokens(title).iter().any(|token| DECISIVE.has(&token.lower))
}

/// People also write a rule in bold, or as a heading.
fn is_order(title: &str) -> bool {
    let all = tokens(title);
    let words: Vec<_> =
        all.iter().filter(|token| token.is_word()).map(|token| &*token.lower).collect();
    let [first, second, ..] = words[..] else { return false };
    let has_object = ["these", "those", "all", "any", "every", "each"].contains(&second);
    (background::orders(&words) || ACTIONS.has(first) || has_object)
        && !(words.len() == 2 && TOPICS.has(second))
}

/// In an example in Python, an indent ends a block. Its width means nothing.
fn nesting(example: &str) -> Vec<std::cmp::Ordering> {
    let lines: Vec<_> = example.lines().filter(|line| !line.trim().is_empty()).collect();
    let has_blocks =
        lines.iter().any(|line| line.trim_end().ends_with(':')) && !example.contains(';');
    let indent = |line: &str| line.len() - line.trim_start().len();
    let steps = lines.windows(2).skip(1).map(|pair| indent(pair[0]).cmp(&indent(pair[1])));
    steps.filter(|_| has_blocks).collect()
}

/// The tokens that bear on meaning. Those that must match exactly are marked with a leading `=`.
fn normal(text: &str, reading: Reading) -> Vec<String> {
    let text = text.replace("e.g.", "for example").replace("i.e.", "that is");
    let (all, mut words) = (tokens(&text), Vec::new());
    let is_title = reading.role != Role::Sentence;
    for (n, token) in all.iter().enumerate() {
        // A lone `A` may be an option's name.
        let shouts = (token.text.len() > 1 || (token.text == "A" && n > 0))
            && token.text.chars().all(char::is_uppercase)
            && !is_title;
        let is_name = reading.format
            && if n == 0 {
                reading.in_list && names_field(&all)
            } else {
                token.text != token.lower
            };
        if (token.literal && reading.role != Role::Tag)
            || is_name
            || (shouts && !DECISIVE.has(&token.lower))
        {
            words.push(format!(
                "={}",
                token.text.replace(['“', '”', '„'], "\"").replace(['‘', '’'], "'")
            ));
        } else if !is_decoration(&all, n, reading) {
            let expanded = CONTRACTIONS.iter().find_map(|(short, long)| {
                Some(format!("{}{long}", token.lower.strip_suffix(short)?))
            });
            let expanded = expanded.as_deref().unwrap_or(token.lower.trim_matches('_'));
            words.extend(expanded.split(' ').map(str::to_owned));
        }
    }
    words
}

fn names_field(tokens: &[Token]) -> bool {
    tokens.len() <= 3 || tokens[1..4].iter().any(|token| !token.is_word())
}

/// Punctuation and emphasis. Beside a number or in a template for the reply, a mark has meaning.
fn is_decoration(all: &[Token], n: usize, reading: Reading) -> bool {
    let is_number = |n: usize| {
        all.get(n).is_some_and(|token| token.text.starts_with(|c: char| c.is_ascii_digit()))
    };
    match all[n].text {
        "," | "，" | "、" | "。" => true,
        "." | "!" | ":" | "：" if n + 1 == all.len() => true,
        "#" if n > 0 && all[n - 1].is_word() && all[n - 1].span.end == all[n].span.start => false,
        "-" | "." | "*" | ":" if is_number(n + 1) => false,
        "." | "!" | ";" | ":" | "*" | "-" | "–" | "—" | "(" | ")" | "#" => !reading.format,
        "<" | ">" | "/" => reading.role == Role::Tag,
        _ => false,
    }
}

/// Slips of the finger and the ear. Prefixes and endings make other words, so they are not slips.
fn is_spelling(old: &str, new: &str) -> bool {
    let is_plain =
        |word: &str| word.chars().all(|c| (c.is_alphabetic() || c == '\'') && !is_unspaced(c));
    let listed = |group: &&str| {
        [old, new].iter().all(|word| group.split(' ').any(|entry| stem(entry) == stem(word)))
    };
    if !is_plain(old) || !is_plain(new) || DECISIVE.has(old) || NUMBERS.has(old) {
        return false;
    }
    let is_slip = SLIPS.split(' ').any(|slip| slip.split_once('>') == Some((old, new)));
    if is_slip || LOOKALIKES.iter().any(listed) {
        return is_slip;
    }
    let (a, b): (Vec<_>, Vec<_>) = (old.chars().collect(), new.chars().collect());
    let start = a.iter().zip(&b).take_while(|(x, y)| x == y).count();
    let end =
        a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(x, y)| x == y).count();
    let (longest, inside) = (a.len().max(b.len()), start > 0 && end > 0);
    let sounds = |x: char, y: char| {
        ["aeiouyáéíóúäöüèêàâîôûãõаоеия", "szcßç", "nñ"]
            .iter()
            .any(|alike| alike.contains(x) && alike.contains(y))
    };
    let is_accented =
        |(x, y): (&char, &char)| x == y || (x.is_ascii() && !y.is_ascii() && sounds(*x, *y));
    if a.len() == b.len() && longest >= 4 && a.iter().zip(&b).all(is_accented) {
        return true;
    }
    match (&a[start..a.len() - end], &b[start..b.len() - end]) {
        ([w, x], [y, z]) => w == z && x == y && longest >= 3,
        ([x], []) | ([], [x]) => {
            *x == '\''
                || (start > 0 && a[start - 1] == *x && longest >= 5)
                || (inside && longest >= 6)
        }
        ([x], [y]) => {
            inside
                && sounds(*x, *y)
                && (longest >= 7 || (x.is_ascii() != y.is_ascii() && longest >= 4))
        }
        _ => false,
    }
}

fn decisive<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let counts = |word: &&str| DECISIVE.has(word) || !word.starts_with(char::is_alphabetic);
    words.iter().copied().filter(counts).collect()
}
