//! A program in a language that the user describes.

use std::collections::HashSet;

use pcr_core::language::Language;
use pcr_core::placeholder;

use super::{Claim, Driver, Fix, SECRET, is_import};
use crate::code::items::items;
use crate::code::lexer::Lexer;

pub fn join(fix: Fix, driver: Driver) -> String {
    let mut code = fix.code.to_owned();
    let own = items(fix.language, fix.code);
    own.iter()
        .rev()
        .filter(|item| is_import(item))
        .for_each(|item| code.replace_range(item.span.clone(), ""));
    let claim = |claim: &Claim| {
        let (Claim::True(call) | Claim::Throws(call, _)) = claim;
        fill(fix.recipe.call.as_deref().unwrap_or_default(), &[("call", call)]) + "\n"
    };
    let test = match driver {
        Driver::Claims(claims) => claims.iter().map(claim).collect(),
        Driver::Own(test) => test.to_owned(),
    };
    let source = items(fix.language, fix.source);
    let named = own
        .iter()
        .chain(&source)
        .filter(|item| is_import(item) && !item.text.starts_with("package"));
    let mut lines: Vec<_> = named.map(|item| item.text.to_owned()).collect();
    if fix.recipe.file.as_ref().is_some_and(|file| file.ends_with(".go")) {
        lines = used_in_go(&lines, &format!("{code}\n{test}"));
    }
    // Some languages refuse an import that is repeated.
    let mut seen = HashSet::new();
    let imports: String =
        lines.iter().filter(|line| seen.insert(*line)).map(|line| format!("{line}\n")).collect();
    let parts = [("imports", &*imports), ("code", &code), ("test", &test), ("proof", SECRET)];
    fill(fix.recipe.program.as_deref().unwrap_or_default(), &parts)
}

/// Go refuses an import that is unused, as one is that only the model's own `main` needed.
fn used_in_go(imports: &[String], code: &str) -> Vec<String> {
    let tokens: Vec<_> = Lexer::of(Language::Other, code).map(|token| token.text).collect();
    let used: HashSet<_> = tokens
        .windows(2)
        .filter(|pair| pair[1] == ".")
        .map(|pair| pair[0])
        .chain(["_", "."])
        .collect();
    let mut taken = HashSet::new();
    let line = |spec: &str| {
        let (before, rest) = spec.split_once('"')?;
        let (alias, path) = (
            before.trim_start_matches("import").trim_matches([' ', '\t', '(']),
            rest.split('"').next()?,
        );
        let is_version =
            |part: &str| part.strip_prefix('v').is_some_and(|n| n.parse::<u8>().is_ok());
        let name =
            if alias.is_empty() { path.rsplit('/').find(|part| !is_version(part))? } else { alias };
        // The fix's come first, and may have taken the place of the source's.
        (used.contains(name) && (["_", "."].contains(&name) || taken.insert(name.to_owned())))
            .then(|| format!("import {alias} \"{path}\""))
    };
    imports.iter().flat_map(|import| import.split(['\n', ';'])).filter_map(line).collect()
}

fn fill(template: &str, parts: &[(&str, &str)]) -> String {
    let mut text = template.to_owned();
    for found in placeholder::find(template).into_iter().rev() {
        if let Some((_, part)) = parts.iter().find(|(name, _)| *name == found.name) {
            text.replace_range(found.span, part);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn go_keeps_only_the_imports_that_it_uses() {
        let imports = [
            "import (\n\t\"fmt\"\n\t\"math/rand/v2\"\n\ts \"strings\"\n)".into(),
            "import (\"os\"; \"math/rand\")".into(),
        ];
        let kept = used_in_go(&imports, "func f(os int) { s.Repeat(\"fmt.\", rand.Int()) }");
        assert_eq!(kept, ["import  \"math/rand/v2\"", "import s \"strings\""]);
    }
}
