//! Stripe.

mod objects;
mod start;

use serde_json::{Value, json};
use sika_core::{
    Mode, Timestamp,
    time::{HOUR, Window},
};

use super::{Answer, Format, object};
use crate::{
    Account, Cause, DisputeState, Feature, Quirk, Refund, RefundState, Sale, Step, Style, call::Call,
    step::NUMBERS_PER_SALE,
};
use objects::{Charge, Version, has_session, intent_id};

pub(super) const FORMAT: Format = Format {
    provider: "stripe",
    source_name: "stripe",
    features: &[
        Feature::Signed,
        Feature::Lists,
        Feature::Retries,
        Feature::PartialCapture,
        Feature::Refunds,
        Feature::PartialRefunds,
        Feature::SlowRefunds,
        Feature::Disputes,
        Feature::LateWins,
        Feature::Fees,
    ],
    styles: &[Style::Hosted, Style::Subscription, Style::Free, Style::SlowDebit, Style::BareCharge],
    quirks: &[Quirk::OldEndpoint],
    dated: &[Cause::Collection, Cause::Refund],
    currencies: &["GHS", "USD", "XOF", "UGX"],
    sample_id: |number, style| match style {
        Style::Free => format!("cs_free{number:x}"),
        Style::BareCharge => format!("ch_bare{number:x}"),
        _ => format!("pi_{number:x}"),
    },
    number_in_alias: |id| id.strip_prefix("cs_").or(id.strip_prefix("in_"))?.parse().ok(),
    rate_limit: |_| Some((25, 1)),
    events,
    answer,
    start: start::answer,
    ..Format::BASE
};

fn events(account: &Account, sale: &Sale, step: Step, now: Timestamp) -> Vec<Value> {
    let version = if account.has(Quirk::OldEndpoint) { Version::BeforeBasil } else { Version::Current };
    // A try at a session makes its intent and ends in the same instant, and their events need different ids.
    let is_first_try = step == Step::Prompt && sale.terms.is_some();
    let stem = format!("{:x}{}", now.millis(), if is_first_try { "n" } else { "" });
    envelopes(account, announcements(account, sale, step, version), &stem, sale.shown(now))
}

/// An event for each type and object, with an id that begins with `stem`.
fn envelopes(account: &Account, announced: Vec<(&str, Value)>, stem: &str, at: Timestamp) -> Vec<Value> {
    let api_version = if account.has(Quirk::OldEndpoint) { "2024-06-20" } else { "2026-06-24.dahlia" };
    let event = |(place, (kind, data)): (usize, (&str, Value))| {
        let mut event = json!({
            "id": format!("evt_{stem}{place}"), "object": "event", "type": kind, "api_version": api_version,
            "created": at.seconds(), "livemode": account.source.mode == Mode::Live,
        });
        event["data"] = object([("object", data)]);
        event
    };
    announced.into_iter().enumerate().map(event).collect()
}

/// The type and the object of each event that tells of `step`.
fn announcements(account: &Account, sale: &Sale, step: Step, version: Version) -> Vec<(&'static str, Value)> {
    let intent = |kind| intent_id(sale).map(|_| (kind, objects::intent(account, sale)));
    let charge = |kind| Charge::latest(sale).map(|charge| (kind, charge.show(account, version)));
    let refund = |kind| sale.refund_of(step).map(|refund| (kind, objects::refund(sale, refund)));
    let session = |kind| has_session(sale).then(|| (kind, objects::session(account, sale)));
    let all = match step {
        Step::Prompt if has_session(sale) => vec![intent("payment_intent.created")],
        Step::Prompt => vec![intent("payment_intent.processing"), charge("charge.pending")],
        Step::Fail | Step::FailStranger => {
            vec![intent("payment_intent.payment_failed"), charge("charge.failed")]
        }
        Step::Approve => {
            vec![
                intent("payment_intent.succeeded"),
                charge("charge.succeeded"),
                session("checkout.session.completed"),
            ]
        }
        Step::Capture(_) if version == Version::BeforeBasil => vec![
            intent("payment_intent.succeeded"),
            charge("charge.captured"),
            charge("charge.refunded"),
            Some(("refund.created", objects::refund(sale, &release(sale)))),
        ],
        Step::Capture(_) => vec![intent("payment_intent.succeeded"), charge("charge.captured")],
        Step::Refund(_) | Step::BeginRefund(_) => vec![charge("charge.refunded"), refund("refund.created")],
        Step::FinishRefund(_) => vec![refund("refund.updated")],
        Step::RejectRefund(_) | Step::FailRefund => vec![refund("refund.failed")],
        _ => vec![sale.dispute_of(step).map(|dispute| {
            let is_open = dispute.state == DisputeState::Open;
            (
                if is_open { "charge.dispute.created" } else { "charge.dispute.closed" },
                objects::dispute(sale, dispute),
            )
        })],
    };
    all.into_iter().flatten().collect()
}

/// The refund as which an old API version shows the money that was not captured.
fn release(sale: &Sale) -> Refund {
    Refund {
        number: (sale.number + 1) * NUMBERS_PER_SALE - 1,
        minor: sale.money.minor - sale.collected,
        at: sale.settled_at.unwrap_or(sale.created_at),
        state: RefundState::Done,
        done_at: sale.settled_at,
        dispute: None,
    }
}

