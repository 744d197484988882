//! Payment providers as they behave on the wire, faults included.
//!
//! It has no I/O and no clock, so the same code serves `sika send`, `sika demo` and the simulation. Its formats
//! are written apart from Sika's readers, and its books apart from Sika's ledger, so that each checks the other.

mod account;
mod books;
mod call;
mod callback;
mod fault;
mod feature;
mod formats;
mod index;
mod oauth;
mod sale;
mod start;
mod step;

pub use account::Account;
pub use books::{Cause, Entry};
pub use callback::{Callback, Weather};
pub use fault::Fault;
pub use feature::{Feature, Oddity, Quirk, Style};
pub use formats::{Format, default_currency, registration, sample_id};
pub use oauth::Tokens;
pub use sale::{Attempt, Dispute, DisputeState, Payer, Reason, Refund, RefundState, Sale, State};
pub use start::{Choice, PAGE_FOLDER, Refusal, Start, Terms};
pub use step::Step;
