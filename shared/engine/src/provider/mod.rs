//! Calls to providers. Each goes through a session, which keeps to the budget and shares the token.

mod budget;
mod pager;
mod session;
mod token;

pub(crate) use pager::{Next, Pager};
pub(crate) use session::{Session, SourceStates};
