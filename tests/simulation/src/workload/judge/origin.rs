//! What Sika can have learned of a prompt or a page that it asked for, and so whether its sale must be on its order.

use sika_core::{Timestamp, attempt::AttemptStatus, ledger::ConcernKind, money::Money};
use sika_simulator::{Feature, Sale};

use super::{Broken, broken, case::Case};
use crate::{
    Check,
    workload::{Report, checkout::Slip, life::Registration, restore::Restore},
};

/// Why Sika may be unable to tell which attempt a sale comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gap {
    /// Only its answer and its callback can name an STK push, and neither came.
    UnnamedPush,
    /// A restore lost the attempt, and no repeat of its key made it again. Or the provider did not take the repeat, and
    /// nothing in the ledger has the attempt's name. Or the operator has placed the payment by then.
    Lost,
    /// A repeat made the attempt again, but what led to this sale was lost with the first: the id of an STK push and
    /// the secret of its callback, or Orange's token.
    LostHandle,
    /// Only a row of Pull is its money. No confirmation came, and the operator has moved the source's start past it.
    Unlisted,
    /// Its webhook had no name, and the operator put it on an order before Sika had found out whose it is.
    PlacedFirst,
}

/// The key that a sale comes from.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub slip: &'a Slip,
    pub gap: Option<Gap>,
    /// Whether Sika has registered the sale: it has told the shop so, or shows it as the attempt's.
    pub is_joined: bool,
    /// What Sika has registered it for.
    expected: Option<Money>,
}

impl Slip {
    /// Whether Sika has shown the shop, in an answer that no restore undid, that the provider took the request.
    pub(super) fn was_shown_taken(&self, restore: Restore) -> bool {
        let sightings = self.sightings.borrow();
        let mut lasting = sightings.iter().filter(|seen| !restore.undoes(seen.during.from, seen.during.to));
        lasting.any(|seen| matches!(seen.status, AttemptStatus::Waiting | AttemptStatus::Paid))
    }

    /// Whether Sika has shown the shop its attempt, in an answer that no restore undid.
    pub(super) fn is_surely_stored(&self, restore: Restore) -> bool {
        self.sightings.borrow().iter().any(|seen| !restore.undoes(seen.during.from, seen.during.to))
    }

    /// Whether a restore can have lost the attempt that made a request at this time.
    pub(super) fn may_have_lost(&self, at: Timestamp, restore: Restore) -> bool {
        let is_in_the_copy =
            self.sightings.borrow().iter().any(|seen| restore.is_copied_after(seen.during.to));
        restore.undoes(at, at) && !is_in_the_copy
    }
}

impl<'a> Origin<'a> {
    /// That of `case`, if Sika started it.
    pub fn of(case: &Case<'a>) -> Option<Self> {
        let (slip, sale, shown) = (case.story.slip.as_deref()?, case.sale, &case.shown);
        let (account, restore) = (&case.state.accounts[&case.story.key.source], case.diary.restore);
        let askings = slip.askings.borrow();
        let asking = askings.iter().find(|asking| account.starts()[asking.place].sales.contains(&sale.id));
        let asked_at = asking.map_or(sale.created_at, |asking| asking.at);
        let format = account.format;
        let is_bare_push = format.has(Feature::NoReference) && !format.has(Feature::Lists);
        let has_its_name =
            shown.iter().any(|shown| slip.names().any(|name| shown.payment.reference == Some(name)));
        let may_be_orphaned = slip.may_have_lost(asked_at, restore);
        let is_unlisted =
            format.has(Feature::OnlyPaid) && case.is_before_the_sweeps() && !case.is_announced();
        let gap = match may_be_orphaned {
            true if !slip.is_surely_stored(restore) || case.moved_to().is_some() => Some(Gap::Lost),
            true if is_bare_push || format.has(Feature::LookupTokens) => Some(Gap::LostHandle),
            true if !slip.was_shown_taken(restore) && !has_its_name => Some(Gap::Lost),
            false if is_bare_push && !case.story.is_named_by_callback() && !slip.was_shown_taken(restore) => {
                Some(Gap::UnnamedPush)
            }
            false if is_unlisted => Some(Gap::Unlisted),
            false if case.moved_to().is_some() && !slip.was_shown_taken(restore) => Some(Gap::PlacedFirst),
            _ => None,
        };
        let was_named = slip.sightings.borrow().iter().any(|seen| {
            seen.transaction_id.as_ref().is_some_and(|id| id.as_str() == sale.id)
                && !restore.undoes(seen.during.from, seen.during.to)
        });
        let is_shown_joined = shown.iter().any(|shown| shown.payment.attempt_id.is_some());
        // A repeat asks for what is due by then, and Sika cannot tell that the first request was for another sum.
        let expected = match may_be_orphaned && slip.wish.body["amount_minor"].is_null() {
            true => shown
                .iter()
                .find_map(|shown| shown.payment.expected.as_ref()?.amount_minor)
                .map(|minor| Money { minor, ..sale.money }),
            false => Some(sale.money),
        };
        Some(Self { slip, gap, is_joined: was_named || is_shown_joined, expected })
    }

