//! Joins a fix to a case's driver, in a way that gives proof of the driver's end.

mod cpp;
mod exits;
mod javascript;
mod obstacle;
mod python;
mod rust;
mod template;

use pcr_core::case::Case;
use pcr_core::language::Language;
use pcr_core::text::one_line;

use crate::code::items::{Item, ItemKind, items};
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
        drivers.map(|driver| self.join(driver)).collect()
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
        let (faults, flags) = match driver {
            Driver::Claims(claims) => (claims.iter().map(fault).collect(), &[][..]),
            Driver::Own(test) if self.language == Language::Rust && rust::has_tests(test) => {
                (Vec::new(), &["--test"][..])
            }
            Driver::Own(_) => Default::default(),
        };
        Program { text, faults, flags, is_sanitized: false }
    }

    /// The imports above the source's first function or class, less those whose names the fix declares.
    fn kept_imports(self) -> String {
        let own = items(self.language, self.code);
        let is_body = |item: &Item| matches!(item.kind, ItemKind::Function | ItemKind::Scope);
        let leading =
            items(self.language, self.source).into_iter().take_while(|item| !is_body(item));
        let is_guarded = |item: &Item| {
            item.words().take(2).eq(["try", "import"]) || item.words().take(2).eq(["try", "from"])
        };
        let kept = leading.filter(|item| {
            is_guarded(item) || (is_import(item) && !own.iter().any(|other| clashes(item, other)))
        });
        kept.map(|import| format!("{}\n", import.text)).collect()
    }
}

fn is_import(item: &Item) -> bool {
    item.kind == ItemKind::Using
}

/// The functions that a driver defines and never names again.
fn uncalled(language: Language, driver: &str) -> impl Iterator<Item = Item<'_>> {
    let is_uncalled = move |item: &Item| {
        Lexer::of(language, driver).words().filter(|word| *word == item.name).nth(1).is_none()
    };
    items(language, driver)
        .into_iter()
        .filter(|item| item.kind == ItemKind::Function)
        .filter(is_uncalled)
}

/// Only JavaScript minds a name that is declared twice.
fn clashes(import: &Item, item: &Item) -> bool {
    let declared = |item: &Item<'_>| -> Vec<String> {
        if !is_import(item) {
            return vec![item.name.into()];
        }
        let names = item.words().take_while(|word| !["from", "require"].contains(word));
        let names = names.filter(|word| !["import", "const", "let", "var", "as"].contains(word));
        names.map(Into::into).collect()
    };
    import.language == Language::JavaScript
        && declared(import).iter().any(|name| declared(item).contains(name))
}
