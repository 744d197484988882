//! A record as it is stored, and how one of an earlier format is upgraded.
//!
//! An upgrade changes no balance, event or due time. It happens as the record is read, and is stored with the
//! record's next change.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::json;

use super::{
    facts::{Clues, Details, Facts, Movement, MovementKind, Returns, Timing, Trust},
    lookups::{Due, Phase, Schedule, Ticket},
    record::{PaymentRecord, Standing},
    shop::{AmountCheck, Approval, Registration, Told, Withheld},
};
use crate::{
    Key, Mode, ProviderName, Reference, Timestamp,
    ledger::record::{ConcernKind, Delivery, EventKind, FORMAT, History, InvalidRecord, Outbox},
    money::Money,
    observation::{Adjustment, AdjustmentKind, AdjustmentState, Outcome, Prospect},
    report::Claim,
};

/// Reads a record that was stored in `format`.
pub(super) fn upgrade(format: u32, text: &str) -> Result<PaymentRecord, InvalidRecord> {
    match format {
        1 => Ok(from_format_2(serde_json::from_str::<Record1>(text)?.upgrade()?)),
        2 => {
            let mut record = from_format_2(serde_json::from_str::<PaymentRecord>(text)?);
            let link = serde_json::from_str::<Record2>(text)?.order;
            record.order.is_made_up = link.word.as_deref() == Some("is_paid");
            record.owe_update(link.unchecked, record.active_at);
            Ok(record)
        }
        FORMAT => Ok(serde_json::from_str(text)?),
        later => Err(InvalidRecord::Newer(later)),
    }
}

/// A payment that has been found to meet its registered amount, or to miss it, keeps that status.
fn from_format_2(mut record: PaymentRecord) -> PaymentRecord {
    let has_registered_amount = record.registration.as_ref().and_then(Registration::money).is_some();
    if has_registered_amount && record.facts.was_reported_paid() {
        record.amount_check = AmountCheck::Plain;
    }
    record.order.is_from_before_matching = true;
    record.needs_indexing = record.reference().is_some();
    record
}

