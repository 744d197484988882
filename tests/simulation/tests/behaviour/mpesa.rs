//! What is particular to M-Pesa.

use crate::support::*;

fn pushed(world: &mut World, minor: i64) -> Key {
    let key = world.open_with("daraja", minor, |sale| sale.phone = "254712345678".into());
    world.register_for(&key, 9000, None);
    key
}

/// Payments to the paybill, `count` of them in this second, whose confirmations are lost.
fn paid_unseen(world: &World, count: usize) -> Vec<Key> {
    let keys: Vec<Key> = (0..count).map(|_| world.open("paybill", 9000)).collect();
    keys.iter().for_each(|key| drop(world.happen(key, Step::Approve)));
    keys
}

fn daraja_error(code: &str, message: &str) -> String {
    json!({ "requestId": "1", "errorCode": code, "errorMessage": message }).to_string()
}

#[test]
fn still_processing_is_pending_and_no_trouble_though_it_comes_as_an_error() {
    let mut world = world_of(&["daraja"]);
    let key = pushed(&mut world, 9000);
    world.script("stkpushquery", 500, &daraja_error("500.001.1001", "The transaction is being processed"));
    world.run_for(HOUR);
    assert_has(&world.payment(&key), json!({ "status": "pending", "reason_code": "prompt_sent" }));
    assert_eq!(world.counted(Metric::ProviderTrouble), 0);

    world.stop_scripts();
    world.tell(&key, Step::Approve);
    assert_eq!(world.events(&key), ["approved 9000"]);
}

#[test]
fn a_wrong_passkey_or_shortcode_raises_the_alarm_though_its_code_is_that_of_a_waiting_push() {
    let cases = [
        (500, "500.001.1001", "Wrong credentials"),
        (500, "500.001.1001", "Merchant does not exist"),
        (400, "400.002.02", "Bad Request - Invalid BusinessShortCode"),
        (404, "404.001.03", "Invalid Access Token"),
    ];
    for_each(cases, |(status, code, message)| {
        let mut world = still_world("daraja");
        world.script("stkpushquery", status, &daraja_error(code, message));
        let key = pushed(&mut world, 9000);
        world.run_for(SECOND * 3);
        assert!(world.events(&key).is_empty() && world.counted(Metric::ProviderTrouble) > 0);
    });
}

#[test]
fn daraja_s_own_word_for_too_many_calls_holds_every_lookup_back() {
    let mut world = still_world("daraja");
    world.script("stkpushquery", 500, &daraja_error("500.003.02", "Spike Arrest Violation"));
    pushed(&mut world, 9000);
    world.run_for(SECOND * 2);
    let calls = world.calls("provider call");
    pushed(&mut world, 9000);
    world.run_for(SECOND * 8);
    assert_eq!((calls, world.calls("provider call")), (2, 2));
}

#[test]
fn the_sandbox_is_asked_at_most_five_times_a_minute() {
    let mut world = world_with(|file, secrets| {
        file["mode"] = "test".into();
        // The simulation finds an account by the first part of its host's name.
        file["sources"] = json!({ "sandbox": { "provider": "mpesa", "shortcode": 174379 } });
        *secrets =
            secrets.iter().map(|(name, value)| (name.replace("DARAJA", "SANDBOX"), value.clone())).collect();
    });
    let keys = [(); 4].map(|()| world.open("sandbox", 9000));
    keys.iter().for_each(|key| world.register_for(key, 9000, None));
    let mut calls = Vec::new();
    for second in 0..300 {
        if second == 30 {
            keys.iter()
                .for_each(|key| assert_eq!(world.post("sandbox", &world.happen(key, Step::Approve)[0]), 200));
        }
        calls.push(world.calls("provider call"));
        world.run_for(SECOND);
    }
    assert!(calls.windows(61).all(|minute| minute[60] - minute[0] <= 5), "{calls:?}");
    assert_eq!(world.approvals(), 4);
}

#[test]
fn a_push_s_receipt_and_payer_come_from_its_callback_even_after_a_poll_has_confirmed_it() {
    let mut world = still_world("daraja");
    let key = pushed(&mut world, 9000);
    let callbacks = world.happen(&key, Step::Approve);
    world.run_for(SECOND * 3);
    assert_has(&world.payment(&key), json!({ "status": "approved", "provider_reference": null }));

    world.post_all("daraja", &callbacks);
    let (_, found) = world.call("GET", "/v1/transactions?payer=0712%20345%20678", "reader", "");
    assert_has(
        &found["items"][0],
        json!({ "transaction_id": key.transaction_id, "provider_reference": "U135F1B400" }),
    );
    assert_eq!(world.events(&key), ["approved 9000"]);
}

#[test]
fn a_push_for_another_amount_than_was_registered_raises_a_concern() {
    let mut world = still_world("daraja");
    let key = pushed(&mut world, 10_000);
    world.tell(&key, Step::Approve);
    let concern =
        "callback_differs: a callback gives the amount as KES 100.00, but it is recorded as KES 90.00";
    assert_eq!(
        (world.events(&key), world.concerns(&key)),
        (vec!["approved 9000".into()], vec![concern.into()])
    );
}

