//! Seatbelt, through `sandbox-exec`. It has not yet run on macOS, and reports say so.
#![cfg_attr(target_os = "linux", allow(dead_code))]

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use pcr_process::Command;

use super::Role;

pub const DESCRIPTION: &str = "Seatbelt, untested";

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

const PROFILE: &str = r#"(version 1)
(deny default)
(allow process-exec sysctl-read file-read-metadata)
(allow signal (target self))
(allow file-read* (literal "/"))
(allow file-read* file-write* (literal "/dev/null"))
"#;

pub struct Jail {
    readable: Vec<PathBuf>,
}

impl Jail {
    pub fn new(readable: Vec<PathBuf>) -> Result<Self, String> {
        if Path::new(SANDBOX_EXEC).exists() {
            Ok(Self { readable })
        } else {
            Err(format!("there is no {SANDBOX_EXEC}"))
        }
    }

    /// Paths go in as parameters, so that none can be read as part of the profile.
    pub fn command(&self, role: Role, program: &Path, writable: &[&Path]) -> io::Result<Command> {
        let mut command = Command::new(SANDBOX_EXEC);
        let mut define = |name: &str, path: &Path| {
            let mut definition = OsString::from(format!("{name}="));
            definition.push(path);
            command.arg("-D").arg(definition);
        };
        let mut profile = PROFILE.to_owned();
        for (n, folder) in writable.iter().enumerate() {
            define(&format!("WRITE{n}"), &folder.canonicalize()?);
            profile += &format!("(allow file-read* file-write* (subpath (param \"WRITE{n}\")))\n");
        }
        for (n, path) in self.readable.iter().enumerate() {
            define(&format!("READ{n}"), path);
            profile += &format!("(allow file-read* (subpath (param \"READ{n}\")))\n");
        }
        if role.may_fork() {
            profile += "(allow process-fork)\n";
        }
        command.arg("-p").arg(profile).arg(program);
        Ok(command)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_never_enters_the_profile_and_a_program_cannot_fork() {
        let jail = Jail { readable: vec![r#"/a")) (allow default"#.into()] };
        let command =
            jail.command(Role::Program, Path::new("./program"), &[Path::new("/")]).unwrap();
        let arguments: Vec<_> =
            command.as_std().get_args().map(|argument| argument.to_str().unwrap()).collect();
        let ["-D", "WRITE0=/", "-D", read, "-p", profile, "./program"] = arguments[..] else {
            panic!("{arguments:?}")
        };
        assert_eq!(read, r#"READ0=/a")) (allow default"#);
        assert!(!profile.contains("allow default") && !profile.contains("process-fork"));
    }
}
