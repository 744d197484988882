//! A double tap, a second tab, Back and a reload make no second prompt, and no second page.

use futures::future::join_all;
use sika_settings::Settings;
use sika_simulator::Refusal;

use super::browser::{Browser, PHONE, Page, Shop, shop_with};
use crate::support::*;

const WAYS: [&[(&str, &str)]; 2] = [&[("source", "momo"), ("phone", PHONE)], &[("source", "stripe")]];

fn source_of<'a>(typed: &[(&str, &'a str)]) -> &'a str {
    typed[0].1
}

fn tap_at_once(page: &Page, typed: &[(&str, &str)], world: &mut World) -> Vec<Page> {
    world.run(join_all((0..5).map(|_| page.posting(typed, world))))
}

#[test]
fn taps_at_once_or_in_a_row_make_one_attempt_and_all_lead_to_it() {
    for typed in WAYS {
        for has_hidden_fields in [true, false] {
            let mut world = shop_with(&["momo", "stripe"], |_| ());
            world.state().provider_slowness = SECOND * 2;
            let page = Browser::default().open(&world.usual_link("a"), &mut world);
            let page = if has_hidden_fields { page } else { page.without_hidden_fields() };
            let first = page.posting(typed, &world);
            let (outside, second) = (Outside::clone(&world), page.posting(typed, &world));
            let while_it_is_sent = async move {
                outside.sleep(SECOND).await;
                second.await
            };
            let (first, second) = world.run(futures::future::join(first, while_it_is_sent));
            let mut answers = tap_at_once(&page, typed, &mut world);
            world.run_for(MINUTE * 2);
            answers.extend([first, second, page.post(typed, &mut world)]);
            let [start] = &world.starts_at(source_of(typed))[..] else { panic!("{typed:?}") };
            for answer in answers {
                match &start.page {
                    Some(url) => assert_eq!(answer.address, url.as_str()),
                    None => assert_eq!(answer.heading(), "Check your phone"),
                }
            }
        }
    }
}

#[test]
fn the_first_taps_make_one_attempt_even_with_no_cookie_and_no_hidden_field() {
    for typed in WAYS {
        for browser in [Browser::default(), Browser::without_cookies()] {
            let mut world = shop_with(&["momo", "stripe"], |_| ());
            let page = browser.open(&world.usual_link("a"), &mut world).without_hidden_fields();
            let answers = tap_at_once(&page, typed, &mut world);
            page.post(typed, &mut world);
            let [start] = &world.starts_at(source_of(typed))[..] else { panic!("{typed:?}") };
            assert!(
                start
                    .page
                    .as_ref()
                    .is_none_or(|url| answers.iter().any(|answer| answer.address == url.as_str()))
            );
        }
    }
}

#[test]
fn a_double_tap_that_is_refused_at_once_is_one_try_and_the_new_form_is_another() {
    let mut world = shop_with(&["rabbit"], |_| ());
    let page = Browser::default().open(&world.usual_link("a"), &mut world);
    world.state().account("rabbit").next_refusal = Some(Refusal::UnknownPayer);
    let typed = [("source", "rabbit"), ("phone", PHONE)];
    let answers = [(); 2].map(|()| page.post(&typed, &mut world));
    assert!(answers.iter().all(|answer| answer.says("has no wallet") && answer.has(PHONE)));
    assert_eq!(world.state().attempts.items.len(), 1);
    assert_eq!(answers[1].post(&typed, &mut world).heading(), "Check your phone");
}

#[test]
fn only_a_form_that_has_warned_of_the_open_prompt_replaces_it() {
    let mut world = shop_with(&["momo", "stripe"], |_| ());
    let (link, browser) = (world.usual_link("a"), Browser::default());
    let [tab, old_tab] = [(); 2].map(|()| browser.open(&link, &mut world));
    let waiting = tab.prompt(&mut world);
    world.run_for(SECOND * 90);
    for typed in [&[("source", "momo"), ("phone", "024 000 0002")][..], WAYS[1]] {
        assert_eq!(old_tab.post(typed, &mut world).heading(), "Check your phone");
    }
    assert_eq!(world.state().attempts.items.len(), 1);
    let again = waiting.go("?again", &mut world);
    tap_at_once(&again, WAYS[0], &mut world);
    assert_eq!(world.starts_at("momo").len(), 2);
}

