use serde_json::json;

use crate::support::{Answer, Project, RUN, Server};

const CHECK: &str = r#""assert": [{"type": "contains", "value": "good"}]"#;

/// The system and user messages that a prompt file and a case file make.
fn sent(name: &str, prompt: &str, cases: impl AsRef<[u8]>) -> Vec<(String, String)> {
    let server = Server::start(|_| Answer::good_if(true));
    let project = Project::served_by(&server, "concurrency = 1");
    project
        .write(name, prompt)
        .write("parts/rule.txt", "Rule for {{ id }}.")
        .write("cases.json", cases);
    project.pcr(&format!("run {name} cases.json")).exits(0);
    server.calls().into_iter().map(|call| (call.system, call.user)).collect()
}

fn one_case(fields: &str) -> String {
    format!(r#"[{{"id": "a", {fields}, {CHECK}}}]"#)
}

#[test]
fn text_reaches_the_model_byte_for_byte() {
    let code = "int m[1][1]={{7}}; a < b && s == \"x\" {{ id }} {% raw %} {\"a\": 1}\r\n";
    let case = one_case(&format!(r#""source": {}"#, json!(code)));
    let literal =
        "---\ntitle: x\n---\nint m[1][1]={{7}}; a < b && s == \"x\" {# no #}\n\n---\nMore.\n";
    assert_eq!(sent("p.md", literal, &case), [(literal.into(), code.into())]);
    let filled = sent("p.txt", &format!("{literal}{{{{ source }}}}"), &case);
    assert_eq!(filled, [(String::new(), format!("{literal}{code}"))]);
    assert_eq!(
        sent("p.html.j2", "<{{ source }}>\n", &case),
        [(String::new(), format!("<{code}>\n"))]
    );
}

#[test]
fn a_list_is_one_value_and_a_number_keeps_its_spelling() {
    let case = one_case(r#""items": ["x", "y"], "price": 1.50"#);
    assert_eq!(
        sent("p.txt", "{{items}} {{ Price }}", &case)[..],
        [(String::new(), r#"["x","y"] 1.50"#.into())]
    );
    let jinja = "{% for i in items %}{{ i | upper }}{% endfor %}{% if edge %}!{% endif %} {% include 'parts/rule.txt' %}";
    assert_eq!(sent("p.j2", jinja, &case)[0].1, "XY Rule for a.");
}

#[test]
fn a_jinja_prompt_that_uses_no_field_is_the_system_message() {
    let sent = sent(
        "p.jinja",
        "{% set n = 2 %}{% for i in range(n) %}{{ i }}{% endfor %}",
        one_case(r#""input": "hi""#),
    );
    assert_eq!(sent, [("01".into(), "hi".into())]);
}

#[test]
fn files_as_people_save_them_give_the_same_requests() {
    let lines = [1, 2].map(|n| format!(r#"{{"id": {n}, "input": "é{n}", "test": null, {CHECK}}}"#));
    let clean = format!("[\n{}\n]\n", lines.join(",\n"));
    let utf16: Vec<_> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = sent("p.txt", "a\nb\n", &clean);
    for cases in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        lines.join("\n\n").into_bytes(),
        format!(r#"{{"cases": {clean}}}"#).into_bytes(),
        clean.replace("\"input\"", "\" Input \"").replace("\"type\"", "\"TYPE\"").into_bytes(),
        utf16,
    ] {
        assert_eq!(sent("p.txt", "\u{feff}a\r\nb\r\n", cases), expected);
    }
}

#[test]
fn a_wrong_suite_is_refused_with_its_place_before_any_call() {
    let server = Server::start(|_| Answer::good_if(true));
    let project = Project::served_by(&server, "");
    let good = format!(r#"{{"id": "a", "input": "x", {CHECK}}}"#);
    for (second, says) in [
        (r#"{"id": "b", "input": "x"}"#, "case `b`: it has no check"),
        (r#"{"id": "b", "input": "x", "assert": [], "test_call": " "}"#, "it has no check"),
        (&good, "the id `a` is already used at cases.json:1"),
        (r#"{"input": "x", "test_call": "f()"}"#, "no `id`"),
        (r#"{"id": "b", "source": "x", "tset_call": "f()"}"#, "Did you mean `test_call`?"),
        (
            r#"{"id": "b", "source": "x", "test_call": "f()", "asserts": []}"#,
            "Did you mean `assert`?",
        ),
        (r#"{"id": "b", "source": "x", "test_call": "f()", "Test_Call": "g()"}"#, "given twice"),
        (r#"{"id": "b", "source": "x", "test": "f()"}"#, "no `main`"),
        (
            r#"{"id": "b", "source": "x", "test_call": "f()", "language": "cobol"}"#,
            "cannot run `cobol`",
        ),
        (r#"{"id": "b", "test_call": "f()"}"#, "no `source` or `input`"),
        (
            r#"{"id": "b", "input": "x", "assert": [{"type": "contians", "value": "x"}]}"#,
            "Did you mean `contains`?",
        ),
        (
            r#"{"id": "b", "input": "x", "assert": [{"type": "contains", "value": ""}]}"#,
            "empty `value`",
        ),
        (
            r#"{"id": "b", "input": "x", "assert": [{"type": "not-regex", "value": "("}]}"#,
            "not a regular expression",
        ),
        (r#"{"id": "b",}"#, "not valid JSON"),
        ("7", "expected an object"),
    ] {
        project
            .write("cases.json", format!("[{good},\n{second}]"))
            .pcr(RUN)
            .exits(2)
            .says("cases.json:2")
            .says(says);
    }
    project.write("cases.json", "[]").pcr(RUN).exits(2).says("no case");
    project
        .write("cases.json", b"[\n\"caf\xe9\"]")
        .pcr(RUN)
        .exits(2)
        .says("cases.json:2: this is not UTF-8");
    project.write("cases.json", "[".repeat(100_000)).pcr(RUN).exits(2);
    project.pcr("run new.txt missing.json").exits(2).says("missing.json");
    assert_eq!(server.count(), 0);
}

#[test]
fn a_near_miss_that_the_prompt_uses_is_a_variable() {
    assert_eq!(sent("p.txt", "{{ tests }}", one_case(r#""tests": "three""#))[0].1, "three");
}

#[test]
fn a_wrong_prompt_is_refused_with_its_place() {
    let project = Project::new();
    project
        .cases(json!([{"id": "a", "source": "x", "test_call": "f()", "reference": "r"}]))
        .write(".env", "KEY");
    for (name, prompt, says) in [
        (
            "p.txt",
            "Fix:\n{{sorce}}",
            "p.txt:2: `sorce` is not a field of case `a` (cases.json:2). Did you mean `source`?",
        ),
        (
            "p.j2",
            "Fix:\n{{sorce}}",
            "p.j2:2: `sorce` is not a field of case `a` (cases.json:2). Did you mean `source`?",
        ),
        ("p.j2", "{% if sorce %}x{% endif %}", "Did you mean `source`?"),
        ("p.txt", "{{ reference }}", "never shown to the model"),
        ("p.j2", "{{ test_call | default('') }}", "never shown to the model"),
        ("p.j2", "\n{% if %}", "p.j2:2: syntax error"),
        ("p.j2", "{% include 'gone.txt' %}", "gone.txt"),
        ("p.j2", "{% include '.env' %}", "hidden or outside the project"),
        ("p.j2", "{% include 'p.j2' %}", "p.j2:1"),
    ] {
        project
            .write(name, prompt)
            .pcr(&format!("run {name} cases.json --model command:cat"))
            .exits(2)
            .says(says);
    }
}

#[test]
fn filters_select_cases_and_must_match() {
    let server = Server::start(|_| Answer::good_if(true));
    let project = Project::served_by(&server, "");
    project.text_cases(12).pcr(&format!("{RUN} --case c3 --case 'c1?'")).exits(0).says("3/3");
    project
        .pcr(&format!("{RUN} --case c3 --case d1"))
        .exits(2)
        .says("--case d1: no case has that id");
    project.pcr(&format!("{RUN} --tag edge")).exits(2).says("--tag edge");
    project
        .write("cases.json", one_case(r#""input": "x", "tags": ["Edge"]"#))
        .pcr(&format!("{RUN} --tag edge"))
        .exits(0);
}

#[test]
fn the_config_names_prompts_and_is_found_from_a_subfolder() {
    let server = Server::start(|_| Answer::good_if(true));
    let entry =
        "[[prompt]]\nname = 'one'\nfile = 'sub/p.txt'\ncases = 'cases.json'\ntemplate = 'none'";
    let project = Project::served_by(&server, entry);
    project.text_cases(1).write("sub/p.txt", "{{ literal }}").sh("cd sub; pcr run").exits(0);
    project.pcr("run sub/p.txt cases.json").exits(0).says("1 stored reply");
    assert_eq!(server.calls()[0].system, "{{ literal }}");
}

#[test]
fn a_wrong_config_is_refused_with_its_place() {
    let project = Project::new();
    for (config, says) in [
        ("[model]\ntemprature = 1", "pcr.toml:2: unknown field `temprature`"),
        ("[model]\napi_key = 'sk-private'", "api_key_env"),
        ("[model]\nconcurrency = 0", "pcr.toml:2"),
        ("[check]\ntimeout = -1", "pcr.toml:2"),
        ("[prompt]\nname = 'a'", "two brackets"),
    ] {
        project
            .write("pcr.toml", config)
            .text_cases(1)
            .pcr(RUN)
            .exits(2)
            .says(says)
            .never_says("sk-private");
    }
}
