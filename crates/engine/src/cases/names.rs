//! Ids for cases that have none.

use std::collections::HashMap;

use pcr_core::text::one_line;

const CHARS: usize = 60;

/// A name comes from the case's own words, so it survives a change of order.
#[derive(Default)]
pub struct Names(HashMap<String, usize>);

impl Names {
    pub fn give(&mut self, words: &str) -> String {
        let name =
            Some(one_line(words, CHARS)).filter(|name| !name.is_empty()).unwrap_or("case".into());
        match self.0.entry(name.clone()).and_modify(|times| *times += 1).or_insert(1) {
            1 => name,
            times => format!("{name} #{times}"),
        }
    }
}
