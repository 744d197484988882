//! Flutterwave's transactions, refunds and chargebacks, as they stand in callbacks, lookups and lists.

use sika_core::{
    InvalidId, TransactionId,
    json::{Object, Unreadable},
    money::{Currency, Money, Unit},
    observation::{Adjustment, AdjustmentKind, AdjustmentState, Observation, Outcome},
    payment::ReasonCode,
    report::{Claim, Reading, Subject},
    text,
};

use crate::rows::{Row, fee_from_net, unknown_state, with_status};

/// How a refund or a chargeback names its payment.
pub(super) const PAYMENT_ID: &[&str] = &["transaction_id", "TransactionId", "tx_id"];
pub(super) const FLW_REF: &[&str] = &["flw_ref", "FlwRef", "flwRef"];
const AMOUNT_REFUNDED: &[&str] = &["amount_refunded", "AmountRefunded"];

pub(super) fn parse_id(id: &str) -> Result<TransactionId, InvalidId> {
    match id.trim() {
        id if text::is_digits(id) => id.parse(),
        _ => Err(InvalidId("Flutterwave's transaction_id is its numeric v3 id, not your tx_ref")),
    }
}

pub(super) fn read_id(object: &Object<'_>, fields: &[&str]) -> Result<TransactionId, Unreadable> {
    let field = object.any_of(fields);
    parse_id(&object.need_text(field)?).map_err(|error| object.fault(field, error))
}

/// The payment of a refund or a chargeback.
pub(super) fn subject_of(row: &Object<'_>) -> Result<Subject, Unreadable> {
    let by_reference = || row.text(row.any_of(FLW_REF)).map(Subject::ProviderReference);
    read_id(row, PAYMENT_ID).map(Subject::Id).or_else(|error| by_reference().ok_or(error))
}

pub(super) fn state(kind: AdjustmentKind, status: &str) -> Option<AdjustmentState> {
    use AdjustmentKind::{Dispute, Refund};
    match (kind, status.split_once('-').map_or(status, |(word, _)| word)) {
        // At plain "completed" the payer may still wait for the money, but it has left the shop's balance.
        (Refund, "completed") => Some(AdjustmentState::Done),
        (Refund, "pending" | "processing" | "new") => Some(AdjustmentState::Pending),
        (Refund, "failed") => Some(AdjustmentState::Undone),
        // "Declined" is the shop's answer, and not yet the bank's.
        (Dispute, "initiated" | "pending" | "declined") => Some(AdjustmentState::Pending),
        (Dispute, "accepted" | "lost") => Some(AdjustmentState::Done),
        (Dispute, "won" | "reversed") => Some(AdjustmentState::Undone),
        _ => None,
    }
}

/// Words for a person, if `row` is a refund that took the shop's money and did not reach the payer.
pub(super) fn failed_payout(row: &Object<'_>) -> Option<String> {
    // `meta` is usually JSON inside a string.
    let text = row.text("meta").unwrap_or_default();
    let meta = row.object("meta").or_else(|| Object::parse(text.as_bytes()).ok())?;
    let is_counted = state(AdjustmentKind::Refund, &row.word("status")) == Some(AdjustmentState::Done);
    let id = row.text("id")?;
    (is_counted && meta.word("disburse_status") == "failed").then(|| {
        format!("refund {id} has left your balance, but Flutterwave failed to pay it out; ask Flutterwave to pay it again")
    })
}

/// A row of the list of refunds or of chargebacks. It has no currency, so a lookup reads its amount.
pub(super) fn returns_row(kind: AdjustmentKind, row: &Object<'_>) -> Result<Reading, Unreadable> {
    let (id, status) = (row.need_text("id")?, row.word("status"));
    let mut facts =
        Observation { stated_at: row.time(row.any_of(&["created_at", "createdAt"])), ..Default::default() };
    let claim = state(kind, &status).map(|state| Claim::Adjustment { kind, id: Some(id.clone()), state });
    facts.unclear =
        if claim.is_none() { Some(unknown_state(kind, &id, &status)) } else { failed_payout(row) };
    Ok(Reading::of(subject_of(row)?, facts, claim))
}

