//! Wave's checkout sessions and direct payments.

use sika_core::{
    TransactionId,
    json::{Object, Unreadable},
    money::{Money, Unit},
    observation::{Observation, Outcome, Prospect},
    payment::ReasonCode,
    report::{Claim, Reading, Subject},
};

use super::Wave;
use crate::{provider::Provider, rows::with_status};

/// Wave takes its fee from the shop, and adds nothing to the price.
pub(super) const NO_FEE_FOR_THE_PAYER: Option<i64> = Some(0);

/// `event` is the type of the webhook that brought it, if one did.
pub(super) fn session(data: &Object<'_>, event: &str) -> Result<Observation, Unreadable> {
    let (payment, checkout) = (data.word("payment_status"), data.word("checkout_status"));
    let error = data.object("last_payment_error").filter(|_| payment != "succeeded");
    let has_failed = event.ends_with("payment_failed") || error.is_some() || checkout == "expired";
    let outcome = match payment.as_str() {
        "succeeded" => Some(Outcome::Approved),
        "cancelled" | "failed" => Some(Outcome::Failed),
        "processing" | "" if has_failed => Some(Outcome::Failed),
        "processing" | "" => Some(Outcome::Pending),
        _ => None,
    };
    let is_paid = outcome == Some(Outcome::Approved);
    let reason_code = match error.as_ref().map(|error| error.word("code")).as_deref() {
        Some("insufficient-funds") => Some(ReasonCode::InsufficientFunds),
        Some("payment-failure") => Some(ReasonCode::Failed),
        Some(_) => Some(ReasonCode::Declined),
        None if checkout == "expired" => Some(ReasonCode::PromptExpired),
        None => (payment == "cancelled").then_some(ReasonCode::Cancelled),
    };
    let seen = Observation {
        outcome,
        prospect: if checkout == "expired" { Prospect::OneAttempt } else { Prospect::MoreAttempts },
        amount: data.amount("amount", data.currency("currency")?, Unit::Major)?,
        reason_code,
        reason: error.and_then(|error| error.text("message")),
        reference: data.text("client_reference"),
        provider_reference: data.text("transaction_id"),
        alias: data.need_id("transaction_id").ok().filter(|id| is_paid && Wave.may_be_alias(id)),
        created_at: data.time("when_created"),
        settled_at: data.time("when_completed").filter(|_| is_paid),
        ..Default::default()
    };
    Ok(with_status(seen, &payment))
}

/// A payment straight to the wallet, which is reported only once it is made. Its amount is what the fee left.
pub(super) fn direct(id: TransactionId, data: &Object<'_>, time_field: &str) -> Result<Reading, Unreadable> {
    let currency = data.currency("currency")?;
    let (net, fee_minor) =
        (data.amount("amount", currency, Unit::Major)?, data.fee("fee", currency, Unit::Major));
    let seen = Observation {
        amount: net.map(|net| Money { minor: net.minor + fee_minor.unwrap_or(0), ..net }),
        fee_minor,
        payer_fee_minor: NO_FEE_FOR_THE_PAYER,
        reference: data.text("client_reference"),
        phone: data.text(data.any_of(&["sender_mobile", "counterparty_mobile"])),
        name: data.text("counterparty_name"),
        settled_at: data.time(time_field),
        ..Default::default()
    };
    if Wave.may_be_alias(&id) {
        return Ok(Reading::of(Subject::Id(id), seen, Some(Claim::PaidAskFirst)));
    }
    Ok(Reading::facts(id, Observation { outcome: Some(Outcome::Approved), ..seen }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::assert_reads;

    #[test]
    fn a_session_s_two_statuses_and_its_error_give_its_outcome() {
        let error = json!({ "code": "insufficient-funds" });
        assert_reads(
            |data| session(data, ""),
            &[
                (json!({ "payment_status": "succeeded", "last_payment_error": error }), "approved"),
                (json!({ "payment_status": "processing", "checkout_status": "open" }), "pending"),
                (json!({ "payment_status": "processing", "last_payment_error": error }), "failed"),
                (json!({ "payment_status": "processing", "checkout_status": "expired" }), "failed"),
                (json!({ "payment_status": "cancelled" }), "failed"),
                (json!({ "payment_status": "held", "checkout_status": "complete" }), "unclear"),
            ],
        );
    }
}