#[test]
fn back_from_a_provider_s_page_leads_to_the_same_page_or_to_another_way() {
    let mut world = shop_with(&["momo", "stripe"], |_| ());
    let page = Browser::default().open(&world.usual_link("a"), &mut world);
    let there = page.post(WAYS[1], &mut world).address;
    let page = page.reload(&mut world);
    assert!(page.has(&there));
    assert_eq!(page.post(WAYS[1], &mut world).address, there);
    assert_eq!(page.prompt(&mut world).heading(), "Check your phone");
    world.run_for(SECOND * 5);
    assert_eq!(Vec::from_iter(world.starts_at("stripe").iter().map(|start| start.is_closed)), [true]);
}

#[test]
fn a_page_that_was_made_for_a_number_is_replaced_for_another_number() {
    let mut world = shop_with(&["pawapay"], |_| ());
    let link = world.link_of(json!({ "reference": "a", "currency": "XOF" }));
    let typed = |phone| [("source", "pawapay"), ("phone", phone), ("network", "wave")];
    let page = Browser::default().open(&link, &mut world);
    let waiting = page.post(&typed("+221 77 000 00 01"), &mut world);
    world.run_for(SECOND * 10);
    let there = world.starts_at("pawapay")[0].page.clone().unwrap();
    assert!(waiting.reload(&mut world).has(there.as_str()));
    assert_eq!(page.post(&typed("+221 77 000 00 01"), &mut world).address, there.as_str());
    waiting.go("?again", &mut world).post(&typed("+221 77 000 00 02"), &mut world);
    assert_eq!(world.starts_at("pawapay").len(), 2);
}

#[test]
fn a_page_for_more_than_is_now_due_is_not_gone_back_to() {
    let mut world = shop_with(&["stripe"], |_| ());
    let page = Browser::default().open(&world.usual_link("a"), &mut world);
    let there = page.post(WAYS[1], &mut world).address;
    world.pay_for("a", "generic", 6000);
    assert!(["?", "?wait"].iter().all(|view| !page.go(view, &mut world).has(&there)));
    page.reload(&mut world).post(WAYS[1], &mut world);
    assert_eq!(
        Vec::from_iter(world.starts_at("stripe").iter().map(|start| start.money.minor)),
        [10_000, 4000]
    );
}

#[test]
fn no_form_is_shown_between_a_payment_and_its_count() {
    let mut world = shop_with(&["rabbit"], |_| ());
    let page = Browser::default().open(&world.usual_link("a"), &mut world);
    page.post(&[("source", "rabbit"), ("phone", PHONE)], &mut world);
    let callbacks = world.state().account("rabbit").choose(0, Choice::Pays, world.now());
    world.post_all("rabbit", &callbacks);
    let mut headings = Vec::from_iter((0..200).map(|_| page.reload(&mut world).heading()));
    headings.dedup();
    assert!(!headings.iter().any(|heading| heading.starts_with("How")), "{headings:?}");
    assert_eq!(headings.last().unwrap(), "Paid. Thank you!");
}

#[test]
fn under_crashes_and_lost_answers_a_form_that_is_posted_until_it_is_answered_prompts_once() {
    let mut crashes = 0;
    for seed in 0..40 {
        let settings = Settings::clone(&shop_with(&["momo"], |_| ()).state().settings);
        let mut world = World::new(seed, settings, Faults::default());
        let page = Browser::default().open(&world.usual_link("a"), &mut world);
        world.state().faults = Faults { crash: 1000, lost_reply: 1000, ..Faults::default() };
        for _ in 0..6 {
            let answers = tap_at_once(&page, WAYS[0], &mut world);
            crashes += answers.iter().filter(|answer| answer.status >= 500).count();
            world.run_for(SECOND * 20);
        }
        world.state().faults = Faults::default();
        page.prompt(&mut world);
        assert!(world.starts_at("momo").len() <= 1, "seed {seed}");
    }
    assert!(crashes > 40, "{crashes}");
}
