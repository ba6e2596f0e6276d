//! The critical row's real build, on a real CMake project.

use serde_json::json;

use crate::support::repo::ENTRY;
use crate::support::{Answer, Repo, Server};

const SOURCE: &str = "int add(int a, int b) { return a - b; }";
const FIX: &str = "int add(int a, int b) { return a + b; }";
const BUILD: &str = "[prompt.build]\ncommand = 'cmake -B build && cmake --build build && ctest --test-dir build'\nfile = 'src/{{ id }}.cpp'\n";

fn file(function: &str) -> String {
    format!("#include \"calc.h\"\n\n{function}\n\nint twice(int a) {{ return add(a, a); }}\n")
}

/// The model answers in whichever form the prompt's last word names.
fn project(build: &str) -> (Repo, Server) {
    let server = Server::start(|call| {
        Answer::text(&match call.system.rsplit(' ').next().unwrap() {
            "function." => FIX.into(),
            "file." => format!("```cpp\n{}```", file(FIX)),
            "diff." => format!(
                "```diff\n--- a/src/add.cpp\n+++ b/src/add.cpp\n@@ -1 +1 @@\n-{SOURCE}\n+{FIX}\n```"
            ),
            _ => "long add(int a, int b) { return a + b; }".into(),
        })
    });
    let repo = Repo::with(0, "", |project| {
        let lists = "cmake_minimum_required(VERSION 3.10)\nproject(calc CXX)\nenable_testing()\n\
                     add_executable(check check.cpp src/add.cpp)\nadd_test(NAME check COMMAND check)\n";
        let check = format!(
            "#include <cstdio>\n#include \"src/calc.h\"\nint main() {{ return twice(3) != 6 || fopen({:?}, \"r\"); }}",
            project.path("pcr.toml")
        );
        project
            .write("CMakeLists.txt", lists)
            .write("check.cpp", check)
            .write("src/add.cpp", file(SOURCE));
        project
            .write("src/calc.h", "int add(int, int);\nint twice(int);\n")
            .write("prompt.txt", "Reply with only the function.");
        project.write(
            "pcr.toml",
            format!("[model]\nname = 'openai:m'\nbase_url = '{}'\n{ENTRY}{build}", server.url),
        );
        project.cases(json!([{"id": "add", "source": SOURCE, "test_call": "add(2, 3) == 5"}]));
    });
    (repo, server)
}

#[test]
fn a_critical_change_does_not_verify_without_the_real_build() {
    let (repo, _server) = project("");
    repo.edit("prompt.txt", "function", "unified diff").ok("pcr open 'Send diffs.'; pcr gate");
    repo.pcr("verify").exits(1).says("critical").says("[prompt.build]");
    repo.write("pcr.toml", repo.read("pcr.toml") + BUILD);
    repo.land("Send diffs.").pcr("log").says("critical");
    assert!(repo.is_clean() && repo.read("src/add.cpp") == file(SOURCE));
}

#[test]
fn a_fix_that_passes_alone_but_breaks_the_project_is_a_regression() {
    let (repo, _server) = project(BUILD);
    repo.edit("prompt.txt", "function", "function, as a wider block")
        .pcr("gate")
        .exits(1)
        .says("project build failed")
        .says("long int add");
}

#[test]
fn a_case_may_have_the_build_as_its_only_check() {
    let (repo, _server) = project(BUILD);
    repo.cases(json!([{"id": "add", "source": file(SOURCE)}]))
        .write("prompt.txt", "Reply with the whole file.")
        .pcr("run")
        .exits(0)
        .says("1/1");
    repo.cases(json!([{"id": "other", "source": SOURCE}]))
        .pcr("run")
        .exits(2)
        .says("src/other.cpp");
}

#[test]
fn a_missing_build_tool_is_found_before_any_call() {
    let (repo, server) = project(&BUILD.replace("cmake -B", "no-such-tool -B"));
    repo.pcr("run --build").exits(3).says("no-such-tool");
    assert_eq!(server.count(), 0);
}
