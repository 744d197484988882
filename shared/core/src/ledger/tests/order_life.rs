//! Cancelling, expiry and reopening.

use super::{till::*, *};
use crate::ledger::order::{FromAttempt, OrderInput, Terms, Word};

#[derive(Clone, Copy, Debug)]
enum Step {
    Pay(i64),
    /// A payment begins, and does not end.
    Prompt,
    /// The first payment ends so.
    End(Outcome),
    /// Refunds so much of the first payment.
    Refund(i64),
    Cancel,
    Reopen,
    /// The payments are counted so many seconds after the order was registered.
    At(u32),
}

use Step::*;

/// An order for 100 that expires after a minute.
fn expiring() -> Terms {
    Terms { expires_at: Some(start() + MINUTE), ..terms(100) }
}

fn reopen(till: &mut Till, expires_at: Option<Timestamp>) -> Result<bool, Contradiction> {
    till.try_input(OrderInput::Reopen { expires_at, count: till.read_payments() })
}

fn after(steps: &[Step]) -> Till {
    let mut till = Till::of(expiring());
    for &step in steps {
        match step {
            Pay(minor) => _ = till.pay(minor),
            Prompt => _ = till.add(says(Outcome::Pending)),
            End(outcome) => _ = till.payments[0].webhook(Observation { outcome: Some(outcome), ..paid(100) }),
            Refund(minor) => _ = till.adjust(0, refund("r1", Done, minor)),
            Cancel => _ = till.input(OrderInput::Cancel),
            Reopen => _ = reopen(&mut till, None).unwrap(),
            At(seconds) => till.now = start() + SECOND * seconds,
        }
        till.count();
    }
    till
}

#[test]
fn each_story_gives_its_events_state_and_concerns() {
    const HELD: &[&str] = &["closed_with_money"];
    type Words = &'static [&'static str];
    let cases: [(&[Step], Words, &str, Words); 19] = [
        (&[At(59)], &[], "unpaid 0 100 0", &[]),
        (&[At(60)], &["expired 0"], "expired 0 0 0", &[]),
        (&[Pay(100), At(60)], &["paid 100"], "paid 100 0 0", &[]),
        (&[Pay(100), Refund(100), At(60)], &["paid 100", "refunded 0"], "refunded 0 0 0", &[]),
        (&[Pay(40), At(60)], &["underpaid 40", "expired 40"], "expired 40 0 0", HELD),
        (&[At(60), Pay(150)], &["expired 0", "paid_late 150"], "expired 150 0 0", HELD),
        (&[At(60), Cancel], &["expired 0"], "expired 0 0 0", &[]),
        (&[Cancel, Cancel, At(60)], &["cancelled 0"], "cancelled 0 0 0", &[]),
        (
            &[Cancel, Pay(100), Refund(100)],
            &["cancelled 0", "paid_late 100", "updated 0"],
            "cancelled 0 0 0",
            &[],
        ),
        (
            &[Cancel, Pay(100), Reopen, Reopen],
            &["cancelled 0", "paid_late 100", "paid 100"],
            "paid 100 0 0",
            &[],
        ),
        (
            &[Cancel, Pay(150), Reopen],
            &["cancelled 0", "paid_late 150", "paid 150", "overpaid 150"],
            "paid 150 0 50",
            &["overpaid"],
        ),
        (
            &[Cancel, Pay(40), Reopen],
            &["cancelled 0", "paid_late 40", "updated 40"],
            "underpaid 40 60 0",
            &["underpaid"],
        ),
        (&[At(60), Reopen, At(9000)], &["expired 0", "updated 0"], "unpaid 0 100 0", &[]),
        (&[Cancel, Reopen, Cancel], &["cancelled 0", "updated 0", "cancelled 0"], "cancelled 0 0 0", &[]),
        (&[Reopen, At(60)], &["expired 0"], "expired 0 0 0", &[]),
        (&[Prompt, At(359)], &[], "unpaid 0 100 0", &[]),
        (&[Prompt, At(360)], &["expired 0"], "expired 0 0 0", &[]),
        (&[Prompt, At(90), End(Outcome::Failed)], &["expired 0"], "expired 0 0 0", &[]),
        (&[Prompt, At(90), End(Outcome::Approved)], &["paid 100"], "paid 100 0 0", &[]),
    ];
    for (steps, events, state, concerns) in cases {
        let till = after(steps);
        assert_eq!(till.events(), events, "{steps:?}");
        assert_eq!(till.state(), state, "{steps:?}");
        assert_eq!(till.concerns(), concerns, "{steps:?}");
    }
}

