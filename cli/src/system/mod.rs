//! The running system that a command works on, and the ledger that it has had.

pub mod access;
pub mod accounts;
pub mod deployment;
pub mod history;
mod identity;
pub mod target;
