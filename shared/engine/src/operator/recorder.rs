//! Recording a payment on a person's word, and voiding what was recorded.

use sika_core::{
    Key, Reference,
    ledger::{Contradiction, Input, PaymentRecord, Recording, Voiding},
};
use sika_providers::Source;
use tracing::{info, warn};

use super::Search;
use crate::{
    error::Error,
    orders::Orders,
    payments::receipts::Receipts,
    ports::Stored,
    store::{Added, First, Firsts, Store},
};

/// Records and voids money.
#[derive(Clone, Copy)]
pub struct Recorder<'a> {
    store: &'a Store,
    orders: Orders<'a>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(store: &'a Store, orders: Orders<'a>) -> Self {
        Self { store, orders }
    }

    /// Records that the payment was paid which has the id in `typed`, or has that as its receipt.
    pub async fn record(&self, typed: &Key, recording: Recording) -> Result<(PaymentRecord, Added), Error> {
        let source = (!typed.source.is_by_hand()).then(|| self.store.source(&typed.source)).transpose()?;
        let known = Search::new(self.store).one(typed.transaction_id.as_str(), Some(&typed.source)).await?;
        let known = known.map(|stored| stored.value);
        let key = match (known, source) {
            (Some(record), _) if recording.is_in(&record) => return Ok((record, Added::Earlier)),
            (known, Some(source)) => self.key_at(source, typed, known, &recording).await?,
            (_, None) => typed.clone(),
        };
        if let Some(order) = &recording.order {
            self.check_is_registered(order).await?;
        }
        let written = self.store.write(&key, &Input::Record(recording)).await?;
        let (stored, added) = written.added(|_| false).ok_or_else(|| Contradiction::no_payment(&key))?;
        info!(source = %key.source, transaction_id = %key.transaction_id, "payment recorded");
        Ok((self.count(stored).await, added))
    }

    /// The key of the payment that is meant at a provider's source, where Sika has `known` under the typed id.
    async fn key_at(
        &self,
        source: &Source,
        typed: &Key,
        known: Option<PaymentRecord>,
        recording: &Recording,
    ) -> Result<Key, Error> {
        if let Some(only) = source.profile.only_currency.filter(|only| *only != recording.money.currency) {
            return Err(Contradiction::OnlyCurrency(only).into());
        }
        let receipts = Receipts::new(self.store);
        let mut meant = known.clone().filter(PaymentRecord::is_confirmed);
        if meant.is_none() {
            meant = receipts.payment_with(typed).await?;
        }
        if let (None, Some(order)) = (meant.as_ref().or(known.as_ref()), &recording.order) {
            meant = receipts.payment_of(order, typed, recording.money).await?;
        }
        if let Some(record) = meant.or(known) {
            return Ok(record.key);
        }
        Firsts::of(self.store).note(First::Receipt, self.store.now()).await?;
        let as_kept = source.provider.parse_id(typed.transaction_id.as_str());
        Ok(as_kept.map_or_else(|_| typed.clone(), |id| source.key(id)))
    }

    /// A mistyped order would leave the money on none, with no concern. A shop without orders may give any reference.
    async fn check_is_registered(&self, order: &Reference) -> Result<(), Error> {
        let is_unknown = self.store.read_order(order).await?.is_none();
        if is_unknown && Firsts::of(self.store).time(First::Order).await?.is_some() {
            return Err(Contradiction::NoOrder(order.clone()).into());
        }
        Ok(())
    }

    /// Whether the refunds of the payment `key` are recorded by hand, and so can be voided.
    pub fn takes_refunds(&self, key: &Key) -> bool {
        !self.store.policy(key).reports_refunds()
    }

    /// Undoes a payment or a refund that no provider has reported.
    pub async fn void(&self, key: &Key, voiding: Voiding) -> Result<PaymentRecord, Error> {
        let written = self.store.write(key, &Input::Void(voiding)).await?;
        let stored = written.stored.ok_or_else(|| Contradiction::no_payment(key))?;
        info!(source = %key.source, transaction_id = %key.transaction_id, "recording voided");
        Ok(self.count(stored).await)
    }

    /// Has its order count it now, since a person is about to look. Should that fail, the processor does it.
    async fn count(&self, stored: Stored<PaymentRecord>) -> PaymentRecord {
        let key = &stored.value.key;
        let counted = self.orders.finish_updates(stored.clone()).await.inspect_err(|error| {
            warn!(source = %key.source, transaction_id = %key.transaction_id, %error, "not counted; that is tried again");
        });
        counted.unwrap_or(stored.value)
    }
}
