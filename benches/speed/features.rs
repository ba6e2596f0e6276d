//! Every other feature, on a small input and a large one.

use serde_json::json;

use crate::row;
use crate::site::{Site, Timing, text_cases};

fn both(name: &str, sizes: [usize; 2], measure: impl Fn(usize) -> Timing) {
    let [small, large] = sizes.map(measure);
    row(&format!("{name}: {} and {}", sizes[0], sizes[1]), format!("{small}; {large}"));
}

pub fn languages() {
    for (language, function) in [
        ("c", "int f(int a) { return a + N; }"),
        ("cpp", "#include <string>\nint f(int a) { return std::stoi(\"N\") + a; }"),
        ("python", "def f(a):\n    return a + N"),
        ("javascript", "const f = (a) => a + N;"),
        ("rust", "fn f(a: i32) -> i32 { a + N }"),
    ] {
        both(&format!("Programs in {language}"), [1, 100], |count| {
            let site = Site::new(&crate::server::start(
                (0..count).map(|n| function.replace('N', &n.to_string())).collect(),
            ));
            let case = |n| json!({"id": n, "language": language, "input": format!("<<code {n}>>"), "test_call": format!("f(0) == {n}")});
            site.write("cases.json", json!((0..count).map(case).collect::<Vec<_>>()))
                .time("pcr run old.txt cases.json", 0)
        });
    }
}

pub fn scripts(url: &str) {
    for (kind, value) in [("javascript", "output.includes('good')"), ("python", "'good' in output")]
    {
        both(&format!("Checks in {kind}"), [1, 5000], |count| {
            let cases = text_cases("text", count)
                .to_string()
                .replace("contains", kind)
                .replace("good", value);
            Site::new(url).write("cases.json", cases).time("pcr run old.txt cases.json", 0)
        });
    }
}

pub fn formats(url: &str) {
    let json =
        r#"{"id": "c#", "input": "Question #", "assert": [{"type": "contains", "value": "good"}]}"#;
    for (file, start, case) in [
        ("cases.jsonl", "", json),
        (
            "cases.yaml",
            "",
            "- id: c#\n  input: Question-#\n  assert:\n    - {type: contains, value: good}",
        ),
        (
            "cases.toml",
            "",
            "[[cases]]\nid = 'c#'\ninput = 'Question #'\nassert = [{type = 'contains', value = 'good'}]",
        ),
        ("cases.csv", "id,input,assert\n", "c#,Question #,contains: good"),
        (
            "promptfoo.yaml",
            "prompts: ['{{q}}']\nproviders: [openai:m]\ntests:\n",
            "- description: c#\n  vars: {q: Question-#}\n  assert: [{type: contains, value: good}]",
        ),
    ] {
        both(&format!("Cases read from {file}"), [50, 50_000], |count| {
            let cases: String =
                (0..count).map(|n| case.replace('#', &n.to_string()) + "\n").collect();
            let files = if file.starts_with("cases") { "old.txt" } else { "--config" };
            Site::new(url).write(file, format!("{start}{cases}")).median(
                &format!("pcr run {files} {file} --case c1"),
                0,
                false,
            )
        });
    }
}

fn rules(count: usize, word: &str) -> String {
    (0..count)
        .map(|n| format!("- Always follow {word} {n} when you answer about topic {}.\n", n * 7))
        .collect()
}

pub fn diagnosis(url: &str) {
    both("Instructions in a rewritten prompt, `diff`", [20, 2000], |count| {
        let site = Site::new(url);
        site.write("old.txt", rules(count, "rule")).write("new.txt", rules(count, "law")).median(
            "pcr diff old.txt new.txt",
            0,
            false,
        )
    });
    for (command, files) in [("blame", "old.txt new.txt"), ("coverage", "old.txt")] {
        both(&format!("Instructions and cases, `{command}`"), [10, 100], |count| {
            let site = Site::new(url);
            let edited =
                rules(count, "rule").replace("rule 3 ", "law 3 ").replace("topic", "subject");
            site.write("old.txt", rules(count, "rule")).write("new.txt", edited);
            let cases = text_cases("rule", count).to_string().replace(">>", ">>.");
            site.write("cases.json", cases).time(&format!("pcr {command} {files} cases.json"), 0)
        });
    }
}

pub fn gates(url: &str) {
    let sites = [25, 2500].map(|count| {
        let site = Site::new(url);
        site.write("cases.json", text_cases("long", count))
            .time("pcr gate old.txt new.txt cases.json --html out", 0);
        site
    });
    let site = |replies| &sites[usize::from(replies > 100)];
    for flags in ["", "--json", "--markdown out", "--junit out", "--html out"] {
        both(&format!("Cases in `report {flags}`"), [25, 2500], |cases| {
            site(4 * cases).median(&format!("pcr report {flags}"), 0, false)
        });
    }
    both("Stored replies of 4 KB in a gate, with drift", [100, 10_000], |replies| {
        site(replies).median("pcr gate old.txt new.txt cases.json", 0, false)
    });
}

pub fn store(url: &str) {
    let site = Site::new(url);
    site.write("cases.json", text_cases("text", 50)).time("pcr store", 0);
    let fill = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)
                INSERT INTO replies SELECT randomblob(32), 0, i / 5000, printf('%400c', 'a') FROM n";
    rusqlite::Connection::open(site.path(".pcr/store/store.sqlite"))
        .unwrap()
        .execute(fill, [])
        .unwrap();
    let gate = "pcr gate old.txt new.txt cases.json";
    row("A store of a million replies: a new gate", site.time(gate, 0));
    row("  a stored gate", site.median(gate, 0, false));
    row("  `pcr store prune`", site.time("pcr store prune", 0));
}
