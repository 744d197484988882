//! Payment providers as they behave on the wire, faults included.
//!
//! It has no I/O and no clock, so the same code serves `sika send`, `sika demo` and the simulation. Its formats
//! are written apart from Sika's readers, so that each checks the other.

mod account;
mod callback;
mod formats;
mod sale;

pub use account::{Account, Fault};
pub use callback::{Callback, Weather};
pub use formats::{Feature, Format, default_currency, sample_id};
pub use sale::{Refund, Sale, State, Step};
