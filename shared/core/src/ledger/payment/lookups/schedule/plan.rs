//! When the next lookup is due.

use std::time::Duration;

use super::{Due, Need, POLL_FOR, Phase, Polling, Schedule};
use crate::{
    Timestamp,
    ledger::payment::policy::LookupAccess,
    time::{HOUR, MINUTE, SECOND},
};

/// When a checkout that somebody was waiting for counts as abandoned.
const ABANDONED_AFTER: Duration = Duration::from_secs(10 * 60);
/// For how long after the last news polls share a backstop. Later ones are too far apart for each to have a hint.
const BACKSTOP_FOR: Duration = Duration::from_secs(10 * 60);

impl Schedule {
    /// Sets the phase and the due time from what the payment needs and what the settings allow today.
    pub(crate) fn plan(&mut self, need: Need, lookups: LookupAccess, now: Timestamp) {
        let keeps_asking =
            self.is_asking() && !matches!(lookups, LookupAccess::Never | LookupAccess::NoToken);
        self.phase = match need.polling {
            _ if keeps_asking => self.phase,
            None => Phase::Rechecking,
            Some(_) if self.phase == Phase::Ended => Phase::Ended,
            Some(_) => Phase::Polling,
        };
        let due = match (lookups, self.next_lookup(need)) {
            (LookupAccess::Possible, Some(at)) => Due::At(at.max(self.not_before.unwrap_or(at))),
            (LookupAccess::NoKey | LookupAccess::NoSource, Some(_)) => Due::WithKey,
            // Which rechecks a removed source's provider needs is not known until it is back.
            (LookupAccess::NoSource, None) if self.due != Due::Never => Due::WithKey,
            (LookupAccess::Never | LookupAccess::NoToken, _) if self.phase == Phase::Polling => {
                Due::At(self.since + POLL_FOR)
            }
            _ => Due::Never,
        };
        if due == self.due {
            return;
        }
        if matches!(due, Due::At(at) if at < now) {
            // Nobody has been late with it, so it must not look overdue.
            self.not_before = Some(now);
            self.due = Due::At(now);
        } else {
            self.due = due;
        }
        let is_routine = self.phase == Phase::Polling
            && lookups == LookupAccess::Possible
            && need.polling != Some(Polling::Confirmation);
        let soon = self.due().filter(|&due| is_routine && due <= self.since + BACKSTOP_FOR);
        self.backstop = soon.map(|due| self.backstop_for(due, need));
    }

    /// The backstop stays while it can, because moving it in the index costs two writes.
    fn backstop_for(&self, due: Timestamp, need: Need) -> Timestamp {
        if need.few_polls.is_some() && self.is_awaited() {
            // Such a provider has a list, which is swept sooner than the tick could step in.
            return self.since + BACKSTOP_FOR;
        }
        let latest = due + due.since(self.since).max(SECOND * 30);
        self.backstop.filter(|held| (due..=latest).contains(held)).unwrap_or(latest)
    }

    fn next_lookup(&self, need: Need) -> Option<Timestamp> {
        let last_poll: &[Duration] = match (self.phase, need.polling) {
            (Phase::Asking | Phase::AskingTwice, _) => return Some(self.since),
            (Phase::Polling, Some(polling)) => {
                return Some(self.next_poll(polling, need).max(need.first_poll_at));
            }
            (Phase::Ended, _) => &[POLL_FOR],
            _ => &[],
        };
        let times = need.rechecks.into_iter().flatten().chain(last_poll).map(|&after| self.since + after);
        times.filter(|&at| self.answered_at < Some(at)).min()
    }

    fn next_poll(&self, polling: Polling, need: Need) -> Timestamp {
        let last = self.tried_since_news();
        let age = last.map_or(Duration::ZERO, |tried| tried.since(self.since));
        let is_eager = polling == Polling::Outcome && self.is_awaited();
        let is_abandoned = need.is_watched_on_list && (!self.is_awaited() || age >= ABANDONED_AFTER);
        let wait = if let Some(ages) = need.few_polls.filter(|_| is_eager) {
            ages.iter().find(|&&next| next > age).map_or(POLL_FOR, |&next| next - age)
        } else if is_eager && last.is_none() {
            SECOND
        } else if is_eager && age < MINUTE {
            SECOND * 3
        } else if is_eager && age < MINUTE * 5 {
            SECOND * 10
        } else if polling == Polling::Confirmation {
            (age / 2).clamp(SECOND * 2, HOUR * 6)
        } else if is_abandoned && age < HOUR {
            HOUR - age
        } else if is_abandoned {
            POLL_FOR
        } else {
            (age / 2).clamp(SECOND * 30, HOUR * 6)
        };
        // After a leap in time the waits grow again from 10 seconds. So a poll comes soon after a fast clock is put right.
        let since_leap = last.zip(self.resumed_at).map(|(tried, resumed)| tried.since(resumed));
        let wait = since_leap.map_or(wait, |time| wait.min((time * 3).max(SECOND * 10)));
        (self.since + age + wait).min(self.since + POLL_FOR)
    }
}
