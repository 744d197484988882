//! Stripe's objects, as they stand in events, lookups and lists.

use sika_core::{
    Timestamp,
    attempt::Tag,
    json::{Object, Unreadable},
    money::{Currency, Money, Unit},
    observation::{Adjustment, AdjustmentKind, AdjustmentState, Observation, Outcome, Prospect},
    payment::ReasonCode,
    time::MINUTE,
};

use crate::rows::{Row, unknown_state, with_status};

/// The unit in which Stripe counts a currency. It is not always the ISO 4217 one.
pub fn unit(currency: Currency) -> Unit {
    match currency.code() {
        "MGA" => Unit::Major,
        "UGX" | "ISK" => Unit::Hundredths,
        _ => Unit::Minor,
    }
}

/// The id of a linked object, expanded or not.
pub(super) fn link(object: &Object<'_>, field: &str) -> Option<String> {
    object.text(field).or_else(|| object.object(field)?.text("id"))
}

fn tag(object: &Object<'_>) -> Option<Tag> {
    Tag::read(&object.text("/metadata/sika_attempt")?)
}

pub(super) fn money(object: &Object<'_>, field: &str) -> Result<Option<Money>, Unreadable> {
    let currency = object.currency("currency")?;
    object.amount(field, currency, currency.map_or(Unit::Minor, unit))
}

/// What was taken, which after a partial capture is less than what was asked for.
fn amount(object: &Object<'_>, taken_field: &str) -> Result<Option<Money>, Unreadable> {
    let asked = money(object, "amount")?;
    Ok(money(object, taken_field)?.filter(|taken| taken.minor > 0).or(asked))
}

/// The part of an authorisation that was not captured. Older API versions book it as a refund.
pub(super) fn uncaptured(object: &Object<'_>, seen: &Observation) -> Result<i64, Unreadable> {
    Ok(money(object, "amount")?
        .zip(seen.amount)
        .map_or(0, |(asked, taken)| (asked.minor - taken.minor).max(0)))
}

/// A charge is created when its attempt begins. That is when it is paid, unless it is a debit or is captured later.
fn add_charge_times(seen: &mut Observation, charge: &Object<'_>, is_captured_by_hand: bool) {
    let method = charge.word("/payment_method_details/type");
    let is_slow = ["debit", "bank_account", "transfer", "boleto", "oxxo", "konbini", "multibanco", "sofort"]
        .iter()
        .any(|word| method.contains(word));
    let (began, booked) = (charge.time("created"), charge.time("/balance_transaction/created"));
    seen.attempted_at = began.filter(|_| !is_slow && !is_captured_by_hand);
    // A balance transaction as old as a slow charge was made when that began, and says nothing of its end.
    seen.settled_at = booked.filter(|&booked| began.is_some_and(|began| booked > began + MINUTE));
}

/// The fee is on the charge's balance transaction, which is null at first, and only an id in a webhook.
/// It is in the account's currency, so it is of use only if the sale is in that too.
fn add_fee(seen: &mut Observation, charge: &Object<'_>) {
    let booking = charge.object("balance_transaction").unwrap_or_default();
    let fee = money(&booking, "fee").unwrap_or_default();
    let paid_in = seen.amount.map(|amount| amount.currency);
    seen.fee_minor = fee.filter(|fee| Some(fee.currency) == paid_in).map(|fee| fee.minor);
    // Stripe adds nothing to the price.
    seen.payer_fee_minor = seen.fee_minor.map(|_| 0);
    seen.is_fee_to_come = booking.raw("fee").is_none();
}

pub(super) fn intent(object: &Object<'_>) -> Result<Observation, Unreadable> {
    let status = object.word("status");
    let error = object.object("last_payment_error").filter(|_| status == "requires_payment_method");
    let outcome = match status.as_str() {
        "succeeded" => Some(Outcome::Approved),
        "canceled" => Some(Outcome::Failed),
        _ if error.is_some() => Some(Outcome::Failed),
        other => (other == "processing" || other.starts_with("requires_")).then_some(Outcome::Pending),
    };
    let charge = object.object("latest_charge").unwrap_or_default();
    let mut seen = Observation {
        outcome,
        prospect: match status.as_str() {
            "canceled" => Prospect::OneAttempt,
            "processing" | "requires_capture" => Prospect::SlowTransfer,
            _ => Prospect::MoreAttempts,
        },
        amount: amount(object, "amount_received")?,
        reason_code: match &error {
            Some(error) => ReasonCode::from_words(&(error.word("decline_code") + &error.word("code"))),
            None => (status == "canceled").then_some(ReasonCode::Cancelled),
        },
        reason: error.and_then(|error| error.text("message")),
        reference: object.text("/metadata/reference"),
        tag: tag(object),
        provider_reference: link(object, "latest_charge"),
        phone: charge.text("/billing_details/phone"),
        email: charge.text("/billing_details/email").or_else(|| object.text("receipt_email")),
        name: charge.text("/billing_details/name"),
        created_at: object.time("created"),
        ..Default::default()
    };
    if outcome == Some(Outcome::Approved) {
        seen.refund_total = money(object, "/latest_charge/amount_refunded")?;
        let is_by_hand = object.word("capture_method") == "manual" || uncaptured(object, &seen)? > 0;
        add_charge_times(&mut seen, &charge, is_by_hand);
        add_fee(&mut seen, &charge);
    }
    Ok(with_status(seen, &status))
}

