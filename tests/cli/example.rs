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

/// Runs a page's shell blocks as one script.
fn follow(page: &str, prelude: &str) -> Ran {
    let script: String =
        page.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    let project = Project::new();
    project.write("home/.gitconfig", "[user]\nname = Author\nemail = author@example.com\n");
    project
        .sh(&format!("EXAMPLES='{}/examples'\n{prelude}\n{script}", env!("CARGO_MANIFEST_DIR")))
        .exits(0)
}

#[test]
fn the_walkthrough_runs() {
    let ran = follow(include_str!("../../docs/workflow.md"), "EXAMPLE=$EXAMPLES/cpp-fixer");
    ran.says("Prompt change without green gate.").says("GREEN").says("rolled back");
}

#[test]
fn the_lost_throw_is_caught_traced_and_locked_down() {
    let ran = follow(
        include_str!("../../examples/lost-throw/README.md"),
        "cp \"$EXAMPLES\"/lost-throw/* .",
    );
    let ran = ran.says("RED: 2 of 7 cases lost error handling").says("Passing: 7 cases");
    let ran = ran
        .says("concise.txt:4 causes the loss of throw std::invalid_argument")
        .never_says("concise.txt:1 ");
    ran.says("9/9 cases passed").says("7/9 cases passed");
}

#[test]
fn the_one_word_edit_is_red() {
    let page = include_str!("../../examples/cpp-fixer/README.md")
        .replace("replies.jsonl\n```", "replies.jsonl || true\n```");
    follow(&page, "cp \"$EXAMPLES\"/cpp-fixer/* .").says("RED: 1 of 20 cases regressed");
}

#[test]
fn the_support_desk_loses_its_json() {
    let page = include_str!("../../examples/support/README.md");
    let ran = follow(page, "cp \"$EXAMPLES\"/support/* .");
    ran.says("RED: 7 of 8 cases regressed").says("Already failing: new_email");
}

#[test]
fn the_review_page_gains_the_guilty_line() {
    let page = format!(
        "{}```sh\ngrep 'Causes the loss' review.html\n```",
        include_str!("../../docs/reports.md")
    );
    follow(&page, "cp \"$EXAMPLES\"/lost-throw/* .").says("Causes the loss of throw");
}

/// Those that need a key or a forge cannot be run, but their commands and flags must exist.
#[test]
fn every_command_in_the_manual_is_one_of_pcrs() {
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let pages = pages.filter_map(|page| std::fs::read_to_string(page.unwrap().path()).ok());
    let (text, project) = (pages.collect::<String>() + README, Project::new());
    let blocks = text.split("```").skip(1).step_by(2).flat_map(str::lines);
    let lines: Vec<_> =
        blocks.filter_map(|line| line.trim_start_matches("$ ").strip_prefix("pcr ")).collect();
    assert!(lines.len() > 20);
    for line in lines {
        let command = line.split(['#', '|', '&']).next().unwrap();
        project.pcr(&format!("{command} --help")).exits(0);
    }
}
