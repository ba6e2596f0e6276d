//! Takes the fix from a reply as a person would. The checks play no part in the choice.

use std::collections::{BTreeSet, HashMap, HashSet};

use pcr_core::assertion::CodeCheck;
use pcr_core::case::Case;
use pcr_core::language::Language;
use serde_json::Value;

use super::cue::Cue;
use super::items::{Item, ItemKind, items};
use super::lexer::{self, Lexer};
use super::snippet::{Setting, Snippet, Tags, snippets};
use super::usage;
use crate::{markdown, patch};

/// A reply with more diffs or false starts of JSON than this is not offering a fix.
const MAX_TRIES: usize = 8;

/// What the case says about the code that is wanted.
struct Wanted<'a> {
    source: &'a str,
    quotes: HashSet<u64>,
    defined: HashSet<&'a str>,
    called: BTreeSet<&'a str>,
}

/// The code that replaces the case's source, if the reply has any.
pub fn fix(case: &Case, language: Language, answer: &str) -> Option<String> {
    let source = case.source().unwrap_or_default();
    let throwing = case.code_checks().filter_map(|check| match check {
        CodeCheck::Throws(call, _) => Some(call),
        _ => None,
    });
    let (original, drivers) =
        (items(language, source), case.test_calls.iter().chain(&case.test).chain(throwing));
    let wanted = Wanted {
        source,
        quotes: original.iter().map(|item| item.fingerprint).collect(),
        defined: original.iter().map(|item| item.name).collect(),
        called: drivers.flat_map(|driver| Lexer::of(language, driver).words()).collect(),
    };
    let answer = markdown::unquote(answer);
    let (strings, patched) = (json_strings(&answer), patched(source, &answer));
    let mut all: Vec<_> =
        patched.iter().map(|code| Snippet::new(language, code, Setting::Fenced, "")).collect();
    let tags = Tags { language, own: &Language::usual_name(case.language_name()) };
    all.extend(snippets(tags, &answer, ""));
    all.extend(strings.iter().flat_map(|(key, text)| snippets(tags, text, key)));

    // A script's `main` is a function like any other, which the case may be about.
    if matches!(language, Language::Python | Language::JavaScript) && wanted.called.contains("main")
    {
        all.iter_mut()
            .flat_map(|snippet| &mut snippet.items)
            .for_each(|item| item.is_entry = false);
    }

    let chosen = wanted.choose(&all)?;
    // The model may split its fix into a header and a source file. Here there is one file.
    let is_own_header = |item: &Item| {
        let name =
            lexer::directive(item.text).1.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
        item.is_include()
            && name
                .is_some_and(|name| !source.contains(name) && answer.matches(name).nth(1).is_some())
    };
    let is_asked = |name: &str| wanted.defined.contains(name) || wanted.called.contains(name);
    let examples = if language.is_c_family() {
        usage::own_tests(&chosen.items, &is_asked)
    } else {
        usage::examples(&chosen.items, &is_asked, &|name| wanted.called.contains(name))
    };
    let code = chosen.code(
        |item| wanted.is_quote(item),
        |item| is_own_header(item) || examples.contains(&item.span.start),
    );
    let (before, after) =
        wanted.supplements(chosen, all.iter().filter(|other| !std::ptr::eq(*other, chosen)));
    // In Rust, order is free but for `#![...]`, which must come first.
    Some(if code.starts_with("#![") {
        format!("{code}\n{before}{after}")
    } else {
        format!("{before}{code}{after}")
    })
}

