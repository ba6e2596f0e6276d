//! What the words before a piece of code say about it.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cue {
    /// The original, or what not to do.
    Rejected,
    Alternative,
    None,
    Fixed,
    /// The whole of the fix, or a second thought.
    Final,
}

/// Checked in this order. A phrase that starts with `^` must open the sentence.
#[rustfmt::skip]
const PHRASES: [(Cue, &[&str]); 4] = [
    (Cue::Alternative, &[
        "alternative", "alternatively", "another", "equivalent", "equivalently", "variant", "optionally", "if you",
        "if you'd", "could also", "can also", "^or", "option 2", "option 3", "option b", "what changed", "key change",
    ]),
    (Cue::Final, &["final", "complete", "full", "together", "entire"]),
    (Cue::Fixed, &[
        "fixed", "corrected", "correct", "revised", "updated", "fix", "solution", "recommended", "^after", "^good",
        "should be",
    ]),
    (Cue::Rejected, &[
        "original", "buggy", "wrong", "incorrect", "^bad", "^before $", "^old", "don't", "do not", "^remove",
        "tempting", "naive", "current code", "your code", "problem is", "mistake", "compare with",
    ]),
];

/// In the last clause, these outweigh a word like "fix".
#[rustfmt::skip]
const DENIALS: &[&str] = &[
    "wrong fix", "incorrect fix", "bad fix", "tempting fix", "naive fix", "wrong solution", "incorrect solution",
    "bad solution", "tempting solution", "naive solution", "not use this", "don't use this", "not do this",
    "don't do this", "first attempt", "first try", "first draft", "initial attempt", "before the fix",
    "without the fix", "function to fix $", "complete original", "full original",
];

/// These hold a phrase from above, and mean something else.
#[rustfmt::skip]
const IDIOMS: &[&str] = &[
    "don't forget", "do not forget", "if you haven't", "if you have not", "another bug", "another issue",
    "another problem", "another error", "replace the original", "replace the buggy", "replace your code",
];

#[rustfmt::skip]
const SECOND_THOUGHTS: &[&str] = &[
    "^wait", "^actually", "^oops", "^correction", "^sorry", "redo", "that is wrong", "that's wrong",
    "that is incorrect", "that's incorrect", "that doesn't work", "that does not work",
    "use this instead", "use it instead",
];

/// Only this much of the prose before the code is read.
const REACH: usize = 400;

impl Cue {
    pub fn of(prose: &str) -> Self {
        let prose = prose.trim_end();
        let prose =
            prose[prose.ceil_char_boundary(prose.len().saturating_sub(REACH))..].to_lowercase();
        // In "that is wrong, so we write", the first clause is about the code above.
        let prose = IDIOMS.iter().fold(
            prose.replace(", so we ", ". we ").replace(", so use ", ". use "),
            |prose, idiom| prose.replace(idiom, "see"),
        );
        let sentences: Vec<_> =
            prose.split(['\n', '.', '!']).map(normal).filter(|words| words != " ^ $ ").collect();
        let heading = prose.lines().rfind(|line| line.starts_with('#')).map(normal);
        let has = |sentence: &String, phrases: &[&str]| {
            phrases
                .iter()
                .any(|phrase| sentence.contains(&format!(" {} ", phrase.replace('^', "^ "))))
        };
        let said = |phrases| {
            sentences.last().into_iter().chain(&heading).any(|sentence| has(sentence, phrases))
        };
        let clauses = prose.split(['\n', '.', '!', ',', ';']).map(normal);
        if clauses.rev().find(|words| words != " ^ $ ").is_some_and(|last| has(&last, DENIALS)) {
            return Self::Rejected;
        }
        match PHRASES.iter().find(|(_, phrases)| said(phrases)).map_or(Self::None, |(cue, _)| *cue)
        {
            Self::None | Self::Fixed
                if sentences.iter().any(|sentence| has(sentence, SECOND_THOUGHTS)) =>
            {
                Self::Final
            }
            cue => cue,
        }
    }

    /// A comment counts only if it is a label, such as `// Before`. A longer one is about the code.
    pub fn of_comment(comment: &str) -> Self {
        let label =
            comment.trim().lines().next().unwrap_or_default().split(':').next().unwrap_or_default();
        if (label.starts_with('/') || label.starts_with("# "))
            && label.split_whitespace().count() <= 3
        {
            Self::of(label)
        } else {
            Self::None
        }
    }
}

fn normal(sentence: &str) -> String {
    let words =
        sentence.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|word| !word.is_empty());
    format!(" ^ {}$ ", words.map(|word| format!("{word} ")).collect::<String>())
}