pub(super) fn adjustment(
    kind: AdjustmentKind,
    row: &Object<'_>,
    paid_in: Option<Currency>,
) -> Result<Row, Unreadable> {
    let (id, status) = (row.need_text("id")?, row.word("status"));
    let Some(state) = state(kind, &status) else {
        return Ok(Err(unknown_state(kind, &id, &status)));
    };
    let currency = row.currency("currency")?.or(paid_in);
    let (amount, times): (_, &[&str]) = match (kind, state) {
        (AdjustmentKind::Refund, AdjustmentState::Done) => (
            Some(row.need_amount(row.any_of(AMOUNT_REFUNDED), currency, Unit::Major)?),
            &["updated_at", "updatedAt", "created_at", "createdAt"],
        ),
        (AdjustmentKind::Refund, _) => {
            (row.amount(row.any_of(AMOUNT_REFUNDED), currency, Unit::Major)?, &["updated_at", "updatedAt"])
        }
        (AdjustmentKind::Dispute, _) => (row.amount("amount", currency, Unit::Major)?, &["updated_at"]),
    };
    Ok(Ok(Adjustment { amount, at: row.time(row.any_of(times)), ..Adjustment::new(kind, id, state) }))
}

pub(super) fn outcome(data: &Object<'_>) -> Option<Outcome> {
    match data.word("status").as_str() {
        "successful" => Some(Outcome::Approved),
        "failed" => Some(Outcome::Failed),
        "pending" => Some(Outcome::Pending),
        _ => None,
    }
}

pub(super) fn transaction(data: &Object<'_>) -> Result<Observation, Unreadable> {
    let currency = data.currency("currency")?;
    let amount = data.amount("amount", currency, Unit::Major)?;
    let seen = Observation {
        outcome: outcome(data),
        amount,
        fee_minor: amount.and_then(|amount| fee(data, amount)),
        reason_code: ReasonCode::from_words(&data.word("processor_response")),
        reason: data.text("processor_response"),
        reference: data.text("tx_ref"),
        provider_reference: data.text("flw_ref").filter(|reference| reference != "N/A"),
        phone: data.text("/customer/phone_number"),
        email: data.text("/customer/email"),
        name: data.text("/customer/name"),
        created_at: data.time("created_at"),
        attempted_at: data.time("created_at"),
        ..Default::default()
    };
    Ok(with_status(seen, &data.word("status")))
}

/// What Flutterwave keeps of `amount`. `app_fee` is the second choice, because it leaves out tax.
fn fee(data: &Object<'_>, amount: Money) -> Option<i64> {
    if let Some(fee) = fee_from_net(data, amount, "amount_settled") {
        return Some(fee);
    }
    let minor = |key| data.fee(key, Some(amount.currency), Unit::Major);
    // A fee that is passed on to the payer is charged on top of the amount, and costs the shop nothing.
    let passed_on = minor("charged_amount").map_or(0, |charged| (charged - amount.minor).max(0));
    Some((minor("app_fee")? - passed_on).max(0))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::assert_reads;

    #[test]
    fn each_status_has_its_outcome() {
        let sale = |status| json!({ "status": status, "amount": 9, "currency": "GHS" });
        assert_reads(
            transaction,
            &[
                (sale("successful"), "approved, 900"),
                (sale("FAILED"), "failed, 900"),
                (sale("pending"), "pending, 900"),
                (sale("success"), "900, unclear"),
            ],
        );
    }

    #[test]
    fn a_refund_is_made_once_it_is_completed_in_any_way() {
        let row = |status| json!({ "id": 4, "amount_refunded": 3, "status": status });
        assert_reads(
            |row| adjustment(AdjustmentKind::Refund, row, Some(Currency::GHS)),
            &[
                (row("completed-momo"), "refund 4 done 300"),
                (row("completed-bank-transfer"), "refund 4 done 300"),
                (row("completed"), "refund 4 done 300"),
                (row("pending-momo"), "refund 4 pending 300"),
                (row("failed"), "refund 4 undone 300"),
                (row("on-hold"), "unclear"),
                (json!({ "id": 4, "status": "completed-mpgs" }), "unreadable"),
            ],
        );
    }

    #[test]
    fn a_chargeback_that_the_merchant_declined_is_still_open() {
        let row = |status| json!({ "id": 7, "transaction_id": 12, "status": status });
        assert_reads(
            |row| returns_row(AdjustmentKind::Dispute, row),
            &[
                (row("initiated"), "12: ask if dispute 7 is open"),
                (row("declined"), "12: ask if dispute 7 is open"),
                (row("accepted"), "12: ask if dispute 7 was lost"),
                (row("lost"), "12: ask if dispute 7 was lost"),
                (row("won"), "12: ask if dispute 7 was won"),
                (row("reversed"), "12: ask if dispute 7 was won"),
                (row("arbitration"), "12: unclear"),
            ],
        );
    }
}
