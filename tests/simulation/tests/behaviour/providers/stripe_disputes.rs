//! What a Stripe dispute's balance transactions say of it.

use crate::support::*;

/// 09:00 today.
const OPENED: i64 = 1_791_190_800;

fn dispute(status: &str, minor: i64, bookings: &[(i64, i64)]) -> Value {
    let booking = |&(amount, created)| json!({ "amount": amount, "created": created, "currency": "ghs" });
    json!({ "id": "dp_1", "payment_intent": "pi_1", "status": status, "amount": minor, "currency": "ghs",
            "created": OPENED, "balance_transactions": bookings.iter().map(booking).collect::<Vec<_>>() })
}

fn refund(minor: i64, created: i64) -> Value {
    json!({ "id": "re_1", "payment_intent": "pi_1", "status": "succeeded", "amount": minor, "currency": "ghs", "created": created })
}

fn sold() -> (World, Key) {
    let mut world = still_world_with("stripe", false);
    let key = world.paid("stripe", 9000);
    (world, key)
}

#[test]
fn a_prevented_dispute_is_lost_if_it_took_money() {
    let cases = [
        (&[(-9000, OPENED)][..], json!({ "dispute": "lost", "balance_minor": 0, "chargeback_minor": 9000 })),
        (&[(-9000, OPENED), (9000, OPENED)], json!({ "dispute": "won", "balance_minor": 9000 })),
        (&[], json!({ "dispute": "won", "balance_minor": 9000 })),
    ];
    for_each(cases, |(bookings, expected)| {
        let (mut world, key) = sold();
        world.send("stripe", &stripe_event("charge.dispute.closed", dispute("prevented", 9000, bookings)));
        assert_has(&world.payment(&key), expected);
    });
}

#[test]
fn a_prevented_dispute_that_also_shows_as_a_refund_counts_once_in_any_order() {
    for_each(pairs([(9000, 0), (3000, 6000)], orders_of(3)), |((minor, balance), order)| {
        let (mut world, key) = sold();
        let charge = json!({ "id": "ch_1", "payment_intent": "pi_1", "status": "succeeded", "captured": true,
                             "amount": 9000, "amount_refunded": minor, "currency": "ghs" });
        let events = [
            stripe_event("charge.dispute.closed", dispute("prevented", minor, &[(-minor, OPENED)])),
            stripe_event("refund.created", refund(minor, OPENED)),
            stripe_event("charge.refunded", charge),
        ];
        for place in order {
            world.send("stripe", &events[place]);
            assert_eq!(world.payment(&key)["balance_minor"], balance);
        }
        assert_has(
            &world.payment(&key),
            json!({ "refunded_minor": 0, "chargeback_minor": minor, "dispute": "lost" }),
        );
    });
}

#[test]
fn the_shop_s_own_refund_counts_beside_a_prevented_dispute() {
    let in_three_days = OPENED + 3 * 86_400;
    for_each([(3000, OPENED, 3000), (4000, in_three_days, 2000)], |(minor, refunded_at, balance)| {
        let (mut world, key) = sold();
        world.wait_until("2026-10-08T10:00:00Z");
        world.send("stripe", &stripe_event("refund.created", refund(minor, refunded_at)));
        let prevented = dispute("prevented", 3000, &[(-3000, in_three_days)]);
        world.send("stripe", &stripe_event("charge.dispute.closed", prevented));
        assert_has(
            &world.payment(&key),
            json!({ "refunded_minor": minor, "chargeback_minor": 3000, "balance_minor": balance }),
        );
    });
}

#[test]
fn a_dispute_that_is_won_after_all_is_booked_on_the_day_that_its_money_came_back() {
    let (mut world, key) = sold();
    world.send("stripe", &stripe_event("charge.dispute.closed", dispute("lost", 3000, &[(-3000, OPENED)])));
    world.wait_until("2026-10-12T10:00:00Z");
    let won = dispute("won", 3000, &[(-3000, OPENED), (3000, OPENED + 2 * 86_400)]);
    world.send("stripe", &stripe_event("charge.dispute.closed", won));
    assert_eq!(world.books(&key), ["2026-10-05 6000", "2026-10-07 3000"]);
}
