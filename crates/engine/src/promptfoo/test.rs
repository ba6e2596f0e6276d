//! One promptfoo test as the cases that its variables make.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use pcr_core::case::{Case, Extras, Field};
use pcr_core::digest::Digest;
use serde_json::{Map, Value, json};

use super::{Keys, Pairing, is_chosen, listed, matches};
use crate::cases::{self, Kind, Links, Names, script_target};
use crate::data::as_text;
use crate::files;
use crate::prompt::Nunjucks;

/// Lists of variables multiply, so a few lines can ask for more than any budget.
const MAX_CASES: usize = 1_000_000;

/// A set of variables, and how each is written, with whether its test has other choices for it.
type Combination = (Map<String, Value>, Vec<(String, bool)>);

/// The variables of a test that others have too.
pub struct Shared<'a> {
    /// They count as part of the prompt.
    pub names: Vec<&'a str>,
    /// Those that every test has, and that so name none.
    pub by_all: Vec<&'a str>,
}

/// Longer texts are kept once, however many cases have them.
const SHARED_BYTES: usize = 256;

pub struct Reader<'a> {
    links: &'a Links<'a>,
    pairing: &'a Pairing,
    names: Names,
    templates: Nunjucks,
    texts: HashSet<Arc<str>>,
    pub cases: Vec<Case>,
}

impl<'a> Reader<'a> {
    pub fn new(links: &'a Links<'a>, pairing: &'a Pairing) -> Self {
        Self {
            links,
            pairing,
            names: Names::default(),
            templates: Nunjucks::new(),
            texts: HashSet::new(),
            cases: Vec::new(),
        }
    }

    pub fn add(&mut self, place: &str, test: Value, shared: &Shared) -> Result<(), String> {
        let mut keys = Keys::of(test, "a test")?;
        let mut options = Keys::of(keys.take("options"), "`options`")?;
        let filters = [keys.get("prompts")?, keys.get("providers")?];
        self.pairing.project.refuse_unknown(&filters)?;
        let is_wanted = is_chosen(&filters[0], &self.pairing.prompt_names)
            && is_chosen(&filters[1], &self.pairing.provider.names);
        let (variables, assertions) =
            (Keys::of(keys.take("vars"), "`vars`")?.0, listed(keys.take("assert")));
        let description = Some(keys.take("description"))
            .filter(|text| !text.is_null())
            .map(|value| as_text(&value));
        let (threshold, metadata) =
            (keys.get("threshold")?, keys.get::<Map<_, _>>("metadata")?.unwrap_or_default());
        keys.finish(&[])?;
        let own = options.get::<String>("transform")?.or(options.get("postprocess")?);
        let transforms = self
            .pairing
            .provider
            .transform
            .iter()
            .chain(&own)
            .map(|code| self.links.script(code, false));
        let transforms: Vec<_> = transforms.collect::<Result<_, _>>()?;
        let provider_transform =
            self.pairing.provider.transform.as_ref().map(|_| Digest::of([&*transforms[0].code]));
        let [prefix, suffix] = [options.get::<String>("prefix")?, options.get("suffix")?]
            .map(Option::unwrap_or_default);
        let (grader, expands) =
            (options.take("provider"), options.get("disableVarExpansion")? != Some(true));
        options.finish(&["disableDefaultAsserts", "disableConversationVar"])?;

        let combinations =
            if is_wanted { self.combinations(variables, expands)? } else { Vec::new() };
        for (variables, written) in combinations {
            // An edit to a linked file or to what all tests share must not rename the case.
            let is_own =
                |name: &String| description.is_none() && !shared.by_all.contains(&name.as_str());
            let telling = variables
                .keys()
                .zip(&written)
                .filter(|(name, (_, varies))| *varies || is_own(name));
            let telling =
                telling.map(|(_, (text, _))| text.as_str()).collect::<Vec<_>>().join(", ");
            let words = description
                .iter()
                .chain([&telling])
                .filter(|part| !part.is_empty())
                .cloned()
                .collect::<Vec<_>>()
                .join(": ");
            let render = |text: &str| self.templates.render(place, text, &variables);
            let assertions = assertions
                .iter()
                .map(|one| self.assertion(one.clone(), &grader, &render))
                .collect::<Result<Vec<_>, _>>()?;
            let inherited =
                shared.names.iter().filter_map(|name| variables.get(*name)).map(as_text);
            let extras = Extras {
                inherited: Some(Digest::of(inherited.chain([prefix.clone(), suffix.clone()]))),
                provider_transform,
                prefix: render(&prefix)?,
                suffix: render(&suffix)?,
                transforms: transforms.clone(),
                description: description.clone(),
                metadata: metadata.clone(),
            };
            let mut field = |value: Value| match value.as_str() {
                Some(text) if text.len() > SHARED_BYTES => {
                    let kept = self.texts.get(text).cloned().unwrap_or_else(|| text.into());
                    self.texts.insert(kept.clone());
                    Field::Text(kept)
                }
                Some(text) => Field::Text(text.into()),
                None => Field::Json(value.to_string()),
            };
            self.cases.push(Case {
                id: self.names.give(&words),
                place: place.into(),
                assertions: cases::assertions(&assertions.concat().into(), self.links)?,
                tags: listed(metadata.get("tags").cloned().unwrap_or_default())
                    .iter()
                    .filter_map(|tag| Some(tag.as_str()?.into()))
                    .collect(),
                fields: variables.into_iter().map(|(name, value)| (name, field(value))).collect(),
                threshold,
                promptfoo: Some(extras.into()),
                ..Case::default()
            });
        }
        Ok(())
    }

