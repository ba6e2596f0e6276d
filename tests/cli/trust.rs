//! Edits and flags that must not get round the review, and keys that must not get out.

use serde_json::json;

use crate::support::repo::{ENTRY, REFUSED};
use crate::support::{Answer, Project, RUN, Repo, Server};

#[test]
fn a_flag_cannot_give_both_sides_the_new_model() {
    let repo = Repo::new(2, "");
    repo.ok("git switch -qc edit; pcr open 'Try a model.'");
    repo.edit("pcr.toml", "openai:m", "openai:n").pcr("gate --model openai:n").says("not evidence");
    repo.pcr("verify").exits(1).says("no gate is recorded");
}

#[test]
fn links_neither_hide_an_edit_nor_bring_in_a_file() {
    let (repo, outside) = (Repo::new(2, ""), Project::new());
    std::os::unix::fs::symlink(repo.path("."), outside.path("link")).unwrap();
    repo.edit("prompt.txt", "Never guess", "Guess");
    repo.pcr(&format!("verify --config {}", outside.path("link/pcr.toml").display()))
        .exits(1)
        .says(REFUSED);
    for target in [outside.path("old.txt"), repo.path(".git/config")] {
        repo.ok(&format!("ln -sf {} prompt.txt", target.display()));
        repo.pcr("diff").exits(2).says("outside the repository");
    }
}

#[test]
fn a_base_config_that_cannot_be_read_keeps_its_rules() {
    let repo = Repo::new(2, "newer = 1");
    repo.edit("pcr.toml", "newer = 1", "[review]\nsolo = true").edit(
        "prompt.txt",
        "Never guess",
        "Guess",
    );
    repo.ok("git switch -qc edit; pcr open 'Guess.'; pcr gate; pcr approve -m Mine.");
    repo.pcr("verify").exits(1).says("0 of 2 approvals").says("cannot be read");
}

#[test]
fn new_cases_do_not_push_out_the_old() {
    let repo = Repo::new(5, "");
    repo.text_cases(20).edit("prompt.txt", "Be polite", "Please be polite");
    assert_eq!(repo.json("gate").exits(0).cases().len(), 20);
}

#[test]
fn whatever_decides_an_outcome_is_under_review() {
    let config = format!(
        "{}[judge]\nname = 'command:sh judge.sh'\n[check]\ntimeout = 5",
        ENTRY.replace("prompt.txt", "prompt.j2")
    );
    let repo = Repo::with(1, &config, |project| {
        let check = json!({"type": "Command", "value": "sh lint.sh"});
        project
            .write("judge.sh", "false")
            .write("lint.sh", "false")
            .cases(json!([{"id": "a", "input": "a", "assert": [check]}]));
        project
            .write("prompt.j2", "{% if edge %}{% include 'part.j2' %}{% endif %}\n\nBe kind.")
            .write("part.j2", "Be brief.");
    });
    for edit in [
        "echo true > judge.sh",
        "echo true > lint.sh",
        "echo memory_mib = 9 | { echo; cat; } >> pcr.toml",
        "head -n 1 prompt.j2 > scratch; cp scratch prompt.j2; printf 'Be kind.\\n\\nBe brief.' > part.j2",
    ] {
        repo.ok(edit);
        repo.pcr("verify").exits(1);
        repo.ok("git checkout -q .; pcr verify");
    }
}

#[test]
fn an_approval_is_of_one_intent_and_the_log_has_no_void_acceptance() {
    let repo = Repo::new(2, "");
    repo.edit("prompt.txt", "Be polite.", "Break c0.")
        .sh("git switch -qc edit; pcr open 'Try.'; pcr gate")
        .exits(1);
    repo.ok("pcr accept c0 -m Wanted.; pcr log").says("accepted c0");
    repo.edit("prompt.txt", "Break c0.", "Be rude.").land("Try.").pcr("log").never_says("accepted");
    repo.ok("pcr open 'Something else.'");
    repo.pcr("verify").exits(1).says("void");
}