#[test]
fn a_payment_that_the_expiry_s_own_count_finds_pays_the_order() {
    let mut till = Till::of(expiring());
    till.open(paid(100), |_| ()).now = start() + HOUR;
    assert_eq!(till.count().events(), ["paid 100"]);
}

#[test]
fn a_count_that_began_early_does_not_expire_the_order_whatever_it_was_due_for() {
    let mut till = after(&[At(59)]);
    let count = till.read_payments().for_time(start() + MINUTE * 2);
    till.now = start() + MINUTE * 2;
    assert_eq!(till.input(OrderInput::Count(count)).events(), NOTHING);
}

#[test]
fn an_order_that_was_ever_paid_is_neither_cancelled_nor_given_a_time() {
    for steps in [&[Pay(100)][..], &[Pay(100), Refund(100)]] {
        let mut till = after(steps);
        assert_eq!(till.try_input(OrderInput::Cancel), Err(Contradiction::PaidOrderStaysOpen));
        assert_eq!(reopen(&mut till, Some(start() + DAY)), Err(Contradiction::PaidOrderStaysOpen));
    }
}

#[test]
fn a_time_that_has_passed_is_refused_unless_the_call_is_a_repeat() {
    let passed = Err(Contradiction::TimeHasPassed("expires_at"));
    let mut till = after(&[At(60)]);
    assert_eq!(till.try_input(OrderInput::Register(expiring())), Ok(false));
    assert_eq!(Till { stored: None, ..till.clone() }.try_input(OrderInput::Register(expiring())), passed);
    assert_eq!(reopen(&mut till, expiring().expires_at), passed);

    let later = Some(start() + HOUR);
    assert_eq!([reopen(&mut till, later), reopen(&mut till, later)], [Ok(true), Ok(false)]);
    assert_eq!(till.try_input(OrderInput::Register(expiring())), Ok(false));
    let other = OrderInput::Register(Terms { expires_at: later, ..terms(100) });
    assert_eq!(till.try_input(other), Err(Contradiction::Order("expires_at")));
    till.now = start() + HOUR;
    assert_eq!(reopen(till.count(), later), Ok(false));
    assert_eq!(till.events(), ["expired 0", "updated 0", "expired 0"]);
}

#[test]
fn an_open_order_can_be_given_a_time_or_more_time() {
    let mut till = Till::owed(100);
    till.input(OrderInput::Register(expiring()));
    assert_eq!(till.record().order().expires_at, Some(start() + MINUTE));
    assert_eq!(reopen(&mut till, Some(start() + HOUR)), Ok(true));
    till.now = start() + MINUTE * 59;
    assert_eq!(till.count().events(), NOTHING);
}

#[test]
fn the_count_before_an_expiry_is_never_further_from_it_than_a_queue_can_wait() {
    for minutes in [1, 9, 10, 15, 19, 20, 30, 1440, 1445, 1_000_000] {
        for is_pending in [false, true] {
            let expires_at = start() + MINUTE * minutes;
            let mut till = Till::of(Terms { expires_at: Some(expires_at), ..terms(100) });
            if is_pending {
                till.add(says(Outcome::Pending));
            }
            let mut last_wait = Duration::ZERO;
            while !till.record().is_closed() {
                assert!(till.record().expires_at() > Some(expires_at), "{minutes}: it would leave the table");
                let due = till.record().count_due().unwrap();
                (last_wait, till.now) = (due.since(till.now), due);
                till.count();
            }
            assert!(last_wait < MINUTE * 15, "{minutes} {is_pending}: {last_wait:?}");
            assert_eq!(till.now.since(expires_at).as_secs(), if is_pending { 300 } else { 0 });
        }
    }
}

#[test]
fn a_closing_that_finds_the_outbox_full_is_announced_when_it_drains() {
    let mut till = Till::owed(100);
    for _ in 0..25 {
        reopen(till.input(OrderInput::Cancel), None).unwrap();
    }
    assert_eq!(till.input(OrderInput::Cancel).events().len(), 40);
    assert_eq!(till.deliver().events().pop().unwrap(), "cancelled 0");
}

#[test]
fn a_late_word_that_a_prompt_is_awaited_does_not_end_a_doubt_about_it() {
    for terms in [terms(100), expiring()] {
        let mut till = Till::of(terms);
        let mut concerns_after = |word| {
            let id = "att_0123456789abcdef01".parse().unwrap();
            till.input(OrderInput::Attempt(FromAttempt::Says(id, word)));
            till.concerns().len()
        };
        let words = [Some(Word::InDoubt("why".into())), Some(Word::Awaited), None];
        assert_eq!(words.map(&mut concerns_after), [1, 1, 0]);
    }
}
