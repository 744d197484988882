//! Money that no provider reports: a payment or a refund that is recorded by hand, and the voiding of either.

use std::{fmt::Debug, time::Duration};

use crate::{
    Reference, Timestamp,
    ledger::{
        payment::{
            facts::{Entered, MAX_ADJUSTMENTS, Timing},
            policy::Context,
            record::{PaymentRecord, Standing},
            shop::RegistrationNeeds,
        },
        record::{ConcernKind, Contradiction, NoteKind},
    },
    money::Money,
    observation::{Adjustment, AdjustmentKind::Refund, AdjustmentState, Outcome},
};

/// A caller whose clock is this much faster can still say "now".
const CLOCKS_DIFFER_BY: Duration = Duration::from_secs(10);
/// An earlier time is a mistyped year, such as the 0026 that a date field makes of 26.
const YEAR_2000_SECONDS: i64 = 946_684_800;

/// A person's word that money came.
#[derive(Clone, Debug)]
pub struct Recording {
    /// How much.
    pub money: Money,
    /// The order that it pays for.
    pub order: Option<Reference>,
    /// When it came.
    pub settled_at: Option<Timestamp>,
    /// For the history.
    pub note: Option<String>,
}

/// A refund that the shop made, and that its provider does not report.
#[derive(Clone, Debug)]
pub struct RecordedRefund {
    /// The shop's id for it.
    pub id: String,
    /// How much.
    pub money: Money,
    /// When it was made.
    pub at: Option<Timestamp>,
}

/// A person's word that a payment, or one of its refunds, was recorded in error.
#[derive(Clone, Debug, Default)]
pub struct Voiding {
    /// The refund, if it is not the payment itself.
    pub refund_id: Option<String>,
    /// For the history.
    pub note: Option<String>,
}

impl Recording {
    /// Whether `record` holds this very recording.
    pub fn is_in(&self, record: &PaymentRecord) -> bool {
        standing_entry(record).is_some_and(|entered| self.differs_from(entered, record).is_none())
    }

    /// The field in which it contradicts an earlier one. The payment may have been moved since then.
    fn differs_from(&self, entered: &Entered, record: &PaymentRecord) -> Option<&'static str> {
        let is_same_order = [&None, &entered.order, &record.order_reference()].contains(&&self.order);
        let fields = [
            ("currency", self.money.currency == entered.amount.currency),
            ("amount", self.money.minor == entered.amount.minor),
            ("reference", is_same_order),
        ];
        fields.into_iter().find(|(_, is_same)| !is_same).map(|(name, _)| name)
    }
}

fn standing_entry(record: &PaymentRecord) -> Option<&Entered> {
    record.facts.entered.as_ref().filter(|entered| entered.voided_at.is_none())
}

/// Writes these into a payment.
pub(crate) struct Clerk<'a> {
    pub record: &'a mut PaymentRecord,
    pub context: &'a Context<'a>,
}

