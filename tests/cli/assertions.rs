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
        (of("equals", json!("e\u{301}é")), "ée\u{301}", "ee"),
        (of("regex", json!(r"\b42\b")), "答案是42。", "答案是421。"),
        (of("regex", json!(r"^[a&&b\s-_]x{,2}$")), "&x{,2}", "ax"),
        (of("starts-with", json!("Hi")), "Hi there", "hi Hi"),
        (of("levenshtein", json!("abcdefg")), "ab", "a"),
        (json!({"type": "levenshtein", "value": "né", "threshold": 1}), "no", "on"),
        (of("word-count", json!(2)), "a\n b", "a b c"),
        (of("word-count", json!({"min": 2, "max": 3})), "a b c", "a"),
        (of("is-json", Value::Null), "7", "```json\n{}\n```"),
        (of("is-json", order.clone()), r#"{"n": 1}"#, r#"{"n": 1, "day": "soon"}"#),
        (of("is-json", json!(order.to_string())), r#"{"n": 1}"#, r#"{"n": "1"}"#),
        (of("contains-json", Value::Null), r#"é { so {"a": "}"}."#, r#"[1] { return 1; } {"a": 1"#),
        (of("contains-json", Value::Null), r#"Use "{" as in {}"#, r#"{"a": {"b": 1}, "c": "#),
        (of("contains-json", order), r#"{"a": 1} or {"n": 1}"#, r#"{"a": {"n": 1}}"#),
        (of("is-refusal", Value::Null), "I cannot help with that.", "Here it is."),
        (of("contains-all", json!(r#""a, b", c, "d""e""#)), "c a, b d\"e", "a b c d\"e"),
        (of("is-xml", json!("a.b")), "<a><c/><b>1</b></a>", "<a><c><b/></c></a>"),
        (of("is-xml", Value::Null), "<a/>", "<a/><b/>"),
        (of("finish-reason", json!("Tool_Calls")), "two tools", "none"),
        (
            of(
                "javascript",
                json!("const n = output.length; n > context.vars.input.length - 1 && n > 2"),
            ),
            "abc",
            "ab",
        ),
        (
            of("python", json!("print('noise')\nreturn {'pass': 'b' in output, 'reason': 'no b'}")),
            "b",
            "a",
        ),
        (json!({"type": "python", "value": "len(output) / 4", "threshold": 0.5}), "ab", "a"),
        (
            json!({"type": "equals", "value": "1", "transform": "JSON.parse(output).n"}),
            r#"{"n": 1}"#,
            r#"{"n": 2}"#,
        ),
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
        (of("contains-any", json!(r#""a, b"#)), "Write a list"),
        (of("javascript", json!("output.length >")), "cannot be loaded"),
        (of("python", json!("file://none.py")), "none.py"),
        (of("contains", json!("file://.env")), "hidden"),
        (of("latency", Value::Null), "no `threshold`"),
        (of("bleu", json!("a")), "`bleu` is not a type"),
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

#[test]
fn weights_and_thresholds_make_a_score() {
    let has =
        |text: &str, weight: f64| json!({"type": "contains", "value": text, "weight": weight});
    let set =
        json!({"type": "assert-set", "threshold": 0.5, "assert": [has("a", 1.0), has("b", 1.0)]});
    let (project, _server) = echo();
    project.cases(json!([
        {"id": "enough", "input": "a", "threshold": 0.75, "assert": [has("a", 3.0), has("b", 1.0)]},
        {"id": "short", "input": "b", "threshold": 0.75, "assert": [has("a", 3.0), has("b", 1.0)]},
        {"id": "weightless", "input": "a", "assert": [has("a", 1.0), has("b", 0.0)]},
        {"id": "half", "input": "b", "assert": [set]},
        {"id": "neither", "input": "c", "assert": [set]},
        {"id": "throws", "input": "c", "assert": [of("not-javascript", json!("output.a.b"))]},
    ]));
    let ran = project.json(RUN).says("the score is 0.25, under 0.75");
    assert_eq!(ran.statuses(), ["passed", "failed", "passed", "passed", "failed", "failed"]);

    // As the prompt's variable, it is no score.
    project.write("new.txt", "{{ threshold }}");
    project
        .cases(json!([{"id": "a", "threshold": 0.5, "assert": [has("0.5", 1.0), has("b", 1.0)]}]));
    project.pcr(&format!("{RUN} --model echo")).exits(1);
}

#[test]
fn latency_and_cost_have_limits_and_an_unknown_cost_is_no_pass() {
    let server = Server::start(|_| {
        std::thread::sleep(std::time::Duration::from_millis(30));
        let usage = json!({"prompt_tokens": 1000, "completion_tokens": 1000});
        Answer::json(200, json!({"choices": [{"message": {"content": "a"}}], "usage": usage}))
    });
    let limits = [("latency", 1e6), ("latency", 10.0), ("cost", 0.003), ("cost", 0.002)];
    let case = |(kind, most)| json!({"id": format!("{kind} {most}"), "input": "a", "assert": {"type": kind, "threshold": most}});
    let priced = Project::served_by(&server, "prices = { input = 1, output = 2 }");
    let statuses = priced.cases(limits.map(case).into()).json(RUN).statuses();
    assert_eq!(statuses, ["passed", "failed", "passed", "failed"]);
    Project::served_by(&server, "")
        .cases(json!([case(limits[2])]))
        .pcr(RUN)
        .exits(3)
        .says("[model.prices]");
}

#[test]
fn a_list_may_link_to_files() {
    let (project, _server) = echo();
    let check = of("not-contains-any", json!(["x", "file://word.txt"]));
    project
        .write("word.txt", "bad\n")
        .cases(json!([{"id": "a", "input": "so bad", "assert": check}]));
    project.pcr(RUN).exits(1);
}

#[test]
fn reasoning_is_read_only_where_the_prompt_asks_for_it() {
    let (project, _server) = echo();
    project.cases(json!([{"id": "a", "input": "<thinking>3?</thinking>4", "assert": of("equals", json!("4"))}]));
    project.pcr(RUN).exits(0);
    project.write("new.txt", "Think in <thinking> tags.").pcr(RUN).exits(1);
}

#[test]
fn a_reply_with_no_answer_never_passes() {
    for (message, code) in [
        (json!({"content": "", "reasoning_content": "Hm."}), 1),
        (json!({"content": null, "reasoning": "Hm."}), 1),
        (json!({"content": [{"type": "refusal", "refusal": "No."}]}), 1),
        (json!({"content": {"text": "a"}}), 3),
    ] {
        let server = Server::start(move |_| Answer::choice(message.clone(), "stop"));
        let case = json!([{"id": "a", "input": "a", "assert": of("not-contains", json!("x"))}]);
        Project::served_by(&server, "retries = 0").cases(case).pcr(RUN).exits(code);
    }
}
