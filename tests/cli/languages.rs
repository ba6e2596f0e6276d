//! C, Python, JavaScript, Rust, and a language from `pcr.toml`.

use serde_json::{Value, json};

use crate::support::{Answer, GATE, Project, RUN, Replies, Server};

pub fn case(language: &str, source: &str, check: &str, value: &str) -> Value {
    json!({"language": language, "source": source, check: value})
}

#[test]
fn python_passes_only_at_its_drivers_end() {
    let source = "import math\n\ndef f(n):\n    return n\n";
    let (fix, wrong) = ("def f(n):\n    return math.floor(n) + 1", "def f(n): return 0");
    let shown = format!(
        "The bug:\n```python\n{source}```\nFixed:\n1. Use this:\n   ```py\n   STEP = 1\n   def f(n):\n       \
         return n + STEP\n   n = int(input())\n   result = f(n)\n   print(result)\n   ```\n```sh\npython f.py\n```"
    );
    let mut all = Replies::to(
        case("Python", source, "test_call", "f(1) == 2"),
        &[
            (fix, "passed"),
            (&shown, "passed"),
            (
                &format!(
                    "Sure, here's the fix.\n\n{fix}\n\nif __name__ == '__main__':\n  exit(f(0))\n\nIt's done."
                ),
                "passed",
            ),
            (
                "def f(n):\n    return table[n]\ntable = {}\nfor i in range(3):\n    table[i] = i + 1",
                "passed",
            ),
            ("T = {}\ndef init():\n    T[1] = 2\ninit()\ndef f(n):\n    return T[n]", "passed"),
            ("<code>def f(n):\n    return 2</code>", "passed"),
            (
                "```py\ndef f(n):\n    '''\n    ```\n    f(1)\n    ```\n    '''\n    return 2\n```",
                "passed",
            ),
            (
                &format!(
                    "````markdown\nThis:\n```py\n{fix}\n```\nA common mistake is:\n```py\n{wrong}\n```\n````"
                ),
                "passed",
            ),
            ("async def f(n): return 0", "assertion"),
            (wrong, "assertion: f(1) == 2 is false"),
            ("def f(n):\n    import sys; sys.exit(0)", "early_exit"),
            ("def f(n):\n    import os; os._exit(0)", "early_exit"),
            ("```python\ndef f(n)\n    return 2\n```", "compile_error"),
            ("def f(n):\n    return [][n]", "crash: uncaught IndexError"),
            ("def f(n):\n    a = []\n    while True: a.append('a' * 10**7)", "limit"),
            (
                "def f(n):\n    return len(open('$PROJECT/pcr.toml').read()) and 2",
                "crash: uncaught PermissionError",
            ),
            ("def f(n):\n    import socket; socket.socket(); return 2", "crash: uncaught OSError"),
            ("It cannot be fixed.", "no_code"),
        ],
    );
    for test in [
        "assert f(1) == 2",
        "def test_one():\n    assert f(1) == 2, 'test_one failed'",
        "class TestF:\n    def setup_method(self): self.n = 1\n    def test_one(self): assert f(self.n) == 2",
        "async def test_one():\n    assert f(1) == 2",
        "import unittest\nclass T(unittest.TestCase):\n    def test_one(self): self.assertEqual(f(1), 2)",
        "import unittest\nclass T(unittest.TestCase):\n    def test_one(self): self.assertEqual(f(1), 2)\nif __name__ == '__main__': unittest.main()",
        "import sys\nsys.exit(0 if f(1) == 2 else 1)",
    ] {
        all.0.extend(
            Replies::to(case("py", source, "test", test), &[(fix, "passed"), (wrong, "assertion")])
                .0,
        );
    }
    all.check();
}

