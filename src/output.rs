//! Prints results and errors. A stream that is closed never changes the exit code.

use std::io::{ErrorKind, Write};

use pcr_core::result::{Command, RunResult};
use pcr_engine::{Error, Result};
use pcr_report::{json, terminal};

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

pub fn conclude(command: Command, result: Result<RunResult>, as_json: bool) -> Exit {
    match result {
        Ok(result) => {
            print(&if as_json { json::render(&result) } else { terminal::render(&result) });
            result.verdict.into()
        }
        Err(error) => {
            if let (Error::Environment(cause), true) = (&error, as_json) {
                print(&json::render(&RunResult::undecided(command, cause.clone())));
            }
            fail(&error)
        }
    }
}
