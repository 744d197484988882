//! Whether money is booked on the day it moved.

use std::{collections::BTreeMap, time::Duration};

use sika_core::{
    Timestamp,
    time::{MINUTE, SECOND},
};
use sika_simulator::{Cause, RefundState, Step, Style};

use super::case::Case;
use crate::workload::diary::WrongClock;

impl Case<'_> {
    /// Whether it is an old sale whose lost dispute can reach the shop, which fixes `settled_at`, before Sika has
    /// any word of when it was paid.
    fn may_be_reversed_before_any_lookup(&self) -> bool {
        let news = self.story.news.borrow();
        self.sale.settled_at.is_some_and(|at| at < self.diary.set_up_at())
            && news.iter().any(|news| matches!(news.step, Step::LoseDispute(_)))
            && !self.is_success_told()
    }

    /// The wrong clock, if any of its money was booked by that clock.
    pub fn booked_by_wrong_clock(&self) -> Option<WrongClock> {
        let mut booked_at =
            self.writes().flat_map(|writes| writes.movements.values().chain(&writes.collected_at));
        self.diary
            .wrong_clock
            .filter(|clock| booked_at.any(|&at| clock.during.from <= at && at < clock.during.to + MINUTE))
    }

    /// How far a time in its books can be off: by a little, or by more if it was booked while the clock was wrong.
    fn clock_error(&self) -> Duration {
        SECOND * 3 + self.booked_by_wrong_clock().map(|clock| clock.error).unwrap_or_default()
    }

    /// Whether `at` is on one of the days of `span`.
    fn is_within(&self, at: Timestamp, span: (Timestamp, Timestamp)) -> bool {
        let error = self.clock_error();
        ((span.0 - error).start_of_day()..=(span.1 + error).start_of_day()).contains(&at.start_of_day())
    }

    /// How the ledger's days differ from the provider's, if they do.
    pub fn wrong_day(&self) -> Option<String> {
        let (sale, dated) = (self.sale, self.story.format.dated);
        let (settled_at, collection) = (sale.settled_at?, sale.entries.first()?);
        let is_dated = |cause: Cause| dated.contains(&cause) && self.story.life.oddity.is_none();
        let mut totals = BTreeMap::<Timestamp, i64>::new();
        for shown in &self.shown {
            let first_shown = |at| self.writes().find_map(|writes| writes.movements.get(&at).copied());
            let written: Vec<_> = shown.rows.iter().filter_map(|row| first_shown(row.at)).collect();
            // Without the provider's time, a movement lies between the truth and when Sika wrote it. A provider
            // that gives only a sale's beginning is near enough, unless the sale takes days.
            let mut paid = (settled_at, settled_at);
            let has_time = is_dated(collection.cause)
                && !self.may_be_known_by_dispute()
                && !self.may_be_reversed_before_any_lookup();
            if let Some(&written) = written.first().filter(|_| !has_time) {
                paid = (if sale.style == Style::SlowDebit { settled_at } else { sale.created_at }, written);
            }
            if let Some(at) =
                shown.payment.settled_at.filter(|&at| !written.is_empty() && !self.is_within(at, paid))
            {
                return Some(format!("settled_at is {at}"));
            }
            for (place, (movement, &written)) in shown.rows.iter().zip(&written).enumerate() {
                if !self.is_within(movement.at, if place == 0 { paid } else { (paid.0, written) }) {
                    return Some(format!("{} is booked at {}", movement.minor, movement.at));
                }
                *totals.entry(movement.at.start_of_day()).or_default() += movement.minor;
            }
        }

        if let Some(at) = self.undated_loss(is_dated) {
            return Some(format!("money goes back at {at}, a day with no refund or lost dispute"));
        }
        let mut held = 0;
        for (day, total) in &totals {
            held += total;
            // A slow clock can date money that came back before the day on which it went.
            if held > sale.collected && self.booked_by_wrong_clock().is_none() {
                return Some(format!("the books hold {held} at the end of {}", day.date()));
            }
        }

        // Where every entry has its time and none hides or overlaps another, each day's total is known.
        let is_plain = sale.refunded() + sale.charged_back() <= sale.collected
            && sale.refunds.iter().all(|refund| refund.state == RefundState::Done);
        let is_clear = |at: Timestamp| {
            (at - self.clock_error()).start_of_day() == (at + self.clock_error()).start_of_day()
        };
        let is_known = is_plain
            && self.always_had_api()
            && self.ledger_balance() == sale.balance()
            && sale.entries.iter().all(|entry| is_dated(entry.cause) && is_clear(entry.at));
        let mut truth = sale.day_totals();
        truth.retain(|_, total| *total != 0);
        totals.retain(|_, total| *total != 0);
        (is_known && !totals.is_empty() && totals != truth)
            .then(|| format!("the days' totals should be {truth:?}"))
    }

    /// Where the provider dates every refund and dispute, money goes back only on their days, however they overlap.
    fn undated_loss(&self, is_dated: impl Fn(Cause) -> bool) -> Option<Timestamp> {
        if !self.always_had_api()
            || ![Cause::Refund, Cause::SlowRefund, Cause::Chargeback].into_iter().all(is_dated)
        {
            return None;
        }
        let refunds = self.sale.refunds.iter().filter_map(|refund| refund.done_at);
        let times: Vec<_> =
            refunds.chain(self.sale.disputes.iter().filter_map(|dispute| dispute.closed_at)).collect();
        let losses = self.shown.iter().flat_map(|shown| &shown.rows).filter(|movement| movement.minor < 0);
        losses
            .map(|movement| movement.at)
            .find(|&at| !times.iter().any(|&time| self.is_within(at, (time, time))))
    }
}
