//! The only reasons why a balance may differ from the provider's.
//!
//! Each follows from the payment's life, from what Sika was told, and from the operator's own settings. It has a
//! direction: the ledger may lack the steps that the reason hides, and no others. It also has a ceiling: the most
//! payments of a run that it may cover.

use std::{fmt, ops::RangeInclusive};

use sika_core::{ledger::ConcernKind, time::HOUR};
use sika_simulator::{Feature, Oddity, Quirk, Step, Style};

use super::{case::Case, origin::Gap};
use crate::workload::story::News;

/// Why Sika does not have a payment's balance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Excuse {
    /// The provider gives a status that no document has.
    UnknownStatus,
    /// The provider gives no amount, and the shop registered none.
    NoAmount,
    /// A webhook calls for a lookup, and the source never had its API key.
    CannotAsk,
    /// Its row has neither a type nor a session, and so could be any credit to the wallet.
    BareRow,
    /// It is an STK push whose answer and callback were both lost.
    UnnamedPush,
    /// No webhook came, the shop did not register it, and the provider has no list.
    NeverAnnounced,
    /// The same, but the provider has a list, which was not yet being read.
    BeforeTheSweeps,
    /// A webhook was lost or none exists, and the provider has no API.
    NoApi,
    /// The same, but the source never had its API key.
    NoKey,
    /// No webhook came for a change that the provider made after the last recheck that the manual promises.
    AfterLastRecheck,
    /// Only a list shows the refund, and that was not yet being read.
    RefundBeforeTheSweeps,
    /// The provider no longer answered about it when Sika first could ask.
    Forgotten,
    /// It is a charge with no payment intent, which Sika does not record.
    BareCharge,
}

impl Excuse {
    /// The concerns that can put it in front of a person. An excuse that has any holds only if the payment has one of
    /// them, a dead letter or an alarm. One that has none is something that Sika could not see.
    pub(super) fn concerns(self) -> &'static [ConcernKind] {
        match self {
            Self::UnknownStatus => &[ConcernKind::Unclear, ConcernKind::Unconfirmed],
            Self::NoAmount => &[ConcernKind::NoAmount, ConcernKind::CannotAsk],
            Self::CannotAsk => &[ConcernKind::CannotAsk, ConcernKind::Unplaced],
            Self::UnnamedPush => &[ConcernKind::AttemptInDoubt],
            Self::BareRow => &[ConcernKind::Unconfirmed, ConcernKind::Unplaced],
            _ => &[],
        }
    }

    /// Whether a person has been told of the payments that it covers.
    pub fn is_left_to_a_person(self) -> bool {
        !self.concerns().is_empty()
    }

    /// The most payments in 10,000 that it may cover. The large ones are about twice what long runs show.
    pub fn ceiling(self) -> u64 {
        match self {
            Self::UnknownStatus => 80,
            Self::NoAmount => 150,
            Self::CannotAsk => 25,
            Self::BareRow => 35,
            Self::UnnamedPush => 20,
            Self::NeverAnnounced => 250,
            Self::BeforeTheSweeps => 45,
            Self::NoApi => 220,
            Self::NoKey => 100,
            Self::AfterLastRecheck => 6,
            Self::RefundBeforeTheSweeps => 12,
            Self::Forgotten => 45,
            Self::BareCharge => 35,
        }
    }
}

impl fmt::Display for Excuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnknownStatus => "a status that no document has",
            Self::NoAmount => "no amount from the provider, and no registration",
            Self::CannotAsk => "a webhook that needs a lookup, and the source never had its key",
            Self::BareRow => "a row that could be any credit to the wallet",
            Self::UnnamedPush => "an STK push whose answer and callback were both lost",
            Self::NeverAnnounced => "no webhook, no registration, and the provider has no list",
            Self::BeforeTheSweeps => "no webhook, no registration, and made before the list was read",
            Self::NoApi => "no webhook for a change, and the provider has no API",
            Self::NoKey => "no webhook for a change, and the source never had its key",
            Self::AfterLastRecheck => "no webhook for a change after the last recheck",
            Self::RefundBeforeTheSweeps => "a refund that only the list shows, made before the list was read",
            Self::Forgotten => "a sale from before the sweeps, about which the provider no longer answers",
            Self::BareCharge => "a charge with no payment intent",
        })
    }
}

/// The balances that the ledger may have.
pub(super) type Balances = RangeInclusive<i64>;

const NOTHING: Balances = 0..=0;

