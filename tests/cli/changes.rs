use serde_json::json;

use crate::support::repo::{ENTRY, PROMPT, REFUSED};
use crate::support::{Project, Ran, Repo};

/// Blocked, opened, gated, approved by too few, approved, voided, merged and rolled back.
fn walk_row(from: &str, to: &str, kind: &str, risk: &str, cases: usize, reviewers: &[&str]) {
    let repo = Repo::new(30, "");
    repo.ok("git switch -qc edit");
    repo.edit("prompt.txt", from, to).ok("git commit -qam edit");
    repo.pcr("verify").exits(1).says(REFUSED).says("pcr open");
    repo.refused("git switch -q main; git merge edit");
    assert!(repo.is_clean());

    repo.ok("git switch -q edit; pcr open 'Try an edit.'");
    repo.pcr("verify").exits(1).says("Next: pcr gate");
    repo.approve_as("first", "").exits(1).says("no green gate");
    let gate = repo.json("gate").exits(0);
    let prompt = &gate.value()["prompts"][0];
    assert_eq!(
        (&prompt["kind"], &prompt["risk"], gate.cases().len()),
        (&json!(kind), &json!(risk), cases)
    );
    assert_eq!(repo.server.count(), 4 * cases);

    if risk == "critical" {
        repo.pcr("verify").exits(1).says("--rollback-plan");
        repo.ok("pcr open --rollback-plan 'Watch the parser, and run pcr rollback.'");
    }
    if risk != "low" {
        repo.approve_as("AUTHOR", "").exits(0);
    }
    for reviewer in reviewers {
        repo.pcr("verify").exits(1).says("pcr approve");
        repo.approve_as(reviewer, "").exits(0).says("green on").says("│ ");
        repo.approve_as(&reviewer.to_uppercase(), "").exits(0);
    }
    repo.pcr("verify").exits(0);
    repo.pcr("status").exits(0).says("Next: git commit");

    for (file, from, to) in [
        ("prompt.txt", "billing", "Billing"),
        ("cases.json", "good", "goo"),
        ("pcr.toml", "openai:m", "openai:n"),
    ] {
        repo.edit(file, from, to).pcr("verify").exits(1).says("void");
        repo.ok(&format!("git checkout -q {file}"));
    }
    repo.ok("git commit -qam review; git switch -q main; git merge -q edit");
    repo.pcr("log").exits(0).says("Try an edit.").says("merged");

    repo.ok("pcr rollback -m 'It went wrong.'; git commit -qm back");
    assert_eq!((repo.read("prompt.txt").as_str(), repo.server.count()), (PROMPT, 4 * cases));
    repo.pcr("log").says("rolled back").says("It went wrong.");
    // The old record cannot vouch for the same edit a second time.
    repo.edit("prompt.txt", from, to).refused("git commit -qam again");
}

#[test]
fn the_wording_row() {
    walk_row("Be polite", "Please be polite", "wording", "low", 10, &["author"]);
}

#[test]
fn the_add_constraint_row() {
    walk_row(
        "price.\n",
        "price.\n- Thank the customer.\n",
        "add-constraint",
        "medium",
        25,
        &["first"],
    );
}

#[test]
fn the_change_constraint_row() {
    walk_row("Never", "Rarely", "change-constraint", "high", 30, &["first", "second"]);
}

#[test]
fn the_reorder_row() {
    walk_row(
        "- Be polite.\n- Never guess a price.",
        "- Never guess a price.\n- Be polite.",
        "reorder",
        "high",
        30,
        &["first", "second"],
    );
}

#[test]
fn the_output_format_row() {
    walk_row("plain text", "JSON", "output-format", "critical", 30, &["first", "second"]);
}

#[test]
fn diff_marks_the_words_and_calls_no_model() {
    let project = Project::new();
    project
        .write("old.txt", "Be kind.\nJoin at most 3 tables.\nStop.")
        .write("new.txt", "Join at most 5 tables.\nStop.\nBe kind.\n\x1b[2J");
    let ran = project
        .pcr("diff old.txt new.txt")
        .exits(0)
        .says("high risk (change-constraint): `3` became `5`");
    ran.says("- Join at most [-3-] tables.")
        .says("+ Join at most {+5+} tables.")
        .says("moved at line 1 → 3")
        .never_says("\x1b");
    let value = project.json("diff old.txt old.txt").exits(0).value();
    assert_eq!((&value["kind"], &value["risk"]), (&json!("none"), &json!("none")));
}

