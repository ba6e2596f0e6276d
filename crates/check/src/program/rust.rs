//! A Rust program. The driver has a module of its own, so that its names clash with none.

use super::{Claim, Driver, Fix, SECRET};

pub fn has_tests(driver: &str) -> bool {
    driver.contains("#[test]")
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
        Driver::Own(test) if has_tests(test) => (test.to_owned(), String::new()),
        Driver::Own(test) => {
            let ending = "::std::process::Termination::report(main())";
            let status =
                format!("if {ending} != ::std::process::ExitCode::SUCCESS {{ return 1; }}");
            (test.to_owned(), status)
        }
    };
    // Tests run one at a time in the order of their names, so this one is the last.
    format!(
        "{}mod pcr_driver {{ use super::*;\n{driver}\npub fn pcr_status() -> i32 {{ {status} 0 }} }}\n\
         #[cfg_attr(test, test)] fn zzzz_pcr() {{\n\
         let path = ::std::path::absolute(\"program.proof\").unwrap();\n\
         let proof = format!(\"{SECRET} {{}}\", pcr_driver::pcr_status());\n\
         ::std::fs::write(path, proof).unwrap(); }}\n\
         fn main() {{ zzzz_pcr() }}\n",
        alone(fix)
    )
}
