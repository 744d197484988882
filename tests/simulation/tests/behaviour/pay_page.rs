//! The pay page, as a browser meets it: here how an order is paid, and in its folder what keeps that safe.

mod browser;
mod limits;
mod links;
mod privacy;
mod repeats;

use sika_core::money::{Currency, Money};

use self::browser::{Browser, PHONE, Shop, shop_with};
use crate::support::*;

#[test]
fn every_provider_is_paid_with_only_the_fields_that_its_page_shows() {
    for way in starts().into_iter().filter(|way| way.action == Start::at(way.source).action) {
        let mut world = shop_with(&[way.source], |_| ());
        let (order, asked) = way.amounts[0];
        let page = Browser::default().open(&world.link("a", order), &mut world);
        let mut typed = vec![("source", way.source)];
        typed.extend(page.has("name=\"phone\"").then(|| ("phone", way.phone.unwrap())));
        typed.extend(page.has("name=\"email\"").then_some(("email", "ama@example.com")));
        let next = page.post(&typed, &mut world);
        let [start] = &world.starts_at(way.source)[..] else { panic!("{way:?}: {}", next.text()) };
        assert_eq!(start.money, asked, "{way:?}");
        match &start.page {
            Some(url) => assert_eq!(next.address, url.as_str(), "{way:?}"),
            None => assert_eq!(next.heading(), "Check your phone", "{way:?}"),
        }
        assert_eq!(page.has("Approve it on your phone"), start.page.is_none(), "{way:?}");
        world.answer_last(way.source, Choice::Pays);
        world.run_for(MINUTE * 2);
        assert_eq!(page.reload(&mut world).heading(), "Paid. Thank you!", "{way:?}");
        assert_eq!(world.order_events("a"), [format!("paid {}", asked.minor)], "{way:?}");
    }
}

#[test]
fn ways_come_in_the_settings_order_by_the_payer_s_names_and_only_for_their_currencies() {
    let mut world =
        shop_with(&["stripe", "daraja", "rabbit", "wave", "paystack", "flutterwave", "pawapay"], |_| ());
    let mut ways = |reference, currency: &str, minor| {
        let link = world.link(reference, Money { minor, currency: currency.parse().unwrap() });
        Browser::default().open(&link, &mut world).ways()
    };
    let either = ["Card or mobile money (Paystack)", "Card or mobile money (Flutterwave)"];
    assert_eq!(
        ways("a", "GHS", 100),
        ["Card", "Mobile money (Web Rabbit)", either[0], either[1], "Mobile money (pawaPay)"]
    );
    assert_eq!(ways("b", "KES", 100), ["Card", "M-Pesa", either[0], either[1], "Mobile money"]);
    assert_eq!(ways("c", "EUR", 100), ["Card", "Card or mobile money"]);
}

#[test]
fn a_source_s_country_gives_its_networks_and_reads_a_national_number() {
    for (country, words, heading) in [
        (json!(null), "Begin with the country code", "How do you want to pay?"),
        (json!("SN"), "Mobile money Orange, Free, Expresso, Wave", "Check your phone"),
    ] {
        let mut world = world_with(|file, _| {
            file["sources"]["pawapay"]["country"] = country;
            file["checkout"] = json!({ "name": "Awa", "sources": ["pawapay"] });
        });
        let page = Browser::default()
            .open(&world.link_of(json!({ "reference": "a", "currency": "XOF" })), &mut world);
        assert!(page.says(words), "{}", page.text());
        assert_eq!(
            page.post(&[("source", "pawapay"), ("phone", "77 000 00 01")], &mut world).heading(),
            heading
        );
    }
}

#[test]
fn an_order_that_no_way_takes_says_so() {
    let mut world = shop_with(&["daraja"], |_| ());
    let page = Browser::default().open(&world.usual_link("a"), &mut world);
    assert_eq!((page.heading().as_str(), page.has("<form")), ("This order cannot be paid here", false));
}

#[test]
fn a_payer_is_told_of_rounding_before_they_pay() {
    let mut world = shop_with(&["daraja"], |_| ());
    let link = world.link("a", Money { minor: 125_050, currency: Currency::KES });
    let page = Browser::default().open(&link, &mut world);
    assert!(page.says("Rounded up to KES 1,251.00"), "{}", page.text());
    assert!(
        page.post(&[("source", "daraja"), ("phone", "0712 345 678")], &mut world)
            .says("A request for KES 1,251.00")
    );
}

