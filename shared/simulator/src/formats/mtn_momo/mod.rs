//! MTN MoMo.

use serde_json::{Value, json};
use sika_core::money::Unit::Major;
use sika_providers::Credential;

use super::{Answer, Format, amount};
use crate::{Account, Feature, Sale, State, Step, call::Call};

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
    // Each of its two calls has a check of its own.
    is_authorised: |_, _| true,
    answer,
    ..Format::BASE
};

fn request_to_pay(sale: &Sale) -> Value {
    let mut body = json!({
        "externalId": sale.reference, "amount": amount(sale.money, Major), "currency": sale.money.currency,
        "payer": { "partyIdType": "MSISDN", "partyId": sale.phone }, "status": sale.said("PENDING"),
    });
    if sale.state == State::Failed {
        body["status"] = sale.said("FAILED").into();
        body["reason"] = match sale.number % 2 {
            0 => "NOT_ENOUGH_FUNDS".into(),
            _ => json!({ "code": "NOT_ENOUGH_FUNDS", "message": "Not enough in the wallet" }),
        };
    } else if sale.settled_at.is_some() {
        body["status"] = sale.said("SUCCESSFUL").into();
        body["financialTransactionId"] = sale.number.to_string().into();
    }
    body
}

fn events(sale: &Sale, step: Step) -> Vec<Value> {
    (step.collects() || step.fails()).then(|| request_to_pay(sale)).into_iter().collect()
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    let refused = Some((401, json!({ "statusCode": 401, "message": "Access denied" })));
    if call.header("ocp-apim-subscription-key") != account.credential(Credential::SubscriptionKey) {
        return refused;
    }
    match call.path[..] {
        ["collection", "token", ""] if call.header("content-length") != "0" => Some((411, json!({}))),
        ["collection", "token", ""] if !account.has_basic(call) => refused,
        ["collection", "token", ""] => {
            let token = account.tokens.issue(call, 3600);
            Some((200, json!({ "access_token": token, "token_type": "access_token", "expires_in": 3600 })))
        }
        ["collection", "v1_0", "requesttopay", id] => {
            if !account.tokens.accepts(call) {
                return refused;
            }
            if call.header("x-target-environment")
                != super::setting(&account.source, "environment").and_then(Value::as_str).unwrap_or("sandbox")
            {
                return Some((500, json!({ "code": "NOT_ALLOWED_TARGET_ENVIRONMENT" })));
            }
            Some(match account.sale(id) {
                Some(sale) => (200, request_to_pay(sale)),
                None => (404, json!({ "code": "RESOURCE_NOT_FOUND", "message": "Unknown reference id" })),
            })
        }
        _ => None,
    }
}
