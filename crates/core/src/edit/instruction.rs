//! Splits a prompt into instructions, so that wrapping and list markers are not edits.

use std::collections::HashMap;
use std::ops::Range;

use super::background::orders;
use super::lexicon::{OBLIGING, REPLY_LABELS};
use super::tokens::is_unspaced;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Sentence,
    /// A Markdown heading, or a short label such as `Rules:`.
    Heading,
    /// An XML tag on a line of its own.
    Tag,
    /// A fenced block, a JSON sample, or a run of `Label: value` lines.
    Example,
    /// A Jinja statement.
    Template,
}

#[derive(Debug, Clone)]
pub struct Instruction {
    pub role: Role,
    /// Without its list marker. A sentence is on one line.
    pub text: String,
    pub span: Range<usize>,
    pub line: usize,
    /// The heading or opening tag above it.
    pub section: Option<usize>,
    /// The sentence or label that introduces its list or example.
    pub lead: Option<usize>,
    pub in_list: bool,
}

const ABBREVIATIONS: &[&str] = &[
    "e.g", "i.e", "etc", "vs", "mr", "mrs", "ms", "dr", "approx", "z.b", "bzw", "ca", "p.ex", "ej",
    "cf", "inc", "st",
];

pub fn split(text: &str) -> Vec<Instruction> {
    let mut offset = 0;
    let line = |whole: &str| {
        let start = offset + whole.len() - whole.trim_start().len();
        offset += whole.len();
        start..start + whole.trim().len()
    };
    let lines = text.split_inclusive('\n').map(line).collect();
    let mut labels = HashMap::new();
    text.lines()
        .filter_map(|line| label(line.trim()))
        .for_each(|label| *labels.entry(label).or_default() += 1);
    let mut splitter =
        Splitter { text, lines, labels, found: Vec::new(), sections: Vec::new(), lead: None };
    let mut at = 0;
    while at < splitter.lines.len() {
        at = splitter.block(at);
    }
    splitter.found
}

struct Splitter<'a> {
    text: &'a str,
    /// Each line, trimmed.
    lines: Vec<Range<usize>>,
    /// How many lines start with each label.
    labels: HashMap<&'a str, usize>,
    found: Vec<Instruction>,
    sections: Vec<usize>,
    lead: Option<usize>,
}

