//! Replies that were cut off, refused or a tool call.

use pcr_core::assertion::{Expectation, Plain};
use pcr_core::case::Case;
use pcr_core::outcome::{Failure, FailureKind};
use pcr_core::reply::{Finish, Reply};
use pcr_core::request::Settings;
use pcr_core::text::one_line;

/// The failure of a reply that the model did not finish. Only a check on that very ending
/// may pass such a reply.
pub fn unfinished(case: &Case, reply: &Reply, settings: &Settings) -> Option<Failure> {
    let is_about_ending = |expectation: &Expectation| match (expectation, reply.finish) {
        (Expectation::Plain(Plain::FinishReason(reason)), _) => reply.finished_by(reason),
        (Expectation::Plain(Plain::Refusal), Finish::Refused) => true,
        (Expectation::Plain(Plain::Tools(..) | Plain::ValidCalls), Finish::ToolCall) => true,
        (Expectation::Script(..), Finish::ToolCall) => true,
        _ => false,
    };
    let reads_calls = reply.finish == Finish::ToolCall && case.promptfoo.is_some();
    if reply.finish != Finish::Complete && (reads_calls || case.expectations().any(is_about_ending))
    {
        return None;
    }
    let (kind, message) = match reply.finish {
        Finish::Complete if reply.is_all_reasoning() => {
            (FailureKind::CutOff, "the reply has reasoning but no answer".into())
        }
        Finish::Complete => return None,
        Finish::CutOff => {
            let limit = settings.iter().find(|(name, _)| name.starts_with("max_"));
            let message = match limit {
                _ if reply
                    .finish_reason
                    .as_ref()
                    .is_some_and(|reason| reason.contains("context")) =>
                {
                    "the request and the reply filled the model's context window".into()
                }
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
        Finish::Refused => {
            let said =
                |reason: &&String| !["stop", "completed", "refusal"].contains(&reason.as_str());
            let reason =
                reply.finish_reason.as_ref().filter(said).map(|reason| format!(" ({reason})"));
            (FailureKind::Refusal, one_line(&reply.text, 120) + &reason.unwrap_or_default())
        }
        Finish::ToolCall => {
            (FailureKind::ToolCall, "the model called a tool instead of answering".into())
        }
    };
    Some(Failure::new(kind, message))
}
