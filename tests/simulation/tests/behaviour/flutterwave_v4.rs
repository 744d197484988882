//! What is particular to Flutterwave v4.

use crate::support::*;

const SOURCE: &str = "flutterwave4";

#[test]
fn the_header_may_hold_a_signature_or_the_bare_secret() {
    let world = world_with(|_, secrets| {
        drop(secrets.insert("SIKA_FLUTTERWAVE4_WEBHOOK_SECRET".into(), "our-hash".into()))
    });
    let post = |name: &str, value: &str, body: &str| {
        world.ingest(&SOURCE.parse().unwrap(), "", &[(name.into(), value.into())], body.as_bytes())
    };
    // printf '{"type":"x"}' | openssl dgst -sha256 -hmac our-hash -binary | base64
    let (body, signature) = (r#"{"type":"x"}"#, "xwp0/BneaLliL3sUU7bPv2TdFZQ8O0QJoe+vYdpNBaw=");
    assert_eq!(post("flutterwave-signature", signature, body), 200);
    assert_eq!(post("flutterwave-signature", "our-hash", body), 200);
    assert_eq!(post("flutterwave-signature", signature, r#"{"type":"y"}"#), 401);
    assert_eq!(post("flutterwave-signature", "our-has", body), 401);
    assert_eq!(post("verif-hash", "our-hash", body), 401);
}

#[test]
fn refunds_and_chargebacks_are_found_with_no_webhook_and_followed_to_their_end() {
    let mut world = world_of(&[SOURCE]);
    let key = world.paid(SOURCE, 9000);
    world.run_for(HOUR);
    for step in [Step::Refund(1000), Step::BeginRefund(500), Step::OpenDispute(2000)] {
        world.happen(&key, step);
        world.run_for(MINUTE * 2);
    }
    assert_eq!(world.events(&key), ["approved 9000", "refunded 8000", "disputed 8000"]);

    world.run_for(MINUTE * 30);
    world.happen(&key, Step::RejectRefund(1));
    world.happen(&key, Step::LoseDispute(0));
    world.run_for(HOUR);
    assert_has(
        &world.payment(&key),
        json!({ "refunded_minor": 1000, "chargeback_minor": 2000, "fee_minor": 180 }),
    );
}

#[test]
fn a_callback_cannot_pin_another_charge_s_refund_on_a_payment() {
    let mut world = still_world(SOURCE);
    let [refunded, other] = [(); 2].map(|()| world.paid(SOURCE, 9000));
    let callback = String::from_utf8(world.tell(&refunded, Step::Refund(9000)).remove(0).body).unwrap();
    world.send(SOURCE, &edit(&callback, refunded.transaction_id.as_str(), other.transaction_id.as_str()));
    world.run_for(MINUTE);
    assert_eq!(
        (world.events(&other), world.concern_kinds(&other)),
        (vec!["approved 9000".into()], vec!["unconfirmed".into()])
    );
}

#[test]
fn a_charge_that_is_first_seen_after_its_refunds_has_them_all() {
    for_each([Way::Webhook, Way::Refresh], |way| {
        let mut world = still_world(SOURCE);
        let key = world.open(SOURCE, 9000);
        for step in [Step::Approve, Step::Refund(1000)] {
            world.happen(&key, step);
        }
        world.learn(&key, Step::Refund(500), way);
        assert_eq!(world.payment(&key)["balance_minor"], 7500);
    });
}

#[test]
fn a_charge_that_is_called_refunded_with_no_refund_to_be_found_is_a_concern() {
    let row = row_of(SOURCE);
    let world = row.play(&["approved"], &|text| text.replace(r#""refunded":false"#, r#""refunded":true"#));
    assert_eq!(
        world.concerns(&row.key()),
        ["unclear: the provider calls it refunded, but Sika finds no refund of it"]
    );
}

#[test]
fn the_token_comes_from_flutterwave_s_own_host_unless_the_settings_stand_in_for_it() {
    let cases = [
        (
            "https://api.flutterwave.cloud",
            None,
            "https://idp.flutterwave.com/realms/flutterwave/protocol/openid-connect/token",
        ),
        ("https://api.test/v4", None, "https://api.test/v4/realms/flutterwave/protocol/openid-connect/token"),
        ("https://api.test", Some("https://idp.test/issue"), "https://idp.test/issue"),
    ];
    for_each(cases, |(base_url, token_url, asked)| {
        let mut world = world_with(|file, secrets| {
            // The simulation needs an account for the first part of each host's name.
            let source =
                json!({ "provider": "flutterwave-v4", "base_url": base_url, "token_url": token_url });
            file["sources"] = json!({ "api": source, "idp": { "provider": "generic" } });
            let rename = |name: &String| name.replace("FLUTTERWAVE4", "API").replace("GENERIC", "IDP");
            *secrets = secrets.iter().map(|(name, value)| (rename(name), value.clone())).collect();
        });
        world.stop_ticks();
        world.run_for(HOUR);
        world.script("openid-connect", 401, "{}");
        world.script(asked, 200, r#"{"access_token":"token-1-until-9999999999"}"#);
        let key = world.paid("api", 9000);
        assert_eq!(world.events(&key), ["approved 9000"]);
    });
}
