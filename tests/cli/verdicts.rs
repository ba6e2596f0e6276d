use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Answer, GATE, Project, RUN, Ran, Server};

/// A model that gets `c1` wrong under the new prompt.
pub fn breaks_c1() -> Server {
    Server::start(|call| Answer::good_if(!(call.system == "new" && call.user == "c1")))
}

#[test]
fn the_report_gives_the_verdict_then_what_broke_then_the_rest() {
    let server = Server::start(|call| match (call.user.as_str(), call.system.as_str()) {
        ("c1", "new") | ("c2", "old") | ("c3", _) => Answer::good_if(false),
        ("c4", _) => Answer::good_if(call.repeat == 0),
        _ => Answer::good_if(true),
    });
    let project = Project::served_by(&server, "");
    let report = project.text_cases(6).pcr(GATE).exits(1).stdout;
    let expected = r#"RED: 1 of 6 cases regressed

new.txt: high risk (change-constraint): `old` became `new`

Regressed (passes before → after)
  c1  6/6 → 0/6  assertion failed: the reply must contain "good"
    - a good reply before, + a bad reply after
    │ -good
    │ +bad

Fixed: c2 (0/2 → 2/2)
Already failing: c3
  c3: assertion failed: the reply must contain "good"
Flaky: c4 (1/2 → 1/2)
Passing: 2 cases

Pass rate 58% → 58%: +0 points (95% interval -42 to +42).
"#;
    assert!(report.starts_with(expected), "{report}");
    assert!(
        report.contains("32 model calls") && report.contains("\nNext: `pcr blame`"),
        "{report}"
    );

    let ran = project.json(GATE).exits(1);
    assert_eq!((&ran.value()["version"], &ran.value()["verdict"]), (&json!(1), &json!("red")));
    assert_eq!(ran.statuses(), ["passing", "regressed", "fixed", "failing", "flaky", "passing"]);
}

#[test]
fn run_lists_each_failure_then_the_count() {
    let server = breaks_c1();
    let ran = Project::served_by(&server, "").text_cases(3).pcr(RUN).exits(1);
    assert!(
        ran.stdout.starts_with("FAIL c1: assertion failed")
            && ran.stdout.ends_with("\n2/3 cases passed\n")
    );
}

#[test]
fn cases_that_always_get_a_429_are_not_measured() {
    let server = Server::start(|call| match call.user.as_str() {
        "c0" | "c1" | "c2" | "c3" => Answer::error(429, json!({"message": "slow down"})),
        _ => Answer::good_if(true),
    });
    let project = Project::served_by(&server, "");
    project
        .text_cases(10)
        .pcr(RUN)
        .exits(3)
        .says("6/10 cases passed, 4 not measured")
        .says("slow down");
    project.pcr(GATE).exits(3).says("4 not measured");
}

#[test]
fn one_429_is_waited_out() {
    let server = Server::start(|call| match (call.system.as_str(), call.repeat) {
        ("new", 0) => {
            Answer::Http { status: 429, headers: "Retry-After: 1\r\n".into(), body: "busy".into() }
        }
        _ => Answer::good_if(true),
    });
    let started = Instant::now();
    Project::served_by(&server, "").text_cases(1).pcr(GATE).exits(0);
    assert!(started.elapsed() >= Duration::from_secs(1));
    assert_eq!(server.count(), 5);
}

#[test]
fn a_failed_command_never_passes_not_contains() {
    let project = Project::new();
    project.cases(
        json!([{"id": "a", "input": "x", "assert": [{"type": "not-contains", "value": "sorry"}]}]),
    );
    assert_eq!(
        project.json(&format!("{RUN} --model 'command:exit 1'")).exits(3).statuses(),
        ["error"]
    );
}

#[test]
fn a_case_that_fails_on_both_sides_does_not_block() {
    let server = Server::start(|call| Answer::good_if(call.user != "c0"));
    Project::served_by(&server, "").text_cases(4).pcr(GATE).exits(0).says("Already failing: c0");
    assert_eq!(server.count(), 16);
}

