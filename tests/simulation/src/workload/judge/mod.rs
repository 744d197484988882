//! The final checks.
//!
//! What is expected comes from the providers' own books, from each payment's story, and from the diary of the shop
//! and the operator. What is checked is what reached the shop, and what the commands show. So no expectation depends
//! on Sika's settings, profiles or records.

mod attempts;
mod balance;
mod case;
mod concerns;
mod days;
mod events;
mod excuses;
mod facts;
mod loose_money;
mod orders;
mod origin;
mod shipping;

use std::rc::Rc;

use sika_core::{
    Key, Timestamp,
    ledger::ConcernKind,
    time::{DAY, HOUR},
};
use sika_simulator::Feature;

use super::{Report, checkout::Slip, desk::Desk, diary::Diary, story::Story};
use crate::{Check, State};
use balance::Balance;
use case::{Case, gather};

pub use excuses::Excuse;

/// Checks every payment and order, and counts each payment as agreeing or excused.
pub(super) fn judge(
    state: &State,
    diary: &Diary,
    desk: &Desk,
    (stories, slips): (&[Rc<Story>], &[Rc<Slip>]),
    now: Timestamp,
    report: &mut Report,
) {
    let (cases, strays) = gather(state, diary, desk, stories);
    let mut found = Broken::new();
    for case in &cases {
        let mut broken =
            [case.check_events(), case.check_reference(), case.check_concerns(desk), case.check_origin()]
                .concat();
        broken.extend(case.wrong_day().map(|how| (Check::Day, how)));
        case.count_origin(report);
        match case.balance() {
            Balance::Agreed => {
                *report.counts.entry("agreed").or_default() += 1;
                broken.extend(case.check_facts());
            }
            Balance::Excused(excuse, _) => *report.excused.entry(excuse).or_default() += 1,
            Balance::Wrong(check) => {
                broken.push((check, format!("the ledger has {}", case.ledger_balance())))
            }
        }
        found.extend(broken.into_iter().map(|(check, how)| (check, format!("{how}, for {case}"))));
    }
    found.extend(orders::check(state, diary, desk, &cases, now));
    found.extend(attempts::check(state, diary, desk, (slips, &cases), report));
    found.extend(loose_money::check(diary, desk, &cases));
    found.extend(check_strays(state, desk, &cases, &strays));
    found.extend(check_letters(state, &cases));
    found.extend(check_retention(desk, diary));
    report.violations.extend(found.into_iter().map(|(check, how)| format!("{check}: {how}")));
}

type Broken = Vec<(Check, String)>;

fn broken<const N: usize>(checks: [(bool, Check, &str); N]) -> Broken {
    checks
        .into_iter()
        .filter(|(is_broken, ..)| *is_broken)
        .map(|(_, check, how)| (check, how.to_owned()))
        .collect()
}

/// The shop never hears of a sale that the provider does not have, and a forged success is put before a person.
fn check_strays(state: &State, desk: &Desk, cases: &[Case<'_>], strays: &[&Key]) -> Broken {
    // A page that nobody has tried has no sale yet, and Sika polls its id as it does any registered one.
    let is_untried_page = |key: &Key| {
        let is_unpaid = state.shop.get(key).into_iter().flatten().all(|event| event.status == "pending");
        let mut starts = state.accounts[&key.source].starts().iter();
        is_unpaid && starts.any(|start| start.id == key.transaction_id.as_str())
    };
    let strays = Vec::from_iter(strays.iter().copied().filter(|key| !is_untried_page(key)));
    let told = strays.iter().filter(|key| state.shop.contains_key(key));
    let mut broken: Broken = told
        .map(|key| (Check::NoInventedMoney, format!("the shop heard of {key}, which is no sale")))
        .collect();
    // Orange cannot be asked without the shop's token, and a list of paid sales can be empty for another reason.
    // Nobody makes up an id where webhooks are signed: a stray there is a real row that names no sale.
    let can_deny = |key: &&&Key| {
        let format = state.accounts[&key.source].format;
        ![Feature::LookupTokens, Feature::OnlyPaid, Feature::Signed].into_iter().any(|has| format.has(has))
    };
    let is_kept = |key: &&&Key| desk.payments.get(key).is_some_and(|shown| shown.expires_at.is_none());
    let kept = strays.iter().filter(can_deny).filter(is_kept);
    broken.extend(kept.map(|key| (Check::Retention, format!("{key} is made up, and is kept for ever"))));
    for case in cases.iter().filter(|case| case.story.life.is_forged && !case.provider_has(Feature::Signed)) {
        let key = case.story.invented_key();
        let is_shown = |kind| desk.payments.get(&key).is_some_and(|shown| shown.concerns.contains(&kind));
        if !is_shown(ConcernKind::Unconfirmed) && !is_shown(ConcernKind::CannotAsk) {
            broken.push((Check::ConcernRaised, format!("the forged success of {key} has no concern")));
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
            Some(case) if case.excuses().iter().any(|(excuse, _)| excuse.is_left_to_a_person()) => {}
            Some(case) => broken.push((Check::Readable, format!("a dead letter ({reason}), for {case}"))),
            None => broken.push((Check::Readable, format!("a dead letter ({reason}): {}", letter.encode()))),
        }
    }
    broken
}

fn check_retention(desk: &Desk, diary: &Diary) -> Broken {
    let retention = DAY * diary.latest().retention_days;
    // A payment's first and last write can be on different clocks.
    let margin = HOUR + diary.wrong_clock.map(|clock| clock.error).unwrap_or_default();
    let early = desk.payments.iter().find(|(_, shown)| {
        let is_money = !shown.rows.is_empty();
        shown.expires_at.is_some_and(|at| is_money && at + margin < shown.payment.created_at + retention)
    });
    let how = early.map(|(key, shown)| {
        let created_at = shown.payment.created_at;
        format!("{key} of {created_at} expires at {:?}, before {retention:?} are over", shown.expires_at)
    });
    how.map(|how| (Check::Retention, how)).into_iter().collect()
}
