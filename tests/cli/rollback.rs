use crate::support::Repo;
use crate::support::repo::{ENTRY, PROMPT};

#[test]
fn rollbacks_walk_back_and_discard_nothing_in_silence() {
    let repo = Repo::new(2, "");
    repo.pcr("rollback").exits(2).says("no change");
    repo.edit("prompt.txt", "polite", "kind")
        .land("Be kind.")
        .edit("prompt.txt", "billing", "all")
        .land("Answer all.");
    repo.text_cases(3).ok("git commit -qam 'more cases'");
    repo.pcr("rollback be-kind").exits(2).says("has changed again").says("--force");

    repo.edit("prompt.txt", "guess", "invent")
        .pcr("rollback --force")
        .exits(2)
        .says("not committed");
    assert!(repo.read("prompt.txt").contains("invent"));
    repo.ok("git checkout -q prompt.txt; pcr rollback; git commit -qm one; pcr rollback; git commit -qm two");
    assert!(
        repo.read("prompt.txt") == PROMPT
            && repo.read("cases.json").contains("c2")
            && repo.is_clean()
    );
    repo.pcr("rollback").exits(2);
}

#[test]
fn force_discards_the_later_change_too() {
    let repo = Repo::new(2, "");
    repo.edit("prompt.txt", "polite", "kind")
        .land("Be kind.")
        .edit("prompt.txt", "billing", "all")
        .land("Answer all.");
    repo.ok("git switch -qc back; pcr rollback be-kind --force; pcr gate; pcr verify; git commit -qm back; git switch -q main; git merge -q back");
    assert_eq!(repo.read("prompt.txt"), PROMPT);
    repo.pcr("rollback").exits(2).says("no change");
}

#[test]
fn a_rollback_record_covers_nothing_else() {
    let repo = Repo::new(2, "");
    repo.edit("prompt.txt", "polite", "kind").land("Be kind.").ok("pcr rollback");
    repo.edit("prompt.txt", "Never", "Always").refused("git commit -qam back");
    repo.edit("prompt.txt", "Always", "Never").text_cases(1);
    repo.refused("git commit -qam back");
}

#[test]
fn an_embedded_prompt_is_restored_and_the_rest_of_its_file_is_not() {
    let entry = ENTRY.replace("'prompt.txt'", "'app.yaml'\nkey = 'agent.system'");
    let file = |prompt: &str, port: u32| {
        format!("# Settings\r\nagent:\r\n  system: |\r\n    {prompt}\r\n  port: {port} # open\r\n")
    };
    let repo =
        Repo::with(2, &entry, |project| _ = project.write("app.yaml", file("Be polite.", 1)));
    repo.write("app.yaml", file("Be kind.", 2));
    repo.land("Be kind.").write("app.yaml", file("Be kind.", 3));
    repo.ok("git commit -qam port; pcr rollback; git commit -qm back");
    assert_eq!(repo.read("app.yaml"), file("Be polite.", 3));
}

#[test]
fn a_model_and_an_include_are_restored_too() {
    let repo = Repo::with(2, &ENTRY.replace("prompt.txt", "p.j2"), |project| {
        project.write("p.j2", "{% include 'rules/a.txt' %}").write("rules/a.txt", "Be polite.");
    });
    let config = repo.read("pcr.toml");
    repo.edit("pcr.toml", "'openai:m'", "'openai:n'\ntemperature = 1.0")
        .edit("rules/a.txt", "polite", "kind")
        .land("Move on.");
    repo.edit("pcr.toml", "[[prompt]]", "retries = 1\n[[prompt]]")
        .ok("pcr rollback; git commit -qam back");
    let config = config.replace("[[prompt]]", "retries = 1\n[[prompt]]");
    assert_eq!((repo.read("pcr.toml"), repo.read("rules/a.txt").as_str()), (config, "Be polite."));
}
