//! Finding the whole fix in a reply, in every language.

use serde_json::json;

use crate::languages::case;
use crate::support::Replies;

#[test]
fn a_fix_is_found_among_warnings_sketches_and_the_models_own_tests() {
    let source =
        "#include <bitset>\nnamespace s = std;\n#include <vector>\nint f(int n) { return n; }";
    let [right, wrong] = [1, 2].map(|n| format!("```cpp\nint f(int n) {{ return n + {n}; }}\n```"));
    let mut all = Replies::to(
        case("cpp", source, "test_call", "f(1) == 2"),
        &[
            (&format!("{right}\nA tempting but wrong fix:\n{wrong}"), "passed"),
            (&format!("{wrong}\nDo not use this solution:\n{right}"), "assertion"),
            (
                &format!("{wrong}\nInstead of the naive solution, here is the fix:\n{right}"),
                "passed",
            ),
            (
                &format!(
                    "```cpp\n{source}\n```\n```cpp\nint f(int n) {{\n  // ...\n  return n + 1;\n}}\n```"
                ),
                "passed",
            ),
            ("int f(int n) { return s::vector<int>(n + 1).size(); }", "passed"),
            (
                "```cpp\n#include <gtest/gtest.h>\nint f(int n) { return 2; }\nTEST(F, One) { EXPECT_EQ(f(1), 2); }\n```",
                "passed",
            ),
            (
                "```cpp\nint f(int n) { return 2; }\nvoid test() { assert(f(1)); }\nint main() { test(); }\n```",
                "passed",
            ),
            (
                "```cpp\nint test_bit(int n) { return 2; }\nint f(int n) { return test_bit(n); }\n```",
                "passed",
            ),
            ("std::bitset<1 << 3> f(int n) { return 2; }", "passed"),
            (
                "template <class T> std::enable_if_t<(sizeof(T) > 1), T> f(T n) { return 2; }",
                "passed",
            ),
            (&"x ```md\n".repeat(20_000), "no_code"),
        ],
    );
    let guarded =
        "try:\n    import math\nexcept ImportError:\n    pass\nimport os\ndef main(): pass";
    for (language, source, call, reply) in [
        (
            "python",
            guarded,
            "main() == 2",
            "def main():\n    return math.floor(2) * len(os.sep)\nmain()",
        ),
        (
            "python",
            "import sys\nsys.path.append('..')\nimport elsewhere\ndef f(): pass",
            "f()",
            "def f(): return 1",
        ),
        (
            "cpp",
            "#include <array>",
            "f()[0] > 0 && f() == std::array<int, 2>{1, 2}",
            "std::array<int, 2> f() { return {1, 2}; }",
        ),
        (
            "js",
            "const U = {};",
            "U.f(1) === 1",
            "function g() {}\nconst U = { f(input) { return input; } };",
        ),
        (
            "js",
            "function S() {}",
            "new S().n(1) === 1",
            "function S() {}\nS.prototype.n = function (input) { return input; };",
        ),
        ("js", "function f() {}", "f()", "function f() { return setInterval(() => {}, 1000); }"),
    ] {
        all.0
            .extend(Replies::to(case(language, source, "test_call", call), &[(reply, "passed")]).0);
    }
    let throws = json!({"language": "js", "source": "function f() {}", "assert": [{"type": "throws", "value": "f()"}]});
    all.0.extend(
        Replies::to(
            throws,
            &[
                ("function f() { throw new TypeError('cb is not a function'); }", "passed"),
                ("function g() {}", "assertion"),
            ],
        )
        .0,
    );
    all.check();
}

const SOURCE: &str = "def f(n):\n    return n - 1";

