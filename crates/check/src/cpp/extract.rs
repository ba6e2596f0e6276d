//! Takes the fix from a reply as a person would. The checks play no part in the choice.

use std::collections::{HashMap, HashSet};

use pcr_core::case::Case;
use serde_json::Value;

use super::items::{Item, ItemKind, items};
use super::lexer::{self, Lexer, words};
use crate::markdown;

const OTHER_LANGUAGES: &[&str] =
    &["bash", "sh", "shell", "console", "diff", "python", "py", "cmake", "makefile"];

/// What the words before a block say about it, strongest cue first.
const CUES: [(i8, &[&str]); 4] = [
    (
        -1,
        &["alternative", "another", "equivalent", "usage", "could also", "can also", "you prefer"],
    ),
    (
        2,
        &[
            "fixed",
            "corrected",
            "correct version",
            "correct one",
            "revised",
            "updated",
            "final",
            "the fix",
        ],
    ),
    (
        -2,
        &[
            "original",
            "buggy",
            "before",
            "wrong",
            "incorrect",
            "current",
            "your code",
            "tempting",
            "naive",
        ],
    ),
    (1, &["fix", "solution", "after", "instead", "should be"]),
];

/// A run of code in the reply.
struct Snippet<'a> {
    text: &'a str,
    items: Vec<Item<'a>>,
    fenced: bool,
    cue: i8,
}

/// The code that replaces the case's source, if the reply has any.
pub fn fix(case: &Case, answer: &str) -> Option<String> {
    let json_strings = json_strings(answer);
    let mut snippets = snippets(answer, "");
    snippets.extend(json_strings.iter().flat_map(|(key, text)| self::snippets(text, key)));

    let source = items(case.source().unwrap_or_default());
    let drivers = case.test_calls.iter().chain(&case.test);
    let called: HashSet<_> =
        drivers.flat_map(|driver| words(driver)).filter(|&word| word != "main").collect();
    let is_quote = |item: &Item| source.iter().any(|original| original.same_as(item));

    let rank = |snippet: &&Snippet| {
        let defined: Vec<_> = snippet.items.iter().filter(|item| is_definition(item)).collect();
        let wanted =
            |item: &Item| called.contains(item.name) || source.iter().any(|s| s.name == item.name);
        let changes = defined.iter().any(|item| wanted(item) && !is_quote(item));
        let is_new = defined.iter().any(|item| !is_quote(item));
        (changes, defined.iter().any(|item| wanted(item)), is_new, snippet.cue, snippet.fenced)
    };
    // Among equals the last wins, as models correct themselves.
    let chosen = snippets.iter().filter(|snippet| snippet.is_code()).max_by_key(rank)?;

    let mut code = chosen.code(&is_quote);
    let others = snippets.iter().filter(|snippet| !std::ptr::eq(*snippet, chosen));
    let (before, after) = supplements(chosen, others.collect(), &called, &is_quote);
    code.insert_str(0, &before);
    code.push_str(&after);
    Some(code)
}

fn is_definition(item: &Item) -> bool {
    let has_value = || {
        item.kind == ItemKind::Directive || item.tokens().any(|token| token == "=" || token == "{")
    };
    !item.name.is_empty() && item.name != "main" && has_value()
}

fn snippets<'a>(text: &'a str, mut lead: &'a str) -> Vec<Snippet<'a>> {
    let mut snippets = Vec::new();
    for block in markdown::blocks(text) {
        match block.tag {
            Some(tag) if OTHER_LANGUAGES.contains(&tag.to_lowercase().as_str()) => {}
            Some(_) => {
                let (text, cue) = (block.text, cue(std::mem::take(&mut lead)));
                snippets.push(Snippet { text, items: items(text), fenced: true, cue });
            }
            None => {
                snippets.extend(runs(block.text, lead));
                lead = block.text;
            }
        }
    }
    snippets
}

/// Outside fences, each run of declarations with no prose between them is a snippet.
fn runs<'a>(text: &'a str, lead: &str) -> Vec<Snippet<'a>> {
    let found = items(text);
    let adjoin = |a: &Item, b: &Item| Lexer::new(&text[a.span.end..b.span.start]).next().is_none();
    let mut prose_start = 0;
    let snippet = |run: &[Item]| {
        let (start, end) = (run[0].span.start, run[run.len() - 1].span.end);
        let prose = &text[std::mem::replace(&mut prose_start, end)..start];
        // Comments on the lines above belong to the code.
        let comments = prose.split_inclusive('\n').rev().take_while(|line| {
            line.trim_start().starts_with("//") || (line.trim().is_empty() && !line.ends_with('\n'))
        });
        let text = &text[start - comments.map(str::len).sum::<usize>()..end];
        Snippet {
            text,
            items: items(text),
            fenced: false,
            cue: cue(if prose.is_empty() { lead } else { prose }),
        }
    };
    found.chunk_by(adjoin).map(snippet).collect()
}

fn cue(prose: &str) -> i8 {
    let line = prose.trim_end().lines().next_back().unwrap_or_default().to_lowercase();
    let sentence =
        line.trim_end_matches(['.', ':', '*', ' ']).rsplit(". ").next().unwrap_or_default();
    let found = CUES.iter().find(|(_, cues)| cues.iter().any(|cue| sentence.contains(cue)));
    found.map_or(0, |(weight, _)| *weight)
}