#[test]
fn a_payment_that_raises_both_callbacks_counts_once_under_either_kind_of_source() {
    let (push, confirmation) = (row_of("daraja").fixture("approved"), row_of("paybill").fixture("approved"));
    for_each(
        pairs(["daraja", "paybill"], [[&push, &confirmation], [&confirmation, &push]]),
        |(source, bodies)| {
            let mut world = row_of(source).play(&[], &str::to_owned);
            bodies.iter().for_each(|body| world.send(source, body));
            assert_eq!((world.approvals(), world.state().table.items.len()), (1, 1));
            assert_eq!(world.payment(&row_of(source).key())["provider_reference"], "UJ57QK2M4D");
        },
    );
}

#[test]
fn a_request_for_validation_that_is_never_paid_leaves_nothing() {
    let mut world = world_of(&["paybill"]);
    world.send("paybill", &row_of("paybill").fixture("failed"));
    world.run_for(MINUTE * 30);
    assert_eq!((world.counted(Metric::Dropped), world.state().table.items.len()), (1, 0));
}

#[test]
fn pull_is_read_to_its_end_whatever_its_page_size_and_its_word_for_empty() {
    for_each(
        pairs(pairs([1, 2, 9, 10, 11, 19, 35], [2, 10]), [true, false]),
        |((count, page_size), is_500)| {
            let mut world = world_of(&["paybill"]);
            world.state().account("paybill").page_size = page_size;
            if is_500 {
                world.give_quirk("paybill", Quirk::EmptyIsAnError);
            }
            world.run_for(MINUTE * 40);
            paid_unseen(&world, count);
            world.run_for(MINUTE * 3);
            assert_eq!((world.approvals(), world.counted(Metric::ProviderTrouble)), (count, 0));
        },
    );
}

#[test]
fn an_outage_of_pull_that_looks_like_an_empty_list_loses_no_payment() {
    let mut world = world_of(&["paybill"]);
    world.script("pulltransactions", 500, r#"{"ResponseMessage":"Failed to retrieve transactions"}"#);
    paid_unseen(&world, 3);
    world.run_for(HOUR * 5);
    assert_eq!(world.reconcile("paybill", TODAY, false), ["unchecked -"]);

    world.stop_scripts();
    world.run_for(MINUTE * 2);
    assert_eq!(world.approvals(), 3);
}

#[test]
fn a_confirmation_finds_its_payment_among_many_without_a_sweep() {
    let mut world = still_world("paybill");
    world.state().account("paybill").page_size = 10;
    paid_unseen(&world, 200);
    world.run_for(MINUTE * 5);
    paid_unseen(&world, 25);
    let key = world.paid("paybill", 4500);
    assert_eq!((world.events(&key), world.approvals()), (vec!["approved 4500".into()], 1));
}

#[test]
fn a_confirmation_with_a_wrong_time_still_finds_its_payment() {
    let mut world = still_world("paybill");
    let (key, callbacks) = world.old_sale("paybill", 9000, HOUR * 5);
    let body = String::from_utf8(callbacks[0].body.clone()).unwrap();
    world.send("paybill", &edit(&body, "2026100507", "2026100510"));
    world.run_for(SECOND * 10);
    assert_eq!((world.events(&key), world.concerns(&key)), (vec!["approved 9000".into()], Vec::new()));
}

#[test]
fn a_receipt_that_the_shop_registers_is_found_however_long_the_list_is() {
    let mut world = still_world("paybill");
    world.state().account("paybill").page_size = 10;
    paid_unseen(&world, 200);
    world.run_for(HOUR);
    let key = paid_unseen(&world, 1).remove(0);
    world.register_for(&key, 9000, None);
    world.run_for(SECOND * 3);
    assert_eq!(world.events(&key), ["approved 9000"]);
}

#[test]
fn a_registered_receipt_that_pull_is_about_to_drop_is_found_by_the_first_lookup_that_gets_an_answer() {
    let mut world = world_of(&["paybill"]);
    let (key, _lost) = world.old_sale("paybill", 9000, HOUR * 44);
    world.script("pulltransactions", 503, "{}");
    world.register_for(&key, 9000, None);
    world.run_for(HOUR * 2);
    assert!(world.events(&key).is_empty());

    world.stop_scripts();
    world.run_for(DAY);
    assert_eq!(world.payment(&key)["status"], "approved");
}

#[test]
fn what_is_older_than_pull_reaches_is_unchecked_and_never_called_extra() {
    let mut world = still_world("paybill");
    let key = world.paid("paybill", 9000);
    world.run_for(DAY * 3);
    assert_eq!(
        world.reconcile("paybill", TODAY, true),
        ["unchecked -".into(), format!("unchecked {}", key.transaction_id)]
    );
    assert_eq!((world.events(&key), world.concerns(&key)), (vec!["approved 9000".into()], Vec::new()));
}

#[test]
fn a_sweep_that_cannot_reach_back_far_enough_raises_the_alarm() {
    let mut world = still_world("paybill");
    paid_unseen(&world, 1);
    world.run_for(DAY * 2);
    paid_unseen(&world, 1);
    world.run_for(DAY);
    world.sweep();
    assert_eq!((world.approvals(), world.counted(Metric::ProviderTrouble)), (1, 1));
}
