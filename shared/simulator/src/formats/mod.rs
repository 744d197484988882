//! Each provider's webhooks and API answers. A provider is one module here, and one line in [`FORMATS`].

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

/// Every provider that can be simulated.
static FORMATS: [Format; 8] = [
    flutterwave::FORMAT,
    generic::FORMAT,
    hubtel::FORMAT,
    mtn_momo::FORMAT,
    paystack::FORMAT,
    stripe::FORMAT,
    wave::FORMAT,
    webrabbit::FORMAT,
];

/// How one provider behaves.
#[derive(Debug)]
pub struct Format {
    /// The value of `provider` in `sika.toml`.
    pub provider: &'static str,
    /// What it can do.
    pub features: &'static [Feature],
    /// The code of the currency that it is most often paid in.
    currency: &'static str,
    sample_id: fn(u64) -> String,
    /// The published limit: so many calls in so many seconds.
    pub(crate) rate_limit: fn(Mode) -> Option<(usize, u64)>,
    /// The bodies of the webhooks that tell of a step.
    events: fn(&Source, &Sale, Step, Timestamp) -> Vec<Value>,
    is_authorised: fn(&Account, &Call<'_>) -> bool,
    answer: fn(&Account, &Call<'_>) -> Answer,
}

/// Something that only some providers do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// The callback's URL names the payment.
    IdInPath,
}

impl Format {
    /// The format of the provider with this name.
    pub fn of(provider: &str) -> &'static Self {
        FORMATS.iter().find(|format| format.provider == provider).expect("every provider has a format")
    }

    /// Whether it has this feature.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    pub(crate) fn callbacks(
        &self,
        source: &Source,
        sale: &Sale,
        step: Step,
        now: Timestamp,
    ) -> Vec<Callback> {
        let callback = |body: &Value| Callback {
            body: bytes(body),
            path_id: self.has(Feature::IdInPath).then(|| sale.id.clone()),
            is_real: step != Step::Correct,
        };
        (self.events)(source, sale, step, now).iter().map(callback).collect()
    }

    pub(crate) fn respond(&self, account: &Account, call: &Call<'_>) -> Response {
        let answer = if (self.is_authorised)(account, call) {
            (self.answer)(account, call)
        } else {
            Some((401, json!({ "message": "Invalid key" })))
        };
        let (status, body) =
            answer.unwrap_or_else(|| (400, json!({ "message": "the simulator has no such call" })));
        Response { status, retry_after: None, body: bytes(&body) }
    }
}

/// An id of the form that `provider` uses, made from `number`.
pub fn sample_id(provider: &str, number: u64) -> String {
    (Format::of(provider).sample_id)(number % 1_000_000_000_000)
}

/// The currency that `source` is most likely to be paid in.
pub fn default_currency(source: &Source) -> Currency {
    let listed = setting(source, "currencies").and_then(|list| list[0].as_str()?.parse().ok());
    setting(source, "currency")
        .and_then(|code| code.as_str()?.parse().ok())
        .or(listed)
        .or_else(|| Format::of(source.kind.name).currency.parse().ok())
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
