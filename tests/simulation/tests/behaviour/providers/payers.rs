//! A payer whom only the callback names.

use crate::support::*;

/// A world in which the callback of `source`'s sale has `payer` at `place`, and its lookup has no payer at all.
fn paid_by(source: &str, place: &str, payer: &str) -> (World, Key) {
    let row = row_of(source);
    let without_wallet = |text: &str| text.replace("phone_number", "unused");
    let mut world = row.world(&without_wallet);
    let callback = edit(&without_wallet(&row.fixture("approved")), place, &format!("{place}{payer},"));
    world.send(source, &callback);
    (world, row.key())
}

const V4_CUSTOMER: &str =
    r#""customer":{"email":"ama@example.com","phone":{"country_code":"233","number":"240000001"}}"#;

#[test]
fn a_payer_whom_the_lookup_leaves_out_is_taken_from_the_callback_and_can_be_searched_for() {
    let email = Some("ama@example.com");
    let cases = [
        ("flutterwave4", r#""data":{"#, V4_CUSTOMER, email),
        (
            "flutterwave",
            r#""data":{"#,
            r#""customer":{"email":"ama@example.com","phone_number":"0240000001"}"#,
            email,
        ),
        ("hubtel", r#""Data":{"#, r#""CustomerPhoneNumber":"233240000001""#, None),
    ];
    for_each(cases, |(source, place, payer, email)| {
        let (mut world, key) = paid_by(source, place, payer);
        assert_eq!(
            world.state().shop[&key][0].data()["payer"],
            json!({ "phone": "+233240000001", "email": email, "name": null })
        );
        let (_, found) = world.call("GET", "/v1/transactions?payer=%2B233240000001", "reader", "");
        assert_eq!(found["items"][0]["transaction_id"], key.transaction_id.as_str());
    });
}

#[test]
fn such_a_payer_is_found_by_their_address_and_erased_for_good() {
    let (mut world, key) = paid_by("flutterwave4", r#""data":{"#, V4_CUSTOMER);
    world.state().allows_redelivery = true;
    let engine = world.engine();
    let erasure = world.run(async move {
        let person = engine.eraser().identify("ama@example.com").await.unwrap();
        let ledger_key = engine.settings().ledger_key.as_ref().unwrap();
        engine.eraser().forget(&person, ledger_key, &|_| ()).await.unwrap()
    });
    assert_eq!(erasure.payments, [key.clone()].into());

    let callback = edit(
        &row_of("flutterwave4").fixture("approved"),
        r#""data":{"#,
        &format!(r#""data":{{{V4_CUSTOMER},"#),
    );
    world.send("flutterwave4", &callback);
    let stored = json!(world.state().record(&key)).to_string();
    assert!(!stored.contains("ama@") && !stored.contains("240000001"), "{stored}");
}

#[test]
fn a_payer_s_name_is_kept_where_the_provider_gives_one() {
    let cases = [
        (
            "flutterwave4",
            r#""data":{"#,
            r#""customer":{"name":{"first":"Ama","middle":null,"last":"Mensah"}}"#,
        ),
        ("flutterwave", r#""data":{"#, r#""customer":{"name":"Ama Mensah"}"#),
    ];
    for_each(cases, |(source, place, payer)| {
        let (world, key) = paid_by(source, place, payer);
        assert_eq!(world.state().shop[&key][0].data()["payer"]["name"], "Ama Mensah");
    });
}
