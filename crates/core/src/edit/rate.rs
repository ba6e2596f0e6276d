//! Gives each edited instruction its row of the decision table. The edit takes the highest.

use std::collections::BTreeSet;

use super::align::{Link, align};
use super::format::{is_format, may_be_format, shape};
use super::instruction::{Instruction, Role, label, split};
use super::lexicon::{OBLIGING, OVERRIDING};
use super::tokens::{Token, tokens};
use super::wording::{Reading, differences, is_neutral, same_meaning};
use super::{Action, Edit, Excerpt, Kind, Rating};
use crate::text::one_line;

const FORMAT: &str = "it says what the reply must look like";

struct Sides {
    old: Vec<Instruction>,
    new: Vec<Instruction>,
}

pub fn rate(old: &str, new: &str) -> Rating {
    let plain = |text: &str| {
        text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim_end_matches('\n').to_owned()
    };
    let (old, new) = (plain(old), plain(new));
    if old == new {
        return Rating::default();
    }
    let sides = Sides { old: split(&old), new: split(&new) };
    let links = align(&sides.old, &sides.new);
    let is_edit = |link: &Link| {
        link.moved
            || link.old.zip(link.new).is_none_or(|(o, n)| sides.old[o].text != sides.new[n].text)
    };
    let runs = links.chunk_by(|a, b| is_edit(a) == is_edit(b)).filter(|run| is_edit(&run[0]));
    let edits: Vec<_> = runs.flat_map(|run| sides.edits(run)).collect();

    let highest = edits.iter().rev().max_by_key(|edit| edit.kind);
    let (mut kind, mut reason) = highest
        .map_or((Kind::Wording, "only the layout changed".into()), |edit| {
            (edit.kind, edit.reason.clone())
        });
    let added = edits.iter().filter(|edit| edit.kind == Kind::AddConstraint).count();
    if added > 1 && kind < Kind::ChangeConstraint {
        (kind, reason) = (Kind::ChangeConstraint, format!("{added} constraints were added"));
    }
    if kind < Kind::OutputFormat
        && edits.iter().filter(|edit| changes_only_the_reply(edit)).count() > 1
        && all_alike(&edits)
    {
        (kind, reason) =
            (Kind::OutputFormat, "the examples' replies all changed in one way".into());
    }
    let mut rating = Rating { kind, risk: kind.risk(), reasons: vec![reason], edits };
    let (before, after) = (placeholders(&old), placeholders(&new));
    for (names, what) in
        [(after.difference(&before), "added"), (before.difference(&after), "removed")]
    {
        names.for_each(|name| rating.add_fact(format!("the placeholder `{name}` was {what}")));
    }
    // Lines of marks alone are not instructions, but in a template for the reply they count.
    if rating.kind == Kind::Wording
        && sides.marks_in_format(&old, false) != sides.marks_in_format(&new, true)
    {
        rating = Rating {
            kind: Kind::OutputFormat,
            risk: Kind::OutputFormat.risk(),
            reasons: vec![FORMAT.into()],
            ..rating
        };
    }
    rating
}

/// Whether only the last of an example's lines changed, or the line is a labelled reply.
fn changes_only_the_reply(edit: &Edit) -> bool {
    edit.before.as_ref().zip(edit.after.as_ref()).is_some_and(|(old, new)| {
        let [old, new] = [old, new].map(|side| {
            side.text
                .trim_end_matches(['`', '~', '\n'])
                .rsplit_once('\n')
                .unwrap_or(("", &side.text))
        });
        edit.kind > Kind::Wording && old.0 == new.0 && label(old.1).is_some()
    })
}

/// Whether every edit brings in or takes out the same marks, such as a bracket.
fn all_alike(edits: &[Edit]) -> bool {
    let marks = |side: &Option<Excerpt>| -> String {
        let changed = side
            .iter()
            .flat_map(|side| side.changed.iter().map(|&(start, end)| &side.text[start..end]));
        changed
            .flat_map(str::chars)
            .filter(|c| c.is_ascii_punctuation() && !".,'".contains(*c))
            .collect()
    };
    let changes: BTreeSet<_> =
        edits.iter().map(|edit| marks(&edit.before) + &marks(&edit.after)).collect();
    changes.len() == 1 && !changes.contains("")
}

/// The names in `{{ name }}`, `{name}` and `${name}`.
fn placeholders(text: &str) -> BTreeSet<&str> {
    let names = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0.trim()));
    names
        .filter(|name| {
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
        })
        .collect()
}

