//! promptfoo projects. `results.json` holds what promptfoo itself made of each config.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Answer, Project, Ran, Repo, Server};

const CONFIGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/promptfoo");

/// Says what follows `Say: `, judges by the word `Please`, and embeds by counting letters.
fn server() -> Server {
    Server::start(|call| {
        if let Some(text) = call.body["input"].as_str() {
            let vector = ['a', 'b'].map(|letter| text.matches(letter).count());
            return Answer::json(200, json!({"data": [{"embedding": vector}]}));
        }
        let said = call.user.split_once("Say: ").map_or("", |(_, said)| said);
        let grade = |pass: bool| json!({"pass": pass, "score": if pass { 0.8 } else { 0.2 }, "reason": "So."});
        let (message, finish) = match (call.body["model"].as_str().unwrap(), said.split(' ').next())
        {
            ("judge", _) => {
                (json!({"content": grade(call.user.contains("Please")).to_string()}), "stop")
            }
            ("lenient", _) => (json!({"content": grade(true).to_string()}), "stop"),
            (_, Some("call")) => {
                let (name, arguments) = said[5..].split_once(' ').unwrap();
                let function = json!({"name": name, "arguments": arguments});
                (
                    json!({"content": null, "tool_calls": [{"id": "1", "type": "function", "function": function}]}),
                    "tool_calls",
                )
            }
            _ if !call.system.is_empty() => {
                (json!({"content": format!("[{}] {said}", call.system)}), "stop")
            }
            _ => (json!({"content": said}), if said == "cut" { "length" } else { "stop" }),
        };
        std::thread::sleep(std::time::Duration::from_millis(if said == "slow" { 60 } else { 0 }));
        let usage = json!({"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20});
        Answer::json(
            200,
            json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage}),
        )
    })
}

fn served<'a>(command: &'a mut Command, server: &Server) -> &'a mut Command {
    command.env("OPENAI_BASE_URL", &server.url).env("OPENAI_API_KEY", "none")
}

/// For each config, a row of `P` and `F` for each pair of a prompt and a provider.
type Results = BTreeMap<String, Vec<String>>;

fn recorded() -> Results {
    serde_json::from_slice(&std::fs::read(format!("{CONFIGS}/results.json")).unwrap()).unwrap()
}

fn configs() -> impl Iterator<Item = String> {
    let names = std::fs::read_dir(CONFIGS).unwrap().map(|file| file.unwrap().file_name());
    names.map(|name| name.into_string().unwrap()).filter(|name| name.ends_with(".yaml"))
}

#[test]
fn each_case_passes_or_fails_as_in_promptfoo() {
    let (server, project) = (server(), Project::new());
    let run = |name: String| {
        let mut command = project.command(&format!("run --json --config {CONFIGS}/{name}"));
        let ran =
            Ran::of(served(&mut command, &server).env("PCR_STORE", project.path("store"))).exits(1);
        let mark = |case: &Value| {
            assert_ne!(case["status"], "error", "{name}: {case}");
            let differs = case["id"].as_str().unwrap().starts_with("differs:");
            if (case["status"] == "passed") != differs { 'P' } else { 'F' }
        };
        let row = |prompt: &Value| prompt["cases"].as_array().unwrap().iter().map(mark).collect();
        let rows = ran.value()["prompts"].as_array().unwrap().iter().map(row).collect();
        (name, rows)
    };
    let results: Results = configs().map(run).collect();
    assert_eq!(results.len(), 10);
    assert_eq!(results, recorded());
}

/// promptfoo reports home, so run this where only loopback is up. `docs/promptfoo.md` says how.
#[test]
#[ignore = "needs promptfoo on PATH"]
fn the_recorded_results_are_promptfoos() {
    let (server, project) = (server(), Project::new());
    let run = |name: String| {
        let mut command = project.program("promptfoo");
        command.args(["eval", "--no-cache", "-o", "out.json", "-c", &format!("{CONFIGS}/{name}")]);
        Ran::of(served(&mut command, &server).env("PROMPTFOO_DISABLE_TELEMETRY", "1")).exits(100);
        let output: Value = serde_json::from_str(&project.read("out.json")).unwrap();
        let mut results = output["results"]["results"].as_array().unwrap().clone();
        results.sort_by_key(|result| [&result["promptIdx"], &result["testIdx"]].map(Value::as_u64));
        let rows = results.chunk_by(|a, b| a["promptIdx"] == b["promptIdx"]);
        let mark = |result: &Value| if result["success"] == true { 'P' } else { 'F' };
        (name, rows.map(|row| row.iter().map(mark).collect()).collect())
    };
    let results: Results = configs().map(run).collect();
    assert!(results == recorded(), "promptfoo gives\n{:#}", json!(results));
}

