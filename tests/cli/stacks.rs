//! Branches on top of branches, and several changes at once.

use crate::support::Repo;
use crate::support::repo::ENTRY;

/// Two prompts, on a branch with a reviewed edit to the first.
fn lower() -> Repo {
    let repo = Repo::new(2, &ENTRY.replace("bot", "other").replace("prompt.txt", "old.txt"));
    repo.ok("git switch -qc lower");
    repo.edit("prompt.txt", "polite", "kind").land("Warm it up.");
    repo
}

#[test]
fn of_changes_that_merge_together_the_last_is_rolled_back_first() {
    let repo = lower();
    repo.ok("git switch -qc upper");
    repo.edit("old.txt", "old", "older").ok("pcr gate");
    repo.land("Be older.").ok("git diff --exit-code --diff-filter=M lower .pcr/changes");
    repo.ok("git switch -q main; git merge -q --no-ff --no-edit upper");
    repo.ok("pcr rollback; git commit -qm back").says("Be older.");
    assert!(repo.read("old.txt") == "old" && repo.read("prompt.txt").contains("kind"));
    repo.ok("pcr rollback").says("Warm it up.");
}

#[test]
fn a_branch_goes_on_after_its_first_change_was_squashed() {
    let repo = lower();
    repo.ok("git switch -q main; git merge -q --squash lower; git commit -qm squash; git switch -q lower");
    repo.edit("old.txt", "old", "older").land("Be older.");
    repo.ok("git switch -q main; git merge -q --no-edit lower; pcr rollback");
    assert!(repo.read("prompt.txt").contains("kind"));
}

#[test]
fn each_open_change_can_get_its_plan_and_its_approvals() {
    let repo = lower();
    repo.edit("prompt.txt", "plain text", "JSON")
        .ok("git branch backup; pcr open 'Use JSON.'; pcr gate");
    repo.ok("sed -i.bak /^rollback_plan/d .pcr/changes/*; rm .pcr/changes/*.bak; git commit -qam json; git switch -qc upper");
    repo.edit("old.txt", "old", "older").ok("pcr open 'Be older.'; pcr gate");
    repo.ok("pcr open --rollback-plan 'Undo it.'").never_says("no rollback plan");
    for person in ["first", "first", "second", "second"] {
        repo.approve_as(person, "").exits(0);
    }
    assert_eq!(repo.ok("pcr verify; ls .pcr/changes").stdout.matches(".toml").count(), 2);
}

#[test]
fn approvals_that_are_renewed_side_by_side_merge() {
    let repo = lower();
    repo.edit("prompt.txt", "kind", "warm").ok("pcr gate; git commit -qam again");
    for person in ["first", "second"] {
        repo.ok(&format!("git switch -qc {person} lower"));
        repo.approve_as(person, "").exits(0);
        repo.ok("git commit -qm approve");
    }
    repo.ok("git merge -q --no-edit first; pcr verify");
}

#[test]
fn a_baseline_is_outdated_under_another_name_and_for_a_new_prompt() {
    let repo = lower();
    repo.ok("git switch -qc added main");
    let added = ENTRY.replace("bot", "added").replace("prompt.txt", "added.txt");
    repo.write("added.txt", "Hello.")
        .write("pcr.toml", repo.read("pcr.toml") + &added)
        .land("Add one.");
    repo.ok("git switch -q main");
    repo.edit("pcr.toml", "'bot'", "'desk'")
        .edit("pcr.toml", "openai:m", "openai:n")
        .land("Move on.");
    for branch in ["lower", "added"] {
        repo.sh(&format!("git switch -q {branch}; pcr verify"))
            .exits(1)
            .says("baseline is outdated");
    }
}

#[test]
fn a_rollback_brings_back_nothing_that_was_rolled_back_or_given_up() {
    let repo = lower();
    repo.ok("git switch -q main; git merge -q lower");
    repo.edit("prompt.txt", "billing", "shipping")
        .edit("old.txt", "old", "older")
        .land("Edit both.");
    repo.ok("pcr rollback warm-it-up --force; git commit -qm back");
    repo.edit("prompt.txt", "polite", "curt")
        .ok("pcr open 'Give up.'; pcr gate; git checkout -q prompt.txt; git commit -qm record");
    repo.ok("pcr rollback; git commit -qm back").says("Edit both.");
    assert!(repo.read("prompt.txt").contains("polite") && repo.read("old.txt") == "old");
}
