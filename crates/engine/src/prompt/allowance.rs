//! Bounds the memory of a template. Jinja counts only steps, and thirty of those can double a
//! string until memory ends. So the binary's allocator reports here.

use std::cell::{Cell, RefCell};

use crate::{Error, Result};

const MAX_MIB: isize = 256;

thread_local! {
    /// The bytes that the template holds, while one is at work.
    static HELD: Cell<Option<isize>> = const { Cell::new(None) };
    static PLACE: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Does the work of the template at `place`.
pub(super) fn within<T>(place: &str, work: impl FnOnce() -> T) -> T {
    PLACE.with_borrow_mut(|known| place.clone_into(known));
    HELD.set(Some(0));
    let result = work();
    HELD.set(None);
    result
}

/// Counts bytes that are about to be taken or, if negative, given back.
#[inline]
pub fn charge(bytes: isize) -> Result<()> {
    let Some(held) = HELD.get().map(|held| held.saturating_add(bytes)) else { return Ok(()) };
    HELD.set((held <= MAX_MIB << 20).then_some(held));
    HELD.get().map(drop).ok_or_else(exceeded)
}

#[cold]
fn exceeded() -> Error {
    let problem =
        format!("the template needs over {MAX_MIB} MiB of memory. Shorten what it builds.");
    Error::at(PLACE.take(), problem)
}
