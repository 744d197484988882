use crate::support::*;

#[test]
fn a_paystack_checkout_that_reads_abandoned_can_still_be_paid() {
    let mut world = world_of(&["paystack"]);
    let key = world.sale("paystack", 1, "10");
    world.register(&key, json!({}));
    world.run_for(MINUTE * 2);
    world.tell(&key, Step::Approve);
    assert_eq!(world.events(&key), ["approved 1000"]);
}

#[test]
fn a_replayed_refund_total_takes_nothing_more_and_gives_nothing_back() {
    for mut world in [world(), world_without_keys()] {
        let key = world.sale("stripe", 1, "50");
        world.tell(&key, Step::Approve);
        let first = world.tell(&key, Step::Refund(1000));
        world.tell(&key, Step::Refund(500));
        world.post("stripe", &first[0]);
        world.run_for(MINUTE);
        assert_eq!(world.events(&key), ["approved 5000", "refunded 4000", "refunded 3500"]);
    }
}

#[test]
fn a_lost_dispute_stays_reversed_until_a_lookup_says_it_was_won() {
    let mut world = world_of(&["stripe"]);
    let key = world.sale("stripe", 1, "50");
    let approval = world.tell(&key, Step::Approve);
    let lost = world.tell(&key, Step::Reverse);
    world.post("stripe", &approval[0]);
    world.run_for(HOUR * 2);
    assert_eq!(world.events(&key), ["approved 5000", "reversed 0"]);

    world.tell(&key, Step::Restore);
    world.post("stripe", &lost[0]);
    world.run_for(MINUTE);
    assert_eq!(
        world.events(&key),
        ["approved 5000", "reversed 0", "updated 5000"],
        "an old webhook cannot take it again"
    );
}

#[test]
fn two_equal_partial_refunds_each_count_once() {
    for source in ["paystack", "flutterwave"] {
        let mut world = world_of(&[source]);
        let key = world.sale(source, 1, "42.50");
        world.tell(&key, Step::Approve);
        for _ in 0..2 {
            let callbacks = world.tell(&key, Step::Refund(1000));
            world.post(source, &callbacks[0]);
            world.run_for(SECOND * 10);
        }
        assert_eq!(world.events(&key), ["approved 4250", "refunded 3250", "refunded 2250"], "{source}");
        assert_eq!(world.payment(&key)["refunded_minor"], 2000);
    }
}

#[test]
fn a_failed_refund_gives_the_money_back() {
    for source in ["paystack", "stripe", "flutterwave"] {
        let mut world = world_of(&[source]);
        let key = world.sale(source, 1, "10");
        for step in [Step::Approve, Step::Refund(400), Step::FailRefund] {
            world.tell(&key, step);
        }
        assert_eq!(world.events(&key), ["approved 1000", "refunded 600", "updated 1000"], "{source}");
    }
}

#[test]
fn a_full_refund_leaves_the_payment_approved_with_nothing() {
    for (source, minor) in
        [("paystack", 1000), ("stripe", 1000), ("flutterwave", 1000), ("hubtel", 1000), ("wave", 10)]
    {
        let mut world = world_of(&[source]);
        let key = world.sale(source, 1, "10");
        world.tell(&key, Step::Approve);
        world.tell(&key, Step::Refund(minor));
        world.run_for(HOUR * 2);
        assert_eq!(world.events(&key), [format!("approved {minor}"), "refunded 0".into()], "{source}");
        assert_eq!(world.payment(&key)["status"], "approved");
    }
}

#[test]
fn paystack_s_reversed_without_refunds_is_a_reversal_and_other_payments_refunds_do_not_count() {
    let mut world = world_of(&["paystack"]);
    let key = world.sale("paystack", 1, "10");
    world.tell(&key, Step::Approve);
    world.script(
        "/refund?",
        200,
        r#"{"status":true,"data":[{"id":1,"transaction":77,"amount":1000,"status":"processed"}]}"#,
    );
    world.happen(&key, Step::Reverse);
    world.run_for(HOUR * 2);
    assert_eq!(world.events(&key), ["approved 1000", "reversed 0"]);
}

#[test]
fn a_refund_that_goes_missing_from_paystack_s_list_is_flagged_and_not_given_back() {
    let mut world = world_of(&["paystack"]);
    let key = world.sale("paystack", 1, "10");
    world.tell(&key, Step::Approve);
    world.tell(&key, Step::Refund(400));
    world.script("/refund?", 200, r#"{"status":true,"data":[]}"#);
    world.run_for(HOUR * 2);
    assert_eq!(world.events(&key), ["approved 1000", "refunded 600"]);
    assert_eq!(world.counted(Metric::Flagged), 1);
}

#[test]
fn a_refund_that_cannot_be_looked_up_is_flagged() {
    let mut world = world_without_keys();
    let key = world.sale("paystack", 1, "10");
    world.tell(&key, Step::Approve);
    world.tell(&key, Step::Refund(400));
    assert!(world.concerns(&key)[0].contains("SIKA_PAYSTACK_API_KEY"));
}

#[test]
fn a_lookup_that_says_failed_takes_no_money_back_but_is_flagged() {
    let mut world = world_of(&["rabbit"]);
    let key = world.sale("rabbit", 1, "10");
    world.tell(&key, Step::Approve);
    world.tell(&key, Step::Fail);
    assert_eq!(world.events(&key), ["approved 1000"]);
    assert_eq!(
        world.concerns(&key),
        ["disagreement: recorded as approved, but the provider now says failed"]
    );
}
