//! The final checks, against the providers' books.

mod case;
mod days;
mod excuses;
mod shipping;

use std::rc::Rc;

use sika_core::{
    Reference,
    ledger::{ConcernKind, Index, Record},
    message::Task,
    time::{DAY, HOUR},
};
use sika_simulator::{DisputeState, Feature, Oddity, Quirk, Step, Style};

use super::{Report, operator::Diary, story::Story};
use crate::{Check, State};
use case::Case;

pub(super) use case::gather;
pub use excuses::Unseen;
pub(super) use shipping::Approval;

/// Checks every payment, and counts it as agreeing, reported or unseen.
pub(super) fn judge(state: &State, diary: &Diary, stories: &[Rc<Story>], report: &mut Report) {
    let (cases, strays) = gather(state, diary, stories);
    for case in &cases {
        let mut broken = case.check_events();
        broken.extend(case.wrong_day().map(|how| (Check::Day, how)));
        if case.ledger_agrees() {
            *report.counts.entry("agreed").or_default() += 1;
            broken.extend(case.check_agreed());
        } else if case.could_not_be_placed() && case.is_reported() {
            *report.counts.entry("reported").or_default() += 1;
        } else if let Some(reason) = case.unseen() {
            *report.unseen.entry(reason).or_default() += 1;
        } else {
            let check = if case.could_not_be_placed() { Check::NoSilence } else { Check::LedgerBalance };
            broken.push((check, format!("the ledger has {}", case.ledger_balance())));
        }
        report
            .violations
            .extend(broken.into_iter().map(|(check, how)| format!("{check}: {how}, for {case}")));
    }
    let broken =
        [check_strays(state, &cases, &strays), check_letters(state, &cases), check_retention(state, diary)];
    report.violations.extend(broken.concat().into_iter().map(|(check, how)| format!("{check}: {how}")));
}

type Broken = Vec<(Check, String)>;

fn broken<const N: usize>(checks: [(bool, Check, &str); N]) -> Broken {
    checks
        .into_iter()
        .filter(|(is_broken, ..)| *is_broken)
        .map(|(_, check, how)| (check, how.to_owned()))
        .collect()
}

