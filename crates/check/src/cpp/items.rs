//! The top-level declarations in a text that may mix C++ with prose.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use super::lexer::{self, Kind, Lexer, QUALIFIERS, STATEMENTS, TYPES, Token};

/// No real declaration has more tokens before its name.
const HEAD_TOKENS: usize = 120;

const DIRECTIVES: &[&str] = &[
    "include", "define", "undef", "pragma", "if", "ifdef", "ifndef", "elif", "else", "endif",
    "error",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    Directive,
    Using,
    /// A function with its body.
    Function,
    /// A class, enum or namespace with its body.
    Scope,
    /// A variable, a prototype or a typedef.
    Declaration,
}

#[derive(Debug, Clone)]
pub struct Item<'a> {
    pub kind: ItemKind,
    /// What it declares. Empty for an include, for instance.
    pub name: &'a str,
    pub text: &'a str,
    pub span: Range<usize>,
    /// The same for items that are equal but for layout and comments.
    pub fingerprint: u64,
}

impl<'a> Item<'a> {
    fn tokens(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        Lexer::new(self.text).map(|token| token.text)
    }

    pub fn is_include(&self) -> bool {
        self.kind == ItemKind::Directive && lexer::directive(self.text).0 == "include"
    }

    /// Whether it gives a name its meaning. `main` is the driver's to define.
    pub fn is_definition(&self) -> bool {
        let has_value = || {
            self.kind != ItemKind::Declaration
                || self.text.contains(['=', '{'])
                || self.text.starts_with("typedef")
        };
        !["", "main"].contains(&self.name) && has_value()
    }

    /// The class that it is a member of, if it is written outside it, and its name.
    pub fn path(&self) -> (&'a str, &'a str) {
        let head = self.text[..self.name.as_ptr().addr().saturating_sub(self.text.as_ptr().addr())]
            .trim_end();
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

pub fn items(text: &str) -> Vec<Item<'_>> {
    let (mut items, mut at, meter) = (Vec::new(), 0, Rc::default());
    while let Some(first) = Lexer::metered(text, at, &meter).next()
        && meter.get() < MAX_READINGS * text.len() + 100_000
    {
        match item(text, first, Lexer::metered(text, first.start, &meter)) {
            Some(item) => {
                at = item.span.end;
                items.push(item);
            }
            None => at = next_start(text, first),
        }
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

fn item<'a>(text: &'a str, first: Token<'a>, mut tokens: Lexer<'a>) -> Option<Item<'a>> {
    let make = |kind, name, end| {
        let (text, mut hasher) = (&text[first.start..end], DefaultHasher::new());
        Lexer::new(text).for_each(|token| token.text.hash(&mut hasher));
        Item { kind, name, text, span: first.start..end, fingerprint: hasher.finish() }
    };
    if first.kind == Kind::Directive {
        let (directive, rest) = lexer::directive(first.text);
        let name = if directive == "define" { lexer::directive(rest).0 } else { "" };
        // In backticks, the directive ends with them.
        let length =
            first.text.find('`').filter(|_| directive == "include").unwrap_or(first.text.len());
        return DIRECTIVES
            .contains(&directive)
            .then(|| make(ItemKind::Directive, name, first.start + length));
    }
    let (kind, name, opener) = head(text, &mut tokens)?;
    // A namespace ends at its brace, as a function does.
    let ends_like = if ["namespace", "extern"].contains(&first.text) && kind == ItemKind::Scope {
        ItemKind::Using
    } else {
        kind
    };
    let (has_body, end) = body(text, &mut tokens, ends_like, opener)?;
    Some(make(
        if kind == ItemKind::Function && !has_body { ItemKind::Declaration } else { kind },
        name,
        end,
    ))
}

/// Reads up to the token after the declared name. Prose gives itself away by having more words
/// than a type and a name; a statement, by having fewer.
fn head<'a>(text: &'a str, tokens: &mut Lexer<'a>) -> Option<(ItemKind, &'a str, Token<'a>)> {
    let (mut kind, mut name, mut words, mut previous) = (ItemKind::Declaration, "", 0, "");
    let mut qualified = false;
    for _ in 0..HEAD_TOKENS {
        let token = tokens.next()?;
        match token.text {
            "<" if !previous.is_empty() => skip_arguments(tokens, "<", ">")?,
            "[" if words == 0 => skip_arguments(tokens, "[", "]")?,
            "(" if ["decltype", "__attribute__", "alignas"].contains(&previous) => {
                skip_arguments(tokens, "(", ")")?
            }
            "using" if words == 0 => kind = ItemKind::Using,
            "namespace" if kind == ItemKind::Using => {}
            "struct" | "class" | "union" | "enum" | "namespace" if words == 0 => {
                kind = ItemKind::Scope
            }
            "typedef" | "final" | "__attribute__" | "alignas" | "*" | "&" | "&&" | "~"
            | "\"C\"" => {}
            "::" => qualified = true,
            "operator" => {
                tokens.next()?;
                let opener = tokens.take(4).find(|token| token.text == "(")?;
                return Some((
                    ItemKind::Function,
                    text[token.start..opener.start].trim_end(),
                    opener,
                ));
            }
            "(" if words == 2
                || name == "static_assert"
                || (qualified && is_member_definition(tokens)) =>
            {
                return Some((ItemKind::Function, name, token));
            }
            ";" if kind == ItemKind::Using => return (words == 1).then_some((kind, "", token)),
            "{" | "=" | ";" | ":" if kind != ItemKind::Declaration && words <= 1 => {
                return Some((kind, name, token));
            }
            "," if kind == ItemKind::Using && qualified => return Some((kind, "", token)),
            "{" if previous == "\"C\"" => return Some((ItemKind::Scope, previous, token)),
            "{" | "=" | ";" | "[" | "," if words == 2 => {
                return Some((ItemKind::Declaration, name, token));
            }
            word if QUALIFIERS.contains(&word) && TYPES.contains(&previous) => continue,
            word if QUALIFIERS.contains(&word) => {}
            // A macro such as `API` may stand before the type.
            word if words == 0
                && word.len() > 2
                && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
                && tokens.clone().next().is_some_and(|next| {
                    TYPES.contains(&next.text) && !text[token.end()..next.start].contains('\n')
                }) => {}
            word if token.kind == Kind::Word && !STATEMENTS.contains(&word) => {
                let continues = ["::", "~"].contains(&previous)
                    || (TYPES.contains(&word) && TYPES.contains(&previous));
                words += usize::from(!continues || words == 0);
                name = word;
                if words > 2 {
                    return None;
                }
            }
            _ => return None,
        }
        previous = token.text;
    }
    None
}

