use std::sync::{Arc, Barrier};

use serde_json::json;

use crate::support::{Answer, Project, RUN, Ran, Server};

const KEY: &str = "sk-test-0123456789abcdef";

#[test]
fn only_what_the_user_set_is_sent() {
    let server = Server::start(|_| Answer::good_if(true));
    Project::served_by(&server, "").text_cases(1).pcr(RUN).exits(0);
    let messages = json!([{"role": "system", "content": "new"}, {"role": "user", "content": "c0"}]);
    assert_eq!(server.calls()[0].body, json!({"model": "m", "messages": messages}));
    assert!(server.calls()[0].head.starts_with("POST /v1/chat/completions "));
    assert!(!server.calls()[0].head.contains("authorization"));

    let project =
        Project::served_by(&server, "max_completion_tokens = 9\nseed = 5\nconcurrency = 1");
    project.text_cases(1).pcr(&format!("{RUN} --repeats 2 --max-tokens 7")).exits(0);
    let sent = |seed| json!({"model": "m", "messages": messages, "max_completion_tokens": 7, "seed": seed});
    assert_eq!([&server.calls()[1].body, &server.calls()[2].body], [&sent(5), &sent(6)]);
}

#[test]
fn calls_run_at_once() {
    let all_four = Arc::new(Barrier::new(4));
    let server = Server::start(move |_| {
        all_four.wait();
        Answer::good_if(true)
    });
    Project::served_by(&server, "retries = 0\ntimeout = 60")
        .text_cases(8)
        .pcr(&format!("{RUN} --concurrency 4"))
        .exits(0);
}

#[test]
fn a_provider_that_stays_down_ends_the_run_and_keeps_finished_trials() {
    let spent = json!({"type": "insufficient_quota", "message": "pay up"});
    let long_wait =
        Answer::Http { status: 429, headers: "retry-after: 86400\r\n".into(), body: String::new() };
    let no_retry = Answer::Http {
        status: 503,
        headers: "x-should-retry: false\r\n".into(),
        body: "<html>".into(),
    };
    for (answer, cause, calls) in [
        (Answer::error(429, json!("busy")), "rate limit", 16 * 5),
        (Answer::error(500, json!({"message": "oops"})), "oops", 16 * 5),
        (Answer::error(200, json!({"code": 502, "message": "upstream"})), "HTTP 502", 16 * 5),
        (long_wait, "86400 s", 16),
        (no_retry, "<html>", 98),
        (Answer::error(429, spent), "quota is spent", 1),
        (Answer::error(401, json!({"message": "who?"})), "OPENAI_API_KEY", 1),
        (Answer::error(404, json!("nope")), "base URL", 1),
    ] {
        let server =
            Server::start(
                move |call| if call.number < 2 { Answer::good_if(true) } else { answer.clone() },
            );
        let project = Project::served_by(&server, "concurrency = 1");
        project.text_cases(100).pcr(RUN).exits(3).says(cause).says("2/100 cases passed");
        assert_eq!(server.count(), 2 + calls, "{cause}");
        project.pcr(&format!("{RUN} --max-calls 0")).exits(3).says("2 stored replies");
    }
}

#[test]
fn silence_ends_the_run_after_one_retry() {
    let server = Server::start(|_| Answer::Silence);
    let project = Project::served_by(&server, "concurrency = 1\ntimeout = 0.5");
    project.text_cases(100).pcr(RUN).exits(3).says("no reply within 0.5 s");
    assert!(server.count() <= 2);

    let server =
        Server::start(
            |call| if call.user == "c0" { Answer::good_if(true) } else { Answer::Silence },
        );
    let project = Project::served_by(&server, "timeout = 2\nretries = 0");
    for _ in 0..2 {
        assert_eq!(project.text_cases(2).json(RUN).exits(3).statuses(), ["passed", "error"]);
    }
    assert_eq!(server.calls().iter().filter(|call| call.user == "c0").count(), 1);
}

#[test]
fn a_broken_connection_is_retried_and_a_closed_port_is_named() {
    let server =
        Server::start(|call| if call.number == 0 { Answer::Broken } else { Answer::good_if(true) });
    let project = Project::served_by(&server, "retries = 1");
    project.text_cases(1).pcr(RUN).exits(0);

    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let ran = project.pcr(&format!("{RUN} --base-url http://user:{KEY}@{closed}/v1"));
    ran.exits(3).says(&format!("cannot connect to http://{closed}")).never_says(KEY);
}

#[test]
fn a_rejected_setting_is_named() {
    for name in ["temperature", "max_tokens"] {
        let server = Server::start(move |_| {
            Answer::error(400, json!({"param": name, "message": "Unsupported."}))
        });
        let project =
            Project::served_by(&server, "temperature = 0\nmax_tokens = 5\nconcurrency = 1");
        project.text_cases(5).pcr(RUN).exits(3).says(&format!("rejects the setting `{name}`"));
        assert_eq!(server.count(), 1);
    }
}

