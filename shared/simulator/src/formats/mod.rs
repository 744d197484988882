//! Each provider's webhooks and API answers.

mod flutterwave;
mod generic;
mod hubtel;
mod mtn_momo;
mod paystack;
mod stripe;
mod wave;
mod webrabbit;

use serde_json::{Value, json};
use sika_core::{
    Mode, Timestamp,
    money::{Currency, Money, Unit},
    wire::Response,
};
use sika_providers::Source;

use crate::{Account, Callback, Sale, Step, account::Call};

pub(crate) fn callbacks(source: &Source, sale: &Sale, step: Step, now: Timestamp) -> Vec<Callback> {
    let bodies = match source.kind.name {
        "webrabbit" => webrabbit::events(source, sale, step, now),
        "mtn-momo" => mtn_momo::events(sale, step),
        "wave" => wave::events(sale, step, now),
        "paystack" => paystack::events(source, sale, step),
        "stripe" => stripe::events(source, sale, step, now),
        "hubtel" => hubtel::events(sale, step),
        "flutterwave" => flutterwave::events(sale, step),
        _ => generic::events(source, sale, step),
    };
    let callback = |body: &Value| Callback {
        body: bytes(body),
        path_id: (source.kind.name == "mtn-momo").then(|| sale.id.clone()),
        is_real: step != Step::Correct,
    };
    bodies.iter().map(callback).collect()
}

pub(crate) fn answer(account: &Account, call: &Call<'_>) -> Response {
    let answer = match account.source.kind.name {
        "mtn-momo" => mtn_momo::answer(account, call),
        "hubtel" if account.has_basic(call) => hubtel::answer(account, call),
        _ if !account.has_bearer(call) => Some((401, json!({ "message": "Invalid key" }))),
        "webrabbit" => webrabbit::answer(account, call),
        "wave" => wave::answer(account, call),
        "paystack" => paystack::answer(account, call),
        "stripe" => stripe::answer(account, call),
        "flutterwave" => flutterwave::answer(account, call),
        _ => None,
    };
    let (status, body) =
        answer.unwrap_or_else(|| (400, json!({ "message": "the simulator has no such call" })));
    Response { status, retry_after: None, body: bytes(&body) }
}

/// The published limit: so many calls in so many seconds.
pub(crate) fn rate_limit(source: &Source) -> Option<(usize, u64)> {
    match source.kind.name {
        "webrabbit" => Some((60, 10)),
        "mtn-momo" => Some((10, 1)),
        "paystack" => Some((if source.mode == Mode::Live { 600 } else { 100 }, 60)),
        "stripe" => Some((25, 1)),
        _ => None,
    }
}

/// An id of the form that `provider` uses, made from `number`.
pub fn sample_id(provider: &str, number: u64) -> String {
    let number = number % 1_000_000_000_000;
    match provider {
        "webrabbit" => format!("{number:012}"),
        "mtn-momo" => format!("5e1ca000-0000-4000-a000-{number:012}"),
        "wave" => format!("cos-{number:x}"),
        "stripe" => format!("pi_{number:x}"),
        "flutterwave" => number.to_string(),
        _ => format!("pay-{number}"),
    }
}

/// The currency that `source` is most likely to be paid in.
pub fn default_currency(source: &Source) -> Currency {
    let listed = setting(source, "currencies").and_then(|list| list[0].as_str()?.parse().ok());
    let wave = "XOF".parse().ok().filter(|_| source.kind.name == "wave");
    setting(source, "currency")
        .and_then(|code| code.as_str()?.parse().ok())
        .or(listed)
        .or(wave)
        .unwrap_or(Currency::GHS)
}

/// One of the settings that only this source's provider has.
fn setting<'a>(source: &'a Source, name: &str) -> Option<&'a Value> {
    source.config.own.get(name)
}

/// A status and a body; `None` for a call that the provider does not have.
type Answer = Option<(u16, Value)>;

fn amount(money: Money, unit: Unit) -> String {
    match unit {
        Unit::Major => money.currency.format(money.minor),
        Unit::Minor => money.minor.to_string(),
        Unit::Hundredths => {
            (i128::from(money.minor) * 100 / 10_i128.pow(money.currency.decimals())).to_string()
        }
    }
}

/// An amount as a JSON number. `Value` would hold it as a float, so it travels as marked text until [`bytes`].
fn number(money: Money, unit: Unit) -> String {
    format!("\u{1}{}\u{1}", amount(money, unit))
}

fn bytes(body: &Value) -> Vec<u8> {
    body.to_string().replace("\"\\u0001", "").replace("\\u0001\"", "").into_bytes()
}

impl Sale {
    fn part(&self, minor: i64) -> Money {
        Money { minor, ..self.money }
    }

    fn fee(&self) -> Money {
        self.part(self.money.minor / 50)
    }

    fn net(&self) -> Money {
        self.part(self.money.minor - self.fee().minor)
    }
}
