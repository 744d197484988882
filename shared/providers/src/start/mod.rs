//! Starting a payment: what a provider's module implements, and what the modules share.

mod charge;
mod network;
mod offer;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Value, value::RawValue};
use sika_core::{
    TransactionId,
    attempt::{Cause, Unfit},
    json,
    ledger::attempt::{Plan, Sent, Taken},
    money::{Currency, Money, Unit},
    phone::Country,
    wire::Response,
};
use url::Url;

use crate::{
    account::Account,
    api::{Api, CallError, error_body},
    provider::{Provider, Query},
    source::Source,
};

pub use charge::Charge;
pub(crate) use charge::{Phone, callback_base, credential, is_simulated};
pub use network::Network;
pub use offer::{Field, Means, Offer};

/// How one provider starts a payment. When a request is sent again is for the engine to say, by the [`Plan`].
#[async_trait]
pub trait Starter: Send + Sync {
    /// How it is put before a payer.
    fn offer(&self) -> Offer;

    /// The networks that it reaches where numbers have this `calling_code`, if it asks for one.
    fn networks(&self, _calling_code: &str) -> Vec<Network> {
        Vec::new()
    }

    /// The codes of the currencies that it takes. Empty if only the provider can tell.
    fn currencies(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// Whether it moves only whole units of `currency`, although it moves parts of others.
    fn moves_only_whole(&self, _currency: Currency) -> bool {
        false
    }

    /// The country of its payers, if its own settings tell.
    fn country(&self) -> Option<Country> {
        None
    }

    /// Whether its request says where its callback is to go.
    fn sends_callback_url(&self) -> bool {
        false
    }

    /// Fails if `source` lacks something that it needs in order to start any payment, besides its API's credentials.
    fn check_setup(&self, _source: &Source, _origin: &str) -> Result<(), Unfit> {
        Ok(())
    }

    /// How it would go about `charge`, or why the provider would refuse that. Nothing is sent.
    fn plan(&self, charge: &Charge<'_>) -> Result<Plan, Unfit>;

    /// Sends the request. An answer that does not say whether it started anything is an error that
    /// [may have acted](CallError::may_have_acted).
    async fn start(&self, api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError>;

    /// Asks what has come of `charge`, with the `handle` that the provider gave if it has given one.
    /// `None` means that the provider has no record of it.
    async fn find(
        &self,
        _api: &Api<'_>,
        _charge: &Charge<'_>,
        _handle: Option<&str>,
    ) -> Result<Option<Taken>, CallError> {
        Err(CallError::Unsupported)
    }

    /// Makes sure that a page can no longer be paid, where its plan is [closable](Plan::closable).
    async fn close(&self, _api: &Api<'_>, _handle: &str) -> Result<(), CallError> {
        Err(CallError::Unsupported)
    }

    /// What a callback says that came to the attempt's [own URL](Charge::secret_callback_url).
    fn read_callback(&self, _body: &[u8]) -> Option<Taken> {
        None
    }
}

/// A source that is ready to take one amount.
pub struct Counter<'a> {
    /// How it starts the payment.
    pub starter: &'a dyn Starter,
    /// What the payer is asked for. It is rounded up where only whole units move.
    pub amount: Money,
    /// The country by which the payer's number is read.
    pub home: Option<Country>,
}

impl From<Unfit> for CallError {
    fn from(unfit: Unfit) -> Self {
        Self::NotSent(unfit.to_string())
    }
}

/// Finds an attempt whose payment has an id of Sika's making.
pub(crate) async fn find_by_id(
    provider: &dyn Provider,
    api: &Api<'_>,
    id: TransactionId,
) -> Result<Option<Taken>, CallError> {
    Ok(provider.look_up(api, &Query::about(id)).await?.map(|found| Taken::payment(found.id)))
}

/// A refusal for this `cause`, with whatever `response` has in `fields`.
pub(crate) fn refusal(cause: Cause, response: &Response, fields: &[&str]) -> Sent {
    Sent::Refused(cause.saying(&answered(response, &words_in(response, fields))))
}

fn words_in(response: &Response, fields: &[&str]) -> Vec<String> {
    let body = error_body(response);
    fields.iter().filter_map(|field| body.text(field)).collect()
}

fn answered(response: &Response, words: &[String]) -> String {
    format!("the provider answered {} {}", response.status, words.join(": "))
}

/// The cause of a refusal that has only these lower-case `words` to say what was wrong.
pub(crate) fn cause_in(words: &str) -> Cause {
    let has_any = |wanted: &[&str]| wanted.iter().any(|word| words.contains(word));
    if has_any(&["phone", "msisdn", "subscriber"]) {
        Cause::UnknownPayer
    } else if has_any(&["amount"]) {
        Cause::Amount
    } else if has_any(&["currency", "url"]) {
        Cause::ShopSetup
    } else {
        Cause::Other
    }
}

/// The error for an answer that is neither an acceptance nor a refusal that the provider documents.
pub(crate) fn unclear(api: &Api<'_>, response: &Response, fields: &[&str]) -> CallError {
    let words = words_in(response, fields);
    match api.body(response) {
        Err(error) if words.is_empty() || !error.may_have_acted() => error,
        _ => CallError::Unavailable(answered(response, &words)),
    }
}

/// The address in `field`, to which a payer is sent. Anything but a web address could run in the shop's own page.
pub(crate) fn page_in(answer: &json::Object<'_>, field: &str) -> Result<String, json::Unreadable> {
    let url =
        Url::parse(&answer.need_text(field)?).ok().filter(|url| matches!(url.scheme(), "https" | "http"));
    Ok(url.ok_or_else(|| answer.fault(field, "not a web address"))?.into())
}

/// Major units as a JSON number.
pub(crate) fn as_number(money: Money) -> Box<RawValue> {
    RawValue::from_string(money.written_in(Unit::Major)).expect("a decimal is a JSON number")
}

/// The object `rest`, with `money` [as a number](as_number) in `field`. A `Value` would hold that as a float.
pub(crate) fn with_number(field: &str, money: Money, rest: Value) -> Box<RawValue> {
    #[derive(Serialize)]
    struct Both<'a> {
        #[serde(flatten)]
        number: std::collections::BTreeMap<&'a str, Box<RawValue>>,
        #[serde(flatten)]
        rest: Value,
    }
    serde_json::value::to_raw_value(&Both { number: [(field, as_number(money))].into(), rest })
        .expect("an object is JSON")
}

/// That `account` cannot start a payment without the variable that ends in `suffix`.
pub(crate) fn lacking(account: &Account, suffix: &str) -> Unfit {
    Unfit::new(
        "source",
        format!("{} cannot start a payment without {}", account.name, account.variable(suffix)),
    )
}
