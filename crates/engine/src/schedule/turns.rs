//! Makes trials that need the same thing wait for each other, so that it is paid for once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use tokio::sync::Mutex;

pub struct Turns<K>(RefCell<HashMap<K, Rc<Mutex<()>>>>);

impl<K: Hash + Eq + Copy> Turns<K> {
    pub fn new() -> Self {
        Self(RefCell::default())
    }

    pub async fn take<T>(&self, key: K, work: impl Future<Output = T>) -> T {
        let queue = self.0.borrow_mut().entry(key).or_default().clone();
        let _turn = queue.lock().await;
        let result = work.await;
        // The map holds one reference and this call the other.
        if Rc::strong_count(&queue) == 2 {
            self.0.borrow_mut().remove(&key);
        }
        result
    }
}
