//! Small helpers for messages and for showing how two texts differ.

use similar::{ChangeTag, TextDiff};

/// Of each text, the lines that a diff looks at. It bounds the diff's quadratic worst case.
const DIFF_INPUT_LINES: usize = 2000;
const DIFF_LINES: usize = 40;
const LINE_CHARS: usize = 300;

/// `1 case`, `2 cases`.
pub fn count(n: usize, noun: &str) -> String {
    match (n, noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e']))) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{n} {stem}ies"),
        (_, None) => format!("{n} {noun}s"),
    }
}

/// Names with commas between them, and only a count past the first twenty.
pub fn list(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    let more = if names.len() > SHOWN {
        format!(", and {} more", names.len() - SHOWN)
    } else {
        String::new()
    };
    shown.join(", ") + &more
}

/// At most `chars` characters, with an ellipsis where more followed.
pub fn shorten(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The text on one line of at most `chars` characters.
pub fn one_line(text: &str, chars: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(chars).collect();
    shorten(&words.join(" "), chars)
}

/// The known name that `name` is most likely a misspelling of.
pub fn near_miss<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    known
        .into_iter()
        .filter(|other| other.len().abs_diff(name.len()) <= 4)
        .map(|other| (rapidfuzz::distance::osa::distance(name.chars(), other.chars()), other))
        .filter(|(distance, other)| *distance <= if other.len() < 8 { 1 } else { 2 })
        .min()
        .map(|(_, other)| other)
}

/// ` Did you mean ...?`, or nothing.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    near_miss(name, known).map(|other| format!(" Did you mean `{other}`?")).unwrap_or_default()
}

pub fn line_of(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

/// A short diff whose lines start with `-`, `+` or a space. Empty if the lines are the same.
pub fn diff(old: &str, new: &str) -> String {
    let old: Vec<_> = old.trim_matches('\n').lines().take(DIFF_INPUT_LINES).collect();
    let new: Vec<_> = new.trim_matches('\n').lines().take(DIFF_INPUT_LINES).collect();
    let diff = TextDiff::from_slices(&old, &new);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(2) {
        if !lines.is_empty() {
            lines.push(" …".to_owned());
        }
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            lines.push(format!("{sign}{}", shorten(change.value(), LINE_CHARS)));
        }
    }
    if lines.len() > DIFF_LINES {
        // Both ends stay, so that a rewrite shows something of each side.
        let hidden = format!(" … {} more", count(lines.len() - DIFF_LINES, "line"));
        lines.splice(DIFF_LINES / 2..lines.len() - DIFF_LINES / 2, [hidden]);
    }
    lines.join("\n")
}

/// Each text in runs of words, with whether the other lacks them.
pub fn marked_words(old: &str, new: &str) -> [Vec<(bool, String)>; 2] {
    let [old, new] =
        [old, new].map(|text| text.split_inclusive(char::is_whitespace).collect::<Vec<_>>());
    let bare =
        [&old, &new].map(|words| words.iter().map(|word| word.trim_end()).collect::<Vec<_>>());
    let (diff, mut sides) = (TextDiff::from_slices(&bare[0], &bare[1]), [Vec::new(), Vec::new()]);
    for op in diff.ops() {
        for (side, words) in sides.iter_mut().zip([&old[op.old_range()], &new[op.new_range()]]) {
            let run = words.concat();
            side.extend(
                (!run.is_empty())
                    .then(|| (op.tag() != similar::DiffTag::Equal && !run.trim().is_empty(), run)),
            );
        }
    }
    sides
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_swap_of_letters_is_a_near_miss_and_another_word_is_not() {
        assert_eq!(near_miss("tset_call", ["test", "test_call"]), Some("test_call"));
        assert_eq!(near_miss("topic", ["test", "test_call"]), None);
    }

    #[test]
    fn a_long_diff_shows_both_sides() {
        let diff = diff(&"old\n".repeat(100), &"new\n".repeat(100));
        assert!(diff.starts_with("-old") && diff.ends_with("+new"));
        assert_eq!(diff.lines().count(), DIFF_LINES + 1);
    }
}
