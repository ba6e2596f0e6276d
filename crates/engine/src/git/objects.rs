//! Reads objects through one `git cat-file` process, as starting one for each would take longer
//! than all the rest of `pcr verify`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use super::{Repo, cannot_run};
use crate::Result;

pub struct Object {
    pub id: String,
    pub is_blob: bool,
    /// Cut one byte past the limit.
    pub content: Vec<u8>,
}

pub struct Reader {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Repo {
    pub(super) fn object(&self, name: &[u8], max_bytes: u64) -> Result<Option<Object>> {
        if name.contains(&b'\n') {
            return Ok(None);
        }
        let mut reader = self.objects.lock().expect("no holder panics");
        if reader.is_none() {
            let mut command = self.command();
            command
                .args(["cat-file", "--batch", "--follow-symlinks"])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped());
            let mut child = command.stderr(Stdio::null()).spawn().map_err(cannot_run)?;
            *reader =
                child.stdout.take().map(|stdout| Reader { child, answers: BufReader::new(stdout) });
        }
        let answer = reader.as_mut().expect("started above").ask(name, max_bytes);
        answer.inspect_err(|_| *reader = None).map_err(cannot_run)
    }
}

impl Reader {
    fn ask(&mut self, name: &[u8], max_bytes: u64) -> io::Result<Option<Object>> {
        self.child.stdin.as_mut().expect("piped").write_all(&[name, b"\n"].concat())?;
        let mut header = Vec::new();
        if self.answers.read_until(b'\n', &mut header)? == 0 {
            return Err(io::Error::other(format!(
                "it could not read {}",
                String::from_utf8_lossy(name)
            )));
        }
        let header = String::from_utf8_lossy(&header);
        let words: Vec<_> = header.split_whitespace().collect();
        // `missing` has no size. A link that leads nowhere has a size and no id.
        let Some(size) = words.last().and_then(|size| size.parse::<u64>().ok()) else {
            return Ok(None);
        };
        let (mut body, mut content) = ((&mut self.answers).take(size + 1), Vec::new());
        (&mut body).take(size.min(max_bytes.saturating_add(1))).read_to_end(&mut content)?;
        io::copy(&mut body, &mut io::sink())?;
        Ok((words.len() == 3).then(|| Object {
            id: words[0].to_owned(),
            is_blob: words[1] == "blob",
            content,
        }))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}
