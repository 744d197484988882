//! Customers who type the reference themselves, and get it wrong.

use fastrand::Rng;

use super::life::Life;

/// The sources at which the customer types the reference.
pub(super) const SOURCES: [&str; 2] = ["paybill", "generic"];
/// What their settings say that a customer may leave out.
pub(super) const PREFIX: &str = "order";
const MISTYPED_PERCENT: u8 = 50;

/// The order that a customer meant, who typed something else.
#[derive(Clone, Debug)]
pub(super) struct Meant {
    pub reference: String,
    /// Whether what was typed is only another spelling of it.
    pub fits: bool,
}

/// Perhaps changes the reference of a sale that the shop does not register.
pub(super) fn mistype(life: &mut Life, random: &mut Rng) {
    let Some(reference) = life.sale.reference.clone() else { return };
    let Some(number) = reference.strip_prefix("order-") else { return };
    if !life.registrations.is_empty() || random.u8(..100) >= MISTYPED_PERCENT {
        return;
    }
    let (typed, fits) = match random.u8(..6) {
        0 => (format!("ORDER {number}"), true),
        1 => (format!("order{number}"), true),
        2 => (format!("Order/{number}."), true),
        3 => (number.to_owned(), true),
        4 => (format!("odrer-{number}"), false),
        _ => ("fees".to_owned(), false),
    };
    life.sale.reference = Some(typed);
    life.meant = Some(Meant { reference, fits });
}
