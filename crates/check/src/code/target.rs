//! What a reply makes of one file of the project.

use pcr_core::case::Case;
use pcr_core::language::Language;

use super::cue::Cue;
use super::extract::{diffs, fix};
use super::merge::merge;
use crate::{markdown, patch};

const HEADER_ENDINGS: [&str; 4] = ["h", "hh", "hxx", "ipp"];

/// The text of `target`, which is now `file`, or why the reply does not give one.
pub fn patched_file(case: &Case, target: &str, file: &str, answer: &str) -> Result<String, String> {
    let answer = &*markdown::unquote(answer);
    let apply = |so_far: Option<String>, diff| {
        patch::apply(so_far.as_deref().unwrap_or(file), diff).or(so_far)
    };
    let has_diff = diffs(answer).next().is_some();
    let ending = target.rsplit('.').next().unwrap_or_default();
    let language = Language::named(if HEADER_ENDINGS.contains(&ending) { "cpp" } else { ending });
    let code = || match language.is_c_family() {
        true => fix(case, language, answer).map(|fix| merge(file, &fix)),
        false if has_diff || answer.trim().is_empty() => None,
        false => Some(whole_file(file, answer).to_owned()),
    };
    diffs(answer).fold(None, apply).or_else(code).ok_or_else(|| match has_diff {
        true => format!("the diff does not apply to {target}"),
        false => format!("the reply has no patch for {target}"),
    })
}

/// The longest block that neither quotes the file nor is called wrong.
fn whole_file<'a>(file: &str, answer: &'a str) -> &'a str {
    let (mut lead, mut fenced) = ("", Vec::new());
    for block in markdown::blocks(answer) {
        if block.tag.is_none() {
            lead = block.text;
            continue;
        }
        let is_offered = Cue::of(std::mem::take(&mut lead)) != Cue::Rejected;
        fenced.push(((file.trim() != block.text.trim(), is_offered, block.text.len()), block.text));
    }
    fenced.into_iter().max().map_or(answer, |(_, text)| text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_is_passed_over_and_every_diff_is_applied() {
        let file = "a = 1000\nb = 2000\n";
        let patched = |answer: &str| patched_file(&Case::default(), "x.py", file, answer).unwrap();
        assert_eq!(
            patched(&format!("```py\n{file}```\nbecomes\n```py\na = 1\n```")).trim(),
            "a = 1"
        );
        let diffs = "```diff\n-a = 1000\n+a = 1\n```\nand\n```diff\n-b = 2000\n+b = 2\n```";
        assert_eq!(patched(diffs).trim(), "a = 1\nb = 2");
    }
}
