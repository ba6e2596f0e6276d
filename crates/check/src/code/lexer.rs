//! Tokens, as far as finding definitions needs them. It accepts any text.

use std::cell::Cell;
use std::rc::Rc;

use pcr_core::language::Language;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Literal,
    /// A whole preprocessor line.
    Directive,
    Punctuation,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// 1 for an opening bracket, -1 for a closing one.
    pub fn nesting(&self) -> i32 {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

/// Skips comments and white space.
#[derive(Debug, Clone)]
pub struct Lexer<'a> {
    pub language: Language,
    text: &'a str,
    at: usize,
    /// Counts the bytes that this lexer and its clones have read.
    meter: Option<Rc<Cell<usize>>>,
}

impl<'a> Lexer<'a> {
    /// For C and C++.
    pub fn new(text: &'a str) -> Self {
        Self::of(Language::Cpp, text)
    }

    pub fn of(language: Language, text: &'a str) -> Self {
        Self { language, text, at: 0, meter: None }
    }

    pub fn metered(self, at: usize, meter: &Rc<Cell<usize>>) -> Self {
        Self { at, meter: Some(meter.clone()), ..self }
    }

    pub fn words(self) -> impl Iterator<Item = &'a str> {
        let reader = self.clone();
        self.flat_map(move |token| reader.words_in(token))
    }

    /// A word itself, or the names between the braces of a string that is filled from them.
    pub fn words_in(&self, token: Token<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
        let is_filled = token.kind == Kind::Literal
            && match self.language {
                Language::Python => {
                    self.text[..token.start].trim_end_matches(['r', 'R']).ends_with(['f', 'F'])
                }
                Language::JavaScript => token.text.starts_with('`'),
                Language::Rust => true,
                _ => false,
            };
        let fields = if is_filled { token.text } else { "" }.split('{').skip(1);
        let names = fields
            .filter_map(|rest| Some(rest.split_once('}')?.0))
            .flat_map(|field| field.split(|c| !is_word(c)));
        (token.kind == Kind::Word)
            .then_some(token.text)
            .into_iter()
            .chain(names.filter(|name| !name.is_empty()))
    }

    pub fn peek(&self) -> Option<Token<'a>> {
        self.clone().next()
    }

    /// Empty at the end.
    pub fn peek_text(&self) -> &'a str {
        self.peek().map_or("", |token| token.text)
    }

    /// Reads from an opening bracket to the one that closes it.
    pub fn close(&mut self) -> Option<Token<'a>> {
        let mut depth = 0;
        self.find(|token| {
            depth += token.nesting();
            depth <= 0
        })
    }

    fn skip_blanks(&mut self) {
        loop {
            let rest = self.text[self.at..].trim_start();
            self.at = self.text.len() - rest.len();
            let is_python = self.language == Language::Python;
            let is_comment = match self.language {
                Language::Python => rest.starts_with('#'),
                Language::Other => rest.starts_with("//") || rest.starts_with("# "),
                _ => rest.starts_with("//"),
            };
            if is_comment && self.language.is_c_family() {
                self.at += line_length(rest);
            } else if is_comment {
                self.at += rest.find('\n').unwrap_or(rest.len());
            } else if let Some(comment) = rest.strip_prefix("/*").filter(|_| !is_python) {
                self.at += comment.find("*/").map_or(rest.len(), |end| end + 4);
            } else {
                return;
            }
        }
    }

    /// The length of a literal that C++ does not have, if `rest` starts with one.
    fn foreign_literal(&self, rest: &str) -> Option<usize> {
        let delimited = |mark: &str| rest.starts_with(mark).then(|| long_length(rest, mark));
        match self.language {
            Language::Cpp | Language::C => None,
            Language::Python => delimited("\"\"\"").or_else(|| delimited("'''")),
            Language::Other => delimited("\"\"\"").or_else(|| delimited("`")),
            Language::JavaScript => delimited("`").or_else(|| {
                let before = rest.starts_with('/').then(|| self.text[..self.at].trim_end())?;
                let wants_value = before.ends_with(['(', ',', '=', ':', '[', '!', '&', '|', '?'])
                    || ["return", "=>"].iter().any(|word| before.ends_with(word));
                wants_value.then(|| pattern_length(rest))
            }),
            Language::Rust => {
                let raw = rest.strip_prefix('r').map(|rest| rest.trim_start_matches('#'));
                if let Some(body) = raw.and_then(|raw| raw.strip_prefix('"')) {
                    let open = rest.len() - body.len();
                    let close = format!("\"{}", &rest[1..open - 1]);
                    return Some(
                        body.find(&close).map_or(rest.len(), |at| open + at + close.len()),
                    );
                }
                let mut chars = rest.chars();
                let is_lifetime = chars.next() == Some('\'')
                    && chars.next() != Some('\\')
                    && chars.next() != Some('\'');
                delimited("\"").or(is_lifetime.then_some(1))
            }
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let (from, token) = (self.at, self.token());
        if let Some(meter) = &self.meter {
            meter.set(meter.get() + self.at - from);
        }
        token
    }
}