/// What only format 2 had.
#[derive(Deserialize)]
struct Record2 {
    #[serde(default)]
    order: OrderLink2,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OrderLink2 {
    /// The orders that its next write was to look for. An update for an order that is not there simply ends.
    unchecked: BTreeSet<Reference>,
    /// What its order had told it.
    word: Option<String>,
}

#[derive(Deserialize)]
struct Record1 {
    key: Key,
    provider: ProviderName,
    mode: Mode,
    created_at: Timestamp,
    updated_at: Timestamp,
    #[serde(default)]
    unconfirmed: bool,
    facts: Facts1,
    registration: Option<Registration>,
    watch: Watch1,
    outbox: Outbox,
    #[serde(default)]
    movements: Vec<Movement>,
    history: History,
    flag: Option<String>,
    expires_at: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Facts1 {
    outcome: Outcome,
    amount: Option<Money>,
    amount_stage: Outcome,
    may_succeed: bool,
    refunded_minor: i64,
    refunds: BTreeMap<String, i64>,
    made_at: Option<Timestamp>,
    settled_at: Option<Timestamp>,
    taken_back_at: Option<Timestamp>,
    #[serde(flatten)]
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Watch1 {
    due: Option<Timestamp>,
    tried_at: Option<Timestamp>,
    stalled_since: Option<Timestamp>,
    refund_ids: BTreeSet<String>,
    since: Timestamp,
    can_ask: bool,
    awaited: bool,
    ended: bool,
    lookups_only: bool,
    failure_claimed: bool,
    prompted: bool,
    ticket: Ticket,
    delays: u32,
    misses: u32,
    answered_at: Option<Timestamp>,
    not_before: Option<Timestamp>,
}

impl Record1 {
    fn upgrade(self) -> serde_json::Result<PaymentRecord> {
        let (facts, schedule, approval) = (self.facts(), self.schedule()?, self.approval());
        let was_told_of_money = self.outbox.events.iter().any(|event| {
            event.delivery != Delivery::Withheld
                && Told::by(event)
                    .is_some_and(|told| told.balance_minor != Some(0) && told.reference.is_some())
        });
        let last_note_at =
            self.history.notes.iter().map(|note| note.repeated.map_or(note.at, |(_, at)| at)).max();
        let mut record = PaymentRecord {
            updated_at: self.updated_at,
            active_at: self.updated_at.max(last_note_at.max(self.watch.tried_at).unwrap_or_default()),
            standing: if self.unconfirmed { Standing::Unconfirmed } else { Standing::Confirmed },
            facts,
            registration: self.registration,
            approval,
            schedule,
            outbox: self.outbox,
            movements: self.movements,
            history: self.history,
            expires_at: self.expires_at,
            ..PaymentRecord::blank(self.key, self.provider, self.mode, self.created_at)
        };
        record.fixed_reference = record.reference().filter(|_| was_told_of_money).map(str::to_owned);
        for movement in &mut record.movements {
            movement.from_total =
                movement.kind == MovementKind::Refund && record.facts.returns.total_minor > 0;
        }
        if self.watch.failure_claimed {
            record.claims.add(Claim::FailedUnlessPaid);
        }
        let says_approved = record.history.notes.iter().any(|note| note.text.starts_with("says approved"));
        if says_approved && !record.facts.was_reported_paid() && !self.watch.ended {
            record.claims.add(Claim::Outcome(Outcome::Approved));
        }

        let raised_at = self.updated_at.max(self.watch.since);
        if record.facts.reported == Outcome::Pending && record.schedule.has_kept_somebody_waiting() {
            // Format 1 listed these for attention. Its next review finds no cause, and so takes it out of that index.
            record.concerns.raise(ConcernKind::Unconfirmed, "still pending when polling ended", raised_at);
            record.concerns.close_all();
        }
        if let Some(flag) = &self.flag {
            record.concerns.raise(ConcernKind::Disagreement, flag, raised_at);
        }
        if let Some(mismatch) = record.mismatch() {
            record.concerns.raise(ConcernKind::Mismatch, &mismatch, raised_at);
        }
        Ok(record)
    }

    fn facts(&self) -> Facts {
        let old = &self.facts;
        let was_sent = self
            .outbox
            .events
            .iter()
            .any(|event| event.delivery != Delivery::Withheld && event.kind != EventKind::Failed);
        let timing = match old.settled_at {
            Some(at) if self.approval() == Approval::Allowed => Timing::Closed(at),
            settled_at => Timing::Open(Clues {
                told: settled_at.filter(|_| was_sent),
                created_at: old.made_at,
                unpaid_at: self
                    .watch
                    .answered_at
                    .filter(|_| old.outcome < Outcome::Approved && self.watch.misses == 0),
                learned_at: settled_at,
                ..Default::default()
            }),
        };
        Facts {
            entered: None,
            reported: old.outcome,
            amount: old.amount,
            amount_stage: old.amount_stage,
            prospect: if old.may_succeed { Prospect::MoreAttempts } else { Prospect::OneAttempt },
            trust: if self.watch.lookups_only { Trust::LookupsOnly } else { Trust::AnyReport },
            returns: self.returns(),
            details: old.details.clone(),
            timing,
            taken_back_at: old.taken_back_at,
            refunded_before_reversal: if old.outcome == Outcome::Reversed { old.refunded_minor } else { 0 },
        }
    }

    /// Format 1 kept a total, and for some providers each refund's amount, which was 0 until the refund was made.
    fn returns(&self) -> Returns {
        let (old, mut returns) = (&self.facts, Returns::default());
        for id in self.watch.refund_ids.iter().chain(old.refunds.keys()) {
            let minor = old.refunds.get(id).copied().filter(|&minor| minor > 0);
            let amount = minor.zip(old.amount).map(|(minor, paid)| Money { minor, ..paid });
            let state = if amount.is_some() { AdjustmentState::Done } else { AdjustmentState::Pending };
            returns.put(Adjustment { amount, ..Adjustment::new(AdjustmentKind::Refund, id, state) });
        }
        if returns.returned(None).refunded < old.refunded_minor {
            returns.total_minor = old.refunded_minor;
        }
        returns
    }

    /// The schedule's fields are private, so it is built from its stored form.
    fn schedule(&self) -> serde_json::Result<Schedule> {
        let old = &self.watch;
        // A flag on a payment that could not be looked up was a question that nobody kept.
        let phase = if old.prompted || (self.flag.is_some() && !old.can_ask) {
            Phase::Asking
        } else if self.facts.outcome != Outcome::Pending && !self.facts.may_succeed {
            Phase::Rechecking
        } else if old.ended {
            Phase::Ended
        } else {
            Phase::Polling
        };
        serde_json::from_value(json!({
            "phase": phase, "since": old.since, "due": old.due.map_or(Due::Never, Due::At),
            "interest": if old.awaited { "awaited" } else { "passing" }, "ticket": old.ticket,
            "tried_at": old.tried_at, "answered_at": old.answered_at, "not_before": old.not_before,
            "stalled_since": old.stalled_since, "delays": old.delays, "misses": old.misses,
        }))
    }

    fn approval(&self) -> Approval {
        let first = self.outbox.events.iter().find(|event| event.kind.is_approval());
        if first.is_some_and(|event| event.delivery == Delivery::Withheld) {
            Approval::Withheld(Withheld::Unspecified)
        } else if self.outbox.announced.iter().any(|kind| kind.is_approval()) {
            Approval::Allowed
        } else {
            Approval::Undecided
        }
    }
}
