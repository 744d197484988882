//! The records of payments and of orders, and the rules that change them.
//!
//! An order knows its payments, and both stand on `record`. Nothing here looks the other way.

pub mod order;
mod payment;
mod record;
#[cfg(test)]
mod tests;

pub use payment::{
    Change, Context, Facts, Finding, Input, LookupAccess, LookupAnswer, MAX_FITTING, Movement, MovementKind,
    Mover, OwedUpdate, PaymentRecord, Pointer, Policy, Purpose, RecordedRefund, Recording, Registration,
    RegistrationNeeds, Schedule, Seeker, Share, SourcePolicy, Standing, Ticket, Via, Voiding, Withheld,
    apply, describe,
};
pub use record::{
    ALARM_AFTER, Concern, ConcernKind, Contradiction, Delivery, DeliveryAttempt, Event, EventKind, FORMAT,
    History, Index, InvalidRecord, Lease, Note, NoteKind, Outbox, Partition, Record, Sending, Storable,
    TextHash, Verdict, envelope, packed,
};
