//! Whether each key has charged at most once, and its attempt stands as the provider's books do.

use std::{cell::Ref, collections::BTreeMap, fmt, rc::Rc, time::Duration};

use sika_core::{
    Reference,
    attempt::{Attempt, AttemptStatus},
    ledger::ConcernKind,
    payment::Status,
    time::SECOND,
};
use sika_simulator::{Account, Start};

use super::{Broken, broken, case::Case};
use crate::{
    Check, State,
    workload::{
        Report,
        checkout::{Asking, Slip},
        desk::Desk,
        diary::Diary,
    },
};

/// Sika times a prompt's 60 seconds from when it stored the attempt. The request can take 8 seconds from then to reach
/// the provider, and two functions' clocks can be 4 seconds apart.
const PROMPTS_APART: Duration = Duration::from_secs(60 - 8 - 4);
/// The longest that a start call takes.
const CALL_TAKES: Duration = Duration::from_secs(8);

/// One key at the end of a run.
struct KeyCase<'a> {
    diary: &'a Diary,
    account: &'a Account,
    slip: &'a Slip,
    askings: Ref<'a, Vec<Rc<Asking>>>,
    /// The sales that it has led to.
    sales: Vec<&'a Case<'a>>,
    /// Its attempt, as its order lists it.
    shown: Option<&'a Attempt>,
}

