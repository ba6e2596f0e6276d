//! Tells the model's own examples and tests from its fix.

use std::cell::LazyCell;
use std::collections::HashSet;

use pcr_core::language::Language;

use super::items::{IMPORTING, Item, ItemKind};
use super::lexer::Lexer;

/// A statement with one of these is a demonstration, whatever else it does.
#[rustfmt::skip]
const SHOWY: &[&str] = &[
    "print", "println", "puts", "console", "assert", "assert_eq", "__name__", "input", "stdin", "argv", "readline",
];

const TEST_HEADERS: &[&str] = &["gtest", "catch2", "doctest"];
const TEST_PACKAGES: &[&str] = &["pytest", "hypothesis", "chai", "mocha", "jest", "vitest"];

/// In C and C++: where each test starts that only the model's `main` runs, or its framework.
pub fn own_tests(items: &[Item], asked: &dyn Fn(&str) -> bool) -> HashSet<usize> {
    let is_test = |item: &Item| {
        let name = item.name.to_lowercase();
        item.kind == ItemKind::Function
            && (name.starts_with("test") || name.ends_with("tests"))
            && !asked(item.name)
    };
    let rest = items.iter().filter(|item| !is_test(item) && !item.is_entry);
    let needed: HashSet<_> = rest.flat_map(Item::words).collect();
    let is_wanted = |item: &Item| is_test(item) && needed.contains(item.name);
    // One that the fix calls may call the others.
    let are_spare = !items.iter().any(is_wanted)
        && items.iter().any(|item| asked(item.name) && item.is_definition());
    let is_framework =
        |item: &Item| item.is_include() && TEST_HEADERS.iter().any(|name| item.text.contains(name));
    let own = items.iter().filter(|item| (are_spare && is_test(item)) || is_framework(item));
    own.map(|item| item.span.start).collect()
}

/// Where statements may stand at top level: where each example starts. `asked` are the names that
/// the case's tests or source use, and `tested` those of its tests alone.
pub fn examples(
    items: &[Item],
    asked: &dyn Fn(&str) -> bool,
    tested: &dyn Fn(&str) -> bool,
) -> HashSet<usize> {
    let is_pytest = |item: &Item| {
        item.name.to_lowercase().starts_with("test") && item.words().any(|word| word == "pytest")
    };
    let is_own_test = |item: &Item| {
        let head = item.text.lines().next().unwrap_or_default();
        (item.language == Language::Rust && item.text.contains("#[test]") && !asked(item.name))
            || head.starts_with("#[test]")
            || head.starts_with("#[cfg(test)]")
            || (head.contains("TestCase") && !asked(item.name))
            || (item.language == Language::Python && is_pytest(item) && !asked(item.name))
    };
    let is_body =
        |item: &&Item| matches!(item.kind, ItemKind::Function | ItemKind::Scope) && !item.is_entry;
    let bodies: Vec<_> = items.iter().filter(is_body).collect();
    // A call of any other function, such as `init()`, may be part of the fix.
    let is_tried = |item: &&&Item| {
        tested(item.name)
            || item.name.starts_with("test")
            || item.words().any(|word| SHOWY.contains(&word))
    };
    let functions: HashSet<_> =
        bodies.iter().filter(is_tried).map(|item| item.name).chain(["main"]).collect();
    let variables: HashSet<_> =
        items.iter().filter(|item| item.kind == ItemKind::Declaration).map(|i| i.name).collect();
    let mut needed: HashSet<_> = bodies.iter().flat_map(|item| free_names(item)).collect();

    let mut examples = HashSet::new();
    for item in items.iter().rev() {
        let words: Vec<_> = item.words().collect();
        let is_needed = |name: &str| variables.contains(name) && needed.contains(name);
        let is_showy = words.iter().any(|word| SHOWY.contains(word));
        let extends = item.text.split_once('=').is_some_and(|(to, _)| !to.contains('('));
        // An object or a prototype holds functions, whose words are not run.
        let holds_functions = item.language == Language::JavaScript
            && extends
            && (item.text.contains(") {") || item.text.contains("){") || item.text.contains("=>"));
        let is_example = match item.kind {
            ItemKind::Declaration
                if holds_functions && (asked(item.name) || is_needed(item.name)) =>
            {
                false
            }
            ItemKind::Statement
                if holds_functions
                    && asked(words[0])
                    && (words.contains(&"prototype") || !words.contains(&"console")) =>
            {
                false
            }
            ItemKind::Statement
                if item.is_guarded_import()
                    || (words.first() == Some(&"Object")
                        && words.contains(&"prototype")
                        && item.text.contains('{')) =>
            {
                false
            }
            ItemKind::Declaration if matches!(item.language, Language::Rust | Language::Other) => {
                words[0] == "let"
            }
            ItemKind::Declaration => {
                let is_late = bodies.first().is_some_and(|body| body.span.start < item.span.start);
                let mut names = further_names(item).into_iter().chain([item.name]);
                !names.any(|name| needed.contains(name))
                    && (is_showy || (is_late && !asked(item.name)))
            }
            ItemKind::Statement => {
                let tries_out =
                    words.iter().any(|word| functions.contains(word) || variables.contains(word));
                is_showy || (tries_out && !extends && !words.iter().any(|word| is_needed(word)))
            }
            _ => is_own_test(item),
        };
        if is_example {
            examples.insert(item.span.start);
        } else if !is_body(&item) {
            needed.extend(words);
        }
    }
    // What uses a dropped variable goes with it.
    let mut dropped = HashSet::new();
    for item in items.iter().filter(|item| !is_body(item)) {
        if examples.contains(&item.span.start) || item.words().any(|word| dropped.contains(word)) {
            examples.insert(item.span.start);
            dropped.insert(item.name);
        }
    }
    examples.extend(spare_frameworks(items, &examples, tested));
    examples
}

