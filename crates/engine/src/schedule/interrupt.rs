//! Ctrl-C and `kill`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag::register_conditional_shutdown;
use tokio::signal::unix::{SignalKind, signal};

use crate::{Error, Result};

const UNDECIDED: i32 = 3;

/// A handler is never removed, so while nothing listens, a signal must end pcr by this one.
static IS_IDLE: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let is_idle = Arc::<AtomicBool>::default();
    for signal in [SIGINT, SIGTERM] {
        register_conditional_shutdown(signal, UNDECIDED, is_idle.clone())
            .expect("these signals can be caught");
    }
    is_idle
});

/// `None` if a signal came first. Children lead their own groups and miss the terminal's signals,
/// so it is dropping `work` that kills them.
pub fn until_interrupted<T>(work: impl Future<Output = T>) -> Result<Option<T>> {
    let failed =
        |error: std::io::Error| Error::Environment(format!("cannot start the scheduler: {error}"));
    let finished = pcr_process::block_on(async {
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        IS_IDLE.store(false, Ordering::SeqCst);
        Ok(tokio::select! {
            biased;
            _ = interrupt.recv() => None,
            _ = terminate.recv() => None,
            done = work => Some(done),
        })
    });
    // `timeout` sends its signal twice, and the report must still be written.
    IS_IDLE.store(!matches!(finished, Ok(None)), Ordering::SeqCst);
    finished.map_err(failed)
}