pub(super) fn charge(object: &Object<'_>) -> Result<Observation, Unreadable> {
    let status = object.word("status");
    // An authorisation also "succeeds", before any money is taken.
    let is_captured = object.flag("captured").unwrap_or(object.count("amount_captured") != Some(0));
    let outcome = match status.as_str() {
        "succeeded" | "paid" if is_captured => Some(Outcome::Approved),
        "succeeded" | "paid" | "pending" => Some(Outcome::Pending),
        "failed" => Some(Outcome::Failed),
        _ => None,
    };
    let mut seen = Observation {
        outcome,
        prospect: if outcome == Some(Outcome::Pending) {
            Prospect::SlowTransfer
        } else {
            Prospect::MoreAttempts
        },
        amount: amount(object, "amount_captured")?,
        reason_code: ReasonCode::from_words(&(object.word("/outcome/reason") + &object.word("failure_code"))),
        reason: object.text("failure_message"),
        reference: object.text("/metadata/reference"),
        tag: tag(object),
        provider_reference: object.text("id"),
        phone: object.text("/billing_details/phone"),
        email: object.text("/billing_details/email"),
        name: object.text("/billing_details/name"),
        created_at: object.time("created"),
        ..Default::default()
    };
    if outcome == Some(Outcome::Approved) {
        seen.refund_total = money(object, "amount_refunded")?;
        let is_by_hand = uncaptured(object, &seen)? > 0;
        add_charge_times(&mut seen, object, is_by_hand);
        add_fee(&mut seen, object);
    }
    Ok(with_status(seen, &status))
}

/// The order that a checkout session names.
pub(super) fn session_references(session: &Object<'_>) -> Observation {
    Observation {
        reference: session.text("/metadata/reference"),
        tag: tag(session),
        fallback_reference: session.text("client_reference_id"),
        ..Default::default()
    }
}

/// `action` is the last word of the event's type.
pub(super) fn session(object: &Object<'_>, action: &str) -> Result<Observation, Unreadable> {
    let (outcome, prospect) = match action {
        _ if object.word("payment_status") == "paid" => (Outcome::Approved, Prospect::OneAttempt),
        "expired" => (Outcome::Failed, Prospect::OneAttempt),
        "async_payment_failed" => (Outcome::Failed, Prospect::MoreAttempts),
        _ => (Outcome::Pending, Prospect::SlowTransfer),
    };
    Ok(Observation {
        outcome: Some(outcome),
        prospect,
        amount: money(object, "amount_total")?,
        is_fee_to_come: outcome == Outcome::Approved,
        reason_code: (action == "expired").then_some(ReasonCode::PromptExpired),
        phone: object.text("/customer_details/phone"),
        email: object.text("/customer_details/email"),
        name: object.text("/customer_details/name"),
        created_at: object.time("created"),
        ..session_references(object)
    })
}

/// A refund or a dispute. `paid_in` is the currency to assume if it names none.
pub(super) fn adjustment(
    kind: AdjustmentKind,
    object: &Object<'_>,
    paid_in: Option<Currency>,
) -> Result<Row, Unreadable> {
    use AdjustmentKind::{Dispute, Refund};
    let (id, status) = (object.need_text("id")?, object.word("status"));
    let bookings = Bookings::of(object);
    let is_paid_off = (kind, status.as_str()) == (Dispute, "prevented") && bookings.sum < 0;
    let state = match (kind, status.as_str()) {
        // A dispute can be prevented by giving the payer the money.
        _ if is_paid_off => AdjustmentState::Done,
        (Refund, "pending" | "requires_action") => AdjustmentState::Pending,
        (Dispute, "needs_response" | "under_review" | "warning_needs_response" | "warning_under_review") => {
            AdjustmentState::Pending
        }
        (Refund, "succeeded") | (Dispute, "lost") => AdjustmentState::Done,
        (Refund, "failed" | "canceled")
        | (Dispute, "won" | "warning_closed" | "prevented" | "charge_refunded") => AdjustmentState::Undone,
        _ => return Ok(Err(unknown_state(kind, &id, &status))),
    };
    let currency = object.currency("currency")?.or(paid_in);
    let is_refund_made = (kind, state) == (Refund, AdjustmentState::Done);
    let amount = object.amount("amount", currency, currency.map_or(Unit::Minor, unit))?;
    if is_refund_made && amount.is_none() {
        return Err(object.fault("amount", "missing"));
    }
    let at = match (kind, state) {
        // Stripe takes a refund from the balance as it is created.
        _ if is_refund_made => object.time("created"),
        _ if is_paid_off => bookings.withdrawn_at,
        (Dispute, AdjustmentState::Undone) => bookings.reinstated_at,
        // The money of a dispute is withdrawn when that opens, which says nothing of when it was lost.
        _ => None,
    };
    Ok(Ok(Adjustment { amount, at, may_show_as_refund: is_paid_off, ..Adjustment::new(kind, id, state) }))
}