/// Where each import starts that only the dropped tests needed. Their framework may not be installed.
fn spare_frameworks(
    items: &[Item],
    examples: &HashSet<usize>,
    tested: &dyn Fn(&str) -> bool,
) -> Vec<usize> {
    let (imports, others): (Vec<_>, Vec<_>) =
        items.iter().partition(|item| item.kind == ItemKind::Using);
    let kept = others.into_iter().filter(|item| !examples.contains(&item.span.start));
    let used = LazyCell::new(|| kept.flat_map(Item::words).collect::<HashSet<_>>());
    let is_framework = |item: &Item| {
        item.text.split(|c: char| !c.is_alphanumeric()).any(|word| TEST_PACKAGES.contains(&word))
    };
    let is_used = |word| !IMPORTING.contains(&word) && (used.contains(word) || tested(word));
    let spare = imports.into_iter().filter(|item| is_framework(item) && !item.words().any(is_used));
    spare.map(|item| item.span.start).collect()
}

/// The `b` of `const a = 1, b = 2`.
fn further_names<'a>(item: &Item<'a>) -> Vec<&'a str> {
    if item.language != Language::JavaScript {
        return Vec::new();
    }
    let tokens: Vec<_> = item.tokens().collect();
    tokens.windows(3).filter(|run| run[0] == "," && run[2] == "=").map(|run| run[1]).collect()
}

/// The names that a function uses, less its parameters, its own variables and members.
fn free_names<'a>(item: &Item<'a>) -> Vec<&'a str> {
    let lexer = Lexer::of(item.language, item.text);
    let tokens: Vec<_> = lexer.clone().collect();
    let head = tokens.iter().position(|token| token.text == ")").unwrap_or(0);
    let assigns = item.language == Language::Python && !item.text.contains("global ");
    // In a Python class, each method has parameters.
    let mut is_open = false;
    let in_def: Vec<_> = tokens
        .iter()
        .map(|token| {
            is_open = token.text == "def" || (is_open && token.text != ")");
            is_open
        })
        .collect();
    let is_own = |n: usize| {
        let [before, after] = [n.wrapping_sub(1), n + 1].map(|n| tokens.get(n).map(|t| t.text));
        ((in_def[n] || (n < head && item.kind == ItemKind::Function))
            && matches!(before, Some("(" | ",")))
            || matches!(before, Some("for" | "let" | "const" | "var"))
            || (assigns && after == Some("=") && !matches!(before, Some("." | "(" | ",")))
    };
    let own: HashSet<_> =
        (0..tokens.len()).filter(|&n| is_own(n)).map(|n| tokens[n].text).collect();
    let is_member =
        |start: usize| item.text[..start].ends_with('.') && !item.text[..start].ends_with("..");
    let words = tokens
        .iter()
        .filter(|token| !is_member(token.start))
        .flat_map(|token| lexer.words_in(*token));
    words.filter(|word| !own.contains(word)).collect()
}
