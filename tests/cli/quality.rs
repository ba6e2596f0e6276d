//! Checks beyond "it compiles and passes": throws, warnings, sanitizers, time and commands.

use serde_json::{Value, json};

use crate::support::{Answer, Project, RUN, Replies, Server};

fn case(language: &str, source: &str, assertion: Value) -> Value {
    json!({"language": language, "source": source, "test_call": "f(1) == 2", "assert": [assertion]})
}

#[test]
fn a_call_must_throw_the_named_exception() {
    let mut all = Replies(Vec::new());
    for (language, function, exception, right, wrong) in [
        (
            "cpp",
            "#include <stdexcept>\nint f(int n) { if (n < 0) {THROW;} return 2; }",
            "std::logic_error",
            "throw std::invalid_argument(\"n\")",
            "throw 1",
        ),
        (
            "python",
            "def f(n):\n    if n < 0: THROW\n    return 2",
            "LookupError",
            "raise KeyError(n)",
            "raise ValueError",
        ),
        (
            "js",
            "function f(n) { if (n < 0) {THROW} return 2 }",
            "RangeError",
            "throw new RangeError()",
            "throw new Error()",
        ),
        ("rust", "fn f(n: i32) -> i32 { if n < 0 { THROW; } 2 }", "panic", "panic!()", "()"),
    ] {
        let with = |statement| function.replace("THROW", statement);
        let throws = json!({"type": "throws", "value": "f(-1)", "exception": exception});
        let missed = "assertion: f(-1) does not throw";
        let replies = [(&*with(right), "passed"), (&*with(wrong), missed), (&*with("n"), missed)];
        all.0.extend(Replies::to(case(language, "", throws), &replies).0);
    }
    for (language, other) in [("python", "def g(n): return 0"), ("js", "function g(n) {}")] {
        let case = json!({"language": language, "assert": {"type": "throws", "value": "f(-1)"}});
        all.0.extend(Replies::to(case, &[(other, "assertion: f(-1) does not throw")]).0);
    }
    all.check();
}

#[test]
fn only_a_new_warning_fails() {
    Replies::to(
        case("cpp", "int f(int n) { int old; return n; }", json!({"type": "no-new-warnings"})),
        &[
            ("int f(int n) { int renamed; return n + 1; }", "passed"),
            ("int f(int n) { int a, b; return n + 1; }", "warning: unused variable"),
            ("int f(int n) { if (n) return 2; }", "warning: control reaches end"),
        ],
    )
    .check();
}

#[test]
fn the_sanitizers_see_what_a_plain_run_misses() {
    Replies::to(
        case("cpp", "int f(int n);", json!({"type": "sanitize"})),
        &[
            ("int f(int n) { int* a = new int[2]; a[n] = 2; return a[n]; }", "passed"),
            (
                "int f(int n) { int* a = new int[1]; a[n] = 2; return a[n]; }",
                "sanitizer: heap-buffer-overflow",
            ),
            (
                "int f(int n) { int big = 2147483647; big += n; return 2; }",
                "sanitizer: signed integer overflow",
            ),
        ],
    )
    .check();
}

#[test]
fn a_fix_has_a_budget_of_cpu_time() {
    let mut case = case("cpp", "int f(int n);", json!({"type": "cpu-time", "threshold": 3}));
    case["reference"] = "int f(int n) { return n + 1; }".into();
    let spins =
        "#include <ctime>\nint f(int n) { while (std::clock() < CLOCKS_PER_SEC / 4) {} return 2; }";
    let sleeps = "#include <unistd.h>\nint f(int n) { usleep(250000); return 2; }";
    Replies::to(case.clone(), &[(sleeps, "passed"), (spins, "slow: it took")]).check();
    case["reference"] = "int f(int n) { return n; }".into();
    Replies::to(case, &[(sleeps, "error")]).check();
}

#[test]
fn any_command_is_a_check_and_is_confined() {
    let command =
        |kind: &str, line: &str| case("cpp", "int f(int n);", json!({"type": kind, "value": line}));
    let (clean, jumpy) = (
        "int f(int n) { return 2; }",
        "Avoid it:\n```cpp\nint f(int n) { goto end; end: return 2; }\n```",
    );
    let mut all = Replies::to(
        command("command", "python3 tools/lint.py $PCR_FILE"),
        &[(clean, "passed"), (jumpy, "command: program.cpp has a goto")],
    );
    all.0.extend(
        Replies::to(
            command("not-command", "grep -q Avoid $PCR_REPLY"),
            &[(clean, "passed"), (jumpy, "command")],
        )
        .0,
    );
    all.0.extend(
        Replies::to(
            json!({"assert": {"type": "command", "value": "cat $(cat $PCR_FILE)"}}),
            &[("$PROJECT/pcr.toml", "command")],
        )
        .0,
    );
    all.check_with("", |project, _| {
        project.write("tools/lint.py", "import sys\nif 'goto' in open(sys.argv[1]).read(): sys.exit(sys.argv[1] + ' has a goto')");
    });
}

#[test]
fn a_check_that_cannot_work_costs_no_call() {
    let server = Server::start(|_| Answer::text(""));
    let project = Project::served_by(&server, "");
    for (language, assertion, code, cause) in [
        (
            "cpp",
            json!({"type": "command", "value": "no-such-linter $PCR_FILE"}),
            3,
            "no-such-linter",
        ),
        (
            "cpp",
            json!({"type": "not-command", "value": "cat $PCR_FILE | no-such-linter | grep error"}),
            3,
            "no-such-linter",
        ),
        (
            "python",
            json!({"type": "not-command", "value": "python3 -m no_linter $PCR_FILE"}),
            3,
            "no_linter",
        ),
        ("cpp", json!({"type": "cpu-time"}), 2, "`reference`"),
        ("cpp", json!({"type": "not-sanitize"}), 2, "no `not-` form"),
        ("python", json!({"type": "sanitize"}), 2, "does not work for python"),
    ] {
        let mut case = case(language, "a", assertion);
        case["id"] = "a".into();
        project.cases(json!([case])).pcr(RUN).exits(code).says(cause);
    }
    let idle = json!({"id": "a", "language": "py", "source": "a", "test": "def check(f):\n    assert f()"});
    project.cases(json!([idle])).pcr(RUN).exits(2).says("never calls it");
    assert_eq!(server.count(), 0);
}

#[test]
fn a_command_may_run_what_the_reply_defines() {
    let check = json!({"type": "command", "value": ". ./$PCR_FILE; greet | grep -q hello"});
    Replies::to(json!({"assert": check}), &[("greet() { echo hello; }", "passed")]).check();
}
