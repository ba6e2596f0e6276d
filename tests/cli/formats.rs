//! Case files in YAML, TOML and CSV mean what they would in JSON.

use serde_json::json;

use crate::support::{Answer, Project, Server};

fn project(name: &str, suite: &str) -> (Project, Server) {
    let server =
        Server::start(|call| Answer::text(call.body["messages"][0]["content"].as_str().unwrap()));
    let project = Project::served_by(&server, "");
    let config = project.read("pcr.toml");
    project
        .write(
            "pcr.toml",
            format!("{config}\n[[prompt]]\nname = 'p'\nfile = 'p.j2'\ncases = '{name}'\n"),
        )
        .write("p.j2", "{{ input }}{% if loud %}!{% endif %}")
        .write(name, suite);
    (project, server)
}

const SUITES: [(&str, &str); 7] = [
    ("c.csv", "id, input, loud, assert\nno, 1.10, false, 1.10\n007,  True, true, x\n"),
    (
        "c.yaml",
        "# é\n- &first\n  id: no\n  input: 1.10\n  loud: False\n  assert: [{type: equals, value: '1.10'}]\n- <<: *first\n  id: 007\n  input: True\n  loud: true\n  assert:\n    - type: contains\n      value: True\n    - {type: word-count, value: 2}",
    ),
    (
        "c.yml",
        "cases:\n  - {id: no, input: 1.10, assert: {type: equals, value: 1.10}}\n  - {id: 007, input: 'True', loud: TRUE, assert: {type: equals, value: x}}\n",
    ),
    (
        "c.toml",
        "[[case]]\nid = 'no'\ninput = 1.10\nassert = [{type = 'equals', value = '1.10'}]\n[[case]]\nid = '007'\ninput = 'True'\nloud = true\n[[case.assert]]\ntype = 'is-json'\n",
    ),
    ("c.csv", "id,input,loud,assert\nno,1.10,false,1.10\n007,True,TRUE,is-json\n"),
    (
        "c.CSV",
        "\u{feff}Cases, by id;;\r\n\r\n ID ;Input;Loud;__expected1;__expected2\r\nno;\"1.10\";;Contains: 1.1;levenshtein(1):1.1\r\n;;;;\r\n007;True;true;contains:True;not-contains:!",
    ),
    (
        "c.tsv",
        "\tid\tinput\tassert\tloud\n0\tno\t1.10\tword-count:{\"max\": 1}\n1\t007\tTrue\ttrue!\ttrue\n",
    ),
];

