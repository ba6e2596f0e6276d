//! Each service's contract: its request, and every way in which it answers.

use serde_json::{Value, json};

use crate::support::{Answer, GATE, Project, RUN, Ran, Server};

struct Contract {
    model: &'static str,
    key: [&'static str; 2],
    route: &'static str,
    body: Value,
    /// Complete with `good` after reasoning, 7 tokens in and 3 out; cut off; refused; a call of `lookup`.
    replies: [Option<Value>; 4],
    spent_quota: Option<(u16, Value)>,
}

fn chat(
    model: &'static str,
    key: [&'static str; 2],
    route: &'static str,
    extra: Value,
) -> Contract {
    let reply = |message: Value, reason| {
        Some(
            json!({"choices": [{"message": message, "finish_reason": reason}], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}),
        )
    };
    let messages = json!([{"role": "system", "content": "new"}, {"role": "user", "content": "c0"}]);
    let mut body = json!({"model": "m", "messages": messages, "max_tokens": 9, "tools": [{"type": "function", "function": {"name": "lookup"}}]});
    body.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    let call = json!({"content": null, "tool_calls": [{"function": {"name": "lookup", "arguments": "{}"}}]});
    let replies = [
        reply(json!({"content": "good", "reasoning": "bad"}), "stop"),
        reply(json!({}), "length"),
        reply(json!({}), "content_filter"),
        reply(call, "tool_calls"),
    ];
    Contract {
        model,
        key,
        route,
        body,
        replies,
        spent_quota: Some((429, json!({"code": "project_spend_limit_exceeded"}))),
    }
}

fn contracts() -> Vec<Contract> {
    let user = json!([{"role": "user", "content": "c0"}]);
    let said = |phase, part: Value| json!({"type": "message", "phase": phase, "content": [part]});
    let response = |output: Value| {
        Some(
            json!({"status": "completed", "output": output, "usage": {"input_tokens": 7, "output_tokens": 3}}),
        )
    };
    let message = |content: Value, reason| {
        Some(
            json!({"content": content, "stop_reason": reason, "usage": {"input_tokens": 2, "cache_read_input_tokens": 5, "cache_creation_input_tokens": null, "output_tokens": 3}}),
        )
    };
    let candidate = |parts: Value, reason| {
        Some(
            json!({"candidates": [{"content": {"parts": parts}, "finishReason": reason}], "usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 1, "thoughtsTokenCount": 2}}),
        )
    };
    let done = |message: Value, reason| {
        Some(
            json!({"message": message, "done": true, "done_reason": reason, "prompt_eval_count": 7, "eval_count": 3}),
        )
    };
    let mut ollama = chat(
        "",
        ["", ""],
        "",
        json!({"stream": false, "truncate": false, "shift": false, "options": {"num_predict": 9}}),
    )
    .body;
    ollama.as_object_mut().unwrap().remove("max_tokens");
    let plugins = json!({"plugins": [{"id": "context-compression", "enabled": false}]});
    vec![
        chat(
            "openai:m",
            ["OPENAI_API_KEY", "authorization: Bearer "],
            "/chat/completions",
            json!({}),
        ),
        chat(
            "azure:m",
            ["AZURE_OPENAI_API_KEY", "api-key: "],
            "/openai/v1/chat/completions",
            json!({}),
        ),
        Contract {
            spent_quota: Some((402, json!({"code": 402}))),
            ..chat(
                "openrouter:m",
                ["OPENROUTER_API_KEY", "authorization: Bearer "],
                "/chat/completions",
                plugins,
            )
        },
        Contract {
            model: "openai:responses:m",
            key: ["OPENAI_API_KEY", "authorization: Bearer "],
            route: "/responses",
            body: json!({"model": "m", "instructions": "new", "input": user, "store": false, "max_output_tokens": 9, "tools": [{"type": "function", "name": "lookup"}]}),
            replies: [
                response(json!([
                    said("commentary", json!({"type": "output_text", "text": "bad"})),
                    said("final_answer", json!({"type": "output_text", "text": "good"}))
                ])),
                Some(
                    json!({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "error": null}),
                ),
                response(json!([said(
                    "final_answer",
                    json!({"type": "refusal", "refusal": "No."})
                )])),
                response(json!([{"type": "function_call", "name": "lookup", "arguments": "{}"}])),
            ],
            spent_quota: Some((429, json!({"type": "insufficient_quota"}))),
        },
        Contract {
            model: "anthropic:m",
            key: ["ANTHROPIC_API_KEY", "authorization: Bearer "],
            route: "/v1/messages",
            body: json!({"model": "m", "system": "new", "messages": user, "max_tokens": 9, "tools": [{"name": "lookup", "input_schema": {"type": "object"}}]}),
            replies: [
                message(
                    json!([{"type": "thinking", "thinking": "bad"}, {"type": "text", "text": "good"}]),
                    "end_turn",
                ),
                message(json!([]), "max_tokens"),
                message(json!([]), "refusal"),
                message(json!([{"type": "tool_use", "name": "lookup", "input": {}}]), "tool_use"),
            ],
            spent_quota: Some((
                429,
                json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}),
            )),
        },
        Contract {
            model: "gemini:m",
            key: ["GEMINI_API_KEY", "x-goog-api-key: "],
            route: "/v1beta/models/m:generateContent",
            body: json!({
                "systemInstruction": {"parts": [{"text": "new"}]},
                "contents": [{"role": "user", "parts": [{"text": "c0"}]}],
                "generationConfig": {"maxOutputTokens": 9},
                "tools": [{"functionDeclarations": [{"name": "lookup"}]}],
            }),
            replies: [
                candidate(json!([{"text": "bad", "thought": true}, {"text": "good"}]), "STOP"),
                candidate(Value::Null, "MAX_TOKENS"),
                Some(json!({"promptFeedback": {"blockReason": "OTHER"}})),
                candidate(json!([{"functionCall": {"name": "lookup", "args": {}}}]), "STOP"),
            ],
            spent_quota: Some((
                429,
                json!({"details": [{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}, {"retryDelay": "0s"}]}),
            )),
        },
        Contract {
            model: "ollama:m",
            key: ["OLLAMA_API_KEY", "authorization: Bearer "],
            route: "/api/chat",
            body: ollama,
            replies: [
                done(json!({"content": "good", "thinking": "bad"}), "stop"),
                done(json!({"content": ""}), "length"),
                None,
                done(
                    json!({"content": "", "tool_calls": [{"function": {"name": "lookup", "arguments": {}}}]}),
                    "stop",
                ),
            ],
            spent_quota: None,
        },
    ]
}

impl Contract {
    /// Runs one case with this check, against a server that gives the answers in turn.
    fn run(&self, check: Value, answers: Vec<Answer>) -> (Ran, Server) {
        let server = Server::start(move |call| answers[call.number.min(answers.len() - 1)].clone());
        let (project, url) = (Project::new(), server.url.trim_end_matches("/v1"));
        project.write("pcr.toml", format!("[model]\nname = '{}'\nbase_url = '{url}'\nmax_tokens = 9\ntools = [{{name = 'lookup'}}]", self.model));
        project.cases(json!([{"id": "a", "input": "c0", "assert": [check]}]));
        (
            Ran::of(project.command(&format!("{RUN} --json")).env(self.key[0], "key-0123456789")),
            server,
        )
    }
}

#[test]
fn each_service_keeps_its_contract() {
    let good = json!({"type": "equals", "value": "good"});
    for contract in contracts() {
        println!("{}", contract.model);
        let [complete, cut_off, refused, tool_call] =
            contract.replies.clone().map(|reply| reply.map(|reply| Answer::json(200, reply)));
        let (ran, server) = contract.run(good.clone(), Vec::from_iter(complete.clone()));
        let (usage, call) =
            (ran.exits(0).value()["prompts"][0]["usage"]["candidate"].clone(), &server.calls()[0]);
        assert_eq!(
            (&usage["input_tokens"], &usage["output_tokens"], &usage["cost"]),
            (&json!(7.0), &json!(3.0), &Value::Null)
        );
        assert_eq!(call.body, contract.body);
        assert!(
            call.head.starts_with(&format!("POST {} ", contract.route))
                && call.head.contains(&format!("{}key-0123456789", contract.key[1])),
            "{}",
            call.head
        );

        for (answer, kind) in
            [(cut_off, "cut_off"), (refused, "refusal"), (tool_call.clone(), "tool_call")]
        {
            let Some(answer) = answer else { continue };
            assert_eq!(
                contract.run(good.clone(), vec![answer]).0.exits(1).cases()[0]["failure"]["kind"],
                kind
            );
        }
        contract
            .run(json!({"type": "tool-call-f1", "value": ["lookup"]}), Vec::from_iter(tool_call))
            .0
            .exits(0);

        let passing = [
            Answer::error(200, json!({"message": "upstream"})),
            Answer::error(429, json!({"message": "slow down"})),
        ];
        let (ran, server) =
            contract.run(good.clone(), passing.into_iter().chain(complete).collect());
        assert_eq!((ran.code, server.count()), (Some(0), 3));
        if let Some((status, error)) = &contract.spent_quota {
            let (ran, server) =
                contract.run(good.clone(), vec![Answer::json(*status, json!({"error": error}))]);
            assert_eq!((ran.says("is spent").code, server.count()), (Some(3), 1));
        }
    }
}

#[test]
fn extra_headers_and_fields_are_sent_and_older_routes_can_be_chosen() {
    let server =
        Server::start(|_| Answer::error(400, json!({"message": "you sent team-0123456789"})));
    let settings = "[model.headers]\nanthropic-version = '2023-06-01'\nx-team = 'T ${TEAM}'\n[model.body]\nthinking = {type = 'adaptive'}";
    let project = Project::served_by(&server, settings);
    project.text_cases(1).pcr(RUN).exits(2).says("TEAM is not set");
    project
        .write("pcr.toml", project.read("pcr.toml").replace("openai:m", "anthropic:m"))
        .sh(&format!("TEAM=team-0123456789 ANTHROPIC_API_KEY=k pcr {RUN}"))
        .exits(3)
        .never_says("team-0");
    let call = &server.calls()[0];
    assert!(
        [
            "POST /v1/messages ",
            "x-team: T team-0123456789",
            "x-api-key: k",
            "anthropic-version: 2023-06-01"
        ]
        .iter()
        .all(|part| call.head.contains(part))
    );
    assert_eq!(call.body["thinking"], json!({"type": "adaptive"}));

    let origin = server.url.trim_end_matches("/v1");
    project
        .write("pcr.toml", "")
        .sh(&format!(
            "AZURE_OPENAI_ENDPOINT={origin} OPENAI_API_VERSION=v7 pcr {RUN} --model azure:mine"
        ))
        .exits(3);
    assert!(
        server.calls()[1]
            .head
            .starts_with("POST /openai/deployments/mine/chat/completions?api-version=v7 ")
    );
}

/// Each reply costs a cent, and the new prompt's are twice as long.
fn priced() -> (Project, Server) {
    let server = Server::start(|call| {
        let usage = json!({"prompt_tokens": 1000, "completion_tokens": if call.system == "old" { 10 } else { 20 }});
        Answer::json(200, json!({"choices": [{"message": {"content": "good"}}], "usage": usage}))
    });
    let project = Project::served_by(&server, "[model.prices]\ninput = 10\noutput = 0");
    project.text_cases(5);
    (project, server)
}

#[test]
fn usage_is_compared_and_a_cost_limit_stops_in_time() {
    let (project, server) = priced();
    project
        .pcr(&format!("{GATE} --max-cost 0.075"))
        .exits(3)
        .says("--max-cost")
        .says("7 model calls for $0.07");
    assert_eq!(server.count(), 7);
    project.pcr(GATE).exits(0).says("10 → 20 output tokens").says("$0.01000 → $0.01000");
    Project::served_by(&server, "")
        .text_cases(1)
        .pcr(&format!("{RUN} --max-cost 1"))
        .exits(2)
        .says("[model.prices]");
}

#[test]
fn a_dry_run_shows_the_exact_requests_and_sends_none() {
    let (project, server) = priced();
    let preview = project.json(&format!("{GATE} --dry-run")).exits(0).value();
    assert_eq!((&preview["calls"], server.count()), (&json!(20), 0));
    project.pcr(RUN).exits(0);
    assert!(
        preview["requests"]
            .as_array()
            .unwrap()
            .iter()
            .any(|request| request["body"] == server.calls()[0].body)
    );
    project
        .pcr(&format!("{GATE} --dry-run"))
        .exits(0)
        .says("would make 15 model calls, for roughly $");
    let cost = |check: &str| {
        project.cases(
            json!([{"id": "a", "input": "a", "assert": [{"type": check, "value": "Kind."}]}]),
        );
        let preview = project.json(&format!("{RUN} --dry-run")).exits(0).value();
        (preview["judge_calls"].as_u64().unwrap(), preview["cost"].as_f64().unwrap())
    };
    let (plain, judged) = (cost("contains"), cost("llm-rubric"));
    assert!((plain.0, judged.0) == (0, 1) && judged.1 > plain.1 + 0.003);
}

#[test]
fn a_gate_compares_two_models_under_one_prompt() {
    let server = Server::start(|call| Answer::good_if(call.body["model"] != "weak"));
    let project = Project::served_by(&server, "");
    project.text_cases(3).write("p.txt", "Be kind.");
    let gate = "gate p.txt p.txt cases.json";
    project
        .pcr(&format!("{gate} --baseline-model openai:strong --model openai:weak"))
        .exits(1)
        .says("3 of 3 cases regressed");
    project.pcr(&format!("{gate} --baseline-model openai:weak --model openai:strong")).exits(0);
    project.pcr("gate --baseline-model openai:weak").exits(2).says("needs files");
}

#[test]
fn one_services_address_and_secrets_never_reach_another() {
    let (own, other) =
        (Server::start(|_| Answer::text("good")), Server::start(|_| Answer::text("good")));
    let project =
        Project::served_by(&own, "api_key_env = 'OWN_KEY'\nheaders = { x-team = '${OWN_KEY}' }");
    let mut command = project.text_cases(1).command(&format!("{RUN} --model openrouter:m"));
    Ran::of(command.env("OWN_KEY", "own-secret-0123456789").env("OPENROUTER_BASE_URL", &other.url))
        .exits(0);
    assert_eq!((own.count(), other.count()), (0, 1));
    assert!(!other.calls()[0].head.contains("own-secret"));
}

#[test]
fn a_reply_that_is_of_no_use_is_paid_for_and_not_rolled_again() {
    let usage = json!({"promptTokenCount": 1000, "candidatesTokenCount": 0});
    let body = json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}], "usageMetadata": usage});
    let server = Server::start(move |_| Answer::json(200, body.clone()));
    let project = Project::served_by(&server, "[model.prices]\ninput = 200\noutput = 0");
    project.text_cases(9).edit("pcr.toml", "openai:m", "gemini:m");
    let result = project.json(&format!("{RUN} --max-cost 0.5")).exits(3).says("MALFORMED").value();
    assert_eq!((&result["spent"]["cost"], server.count()), (&json!(0.4), 2));
}

#[test]
fn a_setting_is_known_under_its_formats_name_and_a_filtered_prompt_is_free() {
    let server = Server::start(|_| {
        Answer::error(400, json!({"message": "No.", "param": "reasoning.effort"}))
    });
    let project = Project::served_by(&server, "reasoning_effort = 'max'");
    project.text_cases(30).edit("pcr.toml", "openai:m", "openai:responses:m");
    project.pcr(&format!("{RUN} --concurrency 1")).exits(3).says("rejects the setting `reasoning`");
    assert_eq!(server.count(), 1);

    let server = Server::start(|_| Answer::error(400, json!({"code": "content_filter"})));
    let project = Project::served_by(&server, "[model.prices]\ninput = 1\noutput = 1");
    assert_eq!(
        project.text_cases(2).json(&format!("{RUN} --max-cost 1")).statuses(),
        ["failed"; 2]
    );
}
