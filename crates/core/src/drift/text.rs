//! The features of a reply that is not code.

use serde_json::Value;

use super::{Class, Traits};

const KEY_DEPTH: usize = 3;
const MAX_KEYS: usize = 200;
/// Stock phrases open and close a reply, so only this many words of each end are read.
const PHRASE_WORDS: usize = 60;

#[rustfmt::skip]
const REFUSALS: &[&str] = &[
    "i can't", "i cannot", "i can not", "i won't", "i'm unable", "i am unable", "i'm not able", "i am not able",
    "i must decline", "i will not", "i'm not allowed",
];

pub const REFUSAL: &str = "a refusal";

pub fn is_refusal(answer: &str) -> bool {
    let opening = answer[..answer.floor_char_boundary(200)].to_lowercase().replace('’', "'");
    let starts_word = |at: usize| !opening[..at].ends_with(char::is_alphanumeric);
    REFUSALS.iter().any(|words| opening.match_indices(words).any(|(at, _)| starts_word(at)))
}

pub fn traits(answer: &str) -> Traits {
    let words: Vec<_> = answer.split_whitespace().collect();
    let mut traits = Traits { size: words.len() as u32, ..Traits::default() };
    if answer.contains("```") {
        traits.add(Class::Structure, "a code fence");
    }
    let unfenced = answer.trim().trim_start_matches("```json").trim_matches('`').trim();
    if let Some(json) =
        unfenced.starts_with(['{', '[']).then(|| serde_json::from_str(unfenced).ok()).flatten()
    {
        traits.add(Class::Key, "JSON");
        add_keys(&json, "", KEY_DEPTH, &mut traits);
        return traits;
    }
    if is_refusal(answer) {
        traits.add(Class::Refusal, REFUSAL);
    }
    let has_line = |test: fn(&str) -> bool| answer.lines().any(|line| test(line.trim_start()));
    let structures = [
        (
            "a bullet list",
            has_line(|line| {
                line.starts_with("- ") || line.starts_with("* ") || line.starts_with('•')
            }),
        ),
        ("a numbered list", has_line(|line| line.starts_with("1. ") || line.starts_with("1) "))),
        (
            "a heading",
            has_line(|line| line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')),
        ),
        ("a table", has_line(|line| line.starts_with('|'))),
        ("a tag", has_line(|line| line.starts_with('<') && line.contains('>'))),
        ("bold text", answer.contains("**")),
        ("a link", answer.contains("://")),
        ("a closing question", answer.trim_end().ends_with('?')),
    ];
    structures
        .into_iter()
        .filter(|(_, found)| *found)
        .for_each(|(name, _)| traits.add(Class::Structure, name));

    let ends = [
        &words[..words.len().min(PHRASE_WORDS)],
        &words[words.len().saturating_sub(PHRASE_WORDS).max(words.len().min(PHRASE_WORDS))..],
    ];
    for end in ends {
        let plain: Vec<_> = end
            .iter()
            .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase())
            .filter(|word| !word.is_empty())
            .collect();
        plain.windows(plain.len().clamp(1, 3)).for_each(|phrase| {
            traits.add(Class::Phrase, format!("phrase \"{}\"", phrase.join(" ")))
        });
    }
    traits
}

fn add_keys(json: &Value, path: &str, depth: usize, traits: &mut Traits) {
    match json {
        Value::Array(items) => {
            items.iter().take(MAX_KEYS).for_each(|item| add_keys(item, path, depth, traits))
        }
        Value::Object(fields) if depth > 0 => {
            for (name, value) in fields.iter().take(MAX_KEYS) {
                traits.add(Class::Key, format!("JSON key {path}{name}"));
                let kind = [
                    (value.is_null(), "null"),
                    (value.is_number(), "a number"),
                    (value.is_array(), "a list"),
                    (value.is_boolean(), "a boolean"),
                    (value.is_object(), "an object"),
                ];
                kind.iter().filter(|(is_so, _)| *is_so).for_each(|(_, kind)| {
                    traits.add(Class::Structure, format!("{path}{name} as {kind}"))
                });
                add_keys(value, &format!("{path}{name}."), depth - 1, traits);
            }
        }
        _ => {}
    }
}