fn python(replies: &[(&str, &'static str)]) -> Replies {
    Replies::to(case("py", SOURCE, "test_call", "f(1) == 2"), replies)
}

#[test]
fn a_draft_that_is_taken_back_loses_to_what_follows() {
    let block = |code: &str| format!("\n```python\n{code}\n```\n");
    let [good, bad, quote] = [SOURCE.replace('-', "+"), SOURCE.replace('-', "*"), SOURCE.into()]
        .map(|code| block(&code));
    let documented =
        block("def f(n):\n    \"\"\"\n    >>> f(None)\n    ...\n    \"\"\"\n    return n + 1");
    python(&[
        (
            &format!(
                "A simple fix would be:{bad}But that is wrong. Here is a better version:{good}"
            ),
            "passed",
        ),
        (
            &format!(
                "A simple fix would be:{good}But that is wrong. Here is a better version:{bad}"
            ),
            "assertion",
        ),
        (
            &format!("A first attempt:{bad}That multiplies. If you want the sum, use:{good}"),
            "passed",
        ),
        (&format!("It might be:{bad}But that is wrong, so we write:{good}"), "passed"),
        (&format!("Before the fix:{quote}Here is your code with a plus:{good}"), "passed"),
        (&format!("The function to fix:{quote}Replace the buggy line like so:{good}"), "passed"),
        (
            &format!("Your complete original function:{quote}If you swap the sign it works:{good}"),
            "passed",
        ),
        (&format!("The line to fix is here:{quote}Replace the original with:{good}"), "passed"),
        (&format!("Fixed:{bad}That's wrong because it multiplies. We want:{good}"), "passed"),
        (&format!("Fixed:{good}Alternatively, so that it scales:{bad}"), "passed"),
        (&format!("One fix:{bad}No, use this instead:{good}"), "passed"),
        (&format!("Fixed:{documented}Alternatively:{bad}"), "passed"),
    ])
    .check();
}

#[test]
fn what_the_fix_needs_is_kept_and_what_its_tests_need_is_not() {
    let mut all = python(&[
        ("```py\ndef f(n):\n    return len(f'{PAD}')\n\nPAD = 'ab'\n```", "passed"),
        (
            "```py\nclass A:\n    def __init__(self, name):\n        self.name = name\ndef f(n):\n    return A(2).name\nname = input()\n```",
            "passed",
        ),
        (
            "```py\nimport hypothesis, pytest\ndef f(n):\n    return 2\n@pytest.mark.a\ndef test_f():\n    pass\n```",
            "passed",
        ),
        (
            "```py\ntry:\n    import absent\nexcept ImportError:\n    print('no')\n    absent = 2\ndef f(n):\n    return absent\n```",
            "passed",
        ),
    ]);
    let mut add = |language, source, call, reply: &str| {
        all.0.extend(Replies::to(case(language, source, "test_call", call), &[(reply, "passed")]).0)
    };
    let source = "function f(n) { return n; }";
    add(
        "js",
        source,
        "f(1) === '2'",
        "```js\nfunction f(n) { return `${TWO}`; }\nconst ONE = 1, TWO = 2;\n```",
    );
    add(
        "js",
        source,
        "f(1) === 2",
        "```js\nconst { expect } = require('chai');\nconst f = () => 2;\ndescribe('f', () => expect(f()));\n```",
    );
    add(
        "js",
        source,
        "new A().f() === 2",
        "```js\nfunction A() {}\nObject.assign(A.prototype, { f() { return 2; } });\n```",
    );
    add(
        "js",
        source,
        "[1, 2].last() === 2",
        "```js\nArray.prototype.last = function () { return this.at(-1); };\n```",
    );
    add("js", source, "process(1) === 2", "function process(n) { return n + 1; }");
    let source = "int f() { return 0; }\nint g() { return 0; }";
    add(
        "cpp",
        source,
        "f() == 2",
        "```cpp\nint f() { return std::max(1, 2); }\n```\nDon't forget the header:\n```cpp\n#include <algorithm>\n```",
    );
    add(
        "cpp",
        source,
        "f() + g() == 3",
        "Fix f:\n```cpp\nint f() { return 1; }\n```\nThere is another bug in `g`:\n```cpp\nint g() { return 2; }\n```",
    );
    let template = "template <class T> T f(T n) { return n; }";
    add(
        "cpp",
        template,
        "f(1) == 2",
        &format!(
            "```cpp\n// Before\n{template}\n// After\n{}\n```",
            template.replace("n;", "n + 1;")
        ),
    );
    add(
        "rust",
        "fn f() -> u8 { 0 }",
        "f() == 2",
        "```rust\nstruct E;\nimpl Default for E { fn default() -> E { E } }\n\
         impl E { fn two(self) -> u8 { 2 } }\n```\n```rust\n#![allow(dead_code)]\nfn f() -> u8 { E::default().two() }\n```",
    );
    all.check();
}

#[test]
fn a_diff_is_applied_whole() {
    let source = "def f():\n    return 1\ndef g():\n    return 3";
    let (first, second) = ("-    return 1\n+    return 2\n", "-    return 3\n+    return 4\n");
    let replies = [
        (&*format!("```diff\n@@ -1 +1 @@\n{first}def g():\n{second}```"), "passed"),
        (&format!("```diff\ndef f():\n{first}def g():\n{second}```"), "passed"),
        (&format!("```py\ndef f():\n{first}def g():\n{second}```"), "passed"),
        ("```diff\n- return 1\n+ one = 1\n+ return one + 2\n```", "passed"),
        (&format!("```diff\n{first}```\nAnd then:\n```diff\n{second}```"), "passed"),
    ];
    Replies::to(case("py", source, "test_call", "f() + g() == 6"), &replies).check();
}
