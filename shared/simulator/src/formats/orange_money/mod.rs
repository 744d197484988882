//! Orange Money Web Payment.

mod start;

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
    // The token call has one check, and the others another.
    is_authorised: |_, _| true,
    answer,
    is_posted: |_| true,
    start: start::answer,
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

fn notif_token(sale: &Sale) -> String {
    format!("{:032x}", sale.terms.as_ref().map_or(sale.number, |terms| terms.serial))
}

fn events(_: &Account, sale: &Sale, step: Step, _: Timestamp) -> Vec<Value> {
    let body = || json!({ "status": status(sale), "notif_token": notif_token(sale), "txnid": txnid(sale) });
    (step.collects() || step.fails()).then(body).into_iter().collect()
}

fn environment(account: &Account) -> &str {
    setting(&account.source, "environment").and_then(Value::as_str).unwrap_or("dev")
}

/// The answer to a call whose token is wrong.
fn denial(account: &Account, call: &Call<'_>) -> Answer {
    (!account.tokens.accepts(call)).then(|| (401, json!({ "code": 42, "message": "Expired credentials" })))
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    match call.path[..] {
        ["oauth", "v3", "token"] if call.form("grant_type")? != "client_credentials" => None,
        ["oauth", "v3", "token"] if !account.has_basic(call) => {
            Some((401, json!({ "error": "invalid_client" })))
        }
        ["oauth", "v3", "token"] => Some((
            200,
            json!({ "token_type": "Bearer", "access_token": account.tokens.issue(call, 3600), "expires_in": "3600" }),
        )),
        _ if !account.tokens.accepts(call) => denial(account, call),
        ["orange-money-webpay", named, "v1", "transactionstatus"] if named == environment(account) => {
            transaction_status(account, &call.json()?)
        }
        _ => Some((404, json!({ "code": 60, "message": "Resource not found" }))),
    }
}

/// It answers only if all three fields are the sale's.
fn transaction_status(account: &Account, body: &Value) -> Answer {
    let sale = account.sale(body["order_id"].as_str()?)?;
    let amount = Money::parse(&body["amount"].as_number()?.to_string(), sale.money.currency, Major).ok()?;
    // In test mode a developer makes the token up, unless the simulator made the page.
    let token = body["pay_token"].as_str()?;
    let is_made_up = account.source.mode == Mode::Test && sale.terms.is_none();
    let is_token_right = is_made_up || token == lookup_token(&sale.id);
    (amount == sale.money && is_token_right)
        .then(|| (201, json!({ "status": status(sale), "order_id": sale.id, "txnid": txnid(sale) })))
}
