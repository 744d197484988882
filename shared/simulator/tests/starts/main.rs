//! Starting a payment at each simulated provider, with requests that are written by hand.

#![expect(clippy::unwrap_used, reason = "a test's helpers may panic as its body may")]

mod payers;
mod repeats;
mod requests;
mod rows;
mod shop;
