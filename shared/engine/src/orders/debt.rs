//! The update that a payment owes its order, and its move to another order, which is a debt to both.

use std::collections::BTreeMap;

use sika_core::{
    Key, Reference,
    ledger::{Contradiction, Input, Record},
};
use tracing::{info, warn};

use super::Occasion;
use crate::{
    Engine, Error,
    ports::Stored,
    write::{Known, MAX_CONFLICTS},
};

/// Which references one write has found to have an order, so that a conflict costs no second read.
#[derive(Default)]
pub(crate) struct Registered(BTreeMap<Reference, bool>);

impl Engine {
    /// Makes a debt of each of the payment's unchecked orders that is registered.
    pub(crate) async fn check_orders(&self, payment: &mut Record, known: &mut Registered) {
        let mut orders = payment.unchecked_orders();
        let unknown: Vec<Reference> =
            orders.iter().filter(|order| !known.0.contains_key(order)).cloned().collect();
        if !unknown.is_empty() {
            let found = match self.ports.orders.get_many(&unknown).await {
                Ok(found) => found
                    .into_iter()
                    .map(|order| order.map_or_else(|bad| bad.key, |order| order.value.reference))
                    .collect(),
                // That must not hold the payment up, and a debt to an order that is not there simply ends.
                Err(error) => {
                    warn!(source = %payment.key.source, transaction_id = %payment.key.transaction_id, %error, "its order could not be read");
                    unknown.clone()
                }
            };
            known.0.extend(unknown.into_iter().map(|order| (order.clone(), found.contains(&order))));
        }
        orders.retain(|order| known.0.get(order) == Some(&true));
        payment.note_orders(orders, self.now());
    }

    /// Has the payment counted by each order that it owes an update, and gives it as it then stands.
    pub(crate) async fn pay_debt(&self, stored: Stored<Record>) -> Result<Option<Stored<Record>>, Error> {
        let Some(debt) = stored.value.debt().cloned() else { return Ok(Some(stored)) };
        let (key, present) = (stored.value.key.clone(), stored.value.order_reference());
        let mut is_listed = false;
        for reference in &debt.orders {
            let _turn = self.counting.take(reference).await;
            let Some(mut order) = self.ports.orders.get(reference).await? else { continue };
            let occasion = Occasion::Debt(&stored.value);
            if !occasion.is_met_by(&order.value) {
                order = self.count_order(order, occasion).await?.order;
            }
            is_listed |= present.as_ref() == Some(reference) && order.value.lists(&key);
        }
        let counted = Input::Counted { revision: stored.value.revision(), is_listed };
        Ok(self.write(&key, stored.into(), &counted).await?.stored)
    }

    /// Moves a payment to a registered order, or names its own order for it. `None` if there is no such payment.
    ///
    /// The wish is stored first, so the processor finishes a move that is interrupted.
    pub async fn assign(&self, key: &Key, order: &Reference) -> Result<Option<Record>, Error> {
        self.ports.orders.get(order).await?.ok_or_else(|| Contradiction::NoOrder(order.clone()))?;
        let mut payment = self.write(key, Known::Nothing, &Input::Assign(order.clone())).await?.stored;
        for _ in 0..MAX_CONFLICTS {
            let Some(stored) = payment else { return Ok(None) };
            if stored.value.debt().is_some() {
                payment = self.pay_debt(stored).await?;
                continue;
            }
            let present = stored.value.reference().unwrap_or_default();
            if present != order.as_str() {
                return Err(Contradiction::NeededByOrder(present.to_owned()).into());
            }
            info!(source = %key.source, transaction_id = %key.transaction_id, %order, "payment assigned");
            return Ok(Some(stored.value));
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }
}
