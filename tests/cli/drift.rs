use serde_json::{Value, json};

use crate::support::repo::ENTRY;
use crate::support::{Answer, GATE, Project, Repo, Server};

pub const THROW: &str = "throw std::invalid_argument";

/// A fix that passes `f(2) == 4` with or without its guard.
pub fn fix(guarded: bool) -> Answer {
    let guard = if guarded { "if (x < 0) throw std::invalid_argument(\"x\"); " } else { "" };
    Answer::text(&format!("int f(int x) {{ {guard}return x * 2; }}"))
}

pub fn code_cases(count: usize) -> Value {
    let case = |n| json!({"id": format!("c{n}"), "source": format!("#include <stdexcept>\n// c{n}.\nint f(int x) {{ return x; }}"), "test_call": "f(2) == 4"});
    (0..count).map(case).collect()
}

/// The drift between two ways to answer twelve cases whose checks always pass.
fn drift_between(old: &'static str, new: &'static str) -> Vec<Value> {
    let server =
        Server::start(move |call| Answer::text(if call.system == "old" { old } else { new }));
    let project = Project::served_by(&server, "");
    let case = |n| json!({"id": n, "input": n, "assert": [{"type": "regex", "value": "."}]});
    let drift = project.cases((0..12).map(case).collect()).json(GATE).exits(0).value()["prompts"]
        [0]["drift"]
        .clone();
    project.pcr(&format!("{GATE} --fail-on-drift")).exits((drift != json!([])).into());
    assert_eq!(server.count(), 48, "drift costs no extra call");
    drift.as_array().unwrap().clone()
}

#[test]
fn a_throw_lost_in_one_case_turns_the_gate_red() {
    let server = Server::start(|call| fix(call.system == "old" || !call.user.contains("c7.")));
    let project = Project::served_by(&server, "");
    let ran =
        project.cases(code_cases(50)).pcr(GATE).exits(1).says("1 of 50 cases lost error handling");
    ran.says(&format!("{THROW}: in 6 of 6 replies before, 0 of 6 after; no check covers it"))
        .says("│ -int f(int x) { if");
    let ran = project.json(GATE);
    assert_eq!(
        (ran.statuses(), &ran.cases()[7]["lost"]),
        (vec!["passing".to_owned(); 50], &json!([THROW]))
    );
    assert_eq!(ran.value()["prompts"][0]["drift"][0]["cases"], json!(["c7"]));
}

#[test]
fn a_throw_lost_everywhere_is_one_line() {
    let server = Server::start(|call| fix(call.system == "old"));
    let drift = Project::served_by(&server, "").cases(code_cases(10)).json(GATE).exits(1).value()["prompts"][0]["drift"].clone();
    assert_eq!((drift.as_array().unwrap().len(), &drift[0]["feature"]), (1, &json!(THROW)));
    assert_eq!(drift[0]["baseline"], json!({"with": 20, "replies": 20}));
}

#[test]
fn a_throw_that_is_gained_or_that_a_fix_gave_up_does_not_block() {
    let server = Server::start(|call| fix(call.system == "new"));
    Project::served_by(&server, "").cases(code_cases(10)).pcr(GATE).exits(0).says("Drift: throw");

    let server = Server::start(|call| fix(call.system == "old"));
    let project = Project::served_by(&server, "");
    let mut cases = code_cases(1);
    cases[0]["test_call"] = "f(-2) == -4".into();
    assert_eq!(project.cases(cases).json(GATE).exits(0).statuses(), ["fixed"]);
}

#[test]
fn every_loss_is_named_and_a_harmless_rewrite_is_none() {
    let lost = |old: &'static str, new: &'static str| {
        let server = Server::start(move |call| {
            Answer::text(&format!(
                "int f(int x) {{ {} return x * 2; }}",
                if call.system == "old" { old } else { new }
            ))
        });
        let mut cases = code_cases(1);
        cases[0]["source"] = "#include <cassert>\nint f(int x) { return x; }".into();
        Project::served_by(&server, "").cases(cases).json(GATE).cases()[0]["lost"].clone()
    };
    let two = "if (x < 0) throw 1; if (x > 9) throw 1;";
    assert_eq!(
        lost("try { assert(x); } catch (int) { throw 1; }", ""),
        json!(["throw a value", "assert", "catch int"])
    );
    assert_eq!(lost(two, "if (x < 0) throw 1;"), json!(["throw a value, 2 times"]));
    assert_eq!(lost(two, "if (x < 0 || x > 9) { throw 1; }"), Value::Null);
    assert_eq!(lost("try {} catch (int) {}", "try {} catch (...) {}"), Value::Null);
}

#[test]
fn one_change_in_other_replies_is_one_line() {
    for (old, new, feature) in [
        (
            r#"{"total": 1, "why": "It is the sum of the lines."}"#,
            r#"{"total": 1}"#,
            "JSON key why",
        ),
        ("Here is the plan:\n- one\n- two", "I can't help with that request.", "a refusal"),
        ("Steps:\n- open it\n- close it", "Steps: open it, close it, ok?", "a bullet list"),
        (
            "We ship on Monday. Thank you for waiting.",
            "We ship on Monday. Sorry for the delay.",
            "phrase",
        ),
        (
            "```cpp\n// Doubles x.\nint f(int x) { return x * 2; }\n```",
            "```cpp\nint f(int x) { return x * 2; }\n```",
            "comments",
        ),
    ] {
        let drift = drift_between(old, new);
        assert!(
            drift.len() == 1 && drift[0]["feature"].as_str().unwrap().starts_with(feature),
            "{drift:?}"
        );
    }
    assert_eq!(drift_between("The same.", "The same."), [] as [Value; 0]);
}

#[test]
fn drift_raises_a_low_risk_and_comes_before_each_approver() {
    let server = Server::start(|call| {
        Answer::text(if call.system.contains("* ") { "good, **very** good" } else { "good" })
    });
    let repo = Repo::with(30, ENTRY, |project| {
        _ = project.write(
            "pcr.toml",
            format!("[model]\nname = 'openai:m'\nbase_url = '{}'\n{ENTRY}", server.url),
        )
    });
    let ran = repo.edit("prompt.txt", "- ", "* ").ok("pcr open Tidy. >&2; pcr gate --json");
    assert_eq!(
        (&ran.value()["prompts"][0]["risk"], ran.cases().len(), server.count()),
        (&json!("medium"), 25, 100)
    );
    repo.pcr("approve")
        .exits(0)
        .says("drift in bold text: in 0 of 50 replies before, 50 of 50 after");
    repo.pcr("verify").exits(1).says("0 of 1 approval");
    repo.approve_as("first", "").exits(0);
    repo.ok("pcr gate; pcr verify");
}

#[test]
fn a_lost_throw_blocks_the_merge_until_it_is_accepted() {
    let server =
        Server::start(|call| fix(call.system.contains("polite") || !call.user.contains("c1.")));
    let repo = Repo::with(0, ENTRY, |project| {
        project.cases(code_cases(2)).write(
            "pcr.toml",
            format!("[model]\nname = 'openai:m'\nbase_url = '{}'\n{ENTRY}", server.url),
        );
    });
    repo.edit("prompt.txt", "polite", "concise").sh("pcr open 'Be concise.'; pcr gate").exits(1);
    repo.pcr("verify").exits(1).says("red for c1");
    repo.pcr("blame").exits(0).says("+ Be concise.");
    repo.ok("pcr accept c1 -m 'The caller checks.'; pcr gate")
        .says("c1 accepted: The caller checks.");
    repo.land("Be concise.");
}
