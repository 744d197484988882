//! The record of one payment, and the rules that change it.
//!
//! [`apply`] is the only way a record changes, and it has two halves.
//!
//! First the input is taken in: `receive` and `lookup` take what the provider says, `from_shop`
//! what the shop says, and `alias` joins two names for one payment. `facts`, with `details`, `timing` and
//! `returns`, decides what is true. `claims` and `callback_details` keep what is only said.
//! `amount_check` compares what was paid with what was registered.
//!
//! Then everything else is derived: `approval` decides whether the shop may be told of it, `books` on which days the
//! money moved, `announce` which events that earns, `schedule` when to ask again, and `causes` which `concerns` a person
//! should look at. `outbox` sends the events.
//! Before either half, `clock` corrects the times that a fast clock has left.
//!
//! An [`order`] is a record of its own. `share` is what it knows of a payment, and `order_link` keeps that up to date.

mod alias;
mod amount_check;
mod announce;
mod apply;
mod approval;
mod books;
mod callback_details;
mod causes;
mod claims;
mod clock;
mod concerns;
mod details;
mod event;
mod facts;
mod forget;
mod format;
mod from_shop;
mod history;
mod index;
mod input;
mod kept;
mod lookup;
mod need;
mod news;
pub mod order;
mod order_link;
mod outbox;
pub mod packed;
mod pointer;
mod policy;
mod receive;
mod record;
mod registration;
mod returns;
mod schedule;
mod share;
mod stored;
#[cfg(test)]
mod tests;
mod timing;
mod verdict;

pub use apply::{Change, apply};
pub use approval::Withheld;
pub use books::{Movement, MovementKind};
pub use claims::describe;
pub use concerns::{Concern, ConcernKind};
pub use event::{Delivery, Event, EventKind, envelope};
pub use facts::Facts;
pub use history::{History, Note, NoteKind};
pub use index::{Index, Partition};
pub use input::{Input, LookupAnswer, Via};
pub use kept::{FORMAT, InvalidRecord, Record};
pub use order_link::OwedUpdate;
pub use outbox::{ALARM_AFTER, Attempt, Lease, Outbox, Sending};
pub use pointer::{Pointer, TextHash};
pub use policy::{Context, LookupAccess, Policy, SourcePolicy};
pub use record::{PaymentRecord, Standing};
pub use registration::{Contradiction, Registration, RegistrationNeeds};
pub use schedule::{Purpose, Schedule, Ticket};
pub use share::Share;
pub use verdict::Verdict;

/// Leaves unset fields out of the stored JSON: DynamoDB charges each write by the kilobyte.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
