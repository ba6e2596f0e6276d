//! A machine or a server that fails, and input past the limits.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::{Duration, Instant};

use pcr_core::digest::Digest;
use serde_json::json;

use crate::support::{Answer, GATE, Project, RUN, Server};

/// A reply follows from its request, whose seed counts the sample. `c1` regresses.
fn noisy() -> (Project, Server) {
    let server = Server::start(|call| {
        let rate = if call.system == "new" && call.user == "c1" { 10 } else { 230 };
        Answer::text(&format!(
            "{} {}",
            ["bad", "good"][usize::from(Digest::of([call.body.to_string()]).0[0] < rate)],
            "word ".repeat(400)
        ))
    });
    let project = Project::served_by(&server, "seed = 1");
    project.text_cases(12);
    (project, server)
}

fn stored(project: &Project) -> BTreeSet<(Vec<u8>, u32, String)> {
    let Ok(store) = rusqlite::Connection::open(project.path(".pcr/store/store.sqlite")) else {
        return BTreeSet::new();
    };
    assert_eq!(
        store.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(),
        "ok"
    );
    let Ok(mut query) = store.prepare("SELECT request, sample, reply FROM replies") else {
        return BTreeSet::new();
    };
    query.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_kill_at_any_moment_loses_no_stored_reply_and_changes_no_verdict() {
    let (project, _server) = noisy();
    let started = Instant::now();
    let (expected, whole) = (project.json(GATE).exits(1).cases(), started.elapsed());
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        project.ok("rm -rf .pcr r.jsonl");
        let (mut kept, command) = (BTreeSet::new(), format!("{GATE} --record r.jsonl"));
        for _ in 0..5 {
            let mut gate = project.command(&command).stdout(Stdio::null()).spawn().unwrap();
            std::thread::sleep(whole.min(Duration::from_millis(300)).mul_f64(rng.f64() * 0.6));
            gate.kill().and_then(|()| gate.wait()).unwrap();
            let now = stored(&project);
            assert!(now.is_superset(&kept));
            kept = now;
        }
        assert_eq!(project.json(&command).exits(1).cases(), expected);
        assert!(stored(&project).is_superset(&kept));
        assert_eq!(project.json(&format!("{GATE} --replay r.jsonl")).cases(), expected);
    }
}

#[test]
fn a_full_disk_is_undecided_and_the_run_resumes() {
    let (project, _server) = noisy();
    project.sh(&format!("trap '' XFSZ; ulimit -f 300; pcr {GATE}")).exits(3).says("Make room");
    let kept = stored(&project);
    project.pcr(GATE).exits(1).says("1 of 12 cases regressed");
    assert!(!kept.is_empty() && stored(&project).is_superset(&kept));
}

#[test]
fn a_store_that_cannot_be_written_or_is_damaged_inside_costs_no_call() {
    let (project, server) = noisy();
    project.pcr(GATE).exits(1);
    let (calls, mut bytes) =
        (server.count(), std::fs::read(project.path(".pcr/store/store.sqlite")).unwrap());
    // SQLite takes a file with this version to be read-only, even for root.
    bytes[18] = 3;
    project
        .write(".pcr/store/store.sqlite", &bytes)
        .pcr(&format!("{GATE} --fresh"))
        .exits(3)
        .says("PCR_STORE");
    bytes[18] = 2;
    bytes[4096..].fill(0xa5);
    project.write(".pcr/store/store.sqlite", &bytes).pcr(GATE).exits(3).says("If it is damaged");
    project.pcr("doctor").exits(1).says("[ ] store");
    assert_eq!(server.count(), calls);
}

#[test]
fn a_dribbled_reply_is_read_whole_or_timed_out() {
    let server = Server::start(|call| {
        Answer::Dribble(Duration::from_millis(if call.user == "c0" { 1 } else { 200 }))
    });
    let ran =
        Project::served_by(&server, "timeout = 3\nretries = 0").text_cases(2).json(RUN).exits(3);
    assert_eq!(ran.says("timed out").statuses(), ["passed", "error"]);
}