/// What a dispute's balance transactions did to the shop's balance.
#[derive(Default)]
struct Bookings {
    /// In the account's currency, which need not be the dispute's. So only its sign is of use.
    sum: i64,
    withdrawn_at: Option<Timestamp>,
    reinstated_at: Option<Timestamp>,
}

impl Bookings {
    fn of(dispute: &Object<'_>) -> Self {
        let mut bookings = Self::default();
        for booking in dispute.need_objects("balance_transactions").unwrap_or_default() {
            let amount: i64 = booking.word("amount").parse().unwrap_or(0);
            bookings.sum = bookings.sum.saturating_add(amount);
            if amount < 0 {
                bookings.withdrawn_at = bookings.withdrawn_at.max(booking.time("created"));
            } else if amount > 0 {
                bookings.reinstated_at = bookings.reinstated_at.max(booking.time("created"));
            }
        }
        bookings
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::assert_reads;

    #[test]
    fn an_intent_is_approved_for_what_it_received() {
        let object = |status, received| json!({ "status": status, "amount": 900, "amount_received": received, "currency": "usd" });
        assert_reads(
            intent,
            &[
                (object("succeeded", 600), "approved, 600"),
                (object("requires_capture", 0), "pending, 900"),
                (object("requires_payment_method", 0), "pending, 900"),
                (
                    json!({ "status": "requires_payment_method", "last_payment_error": { "code": "card_declined" } }),
                    "failed",
                ),
                (object("canceled", 0), "failed, 900"),
                (object("held", 0), "900, unclear"),
            ],
        );
    }

    #[test]
    fn a_charge_is_approved_once_it_is_captured() {
        let object = |captured, taken| json!({ "status": "succeeded", "captured": captured, "amount": 900, "amount_captured": taken, "currency": "usd" });
        assert_reads(
            charge,
            &[
                (object(Some(true), 600), "approved, 600"),
                (object(Some(true), 0), "approved, 900"),
                (object(Some(false), 0), "pending, 900"),
                (object(None, 0), "pending, 900"),
            ],
        );
    }

    #[test]
    fn a_charge_s_creation_dates_only_a_payment_that_takes_moments() {
        for (method, taken, is_dated) in
            [("card", 900, true), ("card", 600, false), ("sepa_debit", 900, false)]
        {
            let body =
                json!({ "status": "succeeded", "amount": 900, "amount_captured": taken, "currency": "eur",
                               "created": 1_790_000_000, "payment_method_details": { "type": method } })
                .to_string();
            let seen = charge(&Object::parse(body.as_bytes()).unwrap()).unwrap();
            assert_eq!(seen.attempted_at.is_some(), is_dated, "{body}");
        }
    }

    #[test]
    fn each_status_of_a_refund_or_a_dispute_has_its_state() {
        let object = |status| json!({ "id": "x", "status": status, "amount": 300, "currency": "usd", "created": 1_790_000_000 });
        assert_reads(
            |row| adjustment(AdjustmentKind::Refund, row, None),
            &[
                (object("succeeded"), "refund x done 300 on 2026-09-21"),
                (object("requires_action"), "refund x pending 300"),
                (object("canceled"), "refund x undone 300"),
                (object("lost"), "unclear"),
            ],
        );
        assert_reads(
            |row| adjustment(AdjustmentKind::Dispute, row, None),
            &[
                (object("under_review"), "dispute x pending 300"),
                (object("warning_needs_response"), "dispute x pending 300"),
                (object("lost"), "dispute x done 300"),
                (object("won"), "dispute x undone 300"),
                (object("warning_closed"), "dispute x undone 300"),
                (object("succeeded"), "unclear"),
            ],
        );
    }
}
