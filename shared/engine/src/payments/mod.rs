//! The four ways in which Sika hears of a payment: a webhook, a lookup, a sweep of a list, and the shop itself.

mod intake;
mod lookups;
mod registry;
mod sweep;
mod webhooks;

pub(crate) use lookups::{Asked, OnDisagreement};
pub use registry::Added;
