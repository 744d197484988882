//! Money, and the rules for payments and orders. Nothing here does I/O, reads a clock or knows a provider by name.

pub mod address;
pub mod attempt;
pub mod contact;
mod id;
pub mod json;
pub mod ledger;
mod ledger_key;
pub mod logged;
mod mask;
pub mod matching;
pub mod message;
pub mod metric;
mod mode;
pub mod money;
pub mod observation;
pub mod order;
pub mod pay_link;
pub mod payment;
pub mod phone;
pub mod plain;
pub mod reply;
pub mod report;
mod secret;
pub mod signature;
pub mod text;
pub mod time;
pub mod webhook;
pub mod wire;

pub use id::{Actor, AttemptId, BY_HAND, InvalidId, Key, ProviderName, Reference, SourceName, TransactionId};
pub use ledger_key::LedgerKey;
pub use mode::Mode;
pub use secret::Secret;
pub use time::Timestamp;
