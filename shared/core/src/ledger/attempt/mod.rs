//! The record of one attempt, and the rules that change it.
//!
//! An attempt is stored before its request is sent, and only the writer that made it `Sending` sends. So a crash leaves
//! a question, and never a second charge. Once the provider has named the payment, that is polled and counted like any
//! other, and the attempt is not written again: `outcome` reads its status from its payments.
//!
//! Until then, [`apply`] takes in what the provider has said, and `work` says what is to be found out next, and when.

mod apply;
mod outcome;
mod record;
mod taken;
mod work;

pub use apply::{AttemptInput, Sent, apply};
pub use outcome::{Outcome, Progress};
pub use record::{AttemptRecord, Draft, Plan, Repeat};
pub use taken::{Named, Outlook, Taken};
pub use work::{CALL_ALLOWED, Step};
