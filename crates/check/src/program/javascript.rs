//! A JavaScript program. `harness.cjs` gives it `pcr`.

use super::{Claim, Driver, Fix, clashes, is_import, uncalled};
use crate::code::items::items;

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
        Driver::Claims(claims) => (fix.alone(), claims.iter().enumerate().map(claim).collect()),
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
    format!("{start};pcr.drive(async (process) => {{{{\n{driver}\n}}}});\n")
}
