//! What Sika could not have seen. A balance may differ from the provider's only for one of these reasons.

use std::fmt;

use sika_core::time::HOUR;
use sika_simulator::{Feature, Step, Style};

use super::case::Case;
use crate::workload::story::News;

/// Why Sika could not know a payment's balance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unseen {
    /// No webhook came, the shop did not register it, and the provider has no list.
    NeverAnnounced,
    /// The same, but the provider has a list, which was not yet being read.
    BeforeTheSweeps,
    /// A webhook was lost or none exists, and the provider has no API.
    NoApi,
    /// The same, but the source never had its API key.
    NoKey,
    /// The provider had reported a final failure, and the callback of the later success was lost.
    AfterFinalFailure,
    /// No webhook came for a change that the provider made after Sika's last recheck.
    AfterLastRecheck,
    /// Only a list shows the refund, and that was not yet being read.
    RefundBeforeTheSweeps,
    /// The provider no longer answered about it when Sika first could ask.
    Forgotten,
    /// It is a charge with no payment intent, which Sika does not record.
    BareCharge,
}

impl fmt::Display for Unseen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NeverAnnounced => "no webhook, no registration, and the provider has no list",
            Self::BeforeTheSweeps => "no webhook, no registration, and made before the list was read",
            Self::NoApi => "no webhook for a change, and the provider has no API",
            Self::NoKey => "no webhook for a change, and the source never had its key",
            Self::AfterFinalFailure => "no callback for a success after a final failure",
            Self::AfterLastRecheck => "no webhook for a change after the last recheck",
            Self::RefundBeforeTheSweeps => "a refund that only the list shows, made before the list was read",
            Self::Forgotten => "a sale from before the sweeps, about which the provider no longer answers",
            Self::BareCharge => "a charge with no payment intent",
        })
    }
}

impl Case<'_> {
    /// The reason, if there is one, why Sika cannot know this payment's balance.
    pub fn unseen(&self) -> Option<Unseen> {
        let (source, format, sale) = (self.source(), self.story.format, self.sale);
        let news = self.story.news.borrow();
        let moved_money = |news: &&News| sale.entries.iter().any(|entry| entry.at == news.at);
        let last_move = news.iter().rfind(moved_money);
        let is_last_move_untold = last_move.is_some_and(|news| news.arrived == 0);
        if sale.style == Style::BareCharge {
            return Some(Unseen::BareCharge);
        }
        if source.kind.credentials.is_empty() {
            // Each webhook gives the whole state.
            return is_last_move_untold.then_some(Unseen::NoApi);
        }
        if !source.has_api() {
            let is_untold = |news: &News| {
                // Of these steps' webhooks, some say only that a lookup is needed.
                let needs_all = news.step.follows_collection() || matches!(news.step, Step::Capture(_));
                news.arrived == 0 || (needs_all && news.arrived < news.sent)
            };
            let mut changes =
                news.iter().filter(|news| news.step.collects() || news.step.follows_collection());
            return changes.any(is_untold).then_some(Unseen::NoKey);
        }

        // The storm lasts under two hours, and Sika hears of most old sales within it.
        let storm_over_at = self.diary.set_up_at() + HOUR * 2;
        let is_forgotten_by = |at| format.forgets_after.is_some_and(|after| sale.created_at + after < at);
        if is_forgotten_by(storm_over_at) {
            return Some(Unseen::Forgotten);
        }
        let listed_since = self.diary.listed_since(&source.name);
        // Some lists give whole seconds.
        let is_before_the_sweeps = sale.created_at.seconds() <= listed_since.seconds();
        let is_told_too_late = self.story.registered.borrow().is_empty()
            && self.story.first_webhook_at.get().is_some_and(is_forgotten_by);
        if is_before_the_sweeps && is_told_too_late && self.has_concern() {
            return Some(Unseen::Forgotten);
        }
        let is_announced =
            news.iter().any(|news| news.arrived > 0) || !self.story.registered.borrow().is_empty();
        if !is_announced && self.records.is_empty() {
            if !source.can_list() {
                return Some(Unseen::NeverAnnounced);
            }
            if is_before_the_sweeps {
                return Some(Unseen::BeforeTheSweeps);
            }
        }
        let is_success_untold = news.iter().any(|news| news.step.collects() && news.arrived == 0);
        let is_failure_final = source.profile.rechecks_after_failure.is_empty() && !sale.failures.is_empty();
        if format.has(Feature::LateSuccess) && is_failure_final && is_success_untold {
            return Some(Unseen::AfterFinalFailure);
        }
        let age = last_move.zip(sale.settled_at).map(|(news, settled_at)| news.at.since(settled_at));
        if is_last_move_untold && format.unlisted_returns_within.is_some_and(|within| age >= Some(within)) {
            return Some(Unseen::AfterLastRecheck);
        }
        let is_early_refund =
            |news: &News| matches!(news.step, Step::Refund(_)) && news.at.seconds() <= listed_since.seconds();
        (format.has(Feature::RefundsOnlyListed) && news.iter().any(is_early_refund))
            .then_some(Unseen::RefundBeforeTheSweeps)
    }
}
