//! The runs of code in a reply, and each one cleared of what is not part of a fix.

use std::collections::{HashMap, HashSet};

use pcr_core::language::Language;

use super::cue::Cue;
use super::items::{Item, ItemKind, items};
use super::lexer::{self, Lexer};
use crate::{markdown, patch};

const PLAIN_TAGS: &[&str] = &["", "code", "h"];
const SHELL_TAGS: &[&str] = &["bash", "sh", "shell"];
const NOT_CODE_TAGS: &[&str] = &["console", "diff", "patch", "cmake", "makefile"];

/// Of Markdown that is fenced within Markdown.
const MAX_DEPTH: u8 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    /// In backticks within a sentence, or fenced as another language.
    Aside,
    Bare,
    Fenced,
}

pub struct Snippet<'a> {
    language: Language,
    pub text: &'a str,
    pub items: Vec<Item<'a>>,
    pub setting: Setting,
    pub cue: Cue,
}

/// What a fence's tag says of a block, for a case in one language.
#[derive(Clone, Copy)]
pub struct Tags<'a> {
    pub language: Language,
    /// The language's usual name.
    pub own: &'a str,
}

impl Tags<'_> {
    /// None if the block cannot be the fix.
    fn setting(self, tag: &str) -> Option<Setting> {
        let (tagged, is_shell) = (Language::named(tag), SHELL_TAGS.contains(&tag));
        if PLAIN_TAGS.contains(&tag)
            || tag == self.own
            || (is_shell && SHELL_TAGS.contains(&self.own))
            || (tagged, self.language) == (Language::C, Language::Cpp)
        {
            return Some(Setting::Fenced);
        }
        match tagged {
            _ if is_shell || NOT_CODE_TAGS.contains(&tag) => None,
            // It may be another name of the user's language.
            _ if tagged == self.language => Some(Setting::Fenced),
            Language::Python => None,
            _ => Some(Setting::Aside),
        }
    }
}

/// `lead` is what was said before the text.
pub fn snippets<'a>(tags: Tags, text: &'a str, lead: &'a str) -> Vec<Snippet<'a>> {
    within(tags, text, lead, MAX_DEPTH)
}

fn within<'a>(tags: Tags, text: &'a str, mut lead: &'a str, depth: u8) -> Vec<Snippet<'a>> {
    let (language, mut snippets) = (tags.language, Vec::new());
    for block in markdown::blocks(text) {
        let Some(tag) = block.tag.map(str::to_lowercase) else {
            snippets.extend(runs(language, block.text, lead));
            lead = block.text;
            continue;
        };
        let lead = std::mem::take(&mut lead);
        if depth > 0 && ["markdown", "md"].contains(&tag.as_str()) && !block.text.contains("````") {
            snippets.extend(within(tags, block.text, lead, depth - 1));
            continue;
        }
        if let Some(setting) = tags.setting(&tag).filter(|_| !patch::is_diff(block.text)) {
            snippets.push(Snippet::new(language, block.text, setting, lead));
        }
    }
    snippets
}

/// Outside fences, each run of declarations with no prose between them is a snippet.
fn runs<'a>(language: Language, text: &'a str, lead: &str) -> Vec<Snippet<'a>> {
    let found = items(language, text);
    // What is between them may be code that was not recognised.
    let adjoin = |a: &Item, b: &Item| {
        let mut tokens = Lexer::of(language, &text[a.span.end..b.span.start]);
        tokens.clone().last().is_none_or(|last| [";", "}"].contains(&last.text))
            && tokens.all(|token| token.text != "`")
    };
    let mut prose_start = 0;
    let snippet = |run: &[Item]| {
        let (start, end) = (run[0].span.start, run[run.len() - 1].span.end);
        let prose = &text[std::mem::replace(&mut prose_start, end)..start];
        // Comments on the lines above belong to the code.
        let is_comment = |line: &&str| {
            line.trim_start().starts_with(if language == Language::Python { "# " } else { "//" })
                || (line.trim().is_empty() && !line.ends_with('\n'))
        };
        let comments: usize =
            prose.split_inclusive('\n').rev().take_while(is_comment).map(str::len).sum();
        let (prose, code) = (&prose[..prose.len() - comments], &text[start - comments..end]);
        let setting = if prose.ends_with('`') { Setting::Aside } else { Setting::Bare };
        Snippet::new(language, code, setting, if prose.is_empty() { lead } else { prose })
    };
    found.chunk_by(adjoin).map(snippet).collect()
}