impl Wanted<'_> {
    fn is_quote(&self, item: &Item) -> bool {
        self.quotes.contains(&item.fingerprint)
    }

    /// 2 for what the source defines, 1 for what only the driver names.
    fn relevance(&self, item: &Item) -> u8 {
        if self.defined.contains(item.name) { 2 } else { self.called.contains(item.name).into() }
    }

    fn choose<'s, 'a>(&self, all: &'s [Snippet<'a>]) -> Option<&'s Snippet<'a>> {
        let rank = |snippet: &Snippet| {
            let relevance =
                snippet.definitions().map(|item| self.relevance(item)).max().unwrap_or(0);
            let standing =
                match (snippet.definitions().any(|item| !self.is_quote(item)), snippet.cue) {
                    (true, Cue::None | Cue::Fixed | Cue::Final) => 4,
                    (false, Cue::Fixed | Cue::Final) => 3,
                    (true, Cue::Alternative) => 2,
                    (true, Cue::Rejected) => 1,
                    (false, _) => 0,
                };
            (
                relevance > 0 && standing > 0,
                !snippet.is_sketch(),
                relevance,
                snippet.setting > Setting::Aside,
                standing,
            )
        };
        let code: Vec<_> = all
            .iter()
            .filter(|snippet| snippet.is_code())
            .map(|snippet| (rank(snippet), snippet))
            .collect();
        let best = code.iter().map(|(rank, _)| *rank).max()?;
        let covers = |whole: &Snippet, part: &Snippet| {
            let has: HashSet<_> =
                whole.items.iter().take(64).map(|item| item.fingerprint).collect();
            part.definitions().all(|item| has.contains(&item.fingerprint))
        };
        // Models correct themselves, so a later attempt wins unless it is said more weakly, or is
        // an excerpt of the earlier one.
        let later_wins = |first: &Snippet, later: &Snippet| {
            !covers(first, later)
                && (later.cue, later.setting) >= (first.cue, first.setting)
                && later.cue != Cue::Alternative
                || covers(later, first) && later.items.len() > first.items.len()
        };
        let equals = code.into_iter().filter(|(rank, _)| *rank == best).map(|(_, snippet)| snippet);
        equals.reduce(|first, later| if later_wins(first, later) { later } else { first })
    }

    /// What the other snippets add: includes given apart, what the fix uses, which goes before it,
    /// and other parts of the source, which go after.
    fn supplements<'s, 'a: 's>(
        &self,
        chosen: &Snippet,
        others: impl Iterator<Item = &'s Snippet<'a>>,
    ) -> (String, String) {
        let own: HashSet<_> = chosen.definitions().map(Item::path).collect();
        let (mut offered, mut includes) = (HashMap::new(), Vec::new());
        for snippet in others.filter(|snippet| {
            snippet.setting > Setting::Aside
                && snippet.cue != Cue::Alternative
                && !snippet.is_sketch()
        }) {
            let is_preamble = |item: &&Item| {
                item.name.is_empty() && (item.is_include() || item.kind == ItemKind::Using)
            };
            let preamble: Vec<_> = snippet
                .items
                .iter()
                .filter(is_preamble)
                .filter(|item| !(item.is_include() && item.text.contains('"')))
                .collect();
            let tokens = |text| Lexer::new(text).count();
            if snippet.cue != Cue::Rejected
                && preamble.iter().map(|item| tokens(item.text)).sum::<usize>()
                    == tokens(snippet.text)
            {
                includes.extend(preamble.iter().map(|item| item.text));
            }
            let preamble = std::rc::Rc::new(preamble);
            for item in snippet.definitions().filter(|item| !own.contains(&item.path())) {
                // A type may have an `impl` for each of several traits.
                let head = |item: &Item<'a>| {
                    item.text.split('{').next().filter(|_| item.path().0 == "impl")
                };
                let versions: &mut Vec<(&Item, _)> = offered.entry(item.path()).or_default();
                match versions.iter_mut().take(64).find(|(other, _)| head(other) == head(item)) {
                    Some(_) if self.is_quote(item) => {}
                    Some(earlier) => *earlier = (item, preamble.clone()),
                    None => versions.push((item, preamble.clone())),
                }
            }
        }
        let used = chosen.items.iter().filter(|item| !item.is_entry).flat_map(|item| item.words());
        let is_example = |item: &Item| {
            item.kind != ItemKind::Scope
                && item.words().any(|word| own.contains(&("", word)))
                && self.relevance(item) < 2
        };
        offered.retain(|_, versions| {
            let (item, _) = versions[0];
            !is_example(item) || self.called.contains(item.name) && item.kind == ItemKind::Function
        });
        // A method's excerpt is not a function of its own.
        let is_part = |item: &Item| {
            self.defined.contains(item.name)
                || (self.source.is_empty() && self.called.contains(item.name))
        };
        let parts = offered
            .iter()
            .filter(|(_, versions)| is_part(versions[0].0))
            .map(|(path, _)| *path)
            .collect();
        let members: HashSet<_> = chosen
            .definitions()
            .filter(|item| item.kind == ItemKind::Scope)
            .flat_map(|item| item.words())
            .collect();
        let helpers = used
            .filter(|name| !members.contains(name) || !self.called.contains(name))
            .flat_map(|name| [("", name), ("impl", name)])
            .collect();

        let [before, after] = [helpers, parts].map(|mut needed: Vec<(&str, &str)>| {
            let mut found = Vec::new();
            while let Some(path) = needed.pop() {
                for (item, preamble) in offered.remove(&path).unwrap_or_default() {
                    needed.extend(item.words().flat_map(|name| [("", name), ("impl", name)]));
                    includes.extend(preamble.iter().take(64).map(|item| item.text));
                    found.push(item.text);
                }
            }
            // In the reply's own order, which has each helper before its callers.
            found.sort_by_key(|text| text.as_ptr());
            found
        });
        includes.sort_by_key(|text| text.as_ptr());
        includes.dedup();
        let before = includes.into_iter().chain(before).map(|text| format!("{text}\n")).collect();
        (before, after.into_iter().map(|text| format!("\n{text}")).collect())
    }
}

