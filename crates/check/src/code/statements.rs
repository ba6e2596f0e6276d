//! Top-level items in languages that open each with a keyword, and indent what belongs to it.

use pcr_core::language::Language;

use super::items::{HEAD_TOKENS, ItemKind};
use super::lexer::{self, Kind, Lexer, Token};

#[rustfmt::skip]
const MODIFIERS: &[&str] = &[
    "pub", "export", "default", "async", "unsafe", "extern", "\"C\"", "public", "private", "protected", "final",
    "abstract",
];
const FUNCTIONS: &[&str] = &["def", "fn", "function", "func", "fun"];
#[rustfmt::skip]
const SCOPES: &[&str] = &[
    "class", "struct", "enum", "trait", "interface", "mod", "union", "record", "type",
];
#[rustfmt::skip]
const AFTER_SCOPE: &[&str] = &[
    "{", "(", ":", "<", "[", ";", "=", "extends", "implements", "where", "struct", "interface",
];
const BLOCKS: &[&str] = &["if", "for", "while", "try", "with", "assert", "del", "await"];

/// A line that starts with one of these goes on with the item above.
#[rustfmt::skip]
const CONTINUATIONS: &[&str] = &[
    "{", ".", "?", "else", "elif", "except", "catch", "finally", "where", "end",
];

/// The kind and name of the item that `tokens` start with, and where it ends.
pub fn item<'a>(text: &'a str, mut tokens: Lexer<'a>) -> Option<(ItemKind, &'a str, usize)> {
    let first = tokens.peek()?;
    skip_attributes(&mut tokens)?;
    let head: Vec<_> = tokens.clone().take(HEAD_TOKENS).collect();
    let line_end = text[head.first()?.start..].find('\n').map_or(text.len(), |n| head[0].start + n);
    let line = &head[..head.partition_point(|token| token.start < line_end)];
    let (kind, name) = classify(line, tokens.language)?;
    let indent = first.start - text[..first.start].trim_end_matches([' ', '\t']).len();
    Some((kind, name, end(text, tokens, indent)))
}

/// Decorators and attributes belong to what follows them.
fn skip_attributes(tokens: &mut Lexer) -> Option<()> {
    loop {
        match tokens.peek_text() {
            "@" => {
                tokens.nth(1)?;
                while tokens.peek_text() == "." {
                    tokens.nth(1)?;
                }
                if tokens.peek_text() == "(" {
                    tokens.close()?;
                }
            }
            "#" if tokens.clone().nth(1)?.text == "[" => {
                tokens.next();
                tokens.close()?;
            }
            _ => return Some(()),
        }
    }
}

fn classify<'a>(line: &[Token<'a>], language: Language) -> Option<(ItemKind, &'a str)> {
    let all: Vec<_> = line.iter().map(|token| token.text).collect();
    let mut words = &all[..];
    loop {
        words = match words {
            ["pub", "(", _, ")", rest @ ..] => rest,
            ["const", "fn", ..] => &words[1..],
            ["static", rest @ ..] if language == Language::Other => rest,
            [word, rest @ ..] if MODIFIERS.contains(word) && rest.first() != Some(&"=") => rest,
            _ => break,
        };
    }
    let is_name = |word: &str| word.starts_with(|c: char| c.is_alphabetic() || "_$".contains(c));
    let has = |word| words.contains(&word);
    let value = if has("require") {
        ItemKind::Using
    } else if has("function") || has("lambda") || words.windows(2).any(|pair| pair == ["=", ">"]) {
        ItemKind::Function
    } else {
        ItemKind::Declaration
    };
    Some(match *words {
        [keyword, name, "(" | "<" | "[", ..] | [keyword, "*", name, "(", ..]
            if FUNCTIONS.contains(&keyword) && is_name(name) =>
        {
            (ItemKind::Function, name)
        }
        // A method in Go, and a function with no parameters in Ruby.
        ["func", "(", ..] => (ItemKind::Function, words.windows(2).find(|w| w[0] == ")")?[1]),
        ["def", name] if language == Language::Other => (ItemKind::Function, name),
        [keyword, name, next, ..] if SCOPES.contains(&keyword) && AFTER_SCOPE.contains(&next) => {
            (ItemKind::Scope, name)
        }
        [keyword, name] if SCOPES.contains(&keyword) => (ItemKind::Scope, name),
        ["impl", ..] if language == Language::Rust => {
            let mut depth = 0;
            let outer =
                words.iter().take_while(|word| !["{", "where"].contains(word)).filter(|word| {
                    depth += i32::from(**word == "<") - i32::from(**word == ">");
                    depth == 0 && is_name(word)
                });
            (ItemKind::Scope, *outer.last()?)
        }
        ["macro_rules", "!", name, ..] => (ItemKind::Function, name),
        ["const" | "let" | "var" | "static", name, "=" | ":" | ";" | ",", ..]
        | ["let" | "static", "mut", name, "=" | ":", ..]
        | ["var" | "const", name, _, "=", ..]
        | [name, "=", ..]
            if is_name(name) =>
        {
            (value, name)
        }
        [name, ":", ..] if language == Language::Python && has("=") && !is_prose(words) => {
            (value, name)
        }
        ["const" | "let" | "var", "{" | "[", ..] if has("require") => (ItemKind::Using, ""),
        ["import" | "package", ..] | ["use", _, "::" | ";", ..] | ["crate", _, ";"]
            if !is_prose(&words[1..]) =>
        {
            (ItemKind::Using, "")
        }
        ["from", ..] if has("import") && !is_prose(words) => (ItemKind::Using, ""),
        // A method in Java.
        _ if language == Language::Other && words.len() < all.len() => {
            (ItemKind::Function, words.windows(2).find(|pair| pair[1] == "(")?[0])
        }
        ["(", "async", ..] if language == Language::JavaScript => (ItemKind::Statement, ""),
        [first, ref rest @ ..] => {
            let is_call = rest.first().is_some_and(|next| ["(", ".", "[", "!"].contains(next))
                && line[0].end() == line[1].start
                && (has("=") || [")", ";", "(", "{", "[", ","].contains(words.last()?));
            let is_statement = BLOCKS.contains(&first)
                || (is_name(first) && is_call)
                || (has("=") && ["const", "let", "var"].contains(&first))
                || (has("=") && rest.first() == Some(&","))
                || (first == "#" && has("!"));
            return (is_statement && !is_prose(words)).then_some((ItemKind::Statement, ""));
        }
        [] => return None,
    })
}