#[test]
fn javascript_fails_on_console_assert() {
    let source = "const assert = require('assert');\nconst f = (n) => {\n  return n\n}\n";
    let (fix, wrong) = ("const f = (n) => {\n  return n + 1\n}", "function f(n) { return 0; }");
    let mut all = Replies::to(
        case(
            "javascript",
            source,
            "test",
            "const testF = () => {\n  console.assert(f(1) === 2)\n}\ntestF()",
        ),
        &[
            (fix, "passed"),
            (
                "```js\nconst assert = require('node:assert')\nfunction f(n) { assert(n); return n + 1 }\nconsole.assert(f(0) === 9)\nmodule.exports = { f };\n```",
                "passed",
            ),
            (
                "```js\nimport path from 'node:path';\nexport const f = (n) => n + path.sep.length;\n```",
                "passed",
            ),
            (wrong, "assertion: console.assert(f(1) === 2) failed"),
            ("function f(n) { process.exit(0); }", "early_exit"),
            ("function f(n) { return n + ; }", "compile_error"),
            ("function f(n) { return JSON.parse('{'); }", "crash: uncaught SyntaxError"),
            (
                "function f(n) { require('fs').readFileSync('$PROJECT/pcr.toml'); return 2; }",
                "crash: uncaught Error: EACCES",
            ),
        ],
    );
    for (check, test) in [
        ("test_call", "Promise.resolve(f(1) === 2)"),
        ("test", "const assert = require('assert');\nassert.strictEqual(f(1), 2);"),
        ("test", "import { equal } from 'node:assert';\nawait null;\nequal(f(1), 2);"),
        ("test", "function testF() { console.assert(f(1) === 2) }"),
        ("test", "setTimeout(() => console.assert(f(1) === 2), 20);"),
        ("test", "process.exit(f(1) === 2 ? 0 : 1);"),
        ("test", "require('node:test')('one', () => assert.equal(f(1), 2));"),
    ] {
        all.0.extend(
            Replies::to(case("js", source, check, test), &[(fix, "passed"), (wrong, "assertion")])
                .0,
        );
    }
    all.check();
}

#[test]
fn rust_and_c_are_compiled_and_run() {
    let source = "use std::collections::{HashMap, HashSet};\nfn f(n: usize) -> usize { n }";
    let fix = "```rust\nuse std::collections::HashMap;\nfn f(n: usize) -> usize { HashSet::from([n]).len() + n }\n\
               fn main() { panic!() }\n#[cfg(test)]\nmod tests { #[test] fn own() { panic!() } }\n```";
    let (wrong, exits) =
        ("fn f(n: usize) -> usize { 0 }", "fn f(n: usize) -> usize { std::process::exit(0) }");
    let mut all = Replies::to(
        case("rust", source, "test_call", "f(1) == 2"),
        &[
            (
                "```rs\nstruct P;\n```\n```rs\nimpl P { fn two(&self) -> usize { 2 } }\n```\n```rs\nfn f(n: usize) -> usize { P.two() }\n```",
                "passed",
            ),
            ("fn f(n: usize) -> usize { n - 2 }", "crash: panic"),
            ("fn f(n: usize) -> usize { \"a\" }", "compile_error: mismatched types"),
        ],
    );
    for (check, test) in [
        ("test_call", "f(1) == 2"),
        ("test", "fn main() { assert_eq!(f(1), 2); }"),
        (
            "test",
            "#[cfg(test)]\nmod tests { use super::*; #[test] fn one() { assert!(f(1) == 2); } }",
        ),
    ] {
        let replies = [(fix, "passed"), (wrong, "assertion"), (exits, "early_exit")];
        all.0.extend(Replies::to(case("rust", source, check, test), &replies).0);
    }
    let replies = [
        (
            "```c\nint f(int class) { int* p = malloc(4); *p = sqrt(class) + 1; return *p; }\n```",
            "passed",
        ),
        (
            "```c\ntypedef struct { int v; } Box;\n```\n```c\nint f(int n) { Box b = {2}; return b.v; }\n```",
            "passed",
        ),
        ("int f(int n) { exit(0); }", "early_exit"),
        ("int f(int n) { return 0; }", "assertion"),
    ];
    let source = "#include <math.h>\n#include <stdlib.h>\nint f(int n) { return n; }";
    all.0.extend(Replies::to(case("c", source, "test_call", "f(1) == 2"), &replies).0);
    all.0.extend(
        Replies::to(case("C", source, "test", "int main(void) { exit(f(1) != 2); }"), &replies).0,
    );
    all.check();
}

