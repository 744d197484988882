//! The four ways in which Sika hears of a payment: a webhook, a lookup, a sweep of a list, and the shop itself.

mod intake;
mod lookups;
mod origins;
pub(crate) mod receipts;
mod registry;
mod sweep;
mod webhooks;

pub(crate) use intake::Intake;
pub use lookups::Lookups;
pub(crate) use lookups::{Asked, OnDisagreement};
pub(crate) use origins::Origins;
pub use registry::Registry;
pub(crate) use sweep::Sweeps;
pub use webhooks::REFUSALS_KEPT;
pub(crate) use webhooks::Webhooks;
