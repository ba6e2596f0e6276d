//! A NUL parts the file from the diff.
#![no_main]

use pcr_check::patch;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (file, diff) = text.split_once('\0').unwrap_or(("", text));
    patch::is_diff(diff);
    assert!(patch::apply(file, diff).is_none_or(|patched| patched.len() <= 20 * text.len() + 1));
});
