//! `pcr init`: a first `pcr.toml`, from what the repository and the environment hold.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use pcr_core::placeholder;
use serde_json::{Value, json};

use crate::config::{self, PromptTable};
use crate::data::Format;
use crate::git::{Repo, Tree};
use crate::prompt::Source;
use crate::{Error, Options, Result, cases, files};

const MAX_PROMPTS: usize = 20;
const MAX_SEARCHED_MIB: u64 = 1;
const TEXT_ENDINGS: [&str; 8] = ["txt", "md", "prompt", "j2", "jinja", "jinja2", "tmpl", "tpl"];
const PROMPT_KEYS: [&str; 4] = ["prompt", "system", "instruction", "template"];

/// Each key, with a model of its provider's.
const PROVIDERS: [(&str, &str); 5] = [
    ("OPENAI_API_KEY", "openai:gpt-6-luna"),
    ("ANTHROPIC_API_KEY", "anthropic:claude-sonnet-4-6"),
    ("GOOGLE_API_KEY", "gemini:gemini-3.6-flash"),
    ("GEMINI_API_KEY", "gemini:gemini-3.6-flash"),
    ("OPENROUTER_API_KEY", "openrouter:openrouter/auto"),
];

/// Writes the config, and a starter suite for each prompt that has none. Returns what it did.
pub fn init(solo: bool, options: &Options) -> Result<Vec<String>> {
    let path = Path::new(config::FILE_NAME);
    if path.exists() {
        return Err(Error::at(
            path.display(),
            "the file is already there. Edit it, or delete it first.",
        ));
    }
    let candidates = candidate_files()?;
    let (mut report, mut prompts) = (Vec::new(), find_prompts(&candidates));
    if prompts.is_empty()
        && Repo::around(Path::new("."))
            .is_some_and(|repo| repo.root != files::absolute(Path::new("")))
    {
        report.push("Only this folder was searched. For the whole repository, run `pcr init` at its root instead.".into());
    }
    if prompts.is_empty() && !Path::new("prompts/system.txt").exists() {
        files::write("prompts/system.txt".as_ref(), b"You are a helpful assistant.\n")?;
        report.push("Found no prompt, so wrote prompts/system.txt as a start.".into());
        prompts.push(("prompts/system.txt".into(), None));
    }
    let is_suite = |file: &&PathBuf| {
        let entry = PromptTable { cases: file.to_path_buf(), ..PromptTable::default() };
        files::has_ending(file, &cases::ENDINGS)
            && files::bytes(file, 64).is_ok()
            && cases::load(&Tree::Disk, &entry).is_ok()
    };
    let suites: Vec<_> = candidates.iter().filter(is_suite).collect();

    let (mut text, mut names) = (model_table(options, &mut report), BTreeSet::new());
    for (file, key) in &prompts {
        let stem = file
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .split('.')
            .next()
            .unwrap_or_default()
            .to_lowercase();
        let stem =
            key.as_ref().map_or(stem.clone(), |key| format!("{stem}-{}", key.replace('.', "-")));
        let name = (1..)
            .map(|n| if n == 1 { stem.clone() } else { format!("{stem}-{n}") })
            .find(|name| names.insert(name.clone()))
            .unwrap_or_default();
        let named =
            suites.iter().find(|suite| suite.to_string_lossy().to_lowercase().contains(&stem));
        let cases =
            match named.or(suites.first().filter(|_| suites.len() == 1 || prompts.len() == 1)) {
                Some(suite) => suite.to_path_buf(),
                None => starter_suite(&name, file, key.as_deref(), &mut report)?,
            };
        let _ = write!(text, "\n[[prompt]]\nname = {}\nfile = {}\n", json!(name), json!(file));
        text.extend(key.as_ref().map(|key| format!("key = {}\n", json!(key))));
        let _ = writeln!(text, "cases = {}", json!(cases));
        report.push(format!(
            "Listed {} as `{name}`, with the cases in {}.",
            file.display(),
            cases.display()
        ));
    }
    let _ = write!(
        text,
        "\n# A change to the reply's format must also build in your project, if the prompt has code cases.\n\
         # [prompt.build]\n# command = \"cmake -B build && cmake --build build && ctest --test-dir build\"\n# file = \"src/{{{{ id }}}}.cpp\"\n\n\
         [review]\n# With solo = true, a sole maintainer's own approval is enough at every risk.\nsolo = {solo}\n"
    );
    files::write(path, text.as_bytes())?;
    report.push(
        "Wrote pcr.toml. Check it, try `pcr run`, commit it, then run `pcr hook install`.".into(),
    );
    Ok(report)
}