#[test]
fn a_key_of_any_name_is_withheld_in_ci_and_masked_elsewhere() {
    let repo = Repo::with(1, &format!("api_key_env = 'LLM'\n{ENTRY}"), |_| {});
    let code = "raise Exception('got ' + __import__('os').environ.get('LLM', 'nothing'))";
    repo.cases(json!([{"id": "c0", "input": "c0", "assert": [{"type": "python", "value": format!("{code}\nreturn True")}]}]));
    let (key, reports) = ("ab12/cd34ef56gh78", "--html r.html --markdown r.md --junit r.xml");
    repo.sh(&format!("LLM={key} pcr run {reports}")).exits(1).says("got [redacted]");
    repo.sh(&format!("grep -r {key} r.* .pcr")).exits(1);
    repo.edit("pcr.toml", "api_key_env = 'LLM'", "").edit(
        "pcr.toml",
        "openai:m",
        "command:echo ${LLM:-none}",
    );
    repo.sh(&format!("LLM={key} CI=true pcr gate {reports} --record r.jsonl"));
    assert!(repo.read("r.html").contains("got nothing") && repo.read("r.jsonl").contains("\"none"));
}

#[test]
fn the_key_of_a_judge_that_only_a_case_names_is_kept_too() {
    let config = json!({"apiKeyEnvar": "GRADER", "apiBaseUrl": "http://127.0.0.1:1"});
    let judged = json!({"type": "llm-rubric", "value": "Kind.", "provider": {"id": "openai:j", "config": config}});
    let repo = Repo::with(1, ENTRY, |project| {
        project.cases(json!([{"id": "c0", "input": "c0", "assert": [judged]}]));
    });
    let code =
        "raise Exception('got ' + __import__('os').environ.get('GRADER', 'nothing'))\nreturn True";
    let (script, key) = (json!({"type": "python", "value": code}), "GRADER=ab12/cd34ef56gh78");
    repo.cases(json!([{"id": "c0", "input": "c0", "assert": [script, judged]}]));
    repo.sh(&format!("{key} pcr run")).says("got [redacted]");
    repo.cases(json!([{"id": "c1", "input": "c1", "assert": [script]}]));
    repo.sh(&format!("{key} CI=true pcr gate")).says("got nothing");
}

#[test]
fn a_clone_without_its_base_does_not_compare_two_prompts_instead() {
    let project = Project::new();
    project.write("promptfooconfig.yaml", "prompts: [good, good too]\nproviders: [echo]\ntests: [{assert: [{type: contains, value: good}]}]");
    let commit = "git -c user.name=a -c user.email=a@example.com commit -qam a";
    project.ok(&format!("git init -qb main; git add .; {commit}; git switch -qc edit"));
    project.edit("promptfooconfig.yaml", "[good,", "[bad,").ok(commit);
    project.sh("git clone -q --depth 1 file://$PWD scratch; cd scratch; pcr gate --config promptfooconfig.yaml").exits(3).says("git fetch");
}

#[test]
fn a_nightly_job_compares_or_says_that_it_could_not() {
    let repo = Repo::new(2, "");
    repo.sh("CI=1 pcr monitor").exits(3).says("no banked replies");
    repo.ok("rm .pcr/bank.jsonl; CI=1 PCR_STORE=scratch pcr monitor; git clean -fdq");
    repo.ok("CI=1 PCR_STORE=scratch pcr monitor").says("the model has not moved");
}

#[test]
fn a_report_replaces_only_a_report() {
    let repo = Repo::new(1, "");
    repo.ok("pcr monitor; echo notes > notes.md; pcr run --markdown r.md; pcr run --markdown r.md");
    for flags in [
        "--html .pcr/bank.jsonl",
        "--junit .pcr/store/store.sqlite",
        "--markdown notes.md",
        "--html a --junit a",
    ] {
        repo.pcr(&format!("run {flags}")).exits(2).says("would replace");
    }
    repo.pcr("monitor").exits(0).says("the model has not moved");
}

