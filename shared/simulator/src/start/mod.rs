//! A prompt or a page that a shop has asked the provider for.

mod fields;
mod keys;
mod payer;
mod register;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sika_core::{Timestamp, money::Money};
use url::Url;

use crate::{Account, Reason, Sale};

pub(crate) use fields::*;
pub(crate) use keys::{Keys, Use};
pub use register::PAGE_FOLDER;
pub(crate) use register::Register;

/// One prompt that went to a phone, or one page that was made.
#[derive(Clone, Debug, Serialize)]
pub struct Start {
    /// When the request came.
    pub at: Timestamp,
    /// What the provider's API calls it: the id of its sale, session or push. A link that has none is given one.
    pub id: String,
    /// What the payer is asked for.
    pub money: Money,
    /// The merchant's own value in the request. It is empty if the request had none.
    pub reference: String,
    /// The number that the request gave, with its country code and no plus sign.
    pub phone: Option<String>,
    /// Where the payer must go. A prompt has none.
    pub page: Option<Url>,
    /// The ids of the sales that it has led to, as [`Account::sale`] takes them.
    pub sales: Vec<String>,
    /// Whether the shop closed the page, or it ran out. An account has no clock, so it learns that a page's time
    /// is up when it is next called.
    pub is_closed: bool,
    /// What the payer last did.
    pub choice: Option<Choice>,
    /// When its page runs out, if it ever does.
    pub expires_at: Option<Timestamp>,
    #[serde(skip)]
    pub(crate) terms: Arc<Terms>,
    #[serde(skip)]
    manner: &'static Manner,
}

/// How a payer answers a prompt or a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    /// They pay all of it.
    Pays,
    /// They refuse.
    Declines,
    /// They agree, and their wallet holds too little.
    HasNoMoney,
    /// They leave it until it runs out, if it ever does.
    NeverAnswers,
}

impl Choice {
    /// Why the payment fails, unless it is paid.
    pub(crate) fn reason(self) -> Option<Reason> {
        match self {
            Self::Pays => None,
            Self::Declines => Some(Reason::Declined),
            Self::HasNoMoney => Some(Reason::NoMoney),
            Self::NeverAnswers => Some(Reason::NoAnswer),
        }
    }
}

/// Why a provider turns down a request that is well formed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// The number has no wallet.
    UnknownPayer,
    /// The amount is outside its limits.
    Amount,
    /// It cannot reach the payer's network, or the payer, just now.
    Unavailable,
}

/// What a provider remembers of the request that started a sale. A start and its sales share one copy.
#[derive(Debug)]
pub struct Terms {
    /// Unique in its account, and greater for each later start.
    pub(crate) serial: u64,
    callback_url: Option<Box<str>>,
    return_url: Option<Box<str>>,
    cancel_url: Option<Box<str>>,
    /// JSON text, which takes far less memory than a `Value`.
    echo: Box<str>,
}

impl Terms {
    pub(crate) fn callback_url(&self) -> Option<Url> {
        self.callback_url.as_ref()?.parse().ok()
    }

    /// The parts of the request that the provider shows again.
    pub(crate) fn echo(&self) -> Value {
        serde_json::from_str(&self.echo).unwrap_or_default()
    }

    /// Sets each of those parts as a member of `object`.
    pub(crate) fn echo_into(&self, object: &mut Value) {
        if let (Value::Object(echo), Value::Object(object)) = (self.echo(), object) {
            object.extend(echo);
        }
    }
}

/// What a valid request asks for.
pub(crate) struct Ask<'a> {
    pub money: Money,
    pub reference: &'a str,
    pub phone: Option<String>,
    pub callback_url: Option<&'a str>,
    /// Where the payer goes afterwards.
    pub return_url: Option<&'a str>,
    /// Where they go instead if they have not paid.
    pub cancel_url: Option<&'a str>,
    pub expires_at: Option<Timestamp>,
    /// What the provider will show again.
    pub echo: Value,
}

impl<'a> Ask<'a> {
    pub fn new(money: Money, reference: &'a str) -> Self {
        Self {
            money,
            reference,
            phone: None,
            callback_url: None,
            return_url: None,
            cancel_url: None,
            expires_at: None,
            echo: Value::Null,
        }
    }
}

/// How one kind of start behaves at one provider.
#[derive(Debug)]
pub(crate) struct Manner {
    pub medium: Medium,
    pub opens: Opens,
    pub tries: Tries,
    pub unanswered: Unanswered,
    /// Makes the id of its sale from a serial number, where that is not the start's own id.
    pub sale_id: Option<fn(u64) -> String>,
    /// Sets whatever else is special about its sale.
    pub adjust_sale: fn(&mut Sale),
    /// The webhooks about the start itself, once it has been answered or closed.
    pub events: fn(&Account, &Start, Timestamp) -> Vec<Value>,
    /// What the provider adds to the address that the payer goes back to.
    pub return_query: fn(&Start) -> Vec<(&'static str, &str)>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Medium {
    Prompt,
    Page,
}

/// When the provider first has a sale for a start.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Opens {
    AtOnce,
    WhenTried,
    WhenPaid,
}

/// How often the payer may try before they have paid.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Tries {
    Once,
    ManyInOneSale,
    EachItsOwnSale,
}

/// What becomes of a start that the payer leaves alone.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unanswered {
    /// It ends as a failed payment.
    Fails,
    /// It can no longer be paid, and no payment fails.
    Closes,
    StaysOpen,
}

impl Manner {
    /// The usual prompt. Each provider says how its own differs.
    pub const PROMPT: Self = Self {
        medium: Medium::Prompt,
        opens: Opens::AtOnce,
        tries: Tries::Once,
        unanswered: Unanswered::Fails,
        sale_id: None,
        adjust_sale: |_| {},
        events: |_, _, _| Vec::new(),
        return_query: |_| Vec::new(),
    };

    /// The usual page.
    pub const PAGE: Self = Self {
        medium: Medium::Page,
        tries: Tries::ManyInOneSale,
        unanswered: Unanswered::StaysOpen,
        ..Self::PROMPT
    };
}
