//! What holds for every provider whose callbacks are not believed, against its simulator.

use sika_core::money::Money;
use sika_simulator::{Account, Sale, default_currency};

use crate::support::*;

const PRICE: i64 = 9000;

fn unsigned() -> Vec<&'static str> {
    sources_where(|source| !source.is_signed())
}

fn has(source: &str, feature: Feature) -> bool {
    row_of(source).format.has(feature)
}

/// A success callback for `minor`, from somebody who has the secret but no say at the provider.
fn forged_success(world: &World, key: &Key, minor: i64) -> Vec<Callback> {
    let source = world.state().account(key.source.as_str()).source.clone();
    let (id, money) = (key.transaction_id.as_str(), Money { minor, currency: default_currency(&source) });
    let mut forger = Account::new(source);
    forger.open(Sale::new(id.into(), Some("order-1".into()), money, world.now()));
    forger.step(id, Step::Approve, world.now())
}

fn approvals(world: &World, key: &Key) -> Vec<String> {
    world.events(key).into_iter().filter(|event| !event.starts_with("failed")).collect()
}

#[derive(Clone, Copy, Debug)]
enum Truth {
    Failed,
    Pending,
    Unknown,
}

#[test]
fn a_forged_success_approves_nothing_and_a_person_is_told() {
    let cases = pairs(pairs(unsigned(), [Truth::Failed, Truth::Pending, Truth::Unknown]), [true, false]);
    for_each(cases, |((source, truth), is_registered)| {
        let mut world = world_of(&[source]);
        let key = match truth {
            Truth::Unknown => key(source, &row_of(source).format.id(77, Style::Plain)),
            Truth::Failed | Truth::Pending => world.open(source, PRICE),
        };
        if is_registered {
            world.register_for(&key, PRICE, None);
        }
        if let Truth::Failed = truth {
            world.happen(&key, Step::Fail);
        }
        world.post_all(source, &forged_success(&world, &key, PRICE));
        world.run_for(MINUTE * 10);

        assert_eq!(approvals(&world, &key), [""; 0]);
        assert_has(&world.payment(&key), json!({ "balance_minor": 0, "settled_at": null }));
        assert!(world.concerns(&key).iter().any(|concern| concern.contains("reported that it is approved")));
    });
}

#[test]
fn a_callback_with_a_made_up_amount_changes_no_amount() {
    for_each(pairs(unsigned(), [1, PRICE * 100]), |(source, minor)| {
        let mut world = world_of(&[source]);
        let key = world.open(source, PRICE);
        world.register_for(&key, PRICE, None);
        world.happen(&key, Step::Approve);
        let forged = forged_success(&world, &key, minor);
        // The first comes before Sika has asked, and the second after.
        world.post_all(source, &forged);
        world.post_all(source, &forged);

        assert_eq!(world.events(&key), ["approved 9000"]);
        assert_has(&world.payment(&key), json!({ "amount_minor": PRICE, "status": "approved" }));
    });
}

#[test]
fn with_every_callback_dropped_a_registered_payment_is_delivered() {
    for_each(unsigned(), |source| {
        let mut world = still_world(source);
        let key = world.open(source, PRICE);
        world.register_for(&key, PRICE, None);
        world.run_for(SECOND * 20);
        world.happen(&key, Step::Approve);
        world.run_for(MINUTE * 3);
        assert_eq!((world.events(&key), world.concerns(&key)), (vec!["approved 9000".into()], Vec::new()));
    });
}

#[test]
fn with_every_callback_dropped_a_list_gives_an_unregistered_payment_once() {
    for_each(sources_where(|source| !source.is_signed() && source.can_list()), |source| {
        let mut world = world_of(&[source]);
        let key = world.open(source, PRICE);
        world.happen(&key, Step::Approve);
        world.run_for(MINUTE * 30);
        assert_eq!(world.events(&key), ["approved 9000"]);
        assert_has(
            &world.payment(&key),
            json!({ "reference": "order-1", "payer": { "phone": "+233240000001", "email": null, "name": null } }),
        );
    });
}

#[test]
fn no_fault_of_the_provider_fails_a_payment_or_loses_its_success() {
    let statuses = [400, 401, 403, 404, 429, 500, 502, 503].map(Fault::Status);
    let faults = [&statuses[..], &[Fault::Hang, Fault::Html, Fault::HtmlNotFound]].concat();
    for_each(pairs(pairs(unsigned(), faults), [true, false]), |((source, fault), has_token)| {
        let mut world = still_world(source);
        if has_token {
            let earlier = world.open(source, PRICE);
            world.register_for(&earlier, PRICE, None);
            world.tell(&earlier, Step::Approve);
        }
        let key = world.open(source, PRICE);
        world.state().account(source).standing_fault = Some(fault);
        world.register_for(&key, PRICE, None);
        world.tell(&key, Step::Approve);
        world.run_for(MINUTE * 4);
        assert_eq!((&world.payment(&key)["status"], world.events(&key).len()), (&json!("pending"), 0));

        world.state().account(source).standing_fault = None;
        world.run_for(MINUTE * 2);
        assert_eq!((world.events(&key), world.concerns(&key)), (vec!["approved 9000".into()], Vec::new()));
    });
}

