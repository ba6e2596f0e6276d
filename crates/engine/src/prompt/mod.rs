//! A prompt, and the request that it makes of each case.

mod jinja;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use pcr_core::case::{Case, HIDDEN_FIELDS};
use pcr_core::placeholder::{self, Placeholder};
use pcr_core::request::{Message, Request, Role};
use pcr_core::text::{line_of, suggestion};
use serde::Deserialize;

use crate::{Error, Result, files};
use jinja::Jinja;

const MAX_RENDERED_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Template {
    /// `{{ name }}` is filled, and all else is literal.
    Plain,
    Jinja,
    /// Everything is literal.
    None,
}

impl FromStr for Template {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        serde_json::from_value(name.into()).map_err(|error| error.to_string())
    }
}

pub struct Prompt {
    path: PathBuf,
    text: String,
    form: Form,
}

enum Form {
    Plain(Vec<Placeholder>),
    Jinja(Box<Jinja>),
}

impl Prompt {
    /// Includes may come from anywhere under `project` or beside the prompt.
    pub fn load(path: &Path, template: Option<Template>, project: &Path) -> Result<Self> {
        let text = files::read(path, files::MAX_PROMPT_MIB)?;
        let name = path.to_string_lossy().to_lowercase();
        let by_ending = [".j2", ".jinja", ".jinja2"].iter().any(|ending| name.ends_with(ending));
        let form =
            match template.unwrap_or(if by_ending { Template::Jinja } else { Template::Plain }) {
                Template::Plain => Form::Plain(placeholder::find(&text)),
                Template::None => Form::Plain(Vec::new()),
                Template::Jinja => Form::Jinja(Box::new(Jinja::new(path, text.clone(), project)?)),
            };
        Ok(Self { path: path.to_owned(), text, form })
    }

    /// The prompt's own file, and those that it has included so far.
    pub fn files(&self) -> Vec<PathBuf> {
        match &self.form {
            Form::Plain(_) => vec![self.path.clone()],
            Form::Jinja(jinja) => jinja.files(),
        }
    }

    /// For a Jinja prompt, this knows only of the requests made so far.
    pub fn uses(&self, name: &str) -> bool {
        match &self.form {
            Form::Plain(placeholders) => {
                placeholders.iter().any(|placeholder| placeholder.name == name)
            }
            Form::Jinja(jinja) => jinja.uses(name),
        }
    }

    pub fn request(&self, case: &Case) -> Result<Request> {
        let (text, filled) = match &self.form {
            Form::Plain(placeholders) => (self.fill(placeholders, case)?, !placeholders.is_empty()),
            Form::Jinja(jinja) => jinja.render(case)?,
        };
        if filled {
            return Ok(Request { messages: vec![Message { role: Role::User, content: text }] });
        }
        let parts: Vec<_> = [case.text("input"), case.source()].into_iter().flatten().collect();
        if parts.is_empty() {
            let problem = format!(
                "case `{}` has no `source` or `input` to send, and {} has no placeholder. Add one of them.",
                case.id,
                self.path.display()
            );
            return Err(Error::at(&case.place, problem));
        }
        let system = (!text.is_empty()).then_some(Message { role: Role::System, content: text });
        let user = Message { role: Role::User, content: parts.join("\n\n") };
        Ok(Request { messages: system.into_iter().chain([user]).collect() })
    }

    fn fill(&self, placeholders: &[Placeholder], case: &Case) -> Result<String> {
        let (mut text, mut at) = (String::new(), 0);
        for Placeholder { name, span } in placeholders {
            let place = || format!("{}:{}", self.path.display(), line_of(&self.text, span.start));
            let value = case
                .variable(name)
                .ok_or_else(|| Error::at(place(), unknown_variable(name, case)))?;
            text.extend([&self.text[at..span.start], value.as_str()]);
            at = span.end;
            if text.len() > MAX_RENDERED_BYTES {
                return Err(Error::at(place(), too_long(case)));
            }
        }
        Ok(text + &self.text[at..])
    }
}

fn unknown_variable(name: &str, case: &Case) -> String {
    if HIDDEN_FIELDS.contains(&name) {
        return format!("`{name}` is never shown to the model. Remove it from the prompt.");
    }
    let fix = match suggestion(name, case.fields.keys().map(String::as_str)) {
        hint if hint.is_empty() => {
            " Add the field, or pass `--template none` if the braces are literal.".into()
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
