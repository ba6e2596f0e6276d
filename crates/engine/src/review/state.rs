//! A prompt as one version of the repository has it.

use std::path::PathBuf;
use std::rc::Rc;

use pcr_core::case::Case;
use pcr_core::change::Fingerprint;
use pcr_core::digest::Digest;

use crate::config::{Config, PromptTable};
use crate::git::{Checkout, Repo, Tree};
use crate::prompt::{Prompt, Source};
use crate::{Options, Result, cases, depends, files};

pub struct State {
    pub entry: PromptTable,
    pub config: Rc<Config>,
    pub tree: Tree,
    /// Absent for a prompt that a command prints, until that has been run.
    pub prompt: Option<Rc<Prompt>>,
    pub prompt_digest: Digest,
    pub model_digest: Digest,
    /// What the prompt and the model are read from.
    pub prompt_files: Vec<PathBuf>,
    pub model_files: Vec<PathBuf>,
    /// Spares parsing the cases where nothing changed, as most commits touch no prompt.
    suite_digest: Option<Digest>,
    pub cases: Vec<Case>,
}

impl State {
    /// It runs no command.
    pub fn load(entry: &PromptTable, config: &Rc<Config>, tree: &Tree) -> Result<Self> {
        let config = &config.for_prompt(entry);
        let (prompt, prompt_files, content) = match (&entry.command, &entry.file) {
            (None, Some(file)) => {
                let prompt = Prompt::new(
                    Source::of(entry, file, tree)?,
                    entry.template,
                    tree,
                    &config.root(),
                )?;
                prompt.find_includes(entry);
                let (files, text) = (prompt.files(), prompt.text());
                // With no braces, every way to read a prompt gives the same.
                let reading =
                    if text.contains('{') { prompt.template.to_string() } else { String::new() };
                (Some(Rc::new(prompt)), files, Digest::of([text, reading]))
            }
            (line, file) => {
                let line = line.as_deref().unwrap_or_default();
                let mut files =
                    depends::declared(line, &config.root(), &entry.depends, config, tree)?;
                files.extend(file.clone());
                let contents = depends::contents(&files, tree)?;
                (None, files, Digest::of([line, &format!("{:?} {contents}", entry.template)]))
            }
        };
        let (mut model_files, mut settings) = (Vec::new(), Vec::new());
        for (role, table) in config.tables() {
            let Some(spec) = config.seating(table).model(&Options::default())? else { continue };
            if let Some(line) = spec.provider().ok().and_then(|provider| provider.line()) {
                let patterns = table.depends.as_deref().unwrap_or_default();
                model_files.extend(depends::declared(
                    &line,
                    &config.root(),
                    patterns,
                    config,
                    tree,
                )?);
            }
            settings.push((role, spec.name, spec.base_url, spec.settings, spec.headers));
        }
        let is_own = |path: &&PathBuf| {
            prompt_files
                .iter()
                .chain([&entry.cases, &config.path])
                .any(|own| files::absolute(own) == **path)
        };
        let beside: Vec<_> = model_files.iter().filter(|path| !is_own(path)).cloned().collect();
        let model_digest = Digest::of([
            serde_json::json!(settings).to_string(),
            depends::contents(&beside, tree)?.to_string(),
        ]);
        Ok(Self {
            entry: entry.clone(),
            config: config.clone(),
            tree: tree.clone(),
            prompt,
            prompt_digest: content,
            model_digest,
            prompt_files,
            model_files: beside,
            suite_digest: cases::digest(tree, entry),
            cases: Vec::new(),
        })
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.asks_alike(other)
            && self.suite_digest.is_some()
            && self.suite_digest == other.suite_digest
    }

    pub fn asks_alike(&self, other: &Self) -> bool {
        (self.prompt_digest, self.model_digest) == (other.prompt_digest, other.model_digest)
    }

    pub fn parse_cases(&mut self) -> Result<()> {
        self.cases = cases::load(&self.tree, &self.entry)?;
        Ok(())
    }

    /// Runs the command that prints the prompt, if there is one, in a scratch checkout.
    pub fn print(&mut self, repo: &Repo, withheld: &[String]) -> Result<()> {
        if let Some(line) = &self.entry.command {
            let (checkout, root) =
                (Checkout::new(repo, &self.tree, &self.config.folder)?, self.config.root());
            let source = Source::print(line, &checkout.folder, &root, withheld)?;
            self.prompt =
                Some(Rc::new(Prompt::new(source, self.entry.template, &self.tree, &root)?));
        }
        Ok(())
    }

    /// Each case's digest, in the suite's order. A note on a case counts if the prompt may use it.
    pub fn case_digests(&self, cases: &[Case]) -> Vec<Digest> {
        let text = self
            .prompt
            .as_ref()
            .filter(|_| self.entry.command.is_none())
            .map(|prompt| prompt.text().to_lowercase());
        let braces: Vec<_> = text
            .iter()
            .flat_map(|text| text.split('{').skip(1))
            .filter_map(|rest| Some(rest.split_once('}')?.0))
            .collect();
        let is_used = |name: &str| {
            name != "reviewed"
                && (text.is_none() || braces.iter().any(|inside| inside.contains(name)))
        };
        cases.iter().map(|case| case.digest(is_used)).collect()
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let mut cases = self.case_digests(&self.cases);
        cases.sort_unstable();
        Fingerprint {
            prompt: self.prompt_digest,
            model: self.model_digest,
            suite: Digest::of(cases),
        }
    }
}
