//! The manual's own commands.

use crate::support::{Project, Ran};

const README: &str = include_str!("../../README.md");

fn readme_command(mentioning: &str) -> Ran {
    let line =
        README.lines().find(|line| line.starts_with("cargo run") && line.contains(mentioning));
    let (_, arguments) = line.unwrap().split_once(" -- ").unwrap();
    let project = Project::new();
    let mut command = project.command(arguments);
    Ran::of(command.current_dir(env!("CARGO_MANIFEST_DIR")).env("PCR_STORE", project.path("store")))
}

#[test]
fn the_harmless_edit_is_green() {
    readme_command("harmless.txt").exits(0).says("0 model calls");
}

#[test]
fn the_harmful_edit_is_red_as_the_readme_shows() {
    let ran = readme_command("harmful.txt").exits(1);
    let shown = README.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    for line in shown.lines().filter(|line| line.trim() != "…") {
        assert!(ran.stdout.contains(line), "no {line:?} in\n{}", ran.stdout);
    }
}

#[test]
fn the_walkthrough_runs() {
    let page = include_str!("../../docs/workflow.md");
    let script: String =
        page.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    let project = Project::new();
    project.write("home/.gitconfig", "[user]\nname = Author\nemail = author@example.com\n");
    let ran = project
        .sh(&format!("EXAMPLE='{}/examples/cpp-fixer'\n{script}", env!("CARGO_MANIFEST_DIR")));
    ran.exits(0).says("Prompt change without green gate.").says("GREEN").says("rolled back");
}
