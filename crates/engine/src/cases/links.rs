//! The files that cases point to with `file://`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcr_core::assertion::Script;
use serde_json::Value;
use serde_json::value::RawValue;

use super::json;
use crate::data::{self, Format};
use crate::files;
use crate::git::Tree;

const SCRIPTS: [&str; 5] = ["py", "js", "cjs", "mjs", "ts"];

const MAX_STEPS: usize = 8;

pub struct Links<'a> {
    pub tree: &'a Tree,
    /// Where paths start.
    pub folder: PathBuf,
    /// Many cases may point to one file.
    read: RefCell<HashMap<PathBuf, Arc<str>>>,
}

/// The path in a link. A sentence that starts with one, or an address on this machine, is text.
pub fn target(text: &str) -> Option<&str> {
    let path = text.strip_prefix("file://")?.trim_end();
    let is_sentence = path.contains(' ')
        && path.rsplit(' ').next().is_some_and(|last| !last.trim_end_matches('.').contains('.'));
    (!path.is_empty() && !path.contains('\n') && !is_sentence && !path.starts_with('/'))
        .then_some(path)
}

/// A script's path and the function after its colon.
pub fn script_target(path: &str) -> Option<(&str, Option<&str>)> {
    let named = path.rsplit_once(':').map(|(file, function)| (file, Some(function)));
    named
        .into_iter()
        .chain([(path, None)])
        .find(|(file, _)| files::has_ending(file.as_ref(), &SCRIPTS))
}

impl<'a> Links<'a> {
    pub fn beside(tree: &'a Tree, file: &Path) -> Self {
        Self { tree, folder: file.parent().unwrap_or(file).to_owned(), read: RefCell::default() }
    }

    pub fn has(&self, path: &str) -> bool {
        self.tree.has(&self.folder.join(path))
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.read.borrow().keys().cloned().collect()
    }

    /// An edit under review must not be able to send the reviewer's other files to a model.
    pub fn open(&self, path: &Path) -> Result<PathBuf, String> {
        let [real, folder] = [path, &self.folder.join(".")].map(|path| self.tree.real(path));
        let shared = real.iter().zip(&folder).take_while(|(a, b)| a == b).count();
        let is_hidden =
            real.iter().skip(shared).any(|part| part.to_string_lossy().starts_with('.'));
        let repository = folder.ancestors().find(|root| root.join(".git").exists());
        if is_hidden || repository.is_some_and(|root| !real.starts_with(root)) {
            return Err(format!(
                "{} is hidden or outside the repository. Move it beside the cases.",
                path.display()
            ));
        }
        Ok(path.to_owned())
    }

    pub fn text(&self, path: &str) -> Result<Arc<str>, String> {
        self.load(self.folder.join(path), |path| self.open(path).map(drop))
    }

    /// A tool's settings may be hidden, as long as they hold no keys.
    pub fn dotfile(&self, path: &str) -> Result<Arc<str>, String> {
        let is_settings = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            !name.starts_with(".env")
                && !path.is_symlink()
                && self.open(&path.with_file_name(".")).is_ok()
        };
        self.load(self.folder.join(path), |path| {
            if is_settings(path) { Ok(()) } else { self.open(path).map(drop) }
        })
    }

    fn load(
        &self,
        path: PathBuf,
        allow: impl Fn(&Path) -> Result<(), String>,
    ) -> Result<Arc<str>, String> {
        if let Some(text) = self.read.borrow().get(&path) {
            return Ok(text.clone());
        }
        allow(&path)?;
        let text =
            self.tree.read(&path, files::MAX_PROMPT_MIB).map_err(|error| error.to_string())?;
        Ok(self.read.borrow_mut().entry(path).or_insert(text.into()).clone())
    }

    /// What `text` links to, or else itself.
    pub fn follow(&self, text: Arc<str>) -> Result<Arc<str>, String> {
        match target(&text) {
            Some(path) => self.text(path),
            None => Ok(text),
        }
    }

    /// The content of the JSON or YAML file that `text` links to, if it does.
    pub fn data(&self, text: &str) -> Result<Option<Value>, String> {
        let Some((path, format)) =
            target(text).and_then(|path| Some((path, Format::of(path.as_ref())?)))
        else {
            return Ok(None);
        };
        let parsed = format.parse(&self.text(path)?);
        parsed.map(Some).map_err(|(line, problem)| format!("{path}:{line}: {problem}"))
    }

    /// An assertion's value from the file that it links to, if it does.
    pub fn value(&self, value: &RawValue) -> Result<Option<Box<RawValue>>, String> {
        if !value.get().contains("\"file:") {
            return Ok(None);
        }
        let linked = |item: &RawValue| {
            let text: String = serde_json::from_str(item.get()).unwrap_or_default();
            Ok(self.content(&text)?.map_or(item.to_owned(), |content| json::raw(&content)))
        };
        if !value.get().starts_with('[') {
            return linked(value).map(Some);
        }
        let items =
            json::list(value).into_iter().map(linked).collect::<Result<Vec<_>, String>>()?;
        Ok(Some(serde_json::value::to_raw_value(&items).expect("JSON serialises")))
    }

    /// The data or the trimmed text of the file that `text` links to, if it does.
    fn content(&self, text: &str) -> Result<Option<Value>, String> {
        let Some(path) = target(text) else { return Ok(None) };
        if script_target(path).is_some() {
            return Err(format!(
                "a value that {path} computes is not supported. Write it out, or save it in a file."
            ));
        }
        let plain = || self.text(path).map(|text| text.trim().into());
        self.data(text)?.map_or_else(plain, Ok).map(Some)
    }

    /// Puts the content of each linked file in place, but for scripts. Linked data may link in turn.
    pub fn inline(&self, value: &mut Value) -> Result<(), String> {
        for _ in 0..MAX_STEPS {
            let mut links = data::leaves(value);
            links.retain(|leaf| {
                leaf.as_str().and_then(target).is_some_and(|path| script_target(path).is_none())
            });
            if links.is_empty() {
                return Ok(());
            }
            for link in links {
                *link = self.content(&data::as_text(link))?.unwrap_or_default();
            }
        }
        Err(format!("links lead on through {MAX_STEPS} files or more. Shorten the chain."))
    }

    /// Code as it stands, or a link to a file and perhaps a function in it.
    pub fn script(&self, code: &str, is_python: bool) -> Result<Arc<Script>, String> {
        let Some(path) = code.trim().strip_prefix("file://") else {
            return Ok(Script { is_python, code: code.into(), file: None, function: None }.into());
        };
        let (file, function) = script_target(path).ok_or_else(|| {
            format!("{path} is not a Python or JavaScript file. Correct the link.")
        })?;
        Ok(Arc::new(Script {
            is_python: files::has_ending(file.as_ref(), &["py"]),
            code: self.text(file)?,
            file: Some(files::absolute(&self.folder.join(file))),
            function: function.map(Into::into),
        }))
    }
}
