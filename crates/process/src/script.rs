//! Calls the user's JavaScript and Python in interpreters that stay running between calls.

use std::cell::RefCell;
use std::path::PathBuf;
use std::process::Stdio;

use pcr_core::assertion::Script;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout};

use crate::{Command, Group};

/// Starts a worker's answer, among whatever the script prints.
const MARK: &str = "\u{1}pcr ";
const MAX_LINE_BYTES: u64 = 64 << 20;

/// What a script's function is for, which settles its default name and its arguments.
#[derive(Debug, Clone, Copy)]
pub enum Purpose {
    Assertion,
    Transform,
    Provider,
}

pub struct Interpreters {
    folder: PathBuf,
    withheld: Vec<String>,
    /// Of JavaScript and of Python.
    idle: RefCell<[Vec<Worker>; 2]>,
}

struct Worker {
    child: Child,
    answers: BufReader<ChildStdout>,
    _group: Group,
}

impl Interpreters {
    /// They run in `folder`, without the `withheld` variables.
    pub fn new(folder: PathBuf, withheld: Vec<String>) -> Self {
        Self { folder, withheld, idle: RefCell::default() }
    }

    pub fn program(is_python: bool) -> String {
        let python = || std::env::var("PROMPTFOO_PYTHON").unwrap_or("python3".into());
        if is_python { python() } else { "node".into() }
    }

    /// What the function returned or threw, or why it could not be called. With no `arguments`, it
    /// is only loaded. A call that is dropped takes its interpreter with it.
    pub async fn call(
        &self,
        script: &Script,
        purpose: Purpose,
        arguments: Option<Value>,
    ) -> Result<Result<Value, String>, String> {
        let request = json!({
            "code": *script.code, "file": script.file, "function": script.function,
            "purpose": format!("{purpose:?}"), "arguments": arguments,
        });
        let kind = usize::from(script.is_python);
        let idle = self.idle.borrow_mut()[kind].pop();
        let ask = async {
            let mut worker = idle.map_or_else(|| self.start(script.is_python), Ok)?;
            let answer = worker.ask(&request).await?;
            self.idle.borrow_mut()[kind].push(worker);
            Ok(answer)
        };
        let mut answer = ask.await.map_err(|error: std::io::Error| {
            format!("cannot run a script in {}: {error}", Self::program(script.is_python))
        })?;
        match (answer["broken"].as_str(), answer["threw"].as_str()) {
            (Some(problem), _) => Err(problem.into()),
            (_, Some(thrown)) => Ok(Err(thrown.into())),
            _ => Ok(Ok(answer["value"].take())),
        }
    }

    fn start(&self, is_python: bool) -> std::io::Result<Worker> {
        let mut command = Command::new(Self::program(is_python));
        match is_python {
            true => command.args(["-B", "-c", include_str!("worker.py")]),
            false => command.args(["-e", include_str!("worker.cjs")]),
        };
        self.withheld.iter().for_each(|variable| _ = command.env_remove(variable));
        let (mut child, _group) =
            Group::spawn(command.current_dir(&self.folder).stderr(Stdio::null()))?;
        Ok(Worker {
            answers: BufReader::new(child.stdout.take().expect("it is piped")),
            child,
            _group,
        })
    }
}

impl Worker {
    async fn ask(&mut self, request: &Value) -> std::io::Result<Value> {
        let input = self.child.stdin.as_mut().expect("it is piped");
        input.write_all(format!("{request}\n").as_bytes()).await?;
        loop {
            let mut line = Vec::new();
            if (&mut self.answers).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await? == 0 {
                return Err(std::io::Error::other("the script ended its interpreter"));
            }
            if let Some(answer) = line.strip_prefix(MARK.as_bytes()) {
                return Ok(serde_json::from_slice(answer)?);
            }
        }
    }
}
