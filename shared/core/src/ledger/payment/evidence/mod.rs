//! What providers say of a payment, and what of that is only said so far.

mod alias;
mod callbacks;
mod claims;
mod receive;

pub(crate) use callbacks::Callbacks;
pub(crate) use claims::Claims;
pub use claims::describe;
