//! The table and the queues, as every other job uses them.

mod erased;
mod gather;
mod hints;
mod kind;
mod pages;
mod policy;
mod write;

pub(crate) use erased::{LatestErasure, Marks, WAIT_AFTER_MARKING};
pub(crate) use gather::Batch;
pub use kind::RecordKind;
pub(crate) use kind::log_about;
pub(crate) use pages::entry_of;
pub use pages::{Matches, Pages};
pub use write::Written;
pub(crate) use write::{MAX_CONFLICTS, Tried};
