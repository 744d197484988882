//! pawaPay deposits: callbacks of either version, and the v2 lookup.
//!
//! Its signature is not checked. The key is pawaPay's own, so any of its customers could aim a signed callback here.

mod start;

use std::sync::Arc;

use async_trait::async_trait;
use sika_core::{
    InvalidId, Mode, TransactionId,
    json::{Object, Unreadable},
    money::Unit,
    observation::{CallbackDetails, Claimed, Observation, Outcome},
    payment::ReasonCode,
    report::Subject,
};

use crate::{
    Starter,
    account::Credential,
    api::{Api, CallError, own_id, uuid_id},
    kind::{Kind, WebhookSecret},
    profile::Profile,
    provider::{Found, Provider, Query},
    rows::with_status,
    webhooks::{CallbackClaim, Callbacks, Webhooks, claimed_in},
};

/// The ids of the things that are not deposits. Each attempt of a checkout is a deposit, with a callback of its own.
const OTHER_IDS: [&str; 4] = ["refundId", "payoutId", "remittanceId", "checkoutId"];

pub(crate) const KIND: Kind = Kind {
    name: "pawapay",
    settings: &[],
    configure: |_, _| Ok(Arc::new(Pawapay)),
    credentials: &[Credential::ApiKey],
    test_keys: &[],
    live_keys: &[],
    webhook_secret: WebhookSecret::Chosen,
    starter_name: "pawapay",
    starter_settings: "",
};

#[derive(Debug)]
struct Pawapay;

#[async_trait]
impl Provider for Pawapay {
    fn profile(&self, mode: Mode) -> Profile {
        let base_url = match mode {
            Mode::Live => "https://api.pawapay.io",
            Mode::Test => "https://api.sandbox.pawapay.io",
        };
        Profile { base_url, ..Profile::PLAIN }
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Unsigned(self)
    }

    fn starter(&self) -> Option<&dyn Starter> {
        Some(self)
    }

    fn parse_id(&self, id: &str) -> Result<TransactionId, InvalidId> {
        uuid_id(id).ok_or(InvalidId("pawaPay's transaction_id is the UUID that you sent as depositId"))
    }

    /// A refund does not name its deposit.
    fn reports_refunds(&self) -> bool {
        false
    }

    async fn look_up(&self, api: &Api<'_>, query: &Query) -> Result<Option<Found>, CallError> {
        let read = |data: &Object<'_>| Ok(Found::new(query.id.clone(), deposit(data)?));
        read_deposit(api, &query.id, read).await
    }
}

