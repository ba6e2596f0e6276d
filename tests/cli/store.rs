use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Answer, GATE, Project, RUN, Ran, Server, wait_until};
use crate::verdicts::breaks_c1;

fn database(project: &Project) -> rusqlite::Connection {
    rusqlite::Connection::open(project.path(".pcr/store/store.sqlite")).unwrap()
}

#[test]
fn each_repeat_is_its_own_reply_and_a_rerun_costs_nothing() {
    let server = Server::start(|call| Answer::good_if(call.number != 1));
    let project = Project::served_by(&server, "");
    for _ in 0..2 {
        project.text_cases(1).pcr(&format!("{RUN} --repeats 3")).exits(1).says("2 of 3 passed");
        assert_eq!(server.count(), 3);
    }
    project.pcr(&format!("{RUN} --repeats 3 --fresh")).exits(0);
    project.pcr(&format!("{RUN} --repeats 3")).exits(0).says("3 stored replies");
    assert_eq!(server.count(), 6);
}

#[test]
fn a_command_is_called_once_for_each_value_of_a_variable() {
    let project = Project::new();
    let case = |x| json!({"id": x, "x": x, "assert": [{"type": "contains", "value": format!("x is {x}")}]});
    project.write("new.txt", "x is {{ x }}").cases(json!([case(1), case(2)]));
    for _ in 0..2 {
        project.pcr(&format!("{RUN} --model 'command:tee -a calls.log'")).exits(0);
        assert_eq!(project.read("calls.log").lines().count(), 2);
    }
    assert!(
        project.read("calls.log").contains(r#"{"messages":[{"role":"user","content":"x is 1"}]}"#)
    );
}

#[test]
fn an_edited_check_runs_again_on_the_stored_reply() {
    let server = Server::start(|_| Answer::text("int f(int x) { return x + 1; }"));
    let project = Project::served_by(&server, "");
    let check = |call| {
        project.cases(json!([{"id": "f", "source": "int f(int x);", "test_call": call}])).pcr(RUN)
    };
    check("f(1) == 2").exits(0).says("1 build ");
    check("f(1) == 3").exits(1).says("f(1) == 3 is false");
    check("f(1) == 2").exits(0).says("0 builds");
    assert_eq!(server.count(), 1);
}

#[test]
fn errors_inside_a_200_are_not_stored() {
    let server = Server::start(|call| match call.number {
        0 => Answer::json(200, json!({"error": {"message": "upstream died"}})),
        1 => Answer::json(200, json!({"choices": []})),
        _ => Answer::good_if(true),
    });
    let project = Project::served_by(&server, "retries = 0");
    project.text_cases(1).pcr(RUN).exits(3).says("upstream died");
    project.pcr(RUN).exits(3).says("sent no reply");
    project.pcr(RUN).exits(0);
}

#[test]
fn another_model_setting_or_included_file_needs_new_replies() {
    let server = breaks_c1();
    let project = Project::served_by(&server, "");
    project.text_cases(1).write("p.j2", "{% include 'rules.txt' %}").write("rules.txt", "one");
    for (n, flags) in ["", "--model openai:other", "--temperature 0.5"].iter().enumerate() {
        project.pcr(&format!("run p.j2 cases.json {flags}")).exits(0);
        assert_eq!(server.count(), n + 1);
    }
    project.write("rules.txt", "two").pcr("run p.j2 cases.json").exits(0);
    assert_eq!(server.calls()[3].system, "two");
}

#[test]
fn a_command_is_called_again_when_a_file_that_it_may_read_changes() {
    let project = Project::new();
    let run = || project.pcr(&format!("{RUN} --model 'command:sh agent.sh'"));
    project.text_cases(1).write("agent.sh", "echo bad");
    run().exits(1);
    project.write("agent.sh", "cat answer").write("answer", "good");
    run().exits(0);

    project.write("notes", "a").sh("git init -q; git add .").exits(0);
    run().exits(0);
    project.text_cases(2);
    run().exits(0).says("1 stored reply");
    project.write("answer", "bad");
    run().exits(1);

    project.write("pcr.toml", "[model]\ndepends = ['answ*']");
    run().exits(1);
    project.write("notes", "b");
    run().exits(1).says("0 model calls");
}

#[test]
fn after_a_kill_or_an_interrupt_only_unfinished_calls_are_made_again() {
    for signal in [Signal::KILL, Signal::INT, Signal::TERM] {
        let server = Server::start(|call| match call.number {
            12 => Answer::Silence,
            _ => Answer::good_if(call.system == "old" || call.user.as_str() > "c1"),
        });
        let project = Project::served_by(&server, "concurrency = 1");
        let child = project.text_cases(4).command(GATE).stdout(Stdio::piped()).spawn().unwrap();
        wait_until(|| server.count() == 13);
        kill_process(Pid::from_child(&child), signal).unwrap();
        let stopped = Ran::from(child.wait_with_output().unwrap());
        if signal != Signal::KILL {
            stopped.exits(3).says("interrupted");
        }
        let ran = project.json(GATE).exits(1);
        assert_eq!(ran.statuses(), ["regressed", "regressed", "passing", "passing"]);
        assert_eq!((&ran.value()["spent"]["reused"], server.count()), (&json!(12), 32 + 1));
    }
}

#[test]
fn processes_that_share_a_store_agree() {
    let server = Server::start(|call| Answer::good_if(call.number % 3 != 0));
    let project = Project::served_by(&server, "");
    project.text_cases(30);
    let start =
        |_| project.command(&format!("{GATE} --json")).stdout(Stdio::piped()).spawn().unwrap();
    let children: Vec<_> = (0..4).map(start).collect();
    let results: Vec<_> = children
        .into_iter()
        .map(|child| Ran::from(child.wait_with_output().unwrap()).cases())
        .collect();
    let rerun = project.json(&format!("{GATE} --max-calls 0"));
    assert!(!rerun.statuses().contains(&"error".to_owned()));
    assert!(results.iter().all(|cases| *cases == rerun.cases()));
}

#[test]
fn replies_expire() {
    let server = breaks_c1();
    let project = Project::served_by(&server, "[store]\nexpire_days = 3");
    project.text_cases(1).pcr(RUN).exits(0);
    for calls in [1, 2] {
        database(&project)
            .execute("UPDATE replies SET created = created - 2 * 86400e6", [])
            .unwrap();
        project.pcr(RUN).exits(0);
        assert_eq!(server.count(), calls);
    }
}

#[test]
fn a_baseline_from_an_earlier_model_version_is_sampled_again() {
    let moved = Arc::new(AtomicBool::new(false));
    let has_moved = moved.clone();
    let server = Server::start(move |call| match has_moved.load(SeqCst) {
        false => Answer::served("m-1", "good"),
        true => Answer::served("m-2", if call.user == "c0" { "bad" } else { "good" }),
    });
    let project = Project::served_by(&server, "");
    project.text_cases(3).pcr("run old.txt cases.json --repeats 10").exits(0);
    moved.store(true, SeqCst);
    assert_eq!(
        project.json(GATE).exits(0).says("no longer serves m-1").statuses(),
        ["failing", "passing", "passing"]
    );
    project.pcr(GATE).exits(0).says("0 model calls");
}

#[test]
fn a_store_that_is_newer_or_damaged_is_left_alone() {
    let server = breaks_c1();
    let project = Project::served_by(&server, "");
    project.text_cases(1).pcr(RUN).exits(0);
    assert_eq!(project.sh("git init -q; git status --short .pcr").exits(0).stdout, "");
    database(&project).pragma_update(None, "user_version", 999).unwrap();
    project.pcr(RUN).exits(3).says("Upgrade pcr");
    project.write(".pcr/store/store.sqlite", "not a database").pcr(RUN).exits(3).says("PCR_STORE");
    assert_eq!(project.read(".pcr/store/store.sqlite"), "not a database");
    Ran::of(project.command(RUN).env("PCR_STORE", project.path("elsewhere"))).exits(0);
}

#[test]
fn a_recording_replays_with_no_model_and_no_store() {
    let server = breaks_c1();
    let recorded = Project::served_by(&server, "temperature = 0.7");
    recorded.text_cases(3).pcr(&format!("{RUN} --record r.jsonl")).exits(1);
    recorded.write("r.jsonl", recorded.read("r.jsonl").trim_end());
    let live = recorded.json(&format!("{GATE} --record r.jsonl")).exits(1);
    let calls = server.count();
    assert_eq!(recorded.read("r.jsonl").lines().count(), calls);

    let project = Project::new();
    project
        .text_cases(3)
        .write("r.jsonl", format!("\u{feff}{}", recorded.read("r.jsonl").replace('\n', "\r\n")));
    let replay = format!("{GATE} --replay r.jsonl");
    assert_eq!(project.json(&replay).exits(1).cases(), live.cases());
    project
        .pcr(&format!("{replay} --model openai:other"))
        .exits(2)
        .says("openai:m, temperature = 0.7");
    project.write("new.txt", "edited").pcr(&replay).exits(3).says("recording lacks");
    assert_eq!(server.count(), calls);
}

#[test]
fn recording_never_overwrites_another_file() {
    let server = breaks_c1();
    let project = Project::served_by(&server, "");
    project.text_cases(1).pcr(&format!("{RUN} --record old.txt")).exits(2).says("old.txt:1");
    project.pcr(&format!("{RUN} --record old.txt/r.jsonl")).exits(2);
    assert_eq!((project.read("old.txt").as_str(), server.count()), ("old", 0));
}

#[test]
fn the_store_keeps_within_its_size_and_can_be_pruned() {
    let server = Server::start(|_| Answer::text(&"good ".repeat(20_000)));
    let project = Project::served_by(&server, "[store]\nmax_mib = 1");
    let held = |command: &str| project.json(command).exits(0).value();
    project.text_cases(4);
    for prompt in ["a", "b", "c", "d"] {
        project.write("new.txt", prompt).pcr(RUN).exits(0);
        assert!(held("store")["bytes"].as_u64().unwrap() <= 1 << 20);
    }
    project.pcr(RUN).says("0 model calls");
    assert_ne!(held("store prune")["replies"], 0);
    assert_eq!(held("store prune --days 0")["replies"], 0);
    assert!(std::fs::metadata(project.path(".pcr/store/store.sqlite")).unwrap().len() < 200_000);
}

#[test]
fn a_recording_never_compares_two_versions() {
    let project = Project::new();
    for (version, new) in [("v1", "new"), ("v2", "other")] {
        let server = Server::start(move |_| Answer::served(version, "good"));
        let flags = format!("--model openai:m --base-url {} --record r.jsonl", server.url);
        project
            .text_cases(2)
            .write("other.txt", "other")
            .pcr(&format!("gate old.txt {new}.txt cases.json {flags}"))
            .exits(0);
    }
    project.pcr("gate old.txt other.txt cases.json --replay r.jsonl").exits(0);
    project.pcr(&format!("{GATE} --replay r.jsonl")).exits(3).says("Record again");
}