/// The files under this folder that git does not ignore. Without git, those of two levels.
fn candidate_files() -> Result<Vec<PathBuf>> {
    let here = files::absolute(Path::new(""));
    let mut found: Vec<PathBuf> = match Repo::around(&here) {
        Some(repo) => {
            let listed =
                repo.text(&["ls-files", "--cached", "--others", "--exclude-standard", "-z"])?;
            listed.split('\0').map(|path| repo.root.join(path)).collect()
        }
        None => {
            let children = |folder: &Path| {
                folder
                    .read_dir()
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.path())
                    .collect::<Vec<_>>()
            };
            children(&here)
                .into_iter()
                .flat_map(|path| children(&path).into_iter().chain([path]))
                .collect()
        }
    };
    found = found
        .iter()
        .filter(|path| path.is_file())
        .filter_map(|path| Some(path.strip_prefix(&here).ok()?.to_owned()))
        .collect();
    found.retain(|path| {
        path.to_str().is_some()
            && !path
                .iter()
                .any(|part| part == "node_modules" || part.to_string_lossy().starts_with('.'))
    });
    found.sort();
    Ok(found)
}

fn find_prompts(candidates: &[PathBuf]) -> Vec<(PathBuf, Option<String>)> {
    let mut prompts = Vec::new();
    for file in candidates {
        let name = file.to_string_lossy().to_lowercase();
        let is_named =
            ["prompt", "system.", "instructions."].iter().any(|word| name.contains(word))
                && !name.contains("readme");
        if files::has_ending(file, &TEXT_ENDINGS) && (is_named || name.ends_with("agents.md")) {
            prompts.push((file.clone(), None));
        } else if let Some(value) = Format::of(file)
            .and_then(|format| format.parse(&Tree::Disk.read(file, MAX_SEARCHED_MIB).ok()?).ok())
        {
            let is_chat = value.get("messages").unwrap_or(&value)[0].get("role").is_some();
            let keys = if is_chat && is_named {
                // Beside the messages, the file may have settings that are not the prompt.
                vec![Source::read(&Tree::Disk, file, None).err().map(|_| "messages".into())]
            } else {
                prompt_keys(&value, "").into_iter().map(Some).collect()
            };
            prompts.extend(keys.into_iter().map(|key| (file.clone(), key)));
        }
    }
    prompts.truncate(MAX_PROMPTS);
    prompts
}

/// The keys that are named like a prompt and hold a few words.
fn prompt_keys(value: &Value, path: &str) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten();
    let keys = fields.flat_map(|(name, value)| match value.as_str() {
        Some(text)
            if text.split_whitespace().count() > 3
                && PROMPT_KEYS.iter().any(|key| name.to_lowercase().contains(key)) =>
        {
            vec![format!("{path}{name}")]
        }
        _ => prompt_keys(value, &format!("{path}{name}.")),
    });
    keys.collect()
}

fn starter_suite(
    name: &str,
    file: &Path,
    key: Option<&str>,
    report: &mut Vec<String>,
) -> Result<PathBuf> {
    let path = PathBuf::from(format!("cases/{name}.json"));
    if !path.exists() {
        let mut case = json!({"id": "starter", "input": "Hello."});
        for (_, text) in Source::read(&Tree::Disk, file, key)?.parts {
            placeholder::find(&text)
                .into_iter()
                .filter(|found| found.name != "id")
                .for_each(|found| case[found.name] = "An example.".into());
        }
        case["description"] =
            "Replace this with real inputs and checks. It only tests that a reply comes.".into();
        case["assert"] = json!([{"type": "regex", "value": "\\S"}]);
        files::write(&path, format!("{:#}\n", json!([case])).as_bytes())?;
        report.push(format!(
            "Wrote {} with one starter case. It guards nothing until you add your own.",
            path.display()
        ));
    }
    Ok(path)
}

fn model_table(options: &Options, report: &mut Vec<String>) -> String {
    let is_set = |variable: &str| std::env::var_os(variable).is_some_and(|value| !value.is_empty());
    let found = PROVIDERS
        .iter()
        .find(|(variable, ..)| is_set(variable))
        .filter(|_| options.model.is_none());
    let local = (options.model.is_none() && !is_set("OPENAI_BASE_URL"))
        .then_some("http://127.0.0.1:8080/v1");
    let url = options.base_url.as_deref().or(local.filter(|_| found.is_none()));
    let name =
        options.model.as_deref().unwrap_or(found.map_or("openai:local-model", |(_, name)| name));
    report.push(match (found, &options.model) {
        (Some((variable, ..)), _) => format!("Found {variable}, and chose {name}. Change it to the model that you ship."),
        (None, Some(_)) => format!("The model is {name}."),
        (None, None) => "Found no key, so the model is a local server. Change `[model]` to the one that you ship.".into(),
    });
    let mut text = format!(
        "# Settings for pcr. Keys come from the environment, never from this file.\n\n[model]\n# PROVIDER:NAME, or command:PROGRAM.\nname = {}\n",
        json!(name)
    );
    text.extend(url.map(|url| format!("base_url = {}\n", json!(url))));
    text + "# Only settings that you give are sent. Use those that you ship.\n# temperature = 0.7\n# max_tokens = 1024\n"
}
