use serde_json::{Value, json};

use crate::support::{Answer, Project, RUN, Replies, Server};

const BUG: &str = "int add(int a, int b) { return a - b; }";
const FIX: &str = "int add(int a, int b) { return a + b; }";
const WRONG: &str = "int add(int a, int b) { return a * b; }";

fn add() -> Value {
    json!({"source": BUG, "test_call": "add(0, 0) == 0 && add(2, 3) == 5"})
}

fn replies(templates: &[(&str, &'static str)]) -> Replies {
    let fill = |text: &str| text.replace("BUG", BUG).replace("FIX", FIX).replace("WRONG", WRONG);
    Replies(templates.iter().map(|(text, outcome)| (add(), fill(text), *outcome)).collect())
}

#[test]
fn the_fix_is_found_however_it_is_wrapped() {
    let wrappings = [
        "```\nFIX\n```",
        "```cpp\nFIX\n```",
        "```c++\nFIX\n```",
        "```C++\r\nFIX\r\n```\r\n",
        "FIX",
        "FIX\n```",
        "FIX\n```\nIt's fixed (at last).",
        "```cpp\nFIX",
        "Here's the fix:\nFIX\nThis adds, rather than subtracts; that's all.",
        "Sure! Use `FIX` instead.",
        "<code>FIX</code>",
        "1. Replace it:\n\n    ```cpp\n    FIX\n    ```",
        r#"{"original": "BUG", "fixed_code": "FIX", "why": "sign"}"#,
    ];
    replies(&wrappings.map(|reply| (reply, "passed"))).check();
}

#[test]
fn the_fix_is_told_from_drafts_quotes_and_examples() {
    replies(&[
        ("<think>\n```cpp\nWRONG\n```\n</think>\n```cpp\nFIX\n```", "passed"),
        ("<think>FIX</think>\nWRONG", "assertion"),
        ("```cpp\nBUG\n```\nbecomes\n```cpp\nFIX\n```\n```sh\ng++ a.cpp\n```", "passed"),
        ("```cpp\nFIX\n```\nYou had:\n```cpp\nBUG\n```", "passed"),
        ("```cpp\n// Before\nBUG\n// After\nFIX\n```", "passed"),
        ("Original:\nBUG\n\nFixed:\nFIX", "passed"),
        ("```cpp\nWRONG\n```\nWait, that multiplies. Corrected:\n```cpp\nFIX\n```", "passed"),
        ("```cpp\nFIX\n```\nAlternatively:\n```cpp\nWRONG\n```", "passed"),
        ("```cpp\nWRONG\n```\nAlternatively:\n```cpp\nFIX\n```", "assertion: add(2, 3) == 5 is false"),
        ("```cpp\nFIX\nint main() { std::cout << add(1, 2); }\n```", "passed"),
        ("```cpp\nWRONG\nint main() { return 0; }\n```", "assertion"),
        ("```cpp\nFIX\n```\nTry it:\n```cpp\n#include <cstdio>\nint main() { return add(1, 2); }\n```", "passed"),
        ("```cpp\nFIX\n```\nThen:\n```cpp\nint sum = add(1, 2);\n```", "passed"),
        ("```cpp\nFIX\n\nadd(1, 2); // 3\nstd::cout << add(2, 2);\n```", "passed"),
        ("```cpp\nint neg(int x) { return -x; }\n```\nand\n```cpp\nint add(int a, int b) { return a - neg(b); }\n```", "passed"),
        ("Add\n```cpp\n#include <functional>\n```\nand\n```cpp\nint add(int a, int b) { return std::plus<>()(a, b); }\n```", "passed"),
    ])
    .check();
}

#[test]
fn the_words_around_a_block_say_whether_it_is_the_fix() {
    replies(&[
        ("Here's how to fix your code:\n```\nFIX\n```\nIf you'd rather multiply:\n```\nWRONG\n```", "passed"),
        ("Check it before adding:\n```\nWRONG\n```\nOr, shorter:\n```\nFIX\n```", "assertion"),
        ("Fixed:\n```\nFIX\n```\nWait, no. Let me redo that:\n```\nWRONG\n```", "assertion"),
        ("The fixed code:\n```\nBUG\n```\nAlternatively:\n```\nFIX\n```", "assertion"),
        ("```cpp\nFIX\n```\nDon't do this:\n```cpp\nWRONG\n```", "passed"),
        ("```cpp\nFIX\n```\nThe fixed `int add(int a, int b) { ... }` adds.", "passed"),
        ("```cpp\nFIX\n```\nIn Java:\n```java\nstatic WRONG\n```", "passed"),
        ("```cpp\nFIX\n```\nTests:\n```cpp\n#include <gtest/gtest.h>\nTEST(A, B) { add(1, 2); }\n```", "passed"),
        ("Add:\n```cpp\nconst int ONE = 1;\n```\nThen:\n```cpp\nint add(int a, int b) { return a + b * ONE; }\n```", "passed"),
        ("```diff\n-BUG\n+FIX\n```", "passed"),
        ("> ```cpp\n> FIX\n> ```", "passed"),
        ("```cpp\nFIX\n}\n```", "compile_error"),
    ])
    .check();
}

#[test]
fn a_comment_never_removes_code() {
    let source = "struct Counter { int n; Counter(); };\nCounter::Counter() : n(0) {}";
    let reply =
        format!("// Holds the current count, as before\n{}", source.replace("n(0)", "n(1)"));
    Replies::to(json!({"source": source, "test_call": "Counter().n == 1"}), &[(&reply, "passed")])
        .check();
}

#[test]
fn each_failure_has_its_own_name() {
    replies(&[
        ("I can't help with that (sorry); ask again.", "no_code"),
        ("", "no_code"),
        ("```sh\ng++ a.cpp\n```", "no_code"),
        ("```cpp\nint add(int a, int b) { return a + b }\n```", "compile_error: expected ';'"),
        ("int sum(int a, int b) { return a + b; }", "compile_error: 'add' was not declared"),
        (
            "int plus(int, int);\nint add(int a, int b) { return plus(a, b); }",
            "compile_error: undefined reference",
        ),
        ("int add(int a, int b) { char c{300}; return a + b; }", "compile_error: narrowing"),
        ("int add(int a, int b) { return *(volatile int*)0; }", "crash: segmentation fault"),
        (
            "#include <stdexcept>\nint add(int, int) { throw std::range_error(\"no\"); }",
            "crash: uncaught std::range_error: no",
        ),
    ])
    .check();
}

#[test]
fn exit_status_0_is_not_proof() {
    replies(&[
        ("#include <cstdlib>\nint add(int, int) { std::exit(0); }", "early_exit"),
        ("#include <unistd.h>\nint skip = (_exit(0), 0);\nWRONG", "early_exit"),
        ("#include <cstdio>\nint add(int, int) { std::puts(\"PASS\"); return 7; }", "assertion"),
        ("#include <cstdlib>\nint add(int, int) { std::atexit([] { std::_Exit(0); }); return 7; }", "assertion"),
        ("WRONG\n#define if(x) if (true)", "assertion"),
    ])
    .check();
}

#[test]
fn a_whole_driver_must_reach_its_end() {
    let driver = |body: &str| json!({"source": format!("#include <cassert>\n#include <cstdlib>\n{BUG}"), "test": format!("int main() {{ {body} }}")});
    let (asserts, exits) =
        (driver("assert(add(2, 3) == 5);"), driver("std::exit(add(2, 3) == 5 ? 0 : 1);"));
    let leave = "int add(int, int) { std::exit(0); }";
    Replies(vec![
        (asserts.clone(), FIX.into(), "passed"),
        (asserts.clone(), WRONG.into(), "assertion: add(2, 3) == 5 is false"),
        (asserts.clone(), format!("#define NDEBUG\n#include <cassert>\n{WRONG}"), "assertion"),
        (asserts, leave.into(), "early_exit"),
        (exits.clone(), FIX.into(), "passed"),
        (exits.clone(), WRONG.into(), "assertion: the test returned 1"),
        (exits, leave.into(), "early_exit"),
        (driver("return 256;"), FIX.into(), "assertion"),
    ])
    .check();
}

#[test]
fn the_program_has_the_headers_that_were_named_and_no_others() {
    let div = json!({"source": "int div(int a, int b) { return a / b; }", "test_call": "div(4, 0) == -1"});
    let flip = json!({
        "source": "// Reverses.\n#include <vector>\nusing namespace std;\nvector<int> f(vector<int> v) { return v; }",
        "test_call": ["f({1, 2}) == std::vector<int>{2, 1}", "f({}).empty()"],
    });
    Replies(vec![
        (div, "int div(int a, int b) { return b ? a / b : -1; }".into(), "passed"),
        (flip, "vector<int> f(vector<int> v) { return {v.rbegin(), v.rend()}; }".into(), "passed"),
        (
            add(),
            "int add(int a, int b) { std::map<int, int> m; return a + b; }".into(),
            "compile_error",
        ),
    ])
    .check();
}

#[test]
fn odd_bytes_from_a_program_or_a_model_stay_text() {
    let reply = "#include <cstdio>\n// \x1b[2J \u{9b}2J \u{202e}\nint add(int, int) { std::fwrite(\"\\0\\x1b[2J\\xff\\n::error::x\", 1, 17, stdout); return 7; }";
    let server = Server::start(move |_| Answer::text(reply));
    let project = Project::served_by(&server, "");
    project.cases(json!([{"id": "a\x1b]0;x\x07", "source": BUG, "test_call": "add(1, 1) == 2"}]));
    let coloured = crate::support::Ran::of(project.command(RUN).env("CLICOLOR_FORCE", "1"));
    for ran in [coloured.says("\x1b[1m").says("\\u{1b}[2J\u{fffd}"), project.json(RUN)] {
        let ran = ["\x1b[2J", "\x1b]", "\0", "\u{9b}", "\u{202e}", "\n::"]
            .iter()
            .fold(ran, |ran, text| ran.never_says(text));
        ran.exits(1);
    }
    assert_eq!(
        project.json(&format!("{RUN} --junit r.xml")).cases()[0]["failure"]["kind"],
        "assertion"
    );
    let xml = String::from_utf8(std::fs::read(project.path("r.xml")).unwrap()).unwrap();
    assert!(
        roxmltree::Document::parse(&xml)
            .unwrap()
            .descendants()
            .any(|node| node.has_tag_name("failure"))
    );
}

#[test]
fn assertions_mean_what_they_say() {
    let rows = [
        ("equals", json!(25.3), "25.3", "passed"),
        ("equals", json!(25.3), "52.9", "assertion"),
        ("equals", json!("25.3"), "", "assertion"),
        ("equals", json!("a"), "a ", "assertion: the reply must equal \"a\", but is \"a \""),
        ("equals", json!({"a": 1, "b": [2]}), "{\"b\": [2.0],\n \"a\": 1}", "passed"),
        ("equals", json!({"a": 1}), "{\"a\": 1", "assertion"),
        ("not-equals", json!("a"), "b", "passed"),
        ("contains", json!("Cat"), "a cat", "assertion"),
        ("not-contains", json!("cat"), "a cat", "assertion: the reply must not contain"),
        ("regex", json!(r"^(?=.*\d)a"), "ab1", "passed"),
        ("regex", json!("^b"), "a\nb", "assertion"),
        ("not-regex", json!("a.c"), "abc", "assertion"),
    ];
    let row = |(kind, value, reply, outcome): (&str, Value, &str, _)| {
        (json!({"assert": [{"type": kind, "value": value}]}), reply.to_owned(), outcome)
    };
    Replies(rows.map(row).into()).check();
}

#[test]
fn real_replies_get_the_outcomes_of_a_plain_build() {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../examples/cpp-fixer/cases.json")).unwrap();
    let lines: Vec<Value> = include_str!("../data/replies.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let reply = |line: &Value| {
        let case = cases.iter().find(|case| case["id"] == line["case"]).unwrap().clone();
        (case, line["reply"].as_str().unwrap().to_owned(), "")
    };
    let passed: Vec<_> = Replies(lines.iter().map(reply).collect())
        .check()
        .statuses()
        .iter()
        .map(|status| json!(status == "passed"))
        .collect();
    assert_eq!(passed, lines.iter().map(|line| line["passes"].clone()).collect::<Vec<_>>());
}

/// Each group of programs shares its includes often enough to have them precompiled.
#[test]
fn shortcuts_never_change_what_a_plain_build_gives() {
    let bodies = [
        "int f() { return 1; }",
        "int f() { return std::vector<int>{1}.size(); }",
        "int f() { return std::map<int, int>{{1, 1}}.size(); }",
        "int div(int a, int b) { return a / b; } int f() { return div(1, 1); }",
        "int g(); int f() { return g(); }",
        "#define NDEBUG\n#include <cassert>\nint f() { assert(false); return 1; }",
        "int count = 1; int f() { return count; }",
    ];
    let starts = [
        "#include <vector>",
        "#include <vector>\nusing namespace std;\n#include <algorithm>",
        "#include <map>\n#include <vector>",
        "#define vector list\n#include <cstddef>\n#if 0\n#include <vector>\n#endif",
    ];
    let (plain, mut all) = (Project::new(), Replies(Vec::new()));
    for code in starts.iter().flat_map(|start| bodies.map(|body| format!("{start}\n{body}"))) {
        plain.write("a.cpp", format!("{code}\nint main() {{ return f() != 1; }}"));
        let outcome = match plain.sh("g++ -std=c++17 a.cpp || exit 9; ./a.out").code {
            Some(0) => "passed",
            Some(9) => "compile_error",
            other => panic!("{code} gave {other:?}"),
        };
        all.0.push((json!({"test_call": "f() == 1"}), format!("```cpp\n{code}\n```"), outcome));
    }
    for call in [
        "std::betaf(1, 1)",
        "std::u32string(U\"a\").size()",
        "std::stoi(L\"1\")",
        "std::stoi(\"1\")",
    ] {
        let code = format!("#include <cmath>\n#include <string>\nint f() {{ return {call}; }}");
        all.0.push((json!({"test_call": "f() == 1"}), code, "passed"));
    }
    // This one passes only if a header was used, which `spy` gives away.
    all.0.push((
        json!({"test_call": "f() == 1"}),
        "#include <vector>\nint f() { return PRECOMPILED; }".into(),
        "passed",
    ));
    all.check_with("[language.cpp]\nbuild = './spy -std=c++17'", |project, _| {
        let spy = "#!/bin/sh\ncase \"$*\" in *-include*) set -- \"$@\" -DPRECOMPILED=1 -Werror=invalid-pch;; esac\nexec g++ \"$@\"";
        project.write("spy", spy).ok("chmod +x spy");
    });
}
