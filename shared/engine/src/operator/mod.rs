//! What a person asks of the ledger, through a command, the console or the API.

pub mod attention;
pub mod books;
pub mod forget;
pub mod reconcile;
pub mod search;
pub mod webhook_log;

pub(crate) use webhook_log::Fate;
