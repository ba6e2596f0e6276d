//! Edits to a promptfoo project that change what the model is asked, wherever that is kept.

use crate::support::Project;

const TESTS: &str = "[{vars: {q: a}, assert: [{type: contains, value: polite}]}, {vars: {q: b}, assert: [{$ref: 'a.yaml#/any'}]}]";

/// Replaces `polite` in `file`, which must break the first of two cases.
#[track_caller]
fn regresses(config: &str, file: &str) {
    let project = Project::new();
    project
        .write("p.yaml", config.replace("TESTS", "file://tests.yaml").replace("INLINE", TESTS))
        .write("tests.yaml", TESTS)
        .write("a.yaml", "any: {type: contains, value: Be}")
        .write("sys.txt", "Be polite.")
        .write("p.py", "from app import (\n    texts,\n)\ndef call_api(prompt, options, context):\n    return {'output': texts.SYSTEM}")
        .write("app/texts.py", "SYSTEM = 'Be polite.'")
        .write("p.js", "const { system } = require('./lib/texts');\nmodule.exports = class { callApi() { return { output: system }; } };")
        .write("lib/texts.js", "exports.system = 'Be polite.';");
    project.ok(
        "git init -qb main; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a",
    );
    project.write(file, project.read(file).replacen("Be polite", "Be rude", 1));
    let gate = project.json("gate --config p.yaml").exits(1);
    assert_eq!(gate.statuses(), ["regressed", "passing"]);
    let rate = &gate.value()["prompts"][0]["pass_rate"];
    assert_eq!([&rate["baseline"], &rate["candidate"]], [1.0, 0.5]);
}

#[test]
fn text_that_tests_share_is_gated_as_the_prompt() {
    let start = "prompts: ['{{sys}} {{q}}']\nproviders: [echo]\n";
    regresses(
        &format!("{start}defaultTest: {{vars: {{sys: 'file://sys.txt'}}}}\ntests: TESTS"),
        "sys.txt",
    );
    regresses(
        &format!("{start}scenarios: [{{config: [{{vars: {{sys: Be polite.}}}}], tests: TESTS}}]"),
        "p.yaml",
    );
    let linking = TESTS.replace("{q:", "{sys: 'file://sys.txt', q:");
    regresses(&format!("{start}tests: {linking}"), "sys.txt");
    let described = "[{description: tone, assert: [{type: contains, value: polite}]}, {description: other, assert: [{$ref: 'a.yaml#/any'}]}]";
    let start = start.replace(" {{q}}", "");
    regresses(
        &format!("{start}defaultTest: {{vars: {{sys: 'file://sys.txt'}}}}\ntests: {described}"),
        "sys.txt",
    );
}

#[test]
fn a_providers_transform_and_imports_are_gated_as_the_model() {
    let config = |provider| {
        format!("x-anchors: 1\nprompts: ['{{{{q}}}}']\nproviders: [{provider}]\ntests: INLINE")
    };
    regresses(&config("{id: echo, transform: \"'Be polite.'\"}"), "p.yaml");
    regresses(&config("'file://p.py'"), "app/texts.py");
    regresses(&config("'file://p.js'"), "lib/texts.js");
}
