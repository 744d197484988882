//! A record that was last written while the clock was a day fast.

use super::{schedule::failure, till::*, *};
use crate::ledger::order::OrderInput;

fn fast() -> Case {
    Case { now: start() + DAY, ..Case::new() }
}

fn put_right(case: &mut Case) -> &mut Case {
    case.now = start();
    case.input(Input::Review)
}

#[test]
fn a_payment_s_work_keeps_its_distance_from_the_last_write() {
    let mut polled = fast();
    put_right(polled.register(order("a")).answer(failure()));
    assert_eq!((polled.due_in(), polled.record().active_at()), (Some(SECOND * 3), start()));
    assert_eq!(polled.record().schedule.tried_at(), Some(start()));
    assert_eq!(polled.record().position(Index::LookupDue).unwrap().1, start() + SECOND * 31);

    let mut refused = fast();
    let wait =
        refused.webhook(paid(9000)).attempt(false, None).record().outbox.due().unwrap().since(refused.now);
    assert_eq!(put_right(&mut refused).record().outbox.due(), Some(start() + wait));
}

#[test]
fn the_update_that_a_payment_owes_is_due_at_once() {
    let mut case = fast();
    case.webhook(named("a", paid(9000)))
        .stored
        .as_mut()
        .unwrap()
        .owe_update([reference("a")].into(), start() + DAY);
    assert_eq!(put_right(&mut case).record().owed_update().unwrap().due, start());
}

#[test]
fn an_order_s_recount_and_its_event_move_back_too() {
    let mut till = Till { stored: None, now: start() + DAY, ..Till::owed(100) };
    till.input(OrderInput::Register(terms(100))).pay(100).now = start();
    let record = till.input(OrderInput::Review).record();
    assert_eq!((record.created_at(), record.active_at()), (start() + DAY, start()));
    assert_eq!((record.count_due(), record.outbox().due()), (Some(start() + MINUTE * 10), Some(start())));
}

#[test]
fn clocks_that_differ_by_seconds_move_nothing() {
    let mut case = Case { now: start() + SECOND * 10, ..Case::new() };
    assert_eq!(put_right(case.register(order("a"))).writes, 1);
}
