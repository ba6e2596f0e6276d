//! Applies a unified diff as models write them: the line numbers are often wrong or missing.

use std::borrow::Cow;
use std::collections::HashSet;

/// Whether the text is a diff rather than code.
pub fn is_diff(text: &str) -> bool {
    let starts = |mark: &str| text.lines().any(|line| line.starts_with(mark));
    let is_marked = |line: &str| line.is_empty() || line.starts_with([' ', '+', '-']);
    let mut pairs = text.lines().zip(text.lines().skip(1));
    starts("@@")
        || pairs.any(|(old, new)| old.starts_with("-  ") && new.starts_with("+  "))
        || (starts("--- ") && starts("+++ "))
        || (starts("+") && text.trim_end().lines().all(is_marked))
}

#[derive(Default)]
struct Hunk<'a> {
    /// Where its header says that it starts.
    hint: usize,
    /// Each line with its mark.
    lines: Vec<(u8, &'a str)>,
}

/// A line with no mark is context if it is among the `known` lines, and else prose.
fn hunks<'a>(diff: &'a str, known: &HashSet<&str>) -> Vec<Hunk<'a>> {
    let (mut hunks, mut open) =
        (vec![Hunk::default()], !diff.lines().any(|line| line.starts_with("@@")));
    let mut lines = diff.lines().peekable();
    while let Some(line) = lines.next() {
        if let Some(header) = line.strip_prefix("@@") {
            let hint = header
                .trim_start_matches([' ', '-'])
                .split([',', ' '])
                .next()
                .and_then(|n| n.parse().ok());
            hunks.push(Hunk { hint: hint.unwrap_or(0), lines: Vec::new() });
            open = true;
        } else if line.starts_with("--- ")
            && lines.next_if(|next| next.starts_with("+++ ")).is_some()
        {
            continue;
        } else if let Some(hunk) = hunks.last_mut().filter(|_| open) {
            match line.bytes().next() {
                Some(mark @ (b' ' | b'+' | b'-')) => hunk.lines.push((mark, &line[1..])),
                None => hunk.lines.push((b' ', "")),
                Some(b'\\') => {}
                Some(_) if known.contains(line.trim()) => hunk.lines.push((b' ', line)),
                Some(_) => open = hunk.lines.is_empty(),
            }
        }
    }
    hunks.retain(|hunk| hunk.lines.iter().any(|(mark, _)| *mark != b' '));
    hunks
}

/// More hunks than this are not a fix, and each costs a search of the file.
const MAX_HUNKS: usize = 500;

const MAX_INDENT: usize = 32;

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Each hunk goes where its old lines are, and takes their indentation. `None` if one fits nowhere.
pub fn apply<'a>(original: &'a str, diff: &'a str) -> Option<String> {
    let mut lines: Vec<_> = original.lines().map(Cow::from).collect();
    let known = original.lines().map(str::trim).collect();
    let hunks = Some(hunks(diff, &known)).filter(|hunks| (1..=MAX_HUNKS).contains(&hunks.len()))?;
    for Hunk { hint, lines: hunk } in hunks {
        let is_padding = |(mark, line): &(u8, &str)| *mark == b' ' && line.trim().is_empty();
        let hunk = &hunk[hunk.iter().position(|line| !is_padding(line))?
            ..=hunk.iter().rposition(|line| !is_padding(line))?];
        let old: Vec<_> =
            hunk.iter().filter(|(mark, _)| *mark != b'+').map(|(_, line)| line.trim()).collect();
        let fits = |&at: &usize| {
            lines[at..at + old.len()].iter().map(|line| line.trim()).eq(old.iter().copied())
        };
        let at = (0..=lines.len().checked_sub(old.len())?)
            .filter(fits)
            .min_by_key(|at| (at + old.len().min(1)).abs_diff(hint))?;
        let quoted = hunk.iter().filter(|(mark, _)| *mark != b'+').zip(&lines[at..]);
        let removed = quoted.filter(|((mark, line), _)| *mark == b'-' && !line.trim().is_empty());
        let [given, real] = removed
            .map(|((_, given), real)| [indent(given), indent(real)])
            .next()
            .unwrap_or_default();
        let mut kept = lines[at..at + old.len()].iter().cloned();
        let line = |&(mark, line): &(u8, &'a str)| match line.strip_prefix(given) {
            _ if mark != b'+' => kept.next().filter(|_| mark == b' '),
            Some(rest) if given != real && real.len() <= MAX_INDENT => {
                Some(format!("{real}{rest}").into())
            }
            _ => Some(line.into()),
        };
        let new: Vec<_> = hunk.iter().filter_map(line).collect();
        lines.splice(at..at + old.len(), new);
    }
    Some(lines.join("\n") + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hunk_goes_where_its_lines_are() {
        let diff = "--- a/f\n+++ b/f\n@@ -90,2 +90,2 @@\n a\n-b\n+B\n\nThat fixes it.";
        assert_eq!(apply("x\n  a\nb\nc", diff).unwrap(), "x\n  a\nB\nc\n");
        assert_eq!(apply("b\nb\nb", "@@ -2 +2 @@\n-b\n+B").unwrap(), "b\nB\nb\n");
        assert_eq!(apply("a\nc", diff), None);
    }
}
