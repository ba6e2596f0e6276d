//! `--record` and `--replay`: replies as JSON Lines, which can be committed, joined and read.

use std::collections::{HashMap, HashSet};
use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use pcr_core::digest::Digest;
use pcr_core::outcome::Outcome;
use pcr_core::reply::Reply;
use pcr_core::request::Settings;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::shard::Seal;
use crate::{Error, Result};

const FORMAT_VERSION: u32 = 1;
const MAX_LINE_BYTES: u64 = 256 << 20;

/// A model as a recording knows it. The address is left out: a replay has no server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub model: String,
    #[serde(default, skip_serializing_if = "Settings::is_empty")]
    pub settings: Settings,
}

impl Label {
    pub fn digest(&self) -> Digest {
        Digest::of([self.to_string()])
    }
}

impl std::fmt::Display for Label {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.model)?;
        self.settings.iter().try_for_each(|(name, value)| write!(f, ", {name} = {value}"))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Line {
    version: u32,
    #[serde(flatten)]
    label: Label,
    /// For the reader only.
    case: String,
    /// Of the messages.
    request: Digest,
    sample: u32,
    reply: Reply,
}

/// What a shard records beside its replies.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Note {
    Outcome(Digest, Outcome),
    Shard(Seal),
}

#[derive(Serialize, Deserialize)]
struct NoteLine {
    version: u32,
    note: Note,
}

type Key = (Digest, Digest, u32);

impl Line {
    pub fn new(label: &Label, case: &str, request: Digest, sample: u32, reply: &Reply) -> Self {
        Self {
            version: FORMAT_VERSION,
            label: label.clone(),
            case: case.into(),
            request,
            sample,
            reply: reply.clone(),
        }
    }

    /// The lines of `recording` that answer none of `requests`.
    pub fn without(recording: &[u8], requests: &HashSet<Digest>) -> Vec<u8> {
        let lines = recording.split_inclusive(|&byte| byte == b'\n');
        lines
            .filter(|line| parse(line).is_ok_and(|line| !requests.contains(&line.request)))
            .flatten()
            .copied()
            .collect()
    }

    fn key(&self) -> Key {
        (self.label.digest(), self.request, self.sample)
    }

    fn content(&self) -> Digest {
        Digest::of([serde_json::to_string(&self.reply).expect("a reply serialises")])
    }
}

/// Gives each reply's line with its offset and length, and returns the notes.
fn scan(path: &Path, file: &File, mut visit: impl FnMut(Line, u64, usize)) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    let (mut reader, mut bytes, mut offset) = (BufReader::new(file), Vec::new(), 0);
    for number in 1.. {
        bytes.clear();
        let read = std::io::Read::take(&mut reader, MAX_LINE_BYTES).read_until(b'\n', &mut bytes);
        let length = read.map_err(|error| unreadable(path, error))?;
        if length == 0 {
            break;
        }
        match parse(&bytes) {
            Ok(line) => visit(line, offset, length),
            Err(_) if bytes.trim_ascii().is_empty() => {}
            Err(_)
                if let Ok(NoteLine { version: FORMAT_VERSION, note }) =
                    serde_json::from_slice(&bytes) =>
            {
                notes.push(note)
            }
            // The run that wrote it was killed.
            Err(_)
                if bytes.starts_with(b"{\"version\"")
                    && serde_json::from_slice::<IgnoredAny>(&bytes)
                        .is_err_and(|error| error.is_eof() || bytes.ends_with(b"\n")) => {}
            Err(problem) => return Err(Error::at(format!("{}:{number}", path.display()), problem)),
        }
        offset += length as u64;
    }
    Ok(notes)
}

fn parse(bytes: &[u8]) -> Result<Line, &'static str> {
    let text = encoding_rs::UTF_8.decode_with_bom_removal(bytes).0;
    match serde_json::from_str::<Line>(&text) {
        Ok(line) if line.version == FORMAT_VERSION => Ok(line),
        _ if serde_json::from_str(&text).is_ok_and(|json: serde_json::Value| {
            json["version"].as_u64() > Some(FORMAT_VERSION.into())
        }) =>
        {
            Err("this line was recorded by a newer pcr. Upgrade pcr.")
        }
        _ => Err("this is not a line that `--record` wrote. Remove it, or name another file."),
    }
}

fn unreadable(path: &Path, error: std::io::Error) -> Error {
    Error::at(path.display(), format!("cannot open the recording: {error}. Check the path."))
}

#[derive(Clone, Copy)]
struct Place {
    file: usize,
    offset: u64,
    length: usize,
    /// Of the model and the version that it served.
    version: Digest,
}

/// Holds only where each reply is, so memory does not grow with their size.
#[derive(Default)]
pub struct Replay {
    files: Vec<(PathBuf, File)>,
    places: HashMap<Key, Place>,
    /// Of each served version, its first line and its last.
    spans: HashMap<Digest, [(usize, u64); 2]>,
    /// Each version of which a line was replaced, with the version that did it.
    replaced: HashSet<[Digest; 2]>,
    labels: Vec<Label>,
    outcomes: HashMap<Digest, Outcome>,
    pub seals: Vec<Seal>,
}

