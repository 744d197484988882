//! Flutterwave's v4 charges, refunds and chargebacks.

use sika_core::{
    InvalidId, TransactionId,
    json::{Object, Unreadable},
    money::{Currency, Unit},
    observation::{Adjustment, AdjustmentKind, AdjustmentState, Observation, Outcome},
    payment::ReasonCode,
    report::{Claim, Reading, Subject},
};

use crate::rows::{Row, full_name, unknown_state, with_status};

pub(super) fn parse_id(id: &str) -> Result<TransactionId, InvalidId> {
    match id.trim() {
        id if id.starts_with("chg_") => id.parse(),
        _ => Err(InvalidId(
            "Flutterwave's v4 transaction_id is the charge's id, which begins with chg_, not your reference",
        )),
    }
}

pub(super) fn read_id(object: &Object<'_>, field: &str) -> Result<TransactionId, Unreadable> {
    parse_id(object.need_id(field)?.as_str()).map_err(|error| object.fault(field, error))
}

pub(super) fn outcome(data: &Object<'_>) -> Option<Outcome> {
    match data.word("status").as_str() {
        "succeeded" | "successful" => Some(Outcome::Approved),
        "failed" | "voided" => Some(Outcome::Failed),
        "pending" => Some(Outcome::Pending),
        _ => None,
    }
}

pub(super) fn charge(data: &Object<'_>) -> Result<Observation, Unreadable> {
    let (currency, status) = (data.currency("currency")?, data.word("status"));
    let reason = data.text(data.any_of(&["/processor_response/type", "processor_response"]));
    let reason_code = match status.as_str() {
        "voided" => Some(ReasonCode::Cancelled),
        _ => reason.as_ref().and_then(|reason| ReasonCode::from_words(&reason.to_lowercase())),
    };
    let seen = Observation {
        outcome: outcome(data),
        amount: data.amount("amount", currency, Unit::Major)?,
        fee_minor: fees(data, currency),
        reason_code,
        reason,
        code: data.text("/processor_response/code"),
        reference: data.text("reference"),
        phone: phone(data),
        email: email(data),
        name: name(data),
        created_at: data.time("created_datetime"),
        attempted_at: data.time("created_datetime"),
        ..Default::default()
    };
    Ok(with_status(seen, &status))
}

/// The sum of its fees and taxes. If one cannot be read, the sum is unknown.
fn fees(data: &Object<'_>, currency: Option<Currency>) -> Option<i64> {
    let fees = data.need_objects("fees").ok()?;
    fees.iter().try_fold(0, |sum: i64, fee| sum.checked_add(fee.fee("amount", currency, Unit::Major)?))
}

pub(super) fn email(data: &Object<'_>) -> Option<String> {
    data.text(data.any_of(&["/billing_details/email", "/customer/email"]))
}

pub(super) fn name(data: &Object<'_>) -> Option<String> {
    let names =
        ["/billing_details/name", "/customer/name"].into_iter().filter_map(|place| data.object(place));
    names.filter_map(|name| full_name(&name, &["first", "middle", "last"])).next()
}

/// The number of the wallet that paid, else the one on the bill, else the customer's.
pub(super) fn phone(data: &Object<'_>) -> Option<String> {
    let places = [
        "/payment_method_details/mobile_money",
        "/payment_method/mobile_money",
        "/billing_details/phone",
        "/customer/phone",
    ];
    places.into_iter().filter_map(|place| data.object(place)).find_map(|phone| {
        let number = phone.text(phone.any_of(&["phone_number", "number"]))?;
        let code = phone.text("country_code").unwrap_or_default().replace('+', "");
        // Payers often type the code into the number as well.
        let has_code = number.starts_with('+') || (number.starts_with(&code) && number.len() > 10);
        Some(if has_code || code.is_empty() { number } else { format!("+{code}{number}") })
    })
}

pub(super) fn state(kind: AdjustmentKind, row: &Object<'_>) -> Option<AdjustmentState> {
    use AdjustmentKind::{Dispute, Refund};
    match (kind, row.word("status").as_str()) {
        (Refund, "new" | "pending" | "requires_action") => Some(AdjustmentState::Pending),
        // "Completed" may mean only that it has begun. Should it then fail, the money is counted back.
        (Refund, "succeeded" | "completed") => Some(AdjustmentState::Done),
        (Refund, "failed" | "cancelled") => Some(AdjustmentState::Undone),
        // "Declined" is the shop's answer, and not yet the bank's.
        (Dispute, "new" | "pending" | "initiated" | "declined") => Some(AdjustmentState::Pending),
        (Dispute, "accepted" | "lost") => Some(AdjustmentState::Done),
        (Dispute, "won" | "reversed") => Some(AdjustmentState::Undone),
        _ => None,
    }
}

