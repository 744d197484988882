//! A person knows a payment by its receipt, and its provider by another id. The two must stay one payment.

use std::collections::BTreeSet;

use sika_core::{
    Key, Reference, SourceName, TransactionId,
    ledger::{ConcernKind, Contradiction, Index, Partition, PaymentRecord, order::MAX_PAYMENTS},
    money::Money,
    observation::{Observation, Outcome},
};

use crate::{
    error::Error,
    store::{First, Firsts, Store},
};

const MAX_SHARING: usize = 10;

/// Finds the payment behind a receipt, and the receipt that was recorded for a payment.
#[derive(Clone, Copy)]
pub(crate) struct Receipts<'a> {
    store: &'a Store,
}

impl<'a> Receipts<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store }
    }

    /// The payment that has `typed` as its receipt, or as its id in another letter case.
    pub async fn payment_with(self, typed: &Key) -> Result<Option<PaymentRecord>, Error> {
        let spellings = spellings(&typed.source, typed.transaction_id.as_str());
        let partitions =
            spellings.iter().map(|key| Index::ProviderReference.under(key.transaction_id.as_str()));
        let mut keys = self.store.nominated::<PaymentRecord>(Vec::from_iter(partitions), MAX_SHARING).await?;
        keys.extend(spellings);
        let mut found = self.at(&typed.source, keys).await?;
        let has_id = |record: &PaymentRecord| {
            record.key.transaction_id.as_str().eq_ignore_ascii_case(typed.transaction_id.as_str())
        };
        found.retain(|record| has_receipt(record, typed) || has_id(record));
        if found.len() > 1 {
            let ids = found.iter().map(|record| record.key.transaction_id.to_string());
            return Err(Contradiction::SharedReceipt(ids.collect()).into());
        }
        Ok(found.pop())
    }

    /// The payment of `order` for which a callback gave the receipt `typed`. Fails if one has no receipt, and may be it.
    pub async fn payment_of(
        self,
        order: &Reference,
        typed: &Key,
        money: Money,
    ) -> Result<Option<PaymentRecord>, Error> {
        let partitions = Partition::with_payments_for(order.as_str());
        let mut keys = self.store.nominated::<PaymentRecord>(partitions, MAX_PAYMENTS).await?;
        if let Some(stored) = self.store.read_order(order).await? {
            keys.extend(stored.value.known_payments().cloned());
        }
        let mut payments = self.at(&typed.source, keys).await?;
        payments.retain(|payment| payment.reference() == Some(order.as_str()));
        if let Some(payment) = payments.iter().find(|payment| has_receipt(payment, typed)) {
            return Ok(Some(payment.clone()));
        }
        let may_be_it = |payment: &&PaymentRecord| {
            let amount = payment.facts.amount.or_else(|| payment.registration.as_ref()?.money());
            amount == Some(money) && payment.receipt().is_none() && !payment.facts.may_be_under_receipt()
        };
        match payments.iter().find(may_be_it) {
            Some(payment) => Err(Contradiction::MayBeKnown(payment.key.transaction_id.to_string()).into()),
            None => Ok(None),
        }
    }

    /// The id under which a person has recorded the money that `facts` tell of, if that is not `key`'s own.
    pub async fn recorded_as(
        self,
        key: &Key,
        current: Option<&PaymentRecord>,
        facts: &Observation,
    ) -> Result<Option<TransactionId>, Error> {
        let was_paid = current.is_some_and(|record| record.facts.was_reported_paid());
        let in_callback = facts.callback_details.as_ref().and_then(|said| said.provider_reference.as_deref());
        let receipt =
            facts.provider_reference.as_deref().or(in_callback).or(current.and_then(PaymentRecord::receipt));
        let Some(receipt) = receipt.filter(|_| was_paid || facts.outcome == Some(Outcome::Approved)) else {
            return Ok(None);
        };
        // A replay needs no second look. A lookup would end the concern about the two ids, unless it raised it again.
        let was_checked = current.is_some_and(|record| {
            was_paid && record.receipt() == Some(receipt) && !record.has_concern(ConcernKind::Unclear)
        });
        if was_checked
            || receipt == key.transaction_id.as_str()
            || Firsts::of(self.store).time(First::Receipt).await?.is_none()
        {
            return Ok(None);
        }
        let is_it = |record: &PaymentRecord| {
            // Voiding it is how a person puts right money that has counted under both ids.
            let is_put_right = was_paid && !record.facts.is_only_entered();
            record.key != *key && record.facts.may_be_under_receipt() && !is_put_right
        };
        let recorded = self.at(&key.source, spellings(&key.source, receipt)).await?.into_iter().find(is_it);
        Ok(recorded.map(|record| record.key.transaction_id))
    }

    /// Those of `keys` that are payments at `source`.
    async fn at(self, source: &SourceName, mut keys: BTreeSet<Key>) -> Result<Vec<PaymentRecord>, Error> {
        keys.retain(|key| key.source == *source);
        let records = self.store.load::<PaymentRecord>(&Vec::from_iter(keys)).await?;
        Ok(records.into_iter().map(|stored| stored.value).filter(PaymentRecord::is_confirmed).collect())
    }
}

fn has_receipt(record: &PaymentRecord, typed: &Key) -> bool {
    record.receipt().is_some_and(|receipt| receipt.eq_ignore_ascii_case(typed.transaction_id.as_str()))
}

/// A person types a receipt in any letter case.
fn spellings(source: &SourceName, receipt: &str) -> BTreeSet<Key> {
    let ids =
        [receipt.to_owned(), receipt.to_uppercase(), receipt.to_lowercase()].map(TransactionId::try_from);
    ids.into_iter().flatten().map(|transaction_id| Key { source: source.clone(), transaction_id }).collect()
}
