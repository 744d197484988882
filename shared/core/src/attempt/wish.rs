//! What a shop asks for to make an attempt.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    AttemptId, InvalidId, Mode, Reference,
    contact::Contacts,
    json,
    ledger::is_default,
    money::{Currency, Money, Unit},
};

/// The shop's name for one attempt. It is never stored, and only hashes of it are.
#[derive(Clone, PartialEq, Eq)]
pub struct IdempotencyKey(String);

impl FromStr for IdempotencyKey {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        match text.trim() {
            key if (1..=255).contains(&key.chars().count()) => Ok(Self(key.to_owned())),
            _ => Err(InvalidId("send 1 to 255 characters that name this one try, such as a UUID")),
        }
    }
}

impl IdempotencyKey {
    /// The id of the one attempt that it can make.
    pub fn attempt_id(&self, mode: Mode) -> AttemptId {
        format!("att_{}", &self.hash(&format!("attempt\n{mode}"))[..18]).parse().expect("a hash is hex")
    }

    /// What a repeat of `wish` is known by.
    pub fn fingerprint(&self, wish: &Wish) -> String {
        self.hash(&json::to_string(wish))[..16].to_owned()
    }

    pub(super) fn hash(&self, purpose: &str) -> String {
        hex::encode(Sha256::digest(format!("{purpose}\n{}", self.0)))
    }
}

/// A request for an attempt, as the shop wrote it. A repeat is known before any of it is checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Wish {
    /// The order.
    pub reference: Reference,
    /// The source's name.
    pub source: String,
    /// What the provider may need to know.
    pub details: Details,
    /// Less than is due, in major units.
    pub amount: Option<String>,
    /// The same in minor units.
    pub amount_minor: Option<String>,
    /// The mark of the browser that asks, if a payer does so on the pay page. It is no part of a repeat.
    #[serde(skip)]
    pub browser: Option<String>,
}

impl Wish {
    /// Its amount in the order's `currency`, if it has one.
    pub fn money(&self, currency: Currency) -> Result<Option<Money>, Unfit> {
        let read = |field, text: &Option<String>, unit| {
            let Some(text) = text else { return Ok(None) };
            match Money::parse(text, currency, unit) {
                Ok(money) if money.minor > 0 => Ok(Some(money)),
                Ok(_) => Err(Unfit::new(field, "must be above 0")),
                Err(error) => Err(Unfit::new(field, error)),
            }
        };
        let major = read("amount", &self.amount, Unit::Major)?;
        let minor = read("amount_minor", &self.amount_minor, Unit::Minor)?;
        if major.zip(minor).is_some_and(|(major, minor)| major != minor) {
            return Err(Unfit::new("amount_minor", "differs from amount; send one of them"));
        }
        Ok(major.or(minor))
    }
}

/// What a provider may need to know besides the amount.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// The payer's number. Once it is checked, it is in E.164.
    #[serde(skip_serializing_if = "is_default")]
    pub phone: Option<String>,
    /// The network of their wallet.
    #[serde(skip_serializing_if = "is_default")]
    pub network: Option<String>,
    /// Their e-mail address.
    #[serde(skip_serializing_if = "is_default")]
    pub email: Option<String>,
    /// Where they go after paying.
    #[serde(skip_serializing_if = "is_default")]
    pub return_url: Option<String>,
    /// What they are paying for.
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<String>,
}

impl Details {
    pub(crate) fn mention(&self, contacts: &Contacts) -> bool {
        let texts = [&self.phone, &self.email, &self.return_url, &self.description];
        texts.into_iter().flatten().any(|text| contacts.are_in(text))
    }
}

/// Why no attempt is made of a request. Nothing was sent, and its key is still unused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct Unfit {
    /// The field that would have to change.
    pub field: &'static str,
    /// What is wrong with it.
    pub problem: String,
}

impl Unfit {
    /// That `field` has this `problem`.
    pub fn new(field: &'static str, problem: impl fmt::Display) -> Self {
        Self { field, problem: problem.to_string() }
    }
}
