//! What the checks made of one reply.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Pass,
    Fail(Failure),
}

impl Outcome {
    pub fn fail(kind: FailureKind, message: impl Into<String>) -> Self {
        Self::Fail(Failure::new(kind, message))
    }

    pub fn passed(&self) -> bool {
        matches!(self, Self::Pass)
    }
}

/// A fault that counts against the prompt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    /// One line that completes the kind's name.
    pub message: String,
    /// What the compiler or the program printed, shortened.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), output: String::new() }
    }

    pub fn reason(&self) -> String {
        format!("{}: {}", self.kind.name(), self.message)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    NoCode,
    CompileError,
    Assertion,
    Crash,
    EarlyExit,
    Timeout,
    Limit,
    Refusal,
    CutOff,
    ToolCall,
    Build,
    Warning,
    Sanitizer,
    Slow,
    Command,
}

crate::named_by_serde!(FailureKind);

impl FailureKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::NoCode => "no code",
            Self::CompileError => "compile error",
            Self::Assertion => "assertion failed",
            Self::Crash => "crash",
            Self::EarlyExit => "early exit",
            Self::Timeout => "time-out",
            Self::Limit => "over a limit",
            Self::Refusal => "refusal",
            Self::CutOff => "cut off",
            Self::ToolCall => "tool call",
            Self::Build => "project build failed",
            Self::Warning => "new warning",
            Self::Sanitizer => "sanitizer",
            Self::Slow => "too slow",
            Self::Command => "command failed",
        }
    }
}

/// Why a trial has no outcome. It says nothing about the prompt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unmeasured {
    pub cause: String,
    /// Further trials would meet the same cause.
    pub halts: bool,
}

impl Unmeasured {
    pub fn once(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), halts: false }
    }

    pub fn halt(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), halts: true }
    }
}
