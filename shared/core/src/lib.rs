//! Money, payment rules, settings and providers. Nothing here does I/O or reads a clock: callers pass the time
//! in, and providers reach their APIs through a [`providers::Caller`] they are handed.

pub mod config;
mod id;
pub mod json;
pub mod ledger;
pub mod message;
pub mod metric;
mod mode;
pub mod money;
pub mod observation;
pub mod payment;
pub mod phone;
pub mod providers;
pub mod reply;
mod secret;
pub mod signature;
pub mod text;
pub mod time;
pub mod webhook;
pub mod wire;

pub use id::{InvalidId, Key, ProviderName, SourceName, TransactionId};
pub use mode::Mode;
pub use secret::Secret;
pub use time::Timestamp;
