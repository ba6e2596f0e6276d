//! Checks a reply: assertions on its text, and its code compiled and run under confinement.

pub mod assertion;
pub mod code;
pub mod command;
mod markdown;
pub mod patch;
pub mod program;
pub mod project;
pub mod sandbox;
pub mod toolchain;

use pcr_core::assertion::{Expectation, Plain};
use pcr_core::case::Case;
use pcr_core::drift::{Class, Handling, Traits, text};
use pcr_core::language::Language;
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

/// The code in a reply, where the case or the reply says that there is some.
fn code_in(case: &Case, answer: &str) -> Option<(Language, String)> {
    let is_known = |language: &Language| *language != Language::Other;
    let tagged = || {
        let blocks = answer.contains("```").then(|| markdown::blocks(answer))?;
        blocks.iter().filter_map(|block| block.tag).map(Language::named).find(is_known)
    };
    let has_code = case.source().is_some() || case.target.is_some();
    let language = match case.runs_code() {
        true => case.language(),
        false => tagged().or(Some(case.language()).filter(|it| has_code && is_known(it)))?,
    };
    Some((language, code::fix(case, language, answer)?))
}

/// The part of a reply that a diff should show: the fix where there is one, else the answer.
pub fn gist(case: &Case, reply: &Reply) -> String {
    code_in(case, reply.answer()).map_or_else(|| reply.output().into_owned(), |(_, code)| code)
}

/// What a reply does, for drift.
pub fn traits(case: &Case, reply: &Reply) -> Traits {
    let answer = reply.answer();
    let Some((language, code)) = code_in(case, answer) else {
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
    let mut traits = code::traits(language, &code);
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
    let (language, code) = code_in(case, reply.answer())?;
    let mut handling = code::traits(language, &code).handling();
    for expectation in case.expectations() {
        if let Expectation::Plain(Plain::Feature(checked)) = expectation {
            handling.written.retain(|name| name != checked);
        }
    }
    Some(handling)
}
