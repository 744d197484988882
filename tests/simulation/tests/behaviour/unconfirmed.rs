//! A callback that no lookup has confirmed stays an open question.

use crate::support::*;

const UNSIGNED: [&str; 3] = ["momo", "hubtel", "flutterwave"];

#[test]
fn a_success_callback_after_a_failure_is_asked_about_again_if_the_first_answer_is_stale() {
    for_each(UNSIGNED, |source| {
        let mut world = still_world(source);
        let key = world.open(source, 9000);
        world.tell(&key, Step::Fail);
        world.run_for(MINUTE);
        world.state().account(source).next_faults.push_back(Fault::Stale);
        world.tell(&key, Step::Approve);
        world.run_for(MINUTE * 2);
        assert_eq!(world.events(&key), ["failed 0", "approved 9000"]);
    });
}

#[test]
fn a_paid_callback_is_kept_with_an_alarm_while_lookups_get_a_web_server_s_404() {
    for_each(pairs(UNSIGNED, [Fault::HtmlNotFound, Fault::Status(404)]), |(source, fault)| {
        let mut world = still_world(source);
        world.state().account(source).standing_fault = Some(fault);
        let key = world.open(source, 9000);
        world.tell(&key, Step::Approve);
        world.run_for(MINUTE * 6);
        assert!(world.counted(Metric::ProviderTrouble) > 0);
        assert_eq!(world.concern_kinds(&key), ["unconfirmed"]);
        let (engine, asked) = (world.engine(), key.clone());
        assert!(world.run(async move { engine.lookups().try_credentials(&asked).await }).is_err());

        world.state().account(source).standing_fault = None;
        world.run_for(MINUTE * 15);
        assert_eq!((world.events(&key), world.concerns(&key)), (vec!["approved 9000".into()], vec![]));
    });
}

#[test]
fn a_404_that_is_not_the_provider_s_own_is_never_no_record() {
    for_each(["rabbit", "wave", "paystack", "stripe", "flutterwave", "hubtel", "momo"], |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        let (engine, asked) = (world.engine(), key.clone());
        world.script(source, 404, r#"{"message":"Not Found"}"#);
        assert!(world.run(async move { engine.lookups().try_credentials(&asked).await }).is_err());
        assert!(!world.reconcile(source, TODAY, true).iter().any(|line| line.starts_with("extra")));
    });
}

#[test]
fn hubtel_s_failure_callback_fails_nothing_while_the_lookup_has_no_record() {
    for_each([true, false], |is_registered| {
        let (mut world, key) = (still_world("hubtel"), key("hubtel", "basket-77"));
        if is_registered {
            world.register(&key, json!({}));
        }
        world.send("hubtel", &fixture("hubtel", "failed"));
        assert_eq!(world.payment(&key)["status"], "pending");
        world.tick_for(HOUR, MINUTE * 5);
        assert_eq!(world.calls("delivery"), 0);
    });
}

#[test]
fn a_hubtel_payment_that_failed_and_was_then_paid_is_found_with_no_callback() {
    let mut world = still_world("hubtel");
    let key = world.open("hubtel", 9000);
    world.tell(&key, Step::Fail);
    world.tick_for(MINUTE * 20, MINUTE);
    world.happen(&key, Step::Approve);
    world.tick_for(HOUR * 3, MINUTE * 5);
    assert_eq!(world.events(&key), ["failed 0", "approved 9000"]);
}

#[test]
fn a_success_callback_that_the_provider_never_confirms_is_a_concern() {
    for_each(pairs(UNSIGNED, [true, false]), |(source, provider_knows_it)| {
        // The callback is of a sale that was paid only in another world.
        let elsewhere = still_world(source);
        let key = elsewhere.open(source, 9000);
        let mut world = still_world(source);
        if provider_knows_it {
            world.open(source, 9000);
        }
        world.post_all(source, &elsewhere.happen(&key, Step::Approve));
        world.tick_for(DAY * 4, HOUR * 3);
        assert_eq!((world.approvals(), world.concern_kinds(&key)), (0, vec!["unconfirmed".into()]));
        assert_eq!(world.state().record(&key).unwrap().expires_at.is_none(), provider_knows_it);
    });
}

/// Sends the success callback of a sale that exists only in another world, and gives its key.
fn make_up(world: &mut World, source: &str) -> Key {
    let elsewhere = still_world(source);
    let key = elsewhere.sale(source, 7000, "10");
    world.post_all(source, &elsewhere.happen(&key, Step::Approve));
    key
}