#[test]
fn nothing_in_a_suite_or_a_prompt_is_ignored_in_silence() {
    let (project, run) = (Project::new(), &format!("{RUN} --model echo"));
    let check = json!([{"type": "contains", "value": "a"}]);
    for (cases, cause) in [
        (
            json!([{"id": "a", "input": "a", "assert": [{"type": "contains", "value": "b", "weight": 0}]}]),
            "could never fail",
        ),
        (json!([{"id": "a", "input": "a", "assert": check, "threshold": 80}]), "from 0 to 1"),
        (
            json!({"language": "python", "cases": [{"id": "a", "input": "a", "assert": check}]}),
            "`language` beside",
        ),
    ] {
        project.cases(cases).pcr(run).exits(2).says(cause);
    }
    project
        .cases(json!([{"id": "a", "input": "a", "assert": check, "asserts": check}]))
        .pcr("cases check cases.json")
        .exits(2);
    project.cases(json!([{"id": "a", "input": "a", "assert": [{"type": "not-contains-any", "value": ["\n", "zzz"]}]}])).pcr(run).exits(1);
    let negated = json!([{"type": "not-javascript", "value": "output.includes('secret')"}]);
    project.cases(json!(
        ["secret", "fine"]
            .map(|text| json!({"id": text, "input": text, "assert": negated, "threshold": 1}))
    ));
    assert_eq!(project.json(run).statuses(), ["failed", "passed"]);
    project.write("chat.yaml", "temperature: 1\nmessages: [{role: system, content: a}]");
    project.pcr("run chat.yaml cases.json --model echo").exits(2).says("`temperature` beside");

    project.write("t.csv", "lang,text\nen,hello\nid,halo\nfr,salut");
    project.write("promptfooconfig.yaml", "prompts: ['{{text}}']\nproviders: [echo]\ntests: file://t.csv\ndefaultTest: {assert: [{type: contains, value: al}]}");
    assert_eq!(
        project.json("run --config promptfooconfig.yaml").statuses(),
        ["failed", "passed", "passed"]
    );
    project.pcr("run --config promptfooconfig.yaml --template none").exits(2);
}

#[test]
fn a_case_can_be_the_first_in_its_file() {
    for (file, empty) in [("s/z.jsonl", ""), ("s/z.json", "[]")] {
        let project = Project::new();
        project.text_cases(1).write(file, empty).ok("mv cases.json s");
        project.ok("pcr cases add --cases s --id new --input b --contains b");
        project.pcr("cases check s").exits(0).says("2/2");
    }
}

#[test]
fn the_hooks_guard_a_prompt_that_cannot_be_read() {
    let chat = "temperature: 1\nmessages: [{role: system, content: Be kind.}]";
    let repo = Repo::with(1, &ENTRY.replace("prompt.txt", "prompt.yml"), |project| {
        _ = project.write("prompt.yml", chat)
    });
    repo.ok("git commit -q --allow-empty -m other");
    repo.edit("prompt.yml", "kind", "rude")
        .sh("git commit -qam edit")
        .exits(1)
        .says("`temperature`");
    repo.ok("rm pcr.toml prompt.txt; pcr init --model echo; grep 'key = .messages' pcr.toml");
}

#[test]
fn a_shallower_gate_does_not_undo_a_red_one() {
    let repo = Repo::new(60, "");
    repo.edit("prompt.txt", "- Be polite.", "- Be polite.\n- Break c0.");
    let left_out = repo.json("gate").value()["prompts"][0]["left_out"][0].clone();
    repo.edit("prompt.txt", "c0", left_out.as_str().unwrap()).ok("pcr open 'Try.'; pcr gate");
    repo.pcr("gate --full --repeats 3").exits(1);
    let calls = repo.server.count();
    assert_eq!((repo.json("gate").exits(1).cases().len(), repo.server.count()), (60, calls));
}

#[test]
fn a_lowered_rating_is_shown_and_does_not_hold_for_a_riskier_edit() {
    let repo = Repo::new(30, "");
    repo.edit("prompt.txt", "polite", "kind")
        .ok("pcr open 'Try.' --risk low --reason 'One word.'")
        .says("gated as low risk: One word.");
    assert_eq!(repo.json("gate").cases().len(), 10);
    assert_eq!(repo.edit("prompt.txt", "plain text", "JSON").json("gate").cases().len(), 30);
}

#[test]
fn a_branch_cannot_move_a_judges_key_through_a_linked_file() {
    let server = Server::start(|_| Answer::text(r#"{"pass": true}"#));
    let settings = |path: &str| {
        json!({"apiKeyEnvar": "GRADER", "apiBaseUrl": format!("{}{path}", server.url)}).to_string()
    };
    let repo = Repo::with(1, ENTRY, |project| {
        let judged = json!({"type": "llm-rubric", "value": "Kind.", "provider": {"id": "openai:j", "config": "file://j.json"}});
        project
            .write("j.json", settings(""))
            .cases(json!([{"id": "c0", "input": "c0", "assert": [judged]}]));
    });
    repo.write("j.json", settings("/other")).pcr("verify").exits(1).says("cases were edited");
    repo.sh("GRADER=ab12cd34ef56 CI=true pcr gate");
    let calls = server.calls();
    assert!(calls.iter().any(|call| call.head.contains("/other")));
    assert!(calls.iter().all(|call| call.head.contains("/other") != call.head.contains("ab12")));
}
