//! Keeps a suite sound, and watches the model under an unchanged prompt.

mod add;
mod doctor;
mod health;
mod monitor;
mod prune;
mod staleness;

pub use add::{NewCase, add};
pub use doctor::doctor;
pub use health::check;
pub use monitor::monitor;
pub use prune::store;