/// The strings of a reply that is JSON, with their keys: the fix may be one of them.
fn json_strings(answer: &str) -> Vec<(String, String)> {
    let blocks = markdown::blocks(answer);
    let objects = blocks
        .iter()
        .map(|block| block.text)
        .chain([answer])
        .filter(|text| text.trim_start().starts_with('{'));
    let mut pending: Vec<_> = objects
        .filter_map(|text| Some((String::new(), serde_json::from_str(text).ok()?)))
        .collect();
    let mut strings = Vec::new();
    while let Some((key, value)) = pending.pop() {
        match value {
            Value::String(text) => strings.push((key, text)),
            Value::Array(values) => {
                pending.extend(values.into_iter().rev().map(|value| (key.clone(), value)))
            }
            Value::Object(fields) => pending.extend(fields.into_iter().rev()),
            _ => {}
        }
    }
    strings
}

impl Snippet<'_> {
    /// A fenced block that defines nothing may still be a broken attempt, for the compiler to judge.
    fn is_code(&self) -> bool {
        let is_attempt = || {
            self.fenced
                && self.items.is_empty()
                && self.text.contains(['{', '}'])
                && self.text.contains(';')
        };
        self.items
            .iter()
            .any(|item| is_definition(item) && (self.fenced || item.text.contains(['{', '#'])))
            || is_attempt()
    }

    /// The text without the model's `main`, usage lines, or a quote of what it then redefines.
    fn code(&self, is_quote: &dyn Fn(&Item) -> bool) -> String {
        let signature =
            |item: &Item| item.tokens().take_while(|&token| token != "{").collect::<String>();
        let definitions = || self.items.iter().filter(|item| is_definition(item));
        let changed: HashSet<_> =
            definitions().filter(|item| !is_quote(item)).map(|item| item.name).collect();
        // A quote beside a changed function of the same name is an overload if the source has both.
        let redefined = |quote: &Item| {
            let rival = |item: &&Item| item.name == quote.name && !is_quote(item);
            definitions()
                .filter(rival)
                .any(|item| signature(item) == signature(quote) || self.calls_itself_old(quote))
        };
        let (mut code, mut at) = (String::new(), 0);
        for item in &self.items {
            code.push_str(without_usage(&self.text[at..item.span.start]));
            let is_main = item.name == "main" && item.kind == ItemKind::Function;
            if !(is_main || changed.contains(item.name) && is_quote(item) && redefined(item)) {
                code.push_str(item.text);
            }
            at = item.span.end;
        }
        code.push_str(without_usage(&self.text[at..]));
        code.trim_matches(['\n', '\r']).trim_end().to_owned()
    }

    /// Whether a comment above the item calls it the original.
    fn calls_itself_old(&self, item: &Item) -> bool {
        cue(&self.text[..item.span.start]) == -2
    }
}

/// What stands between two declarations, unless it is example calls, which cannot stand there.
fn without_usage(gap: &str) -> &str {
    let tokens: Vec<_> = Lexer::new(gap).map(|token| token.text).collect();
    let is_call = |statement: &[&str]| {
        matches!(statement, [name, "(", .., ")", ";"] if !lexer::is_keyword(name) && !statement.contains(&"{"))
            || statement.iter().take(3).any(|&token| token == "cout")
    };
    let is_usage = !tokens.is_empty() && tokens.split_inclusive(|&token| token == ";").all(is_call);
    if is_usage { "\n" } else { gap }
}

/// What the other snippets add: includes given apart, and definitions that the fix or the driver
/// needs. Helpers go before the fix, and their callers after it.
fn supplements(
    chosen: &Snippet,
    others: Vec<&Snippet>,
    called: &HashSet<&str>,
    is_quote: &dyn Fn(&Item) -> bool,
) -> (String, String) {
    let mut offered: HashMap<&str, (&Item, &Snippet)> = HashMap::new();
    let mut includes = Vec::new();
    for snippet in others {
        if snippet.fenced && snippet.items.iter().all(|item| item.name.is_empty()) {
            includes.extend(
                snippet
                    .items
                    .iter()
                    .filter(|item| item.is_include() || item.kind == ItemKind::Using),
            );
        }
        // Variables in other blocks belong to examples.
        let reusable = |item: &&Item| is_definition(item) && item.kind != ItemKind::Declaration;
        for item in snippet.items.iter().filter(reusable) {
            if !is_quote(item) || !offered.contains_key(item.name) {
                offered.insert(item.name, (item, snippet));
            }
        }
    }
    for item in chosen.items.iter().filter(|item| is_definition(item)) {
        offered.remove(item.name);
    }

    let used =
        chosen.items.iter().filter(|item| item.name != "main").flat_map(|item| words(item.text));
    let mut called: Vec<_> = called.iter().copied().collect();
    called.sort_unstable();
    let [before, after] = [used.collect(), called].map(|mut needed: Vec<&str>| {
        let mut found = Vec::new();
        while let Some(name) = needed.pop() {
            if let Some((item, snippet)) = offered.remove(name) {
                needed.extend(words(item.text));
                includes.extend(snippet.items.iter().filter(|item| item.is_include()));
                found.push(item);
            }
        }
        // In the reply's own order, which has each helper before its callers.
        found.sort_by_key(|item| item.text.as_ptr());
        found
    });
    let before =
        includes.into_iter().chain(before).map(|item| format!("{}\n", item.text)).collect();
    (before, after.into_iter().map(|item| format!("\n{}", item.text)).collect())
}
