//! `cargo bench`: times the real binary against a scripted server. `docs/performance.md` says more.

mod features;
mod server;
mod site;
mod targets;

use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

fn has_peer(name: &str) -> bool {
    which::which(name).is_ok()
}

fn row(work: &str, figures: impl std::fmt::Display) {
    println!("{work:<58} {figures}");
}

fn main() {
    // promptfoo reports home whatever it is told, so the peers get nothing but loopback.
    if ["promptfoo", "inspect"].into_iter().any(has_peer)
        && env::var_os("PCR_BENCH_ISOLATED").is_none()
    {
        let mut isolated = Command::new("unshare");
        isolated
            .args(["-rn", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"])
            .args(env::args());
        panic!("cannot start `unshare`: {}", isolated.env("PCR_BENCH_ISOLATED", "1").exec());
    }
    let url = &server::start(Vec::new());
    let cpp = || match env::var("HUMANEVALFIX_CPP") {
        Ok(file) => targets::cpp(&file),
        Err(_) => row("C++ programs", "not run: HUMANEVALFIX_CPP is not set"),
    };
    let parts: [(&str, &dyn Fn()); 11] = [
        ("cpp", &cpp),
        ("text", &|| targets::text(url)),
        ("waiting", &|| targets::waiting(url)),
        ("stored", &targets::stored),
        ("growth", &|| targets::growth(url)),
        ("languages", &features::languages),
        ("scripts", &|| features::scripts(url)),
        ("formats", &|| features::formats(url)),
        ("diagnosis", &|| features::diagnosis(url)),
        ("gates", &|| features::gates(url)),
        ("store", &|| features::store(url)),
    ];
    let wanted: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (_, part) in
        parts.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        part();
    }
}
