//! The records of payments, orders and attempts, and the rules that change them.
//!
//! An attempt knows its order, an order knows its payments, and all stand on `record`. Nothing here looks the other way.

pub mod attempt;
pub mod order;
mod payment;
mod record;
#[cfg(test)]
mod tests;

pub use payment::{
    Change, Context, Facts, Finding, Input, LookupAccess, LookupAnswer, MAX_FITTING, Movement, MovementKind,
    Mover, OwedUpdate, PaymentRecord, Pointer, Policy, Purpose, RecordedRefund, Recording, Registration,
    RegistrationNeeds, Schedule, Seeker, Share, SourcePolicy, Standing, Started, Ticket, Via, Voiding,
    Withheld, apply, describe,
};
pub(crate) use record::is_default;
pub use record::{
    ALARM_AFTER, Concern, ConcernKind, Contradiction, Delivery, DeliveryAttempt, Event, EventKind, FORMAT,
    History, Index, InvalidRecord, Lease, Note, NoteKind, Outbox, Partition, Record, Sending, Storable,
    TextHash, Verdict, envelope, packed,
};