const TESTS: &str = "tests: [{vars: {n: [c0, c1]}, assert: [{type: contains, value: good}]}]";

#[test]
fn a_gate_compares_the_first_two_prompts_and_says_what_it_adds() {
    let server = Server::start(|call| Answer::good_if(call.user != "New c1"));
    let project = Project::new();
    let provider = json!({"id": "openai:m", "config": {"apiBaseUrl": server.url, "apiKey": "sk-in-the-file-123"}});
    project.write(
        "p.yaml",
        format!("prompts: ['Old {{{{n}}}}', 'New {{{{n}}}}']\nproviders: [{provider}]\n{TESTS}"),
    );
    let ran = project.pcr("gate --config p.yaml").exits(1).says("1 of 2 cases regressed");
    ran.says("temperature 0 and max_tokens 1024").says("first prompt");
    let call = &server.calls()[0];
    assert_eq!([&call.body["temperature"], &call.body["max_tokens"]], [&json!(0.0), &json!(1024)]);
    assert!(call.head.contains("Bearer sk-in-the-file-123"));
}

#[test]
fn a_project_goes_through_review_and_rollback_as_it_is() {
    let repo = Repo::with(1, "", |_| {});
    let provider = json!({"id": "openai:m", "config": {"apiBaseUrl": repo.server.url}});
    repo.write(
        "chat.json",
        r#"[{"role": "system", "content": "Be polite."}, {"role": "user", "content": "{{n}}"}]"#,
    );
    repo.write(
        "p.yaml",
        format!(
            "prompts: [file://chat.json, 'Answer {{{{n}}}}.']\nproviders: [{provider}]\n{TESTS}"
        ),
    );
    repo.ok("git add -A; git commit -qm promptfoo; git checkout -qb edit");
    repo.edit("chat.json", "Be polite.", "Break c1.")
        .pcr("gate --config p.yaml")
        .exits(1)
        .says("1 of 2 cases regressed");
    repo.ok("git checkout -q .");
    repo.edit("p.yaml", "'Answer", "'Answer {{n}}.', 'A third")
        .pcr("gate --config p.yaml")
        .says("it is a new prompt");
    repo.ok("git checkout -q .");
    repo.edit("p.yaml", "Answer", "Please answer");
    repo.ok("for step in 'open Soften.' gate 'approve -m Read.' verify; do pcr $step --config p.yaml; done");
    repo.ok("git add -A; git commit -qm edit; git checkout -q main; git merge -q edit; pcr rollback --config p.yaml");
    assert!(repo.read("p.yaml").contains("'Answer {{n}}.'"));
}

