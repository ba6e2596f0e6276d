//! The five measures that pcr is held to, beside its peers.

use serde_json::{Value, json};

use crate::server;
use crate::site::{Site, Timing, text_cases};
use crate::{has_peer, row};

const RUN: &str = "pcr run old.txt cases.json";

fn promptfoo(site: &Site, tests: Vec<Value>, at_once: usize, code: i32) -> Timing {
    let prompt =
        json!([{"role": "system", "content": "Answer."}, {"role": "user", "content": "{{input}}"}]);
    site.write(
        "peer.json",
        json!({"prompts": [prompt.to_string()], "providers": ["openai:chat:m"], "tests": tests}),
    );
    site.time(
        &format!("promptfoo eval -c peer.json -j {at_once} --no-table --no-progress-bar"),
        code,
    )
}

fn beside(name: &str, peer: &Timing, own: &Timing) {
    let (time, memory) = (peer.seconds / own.seconds, peer.megabytes / own.megabytes);
    row(&format!("  {name}"), format!("{peer}: {time:.1}x the time, {memory:.1}x the memory"));
}

/// Each case's reference and source as a reply, less those that never end.
pub fn programs(file: &str) -> (Site, Vec<(Value, String)>) {
    let (text, mut all) = (std::fs::read_to_string(file).unwrap(), Vec::new());
    for case in text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        all.extend(
            ["reference", "source"]
                .map(|field| (case.clone(), case[field].as_str().unwrap().to_owned())),
        );
    }
    let (site, mut cases) =
        (Site::new(&server::start(all.iter().map(|(_, code)| code.clone()).collect())), Vec::new());
    for (n, (case, _)) in all.iter_mut().enumerate() {
        (case["id"], case["input"]) = (json!(n), json!(format!("<<code {n}>>")));
        cases.push(case.clone());
    }
    site.write("old.txt", "{{ input }}").write("cases.json", json!(cases));
    let mut results = outcomes(&site.time(&format!("{RUN} --json"), 1)).into_iter();
    all.retain(|_| !["timeout", "limit"].contains(&&*results.next().unwrap()));
    site.write("cases.json", Value::from_iter(all.iter().map(|(case, _)| case.clone())));
    (site, all)
}

fn outcomes(run: &Timing) -> Vec<String> {
    let result: Value = serde_json::from_str(&run.stdout).unwrap();
    let cases = result["prompts"][0]["cases"].as_array().unwrap();
    cases.iter().map(|case| case["failure"]["kind"].as_str().unwrap_or("passed").into()).collect()
}

pub fn cpp(file: &str) {
    let ((site, all), cores) =
        (programs(file), std::thread::available_parallelism().unwrap().get());
    let own = site.median(&format!("{RUN} --json"), 1, true);
    row(&format!("{} C++ programs", all.len()), &own);

    for (n, (case, code)) in all.iter().enumerate() {
        site.write(&format!("{n}.cpp"), format!("{code}\n{}", case["test"].as_str().unwrap()));
    }
    let each =
        "(g++ -std=c++17 $0.cpp -o $0.out && ./$0.out) >/dev/null 2>&1 && echo $0; rm -f $0.out";
    site.write("plain.sh", format!("seq 0 {} | xargs -n1 -P{cores} sh -c '{each}'", all.len() - 1));
    let plain = site.time("sh plain.sh", 0);
    beside("bare g++", &plain, &own);
    for (n, outcome) in outcomes(&own).iter().enumerate() {
        assert_eq!(
            outcome == "passed",
            plain.stdout.lines().any(|line| line == n.to_string()),
            "program {n}"
        );
    }
    if has_peer("promptfoo") {
        let test = |(n, (case, _)): (usize, &(Value, _))| json!({"vars": {"n": n, "input": case["input"]}, "assert": [{"type": "javascript", "value": "file://compile.cjs"}]});
        site.write("compile.cjs", include_str!("compile.cjs"));
        let peer = promptfoo(&site, all.iter().enumerate().map(test).collect(), cores, 100);
        assert!(
            peer.stdout.contains(&format!("{} passed", plain.stdout.lines().count())),
            "{}",
            peer.stdout
        );
        beside("promptfoo", &peer, &own);
    }
}

pub fn text(url: &str) {
    let (site, cases) = (Site::new(url), text_cases("text", 5000));
    let own = site.write("cases.json", &cases).median(RUN, 0, true);
    row("5,000 text cases", &own);
    if has_peer("promptfoo") {
        let test =
            |case: &Value| json!({"vars": {"input": case["input"]}, "assert": case["assert"]});
        beside(
            "promptfoo",
            &promptfoo(&site, cases.as_array().unwrap().iter().map(test).collect(), 8, 0),
            &own,
        );
    }
    if has_peer("inspect") {
        let python = which::which("inspect").unwrap().with_file_name("python");
        site.write("inspect_run.py", include_str!("inspect_run.py"));
        beside("inspect-ai", &site.time(&format!("{} inspect_run.py", python.display()), 0), &own);
    }
}

pub fn waiting(url: &str) {
    let site = Site::new(url);
    let own = site.write("cases.json", text_cases("slow", 1280)).median(
        &format!("{RUN} --concurrency 128"),
        0,
        true,
    );
    let limit = server::SLOW.as_secs_f64() * 10.0;
    row("1,280 slow replies, 128 at once", format!("{own}: {:.3}x the limit", own.seconds / limit));
}

pub fn stored() {
    let code = |n| format!("#include <vector>\nint f(int a) {{ return a + {n}; }}");
    let site = Site::new(&server::start((0..50).map(code).collect()));
    let case = |n| json!({"id": n, "input": format!("<<code {n}>>"), "source": code(99), "test_call": format!("f(0) == {n}")});
    site.write("cases.json", Value::from_iter((0..50).map(case)));
    let gate = "pcr gate old.txt new.txt cases.json";
    site.time(gate, 0);
    row("A stored gate of 50 C++ cases", site.median(gate, 0, false));
    site.write("pcr.toml", "[model]\nname = 'openai:m'\n[[prompt]]\nname = 'p'\nfile = 'old.txt'\ncases = 'cases.json'");
    site.time("sh -ec 'git init -qb main; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm a; cp new.txt old.txt'", 0);
    row("  the same against git", site.median("pcr gate --full", 0, false));
}

pub fn growth(url: &str) {
    let [small, large] = [5000, 50_000].map(|count| {
        Site::new(url).write("cases.json", text_cases("long", count)).median(RUN, 0, true)
    });
    row("5,000 replies of 4 KB", &small);
    row(
        "50,000 replies of 4 KB",
        format!("{large}: {:.1}x the time", large.seconds / small.seconds),
    );
}
