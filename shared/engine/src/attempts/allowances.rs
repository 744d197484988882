//! Keeping the attempts of pay pages within their allowances.

use std::collections::BTreeMap;

use sika_core::{
    LedgerKey, SourceName, Timestamp,
    attempt::{ActionKind, Allowance},
    ledger::{Contradiction, attempt::Draft, order::OrderRecord},
};

use crate::{
    error::Error,
    ports::Slot,
    store::{MAX_CONFLICTS, Store},
};

/// When a phone was prompted, by the turn that each prompt was for.
type Prompts = BTreeMap<String, Timestamp>;

/// Counts what pay pages ask for.
#[derive(Clone, Copy)]
pub(super) struct Allowances<'a> {
    store: &'a Store,
    key: &'a LedgerKey,
}

impl<'a> Allowances<'a> {
    /// Those that `draft` must keep within, if it is from a pay page.
    pub fn for_draft(store: &'a Store, draft: &Draft) -> Option<Self> {
        draft.browser.as_ref()?;
        Some(Self {
            store,
            key: store.settings().ledger_key.as_ref().expect("a page marks browsers with this key"),
        })
    }

    /// Fails unless there is room for `draft`. The write that takes `order` counts it there, on condition that the order
    /// is still as it is here.
    pub async fn admit(self, draft: &Draft, order: &OrderRecord) -> Result<(), Error> {
        self.check(Allowance::OfOrder, order.attempts_from_page())?;
        let phone = draft.details.as_ref().and_then(|details| details.phone.as_deref());
        match phone.filter(|_| draft.plan.action == ActionKind::Prompt) {
            Some(phone) => self.count_prompt(phone, order).await,
            None => Ok(()),
        }
    }

    /// Only one attempt can take an order from its present holder. So all that race for that turn count as one prompt.
    async fn count_prompt(self, phone: &str, order: &OrderRecord) -> Result<(), Error> {
        let name: SourceName = self.key.mark("prompted phone", phone).parse().expect("hex is a valid name");
        let turn = order.turn(self.key);
        for _ in 0..MAX_CONFLICTS {
            let stored = self.store.read_slot::<Prompts>(&name, Slot::Prompts).await?;
            let (version, now) = (stored.as_ref().map(|stored| stored.version), self.store.now());
            let mut prompts = stored.map(|stored| stored.value).unwrap_or_default();
            prompts.retain(|other, at| *other != turn && Allowance::counts(*at, now));
            self.check(Allowance::OfPhone, prompts.values().copied())?;
            prompts.insert(turn.clone(), now);
            if self.store.write_slot(&name, Slot::Prompts, &prompts, version).await?.is_some() {
                return Ok(());
            }
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }

    fn check(self, allowance: Allowance, uses: impl Iterator<Item = Timestamp>) -> Result<(), Contradiction> {
        allowance
            .wait(uses, self.store.now())
            .map_or(Ok(()), |wait| Err(Contradiction::TooOften(allowance, wait)))
    }
}
