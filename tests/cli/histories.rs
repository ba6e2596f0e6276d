//! The right answer in histories that are not a straight line.

use crate::support::Repo;
use crate::support::repo::ENTRY;

fn with_reviewed_branch() -> Repo {
    let repo = Repo::new(2, "");
    repo.ok("git switch -qc edit");
    repo.edit("prompt.txt", "polite", "kind").land("Be kind.");
    repo
}

#[test]
fn a_review_survives_a_rebase_a_squash_and_a_merge() {
    for merge in [
        "git rebase -q main edit; pcr verify; git switch -q main; git merge -q edit",
        "git merge -q --squash edit; git commit -qm squash",
        "git merge -q --no-edit edit",
    ] {
        let repo = with_reviewed_branch();
        repo.ok(&format!(
            "git switch -q main; echo a > a; git add a; git commit -qm other; {merge}"
        ));
        repo.ok("git switch -q edit; pcr verify; git switch -q main; git branch -qD edit; git gc -q --prune=now; pcr rollback; git commit -qm back");
        assert!(repo.read("prompt.txt").contains("polite"));
    }
}

#[test]
fn of_two_branches_that_edit_one_prompt_the_second_must_gate_again() {
    let repo = with_reviewed_branch();
    repo.ok("git switch -qc rival main");
    repo.edit("prompt.txt", "billing", "shipping").land("Cover shipping.");
    repo.ok("git switch -q main; git merge -q edit; git switch -q rival");
    repo.pcr("verify").exits(1).says("baseline is outdated");
    repo.refused("git switch -q main; git merge --no-edit rival");
    repo.ok("git merge --abort; git switch -q rival; git rebase -q main");
    repo.pcr("verify").exits(1).says("void");
    repo.land("Cover shipping.").ok("git switch -q main; git merge -q rival");
    assert!(
        repo.server
            .calls()
            .iter()
            .any(|call| call.system.contains("kind") && call.system.contains("shipping"))
    );
}

#[test]
fn reviews_of_different_prompts_merge_together() {
    let other = ENTRY.replace("bot", "other").replace("prompt.txt", "old.txt");
    let repo = Repo::new(2, &other);
    repo.ok("git switch -qc one");
    repo.edit("prompt.txt", "polite", "kind").land("Be kind.").ok("git switch -qc two main");
    repo.edit("old.txt", "old", "older").land("Be older.");
    repo.ok("git merge -q --no-edit one; pcr verify; git switch -q main; git merge -q --squash two; git commit -qm both");
}

#[test]
fn a_renamed_prompt_is_the_same_prompt() {
    let repo = Repo::new(2, "");
    repo.edit("pcr.toml", "prompt.txt", "moved.txt")
        .ok("git mv prompt.txt moved.txt; pcr verify; git commit -qam move");
    repo.edit("pcr.toml", "'bot'", "'helper'").ok("pcr verify; git commit -qam rename");
    repo.edit("pcr.toml", "moved.txt", "again.txt").ok("git mv moved.txt again.txt");
    repo.edit("again.txt", "Be polite.", "Break c0.").pcr("gate").exits(1).says("c0");
    repo.edit("again.txt", "Break c0.", "Be kind.")
        .land("Be kind.")
        .ok("pcr rollback; git commit -qm back");
    assert!(repo.read("again.txt").contains("polite"));
    repo.sh("git mv again.txt lost.txt; pcr verify").exits(2).says("again.txt");
}

#[test]
fn a_shallow_clone_is_told_what_to_fetch() {
    let repo = with_reviewed_branch();
    repo.edit("prompt.txt", "kind", "cruel")
        .ok("git commit -qam unreviewed; git clone -q --depth 1 file://$PWD scratch/clone");
    for command in ["gate", "verify", "verify --base origin/main"] {
        repo.sh(&format!("cd scratch/clone; pcr {command}")).exits(3).says("git fetch --unshallow");
    }
    let said = repo.sh("cd scratch/clone; pcr verify").stderr;
    let fetch = said.split('`').find(|part| part.starts_with("git fetch")).unwrap();
    repo.sh(&format!("cd scratch/clone; {fetch}; pcr verify")).exits(1).says("void");
}

