//! Drift on real replies, split at random into two sides.

use std::collections::BTreeMap;

use fastrand::Rng;
use pcr_core::case::{Case, Field};
use pcr_core::drift::{Tally, Traits};
use pcr_core::reply::Reply;
use pcr_core::verdict::Standard;
use serde_json::Value;

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn real_replies_split_at_random_show_no_drift() {
    let cases: Vec<Value> = serde_json::from_str(&read("examples/cpp-fixer/cases.json")).unwrap();
    let mut pools = BTreeMap::<String, Vec<Traits>>::new();
    for line in
        (read("examples/cpp-fixer/replies.jsonl") + &read("tests/data/replies.jsonl")).lines()
    {
        let line: Value = serde_json::from_str(line).unwrap();
        let source = &cases.iter().find(|case| case["id"] == line["case"]).unwrap()["source"];
        let case = Case {
            fields: [("source".into(), Field::Text(source.as_str().unwrap().into()))]
                .into_iter()
                .collect(),
            ..Case::default()
        };
        let text = line["reply"]["text"].as_str().or(line["reply"].as_str()).unwrap().into();
        pools
            .entry(line["case"].to_string())
            .or_default()
            .push(pcr_check::traits(&case, &Reply { text, ..Reply::default() }));
    }
    let mut rng = Rng::with_seed(1);
    let mut drifts = |sides: fn(&mut Vec<Traits>)| {
        let mut tally = Tally::new([2, 2]);
        for (id, pool) in &mut pools {
            rng.shuffle(pool);
            sides(pool);
            tally.add(id, [&pool[..2], &pool[2..4]]);
        }
        !tally.finish(Standard::GATE.drift_alpha).is_empty()
    };
    let alarms = (0..1000).filter(|_| drifts(|_| {})).count();
    println!("drift in {alarms} of 1000 random splits");
    assert!(alarms <= 30);
    assert!(drifts(|pool| pool[..4].sort_by_key(|traits| traits.size)), "a split by size is drift");
}
