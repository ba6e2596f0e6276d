//! A scratch project to run pcr in.

pub mod repo;
pub mod server;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub use repo::Repo;
pub use server::{Answer, Server};

pub const RUN: &str = "run new.txt cases.json";
pub const GATE: &str = "gate old.txt new.txt cases.json";

pub struct Project {
    folder: TempDir,
}

impl Project {
    /// Holds the prompts `old.txt` and `new.txt`, which say `old` and `new`.
    pub fn new() -> Self {
        let project = Self { folder: tempfile::tempdir().unwrap() };
        project.write("old.txt", "old").write("new.txt", "new");
        project
    }

    /// `settings` go under `[model]`, and may open further tables.
    pub fn served_by(server: &Server, settings: &str) -> Self {
        let project = Self::new();
        project.write(
            "pcr.toml",
            format!("[model]\nname = 'openai:m'\nbase_url = '{}'\n{settings}", server.url),
        );
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    pub fn cases(&self, cases: Value) -> &Self {
        self.write("cases.json", serde_json::to_string_pretty(&cases).unwrap())
    }

    /// Cases `c0`, `c1` and so on, whose input is their id and whose reply must contain `good`.
    pub fn text_cases(&self, count: usize) -> &Self {
        let case = |n| json!({"id": format!("c{n}"), "input": format!("c{n}"), "assert": [{"type": "contains", "value": "good"}]});
        self.cases((0..count).map(case).collect())
    }

    /// A program that sees nothing of the developer's environment but where its toolchains are.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let own = Path::new(env!("CARGO_BIN_EXE_pcr")).parent().unwrap().display();
        command.env_clear().env("PATH", format!("{own}:{}", std::env::var("PATH").unwrap()));
        command.envs(std::env::vars().filter(|(name, _)| name.starts_with("RUSTUP_")));
        command.env("HOME", self.path("home")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        command
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_pcr"));
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub fn pcr(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    pub fn json(&self, arguments: &str) -> Ran {
        self.pcr(&format!("{arguments} --json"))
    }

    pub fn sh(&self, script: &str) -> Ran {
        Ran::of(self.program("sh").args(["-ec", script]))
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON in\n{}{}", self.stdout, self.stderr))
    }

    pub fn cases(&self) -> Vec<Value> {
        self.value()["prompts"][0]["cases"].as_array().unwrap().clone()
    }

    pub fn statuses(&self) -> Vec<String> {
        self.cases().iter().map(|case| case["status"].as_str().unwrap().to_owned()).collect()
    }
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never came to hold");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Replies, each with its case and the outcome that it must get: `passed`, or the start of
/// `kind: message`.
pub struct Replies(pub Vec<(Value, String, &'static str)>);

impl Replies {
    pub fn to(case: Value, replies: &[(&str, &'static str)]) -> Self {
        Self(
            replies
                .iter()
                .map(|(reply, outcome)| (case.clone(), reply.to_string(), *outcome))
                .collect(),
        )
    }

    #[track_caller]
    pub fn check(&self) -> Ran {
        self.check_with("", |_, _| {})
    }

    #[track_caller]
    pub fn check_with(&self, settings: &str, prepare: impl FnOnce(&Project, &mut Command)) -> Ran {
        let server = Server::start(|call| Answer::text(&call.user));
        let project = Project::served_by(&server, settings);
        let mut command = project.command(&format!("{RUN} --json"));
        prepare(&project, &mut command);
        let numbered = |(n, (case, reply, _)): (usize, &(Value, String, &str))| {
            let mut case = case.clone();
            case["id"] = n.into();
            case["reply"] = reply.replace("$PROJECT", project.path(".").to_str().unwrap()).into();
            case
        };
        project
            .write("new.txt", "{{ reply }}")
            .cases(self.0.iter().enumerate().map(numbered).collect());
        let ran = Ran::of(&mut command);
        assert!(ran.stdout.contains("\"cases\""), "{}", ran.stderr);
        assert_eq!(ran.cases().len(), self.0.len(), "{}", ran.stderr);
        let outcome = |case: &Value| match case["failure"].as_object() {
            Some(failure) => format!(
                "{}: {}",
                failure["kind"].as_str().unwrap(),
                failure["message"].as_str().unwrap()
            ),
            None => case["status"].as_str().unwrap().to_owned(),
        };
        let wrong = ran
            .cases()
            .into_iter()
            .zip(&self.0)
            .filter(|(case, (.., wanted))| !outcome(case).starts_with(wanted));
        let wrong: Vec<_> = wrong
            .map(|(case, (_, reply, wanted))| format!("{reply}\n=> wanted {wanted}, got {case}"))
            .collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
        ran
    }
}
