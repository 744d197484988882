//! The record of one order, and the rules that change it.
//!
//! An order never adds or subtracts. Each [`Count`] reads all of its payments afresh, after the order itself was read,
//! and is stored only if the order has not changed since. So counts can be repeated, or race, in any way.
//!
//! [`apply`] takes the input in: `terms` what the shop says, `life` its closing and reopening, `attempts` who asks for its money, and `count` the
//! payments. Then everything else is derived: `sums` what is paid, `announce` the events, `causes` what a person should
//! look at, and `schedule` when to count again. `rules` keeps an order from changing merely because it is counted in a
//! new way.

mod announce;
mod apply;
mod attempts;
mod causes;
mod count;
mod left_out;
mod life;
mod record;
mod rules;
mod schedule;
mod sums;
mod taken;
mod terms;

pub use apply::{OrderContext, OrderInput, apply};
pub use attempts::{FromAttempt, Holder, Taking, Word};
pub use count::{Count, MAX_PAYMENTS};
pub use left_out::LeftOut;
pub use record::OrderRecord;
pub use terms::Terms;