#[test]
fn an_improvement_is_green() {
    let server =
        Server::start(|call| Answer::good_if(call.system == "new" || call.user.as_str() < "c5"));
    let statuses = Project::served_by(&server, "").text_cases(10).json(GATE).exits(0).statuses();
    assert_eq!(statuses, [["passing"; 5], ["fixed"; 5]].concat());
}

#[test]
fn a_suite_that_is_all_cut_off_is_undecided_and_names_the_limit() {
    let server = Server::start(|_| Answer::choice(json!({"content": "good, but"}), "length"));
    Project::served_by(&server, "max_tokens = 3")
        .text_cases(3)
        .pcr(GATE)
        .exits(3)
        .says("max_tokens = 3");
}

#[test]
fn a_missing_or_broken_compiler_is_found_before_any_call() {
    let server = breaks_c1();
    let project = Project::served_by(&server, "");
    project.cases(json!([{"id": "a", "source": "int f();", "test_call": "f()"}]));
    let ran =
        Ran::of(project.command(&format!("{GATE} --json")).env("PATH", project.path("empty")));
    assert_eq!(ran.exits(3).says("install g++").value()["verdict"], "undecided");

    project
        .write("bin/g++", "#!/bin/sh\necho 'error: no cc1plus' >&2; exit 1")
        .sh("chmod +x bin/g++")
        .exits(0);
    Ran::of(project.command(GATE).env("PATH", project.path("bin"))).exits(3).says("no cc1plus");
    assert_eq!(server.count(), 0);
}

#[test]
fn a_regression_is_red_wherever_the_output_goes() {
    let server = breaks_c1();
    let project = Project::served_by(&server, "");
    project.text_cases(2);
    for format in ["", "--json"] {
        for redirect in ["", ">&-", ">&- 2>&-", ">/dev/full"] {
            project.sh(&format!("pcr {GATE} {format} {redirect}")).exits(1);
        }
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Ran::of(project.command(&format!("{GATE} {format}")).stdout(Stdio::from(writer))).exits(1);
    }
}

#[test]
fn a_budget_that_cuts_sampling_short_is_undecided_and_a_rerun_goes_on() {
    let server = breaks_c1();
    let project = Project::served_by(&server, "");
    let ran = project
        .text_cases(2)
        .json(&format!("{GATE} --max-calls 10"))
        .exits(3)
        .says("--max-calls 10");
    assert_eq!(
        (ran.statuses(), server.count()),
        (vec!["passing".to_owned(), "error".to_owned()], 10)
    );
    project.pcr(GATE).exits(1);
    assert_eq!(server.count(), 16);
}

#[test]
fn a_regression_stays_red_beside_a_case_that_was_not_measured() {
    let server = Server::start(|call| match call.user.as_str() {
        "c0" => {
            Answer::error(400, json!({"code": "context_length_exceeded", "message": "too long"}))
        }
        _ => Answer::good_if(call.system == "old"),
    });
    assert_eq!(
        Project::served_by(&server, "").text_cases(2).json(GATE).exits(1).statuses(),
        ["error", "regressed"]
    );
}

#[test]
fn a_suspect_that_never_settles_is_unconfirmed_and_does_not_block() {
    let server =
        Server::start(|call| Answer::good_if(call.system == "old" || call.repeat % 6 != 0));
    let ran = Project::served_by(&server, "").text_cases(1).json(GATE).exits(0);
    assert_eq!(ran.statuses(), ["unconfirmed"]);
}

#[test]
fn cases_that_share_their_replies_are_not_counted_as_more_evidence() {
    let server = Server::start(|call| Answer::good_if(call.system == "old" || call.repeat > 2));
    let case =
        |id| json!({"id": id, "input": "same", "assert": [{"type": "contains", "value": "good"}]});
    Project::served_by(&server, "").cases((0..40).map(case).collect()).pcr(GATE).exits(0);
    assert!(server.count() <= 2 * 26);
}
