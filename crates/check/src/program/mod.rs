//! Joins a fix to a case's driver, in a way that gives proof of the driver's end.

mod cpp;
mod exits;
mod javascript;
mod obstacle;
mod python;
mod rust;
mod template;

use std::collections::HashSet;

use pcr_core::case::Case;
use pcr_core::language::Language;
use pcr_core::text::one_line;

use crate::code::items::{IMPORTING, Item, ItemKind, items};
use crate::code::lexer::Lexer;
use crate::toolchain::Recipe;
pub use obstacle::obstacle;

/// Stands for the toolchain's secret, so that a program's text is the same in every run.
pub(crate) const SECRET: &str = "pcr-secret-goes-here";

#[derive(Debug, Clone, Default)]
pub struct Program {
    pub text: String,
    /// What is wrong if the driver returns 1, 2 and so on. Empty for the case's own driver.
    pub(crate) faults: Vec<String>,
    /// What it needs beside the toolchain's flags.
    pub(crate) flags: &'static [&'static str],
    pub(crate) is_sanitized: bool,
}

#[derive(Clone, Copy)]
enum Claim<'a> {
    True(&'a str),
    Throws(&'a str, Option<&'a str>),
}

#[derive(Clone, Copy)]
enum Driver<'a> {
    Claims(&'a [Claim<'a>]),
    Own(&'a str),
}

/// The code that a program tests.
#[derive(Clone, Copy)]
pub(crate) struct Fix<'a> {
    pub language: Language,
    pub recipe: &'a Recipe,
    pub source: &'a str,
    pub code: &'a str,
}

impl Fix<'_> {
    /// One program for the case's `test_call`s and one for its `test`, where it has them.
    pub fn tests(self, case: &Case) -> Vec<Program> {
        let split = |call| match self.language {
            Language::Cpp | Language::C => cpp::conjuncts(call),
            _ => vec![str::trim(call).trim_end_matches(';')],
        };
        let claims: Vec<_> =
            case.test_calls.iter().flat_map(|call| split(call)).map(Claim::True).collect();
        let calls = (!claims.is_empty()).then_some(Driver::Claims(&claims));
        let drivers = calls.into_iter().chain(case.test.as_deref().map(Driver::Own));
        let mut programs: Vec<_> = drivers.map(|driver| self.join(driver)).collect();
        // Rust's tests are a build of their own, in which `main` does not run.
        if let Some(test) = case
            .test
            .as_deref()
            .filter(|test| self.language == Language::Rust && rust::has_tests(test))
        {
            let own = programs.pop().expect("the case has a `test`");
            programs.extend(rust::has_main(test).then(|| own.clone()));
            programs.push(Program { flags: &["--test"], ..own });
        }
        programs
    }

    pub fn throwing(self, call: &str, exception: Option<&str>) -> Program {
        self.join(Driver::Claims(&[Claim::Throws(call.trim().trim_end_matches(';'), exception)]))
    }

    /// A program that must pass if the toolchain works.
    pub fn empty(self) -> Program {
        self.join(Driver::Claims(&[]))
    }

    /// The code with no driver, and with what it keeps of the source.
    pub fn alone(self) -> String {
        match self.language {
            Language::Cpp | Language::C => cpp::alone(self),
            Language::Rust => rust::alone(self),
            _ => format!("{}{}\n", self.kept_imports(), self.code),
        }
    }

    fn join(self, driver: Driver) -> Program {
        let text = match self.language {
            Language::Cpp | Language::C => cpp::join(self, driver),
            Language::Python => python::join(self, driver),
            Language::JavaScript => javascript::join(self, driver),
            Language::Rust => rust::join(self, driver),
            Language::Other => template::join(self, driver),
        };
        let fault = |claim: &Claim| match *claim {
            Claim::True(call) => format!("{} is false", one_line(call, 200)),
            Claim::Throws(call, exception) => {
                format!(
                    "{} does not throw {}",
                    one_line(call, 200),
                    exception.unwrap_or("anything")
                )
            }
        };
        let faults = match driver {
            Driver::Claims(claims) => claims.iter().map(fault).collect(),
            Driver::Own(_) => Vec::new(),
        };
        Program { text, faults, ..Program::default() }
    }

    /// The source's leading imports, and the later ones that the fix needs, less those whose names
    /// it declares.
    fn kept_imports(self) -> String {
        let (own, source) = (items(self.language, self.code), items(self.language, self.source));
        let leading = source
            .iter()
            .take_while(|item| is_import(item) || item.text.starts_with("#!["))
            .count();
        let used: HashSet<_> = Lexer::of(self.language, self.code).words().collect();
        let is_needed = |item: &Item| {
            let mut words =
                item.words().skip_while(|word| *word == "try").take_while(|word| *word != "except");
            (is_import(item) || item.is_guarded_import())
                && words.any(|word| used.contains(word) && !IMPORTING.contains(&word))
        };
        let kept = source
            .iter()
            .enumerate()
            .filter(|(n, item)| if *n < leading { is_import(item) } else { is_needed(item) });
        let kept = kept.filter(|(_, import)| !own.iter().any(|item| clashes(import, item)));
        kept.map(|(_, import)| format!("{}\n", import.text)).collect()
    }
}

fn is_import(item: &Item) -> bool {
    item.kind == ItemKind::Using
}

/// The functions and classes that a driver defines and never names again.
fn uncalled(language: Language, driver: &str) -> impl Iterator<Item = Item<'_>> {
    let is_uncalled = move |item: &Item| {
        Lexer::of(language, driver).words().filter(|word| *word == item.name).nth(1).is_none()
    };
    items(language, driver)
        .into_iter()
        .filter(|item| matches!(item.kind, ItemKind::Function | ItemKind::Scope))
        .filter(is_uncalled)
}

/// Only JavaScript minds a name that is declared twice.
fn clashes(import: &Item, item: &Item) -> bool {
    let declared = |item: &Item<'_>| -> Vec<String> {
        if !is_import(item) {
            return vec![item.name.into()];
        }
        let names = item.words().take_while(|word| !["from", "require"].contains(word));
        let names = names.filter(|word| !IMPORTING.contains(word));
        names.map(Into::into).collect()
    };
    import.language == Language::JavaScript
        && declared(import).iter().any(|name| declared(item).contains(name))
}
