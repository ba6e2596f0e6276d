//! Top-level items in C and C++, where no keyword marks a function.

use super::items::{HEAD_TOKENS, ItemKind};
use super::lexer::{self, Kind, Lexer, QUALIFIERS, STATEMENTS, TYPES, Token, is_name};

const DIRECTIVES: &[&str] = &[
    "include", "define", "undef", "pragma", "if", "ifdef", "ifndef", "elif", "else", "endif",
    "error",
];

/// The kind and name of the item that `tokens` start with, and where it ends.
pub fn item<'a>(text: &'a str, mut tokens: Lexer<'a>) -> Option<(ItemKind, &'a str, usize)> {
    let first = tokens.peek()?;
    if first.kind == Kind::Directive {
        let (directive, rest) = lexer::directive(first.text);
        let name = if directive == "define" { lexer::directive(rest).0 } else { "" };
        // In backticks, the directive ends with them.
        let length =
            first.text.find('`').filter(|_| directive == "include").unwrap_or(first.text.len());
        let end = first.start + length;
        return DIRECTIVES.contains(&directive).then_some((ItemKind::Directive, name, end));
    }
    let (kind, name, opener) = head(text, &mut tokens)?;
    // A namespace ends at its brace, as a function does.
    let is_namespace = ["namespace", "extern"].contains(&first.text) && kind == ItemKind::Scope;
    let ends_like = if is_namespace { ItemKind::Using } else { kind };
    let (has_body, end) = body(text, &mut tokens, ends_like, opener)?;
    // In `typedef struct { ... } Box;` the name comes last.
    let alias = Lexer::new(&text[first.start..end])
        .words()
        .last()
        .filter(|_| first.text == "typedef" && name.is_empty());
    let name = alias.unwrap_or(name);
    // `namespace fs = std::filesystem;`
    let kind = if is_namespace && opener.text == "=" { ItemKind::Using } else { kind };
    let is_prototype = kind == ItemKind::Function && !has_body;
    Some((if is_prototype { ItemKind::Declaration } else { kind }, name, end))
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
                && tokens.peek().is_some_and(|next| {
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
    let (mut depth, mut inner, mut opened_at) = (1, 0, None);
    let closes = |token: &Token| {
        // In `<(a > b)>` and `<1 << 3>`, those signs are operators.
        if open == "<" {
            inner += token.nesting();
        }
        if inner == 0 && token.text == open {
            let is_shift = open == "<" && opened_at.replace(token.end()) == Some(token.start);
            depth += if is_shift { -1 } else { 1 };
        }
        depth -= i32::from(inner == 0 && token.text == close);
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
        let next = tokens.peek_text();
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
            // Two names in a row are prose.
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
    use pcr_core::language::Language::Cpp;

    use crate::code::items::items;

    fn names(text: &str) -> Vec<&str> {
        items(Cpp, text).iter().map(|item| item.name).collect()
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
            let found: Vec<_> =
                items(Cpp, text).iter().map(|item| (item.name, item.text)).collect();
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
