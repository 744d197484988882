//! The update that a payment owes its order, and its move to another order, which it owes to both.

use sika_core::{
    Key, Reference,
    ledger::{Contradiction, Input, Mover, PaymentRecord},
};
use tracing::info;

use super::{Orders, count::Occasion, matcher::Matcher};
use crate::{error::Error, ports::Stored, store::MAX_CONFLICTS};

impl Orders<'_> {
    /// Has the payment counted by each order that it owes an update, and gives it as it then stands.
    pub(crate) async fn update_for(
        &self,
        mut stored: Stored<PaymentRecord>,
    ) -> Result<Option<Stored<PaymentRecord>>, Error> {
        if stored.value.owes_search() {
            let Some(searched) = Box::pin(Matcher::new(self.store).search(stored, None)).await? else {
                return Ok(None);
            };
            stored = searched;
        }
        let Some(owed) = stored.value.owed_update().cloned() else { return Ok(Some(stored)) };
        let (key, present) = (stored.value.key.clone(), stored.value.order_reference());
        let mut is_kept = false;
        for reference in &owed.orders {
            let _turn = self.counting.take(reference).await;
            let Some(mut order) = self.store.read_order(reference).await? else { continue };
            let occasion = Occasion::Update(&stored.value);
            if !occasion.is_met_by(&order.value) {
                order = self.count(order, occasion).await?.order;
            }
            let keeps = order.value.lists(&key) || stored.value.mover() == Some(Mover::Match);
            is_kept |= present.as_ref() == Some(reference) && keeps;
        }
        let counted = Input::Counted { revision: stored.value.revision(), is_kept };
        Ok(self.store.write_over(&key, Some(stored), &counted).await?.stored)
    }

    /// Moves a payment to a registered order, or names its own order for it.
    ///
    /// The wish is stored first, so the processor finishes a move that is interrupted.
    pub async fn assign(&self, key: &Key, order: &Reference, mover: Mover) -> Result<PaymentRecord, Error> {
        self.registered(order).await?;
        let stored = self.store.write(key, &Input::Assign(order.clone(), mover)).await?.stored;
        let payment = self.finish_updates(stored.ok_or_else(|| Contradiction::no_payment(key))?).await?;
        let present = payment.reference().unwrap_or_default();
        if present != order.as_str() {
            return Err(Contradiction::NeededByOrder(present.to_owned()).into());
        }
        info!(source = %key.source, transaction_id = %key.transaction_id, %order, "payment assigned");
        Ok(payment)
    }

    /// The payment once it owes no update. One update can lead to another, as a move does.
    pub(crate) async fn finish_updates(
        &self,
        mut stored: Stored<PaymentRecord>,
    ) -> Result<PaymentRecord, Error> {
        let key = stored.value.key.clone();
        for _ in 0..MAX_CONFLICTS {
            if stored.value.owed_update().is_none() {
                return Ok(stored.value);
            }
            stored = self.update_for(stored).await?.ok_or_else(|| Contradiction::no_payment(&key))?;
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }
}
