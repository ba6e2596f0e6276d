//! The runs of code in a reply, and each one cleared of what is not part of a fix.

use std::collections::{HashMap, HashSet};

use super::cue::Cue;
use super::items::{Item, ItemKind, items};
use super::lexer::{self, Lexer};
use crate::{markdown, patch};

const CPP_TAGS: &[&str] = &["", "cpp", "c++", "c", "cc", "cxx", "h", "hpp", "cplusplus", "code"];
const NOT_CODE_TAGS: &[&str] =
    &["bash", "sh", "shell", "console", "diff", "patch", "python", "py", "cmake", "makefile"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    /// In backticks within a sentence, or fenced as another language.
    Aside,
    Bare,
    Fenced,
}

pub struct Snippet<'a> {
    pub text: &'a str,
    pub items: Vec<Item<'a>>,
    pub setting: Setting,
    pub cue: Cue,
}

/// `lead` is what was said before the text.
pub fn snippets<'a>(text: &'a str, mut lead: &'a str) -> Vec<Snippet<'a>> {
    let mut snippets = Vec::new();
    for block in markdown::blocks(text) {
        let Some(tag) = block.tag.map(str::to_lowercase) else {
            snippets.extend(runs(block.text, lead));
            lead = block.text;
            continue;
        };
        let lead = std::mem::take(&mut lead);
        if !NOT_CODE_TAGS.contains(&tag.as_str()) && !patch::is_diff(block.text) {
            let setting =
                if CPP_TAGS.contains(&tag.as_str()) { Setting::Fenced } else { Setting::Aside };
            snippets.push(Snippet::new(block.text, setting, lead));
        }
    }
    snippets
}

/// Outside fences, each run of declarations with no prose between them is a snippet.
fn runs<'a>(text: &'a str, lead: &str) -> Vec<Snippet<'a>> {
    let found = items(text);
    // What is between them may be code that was not recognised.
    let adjoin = |a: &Item, b: &Item| {
        let mut tokens = Lexer::new(&text[a.span.end..b.span.start]);
        tokens.clone().last().is_none_or(|last| [";", "}"].contains(&last.text))
            && tokens.all(|token| token.text != "`")
    };
    let mut prose_start = 0;
    let snippet = |run: &[Item]| {
        let (start, end) = (run[0].span.start, run[run.len() - 1].span.end);
        let prose = &text[std::mem::replace(&mut prose_start, end)..start];
        // Comments on the lines above belong to the code.
        let is_comment = |line: &&str| {
            line.trim_start().starts_with("//") || (line.trim().is_empty() && !line.ends_with('\n'))
        };
        let comments: usize =
            prose.split_inclusive('\n').rev().take_while(is_comment).map(str::len).sum();
        let (prose, code) = (&prose[..prose.len() - comments], &text[start - comments..end]);
        let setting = if prose.ends_with('`') { Setting::Aside } else { Setting::Bare };
        Snippet::new(code, setting, if prose.is_empty() { lead } else { prose })
    };
    found.chunk_by(adjoin).map(snippet).collect()
}

impl<'a> Snippet<'a> {
    pub fn new(text: &'a str, setting: Setting, lead: &str) -> Self {
        let items = items(text);
        let is_single = items.iter().filter(|item| item.is_definition()).count() == 1;
        let cue = match Cue::of(lead) {
            Cue::None if is_single => Cue::of_comment(text),
            cue => cue,
        };
        Self { text, items, setting, cue }
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Item<'a>> {
        self.items.iter().filter(|item| item.is_definition())
    }

    /// A fenced block that defines nothing may still be a broken attempt, for the compiler to judge.
    pub fn is_code(&self) -> bool {
        let fenced = self.setting == Setting::Fenced;
        let is_attempt = fenced
            && self.items.is_empty()
            && self.text.contains(['{', '}'])
            && self.text.contains(';');
        is_attempt || self.definitions().any(|item| fenced || item.text.contains(['{', '#']))
    }

    /// Whether a body is only sketched, with `...` for the rest.
    pub fn is_sketch(&self) -> bool {
        let elides = |text: &str| {
            text.contains("{ ... }")
                || text.lines().any(|line| line.trim().trim_start_matches(['/', ' ']) == "...")
        };
        self.definitions().any(|item| elides(item.text))
    }

    /// The text without the model's `main`, usage lines, prose, and versions that it replaces.
    pub fn code(
        &self,
        is_quote: impl Fn(&Item) -> bool,
        is_unwanted: impl Fn(&Item) -> bool,
    ) -> String {
        let defined: HashSet<_> = self.definitions().map(|item| item.name).collect();
        let (replaced, mut code, mut at) = (self.replaced(is_quote), String::new(), 0);
        for (n, item) in self.items.iter().enumerate() {
            code.push_str(cleared(&self.text[at..item.span.start], &defined));
            if !(replaced.contains(&n)
                || is_unwanted(item)
                || (item.name == "main" && item.kind == ItemKind::Function))
            {
                code.push_str(item.text);
            }
            at = item.span.end;
        }
        code.push_str(cleared(&self.text[at..], &defined));
        code.trim_matches(['\n', '\r']).trim_end().to_owned()
    }

    /// Where one block has several versions of a definition, all but the best.
    fn replaced(&self, is_quote: impl Fn(&Item) -> bool) -> HashSet<usize> {
        let mut replaced = HashSet::new();
        if self
            .items
            .iter()
            .any(|item| item.kind == ItemKind::Directive && lexer::directive(item.text).0 == "else")
        {
            return replaced;
        }
        let changed: HashSet<_> =
            self.definitions().filter(|item| !is_quote(item)).map(|item| item.name).collect();
        let mut best = HashMap::new();
        for (n, item) in self.items.iter().enumerate().filter(|(_, item)| item.is_definition()) {
            let Some(signature) = item.signature() else { continue };
            let cue = Cue::of_comment(
                &self.text[n.checked_sub(1).map_or(0, |before| self.items[before].span.end)
                    ..item.span.start],
            );
            let version = (!is_quote(item), cue, n);
            if cue == Cue::Rejected && is_quote(item) && changed.contains(item.name) {
                replaced.insert(n);
            } else if let Some(rival) = best.insert(signature.clone(), version) {
                best.insert(signature, rival.max(version));
                replaced.insert(rival.min(version).2);
            }
        }
        replaced
    }
}

/// What stands between two declarations, unless it is example calls or prose. Anything else stays,
/// so that a stray brace is the compile error that it would be.
fn cleared<'a>(gap: &'a str, defined: &HashSet<&str>) -> &'a str {
    let tokens: Vec<_> = Lexer::new(gap).collect();
    let texts: Vec<_> = tokens.iter().map(|token| token.text).collect();
    let is_call = |name: &str| {
        !lexer::is_keyword(name)
            && name.contains(char::is_lowercase)
            && !texts.windows(2).any(|pair| pair == [")", "{"])
    };
    let is_statement = match texts[..] {
        ["if" | "for" | "while" | "try" | "cout" | "main", ..] | ["std", "::", "cout", ..] => true,
        [name, "(", ..] => is_call(name),
        _ => false,
    };
    let is_usage = is_statement
        && texts.iter().any(|text| defined.contains(text) || ["cout", "main"].contains(text));
    let is_prose =
        !texts.is_empty() && !texts.iter().any(|text| [";", "{", "}", "="].contains(text));
    let is_balanced = tokens.iter().map(|token| token.nesting()).sum::<i32>() == 0;
    if !defined.is_empty() && is_balanced && (is_usage || is_prose) { "\n" } else { gap }
}
