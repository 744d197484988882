//! The record of one payment, and the rules that change it.
//!
//! [`apply`] is the only way a record changes, and it has two halves. First the input is taken in: `evidence` takes what
//! the provider says, `facts` weighs it, `lookups` takes an answer, and `shop` what the shop says. Then everything else is
//! derived: the books, the next lookup, the `causes` of concerns, and what the shop is told.

mod apply;
mod causes;
mod evidence;
mod facts;
mod forget;
mod input;
mod lookups;
mod pointer;
mod policy;
mod record;
mod shop;
mod stored;
mod upgrade;

pub use apply::{Change, apply};
pub use evidence::describe;
pub use facts::{Facts, Movement, MovementKind};
pub use input::{Input, LookupAnswer, Via};
pub use lookups::{Purpose, Schedule, Ticket};
pub use pointer::Pointer;
pub use policy::{Context, LookupAccess, Policy, SourcePolicy};
pub use record::{PaymentRecord, Standing};
pub(crate) use shop::Clearance;
pub use shop::{
    Finding, MAX_FITTING, Mover, OwedUpdate, RecordedRefund, Recording, Registration, RegistrationNeeds,
    Seeker, Share, Started, Voiding, Withheld,
};