/// Two names in a row are prose.
fn is_prose(words: &[&str]) -> bool {
    const JOINING: &[&str] =
        &["import", "from", "as", "in", "of", "is", "let", "var", "lambda", "function", "async"];
    let is_name =
        |word: &str| lexer::is_name(word) && !JOINING.contains(&word) && !BLOCKS.contains(&word);
    words.windows(2).any(|pair| is_name(pair[0]) && is_name(pair[1]))
}

/// An item that never closes takes the rest of the text, so that the compiler says what is missing.
fn end(text: &str, tokens: Lexer, indent: usize) -> usize {
    let (language, mut depth, mut last) = (tokens.language, 0, None::<Token>);
    for token in tokens {
        if let Some(last) = last.filter(|_| depth <= 0) {
            let line_start = text[last.end()..token.start].rsplit_once('\n').map(|(_, own)| own);
            let is_open = ["\\", "=", ">", ",", "+", "&&", "||"].contains(&last.text);
            let is_closed = language != Language::Python
                && (last.text == ";" || (last.text == "}" && token.kind == Kind::Word));
            let goes_on = is_open
                || CONTINUATIONS.contains(&token.text)
                || (!is_closed && line_start.is_none_or(|own| own.len() > indent))
                || (line_start.is_none() && token.text == "from");
            if !goes_on {
                break;
            }
        }
        depth += token.nesting();
        last = Some(token);
    }
    last.map_or(text.len(), |last| last.end())
}

#[cfg(test)]
mod tests {
    use pcr_core::language::Language::*;

    use crate::code::items::items;

    #[test]
    fn items_are_found_whole_among_prose() {
        for (language, name, text) in [
            (
                Python,
                "f",
                "@a.b(1)\nasync def f(\n  x,\n):\n    '''\ndef g(): }\n'''\n\n# c\n    pass",
            ),
            (Python, "A", "class A(B):\n\tdef f(self): return 1 // 2"),
            (Python, "", "try:\n  import a\nexcept E:\n  pass"),
            (Python, "", "from a.b import (\n c,\n)"),
            (Python, "N", "N: int = 1 + \\\n2"),
            (JavaScript, "f", "const f = (a) =>\n  a.replace(/[/({']/g, `\n}${a}`)\n  .trim()"),
            (JavaScript, "f", "export default function* f() { yield a / b; }"),
            (JavaScript, "", "import { a } from 'b';"),
            (
                Rust,
                "f",
                "#[inline]\npub(crate) fn f<'a>(s: &'a str) -> char\nwhere\n  T: U,\n{ r#\"}\"\"#; '}' }",
            ),
            (Rust, "N", "const N: [u8; 1] = [1];"),
            (Other, "f", "public static int f(int a)\n{\n  return a;\n}"),
            (Other, "Len", "func (s *Stack) Len() int {\n\treturn 0\n}"),
        ] {
            let reply = format!("Here's the fix for f(x), it is short.\n\n{text}\n\nCall it so.");
            let found: Vec<_> =
                items(language, &reply).iter().map(|item| (item.name, item.text)).collect();
            assert_eq!(found, [(name, text)]);
        }
    }
}
