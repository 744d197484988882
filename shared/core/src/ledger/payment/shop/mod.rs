//! A payment and the shop: what the shop registers, what it is told, and the payment's order.

mod amount_check;
mod announce;
mod approval;
mod clerk;
mod from_shop;
mod news;
mod order_link;
mod registration;
mod search;
mod share;

pub(crate) use amount_check::{AmountCheck, Comparison};
pub(crate) use approval::Approval;
pub use approval::Withheld;
pub(crate) use clerk::Clerk;
pub use clerk::{RecordedRefund, Recording, Voiding};
pub(crate) use news::Told;
pub(crate) use order_link::OrderLink;
pub use order_link::{Mover, OwedUpdate};
pub use registration::{Registration, RegistrationNeeds, Started};
pub use search::{Finding, MAX_FITTING, Seeker};
pub(crate) use share::Clearance;
pub use share::Share;