impl Case<'_> {
    /// Whether the ledger has the provider's balance. Sika must also have heard of a sale that left nothing.
    fn ledger_agrees(&self) -> bool {
        let is_recorded = self.records.iter().any(|record| self.was_collected(record));
        let is_free = self.sale.style == Style::Free;
        let was_told = self.story.news.borrow().iter().any(|news| news.arrived > 0);
        self.ledger_balance() == self.sale.balance() && (is_recorded || !(is_free && was_told))
    }

    fn was_collected(&self, record: &Record) -> bool {
        self.state.writes.get(&record.key).is_some_and(|writes| writes.collected_at.is_some())
    }

    /// Whether Sika was told something that it could not understand, or could not ask about.
    fn could_not_be_placed(&self) -> bool {
        // A row with neither a type nor a session could be any credit to the wallet.
        let is_bare_row = self.sale.style == Style::Direct
            && self.state.accounts[&self.story.key.source].has(Quirk::UntypedRows);
        let has_no_amount =
            self.story.format.has(Feature::NoAmounts) && self.story.registered.borrow().is_empty();
        is_bare_row
            || has_no_amount
            || self.had(Oddity::UnknownStatus)
            || self.diary.latest().keyless.contains(&self.story.key.source)
    }

    /// Whether a concern, a dead letter or an alarm points to this very payment.
    fn is_reported(&self) -> bool {
        let is_dead_letter = self.state.dead_letters.iter().any(|letter| self.sent(&letter.task));
        // The slow ticks of the quiet days make much work overdue, which says nothing about any payment.
        let mut alarms = self.state.alarms.iter().filter(|alarm| !alarm.log.contains("overdue"));
        let names = |log: &str| {
            let words = log.split(|c: char| !(c.is_ascii_alphanumeric() || c == '-' || c == '_'));
            let account = &self.state.accounts[&self.story.key.source];
            words.filter_map(|word| account.sale_behind(word)).any(|sale| sale.id == self.sale.id)
        };
        self.has_concern()
            || is_dead_letter
            || alarms.any(|alarm| alarm.is_about(self.story.key.source.as_str()) && names(&alarm.log))
    }

    /// Whether `task` is one of this payment's webhooks.
    fn sent(&self, task: &Task) -> bool {
        matches!(task, Task::Webhook(webhook) if self.story.bodies.borrow().iter().any(|body| body == webhook.body()))
    }

    /// What must hold of the shop's events, whatever Sika could see.
    fn check_events(&self) -> Broken {
        let count = |kind: &str| self.events().filter(|event| event.kind == kind).count();
        let (life, format) = (&self.story.life, self.story.format);
        // A list shows a correction as a failure.
        let did_fail = life.steps.iter().any(|&(_, step)| step.fails() || step == Step::Correct)
            || (format.has(Feature::Expiry) && self.sale.settled_at.is_none());
        // Each step earns at most one event, and so do each registration, an assignment, a release and a late
        // reference. The prompt's share goes to `payment.unresolved`.
        let most_events =
            life.steps.len() + life.registrations.len() + usize::from(self.assigned_to().is_some()) + 2;
        let is_early = |at| self.story.released_at.get().is_none_or(|released_at| at < released_at);
        let has_shipped_early =
            self.events().any(|event| event.balance > Some(0) && is_early(event.attempts[0]));
        broken([
            (count("payment.approved") > 1, Check::ApprovedOnce, "it was approved under two ids"),
            (count("payment.failed") > 0 && !did_fail, Check::NoInventedFailure, "it never failed"),
            (self.events().count() > most_events, Check::NoExtraEvent, "it has more events than causes"),
            (self.events().any(|event| !event.is_taken), Check::Delivered, "the shop never took an event"),
            (has_shipped_early && self.approval() == Approval::Withheld, Check::Withheld, "it shipped"),
        ])
    }

    /// What must hold once the ledger has the right balance.
    fn check_agreed(&self) -> Broken {
        let is_withheld = self.approval() == Approval::Withheld && self.story.released_at.get().is_none();
        let is_shop_wrong = !is_withheld && self.shop_balance() != self.sale.balance();
        let Some(record) = self.records.iter().find(|record| self.was_collected(record)) else {
            return broken([
                (is_shop_wrong, Check::ShopBalance, "the shop has another balance"),
                (self.has_concern() && !self.may_have_concern(), Check::NoFalseConcern, "it has a concern"),
            ]);
        };
        let reference = record.payment().reference;
        let registered = self.story.registered.borrow();
        let is_own = |reference: &String| {
            let mut given =
                self.story.life.registrations.iter().flat_map(|own| [own.reference.as_ref(), Some(&own.id)]);
            self.sale.reference.as_ref() == Some(reference)
                || self.assigned_to() == Some(reference)
                || given.any(|own| own == Some(reference))
        };
        // Sika looks for the reference only once the provider calls the payment paid.
        let is_findable = self.always_had_api()
            && !self.had(Oddity::UnknownStatus)
            && matches!(self.sale.style, Style::Hosted | Style::Subscription);
        let is_reference_wrong = reference.as_ref().map_or(is_findable, |reference| !is_own(reference));

        let is_short =
            registered.iter().filter_map(|own| own.expected).any(|money| money.minor > self.sale.collected);
        let order = record.order_reference().and_then(|order| self.state.orders.items.get(&order));
        let is_made_up = order.is_some_and(|order| order.value.paid_at.is_some());
        let has_cause = self.has_open_dispute() || (is_short && self.sale.balance() > 0 && !is_made_up);
        let is_sure = self.source().has_api() && !self.had(Oddity::UnknownStatus);
        broken([
            (is_shop_wrong, Check::ShopBalance, "the shop has another balance"),
            (is_reference_wrong, Check::Reference, &format!("its reference is {reference:?}")),
            (has_cause && is_sure && !self.has_concern(), Check::ConcernRaised, "it has no concern"),
            (self.has_concern() && !self.may_have_concern(), Check::NoFalseConcern, "it has a concern"),
        ])
    }

    /// The order that an operator tried to assign it to.
    fn assigned_to(&self) -> Option<&str> {
        self.state.assignments.get(&self.story.key).map(Reference::as_str)
    }

    fn has_open_dispute(&self) -> bool {
        self.sale.disputes.iter().any(|dispute| dispute.state == DisputeState::Open)
    }

    /// Whether anything in its life is a cause for a concern that has not gone away.
    fn may_have_concern(&self) -> bool {
        let life = &self.story.life;
        let is_unusual = life.registrations.iter().any(|own| {
            let is_short = own
                .expected
                .is_some_and(|money| self.sale.settled_at.is_some() && money.minor > self.sale.collected);
            is_short || (own.reference.is_some() && own.reference != self.sale.reference)
        });
        let was_withheld = self.sale.settled_at.is_some() && self.approval() != Approval::Sent;
        // The provider or the shop can name the payment's own order after an operator has given it another.
        let mut concerns = self.records.iter().flat_map(|record| record.concerns());
        let is_contested = self.assigned_to().is_some()
            && concerns.all(|concern| concern.kind == ConcernKind::ReferenceChanged);
        // A forger's receipt is not the real one.
        let is_forgery_noticed = life.is_forged
            && self
                .records
                .iter()
                .flat_map(|record| record.concerns())
                .all(|concern| concern.kind == ConcernKind::CallbackDiffers);
        is_unusual
            || is_forgery_noticed
            || is_contested
            || was_withheld
            || self.has_open_dispute()
            || self.could_not_be_placed()
            || (life.is_forged && self.sale.settled_at.is_none())
    }
}

