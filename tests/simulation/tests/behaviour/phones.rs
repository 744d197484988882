//! Finding a payment by its payer's number, as the payer says it.

use crate::support::*;

/// A Web Rabbit payment whose webhook gives the payer's number in this way.
fn paid_by(world: &mut World, number: &str, currency: &str) -> Key {
    let key = world.open_with("rabbit", 9000, |sale| {
        sale.phone = number.into();
        sale.money.currency = currency.parse().unwrap();
    });
    world.tell(&key, Step::Approve);
    key
}

/// The ids on each page of a search, two at a time.
fn pages(world: &mut World, typed: &str) -> Vec<Vec<Value>> {
    let (mut pages, mut cursor) = (Vec::new(), String::new());
    loop {
        let path = format!("/v1/transactions?payer={}&limit=2&cursor={cursor}", typed.replace(' ', "%20"));
        let (status, page) = world.call("GET", &path, "reader", "");
        assert_eq!(status, 200, "{page}");
        pages.push(
            page["items"].as_array().unwrap().iter().map(|item| item["transaction_id"].clone()).collect(),
        );
        match page["next_cursor"].as_str() {
            Some(next) => cursor = next.to_owned(),
            None => return pages,
        }
    }
}

#[test]
fn a_national_number_is_read_by_the_source_s_country_and_else_by_the_currency() {
    let cases = [
        (None, "KES", json!("+254712345678")),
        (None, "UGX", json!("+256712345678")),
        (Some("TZ"), "KES", json!("+255712345678")),
        (Some("ke"), "USD", json!("+254712345678")),
        (None, "USD", Value::Null),
        (None, "XOF", Value::Null),
    ];
    for_each(cases, |(country, currency, number)| {
        let mut world = world_with(|file, _| file["sources"]["rabbit"]["country"] = json!(country));
        let key = paid_by(&mut world, "0712345678", currency);
        assert_eq!(world.payment(&key)["payer"]["phone"], number);
    });
}

#[test]
fn a_search_for_a_national_number_pages_through_every_country_newest_first() {
    let mut world = still_world("rabbit");
    let numbers =
        ["254712345678", "256712345678", "254712345678", "254712345679", "254712345678", "255712345678"];
    let ids = numbers.map(|number| json!(paid_by(&mut world, number, "KES").transaction_id));
    let at = |places: &[usize]| places.iter().map(|&place| ids[place].clone()).collect::<Vec<_>>();

    assert_eq!(pages(&mut world, "0712 345 678"), [at(&[5, 4]), at(&[2, 1]), at(&[0])]);
    assert_eq!(pages(&mut world, "254712345678"), [at(&[4, 2]), at(&[0])]);
}
