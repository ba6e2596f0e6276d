//! Prompts where they really live, on both sides of a gate.

use serde_json::json;

use crate::support::repo::ENTRY;
use crate::support::{Project, Repo};

#[test]
fn a_key_in_a_larger_file_is_the_prompt() {
    for (name, text) in [
        ("a.yaml", "agent:\n  system: >-\n    Be polite.\n  port: 1\n"),
        ("a.toml", "[agent]\nsystem = '''Be polite.'''\nport = 1\n"),
        ("a.json", r#"{"agent": {"system": ["Be polite."], "port": 1}}"#),
    ] {
        let repo = Repo::with(
            2,
            &ENTRY.replace("'prompt.txt'", &format!("'{name}'\nkey = 'agent.system'")),
            |project| _ = project.write(name, text),
        );
        repo.edit(name, "1", "2").ok("git commit -qam port");
        repo.edit(name, "Be polite.", "Break c1.").pcr("gate").exits(1);
        assert!(
            repo.server
                .calls()
                .iter()
                .all(|call| ["Be polite.", "Break c1."].contains(&call.system.as_str()))
        );
        repo.edit(name, "system", "sytem")
            .pcr("verify")
            .exits(2)
            .says(name)
            .says("Did you mean `sytem`?");
    }
}

#[test]
fn chat_messages_keep_their_roles() {
    let chat = "- {role: system, content: Be polite.}\n- {role: user, content: Hi}\n- {role: assistant, content: Hello}\n- {role: user, content: '{{ input }}'}\n";
    let repo = Repo::with(1, &ENTRY.replace("prompt.txt", "chat.yaml"), |project| {
        _ = project.write("chat.yaml", chat)
    });
    repo.edit("chat.yaml", "role: assistant", "role: user").pcr("gate").exits(0).says("high risk");
    let roles = |n: usize| {
        repo.server.calls()[n].body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|message| message["role"].clone())
            .collect::<Vec<_>>()
    };
    assert!(
        (0..4).any(|n| roles(n) == ["system", "user", "assistant", "user"])
            && repo.server.calls()[0].user == "c0"
    );
}

#[test]
fn only_an_include_or_the_model_changing_is_a_change() {
    let repo = Repo::with(2, &ENTRY.replace("prompt.txt", "p.j2"), |project| {
        project
            .write("p.j2", "{% include 'a.txt' %}{% if false %}{% include 'b.txt' %}{% endif %}")
            .write("a.txt", "Be polite.")
            .write("b.txt", "Unused.");
    });
    repo.edit("a.txt", "Be polite.", "Break c0.").pcr("gate").exits(1).says("c0");
    repo.edit("a.txt", "Break c0.", "Be kind.").ok("pcr open 'Be kind.'; pcr gate");
    repo.edit("a.txt", "kind", "rude").pcr("verify").exits(1).says("evidence is void");
    repo.ok("git reset -q --hard");
    repo.edit("b.txt", "Unused", "Used").refused("git commit -qam edit");
    repo.ok("git checkout -q b.txt");
    repo.edit("pcr.toml", "openai:m", "openai:n")
        .pcr("gate")
        .exits(0)
        .says("from openai:m to openai:n");
    assert!(repo.server.calls().iter().any(|call| call.body["model"] == "n"));
}

#[test]
fn a_placeholder_can_be_renamed_with_its_field() {
    let case = |field: &str| json!([{"id": "a", field: "x", "assert": [{"type": "contains", "value": "good"}]}]);
    let repo = Repo::with(0, ENTRY, |project| {
        _ = project.write("prompt.txt", "Say {{ thing }}.").cases(case("thing"))
    });
    repo.edit("prompt.txt", "thing", "item")
        .cases(case("item"))
        .pcr("diff")
        .says("placeholder `item` was added");
    repo.land("Rename the field.").ok("pcr rollback; pcr run; git commit -qm back");
}

#[test]
fn a_printed_prompt_is_gated_and_verify_runs_no_command() {
    let entry = ENTRY.replace("file = 'prompt.txt'", "command = 'sh print.sh'\ndepends = ['lib']");
    let repo = Repo::with(2, &entry, |project| {
        project
            .write("print.sh", "echo ran >> $PCR_PROJECT/home/log; . lib/text.sh; echo $TEXT")
            .write("lib/text.sh", "TEXT='Be polite.'\n");
    });
    repo.edit("lib/text.sh", "\n", " # tidied\n").refused("git commit -qam tidy").says("pcr gate");
    assert!(!repo.path("home/log").exists());
    repo.ok("pcr gate; git commit -qam tidy");
    assert_eq!(repo.server.count(), 0);

    repo.edit("lib/text.sh", "Be polite.", "Break c1.").pcr("gate").exits(1);
    repo.edit("lib/text.sh", "Break c1.", "Be kind.")
        .land("Be kind.")
        .ok("rm home/log; pcr rollback; git commit -qm back");
    assert!(repo.read("lib/text.sh").contains("polite") && !repo.path("home/log").exists());
}

#[test]
fn an_agent_reads_each_sides_own_files() {
    let repo = Repo::with(2, "", |project| {
        let config = format!(
            "[model]\nname = 'command:sh agent.sh'\n{}",
            ENTRY.replace("prompt.txt", "AGENTS.md")
        );
        project
            .write("pcr.toml", config)
            .write("agent.sh", "touch litter; cat AGENTS.md")
            .write("AGENTS.md", "Write good code.");
    });
    repo.edit("AGENTS.md", "good", "quick").ok("git switch -qc edit; git commit -qam edit");
    assert_eq!(repo.json("gate").exits(1).statuses(), ["regressed"; 2]);
    repo.pcr("gate").exits(1).says("0 model calls");
    assert!(repo.is_clean());
}

#[test]
fn a_conversation_comes_between_the_prompt_and_the_question() {
    let turn = |role: &str, content: &str| json!({"role": role, "content": content});
    let (hi, hello, why) = (turn("user", "Hi"), turn("assistant", "Hello"), turn("user", "Why?"));
    let run = |prompt: &str, mut case: serde_json::Value| {
        let project = Project::new();
        case["id"] = "a".into();
        case["assert"] = json!({"type": "is-json"});
        project.write("p.txt", prompt).cases(json!([case]));
        project.json("run p.txt cases.json --model openai:m --dry-run")
    };
    let sent =
        |prompt, case| run(prompt, case).exits(0).value()["requests"][0]["body"]["messages"].take();
    let (earlier, whole) = (json!([hi, hello]), json!([hi, hello, why]));
    let all = json!([turn("system", "Be kind"), hi, hello, why]);
    assert_eq!(sent("Be kind", json!({"conversation": earlier, "input": "Why?"})), all);
    assert_eq!(sent("Be {{ how }}", json!({"conversation": whole, "how": "kind"})), all);
    assert_eq!(sent("{{ input }}", json!({"conversation": earlier, "input": "Why?"})), whole);
    run("Be kind", json!({"conversation": whole, "input": "So?"})).exits(2).says("Keep one");
    run("{{ conversation }}", json!({"conversation": whole})).exits(2).says("messages of its own");
    run("Be kind", json!({"conversation": [{"role": "bot"}]})).exits(2).says("`bot`");
}
