//! Searching the orders for a payment whose reference is no order's.

use sika_core::{
    Reference, Timestamp,
    ledger::{Finding, Input, MAX_FITTING, Partition, PaymentRecord, Seeker, order::OrderRecord},
};
use sika_settings::Settings;

use crate::{
    error::Error,
    ports::Stored,
    store::{First, Firsts, Store},
};

/// Where the payments are that bear on the order `reference`: its own, and those that were typed for it.
pub(crate) fn partitions_for(reference: &Reference, settings: &Settings) -> Vec<Partition> {
    let mut partitions = Vec::from(Partition::with_payments_for(reference.as_str()));
    for form in
        settings.sources.values().flat_map(|source| source.matching.other_forms_of(reference.as_str()))
    {
        let partition = Partition::of_plain_form(&form);
        if !partitions.contains(&partition) {
            partitions.push(partition);
        }
    }
    partitions
}

/// Has payments search for their orders.
#[derive(Clone, Copy)]
pub(super) struct Matcher<'a> {
    store: &'a Store,
}

impl<'a> Matcher<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store }
    }

    /// Has those of `payments` search again that have not heard of `order`.
    pub async fn tell_of(&self, order: &Reference, payments: &[Stored<PaymentRecord>]) -> Result<(), Error> {
        for stored in payments {
            let policy = self.store.policy(&stored.value.key);
            if Seeker::of(&stored.value, policy.matching()).is_some_and(|seeker| seeker.has_missed(order)) {
                Box::pin(self.search(stored.clone(), Some(order))).await?;
            }
        }
        Ok(())
    }

    /// Searches for a payment, and gives it as it then stands. `known` is an order that the index may not show yet.
    pub async fn search(
        &self,
        stored: Stored<PaymentRecord>,
        known: Option<&Reference>,
    ) -> Result<Option<Stored<PaymentRecord>>, Error> {
        let (key, reference) = (stored.value.key.clone(), stored.value.reference().map(str::to_owned));
        let finding = self.find(&stored.value, known).await?;
        Ok(self.store.write_over(&key, Some(stored), &Input::Searched { reference, finding }).await?.stored)
    }

    /// It reads one or two partitions and the few orders in them, however many orders there are.
    async fn find(&self, payment: &PaymentRecord, known: Option<&Reference>) -> Result<Finding, Error> {
        let forms = self
            .store
            .policy(&payment.key)
            .matching()
            .orders_meant_by(payment.reference().unwrap_or_default());
        let partitions = forms.iter().map(String::as_str).map(Partition::of_plain_form);
        let mut orders = self.store.nominated::<OrderRecord>(Vec::from_iter(partitions), MAX_FITTING).await?;
        let own = payment.order_reference();
        orders.extend(own.iter().chain(known).cloned());
        let registered = self.store.registered_among(&orders).await?;
        if own.is_some_and(|own| registered.contains(&own)) {
            return Ok(Finding::OwnOrder);
        }
        // A clock that was fast at the first order must not make the payments since then pass for early ones.
        let plausible = |at: Timestamp| if at.is_ahead_of(self.store.now()) { Timestamp::MIN } else { at };
        let first_order_at = Firsts::of(self.store).time(First::Order).await?.map(plausible);
        Ok(Finding::NoOrder { fitting: registered.into_iter().collect(), first_order_at })
    }
}
