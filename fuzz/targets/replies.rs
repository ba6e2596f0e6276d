//! The first byte picks a language. A NUL parts the source from the reply.
#![no_main]

use pcr_core::case::{Case, Field};
use pcr_core::reply::Reply;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((first, rest)) = text.split_at_checked(1) else { return };
    let language = ["cpp", "c", "python", "js", "rust", "go"][usize::from(first.as_bytes()[0]) % 6];
    let (source, answer) = rest.split_once('\0').unwrap_or(("", rest));
    let fields = [("source", source), ("language", language)];
    let fields = fields.map(|(name, text)| (name.into(), Field::Text(text.into())));
    let case =
        Case { fields: fields.into_iter().collect(), test: Some(source.into()), ..Case::default() };
    pcr_check::program::obstacle(&case);
    let reply = Reply { text: answer.into(), ..Reply::default() };
    assert!(pcr_check::traits(&case, &reply).size as usize <= 20 * text.len());
});