impl Sides {
    fn marks_in_format<'a>(&self, text: &'a str, is_new: bool) -> Vec<&'a str> {
        let all = if is_new { &self.new } else { &self.old };
        let gap = |n: usize| {
            &text[all[n].span.end..all.get(n + 1).map_or(text.len(), |next| next.span.start)]
        };
        let is_marks = |line: &&str| line.len() >= 3 && !line.contains(char::is_alphanumeric);
        let marked = (0..all.len()).filter(|&n| {
            gap(n).lines().map(str::trim).any(|line| is_marks(&line)) && is_format(all, n)
        });
        marked.flat_map(|n| gap(n).lines().map(str::trim).filter(is_marks)).collect()
    }

    fn reading(&self, link: Link) -> Reading {
        let one =
            link.new.map_or_else(|| &self.old[link.old.unwrap_or_default()], |n| &self.new[n]);
        let format = link.old.is_some_and(|o| is_format(&self.old, o))
            || link.new.is_some_and(|n| is_format(&self.new, n));
        let is_other =
            |old: &Instruction| old.role != one.role && !old.text.eq_ignore_ascii_case(&one.text);
        let is_mixed = link.old.is_some_and(|o| is_other(&self.old[o]));
        let was_title = link.old.is_some_and(|o| self.old[o].role == Role::Heading);
        Reading {
            role: if is_mixed {
                Role::Sentence
            } else if was_title {
                Role::Heading
            } else {
                one.role
            },
            format,
            in_list: one.in_list,
        }
    }

    /// Rates a run of neighbouring edits, which may only be sentences split or joined.
    fn edits(&self, run: &[Link]) -> Vec<Edit> {
        let joined = |side: &[Instruction], mut at: Vec<usize>| {
            at.sort_unstable();
            at.iter().map(|&n| side[n].text.as_str()).collect::<Vec<_>>().join(" ")
        };
        let regrouped = run.len() > 1 && run.iter().all(|link| !link.moved) && {
            let old = joined(&self.old, run.iter().filter_map(|link| link.old).collect());
            let new = joined(&self.new, run.iter().filter_map(|link| link.new).collect());
            let words = |text| {
                tokens(text).into_iter().filter(|token| {
                    token.literal || !".,;:".contains(token.text) && token.lower != "and"
                })
            };
            words(&old).map(|token| token.lower).eq(words(&new).map(|token| token.lower))
                && run.iter().any(|link| link.old.is_none() || link.new.is_none())
        };
        let edit = |&link: &Link| {
            let (old, new) = (link.old.map(|o| &self.old[o]), link.new.map(|n| &self.new[n]));
            let (action, (kind, reason)) = match (old, new) {
                (Some(old), Some(new)) if old.text == new.text => {
                    (Action::Moved, (Kind::Reorder, "an instruction was moved".into()))
                }
                (Some(old), Some(new)) => (Action::Reworded, self.reworded(link, old, new)),
                (None, Some(new)) => (Action::Added, self.added(link, new)),
                (old, _) => (Action::Removed, self.removed(link, old.expect("a link has a side"))),
            };
            let (kind, reason) = if regrouped {
                (Kind::Wording, "sentences were split or joined".into())
            } else {
                (kind, reason)
            };
            let [before, after] = excerpts(old, new);
            Edit { action, kind, reason, before, after }
        };
        run.iter().map(edit).collect()
    }

    /// Whether a sentence refers to this heading or tag by name.
    fn is_named(&self, title: &Instruction) -> bool {
        let name = format!(
            "<{}",
            title.text.trim_matches(['<', '/', '>']).split(' ').next().unwrap_or_default()
        );
        title.role == Role::Tag
            && self
                .new
                .iter()
                .take(2000)
                .any(|one| one.role == Role::Sentence && one.text.contains(&name))
    }

    fn added(&self, link: Link, new: &Instruction) -> (Kind, String) {
        let lower = new.text.to_lowercase();
        let (kind, reason) = match new.role {
            _ if self.reading(link).format => (Kind::OutputFormat, FORMAT),
            Role::Heading | Role::Tag if is_neutral(&new.text) => {
                (Kind::Wording, "a heading was added")
            }
            Role::Template => (Kind::ChangeConstraint, "the template's logic changed"),
            Role::Example => {
                (Kind::ChangeConstraint, "an example was added, and a model copies much from one")
            }
            Role::Heading | Role::Tag => {
                (Kind::ChangeConstraint, "a new heading changes what the rules under it mean")
            }
            Role::Sentence if may_be_format(&new.text) => {
                (Kind::ChangeConstraint, "it may bear on the reply's format")
            }
            Role::Sentence if OVERRIDING.is_in(&lower) => {
                (Kind::ChangeConstraint, "it overrides other instructions")
            }
            Role::Sentence if lower.contains("; ") => {
                (Kind::ChangeConstraint, "it adds several constraints")
            }
            Role::Sentence => (Kind::AddConstraint, "one constraint was added"),
        };
        (kind, reason.into())
    }

    fn removed(&self, link: Link, old: &Instruction) -> (Kind, String) {
        let (kind, reason) = match old.role {
            _ if self.reading(link).format => (Kind::OutputFormat, FORMAT),
            Role::Heading | Role::Tag if is_neutral(&old.text) && !self.is_named(old) => {
                (Kind::Wording, "a heading was removed")
            }
            Role::Template => (Kind::ChangeConstraint, "the template's logic changed"),
            Role::Example => (Kind::ChangeConstraint, "an example was removed"),
            _ => (Kind::ChangeConstraint, "an instruction was removed"),
        };
        (kind, reason.into())
    }

    fn reworded(&self, link: Link, old: &Instruction, new: &Instruction) -> (Kind, String) {
        let reading = self.reading(link);
        let same = same_meaning(&old.text, &new.text, reading).filter(|_| !self.is_named(old));
        let shows_reply = reading.role == Role::Example
            || (label(&old.text).is_some() && label(&new.text).is_some());
        let is_input = |one: &Instruction| !placeholders(&one.text).is_empty();
        match same {
            Some(_) if link.moved => (Kind::Reorder, "an instruction was moved".into()),
            Some(reason) => (Kind::Wording, reason.into()),
            None if reading.format => {
                (Kind::OutputFormat, format!("{FORMAT}, and {}", change(old, new)))
            }
            None if shows_reply
                && !is_input(old)
                && !is_input(new)
                && shape(&old.text) != shape(&new.text) =>
            {
                (Kind::OutputFormat, "an example shows the reply in another shape".into())
            }
            None if !link.moved
                && reading.role == Role::Sentence
                && appends_clause(&old.text, &new.text) =>
            {
                (Kind::AddConstraint, "one constraint was added to a sentence".into())
            }
            None => (Kind::ChangeConstraint, change(old, new)),
        }
    }
}

