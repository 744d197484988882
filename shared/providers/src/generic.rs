//! Any gateway that signs a JSON body. `sika.toml` says how it signs and where its fields are.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use sika_core::{
    Mode,
    json::{Object, Unreadable},
    money::{Currency, Unit},
    observation::{Observation, Outcome},
    report::{Ignored, Reading},
    signature::Scheme,
    text,
};

use crate::{
    account::Account,
    kind::{Configured, Kind, OwnSettings, WebhookSecret, read_settings},
    profile::Profile,
    provider::Provider,
    webhooks::{SignedWebhooks, Webhooks},
};

/// One word or pointer, or a list of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "must be text in quotes, or a list of such")]
pub enum Words {
    /// Just one.
    One(String),
    /// Several.
    Many(Vec<String>),
}

impl Words {
    /// Each of them.
    pub fn all(&self) -> Vec<&str> {
        match self {
            Self::One(word) => vec![word],
            Self::Many(words) => words.iter().map(String::as_str).collect(),
        }
    }
}

/// A key of the `fields` table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    /// The stable id.
    TransactionId,
    /// The status word.
    Status,
    /// The amount before fees.
    Amount,
    /// The ISO 4217 code.
    Currency,
    /// The shop's reference.
    Reference,
    /// The gateway's own reference.
    ProviderReference,
    /// The fee.
    Fee,
    /// The total refunded so far.
    Refunded,
    /// The reason, for display.
    Reason,
    /// The payer's phone number.
    Phone,
    /// The payer's e-mail address.
    Email,
    /// The payer's name.
    Name,
    /// When it was created.
    CreatedAt,
    /// When it was paid.
    SettledAt,
    /// The live or test flag.
    Mode,
}

impl Field {
    /// The JSON pointers to try for this field, in order.
    pub fn pointers(self, config: &Generic) -> Vec<&str> {
        match (config.fields.as_ref().and_then(|fields| fields.get(&self)), self) {
            (Some(pointers), _) => pointers.all(),
            (None, Self::TransactionId) => vec!["/transactionId", "/financialTransactionId"],
            (None, Self::Reference) => vec!["/reference", "/externalId"],
            (None, Self::Status) => vec!["/status"],
            (None, Self::Amount) => vec!["/amount"],
            (None, Self::Currency) => vec!["/currency"],
            (None, Self::Mode) => vec!["/livemode"],
            (None, _) => Vec::new(),
        }
    }
}

/// A key of the `statuses` table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    /// Collected.
    Approved,
    /// Not collected.
    Failed,
    /// Not decided.
    Pending,
    /// Taken back.
    Reversed,
}

impl Meaning {
    const ALL: [(Self, Outcome); 4] = [
        (Self::Approved, Outcome::Approved),
        (Self::Failed, Outcome::Failed),
        (Self::Pending, Outcome::Pending),
        (Self::Reversed, Outcome::Reversed),
    ];

    /// The status words that mean this.
    pub fn words(self, config: &Generic) -> Vec<&str> {
        match (config.statuses.as_ref().and_then(|statuses| statuses.get(&self)), self) {
            (Some(words), _) => words.all(),
            (None, Self::Approved) => vec!["successful", "success", "succeeded", "approved"],
            (None, Self::Failed) => vec!["failed"],
            (None, Self::Pending) => vec!["pending"],
            (None, Self::Reversed) => vec!["reversed"],
        }
    }
}

pub(crate) const KIND: Kind = Kind {
    name: "generic",
    settings: &["signature", "fields", "statuses", "only", "amount_unit", "currency"],
    configure,
    credentials: &[],
    test_keys: &[],
    live_keys: &[],
    webhook_secret: WebhookSecret::Standard,
    starter_name: "generic",
    starter_settings: "",
};

/// A gateway, as its source's settings describe it.
#[derive(Clone, Debug, Deserialize)]
pub struct Generic {
    /// How webhooks are signed.
    pub signature: Option<Scheme>,
    /// Where the fields are.
    pub fields: Option<BTreeMap<Field, Words>>,
    /// What the status words mean.
    pub statuses: Option<BTreeMap<Meaning, Words>>,
    /// The values that mark an event as a payment, by JSON pointer.
    pub only: Option<BTreeMap<String, Words>>,
    /// The unit of amounts.
    pub amount_unit: Option<Unit>,
    /// The currency of a body that names none.
    pub currency: Option<Currency>,
}

