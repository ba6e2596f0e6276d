//! A Python program, which `harness.py` runs in three parts: imports, fix and driver.

use super::{Claim, Driver, Fix};

/// The harness splits the program here.
const DIVIDER: &str = "\n# pcr: next part\n";

pub fn join(fix: Fix, driver: Driver) -> String {
    let claim = |(n, claim): (usize, &Claim)| match *claim {
        Claim::True(call) => format!("if not pcr_holds(({call}\n)): pcr_fail({})\n", n + 1),
        Claim::Throws(call, exception) => {
            let exception = exception.unwrap_or("Exception");
            format!("if not pcr_raises(lambda: ({call}\n), {exception:?}): pcr_fail({})\n", n + 1)
        }
    };
    let driver = match driver {
        Driver::Claims(claims) => claims.iter().enumerate().map(claim).collect(),
        Driver::Own(test) => test.to_owned(),
    };
    // `from __future__` must come first in the part that has it.
    format!("{}{DIVIDER}{}\n{DIVIDER}{driver}\n", fix.kept_imports(), fix.code)
}
