use crate::support::Repo;
use crate::support::repo::{PROMPT, REFUSED};

/// On `main`, with an unverified edit on the branch `edit`.
fn with_unverified_branch() -> Repo {
    let repo = Repo::new(2, "");
    repo.ok("git switch -qc edit");
    repo.edit("prompt.txt", "Never", "Always")
        .ok("echo new > added; git add -A; git commit -qm edit; git switch -q main");
    repo
}

#[test]
fn every_way_onto_the_base_branch_is_refused() {
    let repo = with_unverified_branch();
    for (command, way_back) in [
        ("git merge --no-ff edit -m merge", "git merge --abort"),
        ("git merge --no-ff --no-verify edit -m merge", "git merge --abort"),
        ("git merge --squash edit; git commit -qm squash", "git reset -q --hard"),
        ("git checkout edit prompt.txt; git commit -qm direct", "git reset -q --hard"),
        ("git checkout edit prompt.txt; git commit --no-verify -qm direct", "git reset -q --hard"),
        ("git checkout edit prompt.txt; git commit --amend -qm direct", "git reset -q --hard"),
        ("git cherry-pick -x edit", "git reset -q --hard"),
        ("git merge --ff-only edit", ":"),
        ("git pull -q . edit", ":"),
        ("git reset -q --hard edit", ":"),
        ("git update-ref refs/heads/main edit", ":"),
        ("git switch -q edit; git branch -f main edit", "git switch -q main"),
        ("git switch -q edit; git fetch -q . edit:main", "git switch -q main"),
    ] {
        repo.refused(command).says("pcr open");
        repo.ok(way_back);
        assert!(repo.is_clean() && repo.read("prompt.txt") == PROMPT, "{command}");
    }
}

#[test]
fn a_refusal_loses_no_work() {
    let repo = with_unverified_branch();
    repo.write("old.txt", "unsaved").refused("git merge edit");
    assert_eq!(repo.ok("git status --porcelain").stdout, " M old.txt\n");
    repo.refused("git merge --autostash edit");
    assert_eq!(repo.read("old.txt"), "unsaved");
    repo.refused("git merge --autostash edit");
    repo.edit("prompt.txt", "polite", "blunt").refused("git commit --no-verify -qam edit");
    assert!(repo.read("prompt.txt").contains("blunt"));
}

#[test]
fn other_work_on_the_base_branch_is_free() {
    let repo = Repo::new(2, "");
    repo.edit("prompt.txt", "polite", "blunt");
    repo.ok("echo a > a; git add a; git commit -qm a; git commit -q --amend -m b; git stash -q; git gc -q; git tag v1");
    repo.ok("git reset -q --hard HEAD~; git switch -qc other; git branch -m other renamed; git switch -q main; git branch -qD renamed");
    repo.write("prompt.txt", PROMPT.replace('\n', "\r\n").trim_end())
        .ok("git commit -qam 'line ends'");
}

#[test]
fn a_push_is_checked_and_a_pull_is_not() {
    let repo = with_unverified_branch();
    repo.ok("git init -q --bare -b main scratch/origin; git remote add origin scratch/origin; git push -qu origin main edit");
    repo.sh("git push origin edit:main").exits(1).says(REFUSED);

    // Two reviewed changes to one prompt go up together.
    repo.edit("prompt.txt", "polite", "kind")
        .land("Be kind.")
        .edit("prompt.txt", "kind", "warm")
        .land("Be warm.");
    repo.ok("git push -q; git clone -q scratch/origin scratch/other");
    // What the forge merged has no record that this clone could verify.
    let upstream = |n| {
        format!(
            "cd scratch/other; git pull -q; echo 'Rule {n}.' >> prompt.txt; git commit -qam forge; git push -q; cd ../.."
        )
    };
    for (n, pull) in ["git pull -q --ff-only", "git pull -q --no-edit", "git pull -q --rebase"]
        .iter()
        .enumerate()
    {
        let local = if n > 0 { "git commit -q --allow-empty -m local" } else { ":" };
        repo.ok(&format!("{}; {local}; {pull}; git push -q", upstream(n)));
        assert!(repo.read("prompt.txt").ends_with(&format!("Rule {n}.\n")));
    }
    repo.edit("prompt.txt", "warm", "cold").ok("git -c core.hooksPath=/dev/null commit -qam sneak");
    repo.pcr("verify").exits(1);
    repo.sh("git push").exits(1).says(REFUSED);
}

#[test]
fn existing_hooks_still_run_and_come_back_as_they_were() {
    let repo = with_unverified_branch();
    let (shell, other) = (
        "#!/bin/sh -e\nbasename $0 >> scratch/log\ncat >> scratch/log\n",
        "#!/usr/bin/env -S awk END{print(\"awk\")}\n",
    );
    repo.write("scratch/hooks/reference-transaction", shell)
        .write("scratch/hooks/pre-commit", other);
    repo.ok("pcr hook uninstall; chmod +x scratch/hooks/*; git config core.hooksPath scratch/hooks; pcr hook install; pcr hook install");
    assert!(!repo.path(".git/hooks/pre-commit").exists());
    repo.refused("git merge edit");
    repo.ok("git commit -q --allow-empty -m free");
    assert!(
        repo.read("scratch/log").contains("reference-transaction\n")
            && repo.read("scratch/log").contains(" refs/heads/main\n")
    );
    repo.write("scratch/hooks/pre-commit.before-pcr", "#!/bin/false\n")
        .sh("git commit -q --allow-empty -m stopped")
        .exits(1);

    repo.write("scratch/hooks/pre-commit.before-pcr", other).ok("pcr hook uninstall");
    assert_eq!(
        [repo.read("scratch/hooks/reference-transaction"), repo.read("scratch/hooks/pre-commit")],
        [shell, other]
    );
    assert_eq!(repo.path("scratch/hooks").read_dir().unwrap().count(), 2);
}

#[test]
fn a_worktree_is_guarded_too() {
    let repo = with_unverified_branch();
    repo.ok("git switch -q edit; git worktree add -q scratch/main main");
    repo.refused("cd scratch/main; git merge edit");
    assert_eq!(repo.ok("cd scratch/main; git status --porcelain").stdout, "");
    repo.land("Guess prices.").ok("cd scratch/main; git merge -q edit");
}

#[test]
fn without_pcr_only_the_base_branch_is_shut() {
    let repo = with_unverified_branch();
    repo.ok("sed -i.old 's|^pcr=.*|pcr=no-such-pcr|' .git/hooks/*; git switch -q edit; git commit -q --allow-empty -m free");
    repo.sh("git switch -q main; git commit -q --allow-empty -m shut")
        .exits(128)
        .says("pcr is not installed");
}

#[test]
fn the_pre_commit_framework_can_call_the_hooks() {
    let repo = with_unverified_branch();
    let entries: Vec<_> = include_str!("../../.pre-commit-hooks.yaml")
        .lines()
        .filter_map(|line| line.strip_prefix("  entry: "))
        .collect();
    let push =
        "PRE_COMMIT_REMOTE_BRANCH=refs/heads/main PRE_COMMIT_FROM_REF=main PRE_COMMIT_TO_REF=edit";
    repo.ok(&entries.join("; "));
    repo.refused(&format!("{push} {}", entries[1]));
    repo.refused(&format!("git checkout edit prompt.txt; {}", entries[0]));
}