#[test]
fn a_detached_head_a_subfolder_and_a_crlf_checkout_verify_alike() {
    let repo = with_reviewed_branch();
    repo.ok("git switch -q main; git -c core.autocrlf=true clone -qc core.autocrlf=true . scratch/clone");
    let inside = "cd scratch/clone; git checkout -q origin/edit; mkdir -p sub/dir; cd sub/dir";
    repo.ok(&format!("{inside}; pcr verify; pcr gate; pcr status"))
        .says("may merge")
        .never_says("not committed");
    assert!(repo.read("scratch/clone/prompt.txt").contains("\r\n"));
    repo.sh(&format!("{inside}; echo More. >> ../../prompt.txt; pcr verify")).exits(1);
}

#[test]
fn a_project_may_live_in_a_subfolder_of_its_repository() {
    let repo = Repo::new(2, "");
    repo.ok("pcr hook uninstall; mkdir app; git mv pcr.toml prompt.txt cases.json app; git commit -qm move; cd app; pcr hook install");
    repo.edit("app/prompt.txt", "- ", "* ").refused("git commit -qam edit");
    repo.ok("cd app; pcr open 'Tidy.'; pcr gate; pcr approve; git commit -qam edit; pcr rollback; git commit -qm back");
}

#[test]
fn adopting_pcr_is_not_a_change() {
    let repo = Repo::new(2, "");
    repo.ok("pcr hook uninstall; git rm -q --cached pcr.toml cases.json; git commit -qm before; pcr hook install");
    repo.ok("pcr verify; git add -A; git commit -qm adopt");
}

#[test]
fn the_base_is_the_flag_then_the_config_then_master() {
    let repo = Repo::new(2, "");
    repo.ok("git branch -m master; git switch -qc trunk");
    repo.edit("prompt.txt", "polite", "kind").ok("git commit -qam kind; git switch -qc edit");
    repo.pcr("verify").exits(1);
    repo.pcr("verify --base trunk").exits(0);
    repo.pcr("verify --base nowhere").exits(2).says("--base");
    repo.ok("git branch -D master");
    repo.edit("pcr.toml", "[model]", "base = 'trunk'\n[model]")
        .pcr("diff")
        .exits(0)
        .never_says("kind");
}

#[test]
fn a_branch_from_before_the_prompt_was_listed_does_not_verify() {
    let repo = Repo::new(2, "");
    repo.ok("pcr hook uninstall; git rm -q --cached pcr.toml; git commit -qm before; git switch -qc early");
    repo.edit("prompt.txt", "polite", "rude").ok("git commit -qam edit; git switch -q main; git add -A; git commit -qm adopt; git switch -q early");
    repo.pcr("verify").exits(1).says("rebase");
    repo.pcr("gate").exits(3);
}

#[test]
fn an_edit_that_is_undone_only_in_the_work_tree_does_not_verify() {
    let repo = Repo::new(2, "");
    repo.ok("git switch -qc edit");
    repo.edit("prompt.txt", "polite", "rude")
        .sh("git commit -qam edit; git checkout -q main prompt.txt; pcr verify")
        .exits(1);
}

#[test]
fn stacked_changes_keep_their_own_records_and_merge_together() {
    let repo = with_reviewed_branch();
    repo.ok("git switch -qc stacked");
    repo.edit("prompt.txt", "- ", "* ").ok("pcr open Tidy.; pcr gate --base edit; pcr approve --base edit; git commit -qam tidy; pcr verify");
    repo.ok(
        "git switch -q main; git commit -q --allow-empty -m other; git merge -q --no-edit stacked",
    );
    repo.pcr("log").says("Be kind.").says("Tidy.");
}

#[test]
fn two_reviewers_can_approve_at_the_same_time() {
    let repo = Repo::new(2, "");
    repo.ok("git switch -qc edit");
    repo.edit("prompt.txt", "polite", "kind")
        .ok("pcr open 'Be kind.'; pcr gate; git commit -qam edit");
    for person in ["first", "second"] {
        repo.ok(&format!("git switch -qc {person} edit"));
        repo.approve_as(person, "").exits(0);
        repo.ok("git commit -qam approve");
    }
    repo.ok("git merge -q --no-edit first; pcr verify");
}
