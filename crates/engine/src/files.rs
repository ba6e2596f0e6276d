//! Reads the user's text files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use pcr_core::text::line_of;

use crate::{Error, Result};

pub const MAX_CONFIG_MIB: u64 = 4;
pub const MAX_PROMPT_MIB: u64 = 16;
pub const MAX_CASES_MIB: u64 = 512;

pub fn read(path: &Path, max_mib: u64) -> Result<String> {
    let mut bytes = Vec::new();
    let too_large = || {
        Error::at(path.display(), format!("the file is over the limit of {max_mib} MiB. Split it."))
    };
    let unreadable = |error| {
        Error::at(path.display(), format!("cannot read the file: {error}. Check the path."))
    };
    let file = File::open(path).map_err(unreadable)?;
    if file.metadata().map_err(unreadable)?.len() > max_mib << 20 {
        return Err(too_large());
    }
    // A pipe has no length.
    if file.take((max_mib << 20) + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64
        > max_mib << 20
    {
        return Err(too_large());
    }
    decode(path, &bytes)
}

/// A byte-order mark and CRLF line ends say how a file was saved, not what it holds.
pub fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    if damaged {
        let line = line_of(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        return Err(Error::at(
            format!("{}:{line}", path.display()),
            "this is not UTF-8 text. Save the file as UTF-8.",
        ));
    }
    Ok(text.replace("\r\n", "\n"))
}
