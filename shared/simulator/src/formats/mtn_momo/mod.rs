//! MTN MoMo.

mod start;

use serde_json::{Value, json};
use sika_core::money::Unit::Major;
use sika_providers::Credential;

use super::{Answer, Format, amount};
use crate::{Account, Feature, Reason, Sale, State, Step, call::Call};

pub(super) const FORMAT: Format = Format {
    provider: "mtn-momo",
    source_name: "momo",
    source_settings: || json!({ "environment": "mtnghana" }),
    features: &[
        Feature::NoTimes,
        Feature::IdInPath,
        Feature::SingleDelivery,
        Feature::LateSuccess,
        Feature::HiddenRefunds,
    ],
    sample_id: |number, _| format!("5e1ca000-0000-4000-a000-{number:012}"),
    rate_limit: |_| Some((10, 1)),
    events: |_, sale, step, _| events(sale, step),
    // The token call has one check, and the others another.
    is_authorised: |_, _| true,
    answer,
    is_posted: |path| path == ["collection", "token", ""],
    start: start::answer,
    ..Format::BASE
};

fn request_to_pay(sale: &Sale) -> Value {
    let mut body = json!({
        "externalId": sale.reference, "amount": amount(sale.money, Major), "currency": sale.money.currency,
        "payer": { "partyIdType": "MSISDN", "partyId": sale.phone }, "status": sale.said("PENDING"),
    });
    if sale.state == State::Failed {
        body["status"] = sale.said("FAILED").into();
        let (code, message) = match sale.reason() {
            None | Some(Reason::NoMoney) => ("NOT_ENOUGH_FUNDS", "Not enough in the wallet"),
            Some(Reason::Declined) => ("APPROVAL_REJECTED", "The payer rejected it"),
            Some(Reason::NoAnswer) => ("EXPIRED", "It was not approved in time"),
            Some(Reason::UnknownPayer) => ("PAYER_NOT_FOUND", "The payer has no wallet"),
            Some(Reason::Unavailable) => ("SERVICE_UNAVAILABLE", "Try again later"),
        };
        body["reason"] = match sale.number % 2 {
            0 => code.into(),
            _ => json!({ "code": code, "message": message }),
        };
    } else if sale.settled_at.is_some() {
        body["status"] = sale.said("SUCCESSFUL").into();
        body["financialTransactionId"] = sale.number.to_string().into();
    }
    sale.with_echo(body)
}

fn events(sale: &Sale, step: Step) -> Vec<Value> {
    let has_url = sale.terms.as_ref().is_none_or(|terms| terms.callback_url().is_some());
    (has_url && (step.collects() || step.fails())).then(|| request_to_pay(sale)).into_iter().collect()
}

fn environment(account: &Account) -> &str {
    super::setting(&account.source, "environment").and_then(Value::as_str).unwrap_or("sandbox")
}

fn is_subscribed(account: &Account, call: &Call<'_>) -> bool {
    call.header("ocp-apim-subscription-key") == account.credential(Credential::SubscriptionKey)
}

fn access_denied() -> Answer {
    Some((401, json!({ "statusCode": 401, "message": "Access denied" })))
}

/// The answer to a call whose token or headers are wrong.
fn denial(account: &Account, call: &Call<'_>) -> Answer {
    if !is_subscribed(account, call) || !account.tokens.accepts(call) {
        return access_denied();
    }
    (call.header("x-target-environment") != environment(account))
        .then(|| (500, json!({ "code": "NOT_ALLOWED_TARGET_ENVIRONMENT" })))
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    match call.path[..] {
        _ if !is_subscribed(account, call) => access_denied(),
        ["collection", "token", ""] if call.header("content-length") != "0" => Some((411, json!({}))),
        ["collection", "token", ""] if !account.has_basic(call) => access_denied(),
        ["collection", "token", ""] => {
            let token = account.tokens.issue(call, 3600);
            Some((200, json!({ "access_token": token, "token_type": "access_token", "expires_in": 3600 })))
        }
        ["collection", "v1_0", "requesttopay", id] => denial(account, call).or_else(|| {
            Some(match account.sale(id) {
                Some(sale) => (200, request_to_pay(sale)),
                None => (404, json!({ "code": "RESOURCE_NOT_FOUND", "message": "Unknown reference id" })),
            })
        }),
        _ => None,
    }
}
