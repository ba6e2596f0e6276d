//! Splits a reply at its code fences.
//!
//! Models break CommonMark's rules daily: a fence opens in the middle of a sentence, closes on the
//! code's last line, or lacks its twin. A person reads past all that, so this does too.

use std::borrow::Cow;

use pcr_core::language::Language;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Block<'a> {
    pub text: &'a str,
    /// The word after the opening fence, or `None` for text outside any fence.
    pub tag: Option<&'a str>,
}

/// The reply without the `> ` of a block quote that holds a fence.
pub fn unquote(reply: &str) -> Cow<'_, str> {
    if !reply.lines().any(|line| line.starts_with("> ```")) {
        return reply.into();
    }
    reply.split_inclusive('\n').map(|line| line.strip_prefix('>').unwrap_or(line)).collect()
}

pub fn blocks(reply: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let (mut start, mut offset) = (0, 0);
    let (mut open, mut indent): (Option<(&str, &str)>, _) = (None, 0);
    for line in reply.split_inclusive('\n') {
        let line_start = offset;
        offset += line.len();
        let mut from = 0;
        while let Some((at, fence)) = next_fence(line, from) {
            from = at + fence.len();
            let (before, after) = (line[..at].trim(), line[from..].trim());
            match open {
                // Backticks in the middle of a line of code are part of it.
                Some((opener, _)) if !fence.starts_with(opener) => continue,
                // So is a fence that is indented far past the opening one, as in a docstring.
                Some(_) if before.is_empty() && at >= indent + 4 => continue,
                Some(_) if !before.is_empty() && !after.is_empty() && start <= line_start => {
                    continue;
                }
                None if before.matches('"').count() % 2 == 1 => continue,
                _ => {}
            }
            blocks.push(Block {
                text: &reply[start..line_start + at],
                tag: open.map(|(_, tag)| tag),
            });
            if open.take().is_none() {
                let (tag, length) = tag(&line[from..]);
                from += length;
                (open, indent) = (Some((fence, tag)), at);
            }
            start = line_start + from;
        }
    }
    // A fence left open may be a stray closing one, so what follows it may be prose.
    blocks.push(Block {
        text: &reply[start..],
        tag: open.map(|(_, tag)| tag).filter(|tag| !tag.is_empty()),
    });
    blocks
}

/// At most this far into a line can a fence start, which keeps a line of backticks linear.
const FENCE_REACH: usize = 4096;

fn next_fence(line: &str, from: usize) -> Option<(usize, &str)> {
    let tildes =
        || (from == 0 && line.trim_start().starts_with("~~~")).then(|| line.find('~')).flatten();
    let at = tildes()
        .or_else(|| Some(from + line[from..].find("```")?))
        .filter(|_| from < FENCE_REACH)?;
    let mark = line.as_bytes()[at];
    let length = line[at..].bytes().take_while(|&byte| byte == mark).count();
    Some((at, &line[at..at + length]))
}

/// The tag after an opening fence, and how much of the line it takes. Code may follow at once.
fn tag(rest: &str) -> (&str, usize) {
    let word =
        rest.trim_start().split(|c: char| !c.is_alphanumeric() && c != '+').next().unwrap_or("");
    if !rest.contains(['(', ';', '<', '`']) {
        (word, rest.len())
    } else if Language::named(word) != Language::Other {
        (word, rest.len() - rest.trim_start().len() + word.len())
    } else {
        ("", 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fenced(reply: &str) -> Vec<(&str, &str)> {
        blocks(reply).iter().filter_map(|block| Some((block.tag?, block.text.trim()))).collect()
    }

    #[test]
    fn sloppy_fences_are_read() {
        assert_eq!(fenced("Here: ```cpp\nf();```\nDone."), [("cpp", "f();")]);
        assert_eq!(fenced("Use ```cpp f();``` here."), [("cpp", "f();")]);
        assert_eq!(fenced("1. Fix:\n   ~~~ C++\n   f();\n   ~~~"), [("C++", "f();")]);
        assert_eq!(fenced("```cpp title=\"a.cpp\"\r\nf();"), [("cpp", "f();")]);
    }

    #[test]
    fn backticks_inside_code_are_code() {
        assert_eq!(fenced("```\ns = \"```\";\n```"), [("", "s = \"```\";")]);
        assert_eq!(fenced("````\n```\n````"), [("", "```")]);
        assert_eq!(fenced("s = \"```\";"), []);
    }
}