impl<'a> Splitter<'a> {
    fn line(&self, n: usize) -> &'a str {
        self.lines.get(n).map_or("", |line| &self.text[line.clone()])
    }

    fn end_of(&self, first: usize, goes_on: impl Fn(usize) -> bool) -> usize {
        (first + 1..self.lines.len()).find(|&n| !goes_on(n)).unwrap_or(self.lines.len())
    }

    /// Takes the block that starts at line `at`, and returns the line after it.
    fn block(&mut self, at: usize) -> usize {
        let line = self.line(at);
        if !line.contains(char::is_alphanumeric) && !is_fence(line) && !line.starts_with(['{', '['])
        {
            return at + 1;
        }
        let (role, end) = if is_fence(line) {
            (Role::Example, self.lines.len().min(self.end_of(at, |n| !is_fence(self.line(n))) + 1))
        } else if line.starts_with("{%") {
            (Role::Template, at + 1)
        } else if line.starts_with("{#") && line.ends_with("#}") && !line[2..].contains('{') {
            return at + 1;
        } else if line.starts_with('|') {
            self.push(Role::Sentence, unwrap(line), self.lines[at].clone(), true);
            return at + 1;
        } else if is_tag(line) {
            (Role::Tag, at + 1)
        } else if is_heading(line) || self.is_title(at) {
            (Role::Heading, at + 1)
        } else if is_data(line) || self.starts_example(at) {
            (
                Role::Example,
                self.end_of(at, |n| !self.line(n).is_empty() && !starts_section(self.line(n))),
            )
        } else {
            return self.paragraph(at);
        };
        let span = self.lines[at].start..self.lines[end - 1].end;
        let text = match role {
            Role::Heading => line.trim_matches(['#', '=', ' ']).to_owned(),
            _ => self.text[span.clone()].to_owned(),
        };
        let next = self.found.len();
        let is_label = role == Role::Heading && !line.starts_with('#') && !self.is_title(at);
        if role == Role::Heading && !is_label || line.starts_with("</") {
            self.sections.pop_if(|open| self.found[*open].role == role);
            self.lead = None;
        }
        self.push(role, text, span, false);
        if is_label {
            self.lead = Some(next);
        } else if role == Role::Heading || role == Role::Tag && !line.starts_with("</") {
            self.sections.push(next);
        }
        end
    }

    /// A heading in plain text: underlined, framed, in capitals, or alone above a list.
    fn is_title(&self, at: usize) -> bool {
        let (line, next) = (self.line(at), self.line(at + 1));
        let lower = line.to_lowercase();
        let words: Vec<_> = lower.split_whitespace().take(7).collect();
        let is_bare = line.chars().all(|c| c.is_alphanumeric() || " '&/=[]".contains(c))
            && line.contains(char::is_uppercase);
        let is_underlined = next.len() >= 3 && next.chars().all(|c| c == '=' || c == '-');
        let opens_block = (at == 0 || self.line(at - 1).is_empty()) && at + 1 < self.lines.len();
        let stands_out = !line.contains(char::is_lowercase)
            || line.starts_with(['=', '['])
            || marker_length(next) > 0;
        let is_rule =
            orders(&words) && words.len() > 1 || words.iter().any(|word| OBLIGING.has(word));
        is_bare && words.len() <= 6 && opens_block && (is_underlined || (stands_out && !is_rule))
    }

    /// Labels that recur, or that name the reply, are an example's. Others are just keys.
    fn starts_example(&self, at: usize) -> bool {
        let is_telling =
            |label: &str| self.labels[label] > 1 || REPLY_LABELS.is_in(&label.to_lowercase());
        label(self.line(at))
            .zip(label(self.line(at + 1)))
            .is_some_and(|(first, second)| is_telling(first) || is_telling(second))
    }

    /// Prose or one list item, with the lines that it is wrapped over.
    fn paragraph(&mut self, at: usize) -> usize {
        let end = self.end_of(at, |n| self.continues(n));
        let marker = marker_length(self.line(at));
        let follows_lead = self.lead.is_some_and(|lead| {
            let lead = &self.found[lead];
            let is_adjacent = at > 0 && !self.line(at - 1).is_empty();
            lead.text.trim_end_matches('*').ends_with([':', '：'])
                && (is_adjacent || lead.span == self.found[self.found.len() - 1].span)
        });
        if marker == 0 && !follows_lead {
            self.lead = None;
        }
        let start = self.lines[at].start + marker;
        let prose = &self.text[start..self.lines[end - 1].end];
        for span in sentences(prose, prose.starts_with(char::is_lowercase)) {
            let span = start + span.start..start + span.end;
            self.push(Role::Sentence, unwrap(&self.text[span.clone()]), span, marker > 0);
        }
        if marker == 0 && (!follows_lead || self.line(end - 1).ends_with([':', '：'])) {
            self.lead = self.found.len().checked_sub(1);
        }
        end
    }

    /// Whether line `n` is the line before it, wrapped.
    fn continues(&self, n: usize) -> bool {
        let (previous, line) = (self.line(n - 1), self.line(n));
        let is_key = line.ends_with(':') && !line.contains(' ') && previous.ends_with('.');
        if line.is_empty()
            || is_key
            || marker_length(line) > 0
            || starts_section(line)
            || is_data(line)
            || line.starts_with(['|', '<'])
        {
            return false;
        }
        let is_full =
            previous.len() >= 40 && !previous.ends_with(['.', '!', '?', ':', '。', '：', '}']);
        line.starts_with(char::is_lowercase) && !previous.ends_with(':') && label(line).is_none()
            || previous.ends_with(',')
            || (is_full && label(line).is_none() && previous.len() + 12 >= line.len())
    }

    fn push(&mut self, role: Role, text: String, span: Range<usize>, in_list: bool) {
        let line = self.lines.partition_point(|line| line.start <= span.start);
        let (section, lead) = (self.sections.last().copied(), self.lead);
        self.found.push(Instruction { role, text, span, line, section, lead, in_list });
    }
}

fn is_fence(line: &str) -> bool {
    (line.starts_with("```") && line.matches("```").count() == 1) || line.starts_with("~~~")
}

fn is_tag(line: &str) -> bool {
    line.starts_with('<') && line.ends_with('>') && line.matches('<').count() == 1
}

fn is_heading(line: &str) -> bool {
    let words = line.split_whitespace().count();
    let is_label = line.trim_end_matches('*').ends_with([':', '：'])
        && words <= 3
        && line.chars().count() <= 40;
    let is_bold =
        line.starts_with("**") && line.ends_with("**") && words <= 4 && !line.contains('.');
    let is_hashed = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
    let is_short = !line.contains(is_unspaced) || line.chars().count() <= 6;
    is_hashed || ((is_label || is_bold) && is_short && marker_length(line) == 0)
}

