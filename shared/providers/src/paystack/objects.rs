//! Paystack's transactions, refunds and disputes, as they stand in webhooks, lookups and lists.

use sika_core::{
    TransactionId,
    json::{Object, Unreadable},
    money::{Currency, Money, Unit},
    observation::{Adjustment, AdjustmentKind, AdjustmentState, Observation, Outcome, Prospect},
    payment::ReasonCode,
    report::Subject,
};

use crate::rows::{Row, full_name, unknown_state, with_status};

/// `status` is in lower case.
pub(super) fn outcome(status: &str) -> Option<Outcome> {
    match status {
        "success" => Some(Outcome::Approved),
        "reversed" => Some(Outcome::Reversed),
        "failed" => Some(Outcome::Failed),
        "abandoned" | "pending" | "processing" | "queued" | "ongoing" => Some(Outcome::Pending),
        // Paid, with a refund under way. Its spelling on the wire is not documented.
        other if other.contains("revers") && other.contains("pending") => Some(Outcome::Approved),
        _ => None,
    }
}

pub(super) fn transaction(data: &Object<'_>, status: &str) -> Result<Observation, Unreadable> {
    let currency = data.currency("currency")?;
    let amount = data.amount("amount", currency, Unit::Hundredths)?;
    let fee_minor = data.fee("fees", currency, Unit::Hundredths);
    let seen = Observation {
        outcome: outcome(status),
        prospect: Prospect::MoreAttempts,
        amount,
        fee_minor,
        payer_fee_minor: amount.and_then(|paid| payer_fee(data, paid, fee_minor)),
        reason_code: ReasonCode::from_words(&data.word("gateway_response")),
        reason: data.text("gateway_response"),
        reference: data.text("reference"),
        provider_reference: data.text("id"),
        phone: data.text(data.any_of(&["/authorization/mobile_money_number", "/customer/phone"])),
        email: data.text("/customer/email"),
        name: full_name(data, &["/customer/first_name", "/customer/last_name"]),
        created_at: data.time(data.any_of(&["created_at", "createdAt"])),
        settled_at: data.time(data.any_of(&["paid_at", "paidAt"])),
        ..Default::default()
    };
    Ok(with_status(seen, status))
}

/// When the shop passes its fee on, Paystack adds the fee to `requested_amount` and charges the sum. Whatever the payer
/// sent beyond the fee is the shop's money.
fn payer_fee(data: &Object<'_>, paid: Money, fee_minor: Option<i64>) -> Option<i64> {
    let requested = data.amount("requested_amount", Some(paid.currency), Unit::Hundredths).ok()??;
    let added = paid.minor - requested.minor;
    let payer_fee = fee_minor.map_or(added, |fee| added.min(fee));
    (requested.minor > 0 && payer_fee > 0).then_some(payer_fee)
}

/// The payment that a refund or a dispute names by its reference.
pub(super) fn payment_of(row: &Object<'_>) -> Result<TransactionId, Unreadable> {
    row.need_id(row.any_of(&["transaction_reference", "/transaction/reference"]))
}

/// Paystack's own number for that payment.
pub(super) fn number_of(row: &Object<'_>) -> Option<String> {
    row.text(row.any_of(&["transaction", "/transaction/id"]))
}

pub(super) fn subject_of(row: &Object<'_>) -> Result<Subject, Unreadable> {
    payment_of(row)
        .map(Subject::Id)
        .or_else(|error| number_of(row).map(Subject::ProviderReference).ok_or(error))
}

pub(super) fn refund_state(status: &str) -> Option<AdjustmentState> {
    match status {
        "pending" | "processing" | "needs-attention" => Some(AdjustmentState::Pending),
        "processed" => Some(AdjustmentState::Done),
        "failed" => Some(AdjustmentState::Undone),
        _ => None,
    }
}

pub(super) fn refund(row: &Object<'_>, paid_in: Option<Currency>) -> Result<Row, Unreadable> {
    let (id, status) = (row.need_text("id")?, row.word("status"));
    let Some(state) = refund_state(&status) else {
        return Ok(Err(unknown_state(AdjustmentKind::Refund, &id, &status)));
    };
    let times: &[&str] = if state == AdjustmentState::Done {
        &["refunded_at", "updatedAt", "updated_at", "createdAt", "created_at"]
    } else {
        &["updatedAt", "updated_at"]
    };
    Ok(Ok(Adjustment {
        amount: Some(row.need_amount("amount", row.currency("currency")?.or(paid_in), Unit::Hundredths)?),
        at: row.time(row.any_of(times)),
        dispute: row.text(row.any_of(&["dispute", "/dispute/id"])).filter(|id| id != "0"),
        ..Adjustment::new(AdjustmentKind::Refund, id, state)
    }))
}

