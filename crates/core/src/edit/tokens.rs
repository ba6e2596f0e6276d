//! The words and marks of an instruction.

use std::collections::BTreeSet;
use std::ops::Range;

use super::lexicon;

#[derive(Debug, Clone)]
pub struct Token<'a> {
    pub text: &'a str,
    pub lower: String,
    pub span: Range<usize>,
    /// In quotes, backticks, braces or a tag, or an identifier: something that must match exactly.
    pub literal: bool,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphanumeric() || c == '_')
    }
}

/// Scripts without spaces, in which each character is a token.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0eff}' | '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}')
}

fn is_letter(c: char) -> bool {
    (c.is_alphanumeric() || c == '_') && !is_unspaced(c)
}

/// The longest quotation that is looked for, in bytes. It keeps stray quotes linear.
const QUOTE_REACH: usize = 400;

pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut at, mut literal_until) = (Vec::new(), 0, 0);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let length = if is_letter(first) { word_length(rest) } else { first.len_utf8() };
        if at >= literal_until {
            literal_until = at + quotation_length(rest, first, text[..at].ends_with(is_letter));
        }
        if !first.is_whitespace() {
            let word = &rest[..length];
            let is_camel = word
                .chars()
                .zip(word.chars().skip(1))
                .any(|(a, b)| a.is_lowercase() && b.is_uppercase());
            let literal = at < literal_until || word.trim_matches('_').contains('_') || is_camel;
            tokens.push(Token {
                text: word,
                lower: word.to_lowercase().replace('’', "'"),
                span: at..at + length,
                literal,
            });
        }
        at += length;
    }
    tokens
}

/// Takes in the apostrophe of `can't` and the separators of `1,000.5`.
fn word_length(text: &str) -> usize {
    let joins = |at: usize, c: char| {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_digit = |c: char| c.is_ascii_digit();
        match c {
            '\'' | '’' => after.starts_with(is_letter),
            '.' | ',' => before.ends_with(is_digit) && after.starts_with(is_digit),
            _ => false,
        }
    };
    text.char_indices()
        .find(|&(at, c)| !is_letter(c) && !joins(at, c))
        .map_or(text.len(), |(at, _)| at)
}

fn quotation_length(text: &str, open: char, after_letter: bool) -> usize {
    let closers: &[char] = match open {
        '"' | '“' | '„' => &['"', '”', '“'],
        '\'' | '‘' if !after_letter => &['\'', '’'],
        '`' => &['`'],
        '«' => &['»'],
        '「' => &['」'],
        '{' => &['}'],
        '[' => &[']'],
        '<' if !text[1..].starts_with([' ', '=']) => &['>'],
        _ => return 0,
    };
    let mut inside = text.char_indices().skip(1).take_while(|(at, _)| *at < QUOTE_REACH);
    inside.find(|(_, c)| closers.contains(c)).map_or(0, |(at, c)| at + c.len_utf8())
}

/// A rough English stem: enough to see `released` in `release`.
pub fn stem(word: &str) -> &str {
    let word = word.trim_end_matches("'s");
    let stems = ["ing", "ies", "ied", "ed", "es", "ly", "s", "e", "y"]
        .iter()
        .filter_map(|ending| word.strip_suffix(ending));
    stems.into_iter().find(|stem| stem.len() >= 3).unwrap_or(word)
}

/// The stems of the words that carry a text's topic.
pub fn content_words(text: &str) -> BTreeSet<String> {
    let lower = text.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2);
    let topical = words.filter(|word| {
        !lexicon::FILLER.has(word) && !lexicon::GLUE.has(word) && !lexicon::DECISIVE.has(word)
    });
    topical.map(|word| stem(word).to_owned()).collect()
}
