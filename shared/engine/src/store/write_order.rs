//! The write path of an order.

use sika_core::{
    Reference,
    ledger::order::{self, OrderContext, OrderInput, OrderRecord},
    time::DAY,
};

use super::{
    Store,
    write::{MAX_CONFLICTS, Tried, Written},
};
use crate::{error::Error, ports::Stored};

impl Store {
    /// Applies `input`, which must hold no count: one of those has to be made again after a conflict.
    pub(crate) async fn write_order(
        &self,
        reference: &Reference,
        input: &OrderInput,
    ) -> Result<Written<OrderRecord>, Error> {
        self.write_order_over(reference, self.read_order(reference).await?, input).await
    }

    /// The same, for a writer that has just read the order as `current`.
    pub(crate) async fn write_order_over(
        &self,
        reference: &Reference,
        mut current: Option<Stored<OrderRecord>>,
        input: &OrderInput,
    ) -> Result<Written<OrderRecord>, Error> {
        for _ in 0..MAX_CONFLICTS {
            match self.try_order(reference, current, input).await? {
                Tried::Done(written) => return Ok(written),
                Tried::Overtaken(other) => current = other,
            }
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }

    pub(crate) async fn try_order(
        &self,
        reference: &Reference,
        current: Option<Stored<OrderRecord>>,
        input: &OrderInput,
    ) -> Result<Tried<OrderRecord>, Error> {
        let (config, links) = (&self.settings.config, self.pay_links());
        let context = OrderContext {
            reference,
            mode: config.mode,
            retention: DAY * config.retention_days,
            has_typed_references: self.settings.sources.values().any(|source| source.matching.is_typed()),
            links: links.as_ref(),
            now: self.now(),
            jitter: self.ports.clock.random(),
            actor: self.actor.as_ref(),
        };
        let before = current.as_ref().map(|stored| &stored.value);
        if let Some(order) = order::apply(before, input, &context)? {
            return self.commit(current, order).await;
        }
        if let Some(order) = before.filter(|_| matches!(input, OrderInput::Register(_))) {
            self.hint_overdue_work(order).await;
        }
        Ok(Tried::Done(Written { stored: current, replaced: None }))
    }
}
