use serde_json::{Value, json};

use crate::support::repo::ENTRY;
use crate::support::{Answer, GATE, Project, Repo, Server};

const OLD: &str = "Be kind.\nUse tabs.\nCite sources.\nStay on topic.\nNever guess.\n";
const BLAME: &str = "blame old.txt new.txt cases.json";

/// The culprits, for a model that fails `c0` under the prompts for which `fails` holds.
fn culprits(new: &str, fails: fn(&str) -> bool) -> Vec<Value> {
    let server =
        Server::start(move |call| Answer::good_if(call.user != "c0" || !fails(&call.system)));
    let project = Project::served_by(&server, "");
    project.write("old.txt", OLD).write("new.txt", new).text_cases(5).pcr(GATE).exits(1);
    let gated = server.count();
    let culprits = project.json(BLAME).exits(0).value()["culprits"].as_array().unwrap().clone();
    assert!(
        server.calls()[gated..].iter().all(|call| call.user == "c0") && server.count() < gated + 80
    );
    culprits
}

fn afters(culprits: &[Value]) -> Vec<&str> {
    culprits.iter().map(|culprit| culprit["after"].as_str().unwrap_or("removed")).collect()
}

#[test]
fn blame_names_the_one_guilty_edit() {
    let found = culprits("Be warm.\nUse spaces.\nCite books.\nNever guess.\nSmile.\n", |prompt| {
        prompt.contains("spaces")
    });
    assert_eq!(
        (found.len(), &found[0]["before"], &found[0]["after"]),
        (1, &json!("Use tabs."), &json!("Use spaces."))
    );
    let found = culprits("Be warm.\nUse tabs.\nStay on topic.\nNever guess.\n", |prompt| {
        !prompt.contains("Cite")
    });
    assert_eq!((afters(&found), &found[0]["before"]), (vec!["removed"], &json!("Cite sources.")));
}

#[test]
fn blame_finds_a_pair_and_two_separate_causes() {
    let new = "Be warm.\nUse spaces.\nCite books.\nStay on topic.\nAlways guess.\n";
    let pair = culprits(new, |prompt| prompt.contains("warm") && prompt.contains("Always"));
    assert_eq!(
        (afters(&pair), &pair[0]["only_with"]),
        (vec!["Be warm.", "Always guess."], &json!(["Always guess."]))
    );
    let either = culprits(new, |prompt| prompt.contains("warm") || prompt.contains("Always"));
    assert_eq!(
        (afters(&either), &either[0]["only_with"]),
        (vec!["Be warm.", "Always guess."], &json!([]))
    );
}

#[test]
fn blame_finds_a_clash_and_a_reordering() {
    let found = culprits(&format!("Smile.\n{OLD}Answer everything.\n"), |prompt| {
        prompt.contains("everything") && prompt.contains("topic")
    });
    assert_eq!(
        (afters(&found), &found[0]["clashes_with"]),
        (vec!["Answer everything."], &json!("Stay on topic."))
    );
    let found = culprits(
        "Never guess.\nBe kind.\nUse spaces.\nCite sources.\nStay on topic.\n",
        |prompt| prompt.starts_with("Never"),
    );
    assert_eq!((afters(&found), &found[0]["moved"]), (vec!["Never guess."], &json!(true)));
}

#[test]
fn blame_names_the_included_file_that_holds_the_line() {
    let repo = Repo::with(1, &ENTRY.replace("prompt.txt", "p.j2"), |project| {
        project
            .write("p.j2", "Hello.\n{% include 'parts/rules.txt' %}")
            .write("parts/rules.txt", OLD);
    });
    repo.edit("parts/rules.txt", "Cite sources.", "Break c0.")
        .ok("pcr blame")
        .says("parts/rules.txt:3 causes");
}

#[test]
fn blame_says_when_it_cannot_tell() {
    let server = Server::start(|call| Answer::good_if(call.body["model"] == "m"));
    let repo = Repo::with(1, ENTRY, |project| {
        _ = project.write(
            "pcr.toml",
            format!("[model]\nname = 'openai:m'\nbase_url = '{}'\n{ENTRY}", server.url),
        )
    });
    repo.pcr("blame").exits(0).says("Nothing to blame");
    repo.edit("pcr.toml", "openai:m", "openai:n")
        .pcr("blame")
        .exits(3)
        .says("the model or the case");
    repo.edit("prompt.txt", "polite", "kind")
        .edit("prompt.txt", "Never", "Rarely")
        .pcr("blame --max-calls 9")
        .exits(3)
        .says("--max-calls");
    repo.pcr("blame").exits(3).says("the model or the case");
}

#[test]
fn blame_edits_the_files_that_an_agent_or_a_template_reads() {
    let repo = Repo::with(1, "", |project| {
        let config = format!(
            "[model]\nname = 'command:cat rules.txt'\n{}",
            ENTRY.replace("prompt.txt", "p.j2")
        );
        project
            .write("pcr.toml", config)
            .write("p.j2", "Hello.\n{% include 'rules.txt' %}")
            .write("rules.txt", "Use tabs.\nWrite good code.\n");
    });
    repo.write("p.j2", "Hi.\n{% include 'rules.txt' %}")
        .write("rules.txt", "Use spaces.\nWrite quick code.\n");
    assert_eq!(
        afters(repo.json("blame").exits(0).value()["culprits"].as_array().unwrap()),
        ["Write quick code."]
    );
}

#[test]
fn coverage_sees_the_line_behind_a_throw_in_one_case() {
    let server = Server::start(|call| {
        crate::drift::fix(call.system.contains("readable") && call.user.contains("c3."))
    });
    let project = Project::served_by(&server, "");
    project.write("new.txt", "Fix it.\nPrefer readable code.").cases(crate::drift::code_cases(20));
    project
        .pcr("coverage new.txt cases.json")
        .exits(0)
        .says("UNGUARDED │ Prefer readable code.")
        .says("c3 loses throw");
}

#[test]
fn coverage_marks_each_instruction_and_later_gates_use_the_map() {
    let server = Server::start(|call| match call.system.contains("price") || call.user != "c23" {
        true => Answer::text(if call.system.contains("polite") {
            "good, thank you kindly"
        } else {
            "good"
        }),
        false => Answer::text("bad"),
    });
    let repo = Repo::with(40, ENTRY, |project| {
        _ = project.write(
            "pcr.toml",
            format!("[model]\nname = 'openai:m'\nbase_url = '{}'\n{ENTRY}", server.url),
        )
    });
    repo.pcr("coverage --dry-run").exits(0).says("200 to 400 model calls");
    assert_eq!(server.count(), 0);
    repo.pcr("coverage --max-calls 50").exits(3);
    repo.pcr("coverage")
        .exits(0)
        .says("1 of 4 instructions guarded")
        .says("UNGUARDED │ Be polite.")
        .says("by c23");
    let map = repo.json("coverage").value();
    let statuses: Vec<_> = map["instructions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| one["status"].as_str().unwrap())
        .collect();
    assert_eq!(
        (statuses, &map["instructions"][2]["covered_by"]),
        (vec!["no-effect", "unguarded", "guarded", "no-effect"], &json!(["c23"]))
    );

    let picks_c23 = || repo.json("gate").cases().iter().any(|case| case["id"] == "c23");
    repo.edit("prompt.txt", "Be polite", "Please be polite")
        .pcr("gate")
        .says("touches an unguarded instruction");
    assert!(!picks_c23());
    repo.edit("prompt.txt", "a price", "the price");
    assert!(picks_c23());
}
