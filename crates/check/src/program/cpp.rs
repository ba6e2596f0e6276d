//! A C or C++ program: one translation unit, as a plain build would be given it.

use std::fmt::Write;

use pcr_core::language::Language;

use super::{Claim, Driver, Fix, exits};
use crate::code::items::{Item, ItemKind, items};
use crate::code::lexer::{self, Kind, Lexer, Token};

pub fn alone(Fix { language, source, code, .. }: Fix) -> String {
    let own = items(language, code);
    let leading = leading_lines(source, &own);
    // These must come before any header.
    let is_switch = |item: &Item| {
        item.kind == ItemKind::Directive
            && item.name.starts_with('_')
            && item.name.ends_with("_SOURCE")
    };
    let switches: String = own
        .iter()
        .take_while(|item| is_switch(item))
        .map(|item| format!("{}\n", item.text))
        .collect();
    // The blank line ends a last line that a backslash continues.
    format!("{switches}{leading}#line 1 \"reply\"\n{code}\n\n")
}

pub fn join(fix: Fix, driver: Driver) -> String {
    let claim = |(n, claim): (usize, &Claim)| match *claim {
        Claim::True(call) => format!("if (({call})) {{}} else return {};\n", n + 1),
        Claim::Throws(call, exception) => {
            let (miss, other) = (format!("return {};", n + 1), "catch (...)");
            let handlers = match exception {
                Some(kind) => format!("catch ({kind} const&) {{}} {other} {{ {miss} }}"),
                None => format!("{other} {{}}"),
            };
            format!("try {{ (void)({call}); {miss} }} {handlers}\n")
        }
    };
    let driver = match driver {
        Driver::Claims(claims) => {
            format!("int main() {{\n{}}}", claims.iter().enumerate().map(claim).collect::<String>())
        }
        Driver::Own(test) => exits::reported(test, fix.language).map_or(test.into(), |test| {
            let linkage = if fix.language == Language::C { "" } else { "extern \"C\" " };
            format!("{linkage}int pcr_finished(int);\n#line 1\n{test}")
        }),
    };
    format!("{}{}#line 1 \"test\"\n{driver}\n", alone(fix), restore(fix.code))
}

/// The source's includes and `using` lines up to its first declaration, under their conditions.
fn leading_lines(source: &str, defined: &[Item]) -> String {
    let (mut lines, mut open) = (String::new(), 0);
    for item in items(Language::Cpp, source)
        .iter()
        .take_while(|item| matches!(item.kind, ItemKind::Directive | ItemKind::Using))
    {
        let keep = match (item.kind, lexer::directive(item.text).0) {
            (ItemKind::Using, _) => {
                item.name.is_empty() || defined.iter().all(|other| other.name != item.name)
            }
            (_, "if" | "ifdef" | "ifndef") => {
                open += 1;
                true
            }
            (_, "endif") => {
                open -= 1;
                true
            }
            (_, directive) => ["include", "elif", "else"].contains(&directive),
        };
        if keep {
            let _ = writeln!(lines, "{}", item.text);
        }
    }
    lines + &"#endif\n".repeat(open.max(0) as usize)
}

/// Undoes the fix's macros that would change what the driver means.
fn restore(fix: &str) -> String {
    let mut lines = String::new();
    for token in Lexer::new(fix).filter(|token| token.kind == Kind::Directive) {
        let ("define", rest) = lexer::directive(token.text) else { continue };
        match lexer::directive(rest).0 {
            "assert" | "NDEBUG" => lines += "#undef NDEBUG\n#undef assert\n#include <assert.h>\n",
            name if name == "main" || lexer::is_keyword(name) => {
                lines += &format!("#undef {name}\n")
            }
            _ => {}
        }
    }
    lines
}

/// Splits `a && b`, so that a failure names the false half. In any doubt it does not split.
pub fn conjuncts(call: &str) -> Vec<&str> {
    let (mut depth, mut all) = (0, Lexer::new(call).collect::<Vec<_>>());
    all.pop_if(|token| token.text == ";");
    let outer: Vec<_> = (all.iter().enumerate())
        .filter(|(_, token)| {
            depth += token.nesting();
            depth == 0
        })
        .collect();
    let unsafe_to_split =
        outer.iter().any(|(_, token)| ["||", "or", "?", ",", "=", "<", "->"].contains(&token.text));
    let cuts =
        outer.iter().filter(|(_, token)| token.text == "&&" && !unsafe_to_split).map(|(at, _)| *at);
    let mut from = 0;
    let part = |to: usize| {
        let tokens: &[Token] = &all[std::mem::replace(&mut from, to + 1)..to];
        tokens.first().zip(tokens.last()).map_or("", |(first, last)| &call[first.start..last.end()])
    };
    cuts.chain([all.len()]).map(part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_split_only_where_that_is_safe() {
        assert_eq!(
            conjuncts("f(a && b) == 1 && !g(\"&&\"); // why"),
            ["f(a && b) == 1", "!g(\"&&\")"]
        );
        for whole in ["a && b || c", "a ? b && c : d", "both<A && B>()"] {
            assert_eq!(conjuncts(whole), [whole]);
        }
    }

    #[test]
    fn leading_lines_keep_their_conditions() {
        let source = "#ifndef A_H\n#define A_H\n#ifdef _WIN32\n#include <windows.h>\n#endif\n\
                      using namespace std;\nusing id = int;\nint f();\n#include <map>\n#endif";
        assert_eq!(
            leading_lines(source, &items(Language::Cpp, "using id = long;")),
            "#ifndef A_H\n#ifdef _WIN32\n#include <windows.h>\n#endif\nusing namespace std;\n#endif\n"
        );
    }
}
