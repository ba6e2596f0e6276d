//! A prompt that is one value in a JSON, YAML or TOML file.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use pcr_core::text::suggestion;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::data::{self, Format};
use crate::{Error, Result};

/// A parsed file, and the way to the prompt in it.
pub struct Document<'a> {
    format: Format,
    text: &'a str,
    root: Value,
    steps: Vec<String>,
}

impl<'a> Document<'a> {
    /// `key` is names and list indexes joined by dots.
    pub fn parse(path: &Path, text: &'a str, key: &str) -> Result<Self> {
        let format = Format::of(path).ok_or_else(|| {
            Error::at(
                path.display(),
                "`key` needs a .json, .yaml or .toml file. For source code, use `command`.",
            )
        })?;
        let root = format.parse(text).map_err(|problem| data::placed(path, problem))?;
        let dotted = key.replace('[', ".").replace(']', "");
        let (mut rest, mut value, mut steps) = (dotted.trim_start_matches('.'), &root, Vec::new());
        while !rest.is_empty() {
            // A name may itself hold dots, so the longest that exists is taken.
            let mut ends =
                std::iter::once(rest.len()).chain(rest.rmatch_indices('.').map(|(at, _)| at));
            let Some((end, inner)) = ends.find_map(|end| Some((end, child(value, &rest[..end])?)))
            else {
                let name = rest.split('.').next().unwrap_or_default();
                let hint = suggestion(
                    name,
                    value.as_object().into_iter().flatten().map(|(name, _)| name.as_str()),
                );
                return Err(Error::at(
                    path.display(),
                    format!("there is no `{name}` on the way to `{key}`. Correct `key`.{hint}"),
                ));
            };
            steps.push(rest[..end].to_owned());
            (rest, value) = (rest.get(end + 1..).unwrap_or_default(), inner);
        }
        Ok(Self { format, text, root, steps })
    }

    pub fn value(&self) -> &Value {
        self.steps
            .iter()
            .fold(&self.root, |value, step| child(value, step).expect("found by `parse`"))
    }

    /// This file with `old`'s prompt in place of its own, and every other byte as it was.
    pub fn with_value_of(&self, old: &Document) -> Option<String> {
        let spelt =
            old.span().filter(|_| old.format == self.format).map(|span| old.text[span].to_owned());
        // JSON's way to write a string also serves in YAML and TOML.
        let quoted =
            format!("{}{}", if self.format == Format::Yaml { " " } else { "" }, old.value());
        let mut spliced = self
            .span()
            .into_iter()
            .flat_map(|span| spelt.iter().chain([&quoted]).map(move |new| self.splice(&span, new)));
        spliced.find(|text| self.is_only_change(text, old.value())).or_else(|| {
            self.with_table_of(old).filter(|text| self.is_only_change(text, old.value()))
        })
    }

    fn splice(&self, span: &Range<usize>, new: &str) -> String {
        [&self.text[..span.start], new, &self.text[span.end..]].concat()
    }

    fn is_only_change(&self, text: &str, value: &Value) -> bool {
        let mut expected = self.root.clone();
        let pointer: String = self
            .steps
            .iter()
            .map(|step| format!("/{}", step.replace('~', "~0").replace('/', "~1")))
            .collect();
        *expected.pointer_mut(&pointer).expect("found by `parse`") = value.clone();
        self.format.parse(text).is_ok_and(|parsed| parsed == expected)
    }

    /// TOML's `[[messages]]` tables are not one stretch of text.
    fn with_table_of(&self, old: &Document) -> Option<String> {
        let (mut file, earlier) = (
            self.text.parse::<toml_edit::DocumentMut>().ok()?,
            old.text.parse::<toml_edit::DocumentMut>().ok()?,
        );
        let item = old.steps.iter().try_fold(earlier.as_item(), |item, step| item.get(step))?;
        *self.steps.iter().try_fold(file.as_item_mut(), |item, step| item.get_mut(step))? =
            item.clone();
        Some(file.to_string())
    }