#[test]
fn the_browser_s_language_wins_over_the_setting() {
    let mut world = shop_with(&["momo"], |checkout| checkout["language"] = "fr".into());
    let link = world.usual_link("a");
    for (asked, wanted) in [
        ("", "fr"),
        ("sw, *;q=0.5", "fr"),
        ("EN-gh", "en"),
        ("wo-SN, fr-SN;q=0.9, en;q=0.8", "fr"),
        ("fr;q=0.5, en;q=0.9", "en"),
        ("en;q=0", "fr"),
        ("en;q=nan, ;;, =", "fr"),
    ] {
        let page = Browser::speaking(asked).open(&link, &mut world);
        assert!(page.has(&format!("<html lang=\"{wanted}\"")), "{asked}");
        assert!(page.says(if wanted == "fr" { "Payer 100,00 GHS" } else { "Pay GHS 100.00" }), "{asked}");
    }
}

#[test]
fn a_mistake_is_named_keeps_what_was_typed_and_sends_nothing() {
    let mut world = shop_with(&["rabbit", "paystack", "momo"], |_| ());
    let page = Browser::default().open(&world.usual_link("a"), &mut world);
    for (typed, words) in [
        (&[("source", "rabbit"), ("email", "ama@example.com")][..], "Enter your phone number"),
        (&[("source", "rabbit"), ("phone", "024 000 001"), ("network", "telecel")], "not a mobile number"),
        (&[("source", "rabbit"), ("phone", "+254 712 345 678")], "not a mobile number"),
        (&[("source", "rabbit"), ("phone", "023 000 0001")], "Choose your network"),
        (&[("source", "paystack"), ("phone", PHONE)], "Enter your e-mail address"),
        (&[("source", "paystack"), ("email", "ama@example")], "such as name@example.com"),
        (&[("source", "stripe"), ("phone", PHONE)], "Choose how you want to pay"),
        (&[("phone", PHONE)], "Choose how you want to pay"),
    ] {
        let answer = page.post(typed, &mut world);
        assert!(answer.status == 400 && answer.says(words), "{typed:?}: {}", answer.text());
        for (name, value) in typed.iter().filter(|(_, value)| *value != "stripe") {
            let kept = match *name {
                "source" => " checked",
                "network" => " selected",
                _ => "",
            };
            assert!(answer.has(&format!("value=\"{value}\"{kept}")), "{name} of {typed:?}");
        }
    }
    assert!(world.state().attempts.items.is_empty());
    let pasted =
        [("source", "rabbit"), ("phone", "\u{202a}+233 (0)23-000-0001\u{202c} "), ("network", "telecel")];
    assert_eq!(page.post(&pasted, &mut world).heading(), "Check your phone");
}

#[test]
fn a_failure_is_told_in_the_payer_s_words_and_another_way_pays() {
    let mut world = shop_with(&["momo", "rabbit"], |_| ());
    let waiting = Browser::speaking("fr").open(&world.usual_link("a"), &mut world).prompt(&mut world);
    world.answer_last("momo", Choice::HasNoMoney);
    let page = waiting.reload(&mut world);
    assert!(page.says("Le solde est insuffisant"), "{}", page.text());
    let waiting = page.post(&[("source", "rabbit"), ("phone", PHONE)], &mut world);
    world.answer_last("rabbit", Choice::Pays);
    assert_eq!(waiting.reload(&mut world).heading(), "Paiement reçu. Merci !");
}

#[test]
fn a_provider_that_is_down_is_named_and_another_way_is_chosen() {
    let mut world = shop_with(&["momo", "rabbit"], |_| ());
    let page = Browser::default().open(&world.usual_link("a"), &mut world);
    world.script("momo.test", 503, "");
    let page = page.prompt(&mut world);
    assert!(page.says("MTN MoMo is not available right now"), "{}", page.text());
    assert!(page.has("value=\"rabbit\" checked") && page.has(PHONE));
}

