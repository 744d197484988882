//! Airtel Money.

mod start;

use serde_json::{Value, json};
use sika_core::Timestamp;
use sika_providers::Credential;

use super::{Answer, Format, setting};
use crate::{Account, Feature, Reason, Sale, State, Step, call::Call};

pub(super) const FORMAT: Format = Format {
    provider: "airtel-money",
    source_name: "airtel",
    source_settings: || json!({ "country": "UG", "currency": "UGX" }),
    gives_phone: |_| false,
    features: &[
        Feature::NoTimes,
        Feature::NoAmounts,
        Feature::IdIsReference,
        Feature::SingleDelivery,
        Feature::LateSuccess,
        Feature::HiddenRefunds,
    ],
    currencies: &["UGX"],
    events,
    // The token call has one check, and the others another.
    is_authorised: |_, _| true,
    answer,
    is_posted: |path| path == ["auth", "oauth2", "token"],
    start: start::answer,
    ..Format::BASE
};

/// The sale, with its status under this name, and its response code.
fn transaction(sale: &Sale, status_name: &str) -> (Value, &'static str) {
    let (status, code, message) = match sale.state {
        State::Pending => ("TIP", "DP00800001006", "In progress"),
        State::Failed => match sale.reason() {
            None | Some(Reason::NoMoney) => ("TF", "DP00800001007", "Failed. Your balance is 120"),
            Some(Reason::NoAnswer) => ("TE", "DP00800001029", "Transaction expired"),
            Some(_) => ("TF", "DP00800001008", "Refused"),
        },
        _ => ("TS", "DP00800001006", "Paid. Your balance is 7,400"),
    };
    let mut transaction = json!({ "id": sale.id, status_name: sale.said(status), "message": message });
    if sale.settled_at.is_some() {
        transaction["airtel_money_id"] = format!("MP261005.0930.A{}", sale.number).into();
    }
    (transaction, code)
}

fn events(_: &Account, sale: &Sale, step: Step, _: Timestamp) -> Vec<Value> {
    let body = || {
        let (mut transaction, code) = transaction(sale, "status_code");
        if step.fails() && sale.reason().is_some() {
            // A callback has one word for every failure.
            transaction["status_code"] = sale.said("TF").into();
            transaction["code"] = code.into();
        }
        json!({ "transaction": transaction })
    };
    (step.collects() || step.fails()).then(body).into_iter().collect()
}

fn refusal(code: &str) -> Answer {
    Some((200, json!({ "status": { "code": "400", "success": false, "response_code": code } })))
}

/// The answer to a call whose token or headers are wrong.
fn denial(account: &Account, call: &Call<'_>) -> Answer {
    let has_header = |name: &str| {
        let set = setting(&account.source, name).and_then(Value::as_str).unwrap_or_default();
        call.header(&format!("x-{name}")) == set.trim().to_uppercase()
    };
    if !account.tokens.accepts(call) {
        Some((401, json!({ "error": "invalid_token" })))
    } else if !has_header("country") {
        refusal("ROUTER006")
    } else if !has_header("currency") {
        refusal("ROUTER112")
    } else {
        None
    }
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    match call.path[..] {
        ["auth", "oauth2", "token"] => token(account, call),
        ["standard", "v1", "payments", id] => denial(account, call).or_else(|| enquiry(account, id)),
        _ => None,
    }
}

fn enquiry(account: &Account, id: &str) -> Answer {
    let Some(sale) = account.sale(id) else { return refusal("DP00800001025") };
    let (transaction, code) = transaction(sale, "status");
    // The envelope says nothing of the outcome.
    let status = json!({ "code": "200", "success": sale.number.is_multiple_of(2), "response_code": code });
    Some((200, json!({ "data": { "transaction": transaction }, "status": status })))
}

fn token(account: &Account, call: &Call<'_>) -> Answer {
    let right = json!({
        "client_id": account.credential(Credential::ApiUser), "client_secret": account.credential(Credential::ApiKey),
        "grant_type": "client_credentials",
    });
    Some(if call.json()? == right {
        (
            200,
            json!({ "access_token": account.tokens.issue(call, 180), "expires_in": "180", "token_type": "bearer" }),
        )
    } else {
        (400, json!({ "error": "invalid_client" }))
    })
}