#[test]
fn replays_in_any_order_beside_a_registration_give_one_approval() {
    for_each(pairs(unsigned(), orders_of(4)), |(source, order)| {
        let mut world = still_world(source);
        let key = world.open(source, PRICE);
        let failure =
            if has(source, Feature::OnlyPaid) { Vec::new() } else { world.happen(&key, Step::Fail) };
        let success = world.happen(&key, Step::Approve);
        for place in order {
            match place {
                0 => world.register_for(&key, PRICE, None),
                1 => world.post_all(source, &failure),
                _ => world.post_all(source, &success),
            }
        }
        world.run_for(SECOND * 5);
        assert_eq!((world.approvals(), world.concerns(&key)), (1, Vec::new()));
        assert!(world.events(&key).last().unwrap().ends_with(" 9000"));
    });
}

#[test]
fn an_order_is_paid_once_by_two_different_providers() {
    for_each(
        pairs(unsigned(), ["stripe", "pawapay"]).into_iter().filter(|(one, other)| one != other),
        |(source, other)| {
            let mut world = world_of(&[source, other]);
            let currency = default_currency(&world.state().account(source).source);
            world.post_order(json!({ "reference": "basket", "amount_minor": PRICE, "currency": currency }));

            let first = world.open(source, 6000);
            world.register_for(&first, 6000, Some("basket"));
            let second = world.open_with(other, 3000, |sale| {
                (sale.reference, sale.money.currency) = (Some("basket".into()), currency)
            });
            for key in [first, second] {
                let callbacks = world.tell(&key, Step::Approve);
                world.post_all(key.source.as_str(), &callbacks);
            }
            assert_eq!(world.order_events("basket"), ["underpaid 6000", "paid 9000"]);
        },
    );
}

#[test]
fn a_failure_has_the_provider_s_reason() {
    let cases = [
        ("daraja", "cancelled"),
        ("airtel", "insufficient_funds"),
        ("pawapay", "insufficient_funds"),
        ("flutterwave4", "insufficient_funds"),
        ("orange", "failed"),
    ];
    for_each(cases, |(source, reason_code)| {
        let mut world = still_world(source);
        let key = world.open(source, PRICE);
        world.register_for(&key, PRICE, None);
        world.tell(&key, Step::Fail);
        assert_eq!(
            (world.events(&key), &world.payment(&key)["reason_code"]),
            (vec!["failed 0".into()], &json!(reason_code))
        );
    });
}

#[test]
fn a_success_after_a_failure_is_found_with_no_callback_where_a_failure_may_not_be_final() {
    for_each(["momo", "daraja", "airtel", "flutterwave", "flutterwave4"], |source| {
        let mut world = world_of(&[source]);
        let key = world.open(source, PRICE);
        world.register_for(&key, PRICE, None);
        world.tell(&key, Step::Fail);
        // Sweeps no longer reach back to it after this long.
        world.run_for(HOUR * 2);
        world.happen(&key, Step::Approve);
        world.tick_for(HOUR * 23, MINUTE * 10);
        assert_eq!(world.events(&key), ["failed 0", "approved 9000"]);
    });
}

#[test]
fn a_payment_that_hubtel_s_status_check_calls_failed_is_rechecked() {
    for_each(["Failed", "Expired"], |status| {
        let mut world = world_of(&["hubtel"]);
        let key = world.open("hubtel", PRICE);
        world
            .answer("/status", json!({ "responseCode": "0000", "data": { "status": status, "amount": 90 } }));
        world.register_for(&key, PRICE, None);
        world.run_for(MINUTE);
        world.stop_scripts();
        world.happen(&key, Step::Approve);
        world.run_for(MINUTE * 12);
        assert_eq!(world.events(&key), ["failed 0", "approved 9000"]);
    });
}

#[test]
fn the_shop_records_the_refunds_that_sika_cannot_see() {
    for_each(unsigned(), |source| {
        let mut world = still_world(source);
        let key = world.open(source, PRICE);
        world.register_for(&key, PRICE, None);
        world.tell(&key, Step::Approve);
        if has(source, Feature::HiddenRefunds) {
            // A callback of the refund, where there is one, must not count it a second time.
            world.tell(&key, Step::Refund(1000));
            assert_eq!(world.record_refund(&key, "r-1", 1000).0, 201);
            assert_eq!(world.reconcile(source, TODAY, true), [""; 0]);
            assert_eq!(world.events(&key), ["approved 9000", "refunded 8000"]);
        } else {
            assert_eq!(world.record_refund(&key, "r-1", 1000).0, 409);
        }
    });
}