#[test]
fn references_and_javascripts_spellings_are_understood() {
    let config = json!({
        "prompts": ["{{ Words.split(' ').join('[') }}{{ '!' if words.includes('b') and words !== null }}"],
        "providers": ["echo"],
        "assertionTemplates": {"joined": {"type": "regex", "value": r"^a[[\]][^]!$"}},
        "tests": [{"vars": {"words": "a b"}, "assert": [{"$ref": "#/assertionTemplates/joined"}]}],
    });
    Project::new().write("p.json", config.to_string()).pcr("run --config p.json").exits(0);
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let project = Project::new();
    for (part, named) in [
        (json!({"extensions": ["file://hooks.js:all"]}), "`extensions`"),
        (json!({"providers": ["bedrock:model"]}), "`bedrock:model`"),
        (json!({"providers": [{"id": "echo", "delay": 5}]}), "`delay`"),
        (json!({"prompts": ["file://make.py:prompt"]}), "make.py:prompt"),
        (json!({"prompts": ["{{ sorce }}"]}), "`sorce`"),
        (json!({"tests": "file://none/*.yaml"}), "no file matches"),
        (
            json!({"defaultTest": {"vars": (0..30).map(|n| (format!("v{n}"), json!(["a", "b"]))).collect::<Value>()}}),
            "over 1000000 cases",
        ),
        (json!({"defaultTest": {"providers": ["ecko"]}}), "no provider is named `ecko`"),
        (json!({"providers": ["anthropic:claude-agent-sdk"]}), "claude-agent-sdk"),
        (
            json!({"providers": [{"id": "echo", "config": {"a": "{{ env.A | upper }}"}}]}),
            "only a plain",
        ),
        (json!({"tests": [{"asserts": []}]}), "Did you mean `assert`?"),
        (json!({"tests": [{"vars": {"source": "a"}}]}), "it has no check"),
        (json!({"defaultTest": {"options": {"storeOutputAs": "a"}}}), "`storeOutputAs`"),
        (json!({"defaultTest": {"assert": [{"type": "rouge-n", "value": "a"}]}}), "`rouge-n`"),
        (
            json!({"defaultTest": {"assert": [{"type": "llm-rubric", "value": "a", "rubricPrompt": "b"}]}}),
            "`rubricprompt`",
        ),
        (json!({"defaultTest": {"vars": {"key": "file://.env"}}}), "hidden"),
    ] {
        let test = json!({"vars": {"source": "a"}, "assert": [{"type": "equals", "value": "a"}]});
        let mut config = json!({"prompts": ["{{source}}"], "providers": ["echo"], "tests": [test]});
        config.as_object_mut().unwrap().extend(part.as_object().unwrap().clone());
        project
            .write("p.json", config.to_string())
            .pcr("run --config p.json")
            .exits(2)
            .says(named)
            .says("p.json");
    }
}