#[test]
fn a_provider_that_does_not_answer_may_have_prompted_so_other_ways_come_after_a_minute() {
    let mut world = shop_with(&["rabbit", "momo"], |_| ());
    let page = Browser::default().open(&world.usual_link("a"), &mut world);
    world.state().account("rabbit").next_faults.push_back(Fault::Hang);
    let waiting = page.post(&[("source", "rabbit"), ("phone", PHONE)], &mut world);
    assert_eq!(waiting.heading(), "Mobile money is not answering");
    assert!(!waiting.has("?again") && !waiting.go("?again", &mut world).has("<form"));
    world.run_for(MINUTE);
    assert!(waiting.reload(&mut world).has("href=\"?again\""));
    let page = waiting.go("?again", &mut world);
    assert!(page.has("value=\"momo\" checked") && page.says("Approve only one"));
    assert_eq!(page.prompt(&mut world).heading(), "Check your phone");
}

#[test]
fn the_second_part_is_for_what_is_still_due() {
    let mut world = shop_with(&["momo"], |_| ());
    let link = world.usual_link("a");
    world.pay_for("a", "generic", 6000);
    let page = Browser::default().open(&link, &mut world);
    assert!(page.says("Still to pay GHS 40.00") && page.says("Already paid GHS 60.00"), "{}", page.text());
    page.prompt(&mut world);
    assert_eq!(world.starts_at("momo")[0].money.minor, 4000);
}

#[test]
fn an_order_that_is_paid_or_closed_offers_no_way_and_takes_no_form() {
    let mut world = shop_with(&["momo", "stripe"], |_| ());
    let expires_at = world.now() + MINUTE;
    let links = ["paid", "twice", "refunded", "cancelled"].map(|reference| world.usual_link(reference));
    let expiring = world.link_of(json!({ "reference": "expired", "expires_at": expires_at }));
    let pages =
        Vec::from_iter(links.iter().chain([&expiring]).map(|link| Browser::default().open(link, &mut world)));
    for (reference, minor) in [("paid", 10_000), ("twice", 10_000), ("twice", 10_000), ("cancelled", 500)] {
        world.pay_for(reference, "generic", minor);
    }
    let refunded = world.pay_for("refunded", "stripe", 10_000);
    world.tell(&refunded, Step::Refund(10_000));
    world.call("POST", "/v1/orders/cancelled/cancel", "writer", "");
    world.run_for(MINUTE * 2);
    let words = [
        "Amount paid GHS 100.00",
        "GHS 100.00 too much",
        "has since been returned",
        "GHS 5.00 was paid for it",
        "has expired",
    ];
    for (page, words) in pages.iter().zip(words) {
        let answer = page.prompt(&mut world);
        assert!(answer.says(words) && !answer.has("<form") && !answer.is_following(), "{}", answer.text());
    }
    assert!(world.state().attempts.items.is_empty());
}

#[test]
fn an_order_past_its_time_follows_the_prompt_that_it_has_and_offers_no_other() {
    let mut world = shop_with(&["momo"], |_| ());
    let link = world.link_of(json!({ "reference": "a", "expires_at": world.now() + MINUTE }));
    let waiting = Browser::default().open(&link, &mut world).prompt(&mut world);
    world.run_for(MINUTE * 2);
    let page = waiting.reload(&mut world);
    assert!(page.is_following() && !page.has("?again") && !page.go("?again", &mut world).has("<form"));
    world.answer_last("momo", Choice::Pays);
    assert_eq!(waiting.reload(&mut world).heading(), "Paid. Thank you!");
}

#[test]
fn money_that_a_person_must_check_is_a_warning_against_paying_again() {
    let mut world = shop_with(&["daraja"], |_| ());
    let link = world.link("a", Money { minor: 450_000, currency: Currency::KES });
    let page = Browser::default().open(&link, &mut world);
    let typed = [("source", "daraja"), ("phone", "0712 345 678")];
    page.post(&typed, &mut world);
    let mut callbacks = world.state().account("daraja").choose(0, Choice::Pays, world.now());
    callbacks[0].body =
        edit(str::from_utf8(&callbacks[0].body).unwrap(), "\"Value\":4500", "\"Value\":450").into();
    world.post_all("daraja", &callbacks);
    world.run_for(MINUTE * 2);
    let answer = page.post(&typed, &mut world);
    assert!(answer.says("Contact the shop before you pay again"), "{}", answer.text());
    assert_eq!(world.starts_at("daraja").len(), 1);
}

