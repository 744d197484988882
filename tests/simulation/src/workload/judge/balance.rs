//! Whether the ledger has the provider's balance, and if not, whether it has an excuse.

use sika_core::{ledger::ConcernKind, message::Task};
use sika_simulator::Style;

use super::{
    case::Case,
    excuses::{Balances, Excuse},
};
use crate::Check;

/// How a payment's balance in the ledger stands to the provider's.
pub(super) enum Balance {
    Agreed,
    /// It is one of these, for this reason.
    Excused(Excuse, Balances),
    Wrong(Check),
}

impl Case<'_> {
    pub fn balance(&self) -> Balance {
        let held = self.ledger_balance();
        // A free sale leaves nothing, but Sika must still record one that it was told of.
        let is_unrecorded = self.sale.style == Style::Free && self.is_announced() && self.shown.is_empty();
        if held == self.sale.balance() && !is_unrecorded {
            return Balance::Agreed;
        }
        let mut fitting = self.excuses();
        fitting.retain(|(_, balances)| balances.contains(&held));
        let check = if fitting.is_empty() { Check::LedgerBalance } else { Check::NoSilence };
        match fitting.into_iter().find(|(excuse, _)| self.has_told_whom_it_must(*excuse)) {
            Some((excuse, balances)) => Balance::Excused(excuse, balances),
            None => Balance::Wrong(check),
        }
    }

    fn has_told_whom_it_must(&self, excuse: Excuse) -> bool {
        if excuse == Excuse::Forgotten {
            return !self.is_success_told() || self.has_concern(ConcernKind::Unconfirmed);
        }
        if excuse == Excuse::UnnamedPush {
            return self.is_in_doubt();
        }
        !excuse.is_left_to_a_person()
            || excuse.concerns().iter().any(|kind| self.has_concern(*kind))
            || self.state.dead_letters.iter().any(|letter| self.sent(&letter.task))
            || self.is_named_by_an_alarm()
    }

    fn is_named_by_an_alarm(&self) -> bool {
        let source = &self.story.key.source;
        let account = &self.state.accounts[source];
        let names_it = |log: &str| {
            let words = log.split(|c: char| !(c.is_ascii_alphanumeric() || c == '-' || c == '_'));
            words.filter_map(|word| account.sale_behind(word)).any(|sale| sale.id == self.sale.id)
        };
        // An alarm that only says that work is late, or that a concern was once raised, leaves nobody a task.
        let mut alarms = self.state.alarms.iter().filter(|alarm| alarm.log.contains("not recorded"));
        alarms.any(|alarm| alarm.is_about(source.as_str()) && names_it(&alarm.log))
    }

    /// Whether `task` is one of this payment's webhooks.
    pub fn sent(&self, task: &Task) -> bool {
        let Task::Webhook(webhook) = task else { return false };
        self.story.bodies.borrow().iter().any(|body| body == webhook.body())
    }
}