pub(super) fn dispute(row: &Object<'_>, paid_in: Option<Currency>) -> Result<Row, Unreadable> {
    let id = row.need_text("id")?;
    let amount = row.amount("refund_amount", row.currency("currency")?.or(paid_in), Unit::Hundredths)?;
    let amount = amount.filter(|amount| amount.minor > 0);
    let state = match (row.word("status").as_str(), row.word("resolution").as_str()) {
        (_, "merchant-accepted" | "auto-accepted") => AdjustmentState::Done,
        ("awaiting-merchant-feedback" | "awaiting-bank-feedback" | "pending", _) => AdjustmentState::Pending,
        ("resolved" | "archived", "declined") => AdjustmentState::Undone,
        // Put away with no decision, and with no money named.
        ("archived", "") if amount.is_none() => AdjustmentState::Undone,
        (status, resolution) => {
            return Ok(Err(unknown_state(
                AdjustmentKind::Dispute,
                &id,
                format!("{status} {resolution}").trim(),
            )));
        }
    };
    Ok(Ok(Adjustment {
        amount,
        at: row.time(row.any_of(&["resolvedAt", "resolved_at"])),
        ..Adjustment::new(AdjustmentKind::Dispute, id, state)
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::assert_reads;

    #[test]
    fn each_status_has_its_outcome() {
        let sale = |status| json!({ "status": status, "amount": 900, "currency": "GHS" });
        assert_reads(
            |data| transaction(data, &data.word("status")),
            &[
                (sale("success"), "approved, 900"),
                (sale("reversal-pending"), "approved, 900"),
                (sale("reversed"), "reversed, 900"),
                (sale("failed"), "failed, 900"),
                (sale("abandoned"), "pending, 900"),
                (sale("ongoing"), "pending, 900"),
                (sale("held"), "900, unclear"),
            ],
        );
    }

    #[test]
    fn what_paystack_added_to_the_requested_amount_is_a_fee_that_the_payer_bore() {
        let sale = |requested: Option<i64>, fees: Option<i64>, currency| json!({ "amount": 40333, "requested_amount": requested, "fees": fees, "currency": currency });
        assert_reads(
            |data| transaction(data, "success"),
            &[
                (sale(Some(30050), Some(10283), "NGN"), "approved, 40333, fee 10283, payer's fee 10283"),
                (sale(Some(30050), None, "NGN"), "approved, 40333, payer's fee 10283"),
                (sale(Some(40000), Some(600), "NGN"), "approved, 40333, fee 600, payer's fee 333"),
                (sale(Some(30050), Some(600), "NGN"), "approved, 40333, fee 600, payer's fee 600"),
                (sale(Some(39500), Some(833), "XOF"), "approved, 403, fee 8, payer's fee 8"),
                (sale(Some(40333), Some(600), "NGN"), "approved, 40333, fee 600"),
                (sale(Some(50000), Some(600), "NGN"), "approved, 40333, fee 600"),
                (sale(Some(0), Some(600), "NGN"), "approved, 40333, fee 600"),
                (sale(None, Some(600), "NGN"), "approved, 40333, fee 600"),
            ],
        );
    }

    #[test]
    fn a_refund_has_a_state_a_day_and_perhaps_a_dispute() {
        let row =
            |status, field: &str, value| json!({ "id": 4, "amount": "300", "status": status, field: value });
        assert_reads(
            |row| refund(row, Some(Currency::GHS)),
            &[
                (row("processed", "refunded_at", "2026-03-02T10:00:00Z"), "refund 4 done 300 on 2026-03-02"),
                (row("processed", "created_at", "2026-03-01T10:00:00Z"), "refund 4 done 300 on 2026-03-01"),
                (row("processed", "dispute", "71"), "refund 4 done 300 for 71"),
                (row("processed", "currency", "XOF"), "refund 4 done 3"),
                (row("needs-attention", "createdAt", "2026-03-01T10:00:00Z"), "refund 4 pending 300"),
                (row("failed", "updated_at", "2026-03-05T10:00:00Z"), "refund 4 undone 300 on 2026-03-05"),
                (row("on-hold", "dispute", "0"), "unclear"),
                (json!({ "id": 4, "status": "processed" }), "unreadable"),
            ],
        );
    }

    #[test]
    fn a_dispute_is_lost_only_when_it_is_accepted() {
        let row = |status, resolution, amount: Option<i64>| json!({ "id": 71, "status": status, "resolution": resolution, "refund_amount": amount });
        assert_reads(
            |row| dispute(row, Some(Currency::GHS)),
            &[
                (row("awaiting-merchant-feedback", None, Some(300)), "dispute 71 pending 300"),
                (row("awaiting-bank-feedback", Some("declined"), Some(300)), "dispute 71 pending 300"),
                (row("resolved", Some("merchant-accepted"), Some(300)), "dispute 71 done 300"),
                (row("resolved", Some("auto-accepted"), None), "dispute 71 done"),
                (row("resolved", Some("declined"), Some(0)), "dispute 71 undone"),
                (row("resolved", None, Some(300)), "unclear"),
                (row("archived", None, None), "dispute 71 undone"),
                (row("archived", None, Some(300)), "unclear"),
                (row("archived", Some("merchant-accepted"), Some(300)), "dispute 71 done 300"),
            ],
        );
    }
}
