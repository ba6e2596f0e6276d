//! Checks a reply: assertions on its text, and its code compiled and run under confinement.

pub mod assertion;
pub mod cpp;
mod markdown;
mod patch;
pub mod project;
pub mod sandbox;

use pcr_core::case::Case;
use pcr_core::outcome::{Failure, FailureKind};
use pcr_core::reply::{Finish, Reply};
use pcr_core::request::Settings;
use pcr_core::text::one_line;

/// The failure of a reply that the model did not finish. No check may pass such a reply.
pub fn unfinished(reply: &Reply, settings: &Settings) -> Option<Failure> {
    let (kind, message) = match reply.finish {
        Finish::Complete if reply.is_all_reasoning() => {
            (FailureKind::CutOff, "the reply has reasoning but no answer".into())
        }
        Finish::Complete => return None,
        Finish::CutOff => {
            let limit = settings.iter().find(|(name, _)| name.starts_with("max_"));
            let message = match limit {
                Some((name, value)) => {
                    format!("the reply reached the token limit, {name} = {value}")
                }
                None => {
                    "the reply reached the server's token limit; set a higher max_tokens".into()
                }
            };
            (FailureKind::CutOff, message)
        }
        Finish::Refused if reply.text.is_empty() => {
            (FailureKind::Refusal, "the provider's filter withheld the reply".into())
        }
        Finish::Refused => (FailureKind::Refusal, one_line(&reply.text, 120)),
        Finish::ToolCall => {
            (FailureKind::ToolCall, "the model called a tool instead of answering".into())
        }
    };
    Some(Failure::new(kind, message))
}

/// The part of a reply that a diff should show: the fix where there is one, else the answer.
pub fn gist(case: &Case, reply: &Reply) -> String {
    let fix = (case.runs_code() || case.target.is_some())
        .then(|| cpp::fix(case, reply.answer()))
        .flatten();
    fix.unwrap_or_else(|| reply.answer().to_owned())
}
