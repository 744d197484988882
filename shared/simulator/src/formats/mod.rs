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
    config::Source,
    money::{Currency, Money, Unit},
    providers::ProviderKind as P,
    wire::Response,
};

use crate::{Account, Callback, Sale, Step, account::Call};

pub(crate) fn callbacks(source: &Source, sale: &Sale, step: Step, now: Timestamp) -> Vec<Callback> {
    let bodies = match source.config.provider {
        P::Webrabbit => webrabbit::events(source, sale, step, now),
        P::MtnMomo => mtn_momo::events(sale, step),
        P::Wave => wave::events(sale, step, now),
        P::Paystack => paystack::events(source, sale, step),
        P::Stripe => stripe::events(source, sale, step, now),
        P::Hubtel => hubtel::events(sale, step),
        P::Flutterwave => flutterwave::events(sale, step),
        P::Generic => generic::events(source, sale, step),
    };
    let callback = |body: &Value| Callback {
        body: bytes(body),
        path_id: (source.config.provider == P::MtnMomo).then(|| sale.id.clone()),
        is_real: step != Step::Correct,
    };
    bodies.iter().map(callback).collect()
}

pub(crate) fn answer(account: &Account, call: &Call<'_>) -> Response {
    let answer = match account.source.config.provider {
        P::MtnMomo => mtn_momo::answer(account, call),
        P::Hubtel if account.has_basic(call) => hubtel::answer(account, call),
        _ if !account.has_bearer(call) => Some((401, json!({ "message": "Invalid key" }))),
        P::Webrabbit => webrabbit::answer(account, call),
        P::Wave => wave::answer(account, call),
        P::Paystack => paystack::answer(account, call),
        P::Stripe => stripe::answer(account, call),
        P::Flutterwave => flutterwave::answer(account, call),
        P::Hubtel | P::Generic => None,
    };
    let (status, body) =
        answer.unwrap_or_else(|| (400, json!({ "message": "the simulator has no such call" })));
    Response { status, retry_after: None, body: bytes(&body) }
}

/// The published limit: so many calls in so many seconds.
pub(crate) fn rate_limit(source: &Source) -> Option<(usize, u64)> {
    match source.config.provider {
        P::Webrabbit => Some((60, 10)),
        P::MtnMomo => Some((10, 1)),
        P::Paystack => Some((if source.mode == Mode::Live { 600 } else { 100 }, 60)),
        P::Stripe => Some((25, 1)),
        _ => None,
    }
}

/// An id of the form that `provider` uses, made from `number`.
pub fn sample_id(provider: P, number: u64) -> String {
    let number = number % 1_000_000_000_000;
    match provider {
        P::Webrabbit => format!("{number:012}"),
        P::MtnMomo => format!("5e1ca000-0000-4000-a000-{number:012}"),
        P::Wave => format!("cos-{number:x}"),
        P::Stripe => format!("pi_{number:x}"),
        P::Flutterwave => number.to_string(),
        P::Paystack | P::Hubtel | P::Generic => format!("pay-{number}"),
    }
}

/// The currency that `source` is most likely to be paid in.
pub fn default_currency(source: &Source) -> Currency {
    let listed = source.config.currencies.as_ref().and_then(|currencies| currencies.first().copied());
    let wave = "XOF".parse().ok().filter(|_| source.config.provider == P::Wave);
    source.config.currency.or(listed).or(wave).unwrap_or(Currency::GHS)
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
