//! Reads and writes the user's files.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Component, Path, PathBuf};

use pcr_core::text::line_of;

use crate::{Error, Result};

pub const MAX_CONFIG_MIB: u64 = 4;
pub const MAX_PROMPT_MIB: u64 = 16;
pub const MAX_CASES_MIB: u64 = 512;

pub fn bytes(path: &Path, max_mib: u64) -> Result<Vec<u8>> {
    let unreadable = |error| {
        Error::at(path.display(), format!("cannot read the file: {error}. Check the path."))
    };
    let (file, mut bytes) = (File::open(path).map_err(unreadable)?, Vec::new());
    if file.metadata().map_err(unreadable)?.len() > max_mib << 20 {
        return Err(too_large(path, max_mib));
    }
    // A pipe has no length.
    file.take((max_mib << 20) + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    within_limit(path, bytes, max_mib)
}

pub fn within_limit(path: &Path, bytes: Vec<u8>, max_mib: u64) -> Result<Vec<u8>> {
    if bytes.len() as u64 > max_mib << 20 { Err(too_large(path, max_mib)) } else { Ok(bytes) }
}

fn too_large(path: &Path, max_mib: u64) -> Error {
    Error::at(path.display(), format!("the file is over the limit of {max_mib} MiB. Split it."))
}

/// A byte-order mark and CRLF or CR line ends say how a file was saved, not what it holds.
pub fn decode(path: &Path, bytes: Vec<u8>) -> Result<String> {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
    if damaged {
        let line = line_of(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        return Err(Error::at(
            format!("{}:{line}", path.display()),
            "this is not UTF-8 text. Save the file as UTF-8.",
        ));
    }
    let text = text.replace("\r\n", "\n");
    Ok(if text.contains('\n') { text } else { text.replace('\r', "\n") })
}

/// A file's bytes after a change to its text, with the byte-order mark and line ends that it had.
pub fn edited(
    path: &Path,
    current: &[u8],
    change: impl FnOnce(&str) -> Result<String>,
) -> Result<Vec<u8>> {
    if str::from_utf8(current).is_err() {
        return Err(Error::at(path.display(), "pcr edits only UTF-8 files. Save it as UTF-8."));
    }
    let mark = if current.starts_with("\u{feff}".as_bytes()) { "\u{feff}" } else { "" };
    Ok(with_line_ends_of(
        format!("{mark}{}", change(&decode(path, current.into())?)?).into(),
        current,
    ))
}

pub fn with_line_ends_of(content: Vec<u8>, current: &[u8]) -> Vec<u8> {
    let has_crlf = |bytes: &[u8]| bytes.windows(2).any(|pair| pair == b"\r\n");
    if has_crlf(current) && !has_crlf(&content) {
        content.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])
    } else {
        content
    }
}

/// Replaces a file all at once, keeping its mode and any link to it.
pub fn write(path: &Path, content: &[u8]) -> Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| absolute(path));
    let replace = || {
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mode = fs::metadata(&path)
            .map_or(std::os::unix::fs::PermissionsExt::from_mode(0o666), |file| file.permissions());
        let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
        file.write_all(content)?;
        file.persist(&path).map(drop).map_err(std::io::Error::from)
    };
    replace()
        .map_err(|error| Error::Environment(format!("cannot write {}: {error}", path.display())))
}

pub fn has_ending(file: &Path, endings: &[&str]) -> bool {
    endings
        .iter()
        .any(|ending| file.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)))
}

/// Resolves `..` by the names alone, as the file may exist only in a commit.
pub fn absolute(path: &Path) -> PathBuf {
    let mut whole = std::env::current_dir().unwrap_or_default();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = whole.pop(),
            Component::CurDir => {}
            other => whole.push(other),
        }
    }
    whole
}
