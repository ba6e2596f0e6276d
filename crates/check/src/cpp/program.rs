//! Joins a fix to a case's driver.

use std::fmt::Write;

use pcr_core::case::Case;
use pcr_core::digest::Digest;

use super::items::{Item, ItemKind, items};
use super::lexer::{self, Kind, Lexer, Token};

/// One translation unit, as a plain build would be given it.
#[derive(Debug, Clone)]
pub struct Program {
    pub text: String,
    /// What `main` found false when it returns 1, 2 and so on. Empty for the case's own driver.
    pub(super) claims: Vec<String>,
}

pub fn has_main(driver: &str) -> bool {
    lexer::words(driver).any(|word| word == "main")
}

impl Program {
    /// One program for the case's `test_call`s and one for its `test`, where it has them.
    pub fn all(case: &Case, fix: &str) -> Vec<Self> {
        let defined = items(fix);
        let leading = leading_lines(case.source().unwrap_or_default(), &defined);
        // The blank line ends a last line that a backslash continues.
        let start =
            format!("{leading}#line 1 \"reply\"\n{fix}\n\n{}#line 1 \"test\"\n", restore(fix));
        let mut programs = Vec::new();
        if !case.test_calls.is_empty() {
            let claims: Vec<_> = case.test_calls.iter().flat_map(|call| conjuncts(call)).collect();
            let mut text = format!("{start}int main() {{\n");
            for (n, claim) in claims.iter().enumerate() {
                let _ = writeln!(text, "if (({claim})) {{}} else return {};", n + 1);
            }
            programs.push(Self {
                text: text + "}\n",
                claims: claims.into_iter().map(str::to_owned).collect(),
            });
        }
        if let Some(test) = &case.test {
            programs.push(Self {
                text: format!("{start}{}\n", report_exits(test)),
                claims: Vec::new(),
            });
        }
        programs
    }

    pub fn digest(&self) -> Digest {
        Digest::of([&self.text])
    }
}

/// The source's includes and `using` lines up to its first declaration, under their conditions.
fn leading_lines(source: &str, defined: &[Item]) -> String {
    let (mut lines, mut open) = (String::new(), 0);
    for item in items(source)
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
            "assert" | "NDEBUG" => lines += "#undef NDEBUG\n#undef assert\n#include <cassert>\n",
            name if name == "main" || lexer::is_keyword(name) => {
                lines += &format!("#undef {name}\n")
            }
            _ => {}
        }
    }
    lines
}

/// Splits `a && b`, so that a failure names the false half. In any doubt it does not split.
fn conjuncts(call: &str) -> Vec<&str> {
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

/// A driver may end by calling `exit` itself. Its own calls give proof, and the fix's do not.
fn report_exits(driver: &str) -> String {
    let tokens: Vec<_> = Lexer::new(driver).collect();
    let (mut text, mut at) = (String::new(), 0);
    for (n, window) in tokens.windows(3).enumerate() {
        let [before, name, open] = [window[0].text, window[1].text, window[2].text];
        let is_exit = ["exit", "_exit", "_Exit", "quick_exit"].contains(&name) && open == "(";
        if !is_exit || ![";", "{", "}", ")", "::", "else"].contains(&before) || window[2].start < at
        {
            continue;
        }
        let mut depth = 0;
        let close = tokens[n + 2..].iter().find(|token| {
            depth += token.nesting();
            depth == 0
        });
        if let Some(close) = close {
            let _ = write!(
                text,
                "{}pcr_finished{}",
                &driver[at..window[2].end()],
                &driver[window[2].start..close.end()]
            );
            at = close.start;
        }
    }
    let declaration =
        if text.is_empty() { "" } else { "extern \"C\" int pcr_finished(int);\n#line 1\n" };
    format!("{declaration}{text}{}", &driver[at..])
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
            leading_lines(source, &items("using id = long;")),
            "#ifndef A_H\n#ifdef _WIN32\n#include <windows.h>\n#endif\nusing namespace std;\n#endif\n"
        );
    }
}
