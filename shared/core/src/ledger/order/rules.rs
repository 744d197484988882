//! What protects an order from a change in how its payments are weighed, when no money has moved.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::record::OrderRecord;
use crate::ledger::payment::Share;

/// By which rules an order is added up. An upgrade alone must not ship an order, uncover it or give it an excess.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Rules {
    /// It was registered under format 3 or later.
    #[default]
    Present,
    /// It was registered under format 2, and neither its amount nor what is paid has changed since. So every
    /// balance counts in full, and any fee can excuse a surplus.
    Format2,
    /// It was registered under format 2, and has changed since. The present rules apply, except that it must be paid
    /// to the last minor unit, as the shop expected when it registered the order.
    Upgraded,
}

impl Rules {
    /// The order's amount or its money has changed, so whatever follows is no longer the upgrade's doing.
    pub fn on_change(&mut self) {
        if *self == Self::Format2 {
            *self = Self::Upgraded;
        }
    }
}

impl OrderRecord {
    /// A payment's present `share`, as this order is to list it.
    pub(super) fn as_listed(&self, mut share: Share) -> Share {
        let earlier = self.counted().find(|earlier| earlier.key == share.key);
        if self.rules == Rules::Format2 {
            // A lookup can now read another fee than format 2 did, which would uncover a surplus or hide one.
            share.fee_minor = earlier.map_or(share.fee_minor, |earlier| earlier.fee_minor);
            return Share {
                payer_fee_minor: None,
                moves_whole_units: false,
                amount_in_question: None,
                ..share
            };
        }
        if let Some(earlier) = earlier.filter(|_| self.paid_at.is_some()) {
            // The order has shipped. To take the payment out now would tell the shop of a refund that nobody made.
            share.amount_in_question = None;
            if self.rules == Rules::Upgraded {
                share.payer_fee_minor = earlier.payer_fee_minor;
            }
        }
        share
    }
}
