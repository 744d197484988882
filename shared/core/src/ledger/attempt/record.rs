//! The record of one attempt.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::taken::Named;
use crate::{
    AttemptId, Key, Mode, Reference, SourceName, Timestamp, TransactionId,
    attempt::{ActionKind, Cause, Details, Failure, Tag},
    contact::Contacts,
    ledger::{
        order::Word,
        payment::{Registration, Started},
        record::{FORMAT, Index, InvalidRecord, Keeping, Partition, Storable, is_default},
    },
    money::Money,
};

/// Everything known about one attempt, but for how its payments stand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttemptRecord {
    /// Which attempt.
    pub id: AttemptId,
    /// What was asked for.
    pub draft: Draft,
    pub(super) created_at: Timestamp,
    pub(super) updated_at: Timestamp,
    /// When it was last written.
    pub(super) active_at: Timestamp,
    pub(super) phase: Phase,
    /// How often its request has been sent.
    pub(super) tries: u32,
    /// When that was last.
    pub(super) sent_at: Timestamp,
    /// Since when its schedule counts.
    pub(super) news_at: Timestamp,
    /// When the provider was last asked about it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) asked_at: Option<Timestamp>,
    /// When it can no longer be paid, as far as Sika knows.
    pub(super) runs_out_at: Timestamp,
    /// The first page that the provider gave. No other is ever handed out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) page: Option<String>,
    /// What the provider wants in order to tell of it or to close it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub handle: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) payments: Vec<TransactionId>,
    /// How often its payer has come back from its page.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) returns: u32,
    /// The payment that its callback names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) receipt: Option<TransactionId>,
    /// What went wrong with the latest call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) trouble: Option<String>,
    /// Why nobody is to pay it any more, and since when.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) ended: Option<(Cause, Timestamp)>,
    /// What its order was last told.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) told: Option<Word>,
    /// When it is next followed up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) due: Option<Timestamp>,
    pub(super) keeping: Keeping,
}

/// An attempt that is checked, and ready to be stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    /// Its name at the provider.
    pub tag: Tag,
    /// Its order.
    pub reference: Reference,
    /// Where the payer is asked.
    pub source: SourceName,
    /// Live or test.
    pub mode: Mode,
    /// What the payer is asked for.
    pub amount: Money,
    /// Whether the shop said so, and did not leave it to what was due.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_amount_stated: bool,
    /// What a repeat of the shop's request is known by.
    pub fingerprint: String,
    /// The rest of the request. It names a payer, so it is kept only until the provider has answered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub details: Option<Details>,
    /// What its callback URL ends in, where only the callback can name its payment. It is never shown.
    pub secret: String,
    /// The mark of the browser that made it, if it was made on the pay page.
    #[serde(default, skip_serializing_if = "is_default")]
    pub browser: Option<String>,
    /// How its provider goes about it.
    pub plan: Plan,
}

impl Draft {
    /// What its payments have at the provider in the place of a reference.
    pub fn label(&self) -> String {
        match self.plan.awaits_row {
            true => self.tag.account_number().as_str().to_owned(),
            false => self.tag.to_string(),
        }
    }
}

/// How a provider goes about an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// How the payer is asked.
    pub action: ActionKind,
    /// For how many seconds they can answer, unless the provider says.
    life_seconds: u64,
    /// Whether its request may be sent again.
    pub(super) repeat: Repeat,
    /// Whether the provider can close its page.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) can_be_closed: bool,
    /// Whether its payment is a row of the provider's list, which has its account number.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) awaits_row: bool,
}

/// What becomes of a request that is sent again, because its answer was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeat {
    /// It cannot charge twice: the provider knows its id or its key, or it only makes a page that nobody is given.
    Harmless,
    /// It might, so it is never sent again.
    Never,
}

impl Plan {
    /// No network leaves a prompt on the phone for longer. Most say sooner that it has run out.
    const PROMPT_LIFE: Duration = Duration::from_mins(15);

    /// That of a request for the payer's PIN.
    pub fn prompt(repeat: Repeat) -> Self {
        Self { action: ActionKind::Prompt, ..Self::page(Self::PROMPT_LIFE, repeat) }
    }

    /// That of a page which can be paid for this long.
    pub fn page(life: Duration, repeat: Repeat) -> Self {
        Self {
            action: ActionKind::Redirect,
            life_seconds: life.as_secs(),
            repeat,
            can_be_closed: false,
            awaits_row: false,
        }
    }

