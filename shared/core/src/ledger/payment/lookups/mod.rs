//! When the provider is asked about a payment, and what becomes of its answer.

mod answers;
mod need;
mod schedule;

pub(crate) use schedule::{Due, Phase};
pub use schedule::{Purpose, Schedule, Ticket};
