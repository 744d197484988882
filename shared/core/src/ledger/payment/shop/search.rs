//! A payment's search for an order, when none is registered under its reference.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::approval::Approval;
use crate::{
    Reference, Timestamp,
    ledger::{payment::record::PaymentRecord, record::is_default},
    matching::Matching,
    text::quoted,
};

/// The most orders that a payment names as ones that it may be for.
pub const MAX_FITTING: usize = 5;

/// How far the search under its present reference has got.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Search {
    /// There has been no need: its order was there, or the shop had none at all.
    #[default]
    NotBegun,
    /// It is part of the update that the payment owes.
    Due,
    /// It has an order, so the finding of a slower search is out of date.
    Ended,
    /// It has none.
    Open {
        /// The orders that its reference fits.
        #[serde(default, skip_serializing_if = "is_default")]
        fitting: Vec<Reference>,
        /// It is from before the shop's first order, and so no concern.
        #[serde(default, skip_serializing_if = "is_default")]
        is_early: bool,
    },
}

/// A reference that the payer typed, and that Sika has replaced with an order's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Typed {
    pub text: String,
    pub matched_at: Timestamp,
}

/// What a search among the orders found.
#[derive(Clone, Debug)]
pub enum Finding {
    /// An order has exactly the payment's reference.
    OwnOrder,
    /// None has.
    NoOrder {
        /// Those that it fits.
        fitting: Vec<Reference>,
        /// When the shop registered its first order.
        first_order_at: Option<Timestamp>,
    },
}

/// A payment that nobody has named an order for.
#[derive(Clone, Copy)]
pub struct Seeker<'a> {
    record: &'a PaymentRecord,
    matching: &'a Matching,
}

impl<'a> Seeker<'a> {
    /// `record` as one, if it was collected, and neither the shop nor a person nor Sika has said what it is for.
    pub fn of(record: &'a PaymentRecord, matching: &'a Matching) -> Option<Self> {
        let link = &record.order;
        let has_word =
            record.registration.is_some() || link.is_assigned || link.typed.is_some() || record.is_moving();
        let is_wanted = matching.has_orders || matching.is_typed();
        let is_collected = record.is_confirmed() && record.facts.was_collected();
        (is_collected && is_wanted && !has_word).then_some(Self { record, matching })
    }

    /// Whether it has become one since `before`, or has another reference.
    pub fn is_new(self, before: Option<&PaymentRecord>) -> bool {
        before.is_none_or(|before| {
            !before.facts.was_collected() || before.reference() != self.record.reference()
        })
    }

    /// Whether it would find something new, if it searched with `order` in mind.
    pub fn has_missed(self, order: &Reference) -> bool {
        let Some(reference) = self.record.reference() else { return false };
        let (is_own, fits) = (reference == order.as_str(), self.matching.fits(reference, order.as_str()));
        match &self.record.order.search {
            Search::NotBegun => !is_own && fits && self.can_be_matched(),
            Search::Open { fitting, .. } => {
                is_own || (fits && fitting.len() < MAX_FITTING && !fitting.contains(order))
            }
            Search::Due | Search::Ended => false,
        }
    }

    /// Whether Sika may give it the reference of the one order that fits.
    pub(crate) fn can_be_matched(self) -> bool {
        self.matching.is_typed() && !self.record.order.is_from_before_matching
    }

    /// Whether it was paid before `first_order_at`. Where Sika heard of it only later, the provider's time must be
    /// clearly earlier, since that comes from another clock and is often in whole seconds.
    pub(crate) fn is_early(self, first_order_at: Option<Timestamp>) -> bool {
        let (record, Some(first)) = (self.record, first_order_at) else { return true };
        let settled_at = record.facts.settled_at().unwrap_or(record.created_at);
        settled_at < first && (record.created_at < first || first.is_in_future(settled_at))
    }

    /// Its `unmatched` concern, if it has one.
    pub(crate) fn concern(self) -> Option<String> {
        let (record, facts) = (self.record, &self.record.facts);
        let Search::Open { fitting, is_early: false } = &record.order.search else { return None };
        if !self.matching.has_orders || record.approval != Approval::Allowed || facts.balance() == Some(0) {
            return None;
        }
        let money = facts.amount.map_or("its money".into(), |amount| amount.to_string());
        let mut detail = match record.reference() {
            Some(reference) => {
                format!("{money} is on no order, because none has the reference {}", quoted(reference))
            }
            None => format!("{money} is on no order, because it came with no reference"),
        };
        if !fitting.is_empty() {
            let names: Vec<&str> = fitting.iter().map(Reference::as_str).collect();
            detail += &format!("; it may be for {}", names.join(" or "));
        }
        Some(detail)
    }
}
