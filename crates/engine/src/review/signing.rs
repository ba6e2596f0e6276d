//! SSH signatures on approvals, through `ssh-keygen`, which works with agents and hardware keys.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use pcr_core::change::Approval;

use crate::config::Config;
use crate::git::{Repo, Tree};
use crate::{Error, Result, files};

/// Keeps a signature made for another purpose from counting as an approval.
const NAMESPACE: &str = "pcr-approval";
const DEFAULT_SIGNERS: &str = ".pcr/allowed_signers";

/// The allowed-signers file of one version, if it has one.
pub fn signers(config: &Config, tree: &Tree) -> Result<Option<String>> {
    let path = config.folder.join(config.review.signers.as_deref().unwrap_or(DEFAULT_SIGNERS));
    (config.review.signers.is_some() || tree.has(&path))
        .then(|| tree.read(&path, files::MAX_CONFIG_MIB))
        .transpose()
}

/// `key` is the user's choice. Else it is git's `user.signingkey`: a path, or a public key whose
/// private half an agent holds.
pub fn sign(repo: &Repo, approval: &Approval, key: Option<&Path>) -> Result<String> {
    let configured = repo.text(&["config", "--type=path", "user.signingkey"]).unwrap_or_default();
    let literal = configured
        .strip_prefix("key::")
        .or(Some(configured.as_str()).filter(|key| key.starts_with("ssh-")));
    let key = match (key, literal) {
        (Some(key), _) => files::absolute(key),
        (None, Some(_)) => PathBuf::from("key"),
        (None, None) if !configured.is_empty() => repo.root.join(&configured),
        (None, None) => {
            let fix = "Pass `--key ~/.ssh/id_ed25519`, or set `git config user.signingkey`.";
            return Err(Error::Input(format!(
                "the base branch lists allowed signers, so an approval must be signed. {fix}"
            )));
        }
    };
    let arguments = ["-Y".as_ref(), "sign".as_ref(), "-f".as_ref(), key.as_os_str()];
    let output = ssh_keygen(&arguments, approval, &[("key", literal.unwrap_or_default())])?;
    if !output.status.success() {
        return Err(Error::Input(format!(
            "ssh-keygen could not sign: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The fingerprint of the key that signed the approval, if `signers` allows it for that person.
pub fn signer(approval: &Approval, signers: &str) -> Result<Option<String>> {
    let Some(signature) = &approval.signature else { return Ok(None) };
    let arguments =
        ["-Y", "verify", "-f", "signers", "-s", "signature", "-I", &approval.by].map(AsRef::as_ref);
    let output =
        ssh_keygen(&arguments, approval, &[("signers", signers), ("signature", signature)])?;
    let key =
        String::from_utf8_lossy(&output.stdout).split_whitespace().next_back().map(str::to_owned);
    Ok(key.filter(|_| output.status.success()))
}

fn ssh_keygen(
    arguments: &[&std::ffi::OsStr],
    approval: &Approval,
    inputs: &[(&str, &str)],
) -> Result<Output> {
    let run = || {
        let folder = tempfile::tempdir()?;
        for (name, content) in inputs.iter().chain(&[("text", approval.signed_text().as_str())]) {
            fs::write(folder.path().join(name), content)?;
        }
        let text = fs::File::open(folder.path().join("text"))?;
        Command::new("ssh-keygen")
            .args(arguments)
            .args(["-n", NAMESPACE])
            .current_dir(&folder)
            .stdin(text)
            .output()
    };
    run().map_err(|error| {
        Error::Environment(format!("cannot run ssh-keygen: {error}. Install OpenSSH 8.1 or later."))
    })
}
