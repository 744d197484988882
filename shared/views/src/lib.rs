//! How payments, orders and the books are shown to people. The commands and the console both use it.

pub mod as_json;
pub mod calendar;
pub mod sheet;
pub mod story;
pub mod webhooks;