#[test]
fn a_table_that_cannot_be_read_gives_a_page_that_says_so() {
    let mut world = shop_with(&["momo"], |_| ());
    let link = world.usual_link("a");
    world.state().faults.throttle = 10_000;
    let page = Browser::speaking("fr").open(&link, &mut world);
    assert_eq!((page.status, page.heading().as_str()), (503, "Cette page est indisponible pour le moment"));
}

#[test]
fn a_payer_s_return_asks_the_provider_at_once_and_only_so_often() {
    for source in ["paystack", "stripe"] {
        let mut world =
            shop_with(&[source], |checkout| checkout["default_email"] = "shop@example.com".into());
        world.stop_ticks();
        let [link, idle] = ["a", "b"].map(|reference| world.usual_link(reference));
        let browser = Browser::default();
        browser.open(&link, &mut world).post(&[("source", source)], &mut world);
        let back = world.state().account(source).return_url(0).unwrap().to_string();
        assert!(back.starts_with(&link), "{back}");
        world.run_for(MINUTE * 3);
        assert_eq!(browser.open(&back, &mut world).heading(), "Your payment is not confirmed yet");
        // Its webhook is lost, and the provider was asked a moment ago.
        world.state().account(source).choose(0, Choice::Pays, world.now());
        let page = Browser::default().open(&format!("{back}?reference=x"), &mut world);
        world.run_for(SECOND * 2);
        assert_eq!(page.reload(&mut world).heading(), "Paid. Thank you!", "{source}");

        browser.open(&idle, &mut world).post(&[("source", source)], &mut world);
        world.run_for(MINUTE * 3);
        let before = world.calls("provider call");
        (0..20).for_each(|_| drop(browser.open(&format!("{idle}?back"), &mut world)));
        assert_eq!(world.calls("provider call") - before, 5, "{source}");
    }
}

#[test]
fn the_first_page_is_one_read_and_a_waiting_page_neither_writes_nor_asks() {
    let calls = |visits: u32| {
        let mut world = shop_with(&["momo"], |_| ());
        let link = world.usual_link("a");
        let before = world.state().counts.clone();
        let page = Browser::default().open(&link, &mut world);
        let mut more = world.state().counts.clone();
        more.retain(|name, count| before.get(name) != Some(count));
        assert_eq!(Vec::from_iter(more), [("get", before.get("get").unwrap_or(&0) + 1)]);
        let (waiting, began) = (page.prompt(&mut world), world.now());
        for _ in 0..visits {
            world.run_for(SECOND);
            assert!(
                waiting.go("?wait", &mut world).is_following()
                    && waiting.go("?back", &mut world).is_following()
            );
        }
        world.run_for((began + MINUTE * 2).since(world.now()));
        [world.calls("provider call"), world.calls("put")]
    };
    let alone = calls(0);
    assert!(alone.iter().all(|&count| count > 3));
    assert!(calls(60).iter().zip(alone).all(|(&watched, alone)| watched <= alone + 1), "{alone:?}");
}

#[test]
fn the_state_that_a_waiting_page_asks_for_changes_when_the_page_does() {
    let mut world = shop_with(&["momo"], |_| ());
    let waiting = Browser::default().open(&world.usual_link("a"), &mut world).prompt(&mut world);
    let is_current =
        |world: &mut World| waiting.has(&format!("data-state=\"{}\"", waiting.go("?state", world).html));
    world.run_for(SECOND * 20);
    assert!(is_current(&mut world));
    world.answer_last("momo", Choice::Pays);
    assert!(!is_current(&mut world));
}

#[test]
fn a_page_stops_following_an_attempt_that_is_long_quiet() {
    let mut world = shop_with(&["stripe"], |_| ());
    let page = Browser::default().open(&world.usual_link("a"), &mut world);
    page.post(&[("source", "stripe")], &mut world);
    assert!(page.go("?wait", &mut world).is_following());
    world.run_for(MINUTE * 21);
    let page = page.go("?wait", &mut world);
    assert!(!page.is_following() && page.says("Check again"));
}