/// Checks every key that the shop used, and counts what came of them.
pub(super) fn check(
    state: &State,
    diary: &Diary,
    desk: &Desk,
    (slips, cases): (&[Rc<Slip>], &[Case<'_>]),
    report: &mut Report,
) -> Broken {
    let mut by_key = BTreeMap::<&str, Vec<&Case<'_>>>::new();
    for (origin, case) in cases.iter().filter_map(|case| Some((case.origin?, case))) {
        by_key.entry(&origin.slip.key).or_default().push(case);
    }
    let mut by_order = BTreeMap::<&Reference, Vec<KeyCase<'_>>>::new();
    for slip in slips {
        let key = KeyCase {
            diary,
            account: &state.accounts[&slip.wish.source],
            slip,
            askings: slip.askings.borrow(),
            sales: by_key.remove(slip.key.as_str()).unwrap_or_default(),
            shown: desk.attempts.get(&slip.attempt_id),
        };
        key.count(report);
        by_order.entry(&slip.wish.reference).or_default().push(key);
    }
    let mut found = Broken::new();
    for (reference, keys) in by_order {
        let is_in_doubt = desk
            .orders
            .get(reference)
            .is_some_and(|order| order.concerns.contains(&ConcernKind::AttemptInDoubt));
        let has_doubt = keys.iter().any(KeyCase::is_undecided);
        let mut broken = broken([
            (
                has_prompts_too_close(&keys, diary),
                Check::OnePrompt,
                "a prompt went out while another was waiting",
            ),
            (has_doubt && !is_in_doubt, Check::ConcernRaised, "it has no AttemptInDoubt concern"),
            (!has_doubt && is_in_doubt, Check::NoFalseConcern, "it has an AttemptInDoubt concern"),
        ]);
        broken.extend(keys.iter().flat_map(KeyCase::check));
        for (check, how) in broken {
            let keys: String = keys.iter().map(|key| format!("\n  {key}")).collect();
            found.push((check, format!("{how}, for the order {reference}{keys}")));
        }
    }
    found
}

/// No lease can be timed across a jump of the clock, and a restored table does not know of the first prompt.
fn has_prompts_too_close(keys: &[KeyCase<'_>], diary: &Diary) -> bool {
    let mut prompts = Vec::from_iter(keys.iter().flat_map(KeyCase::prompts));
    prompts.sort_by_key(|prompt| prompt.at);
    let is_too_close = |first: &Asking, second: &Asking| {
        let was_waiting = first.answered_at.get().is_none_or(|at| at > second.at);
        let meets_wrong_clock = diary
            .wrong_clock
            .is_some_and(|clock| clock.during.from <= second.at && first.at <= clock.during.to + SECOND * 10);
        let is_forgotten =
            diary.restore.undoes(first.at, first.at) && !diary.restore.undoes(second.at, second.at);
        was_waiting && second.at.since(first.at) < PROMPTS_APART && !meets_wrong_clock && !is_forgotten
    };
    let mut firsts = prompts.iter().enumerate();
    firsts.any(|(place, first)| prompts[place + 1..].iter().any(|second| is_too_close(first, second)))
}

impl KeyCase<'_> {
    fn start(&self, asking: &Asking) -> &Start {
        &self.account.starts()[asking.place]
    }

    fn prompts(&self) -> impl Iterator<Item = &Asking> {
        self.askings.iter().map(Rc::as_ref).filter(|asking| self.start(asking).page.is_none())
    }

    /// Its prompts, and the pages that a customer was given.
    fn charges(&self) -> Vec<&Asking> {
        let is_payable = |asking: &&Asking| self.start(asking).page.is_none() || asking.is_handed_out.get();
        self.askings.iter().map(Rc::as_ref).filter(is_payable).collect()
    }

    /// Whether its second charge is the one that Sika cannot prevent: a restore lost the attempt, or the answer that had
    /// its page, and the provider chooses the ids, so that nothing tells it of a repeat.
    fn has_charged_again_after_restore(&self) -> bool {
        let [first, second] = self.charges()[..] else { return false };
        let restore = self.diary.restore;
        let is_provider_s_id = self.slip.names().all(|name| name != self.start(first).id);
        let is_page_lost =
            self.start(first).page.is_some() && restore.undoes(first.at, first.at + CALL_TAKES);
        is_provider_s_id
            && (self.slip.may_have_lost(first.at, restore) || is_page_lost)
            && !restore.undoes(second.at, second.at)
    }

    fn has_charged_twice(&self) -> bool {
        self.charges().len() > 1 && !self.has_charged_again_after_restore()
    }

    /// Whether its attempt still has no outcome, although all work has ended.
    fn is_undecided(&self) -> bool {
        self.shown
            .is_some_and(|shown| matches!(shown.status, AttemptStatus::Waiting | AttemptStatus::Unknown))
    }

    /// Whether the provider leaves Sika no way to decide: it was an STK push that nothing named in time, or its money is in a
    /// row that cannot be read.
    fn may_be_undecided(&self) -> bool {
        let forgets_after = self.account.format.forgets_after.unwrap_or(Duration::MAX);
        let is_named = self.slip.was_shown_taken(self.diary.restore)
            || self.askings.last().is_some_and(|asking| {
                let mut sales =
                    self.sales.iter().filter(|case| self.start(asking).sales.contains(&case.sale.id));
                let is_kept = !self.slip.may_have_lost(asking.at, self.diary.restore);
                is_kept
                    && (asking.called_back_at.get().is_some_and(|at| at.since(asking.at) < forgets_after)
                        || sales.any(|case| case.story.is_named_by_callback()))
            });
        let is_unreadable =
            self.sales.iter().any(|case| case.sale.settled_at.is_some() && !case.is_in_sight());
        self.account.format.provider == "mpesa" && (!is_named || is_unreadable)
    }

    fn check(&self) -> Broken {
        let is_paid = self.shown.is_some_and(|shown| shown.status == AttemptStatus::Paid);
        let collected = || self.sales.iter().filter(|case| case.sale.settled_at.is_some());
        // A payment that was approved in error ends as failed.
        let has_money = |case: &&Case<'_>| {
            case.shown.iter().any(|shown| shown.payment.status != Status::Failed && !shown.rows.is_empty())
        };
        let is_seen =
            collected().any(|case| case.origin.is_some_and(|origin| origin.is_joined) && has_money(case));
        let is_unlisted = self.shown.is_none() && self.slip.is_surely_stored(self.diary.restore);
        let lasting =
            self.askings.iter().filter(|asking| !self.slip.may_have_lost(asking.at, self.diary.restore));
        let mut asked = lasting.map(|asking| self.start(asking).money);
        let has_other_amount = asked.any(|money| {
            self.shown
                .is_none_or(|shown| (shown.amount_minor, shown.currency) != (money.minor, money.currency))
        });
        let says = |what: &str| format!("{} {what}", self.slip.key);
        broken([
            (self.has_charged_twice(), Check::ChargedOnce, &says("has charged twice")),
            (is_unlisted, Check::AttemptStatus, &says("is not listed")),
            (has_other_amount, Check::AttemptStatus, &says("does not show what the customer was asked for")),
            (
                is_paid && !collected().any(has_money),
                Check::AttemptStatus,
                &says("is paid, but collected nothing that is in the ledger"),
            ),
            (is_seen && !is_paid, Check::AttemptStatus, &says("is not paid, and its money is in the ledger")),
            (self.is_undecided() && !self.may_be_undecided(), Check::AttemptStatus, &says("has no outcome")),
        ])
    }

    fn count(&self, report: &mut Report) {
        let prompts = self.prompts().count();
        report.tally("attempt", self.shown.is_some().into());
        report.tally("attempt in doubt", self.is_undecided().into());
        report.tally("prompt", prompts);
        report.tally("page", self.askings.len() - prompts);
        report.tally("page handed out", self.charges().len() - prompts);
        report.tally("key that charged twice", self.has_charged_twice().into());
        report.tally("charge again after a restore", self.has_charged_again_after_restore().into());
    }
}

/// For whoever looks into a violation.
impl fmt::Display for KeyCase<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {}", self.slip, serde_json::json!(self.shown))?;
        write!(f, "\n    wrong clock: {:?}, {:?}", self.diary.wrong_clock, self.diary.restore)?;
        self.sales.iter().try_for_each(|case| write!(f, "\n   {case}"))
    }
}
