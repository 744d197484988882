//! pawaPay.

mod markets;
mod start;

use serde_json::{Value, json};
use sika_core::{Timestamp, money::Unit::Major};

use super::{Answer, Format, amount};
use crate::{Account, Feature, Quirk, Reason, Sale, State, Step, call::Call};

pub(super) const FORMAT: Format = Format {
    provider: "pawapay",
    source_name: "pawapay",
    features: &[Feature::HiddenRefunds],
    quirks: &[Quirk::OldEndpoint],
    currencies: &["UGX", "ZMW", "KES", "XOF", "GHS"],
    sample_id: |number, _| format!("0b6f3c52-8d1e-4a77-9c40-{number:012}"),
    events,
    // It answers a wrong token with 403.
    is_authorised: |_, _| true,
    answer,
    start: start::answer,
    ..Format::BASE
};

/// What both versions say.
fn common(sale: &Sale) -> Value {
    let status = match sale.state {
        State::Pending => "ACCEPTED",
        State::Failed => "FAILED",
        _ => "COMPLETED",
    };
    let mut body = json!({
        "depositId": sale.id, "status": sale.said(status), "currency": sale.money.currency,
        "created": sale.shown(sale.created_at).to_the_second(),
    });
    if sale.state == State::Failed {
        let (code, message) = match sale.reason() {
            None | Some(Reason::NoMoney) => ("INSUFFICIENT_BALANCE", "Too little in the wallet"),
            Some(Reason::Declined) => ("PAYMENT_NOT_APPROVED", "The customer declined the payment"),
            Some(Reason::NoAnswer) => ("PAYMENT_NOT_APPROVED", "The customer did not approve it in time"),
            Some(Reason::UnknownPayer) => ("PAYER_NOT_FOUND", "The number has no wallet"),
            Some(Reason::Unavailable) => ("UNSPECIFIED_FAILURE", "The provider gave no reason"),
        };
        body["failureReason"] = json!({ "failureCode": code, "failureMessage": message });
    }
    if let Some(metadata) = sale.terms.as_ref().and_then(|terms| terms.echo().get("metadata").cloned()) {
        body["metadata"] = metadata;
    }
    body
}

fn version_1(sale: &Sale) -> Value {
    let mut body = common(sale);
    body["requestedAmount"] = amount(sale.money, Major).into();
    body["payer"] = json!({ "type": "MSISDN", "address": { "value": sale.phone } });
    if sale.settled_at.is_some() {
        body["depositedAmount"] = amount(sale.money, Major).into();
    }
    body
}

fn version_2(sale: &Sale) -> Value {
    let mut body = common(sale);
    let padding = if sale.money.currency.decimals() == 0 { ".0000" } else { "00" };
    body["amount"] = (amount(sale.money, Major) + padding).into();
    body["payer"] = json!({ "type": "MMO", "accountDetails": { "phoneNumber": sale.phone } });
    if sale.settled_at.is_some() {
        body["providerTransactionId"] = sale.number.to_string().into();
    }
    body
}

fn events(account: &Account, sale: &Sale, step: Step, _: Timestamp) -> Vec<Value> {
    match step {
        Step::Refund(minor) => vec![json!({
            "refundId": format!("7c1d9e04-2b6a-4f38-8a15-{:012}", sale.number), "status": "COMPLETED",
            "amount": amount(sale.part(minor), Major), "currency": sale.money.currency,
        })],
        _ if !(step.collects() || step.fails()) => Vec::new(),
        _ if account.has(Quirk::OldEndpoint) => vec![version_1(sale)],
        _ => vec![version_2(sale)],
    }
}

/// The answer to a call whose token is wrong.
fn denial(account: &Account, call: &Call<'_>) -> Answer {
    (!account.has_bearer(call))
        .then(|| (403, json!({ "failureReason": { "failureCode": "AUTHENTICATION_ERROR" } })))
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    denial(account, call).or_else(|| look_up(account, call))
}

fn look_up(account: &Account, call: &Call<'_>) -> Answer {
    let ["v2", "deposits", id] = call.path[..] else { return None };
    let Some(sale) = account.sale(id) else { return Some((200, json!({ "status": "NOT_FOUND" }))) };
    let mut data = sale.with_echo(version_2(sale));
    if sale.terms.is_none() {
        data["clientReferenceId"] = json!(sale.reference);
    }
    let page = account.start_of(sale).and_then(|start| start.page.as_ref());
    if let Some(page) = page.filter(|_| sale.state == State::Pending) {
        data["status"] = sale.said("PROCESSING").into();
        data["nextStep"] = "REDIRECT_TO_AUTH_URL".into();
        data["authorizationUrl"] = page.as_str().into();
    }
    Some((200, json!({ "status": "FOUND", "data": data })))
}
