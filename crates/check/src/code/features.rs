//! What a piece of code does, as far as its tokens show.

use std::collections::{HashMap, HashSet};

use pcr_core::drift::{Class, Traits};
use pcr_core::language::Language;
use pcr_core::text::one_line;

use super::items::{ItemKind, items};
use super::lexer::{self, Kind, Lexer, Token};

/// With `using namespace std`, these are written without their namespace.
#[rustfmt::skip]
const STANDARD_EXCEPTIONS: &[&str] = &[
    "exception", "invalid_argument", "out_of_range", "runtime_error", "logic_error", "domain_error", "length_error",
    "range_error", "overflow_error", "underflow_error", "bad_alloc", "system_error",
];

const WIDEST: [&str; 3] = ["...", "std::exception", "Exception"];

#[rustfmt::skip]
const MEMORY: &[&str] = &[
    "new", "delete", "malloc", "calloc", "realloc", "free", "make_unique", "make_shared", "unique_ptr", "shared_ptr",
];

/// The longest condition of an `if` that is read.
const CONDITION_TOKENS: usize = 200;

pub fn traits(language: Language, code: &str) -> Traits {
    let (tokens, items): (Vec<_>, _) = (Lexer::of(language, code).collect(), items(language, code));
    let own: HashSet<_> = items.iter().map(|item| item.name).collect();
    let mut traits = Traits { size: tokens.len() as u32, ..Traits::default() };
    let mut handling = HashMap::<String, [u32; 2]>::new();
    let starts = tokens.iter().map(|token| token.start).chain([code.len()]);
    let mut gaps = starts.zip([0].into_iter().chain(tokens.iter().map(Token::end)));
    if gaps.any(|(end, start)| !code[start..end].trim().is_empty()) {
        traits.add(Class::Comment, "comments");
    }
    for import in items.iter().filter(|item| item.kind == ItemKind::Using) {
        if !language.is_c_family() {
            traits.add(Class::Include, one_line(import.text.trim_end_matches(';'), 80));
        }
    }
    // Where the statement after the last `if` starts, and how many conditions lead to it.
    let mut guard = (0, 1);
    for (n, token) in tokens.iter().enumerate() {
        let rest = &tokens[n + 1..];
        let next = rest.first().map_or("", |next| next.text);
        let is_alone = rest.first().is_none_or(|next| code[token.end()..next.start].contains('\n'));
        match (token.text, handled(language, token.text, rest, is_alone)) {
            (_, Some(feature)) => {
                let [statements, conditions] = handling.entry(feature).or_default();
                let is_guarded =
                    guard.0 == n || (guard.0 + 1 == n && tokens[n - 1].text == "return");
                *statements += 1;
                *conditions += if is_guarded { guard.1 } else { 1 };
            }
            ("if" | "elif", _) => {
                guard = add_guards(language, rest, &mut traits)
                    .map_or(guard, |(start, conditions)| (n + 1 + start, conditions))
            }
            ("unsafe", _) if language == Language::Rust => traits.add(Class::Memory, "unsafe"),
            (word, _) if language.is_c_family() && MEMORY.contains(&word) => {
                traits.add(Class::Memory, word)
            }
            (word, _)
                if token.kind == Kind::Word
                    && next == "("
                    && !lexer::is_keyword(word)
                    && !["in", "function", "match"].contains(&word)
                    && !own.contains(word)
                    && !word.ends_with("Error")
                    && !STANDARD_EXCEPTIONS.contains(&word) =>
            {
                traits.add(Class::Call, format!("call to {word}"));
            }
            (line, _) if token.kind == Kind::Directive && lexer::directive(line).0 == "include" => {
                let header = lexer::directive(line).1.split(' ').next().unwrap_or_default();
                traits.add(Class::Include, format!("#include {header}"));
            }
            _ => {}
        }
    }
    for (feature, [times, conditions]) in handling {
        // Losing one of two throws is a loss too, but joining their conditions is not. Nor is a wider catch.
        traits
            .covers
            .extend((times + 1..=conditions.min(4)).map(|n| format!("{feature}, {n} times")));
        let widest = feature.split_once(' ').filter(|(_, caught)| WIDEST.contains(caught));
        let widest = widest.filter(|(word, _)| ["catch", "except"].contains(word));
        traits.covers.extend(widest.map(|(word, _)| format!("{word} ")));
        (2..=times.min(4))
            .for_each(|n| traits.add(Class::Handling, format!("{feature}, {n} times")));
        traits.add(Class::Handling, feature);
    }
    traits
}

/// A qualified name, and the token after it.
fn type_name<'a>(tokens: &[Token<'a>]) -> Option<(String, &'a str)> {
    let tokens = &tokens
        [tokens.iter().position(|token| !["const", "::", "(", "new"].contains(&token.text))?..];
    let is_part = |(n, token): &(usize, &Token)| {
        if n % 2 == 0 { token.kind == Kind::Word } else { ["::", "."].contains(&token.text) }
    };
    let length = tokens.iter().enumerate().take_while(is_part).count();
    let name: String = tokens[..length].iter().map(|token| token.text).collect();
    let namespace = if STANDARD_EXCEPTIONS.contains(&name.as_str()) { "std::" } else { "" };
    (length > 0)
        .then(|| (format!("{namespace}{name}"), tokens.get(length).map_or("", |token| token.text)))
}

