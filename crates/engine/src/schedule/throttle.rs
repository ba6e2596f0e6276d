//! How many calls run at once: halved when the provider is overloaded, and regained one by one.

use std::cell::Cell;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

/// The calls that were already under way report the same overload. They count once.
const SAME_OVERLOAD: Duration = Duration::from_secs(1);

pub struct Throttle {
    permits: Semaphore,
    most: usize,
    limit: Cell<usize>,
    /// Permits to retire as their calls end.
    owed: Cell<usize>,
    successes: Cell<usize>,
    last_cut: Cell<Option<Instant>>,
}

impl Throttle {
    pub fn new(most: usize) -> Self {
        let (owed, successes, last_cut) = Default::default();
        Self {
            permits: Semaphore::new(most),
            most,
            limit: Cell::new(most),
            owed,
            successes,
            last_cut,
        }
    }

    pub async fn run<T>(&self, call: impl Future<Output = T>) -> T {
        let permit = self.permits.acquire().await.expect("it is never closed");
        let result = call.await;
        if self.owed.get() > 0 {
            self.owed.update(|owed| owed - 1);
            permit.forget();
        }
        result
    }

    pub fn back_off(&self) {
        if self.last_cut.get().is_none_or(|cut| cut.elapsed() > SAME_OVERLOAD) {
            let cut = self.limit.get() / 2;
            self.last_cut.set(Some(Instant::now()));
            self.limit.update(|limit| limit - cut);
            self.owed.update(|owed| owed + cut - self.permits.forget_permits(cut));
        }
        self.successes.set(0);
    }

    /// One more call at once, after as many successes in a row as now run at once.
    pub fn recover(&self) {
        self.successes.update(|successes| successes + 1);
        if self.successes.get() >= self.limit.get() && self.limit.get() < self.most {
            self.successes.set(0);
            self.limit.update(|limit| limit + 1);
            self.permits.add_permits(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_halves_once_for_one_overload_and_recovers() {
        let throttle = Throttle::new(8);
        (0..8).for_each(|_| throttle.back_off());
        assert_eq!(throttle.permits.available_permits(), 4);
        (0..100).for_each(|_| throttle.recover());
        assert_eq!(throttle.permits.available_permits(), 8);
    }
}
