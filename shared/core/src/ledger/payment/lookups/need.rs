//! What a payment needs from lookups: what to ask, why, and when.

use std::time::Duration;

use super::schedule::{Need, Polling, Purpose};
use crate::{
    Timestamp,
    ledger::{
        payment::{
            policy::{Context, LookupAccess},
            record::PaymentRecord,
            shop::RegistrationNeeds,
        },
        record::ConcernKind,
    },
    observation::{AdjustmentKind, AdjustmentState, Outcome, Prospect},
    report::Claim,
    time::{HOUR, MINUTE, SECOND, days},
};

/// While a refund is under way or a dispute is open. Lists go by when these began, and so miss how they end.
const WHILE_UNDECIDED: &[Duration] = &[
    SECOND.saturating_mul(30),
    MINUTE.saturating_mul(5),
    HOUR,
    HOUR.saturating_mul(6),
    days(1),
    days(2),
    days(3),
    days(5),
    days(7),
    days(10),
    days(14),
    days(18),
    days(22),
    days(30),
    days(45),
    days(60),
    days(75),
    days(90),
    days(120),
    days(180),
];
/// After money has gone back: a refund can fail, and a lost dispute be won, weeks later.
const AFTER_MONEY_WENT_BACK: &[Duration] = &[HOUR, days(1), days(7), days(30)];
/// Until a fee is known that the provider works out after the sale, which can take an hour. A sweep usually has it first.
const UNTIL_FEE_IS_KNOWN: &[Duration] = &[MINUTE.saturating_mul(5), MINUTE.saturating_mul(70), days(1)];
/// After an answer that is unclear or contradicts the ledger, since it may only have been stale.
const WHILE_IN_DOUBT: &[Duration] = &[MINUTE, HOUR, days(1)];
/// While a bank transfer is under way, once polling has ended.
const DURING_SLOW_TRANSFER: &[Duration] =
    &[days(4), days(5), days(6), days(7), days(8), days(10), days(12), days(15), days(20), days(30)];

impl PaymentRecord {
    /// The ids of the refunds or the disputes that are known or claimed, for a provider that must be asked about each.
    pub fn ids_of(&self, wanted: AdjustmentKind) -> Vec<String> {
        let known = self.facts.returns.adjustments.iter().filter(|held| held.kind == wanted);
        let claimed = self.claims.iter().filter_map(|claim| match claim {
            Claim::Adjustment { kind, id, .. } if *kind == wanted => id.as_ref(),
            _ => None,
        });
        let mut ids: Vec<String> = known.map(|held| &held.id).chain(claimed).cloned().collect();
        ids.sort();
        ids.dedup();
        ids
    }

    /// Whether a refund or a dispute is known or claimed.
    pub fn may_have_money_going_back(&self) -> bool {
        self.facts.has_money_going_back()
            || self
                .claims
                .iter()
                .any(|claim| matches!(claim, Claim::Adjustment { .. } | Claim::RefundMade { .. }))
    }

    /// Whether something has said that its balance changed, without saying how.
    pub fn has_claim_of_money_moved(&self) -> bool {
        self.claims.has(&Claim::MoneyMoved)
    }

    /// Whether something has said that it is paid, and the provider has not confirmed that.
    pub fn has_claim_of_success(&self) -> bool {
        self.claims.iter().any(Claim::is_of_success)
    }

    /// Whether it has a claim about money that the provider has had every chance to confirm.
    pub fn has_claim_in_doubt(&self) -> bool {
        self.claims.in_doubt(&self.facts).next().is_some()
    }

    /// When its callbacks say that it was paid, latest first.
    pub fn claimed_times(&self) -> Vec<Timestamp> {
        self.callback_details.0.iter().rev().filter_map(|said| said.paid_at).collect()
    }

    /// Why its next lookup is made. Anybody who has seen a callback's URL can name any number of ids. So an id that
    /// only a callback has named comes after the payments that are known, and after its first lookup it comes last.
    pub fn lookup_purpose(&self) -> Purpose {
        if self.is_confirmed() {
            self.schedule.purpose()
        } else if self.schedule.is_asking() && self.schedule.tried_since_news().is_none() {
            Purpose::Unregistered
        } else {
            Purpose::Recheck
        }
    }

