//! Jinja prompts and their includes.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Object, Serde};
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior, Value};
use pcr_core::case::{Case, Field, HIDDEN_FIELDS};
use pcr_core::text::near_miss;

use super::{MAX_RENDERED_BYTES, allowance, nunjucks, too_long, unknown_variable};
use crate::git::Tree;
use crate::{Error, Result, files};

/// Steps for one rendering: a second or so.
const FUEL: u64 = 20_000_000;

/// The compiler recurses once for each operator in a tag.
const MAX_OPERATORS: usize = 1000;

pub(super) fn refuse_long_tags(text: &str) -> Result<(), minijinja::Error> {
    let tags = [("{{", "}}"), ("{%", "%}")].map(|(open, close)| {
        text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
    });
    let operators = |tag: &str| {
        let outside_strings = tag.split(['"', '\'']).step_by(2);
        outside_strings
            .flat_map(|code| code.split(|c: char| " +-*/|.~[(".contains(c)))
            .filter(|word| !word.is_empty() && !word.ends_with([',', ':']))
            .count()
    };
    match tags.into_iter().flatten().any(|tag| operators(tag) > MAX_OPERATORS) {
        true => Err(minijinja::Error::new(
            ErrorKind::InvalidOperation,
            format!("a tag has over {MAX_OPERATORS} operators. Split it"),
        )),
        false => Ok(()),
    }
}

/// Finds the file that a template includes by some name.
type Join = dyn Fn(&str, &str) -> String + Send + Sync;

pub struct Jinja {
    environment: Environment<'static>,
    name: String,
    join: Arc<Join>,
    used: Mutex<BTreeSet<String>>,
}

pub(super) fn environment(is_nunjucks: bool) -> Environment<'static> {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().keep_trailing_newline(true).build();
    environment.set_syntax(syntax.expect("the default delimiters are valid"));
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    // `{% if edge %}` may test an optional field, but printing a missing one is an error.
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_fuel(Some(FUEL));
    if is_nunjucks {
        nunjucks::adapt(&mut environment);
    }
    environment
}

impl Jinja {
    pub fn new(
        path: &Path,
        text: &str,
        is_nunjucks: bool,
        tree: &Tree,
        project: &Path,
    ) -> Result<Self> {
        let mut environment = environment(is_nunjucks);
        let folders = [path.with_file_name("."), project.to_owned()];
        let roots = folders.each_ref().map(|folder| tree.real(folder));
        let (finder, reader) = (tree.clone(), tree.clone());
        let join: Arc<Join> = Arc::new(move |name, parent| {
            let beside = Path::new(parent).with_file_name(name);
            let mut places = std::iter::once(beside.clone())
                .chain(folders.iter().map(|folder| folder.join(name)));
            places.find(|place| finder.has(place)).unwrap_or(beside).to_string_lossy().into_owned()
        });
        let callback = join.clone();
        environment.set_path_join_callback(move |name, parent| callback(name, parent).into());
        let translated =
            move |text: String| if is_nunjucks { nunjucks::translated(&text) } else { text };
        environment
            .set_loader(move |name| Ok(include(&reader, Path::new(name), &roots)?.map(translated)));

        let (name, text) = (path.to_string_lossy().into_owned(), translated(text.to_owned()));
        refuse_long_tags(&text).map_err(|error| Error::at(&name, problem(&error)))?;
        allowance::within(&name, || environment.add_template_owned(name.clone(), text))
            .map_err(|error| Error::at(place(&error), problem(&error)))?;
        Ok(Self { environment, name, join, used: Mutex::default() })
    }

    /// Each file that a tag names, even in a branch that no case takes, and each that was loaded.
    pub fn includes(&self) -> Vec<(PathBuf, String)> {
        let mut pending: Vec<_> =
            self.environment.templates().map(|(name, _)| name.to_owned()).collect();
        let mut found = BTreeMap::new();
        while let Some(name) = pending.pop() {
            let path = files::absolute(Path::new(&name));
            let template = allowance::within(&name, || self.environment.get_template(&name));
            let Some(template) = template.ok().filter(|_| !found.contains_key(&path)) else {
                continue;
            };
            pending.extend(
                loading_tags(template.source())
                    .flat_map(|tag| tag.split(['"', '\'']).skip(1).step_by(2))
                    .map(|other| (self.join)(other, &name)),
            );
            found.insert(path, template.source().to_owned());
        }
        found.remove(&files::absolute(Path::new(&self.name)));
        found.into_iter().collect()
    }

    pub fn loads_files(&self) -> bool {
        self.environment.templates().any(|(_, one)| loading_tags(one.source()).next().is_some())
    }

    pub fn uses(&self, name: &str) -> bool {
        self.used.lock().expect("no holder panics").contains(name)
    }

