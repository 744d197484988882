//! Wave.

mod start;

use std::time::Duration;

use serde_json::{Value, json};
use sika_core::{Timestamp, money::Unit::Major, signature::Scheme, time::Window};
use sika_providers::Credential;

use super::{Answer, Format, amount, object};
use crate::{Account, Cause, Feature, Quirk, Reason, Refund, Sale, State, Step, Style, call::Call};

const SESSION_LIFE: Duration = Duration::from_mins(30);

pub(super) const FORMAT: Format = Format {
    provider: "wave",
    source_name: "wave",
    gives_phone: |_| false,
    features: &[
        Feature::Signed,
        Feature::Lists,
        Feature::Retries,
        Feature::Expiry,
        Feature::Refunds,
        Feature::PartialRefunds,
        Feature::RefundsOnlyListed,
        Feature::Fees,
        Feature::WholeRefundsReturnFee,
    ],
    styles: &[Style::Direct, Style::AnnouncedTwice],
    quirks: &[Quirk::UntypedRows, Quirk::ReversalRows],
    dated: &[Cause::Collection, Cause::Refund],
    currencies: &["XOF"],
    sample_id: |number, style| match style {
        Style::Direct => format!("T_{number:X}"),
        _ => format!("cos-{number:x}"),
    },
    number_in_alias: |id| id.strip_prefix('T')?.parse().ok(),
    events,
    answer,
    start: start::answer,
    ..Format::BASE
};

/// The id of the movement in the wallet. A checkout has it as well as its own.
fn wallet_id(sale: &Sale) -> String {
    if sale.style == Style::Direct { sale.id.clone() } else { format!("T{}", sale.number) }
}

fn session(account: &Account, sale: &Sale, now: Timestamp) -> Value {
    let start = account.start_of(sale);
    let expires_at = sale.created_at + SESSION_LIFE;
    let (checkout_status, payment_status) = match sale.settled_at {
        Some(_) => ("complete", "succeeded"),
        None if now >= expires_at || start.is_some_and(|start| start.is_closed) => ("expired", "cancelled"),
        None => ("open", "processing"),
    };
    let error = (sale.state == State::Failed).then(|| match sale.reason() {
        None | Some(Reason::NoMoney) => {
            json!({ "code": "insufficient-funds", "message": "Not enough in the wallet" })
        }
        Some(_) => json!({ "code": "payment-failure", "message": "The payer did not approve it" }),
    });
    let mut session = json!({
        "id": sale.id, "amount": amount(sale.money, Major), "currency": sale.money.currency, "client_reference": sale.reference,
        "checkout_status": sale.said(checkout_status), "payment_status": sale.said(payment_status),
        "transaction_id": sale.settled_at.map(|_| wallet_id(sale)), "last_payment_error": error,
        "when_created": sale.created_at.to_the_second(), "when_expires": expires_at.to_the_second(),
        "when_completed": sale.shown_settled_at().map(Timestamp::to_the_second),
    });
    if let Some(start) = start {
        session["wave_launch_url"] = json!(start.page);
    }
    sale.with_echo(session)
}

/// Its amount is after the fee.
fn direct_payment(sale: &Sale, now: Timestamp) -> Value {
    json!({
        "id": wallet_id(sale), "amount": amount(sale.net(), Major), "fee": amount(sale.fee(), Major),
        "currency": sale.money.currency, "sender_mobile": format!("+{}", sale.phone), "custom_fields": {},
        "when_created": sale.shown(now).to_the_second(),
    })
}

fn events(account: &Account, sale: &Sale, step: Step, now: Timestamp) -> Vec<Value> {
    let mut events = Vec::new();
    if step.collects() && matches!(sale.style, Style::Direct | Style::AnnouncedTwice) {
        let id = format!("AE_{:x}", now.millis());
        events.push(
            json!({ "id": id, "type": "merchant.payment_received", "data": direct_payment(sale, now) }),
        );
    }
    if (step.collects() || step.fails()) && sale.style != Style::Direct {
        let kind =
            if step.collects() { "checkout.session.completed" } else { "checkout.session.payment_failed" };
        events.push(
            json!({ "id": format!("EV_{:x}", now.millis()), "type": kind, "data": session(account, sale, now) }),
        );
    }
    events
}

