//! What makes up for lost messages, failed work and changed settings.

pub mod census;
mod reminder;
pub mod retry;
mod review;
mod tick;

pub use census::take;
pub(crate) use review::Review;
pub use tick::Tick;