fn thrown(tokens: &[Token]) -> String {
    type_name(tokens)
        .filter(|(_, next)| ["(", "{", "<"].contains(next))
        .map_or("a value".into(), |(name, _)| name)
}

/// The error handling that `word` starts. It `is_alone` if its line ends after it.
fn handled(language: Language, word: &str, rest: &[Token], is_alone: bool) -> Option<String> {
    let next = rest.first().map_or("", |next| next.text);
    let named = |tokens| type_name(tokens).map_or("...".into(), |(name, _)| name);
    Some(match (language, word, next) {
        (Language::Python, "raise", _) if is_alone => "a rethrow".into(),
        (Language::Python, "raise" | "except", _) => format!("{word} {}", named(rest)),
        (Language::Python, "assert", _) => word.into(),
        (Language::Rust, "assert" | "assert_eq" | "assert_ne", "!") => "assert".into(),
        (Language::Rust, "panic", "!") | (Language::Other, "panic", "(") => word.into(),
        (Language::Rust, "Err" | "ok_or" | "ok_or_else" | "map_err", "(") => "an Err".into(),
        (Language::Python | Language::Rust, ..) => return None,
        (Language::JavaScript, "catch", _) => "catch ...".into(),
        (_, "throw", ";") => "a rethrow".into(),
        (_, "throw", _) if next != "(" || rest.get(1).is_some_and(|inside| inside.text != ")") => {
            format!("throw {}", thrown(rest))
        }
        (_, "catch", "(") => format!("catch {}", named(&rest[1..])),
        (_, "assert" | "static_assert", "(") => word.into(),
        _ => return None,
    })
}

/// `rest` follows an `if`. Returns where in it the statement starts, and the conditions that `||` joins.
fn add_guards(language: Language, rest: &[Token], traits: &mut Traits) -> Option<(usize, u32)> {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += token.nesting();
        match language {
            Language::Python => depth == 0 && token.text == ":",
            Language::Rust | Language::Other => depth == 1 && token.text == "{",
            _ => depth == 0,
        }
    };
    let end = rest.iter().take(CONDITION_TOKENS).position(closes)?;
    for token in &rest[..end] {
        match token.text {
            "nullptr" | "NULL" | "null" | "undefined" | "None" | "is_none" | "nil" => {
                traits.add(Class::Guard, "a check for null")
            }
            "empty" | "is_empty" | "isEmpty" => traits.add(Class::Guard, "a check for emptiness"),
            _ => {}
        }
    }
    let start = end + 1 + rest[end + 1..].iter().position(|token| token.text != "{")?;
    if rest[start].text == "return" {
        traits.add(Class::Guard, "an early return");
    }
    let joints = rest[..end].iter().filter(|token| ["||", "or"].contains(&token.text));
    Some((start, 1 + joints.count() as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(code: &str) -> Vec<String> {
        traits(Language::Cpp, code).features.into_keys().collect()
    }

    #[test]
    fn each_language_has_its_error_handling() {
        for (language, code, expected) in [
            (
                Language::Python,
                "def f(a):\n  # raise Nothing\n  try: assert a\n  except (x.Bad, E): raise\n  raise Odd",
                &["a rethrow", "assert", "except x.Bad", "raise Odd"][..],
            ),
            (
                Language::JavaScript,
                "try { g('throw 1') } catch { throw new RangeError(`a`) }",
                &["catch ...", "throw RangeError"],
            ),
            (Language::Rust, "fn f() { a.ok_or(1)?; panic!(\"Err(\") }", &["an Err", "panic"]),
        ] {
            assert_eq!(traits(language, code).handling().written, expected);
        }
    }

    #[test]
    fn spelling_does_not_make_another_throw() {
        for code in [
            "throw std::out_of_range(\"a\");",
            "throw out_of_range{why};",
            "throw ::std::out_of_range (s);",
        ] {
            assert_eq!(names(code), ["throw std::out_of_range"]);
        }
    }

    #[test]
    fn features_come_from_code_and_not_from_strings_or_comments() {
        let code = "#include <map>\nint f(int* p) throw() { // throw x;\n if (p == nullptr) { return g(\"assert(1)\"); }\n\
                    try { delete p; } catch (const Error& e) { throw; } assert(p); assert(f(p)); }";
        let expected = [
            "#include <map>",
            "a check for null",
            "a rethrow",
            "an early return",
            "assert",
            "assert, 2 times",
            "call to g",
            "catch Error",
            "comments",
            "delete",
        ];
        assert_eq!(names(code), expected);
    }
}
