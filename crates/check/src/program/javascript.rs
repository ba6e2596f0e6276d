//! A JavaScript program. `harness.cjs` gives it `pcr`.

use pcr_core::language::Language;

use super::{Claim, Driver, Fix, clashes, is_import, uncalled};
use crate::code::items::items;
use crate::code::lexer::{Kind, Lexer};

pub fn join(fix: Fix, driver: Driver) -> String {
    let claim = |(n, claim): (usize, &Claim)| match *claim {
        Claim::True(call) => format!("if (!await ({call}\n)) pcr.finish({});\n", n + 1),
        Claim::Throws(call, exception) => {
            let exception = exception.unwrap_or_default();
            format!(
                "if (!await pcr.throws(async () => ({call}\n), {exception:?})) pcr.finish({});\n",
                n + 1
            )
        }
    };
    let test = match driver {
        // A timer that the fix leaves running must not hold up the end.
        Driver::Claims(claims) => {
            claims.iter().enumerate().map(claim).collect::<String>() + "pcr.finish(0);"
        }
        Driver::Own(test) => test.to_owned(),
    };
    // The driver runs in a function, so that its names are its own. An `import` cannot stand there.
    let (code, mut imports, mut driver) = (fix.alone(), String::new(), test.clone());
    let declared = items(fix.language, &code);
    for import in items(fix.language, &test).iter().rev() {
        if is_import(import) && import.text.starts_with("import") {
            driver.replace_range(import.span.clone(), "");
            if !declared.iter().any(|item| clashes(import, item)) {
                imports += &format!(";{}\n", import.text);
            }
        }
    }
    for item in uncalled(fix.language, &test).filter(|item| item.name.starts_with("test")) {
        driver += &format!("\n;await {}();", item.name);
    }
    // The driver gets a `process` whose `exit` gives proof, unless the fix has taken the name.
    let is_taken = declared.iter().any(|item| item.name == "process" && item.is_definition());
    let own = if is_taken { "" } else { "process" };
    format!("{code}{imports};pcr.drive(async ({own}) => {{{{\n{}\n}}}});\n", watched(&driver))
}

/// Has the harness count the async functions and `then`s that hold an assertion. If one never ends,
/// its assertions never ran.
fn watched(driver: &str) -> String {
    let (mut tokens, mut inserts) = (Lexer::of(Language::JavaScript, driver), Vec::new());
    let mut previous = "";
    while let Some(token) = tokens.next() {
        let mut ahead = tokens.clone();
        let wrapping = match (std::mem::replace(&mut previous, token.text), token.text) {
            (".", "then") => Some(("(", "...pcr.watch(", ")")),
            (_, "async") => {
                skip_head(&mut ahead);
                Some(("{", "pcr.enter(); try {", "} finally { pcr.leave(); }"))
            }
            _ => None,
        };
        if let Some((bracket, before, after)) = wrapping
            && let Some(open) = ahead.peek().filter(|open| open.text == bracket)
            && let Some(close) = ahead.close()
            && asserts(&driver[open.start..close.start])
        {
            inserts.extend([(open.end(), before), (close.start, after)]);
        }
    }
    inserts.sort_by_key(|(at, _)| *at);
    let (mut text, mut from) = (String::new(), 0);
    for (at, insert) in inserts {
        text.extend([&driver[std::mem::replace(&mut from, at)..at], insert]);
    }
    text + &driver[from..]
}

/// Reads past a function's name, parameters and arrow.
fn skip_head(tokens: &mut Lexer) {
    while tokens.peek().is_some_and(|next| next.kind == Kind::Word) {
        tokens.next();
    }
    if tokens.peek_text() == "(" {
        tokens.close();
    }
    if tokens.peek_text() == "=" {
        tokens.nth(1);
    }
}

/// `assert.fail` marks what must never run.
fn asserts(code: &str) -> bool {
    let code = code.replace("assert.fail", "").to_lowercase();
    ["assert", "equal(", "expect(", "process.exit"].iter().any(|word| code.contains(word))
}