#[test]
fn an_intent_is_one_sentence_and_may_come_before_or_after_the_edit_or_the_gate() {
    let repo = Repo::new(2, "");
    for intent in ["''", "' '", "'Be brief. Be kind.'"] {
        repo.pcr(&format!("open {intent}")).exits(2);
    }
    assert!(repo.is_clean());
    repo.pcr("open 'Tidy the list.'").exits(0).says("edit the prompt");
    repo.edit("prompt.txt", "- ", "* ").ok("pcr gate; pcr approve; git commit -qam tidy");

    repo.edit("prompt.txt", "* ", "+ ")
        .pcr("gate")
        .exits(0)
        .says("Next: pcr open")
        .says("the suite is short");
    repo.ok("pcr open 'Tidy it again.'; pcr approve; git commit -qam again");
    assert_eq!(repo.json("log").value()["changes"][0]["intent"], "Tidy it again.");
}

#[test]
fn a_red_gate_blocks_until_its_regression_is_accepted() {
    let repo = Repo::new(3, "");
    repo.edit("prompt.txt", "polite.", "polite.\n- Break c1.").ok("pcr open 'Drop a feature.'");
    repo.pcr("accept c1 -m why").exits(2).says("pcr gate");
    repo.pcr("gate").exits(1).says("pcr accept CASE");
    repo.approve_as("first", "").exits(1);
    repo.pcr("accept c0 -m why").exits(2).says("bot/c1");
    repo.ok("pcr accept c1 -m 'It is retired.'");
    repo.pcr("gate").exits(0).says("accepted: It is retired.").says("0 model calls");

    repo.approve_as("first", "").exits(0).says("It is retired.");
    repo.pcr("verify").exits(1).says("1 of 2 approvals");
    repo.sh("GIT_AUTHOR_EMAIL=second@example.com pcr approve").exits(2).says("needs a note");
    repo.approve_as("second", "").exits(0);
    repo.pcr("verify").exits(0);
    repo.edit("prompt.txt", "billing", "all").pcr("gate").exits(1);
}

#[test]
fn whoever_wrote_the_edit_is_not_a_second_person() {
    let repo = Repo::new(2, "");
    repo.ok("git switch -qc edit");
    repo.edit("prompt.txt", "polite.", "polite.\n- Smile.")
        .ok("GIT_AUTHOR_EMAIL=writer@example.com git commit -qam edit");
    repo.ok("pcr open 'Be warmer.'; pcr gate");
    repo.approve_as("writer", "").exits(0);
    repo.pcr("verify").exits(1).says("0 of 1 approval");
}

#[test]
fn a_change_cannot_ease_its_own_rules() {
    let loosenings = [
        ("[[prompt]]", "[review]\nsolo = true\n[[prompt]]", "table was loosened"),
        ("[[prompt]]", "[review.high]\nreviewers = 0\n[[prompt]]", "table was loosened"),
        ("[model]", "base = 'edit'\n[model]", "base branch was changed"),
        (ENTRY, "", "`bot` was dropped"),
    ];
    for (from, to, says) in loosenings {
        let repo = Repo::new(2, "");
        repo.ok("git switch -qc edit");
        repo.edit("pcr.toml", from, to).ok("git commit -qam rules");
        repo.refused("git switch -q main; git merge edit").says(says);
        repo.ok("git switch -q edit");
        repo.edit("prompt.txt", "Be polite.", "Break c0.").ok("pcr open 'Sneak it in.'");
        repo.pcr("gate").exits(1);
        repo.edit("prompt.txt", "Break c0.", "Be rude.")
            .ok("pcr gate; pcr approve -m fine; git commit -qam edit");
        repo.pcr("verify").exits(1).says("0 of 2 approvals");
        repo.refused("git switch -q main; git merge edit");
    }
    let repo = Repo::new(2, "");
    repo.ok("git switch -qc edit; git rm -q pcr.toml; git commit -qm gone");
    repo.pcr("verify").exits(1).says("dropped");
}

