//! Finds the code checks that could not run, or could not fail, before any model call.

use std::collections::HashSet;

use pcr_core::assertion::CodeCheck;
use pcr_core::case::Case;
use pcr_core::language::Language;

use super::{rust, uncalled};
use crate::code::items::{Item, ItemKind, items};
use crate::code::lexer::Lexer;

/// `a == 1, b == 2` and `[a == 1, b == 2]` are true whatever `a` is.
fn is_several(language: Language, call: &str) -> bool {
    let (mut depth, mut angles, mut compares) = (0, 0, false);
    let has_templates = !matches!(language, Language::Python | Language::JavaScript);
    let mut tokens = Lexer::of(language, call);
    let is_list = language != Language::Other && call.trim_start().starts_with('[') && {
        let mut rest = tokens.clone();
        rest.close().is_some() && rest.all(|token| token.text == ";")
    };
    is_list
        || tokens.any(|token| {
            depth += token.nesting();
            match token.text {
                _ if depth > 0 => {}
                "==" | "!=" | "<=" | ">=" => compares = true,
                "<" if has_templates && !call[..token.start].ends_with(' ') => angles += 1,
                ">" if angles > 0 => angles -= 1,
                "<" | ">" => compares = true,
                "," => return compares && angles == 0,
                _ => {}
            }
            false
        })
}

/// Why the case's code checks cannot run in its language, if they cannot.
pub fn obstacle(case: &Case) -> Option<String> {
    let (language, name) = (case.language(), case.language_name());
    let is_compiled = language.is_c_family() || language == Language::Rust;
    let lacks_main = |test: &str| {
        let has_tests = language == Language::Rust && rust::has_tests(test);
        is_compiled && !has_tests && !Lexer::of(language, test).words().any(|word| word == "main")
    };
    if case.test.as_deref().is_some_and(lacks_main) {
        let fix = "Write a whole driver, or put an expression in `test_call`.";
        return Some(format!("`test` has no `main`. {fix}"));
    }
    if let (Language::Python | Language::JavaScript, Some(test)) = (language, &case.test) {
        let calls = |item: &Item| {
            let words: HashSet<_> = item.words().collect();
            words.iter().any(|word| item.text.contains(&format!("{word}(")))
        };
        let is_idle = |item: &Item| {
            item.kind != ItemKind::Statement
                && !item.name.starts_with("test")
                && !item.text.contains("def test")
                && (item.kind != ItemKind::Declaration || !calls(item))
        };
        if let Some(idle) =
            uncalled(language, test).next().filter(|_| items(language, test).iter().all(is_idle))
        {
            return Some(format!(
                "`test` defines `{}` but never calls it, so it checks nothing. Add the call.",
                idle.name
            ));
        }
    }
    if let Some(call) = case.test_calls.iter().find(|call| is_several(language, call)) {
        let (call, fix) =
            (pcr_core::text::one_line(call, 60), "Give `test_call` a list of texts, one for each.");
        return Some(format!("`{call}` holds several claims, and not all would count. {fix}"));
    }
    let unfit = |kind| Some(format!("`{kind}` does not work for {name}. Use a `command` check."));
    case.code_checks().find_map(|check| match check {
        CodeCheck::Throws(..) if matches!(language, Language::C | Language::Other) => {
            Some(format!("`throws` does not work for {name}. Check for it in a `test`."))
        }
        CodeCheck::Throws(_, Some(named)) if language == Language::Rust && named != "panic" => {
            Some("in Rust, `throws` looks for a panic. Remove `exception`.".into())
        }
        CodeCheck::NoNewWarnings if !is_compiled => unfit("no-new-warnings"),
        CodeCheck::Sanitize if !language.is_c_family() => unfit("sanitize"),
        CodeCheck::Sanitize | CodeCheck::CpuTime(_) if !case.has_tests() => Some(
            "`sanitize` and `cpu-time` run the case's tests. Add `test_call` or `test`.".into(),
        ),
        CodeCheck::CpuTime(_) if case.reference.is_none() => {
            Some("`cpu-time` compares with the case's `reference`. Add one.".into())
        }
        _ => None,
    })
}
