//! Whether a payment's approval is the shop's to hear of, by the rules for a source's start and `deliver`.

use std::time::Duration;

use sika_core::{
    Timestamp,
    time::{DAY, SECOND},
};
use sika_simulator::{Cause, Feature, Oddity};

use super::case::Case;
use crate::workload::operator::Choices;

/// A webhook that says "pending" can arrive this long after the payment, and so make it look newer.
const LATE_NEWS: Duration = Duration::from_mins(15);

/// What the rules say of an approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Approval {
    Sent,
    /// It can be withheld at first, until a registration or a success webhook shows that it is wanted.
    SentOnceKnown,
    Withheld,
    /// The settings were changing, or the provider does not say enough.
    Either,
}

impl Case<'_> {
    /// Whether the approval must reach the shop before any release.
    pub fn approval(&self) -> Approval {
        let Some(decided_at) = self.writes().filter_map(|writes| writes.collected_at).min() else {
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
        if self.is_recorded() {
            // A person's word overrides a start, unless the provider's came first.
            return Approval::Either;
        }
        if let Some(&start) = choices.start_at.get(name) {
            return self.approval_from(start);
        }
        match self.approval_from(self.diary.set_up_at()) {
            sent @ (Approval::Sent | Approval::SentOnceKnown) => sent,
            by_age if self.story.life.registrations.is_empty() => by_age,
            // A registration overrides the default start, unless delivery is off when it comes.
            _ if self.always_had_api()
                && !self.diary.had_delivery_off()
                && self.is_registered()
                && self.diary.all().all(|choices| !choices.start_at.contains_key(name)) =>
            {
                Approval::SentOnceKnown
            }
            _ => Approval::Either,
        }
    }

    fn approval_from(&self, start: Timestamp) -> Approval {
        let (format, sale) = (self.story.format, self.sale);
        let Some(settled_at) = sale.settled_at else { return Approval::Either };
        // Clocks differ, and some times are in whole seconds.
        let safely_after = start + SECOND * 3;
        // To a slow clock, the provider's times are in the future too.
        let has_no_time = format.has(Feature::NoTimes)
            || self.had(Oddity::FarFuture)
            || self.booked_by_wrong_clock().is_some();
        // With no time to go by, a sale that Sika knows only because money went back can be of any age.
        let was_success_told = self.is_success_told() && !self.had(Oddity::UnknownStatus);
        // The success lifts that doubt, unless delivery is off when it comes.
        let is_doubt_lifted = was_success_told && !self.diary.had_delivery_off();
        // A refund that is under way or an open dispute raises the doubt too, and leaves no entry if it then fails.
        let has_money_going_back = sale.entries.len() > 1 || (has_no_time && self.has_any_return());
        let is_doubted = (has_no_time || self.may_be_known_by_dispute()) && has_money_going_back;
        if is_doubted && !is_doubt_lifted {
            return Approval::Either;
        }
        if sale.created_at >= safely_after {
            return if is_doubted { Approval::SentOnceKnown } else { Approval::Sent };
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
            && self.registered.iter().any(|registration| registration.at.max(start) + DAY < settled_at);
        if is_dated_after || was_polled_after { Approval::SentOnceKnown } else { Approval::Either }
    }

    /// Whether it has had a refund or a dispute, however that ended.
    pub fn has_any_return(&self) -> bool {
        !(self.sale.refunds.is_empty() && self.sale.disputes.is_empty())
    }

    /// Whether the settings give a cause to withhold its approval for good, or any of its events.
    pub fn may_be_withheld(&self) -> bool {
        let mut times = self.writes().flat_map(|writes| &writes.withheld);
        matches!(self.approval(), Approval::Withheld | Approval::Either)
            || times.any(|&at| self.diary.around(at).any(|choices| !choices.deliver))
    }

    /// Whether it is withheld, or had to be released, although the settings give no cause.
    pub fn is_withheld_without_cause(&self) -> bool {
        let was_released = self.released_at().is_some() && self.approval() == Approval::Sent;
        (self.is_withheld() || was_released) && !self.may_be_withheld()
    }
}