impl Clerk<'_> {
    pub fn record_payment(mut self, recording: &Recording) -> Result<(), Contradiction> {
        if let Some(entered) = standing_entry(self.record) {
            let field = recording.differs_from(entered, self.record);
            return field.map_or(Ok(()), |field| Err(Contradiction::OtherRecording(field)));
        }
        self.check_is_past("settled_at", recording.settled_at)?;
        let facts = &self.record.facts;
        if facts.outcome() > Outcome::Approved && facts.was_reported_paid() {
            return Err(Contradiction::TakenBack);
        }
        if let Some(order) = &recording.order {
            self.check_can_name(order)?;
        }
        if let Some(confirmed) = self.confirmed_amount() {
            if confirmed != recording.money {
                return Err(Contradiction::ConfirmedAmount(confirmed));
            }
            if let (Some(order), None) = (&recording.order, self.record.reference()) {
                self.name_order(order);
                self.note(&format!("assigned to the order {order}"), recording.note.as_deref());
            }
            return Ok(());
        }
        if let Some(held) = facts.amount.filter(|_| facts.refunded() > recording.money.minor) {
            return Err(Contradiction::BelowRefunds(Money { minor: facts.refunded(), ..held }));
        }
        self.enter(recording);
        Ok(())
    }

    /// The amount that the provider says was paid. Some providers say only that it was.
    fn confirmed_amount(&self) -> Option<Money> {
        let gives_amounts = self.context.policy.registration_needs() == RegistrationNeeds::Nothing;
        self.record.facts.amount.filter(|_| gives_amounts && self.record.facts.was_reported_paid())
    }

    /// Money that an order may have counted leaves it only by a move, which asks that order.
    fn check_can_name(&self, order: &Reference) -> Result<(), Contradiction> {
        let record = &*self.record;
        let is_bound = (record.facts.was_collected() && record.facts.amount.is_some())
            || record.registered_reference().is_some();
        match record.reference() {
            Some(own) if is_bound && own != order.as_str() => Err(Contradiction::OtherOrder(own.to_owned())),
            _ => Ok(()),
        }
    }

    fn enter(&mut self, Recording { money, order, settled_at, note }: &Recording) {
        let was_unknown = !self.record.is_confirmed() || self.record.facts.may_be_under_receipt();
        let (record, now) = (&mut *self.record, self.context.now);
        let facts = &mut record.facts;
        if !facts.was_reported_paid() {
            facts.details.forget_reason();
            facts.details.forget_fees();
            match settled_at {
                Some(at) => facts.timing = Timing::entered(now.min(*at)),
                None => facts.timing.note_collected(now),
            }
        }
        let stated = facts.stated_amount();
        facts.entered =
            Some(Entered { amount: *money, order: order.clone(), stated, was_unknown, voided_at: None });
        (facts.amount, facts.amount_stage) = (Some(*money), facts.amount_stage.min(Outcome::Failed));

        record.standing = Standing::Confirmed;
        let claimed = record.callback_details.0.iter().filter_map(|said| said.amount);
        record.order.overruled = claimed.filter(|said| said != money).collect();
        if let Some(order) = order {
            self.name_order(order);
        }
        let for_order = order.as_ref().map(|order| format!(" for the order {order}")).unwrap_or_default();
        self.note(&format!("recorded {money} as paid{for_order}"), note.as_deref());
    }

    fn name_order(&mut self, order: &Reference) {
        self.record.fixed_reference = Some(order.to_string());
        self.record.order.assign_at_once();
    }

    pub fn record_refund(
        self,
        RecordedRefund { id, money, at }: &RecordedRefund,
    ) -> Result<(), Contradiction> {
        let (facts, act) = (&self.record.facts, self.context.act());
        if let Some(earlier) = facts.returns.find(Refund, id) {
            return if earlier.amount == Some(*money) { Ok(()) } else { Err(Contradiction::OtherRefund) };
        }
        self.check_is_past("refunded_at", *at)?;
        let held = facts.held().ok_or(Contradiction::NoAmount)?;
        if money.currency != held.currency || money.minor > held.minor {
            return Err(Contradiction::OverBalance(held));
        }
        if facts.returns.adjustments.len() >= MAX_ADJUSTMENTS {
            return Err(Contradiction::TooManyRefunds(MAX_ADJUSTMENTS));
        }
        let at = Some(at.map_or(act.at, |at| at.min(act.at)));
        let refund =
            Adjustment { amount: Some(*money), at, ..Adjustment::new(Refund, id, AdjustmentState::Done) };
        self.record.facts.returns.put(refund);
        let detail = format!("refund {id} of {money}");
        match act.by {
            Some(_) => self.record.history.note_act(act, &format!("recorded the {detail}")),
            None => self.record.history.note(act.at, NoteKind::Registration, &detail),
        }
        Ok(())
    }

    pub fn void(self, Voiding { refund_id, note }: &Voiding) -> Result<(), Contradiction> {
        match refund_id {
            Some(id) => self.void_refund(id, note.as_deref()),
            None => self.void_payment(note.as_deref()),
        }
    }

    fn void_payment(mut self, note: Option<&str>) -> Result<(), Contradiction> {
        let is_reported_paid = self.record.facts.was_reported_paid();
        match &mut self.record.facts.entered {
            Some(Entered { voided_at: Some(_), .. }) => return Ok(()),
            _ if is_reported_paid => return Err(Contradiction::Reported("payment")),
            None => return Err(Contradiction::NotRecorded),
            Some(entered) => entered.voided_at = Some(self.context.now),
        }
        self.record.concerns.keep_only(ConcernKind::Disagreement, &[]);
        self.note("voided", note);
        Ok(())
    }

    /// Its id stays in use, so that a late repeat of its recording does not bring it back.
    fn void_refund(mut self, id: &str, note: Option<&str>) -> Result<(), Contradiction> {
        let returns = &mut self.record.facts.returns;
        let refund =
            returns.find(Refund, id).cloned().ok_or_else(|| Contradiction::NoRefund(id.to_owned()))?;
        if self.context.policy.reports_refunds() {
            return Err(Contradiction::Reported("refund"));
        }
        if refund.state != AdjustmentState::Undone {
            returns.put(Adjustment { state: AdjustmentState::Undone, at: Some(self.context.now), ..refund });
            self.note(&format!("voided the refund {id}"), note);
        }
        Ok(())
    }

    fn check_is_past(&self, field: &'static str, at: Option<Timestamp>) -> Result<(), Contradiction> {
        match at {
            Some(at) if at > self.context.now + CLOCKS_DIFFER_BY => Err(Contradiction::TimeIsAhead(field)),
            Some(at) if at < Timestamp::from_seconds(YEAR_2000_SECONDS) => {
                Err(Contradiction::TimeIsTooEarly(field))
            }
            _ => Ok(()),
        }
    }

    fn note(&mut self, what: &str, note: Option<&str>) {
        let note = note.map(|note| format!(": {note}")).unwrap_or_default();
        self.record.history.note_act(self.context.act(), &format!("{what}{note}"));
    }
}