    /// What Sika has registered for `sale`, or must have because it was collected.
    pub fn registration(&self, sale: &Sale) -> Option<Registration> {
        let is_needed = self.gap.is_none() && sale.settled_at.is_some();
        (self.is_joined || is_needed).then(|| Registration {
            at: sale.created_at,
            id: sale.id.clone(),
            reference: Some(self.slip.wish.reference.to_string()),
            expected: self.expected,
        })
    }
}

impl Case<'_> {
    /// What has kept it from its attempt, if Sika started it and has not joined the two.
    pub fn gap(&self) -> Option<Gap> {
        self.origin.filter(|origin| !origin.is_joined)?.gap
    }

    /// A payment has the attempt that started it, and no other. If it was collected, Sika has seen that.
    pub fn check_origin(&self) -> Broken {
        let own = self.origin.map(|origin| &origin.slip.attempt_id);
        let attempts = || self.shown.iter().map(|shown| shown.payment.attempt_id.as_ref());
        let has_another = attempts().any(|attempt| attempt.is_some() && attempt != own);
        let is_due = self.origin.is_some() && self.sale.settled_at.is_some() && self.gap().is_none();
        // The other excuses hold for it as for a payment that the shop has registered.
        let is_missing = is_due && !attempts().any(|attempt| attempt == own) && !self.is_left_to_a_person();
        broken([
            (
                self.gap() == Some(Gap::Unlisted) && !self.is_in_doubt(),
                Check::NoSilence,
                "its order has no concern",
            ),
            (has_another, Check::StartedSeen, "it has an attempt that did not start it"),
            (is_missing, Check::StartedSeen, "it was collected, and is not its attempt's"),
            (
                is_due && self.is_in_sight() && !self.is_shown_collected(),
                Check::StartedSeen,
                "its collection is unseen",
            ),
        ])
    }

    /// Counts it among the started payments, if it is one.
    pub fn count_origin(&self, report: &mut Report) {
        if self.origin.is_none() {
            return;
        }
        report.tally("started payment", 1);
        let fate = match (self.gap(), self.is_shown_collected()) {
            _ if self.sale.settled_at.is_none() => return,
            (None, true) => "started, and seen",
            (None, false) => "started, and unreadable",
            (Some(Gap::Unlisted), _) => "started, and unlisted",
            (Some(Gap::UnnamedPush), _) => "started, and unnamed",
            (Some(Gap::Lost | Gap::LostHandle), true) | (Some(Gap::PlacedFirst), _) => {
                "started, and seen without its attempt"
            }
            (Some(Gap::Lost), false) => "started, and lost",
            (Some(Gap::LostHandle), false) => "started, and its handle lost",
        };
        report.tally(fate, 1);
    }

    /// Whether the commands show that its money came, even if that was then found to be an error.
    pub fn is_shown_collected(&self) -> bool {
        self.shown.iter().any(|shown| !shown.rows.is_empty() || shown.payment.correction.is_some())
    }

    /// Whether its provider's word on it cannot be read, and its order says that its prompt is in doubt.
    fn is_left_to_a_person(&self) -> bool {
        !self.is_in_sight() && self.is_in_doubt()
    }

    /// Whether the order that it was started for has a concern about a prompt.
    pub fn is_in_doubt(&self) -> bool {
        let order = self.origin.and_then(|origin| self.desk.orders.get(&origin.slip.wish.reference));
        order.is_some_and(|order| order.concerns.contains(&ConcernKind::AttemptInDoubt))
    }
}
