//! A job in shards, each its own process with its own store.

use pcr_core::digest::Digest;
use serde_json::json;

use crate::support::{Answer, GATE, Project, RUN, Ran, Repo, Server};

fn record_shards(project: &Project, command: &str) {
    std::fs::create_dir_all(project.path("scratch")).unwrap();
    let start = |k| {
        let mut shard =
            project.command(&format!("{command} --shard {k}/4 --record scratch/{k}.jsonl"));
        shard
            .env("PCR_STORE", project.path(&format!("home/{k}")))
            .stdout(std::process::Stdio::piped())
            .spawn()
            .unwrap()
    };
    for shard in [1, 2, 3, 4].map(start) {
        Ran::from(shard.wait_with_output().unwrap())
            .exits(0)
            .says("This shard is recorded")
            .never_says("GREEN");
    }
}

#[test]
fn four_shards_give_the_verdict_of_one_run() {
    for (seed, worse) in [(1, 0), (2, 1), (3, 6), (4, 40)] {
        // A reply follows from its request, whose seed counts the sample.
        let server = Server::start(move |call| {
            let case: u8 = call.user[1..].parse().unwrap();
            let rate = if call.system == "new" && case < worse {
                20 + 3 * case
            } else {
                250 - case % 4 * 30
            };
            Answer::good_if(Digest::of([call.body.to_string()]).0[0] < rate)
        });
        let project = Project::served_by(&server, &format!("seed = {seed}000"));
        let whole = project.text_cases(40).json(GATE).exits((worse > 0).into());
        record_shards(&project, GATE);
        let calls = server.count();
        let joined = project.json(&format!("{GATE} --replay scratch")).exits((worse > 0).into());
        assert_eq!(joined.cases(), whole.cases());
        assert_eq!(server.count(), calls);
    }
}

#[test]
fn a_missing_or_mismatched_shard_is_undecided() {
    let server = Server::start(|_| Answer::text("good"));
    let project = Project::served_by(&server, "");
    record_shards(project.text_cases(12), GATE);
    let join = format!("{GATE} --replay scratch");
    project.pcr(&format!("{join} --repeats 1")).exits(3).says("is of other");
    project.pcr(&format!("{join} --model openai:other")).exits(3).says("is of other");
    project.pcr("gate new.txt old.txt cases.json --replay scratch").exits(3).says("is of other");
    project.pcr(&join).exits(0);

    let cut = project.read("scratch/2.jsonl");
    project
        .write("scratch/2.jsonl", &cut[..cut.len() - 30])
        .pcr(&join)
        .exits(3)
        .says("shard 2/4 is missing");
    project
        .pcr(&format!("{GATE} --replay scratch/1.jsonl --replay gone.jsonl"))
        .exits(3)
        .says("2/4, 3/4, 4/4");
    project.pcr(&format!("{GATE} --shard 2/4 --record short.jsonl --max-calls 1")).exits(3);
    assert!(!project.read("short.jsonl").contains("shard"));
}

#[test]
fn the_last_job_builds_nothing_again() {
    let server = Server::start(|call| Answer::text(&call.user));
    let project = Project::served_by(&server, "");
    let case = |n| json!({"id": n, "source": format!("int f() {{ return {n}; }}"), "test_call": "f() > 0"});
    record_shards(project.cases((0..3).map(case).collect()), RUN);
    let ran = project.json(&format!("{RUN} --replay scratch")).exits(1);
    assert_eq!(
        (ran.statuses(), &ran.value()["spent"]["builds"]),
        (["failed", "passed", "passed"].map(String::from).into(), &json!(0))
    );
}

#[test]
fn in_a_repository_only_the_last_job_leaves_evidence() {
    let repo = Repo::new(30, "");
    repo.ok("git checkout -qb edit; pcr open Reword.");
    record_shards(repo.edit("prompt.txt", "You answer billing", "You handle billing"), "gate");
    repo.pcr("approve -m Read.").exits(1);
    repo.ok("pcr gate --replay scratch; pcr approve -m Read.");
}

#[test]
fn shards_of_two_versions_of_a_script_do_not_add_up_until_they_are_run_again() {
    let project = Project::new();
    let shard = |n| {
        format!(
            "run new.txt cases.json --model 'command:sh m.sh' --shard {n}/2 --record shards/{n}.jsonl"
        )
    };
    project.text_cases(8).write("m.sh", "echo bad").pcr(&shard(1)).exits(0);
    project.write("m.sh", "echo good").pcr(&shard(2)).exits(0);
    project.pcr("run new.txt cases.json --replay shards").exits(3).says("is of other");
    project.pcr(&shard(1)).exits(0);
    project.pcr("run new.txt cases.json --replay shards").exits(0);
}