/// The shop never hears of a sale that the provider does not have, and a forged success stays as a concern.
fn check_strays(state: &State, cases: &[Case<'_>], strays: &[&Record]) -> Broken {
    let told = strays.iter().filter(|record| state.shop.contains_key(&record.key));
    let mut broken: Broken = told
        .map(|record| (Check::NoInventedMoney, format!("the shop heard of {}, which is no sale", record.key)))
        .collect();
    for case in cases.iter().filter(|case| case.story.life.is_forged && !case.source().is_signed()) {
        let id = case.story.invented_id();
        let mut invented = strays.iter().filter(|record| record.key.transaction_id.as_str() == id);
        if !invented.any(|record| record.position(Index::Attention).is_some()) {
            broken.push((Check::ConcernRaised, format!("the forged success of {id} has no concern")));
        }
    }
    broken
}

/// A dead letter that is left after a redrive belongs to a payment that Sika could not place.
fn check_letters(state: &State, cases: &[Case<'_>]) -> Broken {
    let mut broken = Broken::new();
    if state.unhandled_webhooks != 0 {
        broken.push((Check::Queued, format!("{} webhooks were never handled", state.unhandled_webhooks)));
    }
    for letter in &state.dead_letters {
        let reason = letter.reason.as_deref().unwrap_or("too many failures");
        match cases.iter().find(|case| case.sent(&letter.task)) {
            Some(case) if case.could_not_be_placed() => {}
            Some(case) => broken.push((Check::Readable, format!("a dead letter ({reason}), for {case}"))),
            None => broken.push((Check::Readable, format!("a dead letter ({reason}): {}", letter.encode()))),
        }
    }
    broken
}

fn check_retention(state: &State, diary: &Diary) -> Broken {
    let retention = DAY * diary.latest().retention_days;
    let records = state.table.items.values().map(|stored| &stored.value);
    let mut early = records.filter(|record| {
        let is_money = !record.movements.is_empty();
        record.expires_at.is_some_and(|at| is_money && at + HOUR < record.payment().created_at + retention)
    });
    let how = |record: &Record| {
        format!("{} expires at {:?}, before {retention:?} are over", record.key, record.expires_at)
    };
    early.next().map(|record| (Check::Retention, how(record))).into_iter().collect()
}