fn row(account: &Account, &(at, place, refund): &(Timestamp, usize, Option<Refund>)) -> Value {
    let sale = &account.sales()[place];
    let is_direct = sale.style == Style::Direct;
    let is_reversal = refund.is_some_and(|refund| refund.minor == sale.collected)
        && (is_direct || account.has(Quirk::ReversalRows));
    let (id, money, fee) = match refund {
        None => (wallet_id(sale), sale.net(), sale.fee()),
        Some(_) if is_reversal => (wallet_id(sale), sale.part(-sale.net().minor), sale.fee()),
        // A whole refund hands the fee back.
        Some(refund) if refund.minor == sale.collected => {
            (format!("T{}", refund.number), sale.part(-sale.net().minor), sale.part(-sale.fee().minor))
        }
        Some(refund) => (format!("T{}", refund.number), sale.part(-refund.minor), sale.part(0)),
    };
    let mut row = json!({
        "transaction_id": id, "timestamp": sale.shown(at).to_the_second(),
        "amount": amount(money, Major), "fee": amount(fee, Major), "currency": money.currency,
        "counterparty_mobile": format!("+{}", sale.phone),
    });
    if !account.has(Quirk::UntypedRows) {
        let kind = match (sale.style, refund) {
            (Style::Plain, None) => "api_checkout",
            (Style::Plain, Some(_)) => "api_checkout_refund",
            (_, None) => "merchant_payment",
            (_, Some(_)) => "merchant_payment_refund",
        };
        row["transaction_type"] = sale.said(kind).into();
    }
    if is_reversal {
        row["is_reversal"] = true.into();
    } else if !is_direct {
        row["client_reference"] = json!(sale.reference);
        row["checkout_api_session_id"] = json!(sale.id);
    }
    row
}

/// Whether it was paid to a cashier's sub-account, whose rows the list leaves out unless it is asked for them.
fn is_to_cashier(sale: &Sale) -> bool {
    sale.style == Style::Direct && sale.number.is_multiple_of(3)
}

fn is_signed(account: &Account, call: &Call<'_>) -> bool {
    let Some(secret) = account.source.credential(Credential::ApiSigningSecret) else { return true };
    let offered = call.header("wave-signature");
    let signed_at =
        offered.trim_start_matches("t=").split(',').next().and_then(|t| t.parse().ok()).unwrap_or(0);
    let scheme = Scheme::timestamped("wave-signature", "{timestamp}{body}");
    let body = call.request.body.as_deref().unwrap_or_default();
    // Lookups are spared this check, so that a test can give Sika a wrong clock and still have them answered.
    let is_timely =
        !call.is_post() || (call.now.seconds() - 300..=call.now.seconds() + 30).contains(&signed_at);
    is_timely
        && scheme.sign(std::slice::from_ref(secret), "", body, Timestamp::from_seconds(signed_at))[0].1
            == offered
}

/// The answer to a call whose signature is wrong.
fn denial(account: &Account, call: &Call<'_>) -> Answer {
    (!is_signed(account, call)).then(|| (401, json!({ "error": { "code": "missing-signature" } })))
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    denial(account, call).or_else(|| look_up(account, call))
}

fn look_up(account: &Account, call: &Call<'_>) -> Answer {
    let found = |sale: Option<&Sale>| {
        Some(match sale.filter(|sale| sale.style != Style::Direct) {
            Some(sale) => (200, session(account, sale, call.now)),
            None => (404, json!({ "code": "checkout-session-not-found" })),
        })
    };
    match call.path[..] {
        ["v1", "checkout", "sessions", "search"] => {
            let sales = account.with_reference(call.query("client_reference")?);
            Some((200, object([("result", sales.map(|sale| session(account, sale, call.now)).collect())])))
        }
        ["v1", "checkout", "sessions", id] => found(account.sale(id)),
        ["v1", "checkout", "sessions"] => {
            let number = (FORMAT.number_in_alias)(call.query("transaction_id")?);
            found(number.and_then(|number| account.numbered(number)))
        }
        ["v1", "transactions"] => {
            let day = Window::day_of(call.parsed("date")?);
            let place_of = |at| account.movements.partition_point(|movement| movement.0 < at);
            let (first, end) = (call.cursor("after").unwrap_or(place_of(day.from)), place_of(day.to));
            let last = end.min(first + account.page_size);
            let has_subaccounts = call.query("include_subaccounts") == Some("true");
            let movements = account.movements.get(first..last)?.iter();
            let shown =
                movements.filter(|movement| has_subaccounts || !is_to_cashier(&account.sales()[movement.1]));
            let items = shown.map(|movement| row(account, movement)).collect();
            let page_info = json!({ "end_cursor": last.to_string(), "has_next_page": last < end });
            Some((200, object([("items", items), ("page_info", page_info)])))
        }
        _ => None,
    }
}
