//! The top-level items in a text that may mix code with prose.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use pcr_core::language::Language;

use super::lexer::{self, Lexer, Token, is_name};
use super::{declarations, statements};

/// No real declaration has more tokens before its name.
pub const HEAD_TOKENS: usize = 120;

/// The words of an import that are not its names.
pub const IMPORTING: [&str; 11] =
    ["import", "from", "as", "const", "let", "var", "require", "use", "std", "self", "crate"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    Directive,
    /// Also an import.
    Using,
    /// A function with its body.
    Function,
    /// A class, enum or namespace with its body.
    Scope,
    /// A variable, a prototype or a typedef.
    Declaration,
    /// Anything else that runs at top level, outside C and C++.
    Statement,
}

#[derive(Debug, Clone)]
pub struct Item<'a> {
    pub language: Language,
    pub kind: ItemKind,
    /// What it declares. Empty for an include, for instance.
    pub name: &'a str,
    /// It is `main`, which is the driver's to define.
    pub is_entry: bool,
    pub text: &'a str,
    pub span: Range<usize>,
    /// The same for items that are equal but for layout and comments.
    pub fingerprint: u64,
}

impl<'a> Item<'a> {
    pub fn tokens(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        Lexer::of(self.language, self.text).map(|token| token.text)
    }

    pub fn words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        Lexer::of(self.language, self.text).words()
    }

    pub fn is_include(&self) -> bool {
        self.kind == ItemKind::Directive && lexer::directive(self.text).0 == "include"
    }

    /// In Python, a `try` that starts with an import.
    pub fn is_guarded_import(&self) -> bool {
        let mut words = self.words();
        words.next() == Some("try") && matches!(words.next(), Some("import" | "from"))
    }

    /// Whether it gives a name its meaning.
    pub fn is_definition(&self) -> bool {
        let has_value = || {
            self.kind != ItemKind::Declaration
                || self.text.contains(['=', '{'])
                || self.text.starts_with("typedef")
        };
        let is_import = self.kind == ItemKind::Using && !self.language.is_c_family();
        !self.name.is_empty() && !self.is_entry && has_value() && !is_import
    }

    /// The class that it is a member of, if it is written outside it, and its name.
    pub fn path(&self) -> (&'a str, &'a str) {
        if self.language == Language::Rust && self.text.starts_with("impl") {
            return ("impl", self.name);
        }
        // In broken code, the name may lie past the item's end.
        let at = self.name.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        let head = self.text.get(..at).unwrap_or_default().trim_end();
        let owner = head
            .strip_suffix("::")
            .or(head.strip_suffix("::~"))
            .unwrap_or_default()
            .split('<')
            .next_back();
        (owner.and_then(|owner| owner.rsplit([' ', '\n']).next()).unwrap_or_default(), self.name)
    }

    /// The same for two definitions that cannot stand together. Namespaces and templates can.
    pub fn signature(&self) -> Option<String> {
        if !self.language.is_c_family() {
            let may_overload = self.language == Language::Other
                || self.text.starts_with("impl")
                || self.text.starts_with(['@', '#']);
            let has_body = matches!(self.kind, ItemKind::Function | ItemKind::Scope);
            return (has_body && !may_overload).then(|| self.name.to_owned());
        }
        let head: Vec<_> =
            self.tokens().take_while(|&token| token != "{").take(HEAD_TOKENS).collect();
        let is_parameter_name = |n: usize| {
            is_name(head[n])
                && head.get(n + 1).is_some_and(|next| [",", ")"].contains(next))
                && !["(", ",", "::", "<", "const"].contains(&head[n - 1])
        };
        let rest = match self.kind {
            _ if ["template", "namespace", "extern"].contains(head.first()?) => return None,
            ItemKind::Function => (head.iter().position(|&token| token == "(")?..head.len())
                .filter(|&n| !is_parameter_name(n))
                .map(|n| head[n])
                .collect(),
            ItemKind::Scope => String::new(),
            _ => return None,
        };
        Some(format!("{:?}{}{rest}", self.path(), head.contains(&"~")))
    }
}

/// Text that is not code may be read again from each of its lines. This bounds how often.
const MAX_READINGS: usize = 40;

pub fn items(language: Language, text: &str) -> Vec<Item<'_>> {
    let (mut items, mut at, meter) = (Vec::new(), 0, Rc::default());
    let read = |text, at| Lexer::of(language, text).metered(at, &meter);
    while let Some(first) = read(text, at).next()
        && meter.get() < MAX_READINGS * text.len() + 100_000
    {
        let found = if language.is_c_family() {
            declarations::item(text, read(text, first.start))
        } else {
            // Inline code ends with its tag or its backtick, which could also open a string.
            let closer = [("`", "`"), (">", "</")]
                .into_iter()
                .find(|(open, _)| text[..first.start].ends_with(open));
            let inline = closer.map(|(_, close)| text[first.start..].find(close));
            let text = inline.flatten().map_or(text, |length| &text[..first.start + length]);
            statements::item(text, read(text, first.start))
        };
        let Some((kind, name, end)) = found else {
            at = next_start(text, first);
            continue;
        };
        let (span, mut hasher) = (first.start..end, DefaultHasher::new());
        let text = &text[span.clone()];
        for token in Lexer::of(language, text) {
            // In Python, an indent can be the whole fix.
            if language == Language::Python {
                let before = text[..token.start].trim_end_matches([' ', '\t']);
                before.ends_with('\n').then(|| token.start - before.len()).hash(&mut hasher);
            }
            token.text.hash(&mut hasher);
        }
        let (is_entry, fingerprint) = (name == "main", hasher.finish());
        items.push(Item { language, kind, name, is_entry, text, span, fingerprint });
        at = end;
    }
    items
}

/// In prose, code can start on a new line, after a colon or a sentence, in backticks or after a tag.
fn next_start(text: &str, first: Token) -> usize {
    let rest = &text[first.start..];
    let boundary = |&(at, c): &(usize, char)| match c {
        '\n' | '`' => true,
        ':' | '.' | '!' | '*' => {
            rest[at + 1..].starts_with(' ') && (c != '*' || rest[..at].ends_with('*'))
        }
        '>' => rest.starts_with('<'),
        _ => false,
    };
    rest.char_indices().find(boundary).map_or(text.len(), |(at, _)| first.start + at + 1)
}