#[test]
fn each_format_gives_the_same_requests_and_results() {
    for (name, suite) in SUITES {
        let (project, server) = project(name, suite);
        let cases = project.json("run").exits(1).cases();
        let results: Vec<_> =
            cases.iter().map(|case| json!([case["id"], case["status"]])).collect();
        assert_eq!(results, [json!(["no", "passed"]), json!(["007", "failed"])], "{name}");
        let mut sent: Vec<_> = server
            .calls()
            .iter()
            .map(|call| call.body["messages"][0]["content"].to_string())
            .collect();
        sent.sort();
        assert_eq!(sent, [r#""1.10""#, r#""True!""#], "{name}");
    }
}

#[test]
fn a_case_is_added_after_the_bytes_that_were_there() {
    for (name, suite) in SUITES {
        let (project, _server) = project(name, suite);
        project.pcr("cases add --id new --input a,\"b\":#c --contains \"b\":#").exits(0);
        assert!(project.read(name).starts_with(suite), "{name}");
        assert_eq!(project.json("run").statuses(), ["passed", "failed", "passed"], "{name}");
    }
}

#[test]
fn a_fault_is_named_with_its_line() {
    for (name, suite, place, cause) in [
        (
            "c.yaml",
            "- id: a\n  assert: {type: is-json}\n\n- id: b\n  asserts: x\n",
            "c.yaml:4",
            "`assert`",
        ),
        ("c.yaml", "- id: a\n  input: b: c\n", "c.yaml:2", "not valid YAML"),
        (
            "c.yaml",
            "- id: a\n  assert: {type: is-json}\n  assert: {type: is-json}\n",
            "c.yaml:3",
            "assert",
        ),
        (
            "c.toml",
            "[[cases]]\nid = 'a'\ntest_call = 'x'\n\n[[cases]]\nid = 'b'\n",
            "c.toml:5",
            "no check",
        ),
        ("c.csv", "id,input,assert\na,\"x\ny\",z\n\nb,x,contians:a\n", "c.csv:5", "`contains`"),
        ("c.csv", "id,input,assert\na,x,rouge-n:kind\n", "c.csv:2", "not a type"),
        ("c.csv", "id,input,assert\na,x,\"y\nb,x,y\n", "c.csv:2", "never closed"),
        ("c.csv", "id,input,assert\na,x, or y,z\n", "c.csv:2", "column 4"),
        ("c.csv", "id, input, assert\na, \"x\", y\n", "c.csv:2", "Remove the spaces"),
        ("c.csv", "name,input\na,x\n", "c.csv:1", "`id` column"),
    ] {
        let (project, server) = project(name, suite);
        project.pcr("run").exits(2).says(place).says(cause);
        assert_eq!(server.count(), 0);
    }
}

#[test]
fn a_workbook_is_read_as_it_is_shown() {
    let (project, _server) = project("c.xlsx", "");
    let ran = project.write("c.xlsx", include_bytes!("../data/cases.xlsx")).json("run");
    let results: Vec<_> =
        ran.cases().iter().map(|case| json!([case["id"], case["status"]])).collect();
    assert_eq!(json!(results), json!([["007", "passed"], ["no", "passed"], ["3", "failed"]]));
    let merged = project.write("c.xlsx", include_bytes!("../data/merged.xlsx")).json("run");
    assert_eq!(merged.says("36").statuses(), ["passed", "failed"]);
    project.write("c.xlsx", "id,input").pcr("run").exits(2).says("not an xlsx workbook");
}

#[test]
fn a_folder_or_a_pattern_is_one_suite_and_a_field_can_point_to_a_file() {
    let (project, _server) = project("unused.json", "");
    project
        .write("suite/a.yaml", "{id: a, input: 'file://texts/a.txt', assert: {type: is-json, value: 'file://schema.json'}}")
        .write("suite/texts/a.txt", r#"{"n": 1}"#)
        .write("suite/schema.json", r#"{"required": ["n"]}"#)
        .write("suite/more/b.csv", "input,Assert.1\nfile:///etc/hosts,contains: /etc/\nsame,x\nsame,x\n")
        .write("suite/README.md", "Notes.");
    for suite in ["suite", "'suite/**/*'"] {
        let ran = project.json(&format!("run p.j2 {suite}"));
        assert_eq!(ran.statuses(), ["passed", "passed", "failed", "failed"]);
        assert_eq!(ran.cases()[3]["id"], "same #2");
    }
    project.write("suite/c.json", r#"{"id": "a", "input": "b", "test_call": "c"}"#);
    project.pcr("run p.j2 suite").exits(2).says("already used at suite/a.yaml:1");
}

#[test]
fn an_edit_to_a_linked_file_is_an_edit_to_the_case() {
    let repo = crate::support::Repo::with(
        1,
        "[[prompt]]\nname = 'p'\nfile = 'prompt.txt'\ncases = 'suite'",
        |project| {
            project.write(
                "suite/a.yaml",
                "{id: a, input: a, assert: {type: contains, value: 'file://want.txt'}}",
            );
            project.write("suite/want.txt", "good\n");
        },
    );
    repo.pcr("verify").exits(0);
    repo.write("suite/want.txt", "o\n").pcr("diff").says("cases were edited: a");
}

#[test]
fn the_schemas_take_the_examples_and_refuse_slips() {
    let project = Project::new();
    let fits = |of: &str, value| {
        jsonschema::is_valid(&project.pcr(&format!("schema {of}")).value(), &value)
    };
    assert!(fits(
        "cases",
        serde_json::from_str(include_str!("../../examples/cpp-fixer/cases.json")).unwrap()
    ));
    assert!(fits(
        "cases",
        json!({"cases": [{"id": 7, "test_call": "f()", "assert": {"type": "not-is-xml"}}]})
    ));
    assert!(!fits("cases", json!([{"id": "a", "assert": [{"type": "contians"}]}])));
    assert!(fits(
        "config",
        json!({"model": {"timeout": 5}, "language": {"cpp": {"build": "clang++"}}})
    ));
    assert!(!fits("config", json!({"model": {"api_key": "k"}})));
}

#[test]
fn no_check_and_no_text_of_a_sheet_is_lost() {
    let (project, _server) = project("suite", "");
    std::fs::remove_file(project.path("suite")).unwrap();
    let rows = "id\tinput\tassert\na\t\"Hi\" he said\tcontains: \"Hi\" he\nb\t\"Open\tnot-contains-any: x\n";
    assert_eq!(project.write("suite/a.tsv", rows).json("run").statuses(), ["passed", "passed"]);
    project
        .write("suite/b.csv", "id,input,assert\nc,c,\"not-contains: c\ncontains\"")
        .pcr("run")
        .exits(2)
        .says("other lines");
    project
        .write("suite/b.csv", "id,input,assert\nc,\"Python\nJavaScript\",\"Python\nJavaScript\"");
    project.write("suite/a.ods", "").pcr("run").exits(0);
    project
        .write("suite/b.csv", "id,input,assert,assert tone\nc,c,c,contains: x")
        .pcr("run")
        .exits(2)
        .says("`assert tone`");
    project
        .write("suite/b.csv", "")
        .write("suite/0.ods", "")
        .pcr("run")
        .exits(2)
        .says("Save it as xlsx");
}