#[test]
fn templates_treat_text_and_objects_as_javascript_does() {
    for (template, wanted) in [
        ("{% if age >= 18 %}adult{% else %}minor{% endif %}", "minor"),
        (
            "{{ age*2 }} {{ 18 > age }} {{ age == 5 }} {{ age === 5 }} {{ 'age > 1' }} {{ age.length - 1 }}",
            "10 true true false age > 1 0",
        ),
        ("{% for k, v in o %}{{ k }}={{ v }}{% endfor %} {{ all }}", r#"a=1 [{"a":1}]"#),
        (
            "{% for x in all %}{{ loop.length }}{% endfor %} {{ box.length }} {{ box.length_cm }} {{ '.length' }}",
            "1 short 3 .length",
        ),
        (
            "{% if tier == 'gold' %}a{% endif %}{% for x in extras %}b{% endfor %}{{ 2.5 | round }} {{ o | dump(4) }}",
            "3 {\n    \"a\": 1\n}",
        ),
        (
            "{{ 'abcd'.slice(1, -1) }} {{ 'abcd'.substring(2) }} {{ 'aa'.replace('a', 'b') }}",
            "bc cd ba",
        ),
        ("{{ 'foo bar baz' | truncate(9) }} {{ 'a b' | urlencode }}", "foo bar... a%20b"),
    ] {
        let test = json!({"vars": {"age": "5", "o": {"a": 1}, "all": [{"a": 1}], "box": {"length": "short", "length_cm": 3}}, "assert": [{"type": "equals", "value": wanted}]});
        let config = json!({"prompts": [template], "providers": ["echo"], "tests": [test]});
        Project::new().write("p.json", config.to_string()).pcr("run --config p.json").exits(0);
    }
}

#[test]
fn each_setting_goes_where_its_service_wants_it() {
    let schema = json!({"type": "json_schema", "json_schema": {"name": "n"}});
    for (id, config, pointer, wanted) in [
        (
            "openai:responses:m",
            json!({"instructions": "First."}),
            "/instructions",
            json!("First.\n\nOwn."),
        ),
        (
            "openai:responses:m",
            json!({"response_format": schema}),
            "/text/format",
            json!({"type": "json_schema", "name": "n"}),
        ),
        (
            "google:m",
            json!({"systemInstruction": "First."}),
            "/systemInstruction/parts/1/text",
            json!("Own."),
        ),
        (
            "google:m",
            json!({"topK": 3, "generationConfig": {"seed": 1}}),
            "/generationConfig",
            json!({"seed": 1, "topK": 3}),
        ),
        (
            "ollama:m",
            json!({"top_k": 3, "num_ctx": 9}),
            "/options",
            json!({"top_k": 3, "num_ctx": 9}),
        ),
        ("anthropic:m", json!({"thinking": {"budget_tokens": 2000}}), "/max_tokens", json!(3024)),
    ] {
        let prompt =
            json!([{"role": "system", "content": "Own."}, {"role": "user", "content": "Hi."}])
                .to_string();
        let tests = json!([{"assert": [{"type": "contains", "value": "a"}]}]);
        let config = json!({"prompts": [prompt], "providers": [{"id": id, "config": config}], "tests": tests});
        let ran = Project::new()
            .write("p.json", config.to_string())
            .json("run --config p.json --dry-run --base-url http://127.0.0.1:1");
        assert_eq!(ran.value()["requests"][0]["body"].pointer(pointer), Some(&wanted), "{id}");
    }
}

#[test]
fn a_script_gets_an_object_where_responses_was_asked_for_a_schema() {
    let output = json!([{"type": "message", "content": [{"text": "{\"a\": 1}"}]}]);
    let server =
        Server::start(move |_| Answer::json(200, json!({"status": "completed", "output": output})));
    let format = json!({"type": "json_schema", "json_schema": {"name": "n"}});
    let provider = json!({"id": "openai:responses:m", "config": {"apiBaseUrl": server.url, "response_format": format}});
    let tests = json!([{"assert": [{"type": "javascript", "value": "output.a === 1"}]}]);
    let config = json!({"prompts": ["Hi there"], "providers": [provider], "tests": tests});
    Project::new().write("p.json", config.to_string()).pcr("run --config p.json").exits(0);
}

#[test]
fn a_scripts_settings_are_filled_its_keys_stay_out_of_files_and_its_metadata_is_kept() {
    let settings = json!({"hf_token": "{{ env.OWN_TOKEN }}", "password": "ab12cd34ef56", "tone": "{{ env.TONE }}", "text": "file://s.txt", "sort_key": "created_at_2027", "form": "{{ name }}"});
    let check = "context.metadata.seen === '14 12 dry Hello.' && context.providerResponse.metadata.seen !== ''";
    let tests = json!([{"assert": [{"type": "javascript", "value": check}]}]);
    let config = json!({"prompts": ["Hi there"], "providers": [{"id": "file://p.py", "config": settings}], "tests": tests});
    let script = "def call_api(prompt, options, context):\n    c = options['config']\n    \
                  seen = f\"{len(c['hf_token'])} {len(c['password'])} {c['tone']} {c['text']}\"\n    \
                  return {'output': c['hf_token'] + c['password'], 'metadata': {'seen': seen}}";
    let project = Project::new();
    project.write("p.json", config.to_string()).write("p.py", script).write("s.txt", "Hello.\n");
    let run = "OWN_TOKEN=zy98xw76vu54ts TONE=dry pcr run --config p.json";
    project
        .ok(&format!("{run} --dry-run; {run} --record r.jsonl; cat r.jsonl"))
        .never_says("zy98")
        .never_says("ab12")
        .says("created_at_2027");
}

#[test]
fn a_key_that_a_header_spells_out_is_masked() {
    let server =
        Server::start(|_| Answer::error(401, json!({"message": "Bearer sk-12ab34cd56 is wrong"})));
    let project = Project::new();
    for (headers, code) in
        [(json!({"X-Auth": "Bearer sk-12ab34cd56"}), 3), (json!("Bearer sk-12ab34cd56"), 2)]
    {
        let provider =
            json!({"id": "openai:m", "config": {"apiBaseUrl": server.url, "headers": headers}});
        let tests = json!([{"assert": [{"type": "contains", "value": "a"}]}]);
        let config = json!({"prompts": ["Hi there"], "providers": [provider], "tests": tests});
        project
            .write("p.json", config.to_string())
            .pcr("run --config p.json")
            .exits(code)
            .never_says("sk-12");
    }
}
