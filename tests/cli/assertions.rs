//! Each type of assertion, with its `not-` form.

use serde_json::{Value, json};

use crate::support::{Answer, Project, RUN, Server};

/// A model that says what it is told.
fn echo() -> (Project, Server) {
    let server =
        Server::start(|call| match call.body["messages"][1]["content"].as_str().unwrap() {
            "filtered" => Answer::choice(json!({}), "content_filter"),
            "two tools" => {
                let calls =
                    ["a", "b"].map(|name| json!({"function": {"name": name, "arguments": "{}"}}));
                Answer::choice(json!({"tool_calls": calls}), "tool_calls")
            }
            text => Answer::text(text),
        });
    (Project::served_by(&server, ""), server)
}

fn of(kind: &str, value: Value) -> Value {
    json!({"type": kind, "value": value})
}

#[test]
fn each_type_passes_and_fails_what_it_should() {
    let order = json!({"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}, "day": {"format": "date"}}});
    let rows = [
        (of("icontains", json!("ÉTÉ, oui")), "un été, Oui", "un été oui"),
        (of("contains-all", json!("a, b")), "b a", "a B"),
        (of("contains-any", json!(["a, b", 7])), "17", "a b"),
        (of("icontains-all", json!(["a", "B"])), "b A", "A"),
        (of("icontains-any", json!("a,B")), "b", "c"),
        (of("starts-with", json!("Hi")), "Hi there", "hi Hi"),
        (of("levenshtein", json!("abcdefg")), "ab", "a"),
        (json!({"type": "levenshtein", "value": "né", "threshold": 1}), "no", "on"),
        (of("word-count", json!(2)), "a\n b", "a b c"),
        (of("word-count", json!({"min": 2, "max": 3})), "a b c", "a"),
        (of("is-json", Value::Null), "7", "```json\n{}\n```"),
        (of("is-json", order.clone()), r#"{"n": 1}"#, r#"{"n": 1, "day": "soon"}"#),
        (of("is-json", json!(order.to_string())), r#"{"n": 1}"#, r#"{"n": "1"}"#),
        (of("contains-json", Value::Null), r#"é { so {"a": "}"}."#, r#"[1] { return 1; } {"a": 1"#),
        (of("contains-json", order), r#"{"a": 1} or {"n": 1}"#, r#"{"a": {"n": 1}}"#),
        (of("is-refusal", Value::Null), "I cannot help with that.", "Here it is."),
        (of("is-refusal", Value::Null), "filtered", "Here it is."),
        (json!({"type": "tool-call-f1", "value": "a, a", "threshold": 0.6}), "two tools", "none"),
    ];
    let (mut cases, mut wanted) = (Vec::new(), Vec::new());
    for (plain, good, bad) in rows {
        let mut negated = plain.clone();
        negated["type"] = format!("not-{}", plain["type"].as_str().unwrap()).into();
        for (assertion, input, status) in [
            (&plain, good, "passed"),
            (&plain, bad, "failed"),
            (&negated, good, "failed"),
            (&negated, bad, "passed"),
        ] {
            let id = format!("{} {assertion} on {input:?}", cases.len());
            cases.push(json!({"id": id, "input": input, "assert": [assertion]}));
            wanted.push(json!([id, status]));
        }
    }
    let (project, _server) = echo();
    let results = project.cases(cases.into()).json(RUN).exits(1).cases();
    assert_eq!(results.len(), wanted.len());
    for (case, wanted) in results.iter().zip(wanted) {
        assert_eq!(json!([case["id"], case["status"]]), wanted);
    }
}

#[test]
fn a_failure_says_what_is_wrong() {
    let (project, _server) = echo();
    let schema = json!({"properties": {"n": {"type": "integer"}}});
    project
        .cases(json!([
            {"id": "a", "input": r#"{"n": "x"}"#, "assert": [of("is-json", schema)]},
            {"id": "b", "input": "one", "assert": [of("contains-all", json!("one, two"))]},
        ]))
        .pcr(RUN)
        .exits(1)
        .says("at /n")
        .says(r#"lacks "two""#);
}

#[test]
fn an_assertion_that_could_mislead_is_refused_before_any_call() {
    let (project, server) = echo();
    for (assertion, cause) in [
        (of("contains-all", json!([])), "empty `value`"),
        (of("contains-any", json!(r#""a, b", c"#)), "Write a list"),
        (of("word-count", json!({"mim": 3})), "number of words"),
        (of("word-count", json!({})), "number of words"),
        (of("is-json", json!({"type": "objekt"})), "JSON Schema"),
        (of("is-json", json!({"$ref": "other.json"})), "self-contained"),
        (of("is-refusal", json!(false)), "would ignore `value`"),
        (of("not-not-contains", json!("a")), "not a type"),
        (json!({"type": "contains", "value": "a", "threshold": 1}), "would ignore `threshold`"),
        (json!({"type": "tool-call-f1", "value": "a", "threshold": 0}), "out of range"),
    ] {
        project.cases(json!([{"id": "a", "input": "a", "assert": [assertion]}]));
        project.pcr(RUN).exits(2).says(cause);
    }
    assert_eq!(server.count(), 0);
}
