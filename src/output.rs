//! Prints results and errors. A stream that is closed never changes the exit code.

use std::io::{ErrorKind, Write};

use pcr_engine::Error;
use pcr_report::{json, terminal};
use serde::Serialize;

use crate::exit::Exit;

pub fn print(text: &str) {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            tell(&format!("error: cannot print the result: {error}"))
        }
        _ => {}
    }
}

/// One line on standard error.
pub fn tell(message: &str) {
    let _ = writeln!(std::io::stderr(), "{}", terminal::escape(message));
}

pub fn fail(error: &Error) -> Exit {
    tell(&format!("error: {error}"));
    match error {
        Error::Input(_) => Exit::WrongInput,
        Error::Environment(_) => Exit::Undecided,
    }
}

/// A report on standard error, where git shows what a hook says.
pub fn warn(report: &str) {
    let _ = anstream::stderr().write_all(report.as_bytes());
}

pub fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| terminal::escape(&line) + "\n").collect()
}

pub fn show(as_json: bool, value: &impl Serialize, text: impl FnOnce() -> String) {
    print(&if as_json { json::render(value) } else { text() });
}