/// Tells `Stack::Stack(int n) {` from the call `std::sort(a, b);`.
fn is_member_definition(tokens: &Lexer) -> bool {
    let mut tokens = tokens.clone();
    skip_arguments(&mut tokens, "(", ")").is_some()
        && tokens.next().is_some_and(|token| token.text != ";")
}

fn skip_arguments(tokens: &mut Lexer, open: &str, close: &str) -> Option<()> {
    let mut depth = 1;
    let closes = |token: &Token| {
        depth += i32::from(token.text == open) - i32::from(token.text == close);
        depth == 0
    };
    tokens.take(HEAD_TOKENS).take_while(|token| token.text != ";").find(closes).map(drop)
}

/// Finds where the item ends, and whether it has a body. One that never closes takes the rest of
/// the text, so that the compiler gets to say what is missing.
fn body(text: &str, tokens: &mut Lexer, kind: ItemKind, opener: Token) -> Option<(bool, usize)> {
    let (mut token, mut depth, mut has_body, mut previous) = (opener, 0, false, "");
    let mut read = 0;
    loop {
        depth += token.nesting();
        has_body |= token.text == "{" && depth == 1;
        let next = tokens.clone().next().map_or("", |token| token.text);
        match token.text {
            ";" if depth == 0 => return Some((has_body, token.end())),
            "}" if depth == 0 && ends_at_brace(kind, next, tokens) => {
                return Some((true, token.end()));
            }
            ")" if depth == 0
                && previous != "operator"
                && kind == ItemKind::Function
                && !may_follow_parameters(next) =>
            {
                return None;
            }
            "`" if !has_body => return None,
            word if depth == 0
                && kind == ItemKind::Declaration
                && is_name(word)
                && is_name(next) =>
            {
                return None;
            }
            _ if depth < 0 || (!has_body && read > 10 * HEAD_TOKENS) => return None,
            _ => {}
        }
        (previous, read) = (token.text, read + 1);
        match tokens.next() {
            Some(next) => token = next,
            None => return has_body.then_some((true, text.len())),
        }
    }
}

/// Two names in a row are prose.
fn is_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && !lexer::is_keyword(word)
}

fn may_follow_parameters(next: &str) -> bool {
    [
        "{", ";", ":", ",", "=", "(", "[", "&", "&&", "->", "const", "noexcept", "throw", "try",
        "override",
    ]
    .contains(&next)
}

fn ends_at_brace(kind: ItemKind, next: &str, tokens: &Lexer) -> bool {
    match kind {
        // A constructor's braced initialiser is followed by another, or by the body.
        ItemKind::Function => !["catch", ",", "{", ";"].contains(&next),
        ItemKind::Using => next != ";",
        // `struct { ... } name;` goes on.
        _ => {
            !(["(", ",", ";"].contains(&next)
                || tokens
                    .clone()
                    .nth(1)
                    .is_some_and(|after| [";", "[", "=", ","].contains(&after.text)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<&str> {
        items(text).iter().map(|item| item.name).collect()
    }

    #[test]
    fn declarations_are_found_whole() {
        for (name, text) in [
            ("f", "unsigned long long f(int n) { return n; }"),
            (
                "f",
                "template <typename T, int N = 3>\nstatic inline std::vector<std::pair<T, T>>\nf(T t) noexcept { return {}; }",
            ),
            ("f", "[[nodiscard]] auto f() -> const char* { return R\"x(}\")x\"; /* } */ }"),
            ("f", "int f() try { return '}'; } catch (...) { return 1'000; }"),
            ("f", "auto f = [](int x) { return x; };"),
            ("Stack", "Stack::Stack(int n) : size{n}, top(0) {}"),
            ("Stack", "class Stack final : public Base { int n; };"),
            ("Color", "enum class Color : int { Red };"),
            ("table", "const int table[2] = {1, 2};"),
            ("ll", "using ll = long long;"),
            ("ll", "typedef long long ll;"),
            ("util", "namespace util { int f(); }"),
            ("operator==", "bool operator==(P a, P b) { return true; }"),
            ("MAX", "#define MAX(a, b) \\\n  (a > b ? a : b)"),
        ] {
            let found: Vec<_> = items(text).iter().map(|item| (item.name, item.text)).collect();
            assert_eq!(found, [(name, text)]);
        }
    }

    #[test]
    fn prose_and_statements_are_not_declarations() {
        let text = "# The fix\nHere's why f(x) fails (it's off by one).\nSure\nint f(int x) { return x; }\n\
                    Call f(3) to see.\nstd::cout << f(3);\nf(4);\nstd::sort(a, b);\nreturn f(5);";
        assert_eq!(names(text), ["f"]);
    }
}
