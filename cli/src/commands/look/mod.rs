//! The commands that show payments, orders, webhooks and the books.

pub mod export;
pub mod list;
mod listing;
pub mod orders;
pub mod show;
pub mod webhooks;
