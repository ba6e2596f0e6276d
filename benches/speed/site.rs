//! A scratch folder in which commands are timed.

use std::fs;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Site {
    folder: TempDir,
    url: String,
}

pub struct Timing {
    pub seconds: f64,
    pub megabytes: f64,
    pub stdout: String,
}

impl std::fmt::Display for Timing {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.seconds {
            ..1.0 => write!(f, "{:.0} ms, {:.0} MB", self.seconds * 1e3, self.megabytes),
            _ => write!(f, "{:.2} s, {:.0} MB", self.seconds, self.megabytes),
        }
    }
}

/// Cases whose reply, of that kind, must contain `good`.
pub fn text_cases(kind: &str, count: usize) -> Value {
    let case = |n| json!({"id": format!("c{n}"), "input": format!("<<{kind} {n}>>"), "assert": [{"type": "contains", "value": "good"}]});
    (0..count).map(case).collect()
}

impl Site {
    pub fn new(url: &str) -> Self {
        let site = Self { folder: tempfile::tempdir().unwrap(), url: url.into() };
        site.write("pcr.toml", "[model]\nname = 'openai:m'")
            .write("old.txt", "Answer.")
            .write("new.txt", "Answer briefly.");
        site
    }

    pub fn write(&self, name: &str, content: impl ToString) -> &Self {
        fs::write(self.path(name), content.to_string()).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.folder.path().join(name)
    }

    /// A figure for a command that did not end with `code` would mean nothing.
    pub fn time(&self, line: &str, code: i32) -> Timing {
        let words =
            shlex::split(&line.replacen("pcr ", concat!(env!("CARGO_BIN_EXE_pcr"), " "), 1))
                .unwrap();
        let mut command = Command::new("/usr/bin/time");
        command.args(["-qf", "%M", "-o", "memory"]).args(words).current_dir(self.folder.path());
        command
            .env("OPENAI_BASE_URL", &self.url)
            .env("OPENAI_API_KEY", "none")
            .env_remove("PCR_STORE");
        command
            .env("PROMPTFOO_DISABLE_TELEMETRY", "1")
            .env("PROMPTFOO_CONFIG_DIR", self.path("promptfoo"));
        let started = Instant::now();
        let output = command.output().expect("GNU time is installed");
        let (seconds, stdout) =
            (started.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stdout).into_owned());
        assert_eq!(
            output.status.code(),
            Some(code),
            "{line}\n{stdout:.2000}{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let kibibytes: f64 =
            fs::read_to_string(self.path("memory")).unwrap().trim().parse().unwrap();
        Timing { seconds, megabytes: kibibytes * 1.024 / 1e3, stdout }
    }

    /// The middle of five runs, each with an empty store if `cold`.
    pub fn median(&self, line: &str, code: i32, cold: bool) -> Timing {
        let once = |_| {
            if cold {
                let _ = fs::remove_dir_all(self.path(".pcr"));
            }
            self.time(line, code)
        };
        let mut timings: Vec<_> = (0..5).map(once).collect();
        timings.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        timings.swap_remove(2)
    }
}
