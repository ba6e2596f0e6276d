use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use crate::drift::{THROW, code_cases, fix};
use crate::support::repo::ENTRY;
use crate::support::{Answer, GATE, Project, RUN, Ran, Repo, Server};

fn soundness(ran: &Ran) -> Vec<String> {
    ran.value()["cases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|case| case["status"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn check_finds_cases_that_cannot_tell_right_from_wrong() {
    let project = Project::new();
    let case = |id: &str, source: i32, reference: i32| {
        let [source, reference] = [source, reference].map(|n| format!("int f() {{ return {n}; }}"));
        json!({"id": id, "source": source, "reference": reference, "test_call": "f() == 1"})
    };
    project.cases(json!([case("a", 0, 1), case("b", 2, 3), case("c", 1, 1), case("d", 0, 1)]));
    assert_eq!(
        soundness(&project.json("cases check cases.json").exits(1)),
        ["sound", "reference-fails", "source-passes", "duplicate"]
    );
    project
        .cases(json!([case("a", 0, 1)]))
        .pcr("cases check cases.json")
        .exits(0)
        .says("1/1 cases sound");
    Ran::of(project.command("cases check cases.json").env("PATH", "")).exits(3);
}

#[test]
fn check_reads_stored_runs_and_does_not_hold_a_bad_edit_against_a_case() {
    let server = Server::start(|call| {
        Answer::good_if(match call.user.as_str() {
            "c0" => call.system == "old" || call.repeat % 4 == 3,
            "c1" => call.repeat % 2 == 0,
            _ => false,
        })
    });
    let project = Project::served_by(&server, "");
    project.text_cases(3).pcr(&format!("{GATE} --repeats 4")).exits(1);
    let calls = server.count();
    assert_eq!(
        soundness(&project.json("cases check cases.json").exits(1)),
        ["sound", "flaky", "never-passes"]
    );
    assert_eq!(server.count(), calls);
}

#[test]
fn staleness_is_advice() {
    let project = Project::new();
    let case = |id: &str, rest: &str| {
        format!(
            r#"{{"id": "{id}", "input": "{id}", {rest}"assert": [{{"type": "regex", "value": "."}}]}}"#
        )
    };
    let commit = |days: u32| {
        format!(
            "git add -A; GIT_AUTHOR_DATE=$(($(date +%s) - {days} * 86400)) git -c user.name=A -c user.email=a@example.com commit -qm x"
        )
    };
    let mut lines = vec![case("untouched", ""), case("reviewed", r#""reviewed": "2999-01-01", "#)];
    project
        .write("c.jsonl", lines.join("\n") + "\n")
        .write("f.cpp", "a")
        .sh(&format!("git init -q; {}", commit(40)))
        .exits(0);
    lines.extend([
        case("recent", ""),
        case("moved", r#""origin": "f.cpp:3", "#),
        case("spelt", r#""reviewed": "March 5, 2020", "#),
    ]);
    project.write("c.jsonl", lines.join("\n") + "\n").sh(&commit(5)).exits(0);
    project.write("f.cpp", "b").sh(&commit(1)).exits(0);
    assert_eq!(
        soundness(&project.json("cases check c.jsonl").exits(0)),
        ["stale", "sound", "sound", "stale", "stale"]
    );
    project
        .write("c.jsonl", case("a", r#""reviewed": "01/02/2026", "#))
        .pcr("cases check c.jsonl")
        .exits(2)
        .says("day or the month");
}

#[test]
fn add_locks_a_drift_down_and_leaves_the_file_as_it_was() {
    let server = Server::start(|call| fix(call.system == "old" || !call.user.contains("c1.")));
    let lines: Vec<_> =
        code_cases(2).as_array().unwrap().iter().map(|case| case.to_string()).collect();
    let pretty = format!("{:#}", code_cases(2));
    for (head, tail) in [
        (
            format!(
                "\u{feff}{}",
                pretty.trim_end_matches(['\n', ']']).replace("  ", "\t").replace('\n', "\r\n")
            ),
            "\r\n]\r\n",
        ),
        (lines.join("\n"), "\n\n"),
        (format!("{{\"cases\": [{}", lines.join(",")), "], \"name\": \"x\"}"),
    ] {
        let project = Project::served_by(&server, "");
        project
            .write("cases.json", format!("{head}{tail}"))
            .pcr("cases add")
            .exits(2)
            .says("pcr gate");
        project.pcr(GATE).exits(1);
        project.pcr("cases add").exits(0).says("c1_keeps_throw_invalid_argument");
        let file = project.read("cases.json");
        assert!(file.starts_with(&head) && file.ends_with(tail) && file.contains(THROW), "{file}");
        project.pcr("cases add").exits(2);
        project.pcr(RUN).exits(1).says(&format!("must have {THROW}")).says("0 model calls");
        project.pcr("run old.txt cases.json").exits(0).says("3/3");
    }
}

#[test]
fn add_makes_a_case_from_a_failure() {
    let repo = Repo::new(1, "");
    repo.ok("pcr cases add --id refund --input 'Will I get it back?' --not-contains guarantee; pcr cases add c0 --contains never");
    assert_eq!(repo.json("run").exits(1).statuses(), ["passed", "passed", "failed"]);
    let before = repo.read("cases.json");
    repo.pcr("cases add --id refund --input x --contains y").exits(2).says("already used");
    assert_eq!(repo.read("cases.json"), before);
    repo.ok("git commit -qam 'more cases'");
}

#[test]
fn monitor_catches_a_model_that_moved_until_that_is_accepted() {
    let moved = Arc::new(AtomicBool::new(false));
    let has_moved = moved.clone();
    let server = Server::start(move |call| match has_moved.load(SeqCst) {
        false => Answer::served("m-1", "good"),
        true => Answer::served("m-2", if call.user == "c1" { "bad" } else { "good" }),
    });
    let project = Project::served_by(&server, ENTRY);
    project
        .write("prompt.txt", "Help.")
        .text_cases(3)
        .pcr("monitor")
        .exits(0)
        .says("commit .pcr/bank.jsonl");
    project.sh("rm -r .pcr/store; pcr monitor").exits(0).says("6 model calls");

    moved.store(true, SeqCst);
    assert_eq!(project.json("monitor").exits(1).statuses(), ["passing", "regressed", "passing"]);
    project.pcr("monitor").exits(1).says("Earlier nights:").says("67% red").says("--accept");
    let bank = project.read(".pcr/bank.jsonl");
    project.pcr("monitor --accept --max-calls 5").exits(3);
    assert_eq!(project.read(".pcr/bank.jsonl"), bank);
    project.pcr("monitor --accept --case c1").exits(3).says("no reply passes");
    project.pcr("monitor --accept").exits(0);
    project
        .text_cases(4)
        .pcr("monitor")
        .exits(0)
        .says("Already failing: c1")
        .says("each of 1 case");
}

#[test]
fn a_bank_is_built_over_several_runs_and_around_cases_that_cannot_pass() {
    let server = Server::start(|call| match &*call.user {
        "c2" => Answer::text("bad"),
        "c3" => Answer::error(400, json!({"message": "too long"})),
        _ => Answer::served(if call.repeat < 14 { "v1" } else { "v2" }, "good"),
    });
    let (project, monitor) = (Project::served_by(&server, ""), "monitor new.txt cases.json");
    project.text_cases(2).pcr(&format!("{monitor} --max-calls 20")).exits(3);
    project.pcr(&format!("{monitor} --max-calls 20")).exits(0);
    project.text_cases(3).pcr(monitor).exits(0).says("now serves v2");
    project.text_cases(5).pcr(monitor).exits(3).says("1 case could not be banked (c3");
    assert_eq!(project.json(monitor).cases().len(), 4);
}