    /// The text, and whether the case had a part in it.
    pub fn render(&self, case: &Case) -> Result<(String, bool)> {
        let variables = Arc::new(Variables { case: case.clone(), asked: Mutex::default() });
        let mut output = Capped(Vec::new());
        let rendered = self.environment.get_template(&self.name).and_then(|template| {
            let context = Value::from_dyn_object(variables.clone());
            allowance::within(&self.name, || {
                template.render_captured_to(context, &mut output).map(drop)
            })
        });
        let mut asked = std::mem::take(&mut *variables.asked.lock().expect("no holder panics"));
        asked.retain(|name| {
            case.variable(name).is_some()
                || self.environment.globals().all(|(global, _)| global != name)
        });
        let mut missing = asked.iter().rev().filter(|name| case.variable(name).is_none());

        if let Err(error) = rendered {
            let error = innermost(&error);
            let problem = match (error.kind(), missing.next()) {
                (ErrorKind::UndefinedError, Some(name)) => unknown_variable(name, case),
                (ErrorKind::WriteFailure, _) => too_long(case),
                _ => format!("{} (with case `{}`)", problem(error), case.id),
            };
            let place = if error.name().is_some() { place(error) } else { self.name.clone() };
            return Err(Error::at(place, problem));
        }
        // A misspelt name in a condition is only ever false.
        let fields = || {
            case.fields
                .keys()
                .map(String::as_str)
                .filter(|field| !asked.iter().any(|name| name == field))
        };
        let is_slip = |name: &str| {
            HIDDEN_FIELDS.contains(&name) || (name.len() > 3 && near_miss(name, fields()).is_some())
        };
        if let Some(name) = missing.find(|name| is_slip(name)) {
            return Err(Error::at(&self.name, unknown_variable(name, case)));
        }
        let filled = asked.iter().any(|name| case.variable(name).is_some());
        self.used.lock().expect("no holder panics").extend(asked);
        Ok((String::from_utf8_lossy(&output.0).into_owned(), filled))
    }
}

/// The inside of each tag that loads another template.
fn loading_tags(source: &str) -> impl Iterator<Item = &str> {
    let tags = source.split("{%").skip(1).filter_map(|rest| {
        Some(rest.split_once("%}")?.0.trim_start_matches(['-', '+']).trim_start())
    });
    tags.filter(|tag| {
        ["include", "import", "from", "extends"].iter().any(|word| tag.starts_with(word))
    })
}

/// An edit under review must not be able to send the reviewer's other files to a model.
fn include(
    tree: &Tree,
    path: &Path,
    roots: &[PathBuf],
) -> Result<Option<String>, minijinja::Error> {
    if !tree.has(path) {
        return Ok(None);
    }
    let real = tree.real(path);
    let refuse = |problem: String| minijinja::Error::new(ErrorKind::InvalidOperation, problem);
    let is_open = |inner: &Path| inner.iter().all(|part| !part.to_string_lossy().starts_with('.'));
    if !roots.iter().any(|root| real.strip_prefix(root).is_ok_and(is_open)) {
        return Err(refuse(format!(
            "{} is hidden or outside the project. Move it beside the prompt",
            path.display()
        )));
    }
    let text = tree.read(path, files::MAX_PROMPT_MIB).map_err(|error| refuse(error.to_string()))?;
    refuse_long_tags(&text).map(|()| Some(text))
}

fn innermost(error: &minijinja::Error) -> &minijinja::Error {
    std::error::Error::source(error)
        .and_then(|source| source.downcast_ref())
        .map_or(error, innermost)
}

fn place(error: &minijinja::Error) -> String {
    format!("{}:{}", error.name().unwrap_or("the prompt"), error.line().unwrap_or(1))
}

pub(super) fn problem(error: &minijinja::Error) -> String {
    let fix = match error.kind() {
        ErrorKind::SyntaxError => ". Put literal braces between {% raw %} and {% endraw %}",
        ErrorKind::OutOfFuel => ". Shorten the template's loops",
        _ => "",
    };
    format!(
        "{}{}{fix}",
        error.kind(),
        error.detail().map(|detail| format!(": {detail}")).unwrap_or_default()
    )
}

/// A case's fields, noting which were asked for.
#[derive(Debug)]
struct Variables {
    case: Case,
    asked: Mutex<Vec<String>>,
}

impl Object for Variables {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        // promptfoo's variables keep their letter case, and two may differ only in that.
        let spelt = self.case.fields.keys().filter(|field| field.eq_ignore_ascii_case(name));
        let name = spelt
            .max_by_key(|field| *field == name)
            .cloned()
            .unwrap_or_else(|| name.to_lowercase());
        let value = self.case.variable(&name).map(|field| match field {
            Field::Text(text) => Value::from(text.clone()),
            Field::Json(json) => match field.value() {
                // `1.10` must not be printed as `1.1`.
                serde_json::Value::Number(number) if number.to_string() != *json => {
                    Value::from(json.as_str())
                }
                value => Value::from(Serde(value)),
            },
        });
        let mut asked = self.asked.lock().expect("no holder panics");
        asked.retain(|earlier| *earlier != name);
        asked.push(name);
        value
    }
}

struct Capped(Vec<u8>);

impl io::Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_RENDERED_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