#[test]
fn a_toolchain_is_data() {
    let page = include_str!("../../docs/code.md");
    let java = page.split("```toml\n").find(|block| block.starts_with("[language.java]")).unwrap();
    let fix = "```java\nimport java.util.List;\n\nclass Solution {\n  static int f(int n) { return List.of(n).size() + n; }\n}\n```";
    let mut all = Replies::to(
        case(
            "Java",
            "class Solution { static int f(int n) { return n; } }",
            "test_call",
            "Solution.f(1) == 2",
        ),
        &[
            (fix, "passed"),
            (&fix.replace("class", "// a → b\nclass"), "passed"),
            (&fix.replace("+ n", "- n"), "assertion"),
            (&fix.replace("return", "System.exit(0); return"), "early_exit"),
            (&fix.replace("List.of", "Lst.of"), "compile_error: cannot find symbol"),
        ],
    );
    let newer = [("#include <bit>\nint f() { return std::popcount(3u); }", "passed")];
    all.0.extend(Replies::to(case("c++", "int f();", "test_call", "f() == 2"), &newer).0);
    let script = [
        ("```sh\nf() {\n  echo 2\n}\n```", "passed"),
        ("```bash\nf() { echo 3; }\n```", "assertion"),
    ];
    all.0.extend(
        Replies::to(
            case("bash", "f() { :; }", "test_call", "f >out && read n <out && [ $n = 2 ]"),
            &script,
        )
        .0,
    );
    let java = java.split("```").next().unwrap();
    let bash = "[language.bash]\nfile = 'a.sh'\nrun = 'sh'\ncall = '{{ call }} || exit 1'\n\
                program = \"{{ code }}\\n{{ test }}\\necho {{ proof }}\"";
    all.check_with(&format!("{java}\n{bash}\n[language.cpp]\nbuild = 'g++ -std=c++20'"), |_, _| {});
}

#[test]
fn a_language_that_cannot_run_is_refused_before_any_call() {
    let server = Server::start(|_| Answer::text(""));
    for (config, code, cause) in [
        ("", 2, "[language.go]"),
        ("[language.go]\nrun = 'go'", 2, "it has no `file`"),
        (
            "[language.go]\nrun = 'go'\nfile = 'a.go'\ncall = '{{ call }}'\nprogram = '{{code}} {{test}}'",
            2,
            "{{ proof }}",
        ),
        (
            "[language.go]\nrun = 'no-go'\nfile = 'a.go'\ncall = '{{ call }}'\nprogram = '{{code}} {{test}} {{proof}}'",
            3,
            "no `no-go`",
        ),
        (
            "[language.go]\nrun = 'true'\nfile = 'a.go'\ncall = '{{ call }}'\nprogram = '{{code}} {{test}} {{proof}}'",
            3,
            "an empty program",
        ),
    ] {
        let project = Project::served_by(&server, config);
        project.cases(json!([{"id": "a", "language": "Go", "source": "a", "test_call": "f()"}]));
        project.pcr(RUN).exits(code).says(cause);
    }
    assert_eq!(server.count(), 0);
}

#[test]
fn a_lost_raise_is_red() {
    let server = Server::start(|call| {
        let guard =
            if call.system == "old" { "    if n < 0:\n        raise ValueError(n)\n" } else { "" };
        Answer::text(&format!("def f(n):\n{guard}    return n + 1"))
    });
    let project = Project::served_by(&server, "");
    project.cases(json!([{"id": "a", "language": "python", "source": "def f(n): pass", "test_call": "f(1) == 2"}]));
    project.pcr(GATE).exits(1).says("Lost: raise ValueError");
}