impl Case<'_> {
    /// Each excuse that this payment has, with the balances that it allows.
    pub fn excuses(&self) -> Vec<(Excuse, Balances)> {
        let is_bare_row = self.sale.style == Style::Direct && self.account_has(Quirk::UntypedRows);
        let has_no_amount = self.provider_has(Feature::NoAmounts) && !self.is_registered();
        let needs_a_lookup = |news: &News| news.step.follows_collection() || news.arrived < news.sent.max(1);
        let excuses = [
            (self.gap() == Some(Gap::UnnamedPush)).then_some((Excuse::UnnamedPush, NOTHING)),
            self.had(Oddity::UnknownStatus).then(|| (Excuse::UnknownStatus, self.without(|_| true))),
            has_no_amount.then_some((Excuse::NoAmount, NOTHING)),
            self.lacks_key().then(|| (Excuse::CannotAsk, self.without(needs_a_lookup))),
            is_bare_row.then(|| (Excuse::BareRow, self.without(|news| news.arrived == 0))),
            self.unseen(),
        ];
        excuses.into_iter().flatten().collect()
    }

    /// What Sika could not see of it.
    fn unseen(&self) -> Option<(Excuse, Balances)> {
        if self.sale.style == Style::BareCharge {
            return Some((Excuse::BareCharge, NOTHING));
        }
        if self.provider_has(Feature::NoApi) {
            // Each webhook gives the whole state.
            let last_told =
                self.story.news.borrow().iter().rfind(|news| news.arrived > 0).map(|news| news.at);
            return Some((Excuse::NoApi, self.without(|news| Some(news.at) > last_told)));
        }
        if self.lacks_key() {
            return Some((Excuse::NoKey, self.without(|news| self.is_untold_without_key(news))));
        }
        if self.is_forgotten() {
            return Some((Excuse::Forgotten, NOTHING));
        }
        if !self.is_announced() && !self.provider_has(Feature::Lists) {
            return Some((Excuse::NeverAnnounced, NOTHING));
        }
        if !self.is_announced() && self.is_before_the_sweeps() && self.ledger_balance() == 0 {
            return Some((Excuse::BeforeTheSweeps, NOTHING));
        }
        if let Some((within, settled_at)) =
            self.story.format.unlisted_returns_within.zip(self.sale.settled_at)
        {
            let is_too_late = |news: &News| news.arrived == 0 && news.at.since(settled_at) >= within;
            return Some((Excuse::AfterLastRecheck, self.without(is_too_late)));
        }
        let listed_since = self.diary.listed_since(&self.story.key.source);
        let is_early_refund =
            |news: &News| matches!(news.step, Step::Refund(_)) && news.at.seconds() <= listed_since.seconds();
        self.provider_has(Feature::RefundsOnlyListed)
            .then(|| (Excuse::RefundBeforeTheSweeps, self.without(is_early_refund)))
    }

    /// Of some steps' webhooks, one says only that a lookup is needed. So a source with no key needs them all.
    fn is_untold_without_key(&self, news: &News) -> bool {
        let needs_all = news.step.follows_collection() || matches!(news.step, Step::Capture(_));
        news.arrived == 0 || (needs_all && news.arrived < news.sent)
    }

    /// Whether it was made before its provider's list is sure to have been read. Some lists give whole seconds.
    pub fn is_before_the_sweeps(&self) -> bool {
        self.sale.created_at.seconds() <= self.diary.listed_since(&self.story.key.source).seconds()
    }

    /// Whether the provider had stopped answering about it when Sika first could ask.
    pub fn is_forgotten(&self) -> bool {
        let Some(after) = self.story.format.forgets_after else { return false };
        let is_forgotten_by = |at| self.sale.created_at + after < at;
        // The storm lasts under two hours, and Sika hears of most old sales within it.
        let storm_over_at = self.diary.set_up_at() + HOUR * 2;
        let is_told_too_late =
            !self.is_registered() && self.story.first_webhook_at.get().is_some_and(is_forgotten_by);
        is_forgotten_by(storm_over_at) || (self.is_before_the_sweeps() && is_told_too_late)
    }

    /// The balances that follow from lacking any of the steps that are `hidden`. The ledger may have too much only
    /// by what those steps took, and too little only by what they brought.
    fn without(&self, hidden: impl Fn(&News) -> bool) -> Balances {
        let (mut least, mut most) = (self.sale.balance(), self.sale.balance());
        for news in self.story.news.borrow().iter().filter(|news| hidden(news)) {
            let effect = self.effect_of(news.step);
            least -= effect.max(0);
            most -= effect.min(0);
        }
        least.max(0)..=most.min(self.sale.collected)
    }

    /// The most that `step` can add to the balance, or take from it.
    fn effect_of(&self, step: Step) -> i64 {
        let sale = self.sale;
        match step {
            Step::Prompt | Step::Fail | Step::FailStranger | Step::OpenDispute(_) => 0,
            Step::Approve | Step::Capture(_) | Step::Restore | Step::FailRefund => sale.collected,
            Step::RejectRefund(place) => sale.refunds[place].minor,
            Step::WinDispute(place) => sale.disputes[place].minor,
            // Some providers give a refund's amount only when it begins.
            Step::Refund(minor) | Step::BeginRefund(minor) | Step::ConcedeDispute(_, minor) => -minor,
            Step::FinishRefund(place) => -sale.refunds[place].minor,
            Step::LoseDispute(place) => -sale.disputes[place].minor,
            Step::Reverse | Step::Correct => -sale.collected,
        }
    }
}