/// Whether the call asks for the link at `path` to be shown in full, in an object or in a list's objects.
fn expands(call: &Call<'_>, path: &str) -> bool {
    call.values("expand[]").any(|asked| asked.trim_start_matches("data.").starts_with(path))
}

fn expanded_charge(account: &Account, call: &Call<'_>, charge: Charge<'_>, fee_path: &str) -> Value {
    let mut shown = charge.show(account, Version::Current);
    // Stripe works out the fee of every fourth sale an hour after it is paid.
    let sale = charge.sale;
    if sale.number % 4 == 3 && sale.settled_at.is_some_and(|at| call.now < at + HOUR) {
        shown["balance_transaction"] = Value::Null;
    } else if charge.is_paid() && expands(call, fee_path) {
        shown["balance_transaction"] = objects::balance_transaction(charge.sale);
    }
    shown
}

fn expanded_intent(account: &Account, call: &Call<'_>, sale: &Sale) -> Value {
    let mut shown = objects::intent(account, sale);
    if let Some(charge) = Charge::latest(sale).filter(|_| expands(call, "latest_charge")) {
        shown["latest_charge"] = expanded_charge(account, call, charge, "latest_charge.balance_transaction");
    }
    shown
}

fn found(object: Option<Value>) -> Answer {
    Some(match object {
        Some(object) => (200, object),
        None => (404, json!({ "error": { "type": "invalid_request_error", "code": "resource_missing" } })),
    })
}

fn list<T>(
    account: &Account,
    call: &Call<'_>,
    rows: impl IntoIterator<Item = T>,
    id: impl Fn(&T) -> String,
    show: impl Fn(T) -> Value,
) -> Answer {
    let mut rows = rows.into_iter();
    if let Some(after) = call.cursor::<String>("starting_after") {
        rows.find(|row| id(row) == after)?;
    }
    let limit = call.parsed("limit").unwrap_or(10).min(account.page_size);
    let data = rows.by_ref().take(limit).map(show).collect();
    Some((
        200,
        object([("object", "list".into()), ("data", data), ("has_more", rows.next().is_some().into())]),
    ))
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    let bound = |name| call.parsed(name).map(Timestamp::from_seconds);
    let window = Window::between(bound("created[gte]"), bound("created[lt]"));
    let by_intent = |id: &str| account.sale(id).filter(|sale| intent_id(sale).is_some());
    let subscribed = |id: &str| {
        let sale = account.numbered(id.split_once('_')?.1.parse().ok()?);
        sale.filter(|sale| sale.style == Style::Subscription)
    };
    let only = |object: Option<Value>| list(account, call, object, |_| String::new(), |object| object);
    let of = match call.query("payment_intent").map(by_intent) {
        Some(None) => return only(None),
        of => of.flatten(),
    };
    match call.path[..] {
        ["v1", "payment_intents", id] => {
            found(by_intent(id).map(|sale| expanded_intent(account, call, sale)))
        }
        ["v1", "payment_intents"] => {
            let sales = account.created_in(window).filter(|sale| intent_id(sale).is_some());
            list(account, call, sales, |sale| sale.id.clone(), |sale| expanded_intent(account, call, sale))
        }
        ["v1", "charges"] => {
            let sales = of.map_or(account.sales(), std::slice::from_ref).iter().rev();
            let mut charges: Vec<Charge<'_>> =
                sales.flat_map(Charge::all).filter(|charge| window.contains(charge.created())).collect();
            charges.sort_by_key(|charge| std::cmp::Reverse(charge.created()));
            let show = |charge| expanded_charge(account, call, charge, "balance_transaction");
            list(account, call, charges, |charge| charge.id(), show)
        }
        ["v1", "refunds"] => {
            let rows = account.refunds_in(window, of);
            list(account, call, rows, |row| objects::refund_id(row.1), |row| objects::refund(row.0, row.1))
        }
        ["v1", "disputes"] => {
            let rows = account.disputes_in(window, of);
            list(account, call, rows, |row| objects::dispute_id(row.1), |row| objects::dispute(row.0, row.1))
        }
        ["v1", "checkout", "sessions", id] => found(match account.start_named(id) {
            Some(start) => Some(objects::started_session(account, start)),
            None => account
                .sale_behind(id)
                .filter(|sale| has_session(sale))
                .map(|sale| objects::session(account, sale)),
        }),
        ["v1", "checkout", "sessions"] if of.is_some() || call.query("subscription").is_some() => {
            let hosted = of.filter(|sale| sale.style == Style::Hosted);
            let sale = hosted.or_else(|| subscribed(call.query("subscription")?));
            only(sale.map(|sale| objects::session(account, sale)))
        }
        ["v1", "invoices", id] => found(subscribed(id).map(objects::invoice)),
        ["v1", "invoice_payments"] => {
            let sale = match call.query("invoice") {
                Some(invoice) => subscribed(invoice),
                None => by_intent(call.query("payment[payment_intent]")?),
            };
            only(sale.filter(|sale| sale.style == Style::Subscription).map(objects::invoice_payment))
        }
        _ => None,
    }
}
