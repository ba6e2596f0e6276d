//! A JavaScript program. `harness.cjs` gives it `pcr`.

use pcr_core::language::Language;

use super::{Claim, Driver, Fix, clashes, is_import, uncalled};
use crate::code::items::items;
use crate::code::lexer::{Kind, Lexer, is_name};

pub fn join(fix: Fix, driver: Driver) -> String {
    let claim = |(n, claim): (usize, &Claim)| match *claim {
        Claim::True(call) => format!("if (!await ({call}\n)) pcr.fail({});\n", n + 1),
        Claim::Throws(call, exception) => {
            let exception = exception.unwrap_or_default();
            format!(
                "if (!await pcr.throws(async () => ({call}\n), {exception:?})) pcr.fail({});\n",
                n + 1
            )
        }
    };
    let (mut start, mut driver) = match driver {
        // A timer that the fix leaves running must not hold up the end.
        Driver::Claims(claims) => (
            fix.alone(),
            claims.iter().enumerate().map(claim).collect::<String>() + "process.exit(0);",
        ),
        Driver::Own(test) => (fix.alone(), test.to_owned()),
    };
    // The driver runs in a function, so that its names are its own. An `import` cannot stand there.
    let (code, test) = (start.clone(), driver.clone());
    let declared = items(fix.language, &code);
    for import in items(fix.language, &test).iter().rev() {
        if is_import(import) && import.text.starts_with("import") {
            driver.replace_range(import.span.clone(), "");
            if !declared.iter().any(|item| clashes(import, item)) {
                start += &format!(";{}\n", import.text);
            }
        }
    }
    for item in uncalled(fix.language, &test).filter(|item| item.name.starts_with("test")) {
        driver += &format!("\n;await {}();", item.name);
    }
    format!("{start};pcr.drive(async (process) => {{{{\n{}\n}}}});\n", watched(&driver))
}

/// Hands the harness the value of each call that is a statement. If that is a promise which never
/// settles, the checks behind it never ran.
fn watched(driver: &str) -> String {
    let tokens: Vec<_> = Lexer::of(Language::JavaScript, driver).collect();
    let (mut text, mut at, mut depth) = (String::new(), 0, 0);
    for (n, pair) in tokens.windows(2).enumerate() {
        let (token, next) = (pair[0], pair[1].text);
        let starts = tokens[..n].last().is_none_or(|last| {
            let may_end = last.kind != Kind::Punctuation || last.nesting() < 0;
            last.text == ";"
                || (may_end && token.kind == Kind::Word || last.text == "}")
                    && driver[last.end()..token.start].contains('\n')
        });
        let is_call = (is_name(token.text) && ["(", "."].contains(&next))
            || (token.text, next) == ("(", "async");
        if depth == 0 && starts && is_call {
            text.extend([&driver[at..token.start], "pcr.watched = "]);
            at = token.start;
        }
        depth += token.nesting();
    }
    text + &driver[at..]
}
