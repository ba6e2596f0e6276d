//! What a reply does, whether it is code or text.

use pcr_core::assertion::{Expectation, Plain};
use pcr_core::case::Case;
use pcr_core::drift::{Class, Handling, Traits, text};
use pcr_core::language::Language;
use pcr_core::reply::{Finish, Reply};

use crate::{code, markdown};

/// The code in a reply, where the case or the reply says that there is some.
pub(crate) fn code_in(case: &Case, answer: &str) -> Option<(Language, String)> {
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