    /// Whether the provider can be asked about it.
    pub(crate) fn lookups(&self, context: &Context<'_>) -> LookupAccess {
        let needs_token = context.policy.registration_needs() == RegistrationNeeds::AmountAndToken;
        match context.policy.lookups() {
            LookupAccess::Possible if needs_token && self.lookup_token().is_none() => LookupAccess::NoToken,
            lookups => lookups,
        }
    }

    /// The token that was registered for its lookups.
    pub fn lookup_token(&self) -> Option<&str> {
        self.registration.as_ref()?.lookup_token.as_deref()
    }

    pub(crate) fn plan_lookups(&mut self, context: &Context<'_>) {
        let (facts, has_claim) = (&self.facts, self.claims.iter().next().is_some());
        let polling = if facts.entered.is_some() && self.lookups(context) == LookupAccess::Never {
            None
        } else if facts.reported == Outcome::Pending {
            Some(Polling::Outcome)
        } else if has_claim {
            Some(Polling::Confirmation)
        } else {
            facts.may_yet_be_paid().then_some(Polling::AnotherAttempt)
        };
        let source = context.policy.source.as_ref();
        let is_watched_on_list = facts.prospect == Prospect::MoreAttempts
            && !has_claim
            && source.is_some_and(|source| source.is_list_read_again);
        let of_provider = source.map(|source| match facts.reported {
            Outcome::Pending => &[],
            Outcome::Failed if self.is_past(source.rechecks_after_failure, context.now) => &[],
            Outcome::Failed => source.rechecks_after_failure,
            Outcome::Approved | Outcome::Reversed | Outcome::Corrected => source.rechecks,
        });
        let first_poll_at = match source {
            Some(source) if !has_claim => {
                self.created_at.min(self.schedule.since()) + source.first_poll_after
            }
            _ => Timestamp::MIN,
        };
        let own = if facts.prospect == Prospect::SlowTransfer {
            DURING_SLOW_TRANSFER
        } else if facts.returns.adjustments.iter().any(|held| held.state == AdjustmentState::Pending) {
            WHILE_UNDECIDED
        } else if facts.returns.takes_money() {
            AFTER_MONEY_WENT_BACK
        } else if facts.details.is_fee_to_come {
            UNTIL_FEE_IS_KNOWN
        } else {
            &[]
        };
        let is_in_doubt =
            self.has_concern(ConcernKind::Disagreement) || self.has_concern(ConcernKind::Unclear);
        let for_doubt = if is_in_doubt { WHILE_IN_DOUBT } else { &[] };
        let need = Need {
            polling,
            is_watched_on_list,
            few_polls: source.and_then(|source| source.few_polls),
            first_poll_at,
            rechecks: [of_provider.unwrap_or_default(), own, for_doubt],
        };
        self.schedule.plan(need, self.lookups(context), context.now);
    }

    /// Whether its lookups had ended, and the time for all these `rechecks` is over. A provider can gain rechecks in
    /// an upgrade, which must not make Sika ask about every failure that it has ever stored.
    fn is_past(&self, rechecks: &[Duration], now: Timestamp) -> bool {
        let has_ended = self.schedule.due().is_none() && self.schedule.waits_for_key_until().is_none();
        has_ended && rechecks.iter().all(|&after| self.schedule.since() + after < now)
    }

    /// When the provider is next to be asked.
    pub fn lookup_due(&self) -> Option<Timestamp> {
        self.schedule.due()
    }

    /// The due time of the lookup that a hint for the time `hinted` calls for, if it calls for one.
    pub fn lookup_called_for(&self, hinted: Timestamp, now: Timestamp) -> Option<Timestamp> {
        if let Some(until) = self.schedule.waits_for_key_until() {
            return (until <= now).then_some(until);
        }
        let is_named = self.schedule.due() == Some(hinted) || self.schedule.due_by() == Some(hinted);
        self.schedule.due().filter(|&due| is_named || due <= now)
    }
}
