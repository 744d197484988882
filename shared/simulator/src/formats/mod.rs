//! Each provider's webhooks and API answers, in a module of the same name as the provider's own.

use std::time::Duration;

use serde_json::{Value, json};
use sika_core::{
    Mode, Timestamp,
    money::{Currency, Money, Unit},
    wire::Response,
};
use sika_providers::Source;

use crate::{Account, Callback, Cause, Feature, Oddity, Quirk, Sale, State, Step, Style, call::Call};

macro_rules! declare {
    ($($module:ident,)*) => {
        $(mod $module;)*

        static FORMATS: &[Format] = &[$($module::FORMAT),*];
    };
}

sika_providers::with_providers!(declare);

/// How one provider behaves.
#[derive(Debug)]
pub struct Format {
    /// The value of `provider` in `sika.toml`.
    pub provider: &'static str,
    /// The name of its source in the simulation.
    pub source_name: &'static str,
    /// That source's own settings, in live mode.
    pub source_settings: fn() -> Value,
    /// How it behaves for a source that has this setting with this value.
    pub variant: Option<(&'static str, &'static str, &'static Self)>,
    /// What it can do.
    pub features: &'static [Feature],
    /// Whether its usual sale gives a source the payer's number, in a way that Sika can trust.
    pub gives_phone: fn(&Source) -> bool,
    /// The ways in which it takes a sale, besides its usual one.
    pub styles: &'static [Style],
    /// How its accounts can differ.
    pub quirks: &'static [Quirk],
    /// The causes whose true time it gives whenever it tells of them.
    pub dated: &'static [Cause],
    /// How long after a sale its money can go back, if no list would show that.
    pub unlisted_returns_within: Option<Duration>,
    /// How long after a sale it stops answering about it.
    pub forgets_after: Option<Duration>,
    /// The codes of currencies that it takes, the most usual first.
    pub currencies: &'static [&'static str],
    /// The id of a sale, made from a number of up to twelve digits.
    sample_id: fn(u64, Style) -> String,
    /// The number of the sale that an id stands for, if that is not the sale's own id.
    pub(crate) number_in_alias: fn(&str) -> Option<u64>,
    /// The published limit: so many calls in so many seconds.
    pub(crate) rate_limit: fn(Mode) -> Option<(usize, u64)>,
    /// The bodies of the webhooks that tell of a step which has just happened. A string is sent as it is.
    events: fn(&Account, &Sale, Step, Timestamp) -> Vec<Value>,
    is_authorised: fn(&Account, &Call<'_>) -> bool,
    /// Answers a call that changes no payment.
    answer: fn(&Account, &Call<'_>) -> Answer,
    /// Whether the one of those at this path is a POST.
    is_posted: fn(&[&str]) -> bool,
    /// Answers a POST that starts a payment, or closes its page.
    start: fn(&mut Account, &Call<'_>) -> Answer,
}

impl Format {
    /// A provider that does nothing. Each format says how its own differs.
    const BASE: Self = Self {
        provider: "",
        source_name: "",
        source_settings: || json!({}),
        variant: None,
        features: &[],
        gives_phone: |_| true,
        styles: &[],
        quirks: &[],
        dated: &[],
        unlisted_returns_within: None,
        forgets_after: None,
        currencies: &["GHS"],
        sample_id: |number, _| format!("pay-{number}"),
        number_in_alias: |_| None,
        rate_limit: |_| None,
        events: |_, _, _, _| Vec::new(),
        is_authorised: Account::has_bearer,
        answer: |_, _| None,
        is_posted: |_| false,
        start: |_, _| None,
    };

    /// Every format, variants included.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        FORMATS
            .iter()
            .flat_map(|format| [Some(format), format.variant.map(|(.., variant)| variant)])
            .flatten()
    }

    /// The format of the provider with this name.
    pub fn named(provider: &str) -> &'static Self {
        FORMATS.iter().find(|format| format.provider == provider).expect("every provider has a format")
    }

    /// The format that stands behind `source`.
    pub fn of(source: &Source) -> &'static Self {
        let usual = Self::named(source.kind.name);
        match usual.variant {
            Some((name, value, variant)) if setting(source, name).is_some_and(|set| set == value) => variant,
            _ => usual,
        }
    }

    /// Whether it has this feature.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// Whether a payer can pay exactly `money` through it.
    pub fn can_move(&self, money: Money) -> bool {
        money.is_whole() || !self.has(Feature::WholeUnits)
    }

    /// The fee that it now reports for `sale`, if it reports any. A refund or a dispute leaves the fee as it was.
    /// A reversal or a correction makes it 0.
    pub fn fee_of(&self, sale: &Sale) -> Option<Money> {
        if !self.has(Feature::Fees) || sale.settled_at.is_none() {
            return None;
        }
        let is_taken_back =
            matches!(sale.state, State::Reversed | State::Corrected) && sale.disputes.is_empty();
        Some(if is_taken_back { sale.part(0) } else { sale.fee() })
    }

    /// What it has kept of that fee.
    pub fn fee_kept(&self, sale: &Sale) -> Option<Money> {
        let is_refunded_whole = sale.refunds.iter().any(|refund| refund.minor == sale.collected);
        let is_handed_back = self.has(Feature::WholeRefundsReturnFee) && is_refunded_whole;
        self.fee_of(sale).map(|fee| if is_handed_back { sale.part(0) } else { fee })
    }

    /// An id of the form that it gives to a sale of this style, made from `number`.
    pub fn id(&self, number: u64, style: Style) -> String {
        (self.sample_id)(number % 1_000_000_000_000, style)
    }

