//! Whether a payment's approval is the shop's to hear of, by the rules for a source's start and `deliver`.

use std::time::Duration;

use sika_core::{
    Timestamp,
    ledger::Withheld,
    time::{DAY, SECOND},
};
use sika_simulator::{Cause, Feature, Oddity};

use super::case::Case;
use crate::workload::operator::Choices;

/// A webhook that says "pending" can arrive this long after the payment, and so make it look newer.
const LATE_NEWS: Duration = Duration::from_mins(15);

/// What the rules say of an approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::workload) enum Approval {
    Sent,
    Withheld,
    /// The settings were changing, or the provider does not say enough.
    Either,
}

impl Case<'_> {
    /// Whether the approval must reach the shop before any release.
    pub fn approval(&self) -> Approval {
        let writes = self.records.iter().filter_map(|record| self.state.writes.get(&record.key));
        let Some(decided_at) = writes.filter_map(|writes| writes.collected_at).min() else {
            return Approval::Either;
        };
        let verdicts = self.diary.around(decided_at).map(|choices| self.approval_under(choices));
        verdicts
            .reduce(|one, other| if one == other { one } else { Approval::Either })
            .unwrap_or(Approval::Either)
    }

    fn approval_under(&self, choices: &Choices) -> Approval {
        let name = &self.story.key.source;
        if !choices.deliver {
            // The approval of a payment that is already reversed is made only if the money comes back.
            return if self.sale.entries.len() == 1 { Approval::Withheld } else { Approval::Either };
        }
        if let Some(&start) = choices.start_at.get(name) {
            return self.approval_from(start);
        }
        match self.approval_from(self.diary.set_up_at()) {
            Approval::Sent => Approval::Sent,
            by_age if self.story.life.registrations.is_empty() => by_age,
            // A registration overrides the default start, unless delivery is off when it comes.
            _ if self.always_had_api()
                && !self.was_withheld_for_delivery()
                && !self.story.registered.borrow().is_empty()
                && self.diary.all().all(|choices| !choices.start_at.contains_key(name)) =>
            {
                Approval::Sent
            }
            _ => Approval::Either,
        }
    }

    fn was_withheld_for_delivery(&self) -> bool {
        self.diary.all().any(|choices| !choices.deliver)
            && self.records.iter().any(|record| record.withheld() == Some(Withheld::DeliveryOff))
    }

    fn approval_from(&self, start: Timestamp) -> Approval {
        let (format, sale) = (self.story.format, self.sale);
        let Some(settled_at) = sale.settled_at else { return Approval::Either };
        // Clocks differ, and some times are in whole seconds.
        let safely_after = start + SECOND * 3;
        let has_no_time = format.has(Feature::NoTimes) || self.had(Oddity::FarFuture);
        // With no time to go by, a sale that Sika knows only because money went back can be of any age.
        let was_success_told =
            self.story.news.borrow().iter().any(|news| news.step.collects() && news.arrived > 0)
                && !self.had(Oddity::UnknownStatus);
        // The success lifts that doubt, unless delivery is off when it comes.
        let is_doubt_lifted = was_success_told && !self.was_withheld_for_delivery();
        // A refund that is under way or an open dispute raises the doubt too, and leaves no entry if it then fails.
        let has_any_return = !(sale.refunds.is_empty() && sale.disputes.is_empty());
        let has_money_going_back = sale.entries.len() > 1 || (has_no_time && has_any_return);
        if (has_no_time || self.may_be_known_by_dispute()) && !is_doubt_lifted && has_money_going_back {
            return Approval::Either;
        }
        if sale.created_at >= safely_after {
            return Approval::Sent;
        }
        if has_no_time {
            return Approval::Either;
        }
        if settled_at + LATE_NEWS < start {
            return Approval::Withheld;
        }
        let cause = sale.entries.first().map_or(Cause::Collection, |entry| entry.cause);
        let is_dated_after = format.dated.contains(&cause) && settled_at >= safely_after;
        let was_polled_after = self.always_had_api()
            && self.story.life.oddity.is_none()
            && self
                .story
                .registered
                .borrow()
                .iter()
                .any(|registration| registration.at.max(start) + DAY < settled_at);
        if is_dated_after || was_polled_after { Approval::Sent } else { Approval::Either }
    }

    /// Whether Sika withheld one of its events at a time when delivery may have been off.
    pub fn was_withheld_while_off(&self) -> bool {
        let writes = self.records.iter().filter_map(|record| self.state.writes.get(&record.key));
        writes
            .flat_map(|writes| &writes.withheld)
            .any(|&at| self.diary.around(at).any(|choices| !choices.deliver))
    }
}
