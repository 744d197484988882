//! What the shop says is owed.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::record::OrderRecord;
use crate::{
    Timestamp,
    ledger::record::{Contradiction, NoteKind, agree, is_default},
    money::Money,
    payment::Metadata,
};

/// What the shop registers for an order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// What is owed. It is above 0.
    pub amount: Money,
    /// Anything the shop wants back in events.
    #[serde(default, skip_serializing_if = "is_default")]
    pub metadata: Option<Metadata>,
}

impl OrderRecord {
    /// A repeat can add metadata, and nothing else.
    pub(super) fn register_again(&mut self, later: &Terms) -> Result<(), Contradiction> {
        self.take_all_but_amount(later)?;
        if later.amount != self.terms.amount {
            return Err(Contradiction::OrderAmount(self.terms.amount));
        }
        Ok(())
    }

    pub(super) fn change_amount(
        &mut self,
        later: &Terms,
        previous_minor: i64,
        now: Timestamp,
    ) -> Result<(), Contradiction> {
        self.take_all_but_amount(later)?;
        let present = self.terms.amount;
        let is_repeat = later.amount == present && self.previous_amount_minor == Some(previous_minor);
        if is_repeat {
            return Ok(());
        }
        if self.paid_at.is_some() {
            return Err(Contradiction::OrderWasPaid);
        }
        if previous_minor != present.minor {
            return Err(Contradiction::PreviousAmount(present));
        }
        self.terms.amount = later.amount;
        self.rules.on_change();
        self.previous_amount_minor = Some(previous_minor);
        self.history.note(
            now,
            NoteKind::Registration,
            &format!("expecting {} in place of {present}", later.amount),
        );
        Ok(())
    }

    fn take_all_but_amount(&mut self, later: &Terms) -> Result<(), Contradiction> {
        if later.amount.currency != self.terms.amount.currency {
            return Err(Contradiction::Order("currency"));
        }
        // A repeat has the metadata as it was before the payer was erased from it.
        let metadata = later.metadata.clone().filter(|_| !self.is_forgotten);
        agree(&mut self.terms.metadata, &metadata, Contradiction::Order("metadata"))
    }
}
