//! Compiled patterns and schemas, by their text.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

/// Each takes tens of kilobytes, and a large suite may have one for each case.
const KEPT: usize = 512;

pub struct Cache<T>(RefCell<HashMap<String, Rc<T>>>);

impl<T> Cache<T> {
    pub fn new() -> Self {
        Self(RefCell::default())
    }

    pub fn get(
        &self,
        text: &str,
        compile: impl FnOnce() -> Result<T, String>,
    ) -> Result<Rc<T>, String> {
        let mut kept = self.0.borrow_mut();
        if let Some(compiled) = kept.get(text) {
            return Ok(compiled.clone());
        }
        if kept.len() == KEPT {
            kept.clear();
        }
        Ok(kept.entry(text.to_owned()).insert_entry(Rc::new(compile()?)).get().clone())
    }
}