fn configure(own: &OwnSettings, _: Mode) -> Configured {
    let generic: Generic = read_settings(own)?;
    check(&generic)?;
    Ok(Arc::new(generic))
}

fn check(config: &Generic) -> Result<(), String> {
    if let Some(scheme) = &config.signature {
        scheme.check().map_err(|problem| format!("signature: {problem}"))?;
    }
    let fields = config.fields.iter().flatten().flat_map(|(field, pointers)| {
        pointers.all().into_iter().map(move |pointer| (format!("fields.{}", field), pointer))
    });
    let filters = config.only.iter().flatten().map(|(pointer, _)| ("only".to_owned(), pointer.as_str()));
    if let Some((setting, pointer)) = fields.chain(filters).find(|(_, pointer)| !pointer.starts_with('/')) {
        return Err(format!("{setting}: \"{pointer}\" is not a JSON pointer; write it like \"/data/id\""));
    }
    for word in Meaning::ALL.iter().flat_map(|(meaning, _)| meaning.words(config)) {
        if outcomes_of(&word.to_lowercase(), config).count() > 1 {
            return Err(format!("statuses: \"{word}\" has two meanings"));
        }
    }
    Ok(())
}

impl Provider for Generic {
    fn profile(&self, _: Mode) -> Profile {
        Profile::PLAIN
    }

    fn webhooks(&self) -> Webhooks<'_> {
        Webhooks::Signed(self)
    }

    fn reports_refunds(&self) -> bool {
        !Field::Refunded.pointers(self).is_empty()
    }
}

impl SignedWebhooks for Generic {
    fn scheme(&self) -> Scheme {
        self.signature.clone().unwrap_or_else(Scheme::standard_webhooks)
    }

    fn read(&self, account: &Account, body: &Object<'_>) -> Result<Reading, Unreadable> {
        let config = self;
        // The first pointer that finds something, else the first, for the error to name.
        let at = |field: Field| {
            let pointers = field.pointers(config);
            let found = pointers.iter().find(|pointer| !body.word(pointer).is_empty());
            found.or(pointers.first()).copied().unwrap_or("/")
        };
        if config.only.iter().flatten().any(|(pointer, words)| !is_among(&body.word(pointer), words.all())) {
            return Ok(Reading::Ignored(Ignored::NotAPayment));
        }
        if account.mode.contradicts(&body.word(at(Field::Mode))) {
            return Ok(Reading::Ignored(Ignored::OtherMode));
        }
        let id = body.need_id(at(Field::TransactionId))?;
        let status = body.word(at(Field::Status));
        // With no lookup to fall back on, an unknown word might be a payment, so it must not pass in silence.
        let outcome = outcomes_of(&status, config).next().ok_or_else(|| {
            let problem = format!("{} is not in sources.{}.statuses", text::quoted(&status), account.name);
            body.fault(at(Field::Status), problem)
        })?;
        let currency = body.currency(at(Field::Currency))?.or(config.currency);
        let unit = config.amount_unit.unwrap_or_default();
        let amount = body.amount(at(Field::Amount), currency, unit)?;
        let is_pointed_to = config.fields.as_ref().is_some_and(|fields| fields.contains_key(&Field::Amount));
        if amount.is_none() && is_pointed_to && outcome == Outcome::Approved {
            // A wrong pointer would otherwise switch the amount check off in silence.
            return Err(body.fault(at(Field::Amount), "an approval without its amount"));
        }
        let observation = Observation {
            outcome: Some(outcome),
            amount,
            fee_minor: body.fee(at(Field::Fee), currency, unit),
            refund_total: body.amount(at(Field::Refunded), currency, unit)?,
            reason: body.text(at(Field::Reason)),
            reference: body.text(at(Field::Reference)),
            provider_reference: body.text(at(Field::ProviderReference)),
            phone: body.text(at(Field::Phone)),
            email: body.text(at(Field::Email)),
            name: body.text(at(Field::Name)),
            created_at: body.time(at(Field::CreatedAt)),
            settled_at: body.time(at(Field::SettledAt)),
            ..Default::default()
        };
        Ok(Reading::facts(id, observation))
    }
}

fn is_among(lower_case: &str, words: Vec<&str>) -> bool {
    words.iter().any(|word| word.to_lowercase() == lower_case)
}

fn outcomes_of(status: &str, config: &Generic) -> impl Iterator<Item = Outcome> {
    Meaning::ALL
        .into_iter()
        .filter(|(meaning, _)| is_among(status, meaning.words(config)))
        .map(|(_, outcome)| outcome)
}
