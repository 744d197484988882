//! What a person should look at. Each concern stays until its cause is gone or somebody dismisses it.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::{
    history::{Act, History, NoteKind},
    is_default,
};
use crate::{Timestamp, text};

const MAX_DETAIL_BYTES: usize = 300;
const MAX_OF_A_KIND: usize = 10;

/// One thing to look at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Concern {
    /// What sort.
    pub kind: ConcernKind,
    /// Its cause, in words. Another cause is another concern.
    pub detail: String,
    /// When it was raised.
    pub since: Timestamp,
    /// A dismissed concern is kept while its cause lasts, so that the same cause does not raise it again.
    #[serde(default, skip_serializing_if = "is_default")]
    dismissed: bool,
}

/// What sort of thing a person should look at.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ConcernKind {
    /// It was paid, but not as registered.
    Mismatch,
    /// The provider contradicts the ledger. A lookup that agrees ends it.
    Disagreement,
    /// The provider said something that Sika does not understand. A lookup that is clear ends it.
    Unclear,
    /// It was given another reference after the shop was told of it. Only a person ends it.
    ReferenceChanged,
    /// A dispute is open.
    OpenDispute,
    /// It is approved, and its amount is unknown.
    NoAmount,
    /// A callback told of money, and the provider's API has not confirmed it.
    Unconfirmed,
    /// An unsigned callback gave another amount or receipt than is recorded.
    CallbackDiffers,
    /// A webhook told of money, and there is no way to ask.
    CannotAsk,
    /// A refund or a dispute does not fit any sale.
    Unplaced,
    /// Its source's start withheld the approval, although a success webhook brought it or its time is unknown.
    /// An order has this concern while it waits for a payment that is withheld for any reason.
    Withheld,
    /// It holds money, and no order has its reference.
    Unmatched,
    /// A payment that may have been meant for an order was matched to another.
    Taken,
    /// An order has been paid in part.
    Underpaid,
    /// An order has been paid too much.
    Overpaid,
    /// An order is cancelled or expired, and holds money.
    ClosedWithMoney,
    /// An order that was paid has lost a payment by a forced move. It ends when the order is covered again.
    MovedAway,
    /// An order is covered again after `order.refunded`.
    PaidAgain,
    /// One of an order's payments is in another currency.
    OtherCurrency,
    /// One of an order's payments was made long before the order.
    TooOld,
    /// A callback gives a lower amount for one of an order's payments than is recorded.
    InQuestion,
    /// A prompt for an order may have been paid, and Sika has no payment for it.
    AttemptInDoubt,
    /// An order has more payments than it can list. Only a person ends it.
    TooManyPayments,
}

impl ConcernKind {
    /// Whether it means that a balance may be wrong through a provider's fault, which also raises the alarm.
    pub fn is_alarming(self) -> bool {
        matches!(self, Self::Disagreement | Self::Unclear | Self::CannotAsk | Self::Unplaced)
    }

    /// Whether it is raised by something that happened. The others are derived from the record on every write.
    fn is_remembered(self) -> bool {
        matches!(
            self,
            Self::Disagreement
                | Self::Unclear
                | Self::ReferenceChanged
                | Self::MovedAway
                | Self::TooManyPayments
        )
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Concerns(Vec<Concern>);

impl Concerns {
    pub fn raise(&mut self, kind: ConcernKind, detail: &str, now: Timestamp) {
        let detail = text::tidy(detail, MAX_DETAIL_BYTES);
        let of_kind = || self.0.iter().filter(|held| held.kind == kind);
        if of_kind().any(|held| held.detail == detail) {
            return;
        }
        if of_kind().count() >= MAX_OF_A_KIND {
            // While they are all open, a person has reason enough to look.
            let Some(place) = self.0.iter().position(|held| held.kind == kind && held.dismissed) else {
                return;
            };
            self.0.remove(place);
        }
        self.0.push(Concern { kind, detail, since: now, dismissed: false });
    }

    /// Ends the concerns of `kind` whose causes are not among `details`.
    pub fn keep_only(&mut self, kind: ConcernKind, details: &[String]) {
        self.0.retain(|held| held.kind != kind || details.iter().any(|detail| held.is_about(detail)));
    }

    pub fn open(&self) -> impl Iterator<Item = &Concern> {
        self.0.iter().filter(|concern| !concern.dismissed)
    }

    /// When the latest of the open ones was raised.
    pub fn latest(&self) -> Option<Timestamp> {
        self.open().map(|concern| concern.since).max()
    }

    pub fn close_all(&mut self) {
        for concern in &mut self.0 {
            concern.dismissed = true;
        }
    }

    /// An operator closes them.
    pub fn dismiss(&mut self, note: Option<&str>, history: &mut History, act: Act<'_>) {
        let count = self.open().count();
        if count > 0 {
            self.close_all();
            let note = note.map(|note| format!(": {note}")).unwrap_or_default();
            history.note_act(act, &format!("{count} concern(s) dismissed{note}"));
        }
    }

    /// Leaves the derived concerns that have `causes`, and enters each that is new since `before` in the history.
    pub fn review(
        &mut self,
        causes: &[(ConcernKind, String)],
        before: &Self,
        history: &mut History,
        now: Timestamp,
    ) {
        let lasts =
            |held: &Concern| causes.iter().any(|(kind, detail)| held.kind == *kind && held.is_about(detail));
        self.0.retain(|held| held.kind.is_remembered() || lasts(held));
        for (kind, detail) in causes {
            self.raise(*kind, detail, now);
        }
        for new in self.open().filter(|held| !before.0.contains(held)) {
            history.note(now, NoteKind::Concern, &new.detail);
        }
    }
}

impl Concern {
    pub(crate) fn is_about(&self, detail: &str) -> bool {
        self.detail == text::tidy(detail, MAX_DETAIL_BYTES)
    }
}