fn starts_section(line: &str) -> bool {
    is_fence(line) || line.starts_with("{%") || is_tag(line) || line.starts_with('#')
}

/// The start of a JSON sample.
fn is_data(line: &str) -> bool {
    let inner = line.trim_start_matches(['{', '[', ' ']);
    inner.len() < line.len() && (inner.is_empty() || inner.starts_with('"'))
}

/// The `Label` of `Label: value`.
pub fn label(line: &str) -> Option<&str> {
    let (label, _) = line
        .split_once(": ")
        .or_else(|| line.split_once('：').filter(|(_, value)| !value.is_empty()))?;
    let is_plain = label.chars().all(|c| c.is_alphanumeric() || " _-*".contains(c));
    (is_plain && label.len() <= 30 && label.split(' ').count() <= 2 && marker_length(line) == 0)
        .then_some(label)
}

fn marker_length(line: &str) -> usize {
    let number = line.strip_prefix("Step ").or(line.strip_prefix('(')).unwrap_or(line);
    let after_number = match number
        .strip_prefix(|c: char| c.is_ascii_lowercase())
        .filter(|rest| rest.starts_with(')'))
    {
        Some(after_letter) => after_letter,
        None => number.trim_start_matches(char::is_numeric),
    };
    let rest = match number.len() - after_number.len() {
        0 => line
            .strip_prefix(['-', '*', '+', '•', '–', '—', '·', '>'])
            .filter(|rest| rest.starts_with(' '))
            .or(line.strip_prefix('・')),
        1..=6 => after_number
            .strip_prefix(['.', ')', ':', '、', '．', '）'])
            .filter(|rest| rest.starts_with(|c| c == ' ' || is_unspaced(c))),
        _ => None,
    };
    rest.map_or(0, |rest| line.len() - rest.trim_start().len())
}

/// Here a sentence may start in lower case, however the first one does.
pub fn sentence_count(text: &str) -> usize {
    sentences(text, true).len()
}

fn sentences(text: &str, any_case: bool) -> Vec<Range<usize>> {
    let (mut spans, mut start, mut in_code) = (Vec::new(), 0, false);
    for (at, c) in text.char_indices() {
        in_code ^= c == '`';
        if at < start || in_code || !['.', '!', '?', '。', '！', '？'].contains(&c) {
            continue;
        }
        let closers =
            text[at + c.len_utf8()..].chars().take(4).take_while(|c| "\"')*”’」".contains(*c));
        let end = at + c.len_utf8() + closers.map(char::len_utf8).sum::<usize>();
        let next = text[end..].trim_start();
        let is_spaced =
            next.len() < text.len() - end && (!next.starts_with(char::is_lowercase) || any_case);
        let is_abbreviation = || {
            let word = text[start..at].rsplit([' ', '\n', '(']).next().unwrap_or_default();
            ABBREVIATIONS.iter().any(|short| short.eq_ignore_ascii_case(word))
        };
        if !c.is_ascii() || (is_spaced && !is_abbreviation()) {
            spans.push(start..end);
            start = text.len() - next.len();
        }
    }
    spans.extend((start < text.len()).then_some(start..text.len()));
    spans
}

fn unwrap(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        let is_unbroken = joined.ends_with(is_unspaced) && word.starts_with(is_unspaced);
        if !joined.is_empty() && !is_unbroken {
            joined.push(' ');
        }
        joined.push_str(word);
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_block_is_split() {
        let text = "# Role\nYou help, e.g. with\nbills. Be kind!\n\nRules:\n1. One.\n- Two,\n  wrapped\n<a>\n\
                    {% if x %}\n```\nA. B.\n```\n</a>\nQ: why?\nA: so.\n\n不要猜。要核对。";
        let found: Vec<_> = split(text).into_iter().map(|one| (one.line, one.text)).collect();
        let expected = [
            (1, "Role"),
            (2, "You help, e.g. with bills."),
            (3, "Be kind!"),
            (5, "Rules:"),
            (6, "One."),
            (7, "Two, wrapped"),
            (9, "<a>"),
            (10, "{% if x %}"),
            (11, "```\nA. B.\n```"),
            (14, "</a>"),
            (15, "Q: why?\nA: so."),
            (18, "不要猜。"),
            (18, "要核对。"),
        ];
        assert_eq!(found, expected.map(|(line, text)| (line, text.to_owned())));
    }
}