impl<'a> Snippet<'a> {
    pub fn new(language: Language, text: &'a str, setting: Setting, lead: &str) -> Self {
        let items = items(language, text);
        let is_single = items.iter().filter(|item| item.is_definition()).count() == 1;
        let cue = match Cue::of(lead) {
            Cue::None if is_single => Cue::of_comment(text),
            cue => cue,
        };
        Self { language, text, items, setting, cue }
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Item<'a>> {
        self.items.iter().filter(|item| item.is_definition())
    }

    /// A fenced block that defines nothing may still be a broken attempt, for the compiler to judge.
    pub fn is_code(&self) -> bool {
        let fenced = self.setting == Setting::Fenced;
        let has_block = self.text.contains(['{', '}']);
        // `exports.f = () => 1` defines a function too.
        let assigns_function = |item: &Item| {
            item.text.split_once('=').is_some_and(|(to, value)| {
                !to.contains('(') && (value.contains("=>") || value.contains("function"))
            })
        };
        let is_attempt = fenced
            && match self.language {
                Language::Other => has_block,
                Language::JavaScript if self.items.iter().any(assigns_function) => true,
                _ => self.items.is_empty() && has_block && self.text.contains(';'),
            };
        is_attempt
            || self.definitions().any(|item| {
                let is_python =
                    self.language == Language::Python && item.kind != ItemKind::Declaration;
                fenced || is_python || item.text.contains(['{', '#']) || item.text.contains("=>")
            })
    }

    /// Whether a body is only sketched, with `...` for the rest.
    pub fn is_sketch(&self) -> bool {
        let elides = |text: &str| {
            let is_dots = |line: &&str| line.trim().trim_start_matches(['/', '#', ' ']) == "...";
            let dots = |text: &str| text.lines().filter(is_dots).count();
            // A docstring's example may have them too.
            let quoted = || {
                Lexer::of(self.language, text)
                    .filter(|token| token.kind == lexer::Kind::Literal)
                    .map(|token| dots(token.text))
                    .sum()
            };
            !text.contains("@overload")
                && (text.contains("{ ... }") || (dots(text) > 0 && dots(text) > quoted()))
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
            code.push_str(self.cleared(&self.text[at..item.span.start], &defined));
            if !(replaced.contains(&n)
                || is_unwanted(item)
                || (item.is_entry && item.kind == ItemKind::Function))
            {
                code.push_str(item.text);
            }
            at = item.span.end;
        }
        code.push_str(self.cleared(&self.text[at..], &defined));
        let code = code.trim_matches(['\n', '\r']).trim_end();
        // A block may be indented as part of a list.
        let first = self.items.first().filter(|_| self.language == Language::Python);
        let before = first.map_or("", |first| &self.text[..first.span.start]);
        let indent = &before[before.trim_end_matches([' ', '\t']).len()..];
        code.split_inclusive('\n').map(|line| line.strip_prefix(indent).unwrap_or(line)).collect()
    }

    /// Elsewhere than in C and C++, statements are items.
    fn cleared(&self, gap: &'a str, defined: &HashSet<&str>) -> &'a str {
        if self.language.is_c_family() { cleared(gap, defined) } else { gap }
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
            let cue = Cue::of_comment(
                &self.text[n.checked_sub(1).map_or(0, |before| self.items[before].span.end)
                    ..item.span.start],
            );
            let version = (!is_quote(item), cue, n);
            if cue == Cue::Rejected && is_quote(item) && changed.contains(item.name) {
                replaced.insert(n);
            } else if let Some(signature) = item.signature()
                && let Some(rival) = best.insert(signature.clone(), version)
            {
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
        ["TEST" | "TEST_F" | "TEST_CASE", "(", ..] => true,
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
