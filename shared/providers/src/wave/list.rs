//! The rows of Wave's list, each of which is one movement in the wallet.

use sika_core::{
    TransactionId,
    json::{Object, Unreadable},
    money::{Money, Unit},
    observation::{Adjustment, AdjustmentKind, AdjustmentState, Observation, Outcome},
    report::{Claim, Ignored, Reading, Subject},
};

use super::objects::{NO_FEE_FOR_THE_PAYER, direct};

/// A row that names a checkout is about that checkout, whatever its type.
pub(super) fn payment_of(row: &Object<'_>) -> Result<TransactionId, Unreadable> {
    row.need_id(row.any_of(&["checkout_api_session_id", "transaction_id"]))
}

/// A row need not have a type, so its sign and its other fields decide as well.
pub(super) fn list_row(row: &Object<'_>) -> Result<Reading, Unreadable> {
    const NOT_PAYMENTS: [&str; 4] = ["payout", "bulk_payment", "sweep", "agent"];
    let kind = row.word("transaction_type");
    let is_checkout = row.text("checkout_api_session_id").is_some();
    let is_outgoing = row.word("amount").starts_with('-');
    let is_reversal = row.flag("is_reversal") == Some(true) || kind.ends_with("_reversal");
    if NOT_PAYMENTS.iter().any(|word| kind.contains(word)) {
        return Ok(Reading::Ignored(Ignored::NotAPayment));
    }
    if kind.ends_with("_refund")
        || (is_outgoing && (is_reversal || is_checkout || kind == "merchant_payment"))
    {
        return Ok(Reading::facts(payment_of(row)?, refund(row)?));
    }
    // Money that the shop sent, or that came back from that.
    if is_outgoing || (is_reversal && !is_checkout) {
        return Ok(Reading::Ignored(Ignored::NotAPayment));
    }
    let id = payment_of(row)?;
    if is_reversal {
        return Err(row.fault("is_reversal", "set on a row that brings money in"));
    }
    if !is_checkout && (kind == "merchant_payment" || id.as_str().starts_with("b2b-")) {
        return direct(id, row, "timestamp");
    }
    // A checkout's session says what was paid, but not the fee or the payer.
    // Any other row that Sika has no payment for ends as a concern.
    let facts = Observation {
        fee_minor: row.fee("fee", row.currency("currency").unwrap_or_default(), Unit::Major),
        payer_fee_minor: NO_FEE_FOR_THE_PAYER,
        phone: row.text("counterparty_mobile"),
        name: row.text("counterparty_name"),
        attempted_at: row.time("timestamp"),
        ..Default::default()
    };
    Ok(Reading::of(Subject::Id(id), facts, Some(Claim::Outcome(Outcome::Approved))))
}

/// A negative fee is one that Wave hands back, and the payer gets it on top of the row's amount. A reversal
/// undoes the whole sale, so its fee counts whatever the sign.
fn refund(row: &Object<'_>) -> Result<Observation, Unreadable> {
    let currency = row.currency("currency")?.ok_or_else(|| row.fault("currency", "missing"))?;
    let size = |field: &str, text: &str| {
        Money::parse_reported(text, currency, Unit::Major).map_err(|e| row.fault(field, e))
    };
    let mut sum = size("amount", row.need_text("amount")?.trim_start_matches('-'))?;
    let fee = row.word("fee");
    let is_fee_returned = fee.starts_with('-') || (!fee.is_empty() && row.flag("is_reversal") == Some(true));
    let fee_returned = if is_fee_returned { size("fee", fee.trim_start_matches('-'))?.minor } else { 0 };
    sum.minor += fee_returned;
    // A refund can have its sale's transaction id, so the time is part of its own.
    let at = row.time("timestamp");
    let id = format!("{} {}", row.need_text("transaction_id")?, at.unwrap_or_default());
    let refund = Adjustment {
        amount: Some(sum),
        at,
        fee_returned_minor: (fee_returned > 0).then_some(fee_returned),
        ..Adjustment::new(AdjustmentKind::Refund, id, AdjustmentState::Done)
    };
    Ok(Observation { adjustments: vec![refund], ..Default::default() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::assert_reads;

    #[test]
    fn a_row_s_sign_type_and_session_decide_what_it_is() {
        let row = |kind: Option<&str>, amount, fee, field: &str, value: serde_json::Value| {
            json!({ "transaction_id": "T1", "transaction_type": kind, "timestamp": "2026-03-01T10:00:00Z",
                    "amount": amount, "fee": fee, "currency": "XOF", field: value })
        };
        let plain = |kind, amount, fee| row(kind, amount, fee, "is_reversal", json!(false));
        let reversal = |kind, amount, fee| row(kind, amount, fee, "is_reversal", json!(true));
        let checkout = |kind, amount, fee| row(kind, amount, fee, "checkout_api_session_id", json!("cos-1"));
        let refund =
            |of, minor| format!("{of}: refund T1 2026-03-01T10:00:00.000Z done {minor} on 2026-03-01");
        assert_reads(
            list_row,
            &[
                (checkout(None, "99", "1"), "cos-1: fee 1; ask if it is approved"),
                (checkout(Some("merchant_payment"), "99", "1"), "cos-1: fee 1; ask if it is approved"),
                (plain(Some("merchant_payment"), "99", "1"), "T1: 100, fee 1; ask if it is paid"),
                (plain(None, "99", "1"), "T1: fee 1; ask if it is approved"),
                (checkout(Some("api_checkout_refund"), "-99", "-1"), &refund("cos-1", 100)),
                (checkout(None, "-40", "0"), &refund("cos-1", 40)),
                (reversal(None, "-99", "1"), &refund("T1", 100)),
                (plain(Some("b2b_payment_reversal"), "-99", "0"), &refund("T1", 99)),
                (plain(Some("api_payout"), "-99", "1"), "not_a_payment"),
                (reversal(None, "99", "1"), "not_a_payment"),
                (plain(None, "-99", "1"), "not_a_payment"),
            ],
        );
    }
}
