//! What the shop says is owed.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::record::OrderRecord;
use crate::{
    Timestamp,
    contact::Contacts,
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
    /// When it is closed, unless it is paid by then. A reopening leaves this as it is, so that a repeat is still known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expires_at: Option<Timestamp>,
    /// What it is for, in words for the payer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: Option<String>,
    /// Where a payer goes after paying.
    #[serde(default, skip_serializing_if = "is_default")]
    pub return_url: Option<String>,
    /// Whether it is normal for it to be paid in part.
    #[serde(default, skip_serializing_if = "is_default")]
    pub instalments: Option<bool>,
    /// No earlier payment counts, unless a person says so.
    #[serde(default, skip_serializing_if = "is_default")]
    pub payments_since: Option<Timestamp>,
}

impl Terms {
    /// Those of an order that has only an amount.
    pub fn owing(amount: Money) -> Self {
        Self {
            amount,
            metadata: None,
            expires_at: None,
            description: None,
            return_url: None,
            instalments: None,
            payments_since: None,
        }
    }

    /// Takes a payer out of the shop's own words.
    pub(super) fn erase(&mut self, contacts: &Contacts) {
        self.metadata.iter_mut().for_each(|metadata| metadata.erase(contacts));
        self.description.iter_mut().chain(&mut self.return_url).for_each(|text| contacts.erase_from(text));
    }
}

impl OrderRecord {
    /// A repeat can add what the first registration left out, unless that decides which money counts.
    pub(super) fn register_again(&mut self, later: &Terms, now: Timestamp) -> Result<(), Contradiction> {
        self.take_all_but_amount(later, now)?;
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
        self.take_all_but_amount(later, now)?;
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

    fn take_all_but_amount(&mut self, later: &Terms, now: Timestamp) -> Result<(), Contradiction> {
        let (held, differs) = (&mut self.terms, Contradiction::Order);
        if later.amount.currency != held.amount.currency {
            return Err(differs("currency"));
        }
        if later.payments_since.is_some() && later.payments_since != held.payments_since {
            return Err(differs("payments_since"));
        }
        if let Some(expires_at) = later.expires_at.filter(|_| held.expires_at.is_none()) {
            self.life.limit(expires_at, now)?;
        }
        agree(&mut held.expires_at, &later.expires_at, differs("expires_at"))?;
        agree(&mut held.instalments, &later.instalments, differs("instalments"))?;
        // A repeat has the shop's words as they were before the payer was erased from them.
        if !self.is_forgotten {
            agree(&mut held.metadata, &later.metadata, differs("metadata"))?;
            agree(&mut held.description, &later.description, differs("description"))?;
            agree(&mut held.return_url, &later.return_url, differs("return_url"))?;
        }
        Ok(())
    }
}