#[test]
fn input_past_a_limit_is_refused_within_little_memory() {
    let deep =
        |open: &str, close: &str| format!("{}{}", open.repeat(100_000), close.repeat(100_000));
    let laughs: String = (1..12)
        .map(|n| format!("  l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9)))
        .collect();
    let files = [
        ("c.json", format!(r#"{{"id": "a", "x": {}}}"#, deep("[", "]")), "c.json"),
        (
            "c.json",
            format!(
                r#"{{"id": "a", "assert": {}}}"#,
                deep(r#"{"type": "assert-set", "assert": ["#, "]}")
            ),
            "c.json",
        ),
        ("c.yaml", format!("- x: {}", deep("[", "]")), "c.yaml"),
        ("c.yaml", format!("- id: a\n  l0: &l0 [{}]\n{laughs}", "ha".repeat(50)), "c.yaml"),
        (
            "c.yaml",
            format!(
                "- id: a\n  l0: &l0 {}\n  l1: [{}]",
                "ha".repeat(500_000),
                "*l0, ".repeat(100_000)
            ),
            "c.yaml",
        ),
        ("c.toml", format!("x = {}", deep("[", "]")), "c.toml"),
        ("p.j2", format!("{{{{ {} }}}}", deep("(", ")")), "p.j2"),
        ("c.csv", format!("id,input,assert{}\na,b,c", ",x".repeat(2000)), "1000 columns"),
        ("p.j2", format!("{{{{ input{} }}}}", "|upper".repeat(100_000)), "1000 operators"),
        ("p.j2", "{% include 'p.j2' %}".into(), "p.j2"),
        (
            "p.j2",
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}".into(),
            "loops",
        ),
        (
            "p.j2",
            format!("{{% for a in range(99999) %}}{}{{% endfor %}}", "a".repeat(9999)),
            "64 MiB",
        ),
        ("p.j2", "{{ input * 99999999999 }}".into(), "p.j2"),
        (
            "p.j2",
            format!("{{% set a = input %}}{}", "{% set a = a ~ a %}".repeat(60)),
            "p.j2: the template needs over 256 MiB",
        ),
        ("p.j2", format!("{{{{ [{}] }}}}", "'a' * 99999999, ".repeat(60)), "256 MiB"),
        ("p.txt", "a".repeat(17 << 20), "16 MiB"),
    ];
    for (name, content, cause) in files {
        let project = Project::new();
        let files = if name.starts_with('c') {
            format!("new.txt {name}")
        } else {
            format!("{name} cases.json")
        };
        project
            .text_cases(1)
            .write(name, content)
            .sh(&format!("ulimit -d 500000; pcr run {files} --model echo"))
            .exits(2)
            .says(cause);
    }
}

#[test]
fn a_reply_that_is_deep_or_huge_ends_in_an_ordinary_way() {
    let server = Server::start(|call| {
        Answer::text(&call.user.repeat(if call.user == "!" { 17 << 20 } else { 100_000 }))
    });
    let project = Project::served_by(&server, "");
    let kinds = ["is-json", "contains-json", "is-xml"].map(|kind| json!({"type": kind}));
    let case =
        |input| json!({"id": input, "input": input, "source": "", "threshold": 1, "assert": kinds});
    let inputs = ["[", "{\"a\":", "<a>", "<a b='/>'>", "```md\n", "namespace a {", "!"];
    project.write("new.txt", "{{ input }}").cases(inputs.map(case).into());
    let ran = project.sh(&format!("ulimit -d 500000; pcr {RUN} --json")).exits(1);
    assert_eq!(
        ran.says("more than 16 MiB").statuses(),
        [["failed"; 6].as_slice(), &["error"]].concat()
    );
}

#[test]
fn a_regression_is_red_in_each_report_with_standard_output_closed() {
    let (project, _server) = noisy();
    for flag in ["html", "markdown", "junit"] {
        project.sh(&format!("pcr {GATE} --{flag} out >&-")).exits(1);
        assert!(project.read("out").contains("regressed"), "{flag}");
    }
}

#[test]
fn an_interrupt_ends_the_spending_on_every_prompt() {
    let server = Server::start(|_| Answer::Silence);
    let entries = ["old", "new"].map(|name| {
        format!("[[prompt]]\nname = '{name}'\nfile = '{name}.txt'\ncases = 'cases.json'\n")
    });
    let project = Project::served_by(
        &server,
        &format!("concurrency = 1\ntimeout = 20\nretries = 0\n{}", entries.concat()),
    );
    let mut child = project
        .text_cases(1)
        .command("coverage")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    crate::support::wait_until(|| server.count() == 1);
    project.ok(&format!("kill -INT {}", child.id()));
    assert_eq!((child.wait().unwrap().code(), server.count()), (Some(3), 1));
}