#[test]
fn every_way_for_a_reply_to_end_has_its_name() {
    let parts = json!([{"type": "thinking", "thinking": "bad"}, {"type": "text", "text": "go"}, {"type": "text", "text": "od"}]);
    for (answer, code, says) in [
        (
            Answer::choice(json!({"content": null}), "length"),
            1,
            "cut off: the reply reached the token limit, max_tokens = 8",
        ),
        (Answer::choice(json!({"content": "good"}), "length"), 1, "cut off"),
        (
            Answer::choice(json!({"content": null, "refusal": "No good."}), "stop"),
            1,
            "refusal: No good.",
        ),
        (Answer::choice(json!({}), "content_filter"), 1, "refusal"),
        (Answer::error(400, json!({"code": "content_filter"})), 1, "refusal"),
        (
            Answer::choice(json!({"content": "good", "tool_calls": []}), "tool_calls"),
            1,
            "tool call",
        ),
        (
            Answer::choice(json!({"content": "bad", "reasoning": "good"}), "stop"),
            1,
            "assertion failed",
        ),
        (Answer::text("<think>good</think>bad"), 1, "assertion failed"),
        (Answer::text("<think>good"), 1, "no answer"),
        (Answer::choice(json!({"content": "good", "tool_calls": [{}]}), "stop"), 1, "tool call"),
        (Answer::choice(json!({"content": null}), "stop"), 3, "sent no reply"),
        (Answer::choice(json!({"content": "good"}), "abort"), 3, "finish_reason: abort"),
        (Answer::choice(json!({"content": parts}), "stop"), 0, "1/1"),
    ] {
        let server = Server::start(move |_| answer.clone());
        Project::served_by(&server, "max_tokens = 8\nretries = 0")
            .text_cases(1)
            .pcr(RUN)
            .exits(code)
            .says(says);
    }
}

#[test]
fn an_echoed_key_goes_nowhere() {
    let server = Server::start(|call| match call.user.as_str() {
        "c0" => Answer::text(&call.head),
        _ => Answer::error(401, json!({"message": format!("Incorrect key {KEY}")})),
    });
    let project = Project::served_by(&server, "concurrency = 1");
    project.text_cases(2);
    for flags in [
        "--record r.jsonl --html r.html --markdown r.md --junit r.xml",
        "--json",
        "--model 'command:echo $OPENAI_API_KEY >&2; exit 1'",
    ] {
        Ran::of(project.command(&format!("{RUN} {flags}")).env("OPENAI_API_KEY", KEY))
            .says("[redacted]")
            .never_says(KEY);
    }
    assert!(server.calls()[0].head.contains(&format!("Bearer {KEY}")));
    project.sh(&format!("grep -r {KEY} .")).exits(1);
}

#[test]
fn a_key_is_masked_when_it_is_escaped_or_in_the_address() {
    let body = r#"{"detail": "ab12\/cd34ef56 at ?key=in-the-address"}"#;
    let server =
        Server::start(|_| Answer::Http { status: 401, headers: String::new(), body: body.into() });
    let project = Project::served_by(&server, "");
    let mut command = project
        .text_cases(1)
        .command(&format!("{RUN} --base-url {}?key=in-the-address", server.url));
    Ran::of(command.env("OPENAI_API_KEY", "ab12/cd34ef56")).says("[redacted] at ?key=[redacted]");
}

#[test]
fn a_check_for_a_leaked_key_sees_through_the_mask() {
    let project = Project::new();
    project.cases(
        json!([{"id": "a", "input": "x", "assert": [{"type": "not-contains", "value": KEY}]}]),
    );
    let ran = Ran::of(
        project
            .command(&format!("{RUN} --json --model 'command:echo {KEY}'"))
            .env("SHOP_API_KEY", KEY),
    );
    ran.exits(1).never_says(KEY);
}

#[test]
fn a_redirect_is_not_followed() {
    let other = Server::start(|_| Answer::good_if(true));
    let headers = format!("location: {}/chat/completions\r\n", other.url);
    let server = Server::start(move |_| Answer::Http {
        status: 307,
        headers: headers.clone(),
        body: String::new(),
    });
    Project::served_by(&server, "").text_cases(1).pcr(RUN).exits(3).says("HTTP 307");
    assert_eq!(other.count(), 0);
}

#[test]
fn a_model_that_cannot_be_called_is_wrong_input() {
    let project = Project::new();
    project.text_cases(1).pcr(RUN).exits(2).says("--model");
    project.pcr(&format!("{RUN} --model opnai:m")).exits(2).says("Did you mean `openai`?");
    project.pcr(&format!("{RUN} --model openai:m")).exits(2).says("OPENAI_API_KEY is not set");
    project
        .pcr(&format!("{RUN} --model openai:m --base-url localhost:8080"))
        .exits(2)
        .says("http://");
}

#[test]
fn a_command_that_hangs_floods_or_is_missing_is_an_error() {
    let project = Project::new();
    project.text_cases(1);
    let run = |line: &str| project.pcr(&format!("{RUN} --model 'command:{line}"));
    run("sleep 600' --timeout 0.2").exits(3).says("timed out");
    run("yes'").exits(3).says("more than 16 MiB");
    run("no-such-agent'").exits(3).says("not found");
    run("sleep 600 & echo good'").exits(0);
}

#[test]
fn a_call_that_is_unlucky_under_a_rate_limit_keeps_trying() {
    let server = Server::start(|call| {
        std::thread::sleep(std::time::Duration::from_millis(if call.user == "c0" {
            60
        } else {
            10
        }));
        match call.user == "c0" && call.repeat < 2 {
            true => Answer::Http {
                status: 429,
                headers: "retry-after-ms: 1\r\n".into(),
                body: "{}".into(),
            },
            false => Answer::text("good"),
        }
    });
    Project::served_by(&server, "retries = 1").text_cases(60).pcr(RUN).exits(0);
}
