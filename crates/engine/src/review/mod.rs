//! Change requests in a git repository: the gate against the base branch, the review, the merge
//! block and the rollback.

mod assess;
mod ci;
mod comparison;
mod evidence;
mod gate;
mod history;
mod hook_scripts;
mod hooks;
mod lifecycle;
mod movement;
mod planner;
mod records;
mod restore;
mod rollback;
mod signing;
mod state;
mod tip;
mod workspace;

pub use ci::{ci, comment};
pub(crate) use gate::compare;
pub use gate::gate;
pub use history::log;
pub(crate) use hook_scripts::hooks_in_place;
pub use hook_scripts::{Hook, install, uninstall};
pub use hooks::{Refusal, run_hook};
pub(crate) use lifecycle::base_name;
pub use lifecycle::{Opening, accept, approve, diff, open, status, verify};
pub use rollback::rollback;