/// A row of the list of refunds or of chargebacks. It has no currency, so a lookup reads its amount.
pub(super) fn returns_row(kind: AdjustmentKind, row: &Object<'_>) -> Result<Reading, Unreadable> {
    let id = row.need_id("id")?.to_string();
    let claim = state(kind, row).map(|state| Claim::Adjustment { kind, id: Some(id.clone()), state });
    let facts = Observation {
        stated_at: row.time("created_datetime"),
        unclear: claim.is_none().then(|| unknown_state(kind, &id, &row.word("status"))),
        ..Default::default()
    };
    Ok(Reading::of(Subject::Id(read_id(row, "charge_id")?), facts, claim))
}

pub(super) fn adjustment(
    kind: AdjustmentKind,
    row: &Object<'_>,
    paid_in: Option<Currency>,
) -> Result<Row, Unreadable> {
    let id = row.need_text("id")?;
    let Some(state) = state(kind, row) else { return Ok(Err(unknown_state(kind, &id, &row.word("status")))) };
    let (amount, at) = match (kind, state) {
        (AdjustmentKind::Refund, AdjustmentState::Done) => {
            (Some(row.need_amount("amount_refunded", paid_in, Unit::Major)?), row.time("created_datetime"))
        }
        (AdjustmentKind::Refund, _) => (row.amount("amount_refunded", paid_in, Unit::Major)?, None),
        (AdjustmentKind::Dispute, _) => {
            (row.amount("amount", paid_in, Unit::Major)?, row.time("updated_datetime"))
        }
    };
    Ok(Ok(Adjustment { amount, at, ..Adjustment::new(kind, id, state) }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::assert_reads;

    #[test]
    fn each_status_has_its_outcome_and_the_fees_add_up() {
        let sale =
            |status, fees| json!({ "status": status, "amount": 42.5, "currency": "GHS", "fees": fees });
        assert_reads(
            charge,
            &[
                (
                    sale("succeeded", json!([{ "amount": 0.85 }, { "amount": 0.06 }])),
                    "approved, 4250, fee 91",
                ),
                (sale("successful", json!([{ "amount": 0.85 }, { "amount": "n/a" }])), "approved, 4250"),
                (sale("pending", json!(null)), "pending, 4250"),
                (sale("failed", json!(null)), "failed, 4250"),
                (sale("voided", json!(null)), "failed, 4250"),
                (sale("success", json!(null)), "4250, unclear"),
            ],
        );
    }

    #[test]
    fn the_payer_s_number_gets_its_calling_code_once() {
        for (code, number, whole) in [
            (json!("233"), "240000001", "+233240000001"),
            (json!("+233"), "233240000001", "233240000001"),
            (json!(null), "0240000001", "0240000001"),
        ] {
            let body = json!({ "billing_details": { "phone": { "country_code": code, "number": number } } })
                .to_string();
            assert_eq!(phone(&Object::parse(body.as_bytes()).unwrap()).as_deref(), Some(whole));
        }
    }

    #[test]
    fn each_status_of_a_refund_or_a_chargeback_has_its_state() {
        let row = |status| json!({ "id": 7, "amount": 5, "amount_refunded": 3, "status": status });
        assert_reads(
            |row| adjustment(AdjustmentKind::Refund, row, Some(Currency::GHS)),
            &[
                (row("requires_action"), "refund 7 pending 300"),
                (row("succeeded"), "refund 7 done 300"),
                (row("completed"), "refund 7 done 300"),
                (row("cancelled"), "refund 7 undone 300"),
                (row("lost"), "unclear"),
                (json!({ "id": 7, "status": "succeeded" }), "unreadable"),
            ],
        );
        assert_reads(
            |row| adjustment(AdjustmentKind::Dispute, row, Some(Currency::GHS)),
            &[
                (row("declined"), "dispute 7 pending 500"),
                (row("accepted"), "dispute 7 done 500"),
                (row("reversed"), "dispute 7 undone 500"),
            ],
        );
    }
}