/// The source after the reply's diffs. One that does not fit on top of the last is its rival.
fn patched(source: &str, answer: &str) -> Vec<String> {
    let mut versions = Vec::<String>::new();
    for diff in diffs(answer) {
        match versions.last_mut().and_then(|last| Some((patch::apply(last, diff)?, last))) {
            Some((further, last)) => *last = further,
            None => versions.extend(patch::apply(source, diff)),
        }
    }
    versions
}

pub(super) fn diffs(answer: &str) -> impl Iterator<Item = &str> {
    let blocks = markdown::blocks(answer).into_iter();
    let is_diff = |block: &markdown::Block| {
        matches!(block.tag, Some("diff" | "patch")) || patch::is_diff(block.text)
    };
    blocks.filter(is_diff).map(|block| block.text).take(MAX_TRIES)
}

/// The strings of any JSON in the reply, with their keys: the fix may be one of them.
fn json_strings(answer: &str) -> Vec<(String, String)> {
    let is_object = |&at: &usize| answer[at + 1..].trim_start().starts_with('"');
    let objects = answer.match_indices('{').map(|(at, _)| at).filter(is_object).take(MAX_TRIES);
    let parse =
        |at| serde_json::Deserializer::from_str(&answer[at..]).into_iter::<Value>().next()?.ok();
    let mut pending: Vec<_> =
        objects.filter_map(parse).take(1).map(|value| (String::new(), value)).collect();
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

#[cfg(test)]
mod tests {
    use pcr_core::case::Field;

    use super::*;

    #[test]
    fn any_reply_is_read_without_a_panic() {
        let source = "#include <map>\nint f(int a) { return a; }";
        let cases = ["cpp", "python", "js", "rust", "go"].map(|language| {
            let fields = [("source", source), ("language", language)];
            let fields = fields
                .map(|(name, text)| (name.into(), Field::Text(text.into())))
                .into_iter()
                .collect();
            Case { fields, test_calls: vec!["f(1)".into()], ..Case::default() }
        });
        #[rustfmt::skip]
        let pieces = [
            source, "int ", "f", "(", ")", "{", "}", ";", "\n", "```", "cpp", "/*", "//", "\"", "'", "\\", "é", "#",
            "R\"(", "operator", "::", "<", ">", "struct ", "namespace ", "-", "+", "@@", "Fixed: ", "`", "main",
            "using ", "~", ",", "def f(a):", "fn ", "const ", "=", "/", "[", "]", "  ", "@", "r#\"", "import ", "'''",
            "if ", "raise ", "pub ", ".",
        ];
        assert_eq!(
            fix(&cases[4], Language::Other, "```go\nfunc( }i 1) g {}\n```")
                .as_deref()
                .map(|fix| fix.contains("func")),
            Some(true)
        );
        let mut rng = fastrand::Rng::with_seed(1);
        for case in cases.iter().cycle().take(40_000) {
            let (language, length) = (case.language(), rng.usize(..20));
            let reply: String = (0..length).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let Some(fix) = fix(case, language, &reply) else { continue };
            assert!(crate::code::traits(language, &fix).size as usize <= fix.len());
            assert!(!crate::code::merge::merge(source, &fix).is_empty());
        }
    }
}
