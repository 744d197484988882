//! Keeping an erased payer out of whatever arrives later and is older than the erasure: a dead letter, a webhook
//! that was queued or is sent again, a lookup, or a row of a list.

mod latest;

use std::{collections::BTreeMap, time::Duration};

use sika_core::{
    LedgerKey, Timestamp,
    contact::{self, Contacts, Mark},
    ledger::{self, Change, Context, Input, LookupAnswer, PaymentRecord},
    observation::Observation,
    time::{SECOND, days},
};

use self::latest::UNNOTICED_FOR;
use super::Store;
use crate::{
    error::Error,
    ports::{Log, PortError},
};

pub(crate) use latest::LatestErasure;

/// Longer than a provider lets anybody send a webhook again.
const KEPT_FOR: Duration = days(90);
/// How long an erasure waits before it reads the table.
pub(crate) const WAIT_AFTER_MARKING: Duration = UNNOTICED_FOR.saturating_add(SECOND);

/// The marks of erased payers.
pub(crate) struct Marks<'a> {
    log: &'a dyn Log,
    latest: &'a LatestErasure,
    /// There is none while a function still runs on the settings of format 2.
    key: Option<&'a LedgerKey>,
    now: Timestamp,
}

impl<'a> Marks<'a> {
    pub fn of(store: &'a Store) -> Self {
        Self {
            log: &*store.ports.log,
            latest: &store.latest_erasure,
            key: store.settings.ledger_key.as_ref(),
            now: store.now(),
        }
    }

    /// Marks `contacts` as erased now.
    pub async fn put_contacts(&self, contacts: &Contacts, key: &LedgerKey) -> Result<(), PortError> {
        let mut marks: Vec<Mark> = contacts.spellings().map(|text| Mark::of_contact(text, key)).collect();
        marks.push(Mark::of_latest_erasure());
        self.log.put_marks(&marks, self.expiry()).await
    }

    /// Marks the `body` of a webhook that was erased before it could be recorded.
    pub async fn put_body(&self, body: &str, key: &LedgerKey) -> Result<(), PortError> {
        self.log.put_marks(&[Mark::of_body(body, key)], self.expiry()).await
    }

    /// The table keeps an expiry in whole seconds, and its rounding must not make the erasure seem earlier.
    fn expiry(&self) -> Timestamp {
        self.now + SECOND + KEPT_FOR
    }

    /// The erased payers in `text`, whenever they were erased.
    pub async fn erased_in(&self, text: &str) -> Result<Contacts, PortError> {
        self.read(text, Timestamp::MIN).await
    }

    /// The payers in `text` who were erased after `made_at`. Whoever pays again after an erasure is recorded as usual.
    async fn erased_since(&self, text: &str, made_at: Timestamp) -> Result<Contacts, PortError> {
        if self.now.since(made_at) < UNNOTICED_FOR {
            return Ok(Contacts::default());
        }
        // Format 2 had no mark of the latest erasure.
        if self.may_be_in_format_2(made_at) || self.is_latest_erasure_after(made_at).await? {
            return self.read(text, made_at).await;
        }
        Ok(Contacts::default())
    }

    async fn is_latest_erasure_after(&self, time: Timestamp) -> Result<bool, PortError> {
        Ok(self.latest.time(self.log, self.now).await?.is_some_and(|at| time < at))
    }

    /// The payers who were erased after a webhook was made, which has `body` and `facts`.
    pub async fn erased_in_webhook(
        &self,
        body: &str,
        facts: &Observation,
        received_at: Timestamp,
    ) -> Result<Contacts, PortError> {
        match earliest_time(facts) {
            Some(stated) => self.erased_since(body, stated.min(received_at)).await,
            // With no time in it, only its body can show that it is being sent again.
            None if self.is_erased_body(body).await? => self.erased_in(body).await,
            None => self.erased_since(body, received_at).await,
        }
    }

    async fn is_erased_body(&self, body: &str) -> Result<bool, PortError> {
        let Some(key) = self.key else { return Ok(false) };
        if !self.is_latest_erasure_after(Timestamp::MIN).await? {
            return Ok(false);
        }
        Ok(!self.log.get_marks(&[Mark::of_body(body, key)]).await?.is_empty())
    }

    /// Takes out of `record` any payer whom `input` has brought into it, and who was erased after it was made. This
    /// comes before the record is stored, so no event can carry them to the shop.
    pub async fn keep_out_of(
        &self,
        record: &mut PaymentRecord,
        before: Option<&PaymentRecord>,
        input: &Input,
        context: &Context<'_>,
    ) -> Result<(), Error> {
        let text = record.text_about_payer();
        let is_unchanged = before.is_some_and(|before| before.text_about_payer() == text);
        if is_unchanged || contact::possible_spellings(&text).is_empty() {
            return Ok(());
        }
        let stated = match input {
            Input::Report { facts, .. }
            | Input::Lookup {
                answer:
                    LookupAnswer::Found(facts) | LookupAnswer::Partial(facts, _) | LookupAnswer::Overruling(facts),
                ..
            } => earliest_time(facts),
            _ => None,
        };
        let made_at = stated.map_or(record.created_at, |stated| stated.min(record.created_at));
        let erased = self.erased_since(&text, made_at).await?;
        if !erased.is_empty()
            && let Change::Write(without) = ledger::apply(Some(record), &Input::Forget(erased), context)?
        {
            *record = *without;
        }
        Ok(())
    }

    /// Whether an erasure after `made_at` can have been made before the ledger had its key.
    fn may_be_in_format_2(&self, made_at: Timestamp) -> bool {
        self.key.is_none_or(|key| made_at < key.made_at)
    }

    async fn read(&self, text: &str, made_at: Timestamp) -> Result<Contacts, PortError> {
        let mut spellings: BTreeMap<Mark, Vec<String>> = BTreeMap::new();
        for spelling in contact::possible_spellings(text) {
            let keyed = self.key.map(|key| Mark::of_contact(&spelling, key));
            let unkeyed = self.may_be_in_format_2(made_at).then(|| Mark::of_contact_in_format_2(&spelling));
            for mark in keyed.into_iter().chain(unkeyed) {
                spellings.entry(mark).or_default().push(spelling.clone());
            }
        }
        let mut erased = Contacts::default();
        if spellings.is_empty() {
            return Ok(erased);
        }
        let marks: Vec<Mark> = spellings.keys().cloned().collect();
        for (mark, expires_at) in self.log.get_marks(&marks).await? {
            if made_at < erased_at(expires_at) {
                spellings.get(&mark).into_iter().flatten().for_each(|text| erased.add_spelling(text));
            }
        }
        Ok(erased)
    }
}

/// When the mark was made that has this `expiry`.
pub(super) fn erased_at(expiry: Timestamp) -> Timestamp {
    expiry - KEPT_FOR
}

/// The earliest time that a provider gives for a payment.
fn earliest_time(facts: &Observation) -> Option<Timestamp> {
    let claimed = facts.callback_details.as_ref().and_then(|said| said.paid_at);
    [facts.created_at, facts.attempted_at, facts.settled_at, facts.stated_at, claimed]
        .into_iter()
        .flatten()
        .min()
}
