//! Stripe limits how much a small account may read, so its sweeps rest while nothing happens.

use crate::support::*;

fn quiet_stripe() -> World {
    let mut world = world_of(&["stripe"]);
    world.run_for(DAY);
    world
}

#[test]
fn an_idle_stripe_source_makes_under_5000_reads_in_30_days() {
    let mut world = world_of(&["stripe"]);
    world.run_for(DAY * 30);
    assert!((4000..5000).contains(&world.calls("provider call")), "{}", world.calls("provider call"));
}

#[test]
fn a_quiet_source_finds_a_payment_within_15_minutes_and_a_refund_within_an_hour() {
    for_each([0, 4, 8, 12, 14], |minutes| {
        let mut world = quiet_stripe();
        world.run_for(MINUTE * minutes);
        let key = world.open("stripe", 9000);
        world.happen(&key, Step::Approve);
        world.run_for(MINUTE * 15 + SECOND * 5);
        assert_eq!(world.events(&key), ["approved 9000"]);

        world.run_for(DAY * 2 + MINUTE * minutes * 4);
        world.happen(&key, Step::Refund(4000));
        world.run_for(HOUR + SECOND * 5);
        assert_eq!(world.events(&key), ["approved 9000", "refunded 5000"]);
    });
}

#[test]
fn a_webhook_a_registration_or_a_new_row_wakes_a_quiet_source() {
    for_each(["webhook", "registration", "row"], |activity| {
        let mut world = quiet_stripe();
        // These sales are too old for the list to show them.
        let (old, webhooks) = world.old_sale("stripe", 1000, DAY * 9);
        match activity {
            "webhook" => world.post_all("stripe", &webhooks),
            "registration" => world.register_for(&old, 1000, None),
            _ => {
                let listed = world.open("stripe", 1000);
                while world.payment(&listed).is_null() {
                    world.run_for(MINUTE);
                }
            }
        }
        for _ in 0..2 {
            let key = world.open("stripe", 9000);
            world.happen(&key, Step::Approve);
            world.run_for(MINUTE + SECOND * 5);
            assert_eq!(world.events(&key), ["approved 9000"]);
        }
    });
}
