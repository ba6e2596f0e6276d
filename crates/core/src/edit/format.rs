//! Whether an instruction says what the reply must look like.

use std::collections::BTreeSet;

use super::instruction::{Instruction, Role, label};
use super::lexicon::{INPUT, NOTATIONS, REPLY, REPLY_LABELS, REPLYING, SHAPES, SHAPING};
use super::tokens::{Token, is_unspaced, tokens};

/// Words that may stand before a clause's verb.
#[rustfmt::skip]
const BEFORE_VERB: &[&str] = &[
    "always", "never", "do", "not", "don't", "please", "you", "must", "should", "only", "just", "then", "and",
    "also", "will", "to", "*", "finally", "otherwise", "sure", "be", "no", "ne", "n",
];

/// After a verb of replying, these dictate the whole reply.
#[rustfmt::skip]
const DICTATING: &[&str] = &[
    "nothing else", "nothing more", "nothing but", "only the", "with only", "only with", "only a", "exactly",
    "single word", "one word", "just the", "one of", "yes or no", "a number", "as follows", "like this",
    "no explanation", "without explanation", "no other text", "entire file", "whole file", "complete file",
    "full file", "nur mit", "uniquement", "seulement", "solo con", "únicamente", "apenas", "somente", "только",
    "只", "仅", "のみ",
];

pub fn is_format(all: &[Instruction], at: usize) -> bool {
    let one = &all[at];
    let under_format = || {
        let lead = one.lead.map(|lead| &all[lead]).filter(|lead| {
            lead.text.ends_with([':', '：']) || one.role != Role::Sentence || one.in_list
        });
        lead.is_some_and(|lead| {
            if lead.role == Role::Heading {
                titles_format(lead)
            } else {
                introduces_format(&lead.text)
            }
        }) || std::iter::successors(one.section, |&section| all[section].section)
            .take(8)
            .any(|n| titles_format(&all[n]))
    };
    match one.role {
        Role::Sentence => {
            says_format(&one.text)
                || under_format()
                || is_pattern(&one.text)
                || echoes_format(all, at)
        }
        Role::Example | Role::Tag => under_format(),
        // A last label such as `Answer:` is the start of the reply.
        Role::Heading => {
            under_format() && one.lead.is_some() || (at + 1 == all.len() && one.text.ends_with(':'))
        }
        Role::Template => false,
    }
}

/// Whether a sentence has words for a format, and does not say that it means the input.
pub fn may_be_format(text: &str) -> bool {
    let (lower, tokens) = (text.to_lowercase(), tokens(text));
    let has_markup =
        tokens.iter().any(|token| token.literal && ["<", "[", "`"].contains(&token.text));
    let signs = [
        NOTATIONS.is_in(&lower),
        SHAPES.is_in(&lower),
        REPLY.is_in(&lower) || REPLYING.is_in(&lower),
        has_markup && !text.contains(".</"),
    ];
    !INPUT.is_in(&lower) && signs.into_iter().filter(|&sign| sign).count() > 1
}

/// A list item that is built like a neighbour about the format is about it too.
fn echoes_format(all: &[Instruction], at: usize) -> bool {
    let opening = |one: &Instruction| {
        one.text.to_lowercase().split(' ').take(3).collect::<Vec<_>>().join(" ")
    };
    let mut neighbours = all[at.saturating_sub(1)..all.len().min(at + 2)].iter();
    all[at].in_list
        && neighbours.any(|other| {
            other.in_list && opening(other) == opening(&all[at]) && says_format(&other.text)
        })
}

/// A line to be filled in, such as `<type>: <subject>` or `Name — year — price`.
fn is_pattern(text: &str) -> bool {
    let has_slots =
        text.trim_start_matches(['[', '(']).starts_with('<') && text.matches('>').count() > 1;
    let has_columns = [" — ", " | ", " – "].iter().any(|mark| text.matches(mark).count() > 1)
        && !text.starts_with('|');
    (has_slots || has_columns)
        && !text.contains('{')
        && !text.ends_with('.')
        && !text.contains(".</")
}

fn titles_format(title: &Instruction) -> bool {
    let text = title.text.to_lowercase().replace(['_', '-'], " ");
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).count();
    let is_shape = ["format", "shape", "layout", "structure", "template", "格式", "形式", "формат"]
        .iter()
        .any(|word| text.contains(word) && !text.contains(&format!("in{word}")));
    let is_reply = REPLY.is_in(&text) || REPLYING.is_in(&text);
    !INPUT.is_in(&text)
        && (is_shape
            || (is_reply
                && (words == 1
                    || text.contains(" with")
                    || SHAPES.is_in(&text)
                    || NOTATIONS.is_in(&text))))
}

