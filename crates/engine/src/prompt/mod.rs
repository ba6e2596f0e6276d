//! A prompt, and the request that it makes of each case.

mod allowance;
pub mod embedded;
mod jinja;
mod nunjucks;
mod source;

use std::path::{Path, PathBuf};

use pcr_core::case::{Case, HIDDEN_FIELDS};
use pcr_core::placeholder::{self, Placeholder};
use pcr_core::request::{Message, Request, Role};
use pcr_core::text::{line_of, suggestion};
use serde::{Deserialize, Serialize};

use crate::config::PromptTable;
use crate::git::Tree;
use crate::{Error, Result, cases};
pub use allowance::charge;
use jinja::Jinja;
pub use nunjucks::Nunjucks;
pub use source::Source;

const MAX_RENDERED_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Template {
    /// `{{ name }}` is filled, and all else is literal.
    Plain,
    Jinja,
    /// Everything is literal.
    None,
    /// As promptfoo fills and sends it.
    Promptfoo,
}

pcr_core::named_by_serde!(Template);

pub struct Prompt {
    source: Source,
    pub template: Template,
    pub asks_for_reasoning: bool,
    /// One for each of the source's parts.
    forms: Vec<Form>,
    tree: Tree,
    project: PathBuf,
}

enum Form {
    Plain(Vec<Placeholder>),
    Jinja(Box<Jinja>),
}

impl Prompt {
    /// Includes come from `tree`, anywhere under `project` or beside the prompt.
    pub fn new(
        source: Source,
        template: Option<Template>,
        tree: &Tree,
        project: &Path,
    ) -> Result<Self> {
        let name = source.path.to_string_lossy().to_lowercase();
        let by_ending = [".j2", ".jinja", ".jinja2"].iter().any(|ending| name.ends_with(ending));
        let template =
            template.unwrap_or(if by_ending { Template::Jinja } else { Template::Plain });
        let form = |(_, text): &(_, String)| match template {
            Template::Plain => Ok(Form::Plain(placeholder::find(text))),
            Template::None => Ok(Form::Plain(Vec::new())),
            Template::Jinja | Template::Promptfoo => {
                Jinja::new(&source.path, text, template == Template::Promptfoo, tree, project)
                    .map(|jinja| Form::Jinja(Box::new(jinja)))
            }
        };
        let forms = source.parts.iter().map(form).collect::<Result<_>>()?;
        let (tree, project) = (tree.clone(), project.to_owned());
        let prompt = Self { forms, source, template, tree, project, asks_for_reasoning: false };
        Ok(Self {
            asks_for_reasoning: pcr_core::reply::asks_for_reasoning(&prompt.text()),
            ..prompt
        })
    }

    /// The files that it names, and those that the requests made so far have included.
    fn includes(&self) -> impl Iterator<Item = (PathBuf, String)> {
        self.forms.iter().flat_map(|form| {
            if let Form::Jinja(jinja) = form { jinja.includes() } else { Vec::new() }
        })
    }

    /// Only rendering the cases of `entry` finds an include whose name comes from one.
    pub fn find_includes(&self, entry: &PromptTable) {
        if self.forms.iter().any(|form| matches!(form, Form::Jinja(jinja) if jinja.loads_files())) {
            cases::load(&self.tree, entry).iter().flatten().for_each(|case| _ = self.request(case));
        }
    }

    pub fn files(&self) -> Vec<PathBuf> {
        std::iter::once(self.source.path.clone())
            .chain(self.includes().map(|(path, _)| path))
            .collect()
    }

    /// Each message, then each included file.
    pub fn sections(&self) -> Vec<String> {
        self.source
            .parts
            .iter()
            .map(|(_, text)| text.clone())
            .chain(self.includes().map(|(_, text)| text))
            .collect()
    }

    /// The file of each section, where its lines are that file's.
    pub fn section_files(&self) -> Vec<Option<PathBuf>> {
        let own = self.source.is_whole_file.then_some(&self.source.path);
        let included = self.includes().map(|(path, _)| Some(path));
        self.source.parts.iter().map(|_| own.cloned()).chain(included).collect()
    }

    /// The same prompt with other sections, and the files that would then differ.
    pub fn with_sections(&self, mut texts: Vec<String>) -> Result<(Self, Vec<(PathBuf, String)>)> {
        let mut source = self.source.clone();
        let included = self
            .includes()
            .zip(texts.split_off(source.parts.len()))
            .filter(|((_, was), text)| was != text);
        let mut changed: Vec<_> = included.map(|((path, _), text)| (path, text)).collect();
        let tree = Tree::Edited(Box::new(self.tree.clone()), changed.clone().into());
        changed.extend(
            (source.is_whole_file && source.parts[0].1 != texts[0])
                .then(|| (crate::files::absolute(&source.path), texts[0].clone())),
        );
        source.parts.iter_mut().zip(texts).for_each(|((_, part), text)| *part = text);
        Ok((Self::new(source, Some(self.template), &tree, &self.project)?, changed))
    }

