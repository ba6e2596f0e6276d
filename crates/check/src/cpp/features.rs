//! What a piece of C++ does, as far as its tokens show.

use std::collections::HashMap;

use pcr_core::drift::{Class, Traits};

use super::items::items;
use super::lexer::{self, Kind, Lexer, Token};

/// With `using namespace std`, these are written without their namespace.
#[rustfmt::skip]
const STANDARD_EXCEPTIONS: &[&str] = &[
    "exception", "invalid_argument", "out_of_range", "runtime_error", "logic_error", "domain_error", "length_error",
    "range_error", "overflow_error", "underflow_error", "bad_alloc", "system_error",
];

const MEMORY: &[&str] = &[
    "new",
    "delete",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "make_unique",
    "make_shared",
    "unique_ptr",
    "shared_ptr",
];

/// The longest condition of an `if` that is read.
const CONDITION_TOKENS: usize = 200;

pub fn traits(code: &str) -> Traits {
    let tokens: Vec<_> = Lexer::new(code).collect();
    let own: std::collections::HashSet<_> = items(code).iter().map(|item| item.name).collect();
    let (mut traits, mut handling) = (
        Traits { size: tokens.len() as u32, ..Traits::default() },
        HashMap::<String, [u32; 2]>::new(),
    );
    let mut comment_ends = tokens
        .iter()
        .map(|token| token.start)
        .chain([code.len()])
        .zip([0].into_iter().chain(tokens.iter().map(Token::end)));
    if comment_ends.any(|(end, start)| code[start..end].contains('/')) {
        traits.add(Class::Comment, "comments");
    }
    // Where the statement after the last `if` starts, and how many conditions lead to it.
    let mut guard = (0, 1);
    for (n, token) in tokens.iter().enumerate() {
        let rest = &tokens[n + 1..];
        let next = rest.first().map_or("", |next| next.text);
        let handled = match token.text {
            "throw" if next == ";" => Some("a rethrow".into()),
            "throw" if next != "(" || rest.get(1).is_some_and(|inside| inside.text != ")") => {
                Some(format!("throw {}", thrown(rest)))
            }
            "catch" if next == "(" => Some(format!(
                "catch {}",
                type_name(&rest[1..]).map_or("...".into(), |(name, _)| name)
            )),
            "assert" | "static_assert" if next == "(" => Some(token.text.to_owned()),
            _ => None,
        };
        match (token.text, handled) {
            (_, Some(feature)) => {
                let [statements, conditions] = handling.entry(feature).or_default();
                *statements += 1;
                *conditions += if guard.0 == n { guard.1 } else { 1 };
            }
            ("if", _) => {
                guard = add_guards(rest, &mut traits)
                    .map_or(guard, |(start, conditions)| (n + 1 + start, conditions))
            }
            (word, _) if MEMORY.contains(&word) => traits.add(Class::Memory, word),
            (word, _)
                if token.kind == Kind::Word
                    && next == "("
                    && !lexer::is_keyword(word)
                    && !own.contains(word)
                    && !STANDARD_EXCEPTIONS.contains(&word) =>
            {
                traits.add(Class::Call, format!("call to {word}"));
            }
            (line, _) if token.kind == Kind::Directive && lexer::directive(line).0 == "include" => {
                traits.add(
                    Class::Include,
                    format!(
                        "#include {}",
                        lexer::directive(line).1.split(' ').next().unwrap_or_default()
                    ),
                );
            }
            _ => {}
        }
    }
    for (feature, [times, conditions]) in handling {
        // Losing one of two throws is a loss too, but joining their conditions is not. Nor is a wider catch.
        traits
            .covers
            .extend((times + 1..=conditions.min(4)).map(|n| format!("{feature}, {n} times")));
        traits.covers.extend(
            ["catch ...", "catch std::exception"]
                .contains(&feature.as_str())
                .then(|| "catch ".into()),
        );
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
        if n % 2 == 0 { token.kind == Kind::Word } else { token.text == "::" }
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

/// `rest` follows an `if`. Returns where in it the statement starts, and the conditions that `||` joins.
fn add_guards(rest: &[Token], traits: &mut Traits) -> Option<(usize, u32)> {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += token.nesting();
        depth == 0
    };
    let end = rest.iter().take(CONDITION_TOKENS).position(closes)?;
    for token in &rest[..end] {
        match token.text {
            "nullptr" | "NULL" => traits.add(Class::Guard, "a check for null"),
            "empty" => traits.add(Class::Guard, "a check for emptiness"),
            _ => {}
        }
    }
    let start = end + 1 + rest[end + 1..].iter().position(|token| token.text != "{")?;
    if rest[start].text == "return" {
        traits.add(Class::Guard, "an early return");
    }
    Some((start, 1 + rest[..end].iter().filter(|token| token.text == "||").count() as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(code: &str) -> Vec<String> {
        traits(code).features.into_keys().collect()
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