    fn combinations(
        &self,
        variables: Map<String, Value>,
        expands: bool,
    ) -> Result<Vec<Combination>, String> {
        let choices = |value| -> Result<_, String> {
            Ok(match value {
                Value::Array(items) if expands && items.first().is_some_and(Value::is_string) => {
                    items
                }
                Value::String(link) if expands && link.starts_with("file://") => {
                    let folder = &self.links.folder;
                    let link_to = |path: PathBuf| {
                        format!("file://{}", path.strip_prefix(folder).unwrap_or(&path).display())
                    };
                    matches(&link, self.links)?.into_iter().map(link_to).map(Into::into).collect()
                }
                one => vec![one],
            })
        };
        let variables = variables.into_iter().map(|(name, value)| Ok((name, choices(value)?)));
        let variables: Vec<(String, Vec<Value>)> = variables.collect::<Result<_, String>>()?;
        let cases = variables
            .iter()
            .fold(1, |cases: usize, (_, choices)| cases.saturating_mul(choices.len()));
        if cases > MAX_CASES - self.cases.len() {
            return Err(format!(
                "its lists make over {MAX_CASES} cases. Shorten them, or set `disableVarExpansion`."
            ));
        }
        let mut all = vec![(Map::new(), Vec::new())];
        for (name, choices) in variables {
            let values = choices
                .iter()
                .map(|choice| self.variable(choice.clone()))
                .collect::<Result<Vec<_>, _>>()?;
            if let [value] = &values[..] {
                for (set, written) in &mut all {
                    set.insert(name.clone(), value.clone());
                    written.push((as_text(&choices[0]), false));
                }
                continue;
            }
            let each = all.iter().flat_map(|earlier| {
                choices.iter().zip(&values).map(move |choice| (earlier.clone(), choice))
            });
            all = each
                .map(|((mut set, mut written), (choice, value))| {
                    set.insert(name.clone(), value.clone());
                    written.push((as_text(choice), true));
                    (set, written)
                })
                .collect();
        }
        Ok(all)
    }

    fn variable(&self, value: Value) -> Result<Value, String> {
        let Value::String(text) = value else { return Ok(value) };
        Ok(match text.strip_prefix("file://") {
            Some(path) if script_target(path).is_some() || files::has_ending(path.as_ref(), &["pdf"]) => {
                return Err(format!("pcr does not support a variable that is made from {path}. Save its text in a file."));
            }
            Some(path) if files::has_ending(path.as_ref(), &["yaml", "yml"]) => json!(self.links.data(&text)?).to_string(),
            Some(path) => self.links.text(path)?.trim().into(),
            // Values are never rendered, so they need no protection from it.
            None if text.contains("{% endraw %}") => text.replace("{% raw %}", "").replace("{% endraw %}", ""),
            None => text.strip_suffix('\n').unwrap_or(&text).into(),
        }
        .into())
    }

    /// The assertion, or those in the file that it links to, with its value filled and its grader named.
    fn assertion(
        &self,
        written: Value,
        grader: &Value,
        render: &dyn Fn(&str) -> Result<String, String>,
    ) -> Result<Vec<Value>, String> {
        let mut all =
            listed(self.links.data(written.as_str().unwrap_or_default())?.unwrap_or(written));
        for fields in all.iter_mut().filter_map(Value::as_object_mut) {
            let texts = match fields.get_mut("value") {
                Some(Value::Array(items)) => items.iter_mut().collect(),
                one => Vec::from_iter(one),
            };
            for value in texts {
                if let Value::String(text) = value {
                    *text = render(text)?;
                }
            }
            if let Some(members) = fields.get_mut("assert") {
                let each = listed(members.take()).into_iter().map(|member| {
                    if member.is_object() {
                        self.assertion(member, grader, render)
                    } else {
                        Ok(vec![member])
                    }
                });
                *members = each.collect::<Result<Vec<_>, _>>()?.concat().into();
            }
            fields.entry("normalizeUnicode").or_insert(false.into());
            let kind = fields
                .get("type")
                .and_then(Value::as_str)
                .and_then(|name| name.trim_start_matches("not-").parse::<Kind>().ok());
            if let Some(kind) =
                kind.filter(|kind| kind.takes("provider") && !fields.contains_key("provider"))
            {
                let is_split = grader.get("text").or(grader.get("embedding")).is_some();
                let is_fit = grader.to_string().contains("embedding") == (kind != Kind::LlmRubric);
                let own = &grader[if kind == Kind::LlmRubric { "text" } else { "embedding" }];
                fields.insert(
                    "provider".into(),
                    if is_split || !is_fit { own } else { grader }.clone(),
                );
            }
        }
        Ok(all)
    }
}
