//! An order's `pay_url`, and the settings that give it one.

use sika_core::{LedgerKey, Timestamp, money::Money};
use sika_settings::{Role, Saved, Settings};

use super::browser::{Browser, Shop, shop_with};
use crate::support::*;

fn token_of(link: &str) -> &str {
    link.strip_prefix("https://sika.example/pay/").unwrap()
}

#[test]
fn an_order_has_one_link_in_every_answer_and_event_even_if_it_is_older_than_the_page() {
    let mut world = world_of(&["momo", "generic"]);
    assert_eq!(world.place("a", 10_000)["pay_url"], Value::Null);
    world.state().settings = shop_with(&["momo"], |_| ()).state().settings.clone();
    let link = world.usual_link("a");
    assert_eq!(Browser::default().open(&link, &mut world).status, 200);
    world.pay_for("a", "generic", 10_000);
    assert_eq!(world.call("GET", "/v1/orders/a", "reader", "").1["pay_url"], link);
    assert_eq!(world.call("GET", "/v1/orders", "reader", "").1["items"][0]["pay_url"], link);
    let event: Value = serde_json::from_slice(&world.state().shop_orders[&reference("a")][0].body).unwrap();
    assert_eq!(event["data"]["pay_url"], link);
}

#[test]
fn any_reference_gives_a_token_that_survives_a_chat_and_leads_to_its_order() {
    let mut world = shop_with(&["momo"], |_| ());
    let references = (1..=70).map(|length| "7".repeat(length)).chain(["é/ #?%".into(), "字".repeat(255)]);
    for (minor, reference) in (100..).zip(references) {
        let link = world.link_of(json!({ "reference": reference, "amount_minor": minor * 100 }));
        let token = token_of(&link);
        assert!(token.len() >= 28 && token.ends_with(|last: char| last.is_ascii_alphanumeric()), "{token}");
        assert!(
            Browser::default()
                .open(&format!("{link}.?fbclid=1"), &mut world)
                .says(&format!("GHS {minor}.00"))
        );
    }
}

#[test]
fn a_token_that_is_not_this_order_s_gets_404_without_a_read() {
    let mut world = shop_with(&["momo"], |_| ());
    let link = world.usual_link("order-77");
    let mut elsewhere = shop_with(&["momo"], |_| ());
    let mut settings = Settings::clone(&elsewhere.state().settings);
    settings.ledger_key = Some(LedgerKey::new([8; 32], Timestamp::MIN));
    elsewhere.state().settings = settings.into();

    let token = token_of(&link);
    let altered = (0..token.len()).map(|at| {
        format!("{}{}{}", &token[..at], if &token[at..=at] == "A" { "Q" } else { "A" }, &token[at + 1..])
    });
    let others = [
        token_of(&elsewhere.usual_link("order-77")),
        "",
        "order-77",
        "b3JkZXItNzc",
        &token[..token.len() - 2],
        "%00/a",
    ]
    .map(str::to_owned);
    let reads = world.calls("get");
    for wrong in altered.chain(others) {
        let page = Browser::default().open(&format!("https://sika.example/pay/{wrong}"), &mut world);
        assert_eq!((page.status, page.heading().as_str()), (404, "This link does not work"), "{wrong}");
        assert_eq!([page.prompt(&mut world).status, page.go("?back", &mut world).status], [404, 404]);
    }
    assert!(world.calls("get") <= reads + 1);
}

#[test]
fn an_old_link_does_not_show_a_later_order_of_the_same_reference() {
    let mut world = shop_with(&["momo"], |_| ());
    let old = world.usual_link("a");
    world.state().orders = Default::default();
    world.run_for(SECOND);
    let new = world.usual_link("a");
    assert_eq!([old, new].map(|link| Browser::default().open(&link, &mut world).status), [404, 200]);
}

#[test]
fn a_link_that_is_too_long_for_orange_still_has_a_way_back() {
    let mut world = shop_with(&["orange"], |_| ());
    let link = world.link(&"7".repeat(100), Money { minor: 2500, currency: "XOF".parse().unwrap() });
    let browser = Browser::default();
    browser.open(&link, &mut world).post(&[("source", "orange")], &mut world);
    world.run_for(MINUTE * 5);
    world.state().account("orange").choose(0, Choice::Pays, world.now());
    let back = world.state().account("orange").return_url(0).unwrap();
    let page = browser.open(back.as_str(), &mut world);
    world.run_for(SECOND);
    assert_eq!(
        (page.reload(&mut world).heading().as_str(), page.address),
        ("Paid. Thank you!", format!("{link}?wait"))
    );
}

#[test]
fn whoever_shows_orders_can_make_links_and_only_those_who_call_providers_have_the_ledger_s_key() {
    let keys = |settings: &Settings| {
        [Role::Ingest, Role::Dispatcher, Role::Support, Role::Checkout, Role::Api, Role::Processor].map(
            |role| {
                let own =
                    Settings::from_saved(Saved::parse(&settings.to_parameter(role).unwrap()).unwrap(), role)
                        .unwrap();
                (own.link_key().is_some_and(|key| Some(key) == settings.link_key()), own.ledger_key.is_some())
            },
        )
    };
    let (none, links, both, ledger) = ((false, false), (true, false), (true, true), (false, true));
    assert_eq!(keys(&shop_with(&["momo"], |_| ()).state().settings), [none, links, links, both, both, both]);
    assert_eq!(keys(&settings_of(&["momo"])), [none, none, none, none, ledger, ledger]);
}
