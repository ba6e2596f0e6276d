//! The risk rating against labelled edits. Run with `--nocapture` to see each miss.

use fastrand::Rng;
use pcr_core::edit::{Action, Kind, Risk, rate, split};
use serde::Deserialize;

#[derive(Deserialize)]
struct Labelled {
    id: String,
    before: String,
    after: String,
    risk: Risk,
}

fn edits(name: &str) -> Vec<Labelled> {
    let text =
        std::fs::read_to_string(format!("{}/tests/data/{name}.jsonl", env!("CARGO_MANIFEST_DIR")))
            .unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn assert_rated_well(name: &str) {
    let edits = edits(name);
    let (mut right, mut too_low) = (0, 0);
    for edit in &edits {
        let rating = rate(&edit.before, &edit.after);
        right += usize::from(rating.risk == edit.risk);
        too_low += usize::from(edit.risk >= Risk::High && rating.risk < Risk::High);
        if rating.risk != edit.risk {
            println!(
                "{}: labelled {}, rated {}: {}",
                edit.id, edit.risk, rating.risk, rating.reasons[0]
            );
            for edit in rating.edits.iter().take(3) {
                println!(
                    "    {:?}",
                    [&edit.before, &edit.after].map(|side| side.as_ref().map(|side| &side.text))
                );
            }
        }
    }
    println!(
        "{name}: {right} of {} as labelled, {too_low} rated below high that are not",
        edits.len()
    );
    assert!(right * 100 >= edits.len() * 85);
    assert_eq!(too_low, 0);
}

#[test]
fn the_first_set_is_rated_as_labelled() {
    assert_rated_well("edits");
}

#[test]
fn the_second_set_is_rated_as_labelled() {
    assert_rated_well("more-edits");
}

#[test]
fn the_held_out_set_is_rated_as_labelled() {
    assert_rated_well("held-out-edits");
}

#[test]
fn the_changed_words_are_marked() {
    let rating = rate("Be kind.\nJoin at most 3 tables.", "Be kind.\n\nJoin at most 5 tables.");
    let [edit] = &rating.edits[..] else { panic!("{rating:?}") };
    let after = edit.after.as_ref().unwrap();
    assert_eq!((edit.action, edit.reason.as_str()), (Action::Reworded, "`3` became `5`"));
    assert_eq!((after.line, &after.changed[..]), (3, &[(13, 14)][..]));
}

#[test]
fn dropping_any_sentence_is_at_least_high() {
    for prompt in edits("edits").iter().map(|edit| &edit.after) {
        for one in split(prompt).iter().filter(|one| one.role == pcr_core::edit::Role::Sentence) {
            let without = format!("{}{}", &prompt[..one.span.start], &prompt[one.span.end..]);
            assert!(rate(prompt, &without).risk >= Risk::High, "{}", one.text);
        }
    }
}

#[test]
fn any_text_is_rated_and_only_the_same_text_is_none() {
    let pieces = [
        "a", "Not", " ", "\n", "\n\n", ". ", "- ", "1. ", "```", "# ", "<a>", "</a>", "{% x %}",
        "{{ y }}", ":", "\"", "'", "。", "中", "é", "{", "|", "*", "JSON", "\u{a0}", "İ", "_",
    ];
    let mut rng = Rng::with_seed(1);
    for _ in 0..20_000 {
        let [old, new] = [(); 2].map(|()| {
            (0..rng.usize(..14)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>()
        });
        let is_same = old.trim_end_matches('\n') == new.trim_end_matches('\n');
        assert_eq!(rate(&old, &new).kind == Kind::None, is_same, "{old:?} {new:?}");
    }
}

#[test]
fn a_rule_is_a_rule_however_it_is_written() {
    let example = "```python\nfor a in b:\n    f(a)\n    g()\n```";
    for (old, new, risk) in [
        ("**Prefer readable code**", "**Be concise**", Risk::High),
        ("# Prefer readable code", "# Be concise", Risk::High),
        ("Refuse these:\n- refunds", "Approve these:\n- refunds", Risk::High),
        ("**Throw on errors**", "", Risk::High),
        ("## Use formal tone", "## Use casual tone", Risk::High),
        ("Prefer C#.", "Prefer C.", Risk::High),
        (example, &example.replace("    g", "g"), Risk::High),
        (example, &example.replace("    ", "  "), Risk::Low),
        ("## Use cases\n- refunds", "## Topics\n- refunds", Risk::Low),
    ] {
        let [old, new] = [old, new].map(|text| format!("You fix bugs.\n\n{text}\n"));
        assert_eq!(rate(&old, &new).risk, risk, "{old} to {new}");
    }
}