    /// All that a reviewer must read: each message under its role, then each included file.
    pub fn text(&self) -> String {
        let part = |(role, text): &(Option<Role>, String)| match role {
            Some(role) => format!("{{% {role} %}}\n{text}"),
            None => text.clone(),
        };
        // Without a boundary, a rule could move between files unseen.
        let included = |(_, text)| format!("{{% included %}}\n{text}");
        let texts = self.source.parts.iter().map(part).chain(self.includes().map(included));
        texts.map(|text| text.trim_end_matches('\n').to_owned()).collect::<Vec<_>>().join("\n\n")
    }

    /// For a Jinja prompt, this knows only of the requests made so far.
    pub fn uses(&self, name: &str) -> bool {
        self.forms.iter().any(|form| match form {
            Form::Plain(placeholders) => {
                placeholders.iter().any(|placeholder| placeholder.name == name)
            }
            Form::Jinja(jinja) => jinja.uses(name),
        })
    }

    pub fn request(&self, case: &Case) -> Result<Request> {
        let (mut messages, mut any_filled) = (Vec::new(), false);
        let asks = case.conversation.last().is_some_and(|turn| turn.role == Role::User);
        for ((role, text), form) in self.source.parts.iter().zip(&self.forms) {
            let (content, filled) = match form {
                Form::Plain(placeholders) => {
                    (self.fill(text, placeholders, case)?, !placeholders.is_empty())
                }
                Form::Jinja(jinja) => jinja.render(case)?,
            };
            any_filled |= filled;
            if self.template == Template::Promptfoo && role.is_none() {
                return nunjucks::messages(content, case, &self.source.name).map(Request::new);
            }
            if filled || !content.is_empty() {
                messages.push(Message {
                    role: role.unwrap_or(if filled && !asks { Role::User } else { Role::System }),
                    content,
                });
            }
        }
        if self.template == Template::Promptfoo {
            let is_wrapped = case
                .promptfoo
                .as_ref()
                .is_some_and(|it| !it.prefix.is_empty() || !it.suffix.is_empty());
            let problem = "`prefix` and `suffix` do not go with a chat prompt. Remove them.";
            return if is_wrapped {
                Err(Error::at(&case.place, problem))
            } else {
                Ok(Request::new(messages))
            };
        }
        let own_question =
            messages.iter().rposition(|message| message.role == Role::User).filter(|_| any_filled);
        let at = own_question.unwrap_or(messages.len());
        messages.splice(at..at, case.conversation.iter().cloned());
        if own_question.is_some() {
            return Ok(Request::new(messages));
        }
        let parts: Vec<_> = [case.text("input"), case.source()].into_iter().flatten().collect();
        match (parts.is_empty(), asks) {
            (true, true) => return Ok(Request::new(messages)),
            (false, true) => {
                let problem = format!(
                    "case `{}` ends its `conversation` with a user's turn, and has an input too. Keep one.",
                    case.id
                );
                return Err(Error::at(&case.place, problem));
            }
            _ => {}
        }
        if parts.is_empty() {
            let (id, prompt) = (&case.id, &self.source.name);
            let problem = format!(
                "case `{id}` has no `source` or `input` to send, and {prompt} has no placeholder. Add one of them."
            );
            return Err(Error::at(&case.place, problem));
        }
        messages.push(Message { role: Role::User, content: parts.join("\n\n") });
        Ok(Request::new(messages))
    }

    fn fill(&self, text: &str, placeholders: &[Placeholder], case: &Case) -> Result<String> {
        let (mut filled, mut at) = (String::new(), 0);
        for Placeholder { name, span } in placeholders {
            let place = || format!("{}:{}", self.source.name, line_of(text, span.start));
            let value = case
                .variable(name)
                .ok_or_else(|| Error::at(place(), unknown_variable(name, case)))?;
            filled.extend([&text[at..span.start], value.as_str()]);
            at = span.end;
            if filled.len() > MAX_RENDERED_BYTES {
                return Err(Error::at(place(), too_long(case)));
            }
        }
        Ok(filled + &text[at..])
    }
}

fn unknown_variable(name: &str, case: &Case) -> String {
    if HIDDEN_FIELDS.contains(&name) {
        return format!("`{name}` is never shown to the model. Remove it from the prompt.");
    }
    if case.is_conversation(name) {
        return format!(
            "`{name}` is sent as messages of its own. Remove it from the prompt, or rename the field."
        );
    }
    let fix = match suggestion(name, case.fields.keys().map(String::as_str)) {
        hint if hint.is_empty() && case.promptfoo.is_some() => {
            " Give it a value under `vars`.".into()
        }
        hint if hint.is_empty() => {
            " Give it a value, or set `template` to `none` if the braces are literal.".into()
        }
        hint => hint,
    };
    format!("`{name}` is not a field of case `{}` ({}).{fix}", case.id, case.place)
}

fn too_long(case: &Case) -> String {
    format!(
        "with case `{}`, the prompt is over the limit of {} MiB. Shorten it.",
        case.id,
        MAX_RENDERED_BYTES >> 20
    )
}