/// After how many whole days it expires.
fn days_kept(world: &World, key: &Key) -> Option<u64> {
    let state = world.state();
    let record = state.record(key).unwrap();
    record.expires_at.map(|at| at.since(record.created_at).as_secs() / DAY.as_secs())
}

#[test]
fn a_made_up_id_that_a_working_lookup_denies_expires_after_a_week() {
    let sources = ["momo", "daraja", "paybill", "airtel", "pawapay", "hubtel", "flutterwave", "flutterwave4"];
    for_each(sources, |source| {
        let mut world = world_of(&[source]);
        world.paid(source, 9000);
        world.run_for(MINUTE * 5);
        let key = make_up(&mut world, source);
        world.run_for(MINUTE * 10);
        assert_eq!(
            (days_kept(&world, &key), world.concern_kinds(&key)),
            (Some(7), vec!["unconfirmed".into()])
        );
        world.tick_for(DAY * 4, HOUR * 3);
        assert_eq!(days_kept(&world, &key), Some(7));
    });
}

#[test]
fn an_empty_pull_or_a_lookup_that_fails_denies_nothing() {
    for_each(
        [("paybill", None), ("momo", Some(Fault::Status(500))), ("momo", Some(Fault::HtmlNotFound))],
        |(source, fault)| {
            let mut world = world_of(&[source]);
            world.state().account(source).standing_fault = fault;
            let key = make_up(&mut world, source);
            world.tick_for(DAY * 4, HOUR * 3);
            assert_eq!(
                (days_kept(&world, &key), world.concern_kinds(&key)),
                (None, vec!["unconfirmed".into()])
            );
        },
    );
}

#[test]
fn a_working_pull_does_not_deny_a_receipt_that_is_older_than_it_lists() {
    for_each([true, false], |is_empty_an_error| {
        let mut world = world_of(&["paybill"]);
        if is_empty_an_error {
            world.give_quirk("paybill", Quirk::EmptyIsAnError);
        }
        let (key, callbacks) = world.old_sale("paybill", 9000, DAY * 3);
        world.paid("paybill", 9000);
        world.post_all("paybill", &callbacks);
        world.tick_for(DAY * 4, HOUR);
        assert_eq!((days_kept(&world, &key), world.concern_kinds(&key)), (None, vec!["unconfirmed".into()]));
    });
}

#[test]
fn a_denied_id_that_turns_out_to_be_real_is_kept_like_any_payment() {
    let mut world = world_of(&["momo"]);
    let key = make_up(&mut world, "momo");
    world.run_for(MINUTE * 10);
    world.sale("momo", 7000, "10");
    world.tell(&key, Step::Approve);
    assert_eq!((world.events(&key), days_kept(&world, &key)), (vec!["approved 1000".into()], Some(400)));
}

#[test]
fn an_mtn_success_that_names_no_payment_is_a_dead_letter() {
    let mut world = still_world("momo");
    world.send("momo", &fixture("mtn-momo", "approved"));
    assert_eq!(world.state().dead_letters.len(), 1);
}

#[test]
fn hubtel_s_failure_stands_unless_its_lookup_says_paid() {
    let row = row_of("hubtel");
    let mut world = row.play(&["failed"], &|text| text.replace("\"Paid\"", "\"Unpaid\""));
    assert_eq!(world.events(&row.key()), ["failed 0"]);
    world.script(row.id, 200, &fixture("hubtel", "lookup"));
    world.send("hubtel", r#"{"ResponseCode":"0000","Status":"Success","Data":{"CheckoutId":"c1","ClientReference":"basket-77","Status":"Success"}}"#);
    assert_eq!(world.events(&row.key()), ["failed 0", "approved 7550"]);
}

#[test]
fn hubtel_s_403_says_that_a_fixed_address_is_needed() {
    let mut world = world_of(&["hubtel"]);
    world.script("hubtel", 403, "<html>Forbidden</html>");
    world.send("hubtel", &fixture("hubtel", "approved"));
    let notes = world.state().record(&row_of("hubtel").key()).unwrap().history.notes.clone();
    assert!(
        notes[1].text.contains("fixed IP address") && notes[1].text.contains("sources.hubtel.proxy"),
        "{notes:?}"
    );
}