impl<'a> Lexer<'a> {
    fn token(&mut self) -> Option<Token<'a>> {
        self.skip_blanks();
        let rest = &self.text[self.at..];
        let until = |end: fn(char) -> bool| rest.find(end).unwrap_or(rest.len());
        let (first, foreign) = (rest.chars().next()?, self.foreign_literal(rest));
        let (kind, length) = match first {
            _ if let Some(length) = foreign => (Kind::Literal, length),
            '#' if self.language.is_c_family() => (Kind::Directive, line_length(rest)),
            '"' | '\'' => (Kind::Literal, quoted_length(rest)),
            '0'..='9' => (Kind::Literal, until(|c| !is_word(c) && c != '.' && c != '\'')),
            first if is_word(first) => {
                let word = &rest[..until(|c| !is_word(c))];
                let raw = (self.language == Language::Cpp
                    && ["R", "LR", "uR", "UR", "u8R"].contains(&word))
                .then(|| raw_length(&rest[word.len()..]));
                raw.flatten()
                    .map_or((Kind::Word, word.len()), |length| (Kind::Literal, word.len() + length))
            }
            _ if ["::", "->", "&&", "||", "==", "!=", "<=", ">="]
                .iter()
                .any(|pair| rest.starts_with(pair)) =>
            {
                (Kind::Punctuation, 2)
            }
            other => (Kind::Punctuation, other.len_utf8()),
        };
        let token = Token { kind, text: &rest[..length], start: self.at };
        self.at += length;
        Some(token)
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// Up to the first line end that no backslash continues.
fn line_length(text: &str) -> usize {
    let mut ends = text.match_indices('\n').map(|(at, _)| at);
    ends.find(|&at| !text[..at].trim_end_matches('\r').ends_with('\\')).unwrap_or(text.len())
}

/// A quote that its line does not close, such as an apostrophe in prose, runs to the line's end.
fn quoted_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while at < bytes.len() && bytes[at] != b'\n' {
        if bytes[at] == bytes[0] {
            return at + 1;
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

/// A string that may span lines.
fn long_length(text: &str, mark: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), mark.len());
    while at < bytes.len() && !bytes[at..].starts_with(mark.as_bytes()) {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    (at + mark.len()).min(text.len())
}

/// A regular expression in JavaScript. A slash in brackets does not end it.
fn pattern_length(text: &str) -> usize {
    let (bytes, mut at, mut in_class) = (text.as_bytes(), 1, false);
    while at < bytes.len() && bytes[at] != b'\n' {
        match bytes[at] {
            b'/' if !in_class => return at + 1,
            b'[' | b']' => in_class = bytes[at] == b'[',
            b'\\' => at += 1,
            _ => {}
        }
        at += 1;
    }
    at.min(text.len())
}

fn raw_length(text: &str) -> Option<usize> {
    let open = text.strip_prefix('"')?.bytes().take(17).position(|byte| byte == b'(')?;
    let close = format!("){}\"", &text[1..=open]);
    Some(text.find(&close).map_or(text.len(), |at| at + close.len()))
}

/// The name of a directive, and what follows it: `("include", "<map>")`.
pub fn directive(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches('#').trim_start();
    let (name, rest) = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
    (name, rest.trim())
}

pub fn is_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && !is_keyword(word)
}

/// The words that make a built-in type.
pub const TYPES: &[&str] = &[
    "auto", "bool", "char", "char16_t", "char32_t", "double", "float", "int", "long", "short",
    "signed", "unsigned", "void", "wchar_t",
];

/// The words that may stand in a declaration beside its type and name.
pub const QUALIFIERS: &[&str] = &[
    "const",
    "constexpr",
    "explicit",
    "extern",
    "friend",
    "inline",
    "static",
    "template",
    "thread_local",
    "typename",
    "virtual",
    "volatile",
];

/// The words that cannot start a declaration.
pub const STATEMENTS: &[&str] = &[
    "and", "break", "case", "catch", "continue", "delete", "do", "else", "false", "for", "if",
    "new", "not", "nullptr", "or", "return", "sizeof", "switch", "this", "throw", "true", "try",
    "while",
];

pub fn is_keyword(word: &str) -> bool {
    [TYPES, QUALIFIERS, STATEMENTS].iter().any(|list| list.contains(&word))
}