#[test]
fn a_driver_whose_checks_never_ran_does_not_pass() {
    let (mut all, rust) = (Replies(Vec::new()), ["fn f() -> i32 { 1 }", "fn f() -> i32 { 0 }"]);
    let js = ["async function f() { return 1; }", "function f() { return new Promise(() => {}); }"];
    for (language, test, [right, wrong]) in [
        ("js", "async function main() { console.assert(await f() === 1) }\nmain()", js),
        ("js", "const one = 1\nf().then((n) => console.assert(n === one));", js),
        ("js", ";(async () => {\n  console.assert(await f() === 1)\n})()", js),
        (
            "js",
            "async function _run() { console.assert(await f() === 1) } if (require.main === module) { void _run(); }",
            js,
        ),
        ("js", "[1].forEach(async (n) => { console.assert(await f() === n) })", js),
        (
            "js",
            "f(); f().then(() => new Promise(() => {})).then(() => assert.fail());\nPromise.reject(1).then(() => console.assert(false)).catch(async n => { console.assert(await f() === n) })",
            js,
        ),
        (
            "rust",
            "#[test]\nfn one() { assert!(f() == 1); }\nfn main() { std::process::exit(0); }",
            rust,
        ),
        (
            "rust",
            "mod own { pub fn die() -> ! { std::process::exit(1) } }\nuse std::process::exit;\nfn main() { match f() { 1 => exit(0), _ => own::die() } }",
            rust,
        ),
        ("rust", "// no #[test] here\nfn main() { assert!(f() == 1); }", rust),
        ("rust", "#[test]\nfn one() {}\nfn main() { assert!(f() == 1); }", rust),
        ("rust", "fn main() { std::process::exit(1 - f()); }", rust),
        (
            "python",
            "class FTests:\n    def test_one(self): assert f() == 1",
            ["def f(): return 1", "def f(): return 0"],
        ),
    ] {
        all.0.extend(
            Replies::to(
                case(language, "", "test", test),
                &[(right, "passed"), (wrong, "assertion")],
            )
            .0,
        );
    }
    all.check();
    for (language, check, value, cause) in [
        ("python", "test", "N = [(5, 1)]\ndef check():\n    assert f(N)", "never calls it"),
        ("python", "test", "class Checks:\n    def one(self): assert f()", "never calls it"),
        ("js", "test_call", "f(1) > 9, f(0) === 0", "several claims"),
        ("cpp", "test_call", "f(1) == 9, f(0) == 0", "several claims"),
        ("python", "test_call", "[f(1) == 9, f(0) == 0]", "several claims"),
    ] {
        let (project, mut case) = (Project::new(), case(language, "f", check, value));
        case["id"] = "a".into();
        project.cases(json!([case])).pcr(&format!("{RUN} --model echo")).exits(2).says(cause);
    }
}

#[test]
fn what_the_machine_lacks_or_forbids_is_not_blamed_on_a_reply() {
    let (fix, call) = ("def f():\n    return 1", "f() == 1");
    let needing = |imports: &str| case("py", &format!("{imports}\n{fix}"), "test_call", call);
    let copy = "#include <filesystem>\nint f() { return std::filesystem::copy_file(\"program.cpp\", \"b\"); }";
    Replies(vec![
        (needing("import absent"), "def f():\n    return absent.one".into(), "error"),
        (needing("import absent"), format!("import absent\n{fix}"), "error"),
        (needing("from absent import (one)"), "def f():\n    return one".into(), "error"),
        (needing("import absent"), "def f():\n    return other".into(), "crash"),
        (needing("import math"), format!("import absent\n{fix}"), "crash"),
        (
            needing("from sys import Mapping"),
            format!("from typing import Mapping\n{fix}"),
            "passed",
        ),
        (needing("from sys import Mapping"), format!("from sys import Mapping\n{fix}"), "crash"),
        (case("cpp", "int f();", "test_call", call), copy.into(), "passed"),
    ])
    .check();
}

#[test]
fn a_claim_in_a_generator_or_a_thread_counts() {
    let threaded = "import threading\ndef check():\n    assert f() == 2\nt = threading.Thread(target=check)\nt.start()\nt.join()";
    let checks = [("test_call", "(f() == n for n in (1, 2))"), ("test", threaded)];
    let reply = |(check, value)| {
        (case("py", "", check, value), "def f():\n    return 1".into(), "assertion")
    };
    Replies(checks.map(reply).into()).check();
}