    fn span(&self) -> Option<Range<usize>> {
        match self.format {
            Format::Json => {
                let descend = |raw: &'a RawValue, step: &String| match serde_json::from_str::<
                    Vec<&RawValue>,
                >(raw.get())
                {
                    Ok(items) => items.get(step.parse::<usize>().ok()?).copied(),
                    Err(_) => serde_json::from_str::<HashMap<String, &RawValue>>(raw.get())
                        .ok()?
                        .remove(step),
                };
                let raw = self
                    .steps
                    .iter()
                    .try_fold(serde_json::from_str(self.text).ok()?, descend)?
                    .get();
                let start = raw.as_ptr().addr() - self.text.as_ptr().addr();
                Some(start..start + raw.len())
            }
            Format::Toml => {
                let file = toml_edit::Document::parse(self.text).ok()?;
                let descend = |item, step: &String| {
                    toml_edit::Item::get(item, step)
                        .or_else(|| item.get(step.parse::<usize>().ok()?))
                };
                self.steps.iter().try_fold(file.as_item(), descend)?.span()
            }
            Format::Yaml => {
                let is_right = |span: &Range<usize>| {
                    self.is_only_change(&self.splice(span, " pcr"), &"pcr".into())
                };
                let name = self.steps.last()?;
                let lead = if name.parse::<usize>().is_ok() { "-" } else { name };
                // Each guess takes a parse of the whole file, so it must hold the prompt's first word.
                let word = self.value().as_str().and_then(|text| {
                    text.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty())
                });
                let guesses = yaml_values(self.text, lead).chain(yaml_quotes(self.text));
                guesses
                    .filter(|span| self.text[span.clone()].contains(word.unwrap_or_default()))
                    .find(is_right)
            }
        }
    }
}

fn child<'v>(value: &'v Value, step: &str) -> Option<&'v Value> {
    value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?))
}

/// Each stretch in quotes, which is how a value stands in a list in brackets.
fn yaml_quotes(text: &str) -> impl Iterator<Item = Range<usize>> {
    let opens = |&(at, _): &(usize, &str)| text[..at].trim_end().ends_with(['[', ',', ':']);
    text.match_indices(['"', '\'']).filter(opens).filter_map(|(start, quote)| {
        let mut ends = text[start + 1..].match_indices(quote).map(|(at, _)| start + at + 2);
        let end = ends.find(|&end| text[end..].trim_start().starts_with([',', ']', '}']))?;
        Some(text[..start].trim_end_matches(' ').len()..end)
    })
}

/// For each `name:` or `-` in block style, the text from there to the last line indented under it.
fn yaml_values<'t>(text: &'t str, name: &'t str) -> impl Iterator<Item = Range<usize>> + 't {
    text.match_indices(name).filter_map(move |(at, _)| {
        let (after, is_item) = (&text[at + name.len()..], name == "-");
        let after = if is_item {
            after
        } else {
            after.trim_start_matches(['"', '\'', ' ']).strip_prefix(':')?
        };
        let before = text[..at].rsplit('\n').next()?.trim_end_matches(['"', '\'']);
        before.trim_matches([' ', '-']).is_empty().then_some(())?;
        let is_under = |line: &&str| {
            let indent = line.len() - line.trim_start().len();
            line.trim().is_empty()
                || indent > before.len()
                || (!is_item && indent == before.len() && line.trim_start().starts_with("- "))
        };
        let mut lines = after.split_inclusive('\n');
        let length = lines.next().map_or(0, str::len)
            + lines.take_while(is_under).map(str::len).sum::<usize>();
        let start = text.len() - after.len();
        Some(start..start + after[..length].trim_end().len())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restored(name: &str, key: &str, old: &str, now: &str) -> String {
        let [old, now] =
            [old, now].map(|text| Document::parse(Path::new(name), text, key).unwrap());
        now.with_value_of(&old).unwrap()
    }

    #[test]
    fn only_the_prompt_is_put_back() {
        let old = "a:\n  p: |\n    One.\n\n    # Two.\n  t: 1\n";
        let now = "# new\np: other\na:\n  p: >\n    Three.\n  t: 2 # raised\n";
        assert_eq!(
            restored("f.yml", "a.p", old, now),
            "# new\np: other\na:\n  p: |\n    One.\n\n    # Two.\n  t: 2 # raised\n"
        );
        assert_eq!(
            restored("f.yml", "p.1", "p:\n- a\n- |\n  b\n- c", "p:\n- x\n- y\n- z"),
            "p:\n- x\n- |\n  b\n- z"
        );
        assert_eq!(
            restored("f.yml", "m", "m:\n- role: a\nt: 1", "m:\n- role: b\nt: 2"),
            "m:\n- role: a\nt: 2"
        );
        assert_eq!(
            restored(
                "f.json",
                "a[0].b.c",
                r#"{"a":[{"b.c":"x"}]}"#,
                r#"{ "a":[{"b.c":"y"}, 2.0] }"#
            ),
            r#"{ "a":[{"b.c":"x"}, 2.0] }"#
        );
        assert_eq!(
            restored("f.toml", "a.p", "[a]\np = '''\nx'''", "[a]\np = 'y' # why\nt = 2"),
            "[a]\np = '''\nx''' # why\nt = 2"
        );
        assert_eq!(
            restored("f.toml", "m", "[[m]]\nc = 'x'\n", "t = 2\n[[m]]\nc = 'y'\n[[m]]\nc = 'z'\n"),
            "t = 2\n[[m]]\nc = 'x'\n"
        );
    }
}
