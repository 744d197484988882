//! How often a page may ask, for one order and for one phone.

use futures::future::join_all;
use sika_simulator::Refusal;

use super::browser::{Browser, PHONE, Page, Shop, shop_with};
use crate::support::*;

/// Opens `link` in a new browser, and has `phone` prompted and decline.
fn declined(link: &str, phone: &str, world: &mut World) -> Page {
    let page = Browser::default().open(link, world).post(&[("source", "momo"), ("phone", phone)], world);
    if page.status == 200 {
        world.answer_last("momo", Choice::Declines);
    }
    page
}

fn retry_after(page: &Page) -> u32 {
    page.headers["retry-after"].to_str().unwrap().parse().unwrap()
}

#[test]
fn an_order_gets_five_attempts_an_hour_from_its_page_and_any_number_from_the_api() {
    let mut world = shop_with(&["momo", "stripe"], |_| ());
    let link = world.usual_link("a");
    let visit = |world: &mut World| Browser::default().open(&link, world);
    world.state().account("momo").next_refusal = Some(Refusal::UnknownPayer);
    visit(&mut world).prompt(&mut world);
    world.run_for(MINUTE * 10);
    visit(&mut world).post(&[("source", "momo"), ("phone", "a mistake is no attempt")], &mut world);
    for phone in ["0240000002", "0240000003", "0240000004"] {
        assert_eq!(declined(&link, phone, &mut world).status, 200);
    }
    visit(&mut world).post(&[("source", "stripe")], &mut world);

    let refused = visit(&mut world).prompt(&mut world);
    assert!(
        refused.status == 429 && refused.says("too many tries. Try again in 50 min") && refused.has(PHONE)
    );
    assert_eq!(visit(&mut world).post(&[("source", "stripe")], &mut world).status, 429);
    world.run_for(SECOND * 5);
    assert_eq!(world.state().attempts.items.len(), 5);
    assert!(!world.starts_at("stripe")[0].is_closed);

    for key in ["k1", "k2"] {
        world.started(key, &Start::at("stripe"));
    }
    world.run_for(SECOND * retry_after(&refused));
    assert_eq!([(); 2].map(|()| declined(&link, PHONE, &mut world).status), [200, 429]);
}

#[test]
fn a_phone_gets_ten_prompts_an_hour_from_all_pages_however_it_is_written() {
    let mut world = shop_with(&["momo", "rabbit", "stripe"], |_| ());
    let spellings = [PHONE, "+233240000001", "233 24 000 0001", "00233 (0)24-000-0001", "240000001"];
    for (number, phone) in spellings.iter().cycle().take(10).enumerate() {
        assert_eq!(declined(&world.usual_link(&format!("o{number}")), phone, &mut world).status, 200);
    }
    let link = world.usual_link("a");
    let page = Browser::default().open(&link, &mut world);
    let refused = page.post(&[("source", "rabbit"), ("phone", PHONE)], &mut world);
    assert!(refused.status == 429 && refused.says("That number has had too many requests"));
    assert!(world.starts_at("rabbit").is_empty());
    assert!(!format!("{:?}", world.state().slots).contains("240000001"));

    assert_eq!(declined(&link, "024 000 0002", &mut world).status, 200);
    assert_eq!(
        page.reload(&mut world).post(&[("source", "stripe"), ("phone", PHONE)], &mut world).status,
        303
    );
    assert_eq!(world.start("k", &json!({ "reference": "o1", "source": "momo", "phone": PHONE })).0, 201);
    world.run_for(SECOND * retry_after(&refused));
    assert_eq!(declined(&link, PHONE, &mut world).status, 200);
}

#[test]
fn racing_pages_get_no_more_than_the_limits_and_use_up_no_more_than_they_send() {
    let mut world = shop_with(&["momo", "stripe"], |_| ());
    let links = Vec::from_iter((0..22).map(|number| world.usual_link(&format!("o{number}"))));
    let mut race = |links: &[String], typed: &[(&str, &str)]| {
        let pages = Vec::from_iter(links.iter().map(|link| Browser::default().open(link, &mut world)));
        world.run(join_all(pages.iter().map(|page| page.posting(typed, &world))));
        world.starts_at(typed[0].1).len()
    };
    let prompt = [("source", "momo"), ("phone", PHONE)];
    assert_eq!(race(&vec![links[0].clone(); 20], &prompt), 1);
    assert_eq!(race(&links[2..], &prompt), 10);
    let pages = (0..6).map(|_| race(&vec![links[1].clone(); 20], &[("source", "stripe")])).last();
    assert_eq!(pages, Some(5));
}
