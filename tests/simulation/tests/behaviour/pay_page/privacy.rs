//! What a stranger with the link can see and do.

use super::browser::{Browser, Shop, shop_with};
use crate::support::*;

#[test]
fn a_page_shows_nothing_of_the_reference_the_metadata_or_a_payer() {
    let mut world = shop_with(&["momo", "stripe"], |_| ());
    let link = world.link_of(
        json!({ "reference": "kofi-77", "metadata": { "street": "Oxford" }, "description": "Soap" }),
    );
    let own = Browser::default().open(&link, &mut world).prompt(&mut world);
    let stranger = Browser::default().open(&link, &mut world);
    assert_eq!(stranger.heading(), "A payment is under way");
    assert!(!stranger.has("MTN"));

    world.answer_last("momo", Choice::HasNoMoney);
    let (failed, form) = (own.reload(&mut world), stranger.reload(&mut world));
    assert!(failed.says("not enough money") && !form.has("role=\"alert\""));
    failed.prompt(&mut world);
    world.answer_last("momo", Choice::Pays);
    let receipt = stranger.reload(&mut world);
    assert_eq!(receipt.heading(), "Paid. Thank you!");
    let payment = world.starts_at("momo")[1].id.clone();
    for page in [own, stranger, failed, form, receipt] {
        assert!(page.says("Awa Cosmetics Soap"));
        for private in ["kofi", "Oxford", "0001", "att_", &payment] {
            assert!(!page.has(private), "{private} in {}", page.html);
        }
    }
}

#[test]
fn only_the_browser_that_made_an_attempt_is_given_its_page() {
    let mut world = shop_with(&["stripe"], |_| ());
    let link = world.usual_link("a");
    let early = Browser::default().open(&link, &mut world);
    let there = Browser::default().open(&link, &mut world).post(&[("source", "stripe")], &mut world).address;
    let mut seen = Vec::from(["?", "?wait", "?again", "?back"].map(|view| early.go(view, &mut world)));
    seen.push(early.post(&[("source", "stripe")], &mut world));
    seen.push(early.reload(&mut world).post(&[("source", "stripe")], &mut world));
    assert!(seen.iter().all(|page| !page.has(&there) && page.address != there));
    assert_eq!(seen.last().unwrap().address, world.starts_at("stripe")[1].page.as_ref().unwrap().as_str());

    let by_the_shop = world.started("k", &Start::at("stripe"));
    assert!(!early.go("?wait", &mut world).has(by_the_shop["action"]["url"].as_str().unwrap()));
}

#[test]
fn a_form_chooses_neither_the_amount_nor_where_the_payer_goes() {
    let mut world =
        shop_with(&["stripe"], |checkout| checkout["return_url"] = "https://shop.example/".into());
    let own = "https://shop.example/thanks?a=1&b=\"><i>";
    for (place, (url, shown)) in [
        (None, "https://shop.example/"),
        (Some(own), "https://shop.example/thanks?a=1&amp;b=&quot;&gt;&lt;i&gt;"),
    ]
    .into_iter()
    .enumerate()
    {
        let link = world.link_of(json!({ "reference": format!("o{place}"), "return_url": url }));
        let page = Browser::default().open(&format!("{link}?return_url=https://other.example"), &mut world);
        let forged = [
            ("source", "stripe"),
            ("return_url", "https://other.example"),
            ("amount", "1"),
            ("amount_minor", "1"),
        ];
        page.post(&forged, &mut world);
        assert_eq!(world.starts_at("stripe")[place].money.minor, 10_000);
        assert_eq!(
            world.state().account("stripe").return_url(place).unwrap().as_str(),
            format!("{link}?back")
        );
        world.answer_last("stripe", Choice::Pays);
        let receipt = page.go("?back&return_url=https://other.example", &mut world);
        assert!(
            receipt.has(&format!("href=\"{shown}\"")) && !receipt.has("other.example"),
            "{}",
            receipt.html
        );
    }
}

#[test]
fn a_source_that_is_not_offered_cannot_be_chosen_and_its_keys_are_not_there() {
    let mut world = shop_with(&["momo", "stripe"], |checkout| checkout["sources"] = json!(["momo"]));
    let page = Browser::default().open(&world.usual_link("a"), &mut world);
    assert_eq!(page.post(&[("source", "stripe")], &mut world).status, 400);
    let saved = world.state().settings.to_parameter(sika_settings::Role::Checkout).unwrap();
    let secrets = sika_settings::Saved::parse(&saved).unwrap().secrets.0;
    assert_eq!(
        Vec::from_iter(secrets.keys()),
        ["SIKA_MOMO_API_KEY", "SIKA_MOMO_API_USER", "SIKA_MOMO_SUBSCRIPTION_KEY"]
    );
}

#[test]
fn outside_text_stays_text() {
    const TEXT: &str = "\"><script>x</script>{}";
    let mut world = shop_with(&["flutterwave4"], |checkout| checkout["name"] = TEXT.into());
    let page =
        Browser::default().open(&world.link_of(json!({ "reference": "a", "description": TEXT })), &mut world);
    let page = page
        .post(&[("source", "flutterwave4"), ("phone", TEXT), ("email", TEXT), ("network", TEXT)], &mut world);
    assert_eq!(page.html.matches("<script").count(), 1);
    assert_eq!(page.html.matches("&quot;&gt;&lt;script&gt;x&lt;/script&gt;{}").count(), 7);
}

#[test]
fn no_answer_may_be_cached_or_framed_or_name_its_address_to_another_site() {
    let mut world = shop_with(&["stripe"], |_| ());
    let link = world.usual_link("a");
    let page = Browser::default().open(&link, &mut world);
    assert!(page.headers["set-cookie"].to_str().unwrap().contains("; HttpOnly; SameSite=Lax"));
    let others = [
        page.post(&[], &mut world),
        page.post(&[("source", "stripe")], &mut world),
        page.go("?state", &mut world),
        page.go("x", &mut world),
    ];
    for answer in others.iter().chain([&page]) {
        let header = |name: &str| answer.headers[name].to_str().unwrap();
        assert_eq!([header("cache-control"), header("referrer-policy")], ["no-store", "no-referrer"]);
        assert!(header("content-security-policy").contains("frame-ancestors 'none'"));
    }
    assert_eq!(page.post(&[("phone", &"0".repeat(9000))], &mut world).status, 413);
}
