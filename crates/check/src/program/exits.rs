//! A driver may end by calling `exit` itself. Its own calls give proof, and the fix's do not.

use pcr_core::language::Language;

use crate::code::lexer::Lexer;

/// The driver with each such call's status passed through `pcr_finished`, if it has one.
pub fn reported(driver: &str, language: Language) -> Option<String> {
    let (mut tokens, mut before) = (Lexer::of(language, driver), "");
    let (mut text, mut at) = (String::new(), 0);
    while let Some(token) = tokens.next() {
        let is_exit = ["exit", "_exit", "_Exit", "quick_exit"].contains(&token.text)
            && [";", "{", "}", ")", "::", "else", ">"].contains(&before);
        if is_exit
            && let Some(open) = tokens.peek().filter(|next| next.text == "(")
            && let Some(close) = tokens.close()
        {
            text.extend([
                &driver[at..open.end()],
                if language == Language::Rust { "crate::pcr_finished" } else { "pcr_finished" },
                &driver[open.start..close.end()],
            ]);
            at = close.start;
        }
        before = token.text;
    }
    (!text.is_empty()).then(|| text + &driver[at..])
}
