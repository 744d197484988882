//! Orange Money Web Payment.

use serde_json::{Value, json};
use sika_core::{
    Mode, Timestamp,
    money::{Money, Unit::Major},
};

use super::{Answer, Format, lookup_token, setting};
use crate::{Account, Feature, Sale, State, Step, call::Call};

pub(super) const FORMAT: Format = Format {
    provider: "orange-money",
    source_name: "orange",
    source_settings: || json!({ "environment": "ci" }),
    gives_phone: |_| false,
    features: &[
        Feature::NoTimes,
        Feature::NoAmounts,
        Feature::LookupTokens,
        Feature::IdInPath,
        Feature::IdIsReference,
        Feature::SingleDelivery,
        Feature::HiddenRefunds,
    ],
    currencies: &["XOF", "XAF", "MGA"],
    events,
    // Each of its two calls has a check of its own.
    is_authorised: |_, _| true,
    answer,
    ..Format::BASE
};

fn status(sale: &Sale) -> &str {
    sale.said(match sale.state {
        State::Pending => "INITIATED",
        State::Failed => "FAILED",
        _ => "SUCCESS",
    })
}

fn txnid(sale: &Sale) -> String {
    if sale.state == State::Pending { String::new() } else { format!("MP261005.0930.A{}", sale.number) }
}

fn events(_: &Account, sale: &Sale, step: Step, _: Timestamp) -> Vec<Value> {
    let body = || json!({ "status": status(sale), "notif_token": format!("{:032x}", sale.number), "txnid": txnid(sale) });
    (step.collects() || step.fails()).then(body).into_iter().collect()
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    let environment = setting(&account.source, "environment").and_then(Value::as_str).unwrap_or("dev");
    match call.path[..] {
        ["oauth", "v3", "token"] if call.form("grant_type")? != "client_credentials" => None,
        ["oauth", "v3", "token"] if !account.has_basic(call) => {
            Some((401, json!({ "error": "invalid_client" })))
        }
        ["oauth", "v3", "token"] => Some((
            200,
            json!({ "token_type": "Bearer", "access_token": account.tokens.issue(call, 3600), "expires_in": "3600" }),
        )),
        _ if !account.tokens.accepts(call) => {
            Some((401, json!({ "code": 42, "message": "Expired credentials" })))
        }
        ["orange-money-webpay", named, "v1", "transactionstatus"] if named == environment => {
            transaction_status(account, &call.json()?)
        }
        _ => Some((404, json!({ "code": 60, "message": "Resource not found" }))),
    }
}

/// It answers only if all three fields are the sale's.
fn transaction_status(account: &Account, body: &Value) -> Answer {
    let sale = account.sale(body["order_id"].as_str()?)?;
    let amount = Money::parse(&body["amount"].as_number()?.to_string(), sale.money.currency, Major).ok()?;
    // In test mode a developer makes the token up, and the simulator cannot know it.
    let token = body["pay_token"].as_str()?;
    let is_token_right = account.source.mode == Mode::Test || token == lookup_token(&sale.id);
    (amount == sale.money && is_token_right)
        .then(|| (201, json!({ "status": status(sale), "order_id": sale.id, "txnid": txnid(sale) })))
}
