//! Checks a reply: assertions on its text, and its code compiled and run under confinement.

pub mod assertion;
pub mod cpp;
pub mod json;
mod markdown;
mod patch;
pub mod project;
pub mod sandbox;

use pcr_core::case::{Case, Expectation};
use pcr_core::drift::{Class, Handling, Traits, text};
use pcr_core::outcome::{Failure, FailureKind};
use pcr_core::reply::{Finish, Reply};
use pcr_core::request::Settings;
use pcr_core::text::one_line;

/// The failure of a reply that the model did not finish. Only a check on that very ending
/// may pass such a reply.
pub fn unfinished(case: &Case, reply: &Reply, settings: &Settings) -> Option<Failure> {
    let asks = |is_about: fn(&Expectation) -> bool| {
        case.assertions.iter().any(|assertion| is_about(&assertion.expectation))
    };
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
        Finish::Refused if asks(|about| *about == Expectation::Refusal) => return None,
        Finish::Refused if reply.text.is_empty() => {
            (FailureKind::Refusal, "the provider's filter withheld the reply".into())
        }
        Finish::Refused => (FailureKind::Refusal, one_line(&reply.text, 120)),
        Finish::ToolCall if asks(|about| matches!(about, Expectation::Tools(..))) => return None,
        Finish::ToolCall => {
            (FailureKind::ToolCall, "the model called a tool instead of answering".into())
        }
    };
    Some(Failure::new(kind, message))
}

/// The C++ in a reply, where the case or the reply says that there is some.
fn code(case: &Case, answer: &str) -> Option<String> {
    let is_cpp =
        case.is_cpp() && (case.runs_code() || case.source().is_some() || case.target.is_some());
    (is_cpp || ["```cpp", "```c++"].iter().any(|fence| answer.contains(fence)))
        .then(|| cpp::fix(case, answer))
        .flatten()
}

/// The part of a reply that a diff should show: the fix where there is one, else the answer.
pub fn gist(case: &Case, reply: &Reply) -> String {
    code(case, reply.answer()).unwrap_or_else(|| reply.answer().to_owned())
}

/// What a reply does, for drift.
pub fn traits(case: &Case, reply: &Reply) -> Traits {
    let answer = reply.answer();
    let Some(code) = code(case, answer) else {
        let mut traits = text::traits(answer);
        reply
            .tool_calls
            .iter()
            .for_each(|call| traits.add(Class::Key, format!("a call of the tool {}", call.name)));
        if reply.finish == Finish::Refused {
            traits.add(Class::Refusal, text::REFUSAL);
        }
        return traits;
    };
    let mut traits = cpp::traits(&code);
    let words = |text: &str| text.split_whitespace().count();
    let shapes = [
        ("a code fence", answer.contains("```")),
        ("text beside the code", words(answer) > words(&code) + 5),
    ];
    shapes
        .into_iter()
        .filter(|(_, found)| *found)
        .for_each(|(name, _)| traits.add(Class::Structure, name));
    traits
}

/// What a reply's code throws, catches and asserts, less what the case itself checks for.
pub fn handling(case: &Case, reply: &Reply) -> Option<Handling> {
    let mut handling = cpp::traits(&code(case, reply.answer())?).handling();
    handling.written.retain(|name| case.assertions.iter().all(|assertion| !matches!(&assertion.expectation, Expectation::Feature(checked) if checked == name)));
    Some(handling)
}