fn introduces_format(text: &str) -> bool {
    let lower = text.to_lowercase();
    let points_on = lower.ends_with([':', '：'])
        && (REPLYING.is_in(&lower) || REPLY.is_in(&lower) || SHAPES.is_in(&lower));
    let lists_rules = ["rule", "guideline", "when ", "question", "instruction", "step"]
        .iter()
        .any(|word| lower.contains(word));
    says_format(text) || (points_on && !INPUT.is_in(&lower) && !lists_rules)
}

/// The verb of each clause that gives an order.
fn verbs<'a>(tokens: &'a [Token]) -> impl Iterator<Item = &'a str> {
    let clauses = tokens.split(|token| {
        !token.literal
            && [",", ";", ":", "and", "then", "und", "et", "y"].contains(&token.lower.as_str())
    });
    clauses.filter_map(|clause| {
        clause.iter().map(|token| token.lower.as_str()).find(|word| !BEFORE_VERB.contains(word))
    })
}

fn says_format(text: &str) -> bool {
    let (tokens, lower) = (tokens(text), text.to_lowercase());
    let free_order = lower.contains(is_unspaced);
    let replies =
        verbs(&tokens).any(|verb| REPLYING.is_in(verb)) || (free_order && REPLYING.is_in(&lower));
    let shapes =
        verbs(&tokens).any(|verb| SHAPING.is_in(verb)) || (free_order && SHAPING.is_in(&lower));
    let names_reply = REPLY.is_in(&lower);
    let (notation, shape) = (NOTATIONS.is_in(&lower), SHAPES.is_in(&lower));
    let is_placeholder =
        |token: &Token| token.text == "{" && !text[token.span.end..].trim_start().starts_with('"');
    let quotes = tokens.iter().any(|token| token.literal && !token.is_word())
        && !tokens.iter().any(is_placeholder);
    let shouts = tokens
        .iter()
        .any(|token| token.text.len() > 1 && token.text.chars().all(char::is_uppercase));
    let frames = ["start", "begin", "end", "finish", "prefix", "close"]
        .iter()
        .any(|word| verbs(&tokens).any(|verb| verb == *word));

    // A notation that the lists do not know, such as SRT.
    let names_notation = tokens.windows(2).any(|pair| {
        ["in", "as"].contains(&pair[0].text)
            && pair[1].text.chars().filter(|c| c.is_uppercase()).count() > 2
    });

    let casts = tokens
        .windows(2)
        .any(|pair| ["as", "into"].contains(&pair[0].text) && NOTATIONS.has(&pair[1].lower));

    if replies {
        let dictates = DICTATING.iter().any(|words| lower.contains(words));
        if notation
            || shape
            || quotes
            || dictates
            || names_notation
            || (shouts && lower.contains(" with "))
            || lower.starts_with("format")
        {
            return true;
        }
    }
    // In "flag HTML tables that ...", the shape is that of something found, not of the reply.
    let narrows = tokens.windows(2).any(|pair| {
        ["that", "whose", "which"].contains(&pair[1].lower.as_str()) && SHAPES.is_in(&pair[0].lower)
    });
    let is_found = !replies
        && (narrows || lower.contains(" whose "))
        && !lower.contains(" as ")
        && !lower.contains(" in ");
    if (INPUT.is_in(&lower) || is_found) && !names_reply {
        return false;
    }
    (names_reply && (notation || shape || (quotes && shapes) || names_notation))
        || casts
        || (shapes && (notation || shape))
        || tokens.iter().filter(|token| SHAPES.is_in(&token.lower)).count() > 2
        || (frames && (quotes || shouts))
        || (notation && (shape || tokens.len() <= 6 || !text.is_ascii()))
}

/// What an example shows of the reply's shape: its labels, keys and tags.
pub fn shape(example: &str) -> BTreeSet<String> {
    let mut marks = BTreeSet::new();
    let lines: Vec<_> =
        example.lines().map(str::trim).filter(|line| !line.starts_with("```")).collect();
    let is_reply =
        |line: &&str| label(line).is_some_and(|label| REPLY_LABELS.is_in(&label.to_lowercase()));
    let first = lines
        .iter()
        .position(is_reply)
        .unwrap_or(usize::from(lines.len() > 1 && label(lines[0]).is_some()));
    for line in &lines[first..] {
        marks.extend(label(line).map(str::to_owned));
        let tokens = tokens(line);
        for (n, token) in tokens.iter().enumerate() {
            let next = |ahead: usize| tokens.get(n + ahead).map_or("", |token| token.text);
            let is_key = token.is_word()
                && (next(1) == "="
                    || (next(1) == "\"" && next(2) == ":")
                    || (token.literal && next(1) == ">"));
            if is_key || ["{", "[", "|", "<"].contains(&token.text) {
                // A number in quotes is another type.
                let is_quoted_number = next(2) == ":"
                    && next(3) == "\""
                    && next(4).parse::<f64>().is_ok()
                    && next(5) == "\"";
                marks.insert(format!("{}{}", token.text, if is_quoted_number { "\"" } else { "" }));
            }
        }
    }
    marks
}
