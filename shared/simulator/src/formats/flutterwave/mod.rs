//! Flutterwave v3.

mod start;

use serde_json::{Value, json};
use sika_core::{
    Timestamp,
    money::{Currency, Unit::Major},
    time::{DAY, Window},
};

use super::{Answer, Format, amount, number, object, page_of};
use crate::{
    Account, Dispute, DisputeState, Feature, Quirk, Reason, Refund, RefundState, Sale, State, Step,
    call::Call, step::NUMBERS_PER_SALE,
};

pub(super) const FORMAT: Format = Format {
    provider: "flutterwave",
    source_name: "flutterwave",
    source_settings: || json!({ "currencies": ["GHS"] }),
    features: &[
        Feature::Lists,
        Feature::LateSuccess,
        Feature::Fees,
        Feature::Refunds,
        Feature::PartialRefunds,
        Feature::SlowRefunds,
        Feature::Disputes,
    ],
    quirks: &[Quirk::FormBodies],
    currencies: &["GHS", "NGN", "KES", "XAF"],
    sample_id: |number, _| number.to_string(),
    events,
    answer,
    start: start::answer,
    ..Format::BASE
};

fn id(sale: &Sale) -> Value {
    sale.id.parse::<u64>().map_or(sale.id.as_str().into(), Value::from)
}

fn flw_ref(sale: &Sale) -> String {
    format!("FLW-{}", sale.number)
}

fn status(sale: &Sale) -> (&'static str, &'static str) {
    let (status, response) = match sale.state {
        State::Pending => ("pending", "Transaction in progress"),
        State::Failed if sale.reason() == Some(Reason::NoMoney) => ("failed", "Insufficient Funds"),
        State::Failed => ("failed", "Declined"),
        _ => ("successful", "Approved"),
    };
    (sale.said(status), response)
}

fn transaction(sale: &Sale) -> Value {
    let (status, response) = status(sale);
    // A fifteenth of what is kept is tax, which `app_fee` leaves out.
    let app_fee = sale.part(sale.fee().minor - sale.fee().minor / 15);
    sale.with_echo(json!({
        "id": id(sale), "tx_ref": sale.reference, "status": status, "processor_response": response,
        "flw_ref": if sale.state == State::Pending { "N/A".into() } else { flw_ref(sale) },
        "amount": number(sale.money, Major), "app_fee": number(app_fee, Major), "currency": sale.money.currency,
        "charged_amount": number(sale.money, Major), "amount_settled": sale.settled_at.map(|_| number(sale.net(), Major)),
        "created_at": sale.shown(sale.created_at), "customer": { "phone_number": sale.phone },
    }))
}

fn form(sale: &Sale) -> Value {
    let fields = [
        ("id", sale.id.clone()),
        ("txRef", sale.reference.clone().unwrap_or_default()),
        ("flwRef", flw_ref(sale)),
        ("amount", amount(sale.money, Major)),
        ("currency", sale.money.currency.to_string()),
        ("status", status(sale).0.into()),
        ("event.type", "MOBILEMONEYGH_TRANSACTION".into()),
    ];
    let encoded = fields.map(|(name, value)| {
        format!(
            "{name}={}",
            percent_encoding::utf8_percent_encode(&value, percent_encoding::NON_ALPHANUMERIC)
        )
    });
    encoded.join("&").into()
}

/// Many refunds stay at plain `completed`, which they get once the money has left the balance.
fn refund_status(refund: &Refund) -> &'static str {
    match refund.state {
        RefundState::Pending => "processing",
        RefundState::Done if (refund.number / NUMBERS_PER_SALE).is_multiple_of(2) => "completed",
        RefundState::Done => "completed-momo",
        RefundState::Failed => "failed",
    }
}

fn flat_refund(sale: &Sale, refund: &Refund) -> Value {
    json!({
        "id": refund.number, "TransactionId": id(sale), "AmountRefunded": number(sale.part(refund.minor), Major),
        "FlwRef": flw_ref(sale), "status": refund_status(refund),
    })
}

fn refund_row(&(sale, refund): &(&Sale, &Refund)) -> Value {
    let id_name = if sale.number % 2 == 0 { "tx_id" } else { "transaction_id" };
    json!({
        "id": refund.number, id_name: id(sale), "amount_refunded": number(sale.part(refund.minor), Major),
        "flw_ref": flw_ref(sale), "status": refund_status(refund), "created_at": sale.shown(refund.at),
    })
}

