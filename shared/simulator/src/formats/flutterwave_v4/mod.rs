//! Flutterwave v4.

mod start;

use serde_json::{Value, json};
use sika_core::{
    Timestamp,
    money::Unit::Major,
    time::{SECOND, Window},
};
use sika_providers::Credential;

use super::{Answer, Format, number, object};
use crate::{
    Account, Dispute, DisputeState, Feature, Reason, Refund, RefundState, Sale, State, Step, call::Call,
    step::NUMBERS_PER_SALE,
};

pub(super) const FORMAT: Format = Format {
    provider: "flutterwave-v4",
    source_name: "flutterwave4",
    features: &[
        Feature::Lists,
        Feature::LateSuccess,
        Feature::Fees,
        Feature::Refunds,
        Feature::PartialRefunds,
        Feature::SlowRefunds,
        Feature::Disputes,
    ],
    currencies: &["GHS", "NGN", "KES", "XAF"],
    sample_id: |number, _| format!("chg_Xq{number}"),
    events,
    // The token call has one check, and the others another.
    is_authorised: |_, _| true,
    answer,
    is_posted: |path| path.last() == Some(&"token"),
    start: start::answer,
    ..Format::BASE
};

/// A charge, with its payment method under this name.
fn charge(sale: &Sale, method: &str) -> Value {
    let (status, response) = match sale.state {
        State::Pending => ("pending", Value::Null),
        State::Failed if sale.reason() == Some(Reason::Declined) => {
            ("failed", json!({ "type": "customer_cancelled", "code": "17" }))
        }
        State::Failed => ("failed", json!({ "type": "insufficient_funds", "code": "51" })),
        _ => ("succeeded", json!({ "type": "approved", "code": "00" })),
    };
    let (country_code, phone_number) = sale.phone.split_at(sale.phone.len().min(3));
    sale.with_echo(json!({
        "id": sale.id, "reference": sale.reference, "status": sale.said(status), "processor_response": response,
        "amount": number(sale.money, Major), "currency": sale.money.currency, "created_datetime": sale.shown(sale.created_at),
        method: { "type": "mobile_money", "mobile_money": { "country_code": country_code, "phone_number": phone_number } },
    }))
}

fn stored_charge(account: &Account, sale: &Sale) -> Value {
    let mut charge = charge(sale, "payment_method_details");
    charge["fees"] =
        json!([{ "type": "app", "amount": number(sale.fee(), Major) }, { "type": "vat", "amount": 0 }]);
    // Whether a partial refund sets the flag is not documented, so it does for every other sale.
    let least = if sale.number.is_multiple_of(2) { 1 } else { sale.money.minor };
    charge["refunded"] = (sale.refunded() >= least).into();
    charge["disputed"] = (!sale.disputes.is_empty()).into();
    if let Some(start) = account.start_of(sale).filter(|_| sale.state == State::Pending) {
        charge["next_action"] = start::next_action(start);
    }
    charge
}

fn refund(&(sale, refund): &(&Sale, &Refund)) -> Value {
    let status = match refund.state {
        RefundState::Pending => "pending",
        RefundState::Done => "succeeded",
        RefundState::Failed => "failed",
    };
    json!({
        "id": format!("rfd_{}", refund.number), "charge_id": sale.id, "status": status,
        "amount_refunded": number(sale.part(refund.minor), Major), "created_datetime": sale.shown(refund.at),
    })
}

fn chargeback(&(sale, dispute): &(&Sale, &Dispute)) -> Value {
    let status = match dispute.state {
        DisputeState::Open => "initiated",
        DisputeState::Won => "won",
        DisputeState::Lost => "lost",
        DisputeState::Conceded => "accepted",
    };
    json!({
        "id": dispute.number, "charge_id": sale.id, "status": status, "stage": "new",
        "amount": number(sale.part(dispute.minor), Major), "created_datetime": sale.shown(dispute.at),
    })
}

/// No webhook tells of a chargeback, or of a refund that has not ended.
fn events(_: &Account, sale: &Sale, step: Step, now: Timestamp) -> Vec<Value> {
    let (kind, data) = match sale.refund_of(step) {
        Some(ended) if ended.state != RefundState::Pending => ("refund.completed", refund(&(sale, ended))),
        _ if step.collects() || step.fails() => ("charge.completed", charge(sale, "payment_method")),
        _ => return Vec::new(),
    };
    vec![
        json!({ "webhook_id": format!("wbk_{}", now.millis()), "timestamp": now.millis(), "type": kind, "data": data }),
    ]
}

fn error(status: u16, kind: &str) -> Answer {
    Some((status, json!({ "status": "failed", "error": { "type": kind, "code": format!("10{status}") } })))
}

fn found(data: Option<Value>) -> Answer {
    match data {
        Some(data) => Some((200, object([("status", "success".into()), ("data", data)]))),
        None => error(404, "RESOURCE_NOT_FOUND"),
    }
}

fn list<T>(account: &Account, call: &Call<'_>, rows: &[T], row: impl Fn(&T) -> Value) -> Answer {
    let (page, size) =
        (call.cursor("page").unwrap_or(1), account.page_size.min(call.parsed("size").unwrap_or(10)));
    super::flutterwave::numbered_page(rows, page, size, row)
}

fn token(account: &Account, call: &Call<'_>) -> Answer {
    let is_right =
        |name, credential| call.form(name).is_some_and(|value| value == account.credential(credential));
    if call.form("grant_type")? != "client_credentials" {
        None
    } else if is_right("client_id", Credential::ApiUser) && is_right("client_secret", Credential::ApiKey) {
        Some((
            200,
            json!({ "access_token": account.tokens.issue(call, 600), "expires_in": 600, "token_type": "Bearer" }),
        ))
    } else {
        Some((401, json!({ "error": "invalid_client" })))
    }
}

/// The sale that the refund or chargeback `id` belongs to, and that id's number.
fn owner<'a>(account: &'a Account, id: &str) -> Option<(&'a Sale, u64)> {
    let number: u64 = id.trim_start_matches("rfd_").parse().ok()?;
    Some((account.numbered(number / NUMBERS_PER_SALE)?, number))
}

/// The answer to a call whose token is wrong.
fn denial(account: &Account, call: &Call<'_>) -> Answer {
    if account.tokens.accepts(call) { None } else { error(401, "UNAUTHORIZED") }
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    match call.path[..] {
        [.., "token"] => token(account, call),
        _ => denial(account, call).or_else(|| look_up(account, call)),
    }
}

fn look_up(account: &Account, call: &Call<'_>) -> Answer {
    let window = Window::between(call.parsed("from"), call.parsed("to").map(|to: Timestamp| to + SECOND));
    match call.path[..] {
        ["charges", id] => found(account.sale(id).map(|sale| stored_charge(account, sale))),
        ["charges"] => {
            let sales = account.found_in(window, call.query("reference"));
            list(account, call, &sales, |sale| stored_charge(account, sale))
        }
        ["refunds", id] => found(owner(account, id).and_then(|(sale, number)| {
            Some(refund(&(sale, sale.refunds.iter().find(|refund| refund.number == number)?)))
        })),
        ["refunds"] => list(account, call, &account.refunds_in(window, None), refund),
        ["chargebacks", id] => found(owner(account, id).and_then(|(sale, number)| {
            Some(chargeback(&(sale, sale.disputes.iter().find(|dispute| dispute.number == number)?)))
        })),
        ["chargebacks"] => list(account, call, &account.disputes_in(window, None), chargeback),
        _ => error(404, "RESOURCE_NOT_FOUND"),
    }
}