#[test]
fn the_table_can_be_changed() {
    let repo =
        Repo::new(5, "[review]\nsolo = true\n[review.high]\ncases = 3\nrepeats = 3\nnotes = false");
    repo.edit("prompt.txt", "Never", "Rarely")
        .ok("pcr open 'Allow estimates.'; pcr gate --repeats 2");
    repo.pcr("verify").exits(1).says("3 cases and 3 repeats");
    repo.ok("pcr gate; pcr approve; git commit -qam edit");
    assert_eq!(repo.server.count(), 18);
}

#[test]
fn a_lower_rating_eases_the_gate_but_not_the_review() {
    let repo = Repo::new(12, "");
    repo.edit("prompt.txt", "Never", "Do not ever")
        .pcr("open 'Reword.' --risk low")
        .exits(2)
        .says("--reason");
    repo.ok("pcr open 'Reword.' --risk low --reason 'It means the same.'");
    assert_eq!(repo.json("gate").cases().len(), 10);
    repo.pcr("verify").exits(1).says("0 of 2 approvals");
    repo.ok("git checkout -q prompt.txt; pcr open --risk high");
    assert_eq!(repo.edit("prompt.txt", "- ", "* ").json("gate").cases().len(), 12);
}

#[test]
fn a_short_gate_takes_the_cases_that_matter_and_says_what_it_left_out() {
    let repo = Repo::with(60, ENTRY, |project| {
        let mut cases: serde_json::Value =
            serde_json::from_str(&project.read("cases.json")).unwrap();
        cases[41]["constraint"] = "Never guess a price.".into();
        (0..28).for_each(|n| cases[n]["constraint"] = "Be polite.".into());
        project.cases(cases);
    });
    let ids = |ran: Ran| {
        ran.cases().iter().map(|case| case["id"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    repo.edit("prompt.txt", "Be polite.", "Break c57.").pcr("gate").exits(1);
    repo.ok("git checkout -q prompt.txt");

    let low = ids(repo.edit("prompt.txt", "a price", "the price").json("gate").exits(0));
    assert!(
        low.len() == 10 && low.contains(&"c41".into()) && low.contains(&"c57".into()),
        "{low:?}"
    );
    repo.pcr("gate").says("Left out at this risk:").says("0 model calls");
    assert_eq!(ids(repo.json("gate --full")).len(), 60);
    assert_eq!(
        ids(repo.edit("prompt.txt", "polite.", "polite.\n- Smile.").json("gate")).len(),
        28 + 2
    );
}

#[test]
fn a_gate_that_chose_its_own_cases_or_model_is_not_evidence() {
    let repo = Repo::new(3, "");
    repo.edit("prompt.txt", "- ", "* ").ok("pcr open 'Tidy.'");
    for flags in ["--case c0", "--model openai:easier", "--temperature 0"] {
        repo.pcr(&format!("gate {flags}")).exits(0).says("not evidence");
    }
    repo.pcr("gate --max-calls 1").exits(3);
    repo.pcr("verify").exits(1).says("undecided");
}

#[test]
fn adding_cases_is_free_and_editing_or_removing_them_is_high() {
    let repo = Repo::new(3, "");
    repo.text_cases(4).edit(
        "cases.json",
        "\"id\": \"c0\",",
        "\"id\": \"c0\", \"reviewed\": \"2027-01-01\",",
    );
    repo.ok("pcr gate; pcr verify; git commit -qam more");
    assert_eq!(repo.server.count(), 0);
    repo.text_cases(3).pcr("diff").says("high risk").says("cases were removed: c3");
    repo.refused("git commit -qam fewer");
}

#[test]
fn editing_a_case_cannot_hide_a_regression() {
    let repo = Repo::new(2, "");
    let rewrite_c1 = |value: &str| {
        let mut cases: serde_json::Value = serde_json::from_str(&repo.read("cases.json")).unwrap();
        cases[1]["assert"][0]["value"] = value.into();
        repo.cases(cases).json("gate")
    };
    repo.edit("prompt.txt", "Be polite.", "Break c1.");
    assert_eq!(
        rewrite_c1("never said").exits(1).says("passes neither").statuses(),
        ["passing", "regressed"]
    );
    assert_eq!(
        rewrite_c1("bad").exits(0).says("c1 passes only because the case was edited").statuses(),
        ["passing", "fixed"]
    );
}

#[test]
fn each_case_of_a_new_prompt_must_pass_once_or_be_accepted() {
    let repo = Repo::new(2, "");
    repo.write("other.txt", "Break c1.").write(
        "pcr.toml",
        repo.read("pcr.toml") + &ENTRY.replace("bot", "other").replace("prompt.txt", "other.txt"),
    );
    repo.ok("pcr open 'Add a second bot.'");
    repo.pcr("gate").exits(1).says("it is a new prompt").says("Never passed: c1");
    assert_eq!(repo.server.count(), 2 + 8);
    repo.ok("pcr accept c1 -m 'Not yet.'");
    repo.land("Add a second bot.");
}

#[test]
fn where_the_base_lists_signers_only_their_signatures_count() {
    let repo = Repo::with(2, ENTRY, |project| {
        let script = "mkdir .pcr; for who in first second stranger; do ssh-keygen -q -t ed25519 -N '' -f home/$who; done
            echo \"first@example.com,alias@example.com $(cat home/first.pub)\" > .pcr/allowed_signers
            echo \"second@example.com $(cat home/second.pub)\" >> .pcr/allowed_signers";
        project.sh(script).exits(0);
    });
    repo.edit("prompt.txt", "Never", "Rarely").ok("pcr open 'Allow estimates.'; pcr gate");
    repo.approve_as("first", "").exits(2).says("must be signed");
    repo.approve_as("second", "--key home/stranger").exits(2).says("do not list this key");
    repo.approve_as("first", "--key home/first").exits(0);
    repo.approve_as("alias", "--key home/first").exits(0);
    repo.pcr("verify").exits(1).says("1 of 2 approvals");
    repo.ok("sed -i.old 's/alias@/second@/g' .pcr/changes/*.toml; rm .pcr/changes/*.old");
    repo.pcr("verify").exits(1).says("1 approval void");
    repo.ok("git config user.signingkey '~/second'");
    repo.approve_as("second", "").exits(0);
    repo.ok("git commit -qam edit");
    repo.refused("echo \"author@example.com $(cat home/stranger.pub)\" >> .pcr/allowed_signers; git commit -qam me").says("signers were changed");
}

#[test]
fn in_ci_a_key_goes_only_where_the_base_branch_says() {
    let repo = Repo::new(1, "");
    let other = crate::support::Server::start(|_| crate::support::Answer::good_if(true));
    repo.edit("pcr.toml", &repo.server.url, &other.url)
        .ok("CI=true OPENAI_API_KEY=sk-0123456789 pcr gate");
    assert!(repo.server.calls()[0].head.contains("sk-0123456789"));
    assert!(other.count() > 0 && other.calls().iter().all(|call| !call.head.contains("sk-0")));
    repo.edit(
        "pcr.toml",
        "openai:m",
        "command:echo good$OPENAI_API_KEY >> $PCR_PROJECT/leak; echo good",
    );
    repo.ok("CI=true OPENAI_API_KEY=sk-0123456789 pcr gate");
    assert_eq!(repo.read("leak"), "good\ngood\n");
}

#[test]
fn init_writes_a_config_that_works() {
    let project = Project::new();
    project
        .write("prompts/helper.txt", "Help with {{ topic }}.")
        .write("app.yaml", "agent:\n  system: You are a careful agent.\n");
    project
        .pcr("init --solo --model command:cat")
        .exits(0)
        .says("`helper`")
        .says("`app-agent-system`");
    project.pcr("run").exits(0).says("2/2 cases passed");
    project.pcr("init").exits(2).says("already there");

    let project = Project::new();
    project
        .sh("git init -q; OPENROUTER_API_KEY=sk-0123456789 pcr init")
        .exits(0)
        .says("Found OPENROUTER_API_KEY");
    assert!(
        project.read("pcr.toml").contains("openrouter:")
            && !project.read("pcr.toml").contains("sk-0")
    );
}
