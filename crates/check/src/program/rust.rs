//! A Rust program. The driver has a module of its own, so that its names clash with none.

use pcr_core::language::Language;

use super::{Claim, Driver, Fix, SECRET, exits};
use crate::code::items::items;
use crate::code::lexer::Lexer;

pub fn has_tests(driver: &str) -> bool {
    let tokens: Vec<_> = Lexer::of(Language::Rust, driver).map(|token| token.text).collect();
    tokens.windows(4).any(|run| run == ["#", "[", "test", "]"])
}

pub fn has_main(driver: &str) -> bool {
    !has_tests(driver) || items(Language::Rust, driver).iter().any(|item| item.is_entry)
}

/// The fix's own names shadow those that come through a glob.
pub fn alone(fix: Fix) -> String {
    let imports = fix.kept_imports();
    let imports: String = imports
        .split_inclusive('\n')
        .map(|line| line.replacen("use ", "pub use ", line.starts_with("use ").into()))
        .collect();
    let quiet = "#[allow(unused_imports)]";
    format!("{}\n{quiet} use pcr_source::*;\n{quiet} mod pcr_source {{\n{imports}}}\n", fix.code)
}

pub fn join(fix: Fix, driver: Driver) -> String {
    let claim = |(n, claim): (usize, &Claim)| {
        let holds = match *claim {
            Claim::True(call) => format!("({call}\n)"),
            Claim::Throws(call, _) => {
                format!("::std::panic::catch_unwind(|| {{ let _ = {call}\n; }}).is_err()")
            }
        };
        format!("if !{holds} {{ return {}; }}\n", n + 1)
    };
    let (driver, status) = match driver {
        Driver::Claims(claims) => (String::new(), claims.iter().enumerate().map(claim).collect()),
        Driver::Own(test) => {
            let ending = "::std::process::Termination::report(main())";
            let status = format!(
                "if !cfg!(test) && {ending} != ::std::process::ExitCode::SUCCESS {{ return 1; }}"
            );
            let driver = exits::reported(test, fix.language).unwrap_or(test.into());
            (driver, if has_main(test) { status } else { String::new() })
        }
    };
    // Tests run one at a time in the order of their names, so this one is the last.
    format!(
        "{}mod pcr_driver {{ use super::*;\n{driver}\npub fn pcr_status() -> i32 {{ {status} 0 }} }}\n\
         fn pcr_finished(status: i32) -> i32 {{\n\
         let proof = format!(\"{SECRET} {{}}\", status);\n\
         let path = ::std::path::Path::new(&::std::env::var_os(\"HOME\").unwrap()).join(\"program.proof\");\n\
         ::std::fs::write(path, proof).unwrap(); status }}\n\
         #[cfg_attr(test, test)] fn zzzz_pcr() {{ pcr_finished(pcr_driver::pcr_status()); }}\n\
         fn main() {{ zzzz_pcr() }}\n",
        alone(fix)
    )
}