/// What `read` makes of the deposit `id`, if pawaPay has one.
async fn read_deposit<T>(
    api: &Api<'_>,
    id: &TransactionId,
    read: impl FnOnce(&Object<'_>) -> Result<T, Unreadable>,
) -> Result<Option<T>, CallError> {
    let response = api.send_with_key(api.get(&["v2", "deposits", id.as_str()])).await?;
    let body = api.body(&response)?;
    if body.word("status") == "not_found" {
        return Ok(None);
    }
    let data = body.need_object("data")?;
    own_id(&data, "depositId", id)?;
    Ok(Some(read(&data)?))
}

impl Callbacks for Pawapay {
    fn read(&self, body: &str, _: Option<&str>) -> Result<Option<(Subject, CallbackClaim)>, Unreadable> {
        let body = Object::parse(body.as_bytes())?;
        let is_deposit = body.raw("depositId").is_some() && body.raw("refundId").is_none();
        if !is_deposit && OTHER_IDS.iter().any(|name| body.raw(name).is_some()) {
            return Ok(None);
        }
        let id =
            self.parse_id(&body.need_text("depositId")?).map_err(|error| body.fault("depositId", error))?;
        Ok(Some((Subject::Id(id), outcome(&body).map_or(CallbackClaim::Changed, CallbackClaim::Outcome))))
    }

    /// Version 1 can tell of a deposit that was less than requested, where the lookup gives only what was requested.
    fn callback_details(&self, body: &Object<'_>) -> Option<CallbackDetails> {
        let amount = body.amount("depositedAmount", body.currency("currency").ok()?, Unit::Major).ok()?;
        (outcome(body) == Some(Outcome::Approved)).then(|| CallbackDetails { amount, ..Default::default() })
    }

    fn claimed(&self, body: &Object<'_>) -> Claimed {
        claimed_in(
            body,
            body.any_of(&["depositedAmount", "amount"]),
            body.currency("currency").unwrap_or_default(),
            "clientReferenceId",
        )
    }
}

fn outcome(body: &Object<'_>) -> Option<Outcome> {
    match body.word("status").as_str() {
        "accepted" | "submitted" | "enqueued" | "processing" | "in_reconciliation" => Some(Outcome::Pending),
        "completed" => Some(Outcome::Approved),
        "failed" => Some(Outcome::Failed),
        _ => None,
    }
}

fn deposit(data: &Object<'_>) -> Result<Observation, Unreadable> {
    let status = data.need_text("status")?;
    let failure = data.text("/failureReason/failureCode");
    let seen = Observation {
        outcome: outcome(data),
        amount: data.amount(
            data.any_of(&["depositedAmount", "amount"]),
            data.currency("currency")?,
            Unit::Major,
        )?,
        reason_code: failure.as_deref().and_then(reason_code),
        reason: data.text("/failureReason/failureMessage").or(failure),
        reference: data.text("clientReferenceId"),
        provider_reference: data.text("providerTransactionId"),
        phone: data
            .text("/payer/accountDetails/phoneNumber")
            .map(|digits| format!("+{}", digits.trim_start_matches('+'))),
        created_at: data.time("created"),
        attempted_at: data.time("created"),
        ..Default::default()
    };
    Ok(with_status(seen, &status))
}

fn reason_code(failure: &str) -> Option<ReasonCode> {
    Some(match failure {
        "INSUFFICIENT_BALANCE" => ReasonCode::InsufficientFunds,
        "PAYMENT_NOT_APPROVED"
        | "PAYER_NOT_FOUND"
        | "PAYER_LIMIT_REACHED"
        | "WALLET_LIMIT_REACHED"
        | "PAYMENT_IN_PROGRESS"
        | "TRANSACTION_ALREADY_IN_PROCESS" => ReasonCode::Declined,
        "UNKNOWN_ERROR" => ReasonCode::UpstreamError,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::summary::{assert_reads, callback};

    #[test]
    fn each_status_has_its_outcome_and_amounts_are_exact() {
        let data =
            |status, amount, currency| json!({ "status": status, "amount": amount, "currency": currency });
        assert_reads(
            deposit,
            &[
                (data("COMPLETED", "150000.0000", "UGX"), "approved, 150000"),
                (data("COMPLETED", "42.5", "ZMW"), "approved, 4250"),
                (data("ACCEPTED", "9", "XOF"), "pending, 9"),
                (data("PROCESSING", "9", "XOF"), "pending, 9"),
                (data("IN_RECONCILIATION", "9", "XOF"), "pending, 9"),
                (data("FAILED", "9", "KES"), "failed, 900"),
                (data("FOUND", "9", "KES"), "900, unclear"),
                (data("COMPLETED", "42.505", "ZMW"), "unreadable"),
            ],
        );
    }

    #[test]
    fn only_a_deposit_s_callback_is_about_a_payment() {
        let id = "0B6F3C52-8D1E-4A77-9C40-5E2A1F7D9B01";
        let paid = format!("{}: ask if it is approved", id.to_lowercase());
        let cases = [
            (json!({ "depositId": id, "status": "COMPLETED" }), paid.as_str()),
            (json!({ "depositId": id, "checkoutId": "c", "status": "COMPLETED" }), &paid),
            (json!({ "refundId": "r", "depositId": id, "status": "COMPLETED" }), "not_a_payment"),
            (json!({ "payoutId": "p", "status": "COMPLETED" }), "not_a_payment"),
            (json!({ "checkoutId": "c", "status": "EXPIRED" }), "not_a_payment"),
            (json!({ "depositId": "17", "status": "COMPLETED" }), "unreadable"),
            (json!({ "status": "COMPLETED" }), "unreadable"),
        ];
        for (body, line) in cases {
            assert_eq!(callback(&Pawapay, &body.to_string()), line, "{body}");
        }
    }
}
