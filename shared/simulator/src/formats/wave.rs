//! Wave.

use serde_json::{Value, json};
use sika_core::{
    Timestamp,
    money::Unit::Major,
    signature::Scheme,
    time::{MINUTE, Window},
};
use sika_providers::Credential;

use super::{Answer, Format, amount};
use crate::{Account, Sale, State, Step, account::Call};

pub(super) const FORMAT: Format = Format {
    provider: "wave",
    features: &[],
    currency: "XOF",
    sample_id: |number| format!("cos-{number:x}"),
    rate_limit: |_| None,
    events: |_, sale, step, now| events(sale, step, now),
    is_authorised: Account::has_bearer,
    answer,
};

fn session(sale: &Sale, now: Timestamp) -> Value {
    let expires_at = sale.created_at + MINUTE * 30;
    let (checkout_status, payment_status) = match sale.settled_at {
        Some(_) => ("complete", "succeeded"),
        None if now >= expires_at => ("expired", "cancelled"),
        None => ("open", "processing"),
    };
    let error = json!({ "code": "insufficient-funds", "message": "Not enough in the wallet" });
    json!({
        "id": sale.id, "amount": amount(sale.money, Major), "currency": sale.money.currency, "client_reference": sale.reference,
        "checkout_status": checkout_status, "payment_status": payment_status,
        "transaction_id": sale.settled_at.map(|_| format!("T{}", sale.number)),
        "last_payment_error": (sale.state == State::Failed).then_some(error),
        "when_created": sale.created_at.to_the_second(), "when_expires": expires_at.to_the_second(),
        "when_completed": sale.settled_at.map(Timestamp::to_the_second),
    })
}

fn events(sale: &Sale, step: Step, now: Timestamp) -> Vec<Value> {
    let kind = match step {
        Step::Approve => "checkout.session.completed",
        Step::Fail => "checkout.session.payment_failed",
        _ => return Vec::new(),
    };
    vec![json!({ "id": format!("EV_{:x}", now.millis()), "type": kind, "data": session(sale, now) })]
}

fn row(account: &Account, &(at, place, refund): &(Timestamp, usize, Option<usize>)) -> Value {
    let sale = &account.sales()[place];
    let (kind, number, money, fee) = match refund.map(|index| sale.refunds[index]) {
        Some(refund) => ("api_checkout_refund", refund.number, sale.part(-refund.minor), sale.part(0)),
        None => ("api_checkout", sale.number, sale.net(), sale.fee()),
    };
    json!({
        "transaction_id": format!("T{number}"), "transaction_type": kind, "timestamp": at.to_the_second(),
        "amount": amount(money, Major), "fee": amount(fee, Major), "currency": money.currency,
        "client_reference": sale.reference, "checkout_api_session_id": sale.id,
    })
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    if let Some(secret) = account.source.credential(Credential::ApiSigningSecret) {
        let offered = call.header("wave-signature");
        let signed_at =
            offered.trim_start_matches("t=").split(',').next().and_then(|t| t.parse().ok()).unwrap_or(0);
        let scheme = Scheme::timestamped("wave-signature", "{timestamp}{body}");
        if scheme.sign(std::slice::from_ref(secret), "", b"", Timestamp::from_seconds(signed_at))[0].1
            != offered
        {
            return Some((401, json!({ "error": { "code": "missing-signature" } })));
        }
    }
    match call.path[..] {
        ["v1", "checkout", "sessions", id] => Some(match account.sale(id) {
            Some(sale) => (200, session(sale, call.now)),
            None => (404, json!({ "code": "checkout-session-not-found" })),
        }),
        ["v1", "checkout", "sessions"] => {
            let number = call.query("transaction_id")?.trim_start_matches('T').parse().ok();
            let sale = number.and_then(|number| account.numbered(number));
            Some(sale.map_or((404, json!({ "code": "checkout-session-not-found" })), |sale| {
                (200, session(sale, call.now))
            }))
        }
        ["v1", "transactions"] => {
            let day = Window::day_of(call.parsed("date")?);
            let place_of = |at| account.movements.partition_point(|movement| movement.0 < at);
            let (first, end) = (call.parsed("after").unwrap_or(place_of(day.from)), place_of(day.to));
            let last = end.min(first + account.page_size);
            let items: Vec<Value> =
                account.movements.get(first..last)?.iter().map(|movement| row(account, movement)).collect();
            Some((
                200,
                json!({ "items": items, "page_info": { "end_cursor": last.to_string(), "has_next_page": last < end } }),
            ))
        }
        _ => None,
    }
}
