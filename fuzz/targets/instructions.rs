//! A NUL parts the old prompt from the new.
#![no_main]

use pcr_core::edit::{Variants, rate, split};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (old, new) = text.split_once('\0').unwrap_or((text, ""));
    assert!(split(old).iter().all(|instruction| old.get(instruction.span.clone()).is_some()));
    for edit in rate(old, new).edits {
        for side in edit.before.iter().chain(&edit.after) {
            assert!(side.changed.iter().all(|&(start, end)| side.text.get(start..end).is_some()));
        }
    }
    let variants = Variants::of_edit(old, new);
    let every_other: Vec<_> = (0..variants.pieces.len()).map(|n| n % 2 == 0).collect();
    assert!(variants.text(&every_other).len() <= 4 * text.len());
});