/// `Do this.` became `Do this, and do that.`
fn appends_clause(old: &str, new: &str) -> bool {
    let Some(rest) = new.strip_prefix(old.trim_end_matches(['.', '!'])) else { return false };
    let joiner = [", and ", "; ", ", und ", ", et ", ", y "]
        .iter()
        .find_map(|joiner| rest.strip_prefix(joiner));
    let orders = || {
        rest.strip_prefix(" and ")
            .filter(|clause| clause.split(' ').take(2).any(|word| OBLIGING.has(word)))
    };
    joiner.or_else(orders).is_some_and(|clause| {
        let first = clause.split(' ').next().unwrap_or_default();
        let bends = ["only", "if", "unless", "except", "but", "otherwise", "then"].contains(&first)
            || OVERRIDING.is_in(clause);
        clause.split(' ').count() >= 3 && !bends && !clause.contains([',', ';'])
    })
}

fn changed_spans(old: &str, new: &str) -> [Vec<(usize, usize)>; 2] {
    let (old, new) = (tokens(old), tokens(new));
    let [before, after] =
        [&old, &new].map(|tokens| tokens.iter().map(|token| token.text).collect::<Vec<_>>());
    let changes = differences(&before, &after);
    let span = |tokens: &[Token]| Some((tokens.first()?.span.start, tokens.last()?.span.end));
    [
        changes.iter().filter_map(|(range, _)| span(&old[range.clone()])).collect(),
        changes.iter().filter_map(|(_, range)| span(&new[range.clone()])).collect(),
    ]
}

/// The change in a few words.
fn change(old: &Instruction, new: &Instruction) -> String {
    let quote =
        |text: &str, (start, end): (usize, usize)| format!("`{}`", one_line(&text[start..end], 40));
    match changed_spans(&old.text, &new.text).each_ref().map(Vec::as_slice) {
        [&[gone], &[come]] if quote(&old.text, gone) == quote(&new.text, come) => {
            format!("{} was moved", quote(&old.text, gone))
        }
        [&[gone], &[come]] => {
            format!("{} became {}", quote(&old.text, gone), quote(&new.text, come))
        }
        [&[gone], []] => format!("{} was dropped", quote(&old.text, gone)),
        [[], &[come]] => format!("{} was put in", quote(&new.text, come)),
        _ => "an instruction was reworded".into(),
    }
}

fn excerpts(old: Option<&Instruction>, new: Option<&Instruction>) -> [Option<Excerpt>; 2] {
    let [gone, come] =
        old.zip(new).map(|(old, new)| changed_spans(&old.text, &new.text)).unwrap_or_default();
    [(old, gone), (new, come)].map(|(one, changed)| {
        one.map(|one| Excerpt { line: one.line, text: one.text.clone(), changed })
    })
}