    pub(crate) fn callbacks(
        &self,
        account: &Account,
        sale: &Sale,
        step: Step,
        now: Timestamp,
    ) -> Vec<Callback> {
        // Where only paid sales exist, the request's own URL hears of the prompt, and not of the sale.
        let is_for_request = !step.follows_collection() && !self.has(Feature::OnlyPaid);
        let terms = sale.terms.as_ref().filter(|_| is_for_request);
        let callback = |body: &Value| Callback {
            url: terms.and_then(|terms| terms.callback_url()),
            body: bytes(body),
            path_id: self.has(Feature::IdInPath).then(|| sale.id.clone()),
            is_real: step != Step::Correct,
        };
        (self.events)(account, sale, step, now).iter().map(callback).collect()
    }

    /// Carries out a call that starts a payment or closes its page. `None` for any other call.
    pub(crate) fn change(&self, account: &mut Account, call: &Call<'_>) -> Option<Response> {
        if call.is_post() && (self.is_authorised)(account, call) {
            (self.start)(account, call).map(response)
        } else {
            None
        }
    }

    pub(crate) fn respond(&self, account: &Account, call: &Call<'_>) -> Response {
        let answer = if !(self.is_authorised)(account, call) {
            Some((401, json!({ "message": "Invalid key" })))
        } else if call.is_post() == (self.is_posted)(&call.path) {
            (self.answer)(account, call)
        } else {
            None
        };
        response(answer.unwrap_or_else(|| (400, json!({ "message": "the simulator has no such call" }))))
    }
}

/// An id of the form that `source` has, made from `number`.
pub fn sample_id(source: &Source, number: u64) -> String {
    Format::of(source).id(number, Style::Plain)
}

/// The body with which a shop registers its sale `id` of `money`.
pub fn registration(source: &Source, id: &str, money: Money) -> Value {
    let mut body = json!({ "source": source.name, "transaction_id": id, "amount_minor": money.minor, "currency": money.currency });
    if Format::of(source).has(Feature::LookupTokens) {
        body["lookup_token"] = lookup_token(id).into();
    }
    body
}

/// The token that a provider gave the shop for its sale `id`.
fn lookup_token(id: &str) -> String {
    format!("token-of-{id}")
}

/// The currency that `source` is most likely to be paid in.
pub fn default_currency(source: &Source) -> Currency {
    let listed = setting(source, "currencies").and_then(|list| list[0].as_str()?.parse().ok());
    setting(source, "currency")
        .and_then(|code| code.as_str()?.parse().ok())
        .or(listed)
        .or_else(|| Format::of(source).currencies.first()?.parse().ok())
        .unwrap_or(Currency::GHS)
}

/// One of the settings that only this source's provider has.
fn setting<'a>(source: &'a Source, name: &str) -> Option<&'a Value> {
    source.config.own.get(name)
}

/// A setting that may be written as a number or as text.
fn number_setting(account: &Account, name: &str) -> Option<String> {
    setting(&account.source, name).map(|value| value.to_string().replace(['"', ' '], ""))
}

/// A status and a body.
pub(crate) type Reply = (u16, Value);

/// `None` for a call that the provider does not have.
type Answer = Option<Reply>;

/// The answer to a call that was carried out, or refused.
fn either(result: Result<Reply, Reply>) -> Answer {
    Some(result.unwrap_or_else(|refusal| refusal))
}

fn response((status, body): Reply) -> Response {
    Response { status, retry_after: None, body: bytes(&body) }
}

/// An object with these members. Unlike `json!`, it does not copy them, which matters for a page of rows.
fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    Value::Object(members.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}

/// The rows on the page with this number, which counts from 1.
fn page_of<T>(rows: &[T], number: usize, size: usize) -> &[T] {
    number.checked_sub(1).and_then(|place| rows.chunks(size.max(1)).nth(place)).unwrap_or_default()
}

fn amount(money: Money, unit: Unit) -> String {
    match unit {
        Unit::Major => money.currency.format(money.minor),
        Unit::Minor => money.minor.to_string(),
        Unit::Hundredths => {
            (i128::from(money.minor) * 100 / 10_i128.pow(money.currency.decimals())).to_string()
        }
    }
}

/// An amount as a JSON number. `Value` would hold decimals as a float, so those travel as marked text until
/// [`bytes`].
fn number(money: Money, unit: Unit) -> Value {
    let text = amount(money, unit);
    text.parse::<i64>().map_or_else(|_| format!("\u{1}{text}\u{1}").into(), Value::from)
}

pub(crate) fn bytes(body: &Value) -> Vec<u8> {
    if let Value::String(text) = body {
        return text.clone().into_bytes();
    }
    let text = serde_json::to_string(body).expect("a value is always JSON");
    if !text.contains('\\') {
        return text.into_bytes();
    }
    text.replace("\"\\u0001", "").replace("\\u0001\"", "").into_bytes()
}

impl Sale {
    fn part(&self, minor: i64) -> Money {
        Money { minor, ..self.money }
    }

    /// What the provider charges for it.
    pub fn fee(&self) -> Money {
        self.part(self.money.minor / 50)
    }

    fn net(&self) -> Money {
        self.part(self.money.minor - self.fee().minor)
    }

    /// The word that the provider gives for its status.
    fn said<'a>(&self, status: &'a str) -> &'a str {
        if self.oddity == Some(Oddity::UnknownStatus) { "quarantined" } else { status }
    }

    /// The time that the provider gives for a movement of its money.
    fn shown(&self, at: Timestamp) -> Timestamp {
        const JUNE_2099: i64 = 4_083_955_200;
        if self.oddity == Some(Oddity::FarFuture) { Timestamp::from_seconds(JUNE_2099) } else { at }
    }

    fn shown_settled_at(&self) -> Option<Timestamp> {
        self.settled_at.map(|at| self.shown(at))
    }
}