fn chargeback_status(dispute: &Dispute) -> &'static str {
    match dispute.state {
        DisputeState::Open => "initiated",
        DisputeState::Won => "won",
        DisputeState::Lost => "lost",
        DisputeState::Conceded => "accepted",
    }
}

fn chargeback_row(&(sale, dispute): &(&Sale, &Dispute)) -> Value {
    json!({
        "id": dispute.number, "amount": number(sale.part(dispute.minor), Major), "flw_ref": flw_ref(sale),
        "status": chargeback_status(dispute), "stage": "new", "transaction_id": id(sale), "tx_ref": sale.reference,
        "created_at": sale.shown(dispute.at),
    })
}

fn events(account: &Account, sale: &Sale, step: Step, _: Timestamp) -> Vec<Value> {
    if step.collects() || step.fails() {
        if account.has(Quirk::FormBodies) {
            return vec![form(sale)];
        }
        return vec![json!({ "event": "charge.completed", "data": transaction(sale) })];
    }
    if let Some(dispute) = sale.dispute_of(step) {
        // No webhook tells of a win.
        if dispute.state == DisputeState::Won {
            return Vec::new();
        }
        let status = chargeback_status(dispute);
        return vec![json!({ "event": format!("chargeback.{status}"), "data": {
            "id": dispute.number, "flw_ref": flw_ref(sale), "amount": number(sale.part(dispute.minor), Major),
            "status": status, "stage": "new",
        }})];
    }
    sale.refund_of(step).map(|refund| flat_refund(sale, refund)).into_iter().collect()
}

fn found(data: Option<Value>) -> Answer {
    Some(match data {
        Some(data) => (200, object([("status", "success".into()), ("data", data)])),
        None => (
            400,
            json!({ "status": "error", "message": "No transaction was found for this id", "data": null }),
        ),
    })
}

fn list<T>(account: &Account, call: &Call<'_>, rows: &[T], row: impl Fn(&T) -> Value) -> Answer {
    numbered_page(rows, call.cursor("page").unwrap_or(1), account.page_size.min(10), row)
}

/// A page of a list, as both versions of the API wrap it.
pub(super) fn numbered_page<T>(rows: &[T], page: usize, size: usize, row: impl Fn(&T) -> Value) -> Answer {
    let info = json!({ "total": rows.len(), "current_page": page, "total_pages": rows.len().div_ceil(size) });
    let data = page_of(rows, page, size).iter().map(row).collect();
    Some((
        200,
        object([("status", "success".into()), ("meta", object([("page_info", info)])), ("data", data)]),
    ))
}

fn answer(account: &Account, call: &Call<'_>) -> Answer {
    // The bounds are whole days, and both are included.
    let day = |name| call.parsed(name).map(Timestamp::start_of_day);
    let window = Window::between(day("from"), day("to").map(|to| to + DAY));
    let currency: Option<Currency> = call.parsed("currency");
    let of = match call.query("flw_ref") {
        None => None,
        Some(text) => {
            match text.strip_prefix("FLW-").and_then(|digits| account.numbered(digits.parse().ok()?)) {
                None => return list(account, call, &[], chargeback_row),
                sale => sale,
            }
        }
    };
    match call.path[..] {
        ["v3", "transactions", id, "verify"] => found(account.sale(id).map(transaction)),
        ["v3", "transactions"] => {
            let currency = currency.or("NGN".parse().ok())?;
            let mut sales = account.found_in(window, call.query("tx_ref"));
            sales.retain(|sale| sale.money.currency == currency);
            list(account, call, &sales, |sale| transaction(sale))
        }
        ["v3", "refunds", id] => {
            let number: u64 = id.parse().ok()?;
            found(account.numbered(number / NUMBERS_PER_SALE).and_then(|sale| {
                Some(flat_refund(sale, sale.refunds.iter().find(|refund| refund.number == number)?))
            }))
        }
        ["v3", "refunds"] => {
            let mut rows = account.refunds_in(window, of);
            rows.retain(|(sale, _)| currency.is_none_or(|currency| currency == sale.money.currency));
            list(account, call, &rows, refund_row)
        }
        ["v3", "chargebacks"] => list(account, call, &account.disputes_in(window, of), chargeback_row),
        _ => None,
    }
}