impl Replay {
    /// Of two lines for one sample, the later stands.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let mut replay = Self::default();
        let mut unopened = None;
        for path in paths {
            let file = match File::open(path) {
                Ok(file) => file,
                Err(error) => {
                    unopened.get_or_insert(unreadable(path, error));
                    continue;
                }
            };
            let n = replay.files.len();
            let notes = scan(path, &file, |line, offset, length| {
                let key = line.key();
                let version = Digest::of([
                    key.0.as_ref(),
                    line.reply.served.as_deref().unwrap_or_default().as_bytes(),
                ]);
                let earlier = replay.places.insert(key, Place { file: n, offset, length, version });
                replay.replaced.extend(earlier.map(|earlier| [earlier.version, version]));
                replay.spans.entry(version).or_insert([(n, offset); 2])[1] = (n, offset);
                if !replay.labels.contains(&line.label) {
                    replay.labels.push(line.label);
                }
            })?;
            // A file that is recorded to again keeps its earlier jobs.
            let last = notes
                .iter()
                .rev()
                .find_map(|note| if let Note::Shard(seal) = note { Some(*seal) } else { None });
            for note in notes {
                match note {
                    Note::Outcome(key, outcome) => _ = replay.outcomes.insert(key, outcome),
                    Note::Shard(seal) if last.is_some_and(|last| seal.goes_with(&last)) => {
                        replay.seals.push(seal)
                    }
                    Note::Shard(_) => {}
                }
            }
            replay.files.push((path.clone(), file));
        }
        // Among shards, a file that is not there is a shard that is missing.
        match unopened {
            Some(error) if replay.seals.is_empty() => Err(error),
            _ => Ok(replay),
        }
    }

    /// What is left of an earlier version would be compared with the later one. Versions that were
    /// served side by side are left alone.
    pub fn without_superseded(mut self) -> Self {
        let followed =
            self.replaced.iter().filter(|[old, new]| self.spans[old][1] < self.spans[new][0]);
        let old: HashSet<_> = followed.map(|[old, _]| old).collect();
        self.places.retain(|_, place| !old.contains(&place.version));
        self
    }

    /// The model that the user named, or else the only one recorded.
    pub fn label(&self, named: Option<Label>) -> Result<Label> {
        let problem = match (named, self.labels.as_slice()) {
            (Some(label), labels) if labels.contains(&label) => return Ok(label),
            (None, [label]) => return Ok(label.clone()),
            (Some(label), _) if !self.seals.is_empty() => return Ok(label),
            (_, []) => "it holds no reply. Record again.".into(),
            (named, labels) => {
                let held: Vec<_> = labels.iter().map(|label| format!("`{label}`")).collect();
                let wanted = named.map(|label| format!(", not `{label}`")).unwrap_or_default();
                format!(
                    "it holds replies of {}{wanted}. Name a recorded model and its settings.",
                    held.join(" and ")
                )
            }
        };
        Err(match self.seals.is_empty() {
            true => Error::at(self.files[0].0.display(), problem),
            false => Error::Environment(format!("the shards' files do not go together: {problem}")),
        })
    }

    /// What a shard's toolchain made of a program, if it is this machine's too.
    pub fn outcome(&self, key: Digest) -> Option<Outcome> {
        self.outcomes.get(&key).cloned()
    }

    pub fn has(&self, label: &Label, request: Digest, sample: u32) -> bool {
        self.places.contains_key(&(label.digest(), request, sample))
    }

    pub fn reply(&self, label: &Label, request: Digest, sample: u32) -> Result<Option<Reply>> {
        let Some(&Place { file: n, offset, length, .. }) =
            self.places.get(&(label.digest(), request, sample))
        else {
            return Ok(None);
        };
        let ((path, file), mut bytes) = (&self.files[n], vec![0; length]);
        file.read_exact_at(&mut bytes, offset).map_err(|error| unreadable(path, error))?;
        parse(&bytes)
            .map(|line| Some(line.reply))
            .map_err(|problem| Error::at(path.display(), problem))
    }
}

/// Appends, so that several runs can share a file and none loses another's replies.
pub struct Recorder {
    path: PathBuf,
    file: File,
    written: HashMap<Key, Digest>,
    /// An editor may have dropped the last newline.
    line_is_open: bool,
}

impl Recorder {
    pub fn open(path: &Path) -> Result<Self> {
        let file = std::fs::create_dir_all(path.parent().unwrap_or(path))
            .and_then(|()| OpenOptions::new().read(true).append(true).create(true).open(path));
        let file = file.map_err(|error| unreadable(path, error))?;
        let (mut written, mut last) = (HashMap::new(), [b'\n']);
        scan(path, &file, |line, _, _| _ = written.insert(line.key(), line.content()))?;
        let end = file.metadata().map_err(|error| unreadable(path, error))?.len();
        file.read_at(&mut last, end.saturating_sub(1)).map_err(|error| unreadable(path, error))?;
        Ok(Self { path: path.to_owned(), file, written, line_is_open: last != [b'\n'] })
    }

    pub fn add(&mut self, line: &Line) -> Result<()> {
        let content = line.content();
        if self.written.insert(line.key(), content) == Some(content) {
            return Ok(());
        }
        self.write(line)
    }

    pub fn note(&mut self, note: Note) -> Result<()> {
        self.write(&NoteLine { version: FORMAT_VERSION, note })
    }

    fn write(&mut self, line: &impl Serialize) -> Result<()> {
        let start = if std::mem::take(&mut self.line_is_open) { "\n" } else { "" };
        let text = format!("{start}{}\n", serde_json::to_string(line).expect("a line serialises"));
        self.file.write_all(text.as_bytes()).map_err(|error| {
            Error::Environment(format!("cannot write to {}: {error}", self.path.display()))
        })
    }
}
