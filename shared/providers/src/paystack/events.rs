//! Paystack's webhooks, and the rows of its lists.

use sika_core::{
    json::{Object, Unreadable},
    money::Unit,
    observation::{AdjustmentKind, AdjustmentState, Observation, Outcome},
    report::{Claim, Ignored, Reading, Subject},
    signature::{Algorithm, Scheme},
};

use super::{
    Paystack,
    objects::{dispute, outcome, refund, refund_state, subject_of, transaction},
};
use crate::{account::Account, profile::List, rows::add, webhooks::SignedWebhooks};

impl SignedWebhooks for Paystack {
    fn scheme(&self) -> Scheme {
        Scheme { header: "x-paystack-signature".into(), algorithm: Algorithm::Sha512, ..Default::default() }
    }

    fn read(&self, account: &Account, event: &Object<'_>) -> Result<Reading, Unreadable> {
        let kind = event.need_text("event")?;
        if kind != "charge.success" && !kind.starts_with("refund.") && !kind.starts_with("charge.dispute.") {
            return Ok(Reading::Ignored(Ignored::NotAPayment));
        }
        let data = event.need_object("data")?;
        if account.mode.contradicts(&data.word("domain")) {
            return Ok(Reading::Ignored(Ignored::OtherMode));
        }
        if let Some(status) = kind.strip_prefix("refund.") {
            return Ok(Reading::of(
                subject_of(&data)?,
                Observation::default(),
                Some(refund_claim(&data, status)),
            ));
        }
        if kind == "charge.success" {
            if data.text("currency").is_none() {
                return Ok(Reading::claim(data.need_id("reference")?, Claim::Outcome(Outcome::Approved)));
            }
            let status = data.text("status").unwrap_or_else(|| "success".into());
            return Ok(Reading::facts(
                data.need_id("reference")?,
                transaction(&data, &status.to_lowercase())?,
            ));
        }
        dispute_report(&data)
    }
}

/// A refund's webhook has no id, and two equal refunds send equal webhooks, so only the refund list can count it.
fn refund_claim(data: &Object<'_>, status: &str) -> Claim {
    let money =
        data.currency("currency").and_then(|currency| data.amount("amount", currency, Unit::Hundredths));
    match (refund_state(status), money) {
        (Some(AdjustmentState::Done), Ok(Some(money))) => {
            Claim::RefundMade { money, reference: data.text("refund_reference") }
        }
        (Some(state), _) => Claim::Adjustment { kind: AdjustmentKind::Refund, id: None, state },
        (None, _) => Claim::MoneyMoved,
    }
}

pub(super) fn list_row(account: &Account, list: List, row: &Object<'_>) -> Result<Reading, Unreadable> {
    if account.mode.contradicts(&row.word("domain")) {
        return Ok(Reading::Ignored(Ignored::OtherMode));
    }
    if list == List::Disputes {
        return dispute_report(row);
    }
    if list == List::Refunds {
        let (subject, mut facts) = (subject_of(row)?, Observation::default());
        let Some(currency) = row.currency("currency")? else {
            return Ok(Reading::of(subject, facts, Some(Claim::MoneyMoved)));
        };
        add(&mut facts, refund(row, Some(currency))?);
        return Ok(Reading::of(subject, facts, None));
    }
    let (id, seen) = (row.need_id("reference")?, transaction(row, &row.word("status"))?);
    if seen.outcome == Some(Outcome::Reversed) {
        return Ok(Reading::of(
            Subject::Id(id),
            Observation { outcome: None, ..seen },
            Some(Claim::MoneyMoved),
        ));
    }
    Ok(Reading::facts(id, seen))
}

/// A dispute, with the payment inside it, whose own status is "reversed" even when only part of it is lost.
fn dispute_report(row: &Object<'_>) -> Result<Reading, Unreadable> {
    let sale = row.object("transaction").unwrap_or_default();
    let was_paid = outcome(&sale.word("status")) >= Some(Outcome::Approved);
    let mut facts = if was_paid { transaction(&sale, "success")? } else { Observation::default() };
    add(&mut facts, dispute(row, sale.currency("currency")?)?);
    Ok(Reading::of(subject_of(row)?, facts, None))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::{account, assert_reads};

    #[test]
    fn a_refund_s_webhook_is_only_a_reason_to_ask_and_a_dispute_s_holds_its_sale() {
        let refund =
            |event| json!({ "event": event, "data": { "transaction_reference": "a", "amount": 300 } });
        let dispute = |status| {
            let sale = json!({ "reference": "a", "status": status, "amount": 900, "currency": "GHS" });
            json!({ "event": "charge.dispute.create", "data": { "id": 71, "status": "pending", "transaction": sale } })
        };
        assert_reads(
            |event| Paystack.read(&account(), event),
            &[
                (refund("refund.processed"), "a: ask if a refund was made"),
                (
                    json!({ "event": "refund.processed", "data": { "transaction_reference": "a", "amount": "300", "currency": "GHS" } }),
                    "a: ask if GHS 3.00 was refunded",
                ),
                (refund("refund.failed"), "a: ask if a refund failed"),
                (refund("refund.frozen"), "a: ask if its balance changed"),
                (dispute("reversed"), "a: approved, 900, dispute 71 pending"),
                (dispute("reversal-pending"), "a: approved, 900, dispute 71 pending"),
                (dispute("abandoned"), "a: dispute 71 pending"),
            ],
        );
    }

    #[test]
    fn a_row_that_cannot_say_how_much_went_back_is_a_reason_to_ask() {
        assert_reads(
            |row| list_row(&account(), List::Payments, row),
            &[
                (json!({ "reference": "a", "status": "reversed" }), "a: ask if its balance changed"),
                (json!({ "reference": "a", "status": "success", "domain": "test" }), "other_mode"),
            ],
        );
        let row = |currency| json!({ "id": 4, "transaction": 55, "status": "processed", "amount": 300, "currency": currency });
        assert_reads(
            |row| list_row(&account(), List::Refunds, row),
            &[
                (row(Some("GHS")), "provider's 55: refund 4 done 300"),
                (row(None), "provider's 55: ask if its balance changed"),
            ],
        );
    }
}
