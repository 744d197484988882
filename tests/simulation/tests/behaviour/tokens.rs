//! OAuth tokens, which the functions share.

use futures::future::join_all;
use sika_core::wire::Request;
use sika_engine::{Engine, ports::Slot};

use crate::support::*;

const WITH_TOKENS: [&str; 6] = ["momo", "daraja", "paybill", "airtel", "orange", "flutterwave4"];

fn issued(world: &World, source: &str) -> u64 {
    world.state().account(source).tokens.issued()
}

fn registered(world: &mut World, source: &str) -> Key {
    let key = world.open(source, 9000);
    world.register_for(&key, 9000, None);
    key
}

/// Four functions that have just started each look `key` up, at the same moment.
fn refresh_from_four(world: &mut World, key: &Key) {
    let engines: Vec<_> = (0..4).map(|_| (world.engine(), key.clone())).collect();
    let refresh = |(engine, key): (Engine, Key)| async move { engine.lookups().refresh(&key).await };
    let results = world.run(join_all(engines.into_iter().map(refresh)));
    assert!(results.iter().all(Result::is_ok), "{results:?}");
}

/// What another program with the same Daraja app does.
fn void_the_token(world: &World) {
    let url = "https://daraja.test/oauth/v1/generate?grant_type=client_credentials".parse().unwrap();
    let request = Request::get(url).header("authorization", "Basic dXNlcjprZXk=");
    assert_eq!(world.state().account("daraja").answer(&request, world.now()).unwrap().status, 200);
}

#[test]
fn four_functions_that_start_together_fetch_one_token() {
    for_each(WITH_TOKENS, |source| {
        let mut world = still_world(source);
        world.state().provider_slowness = SECOND;
        let key = registered(&mut world, source);
        world.happen(&key, Step::Approve);
        refresh_from_four(&mut world, &key);
        assert_eq!((issued(&world, source), &world.payment(&key)["status"]), (1, &json!("approved")));
    });
}

#[test]
fn functions_that_share_m_pesa_s_one_valid_token_do_not_void_each_other_s() {
    let mut world = world_of(&["daraja"]);
    // Three processors poll, and each status call is a fourth function with nothing in its memory.
    for _ in 0..40 {
        let keys = [(); 3].map(|()| registered(&mut world, "daraja"));
        world.run_for(SECOND * 10);
        keys.iter().for_each(|key| drop(world.happen(key, Step::Approve)));
        world.call("GET", &format!("/v1/transactions/{}", keys[0].transaction_id), "reader", "");
        world.run_for(SECOND * 4);
        assert!(keys.iter().all(|key| world.events(key) == ["approved 9000"]));
        world.run_for(MINUTE * 3);
    }
    assert_eq!(issued(&world, "daraja"), 3, "130 minutes, and a token is renewed after 50");
    assert_eq!(world.counted(Metric::ProviderTrouble), 0);
}

#[test]
fn a_token_that_is_voided_early_is_replaced_once_for_all() {
    let mut world = still_world("daraja");
    let keys = [(); 6].map(|()| registered(&mut world, "daraja"));
    world.run_for(SECOND * 10);
    void_the_token(&world);
    refresh_from_four(&mut world, &keys[0]);
    keys.iter().for_each(|key| drop(world.tell(key, Step::Approve)));
    assert_eq!(
        (world.approvals(), issued(&world, "daraja"), world.counted(Metric::ProviderTrouble)),
        (6, 3, 0)
    );
}

#[test]
fn a_token_that_has_expired_fails_no_payment() {
    for_each(WITH_TOKENS, |source| {
        let mut world = still_world(source);
        for round in 1..=3 {
            let key = registered(&mut world, source);
            world.tell(&key, Step::Approve);
            assert_eq!((world.events(&key), issued(&world, source)), (vec!["approved 9000".into()], round));
            world.run_for(HOUR + MINUTE);
        }
    });
}

#[test]
fn a_function_that_dies_while_it_fetches_a_token_holds_the_others_up_for_seconds() {
    let mut world = still_world("daraja");
    let key = world.open("daraja", 9000);
    world.state().account("daraja").next_faults.push_back(Fault::Hang);
    let (engine, asked, outside) = (world.engine(), key.clone(), Outside::clone(&world));
    world.run(async move {
        drop(
            futures::future::select(
                Box::pin(engine.lookups().refresh(&asked)),
                Box::pin(outside.sleep(SECOND)),
            )
            .await,
        );
    });
    world.tell(&key, Step::Approve);
    assert_eq!(world.approvals(), 0);
    world.run_for(SECOND * 30);
    assert_eq!(world.approvals(), 1);
}

#[test]
fn two_shortcodes_of_one_app_share_a_token_that_the_table_does_not_show() {
    let mut world = world_with(|file, _| {
        file["sources"]
            .as_object_mut()
            .unwrap()
            .retain(|name, _| ["daraja", "paybill"].contains(&name.as_str()));
        file["sources"]["paybill"]["base_url"] = "https://daraja.test".into();
    });
    let key = registered(&mut world, "daraja");
    world.tell(&key, Step::Approve);
    world.run_for(MINUTE * 5);
    assert_eq!((world.approvals(), issued(&world, "daraja")), (1, 1));

    let state = world.state();
    let items: Vec<_> = state.slots.iter().filter(|((_, slot), _)| *slot == Slot::Token).collect();
    assert!(matches!(items[..], [(_, item)] if !item.value.contains("token-1")), "{items:?}");
}