    /// The same, where the provider can close the page.
    pub fn closable(self) -> Self {
        Self { can_be_closed: true, ..self }
    }

    /// The same, where only a row of the provider's list is money.
    pub fn awaiting_row(self) -> Self {
        Self { awaits_row: true, ..self }
    }

    pub(super) fn life(self) -> Duration {
        Duration::from_secs(self.life_seconds)
    }
}

/// How far an attempt has got with its provider.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Phase {
    /// Whoever wrote this is sending its request.
    Sending,
    /// The request may or may not have been carried out.
    Unknown,
    /// The provider has taken it, and is asked what comes of it.
    Open,
    /// It is paid, and its row has not been seen.
    Paid,
    /// Its payments tell the rest.
    WithPayment,
    /// It was refused, or has ended without a payment.
    Failed(Failure),
}

impl AttemptRecord {
    /// What the provider said against it, or what went wrong with the latest call.
    pub fn detail(&self) -> Option<&str> {
        match &self.phase {
            Phase::Failed(failure) => failure.detail.as_deref(),
            _ => self.trouble.as_deref(),
        }
    }

    /// The keys of its payments.
    pub fn payment_keys(&self) -> impl Iterator<Item = Key> {
        self.payments.iter().map(|id| self.key_of(id))
    }

    /// The payment that its callback names, once the provider has confirmed that it is paid.
    pub fn claimed_payment(&self) -> Option<Key> {
        self.receipt.as_ref().filter(|_| self.phase == Phase::Paid).map(|id| self.key_of(id))
    }

    /// The key of its source's payment `id`.
    pub fn key_of(&self, id: &TransactionId) -> Key {
        Key { source: self.draft.source.clone(), transaction_id: id.clone() }
    }

    /// What its payments have at the provider in the place of a reference.
    pub fn label(&self) -> String {
        self.draft.label()
    }

    /// What one of its payments is told. What was due when an earlier one was asked for is not known, and a provider
    /// that gives no amount would be taken to have collected what is due now.
    pub fn started(&self, payment: &Named) -> Started {
        let Draft { reference, amount, is_amount_stated, details, .. } = &self.draft;
        let amount = Some(amount).filter(|_| *is_amount_stated || !payment.is_earlier);
        let registration = Registration {
            reference: Some(reference.to_string()),
            amount_minor: amount.map(|amount| amount.minor),
            currency: amount.map(|amount| amount.currency),
            metadata: None,
            lookup_token: payment.lookup_token.clone(),
            attempt: Some(self.id.clone()),
        };
        Started {
            registration,
            label: self.label(),
            phone: details.as_ref().and_then(|details| details.phone.clone()),
        }
    }
}

impl Storable for AttemptRecord {
    type Key = AttemptId;
    type Status = ActionKind;

    const NOUN: &'static str = "attempt";

    fn decode(format: u32, text: &str) -> Result<Self, InvalidRecord> {
        match format {
            ..=FORMAT => Ok(serde_json::from_str(text)?),
            later => Err(InvalidRecord::Newer(later)),
        }
    }

    fn key(&self) -> &AttemptId {
        &self.id
    }

    /// Where it stands is for its payments to say, so the table has only its kind.
    fn status(&self) -> ActionKind {
        self.draft.plan.action
    }

    fn created_at(&self) -> Timestamp {
        self.created_at
    }

    fn active_at(&self) -> Timestamp {
        self.active_at
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.due.is_none().then(|| self.keeping.expires_at())
    }

    fn position(&self, index: Index) -> Option<(Partition, Timestamp)> {
        match index {
            Index::Reference => {
                Some((Partition::of_reference(self.draft.reference.as_str()), self.created_at))
            }
            Index::ProviderReference if self.draft.plan.awaits_row => {
                Some((index.under(&self.label()), self.created_at))
            }
            Index::LookupDue => Some((index.whole(), self.backstop()?)),
            _ => None,
        }
    }

    /// Without its details its request is not sent again.
    fn erase(&mut self, contacts: &Contacts) {
        self.draft.details.take_if(|details| details.mention(contacts));
        let detail = match &mut self.phase {
            Phase::Failed(failure) => failure.detail.as_mut(),
            _ => None,
        };
        detail.into_iter().chain(&mut self.trouble).for_each(|text| contacts.erase_from(text));
        self.page.take_if(|page| contacts.are_in(page));
    }
}
