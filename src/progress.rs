//! Shows the engine's events on standard error: a bar on a terminal, and rare lines in a log.

use std::cell::Cell;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use pcr_core::text::count;
use pcr_engine::Event;

use crate::output::tell;

const LOG_EVERY: Duration = Duration::from_secs(30);
const RETRY_NOTE_EVERY: Duration = Duration::from_secs(5);

pub fn show<T>(work: impl FnOnce(&dyn Fn(Event)) -> T) -> T {
    let style =
        ProgressStyle::with_template("{spinner} {bar:30} {pos}/{len} trials, {msg}, {elapsed}");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    let (next_log, next_retry_note) =
        (Cell::new(Instant::now() + LOG_EVERY), Cell::new(Instant::now()));
    let is_due = |next: &Cell<Instant>, every| {
        let now = Instant::now();
        (now >= next.get()).then(|| next.set(now + every)).is_some()
    };
    let result = work(&|event| match event {
        Event::Progress { finished, planned, calls } if bar.is_hidden() => {
            if is_due(&next_log, LOG_EVERY) {
                tell(&format!("{finished}/{planned} trials, {}", count(calls, "model call")));
            }
        }
        Event::Progress { finished, planned, calls } => {
            let is_first = bar.length().is_none();
            bar.update(|state| {
                state.set_len(planned as u64);
                state.set_pos(finished as u64);
            });
            bar.set_message(count(calls, "model call"));
            if is_first {
                bar.enable_steady_tick(Duration::from_millis(120));
            }
        }
        Event::Retrying { cause, wait } => {
            if is_due(&next_retry_note, RETRY_NOTE_EVERY) {
                bar.suspend(|| tell(&format!("retrying in {:.1} s: {cause}", wait.as_secs_f64())));
            }
        }
        Event::WouldCall { .. } | Event::WouldJudge { .. } => {}
        Event::Estimate { calls } => tell(&pcr_report::terminal::findings::estimate(calls)),
        Event::Superseded { version } => {
            bar.suspend(|| {
                tell(&format!("the provider no longer serves {version}; sampling again"))
            });
        }
    });
    bar.finish_and_clear();
    result
}
