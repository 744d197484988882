//! Bodies and rows that are unusual, and still tell of money.

use sika_core::money::Money;

use std::collections::BTreeSet;

use crate::support::*;

/// `text` with `from` replaced by bytes that need not be UTF-8.
fn with_bytes(text: &str, from: &str, to: &[u8]) -> Vec<u8> {
    let (before, after) = text.split_once(from).unwrap();
    [before.as_bytes(), to, after.as_bytes()].concat()
}

#[test]
fn a_latin_1_byte_in_a_field_that_sika_does_not_use_spoils_nothing() {
    for_each(0..rows().len(), |place| {
        let row = &rows()[place];
        let mut world = row.play(&[], &str::to_owned);
        for (_, answer) in &mut world.state().scripts {
            answer.body = with_bytes(str::from_utf8(&answer.body).unwrap(), "{", b"{\"name\":\"Ren\xe9\",");
        }
        let body = with_bytes(&row.fixture("approved"), "{", b"{\"name\":\"Ren\xe9\",");
        world.post_all(row.source, &[Callback { body, ..row.callback("") }]);
        assert_eq!(world.events(&row.key()), [format!("approved {}", row.amount.1)]);
    });
}

#[test]
fn a_reference_that_ends_in_half_an_emoji_is_kept_with_a_replacement_character() {
    // Where the reference is the id, two that differ only in the lost half would become one payment.
    let carriers = rows().iter().filter(|row| row.reference.is_some_and(|reference| reference != row.id));
    for_each(carriers.map(|row| row.source), |source| {
        let row = row_of(source);
        let world = row.play(&["approved"], &|text| edit(text, "basket-77", r"gift-7 \ud83c"));
        assert_eq!(world.state().shop[&row.key()][0].data()["reference"], "gift-7 \u{fffd}");
    });
}

#[test]
fn an_id_that_ends_in_half_an_emoji_is_a_dead_letter() {
    let mut world = still_world("paystack");
    world.send("paystack", &edit(&fixture("paystack", "approved"), "basket-77", r"gift-7 \ud83c"));
    assert_eq!(world.state().dead_letters.len(), 1);
}

#[test]
fn part_of_a_franc_is_cut_off_a_paystack_amount() {
    let in_francs = |name| edit(&edit(&fixture("paystack", name), "7550", "101989"), "GHS", "XOF");
    for_each([Way::Webhook, Way::Refresh], |way| {
        let (mut world, key) = (still_world("paystack"), key("paystack", "basket-77"));
        world.script("basket-77", 200, &in_francs("lookup"));
        match way {
            Way::Webhook => world.send("paystack", &in_francs("approved")),
            _ => world.refresh(&key),
        }
        assert_has(&world.payment(&key), json!({ "amount_minor": 1019, "fee_minor": 1, "currency": "XOF" }));

        let refund =
            json!({ "id": 1, "transaction": 6_100_388_215_u64, "amount": 50_050, "status": "processed" });
        world.answer("/refund?", json!({ "data": [refund] }));
        world.refresh(&key);
        assert_eq!(world.events(&key), ["approved 1019", "refunded 519"]);
    });
}

#[test]
fn part_of_a_franc_is_cut_off_a_flutterwave_fee() {
    let (mut world, key) = (still_world("flutterwave"), key("flutterwave", "2044100873"));
    let data = r#"{"id":2044100873,"status":"successful","amount":1500,"app_fee":37.5,"currency":"XAF"}"#;
    world.script("/verify", 200, &format!(r#"{{"status":"success","data":{data}}}"#));
    world.refresh(&key);
    assert_has(&world.payment(&key), json!({ "amount_minor": 1500, "fee_minor": 37 }));
}

#[test]
fn flutterwave_s_form_encoded_bodies_are_looked_up() {
    let mut world = still_world("flutterwave");
    let key = world.open("flutterwave", 9000);
    world.happen(&key, Step::Approve);
    world.send("flutterwave", "id=1&txRef=order+1&flwRef=FLW-5200000000&amount=90&status=successful&customer%5Bid%5D=7&event.type=CARD_TRANSACTION");
    world.happen(&key, Step::Refund(1000));
    world.send("flutterwave", "id=5200000000000&AmountRefunded=10&status=completed-momo&TransactionId=1");
    assert_eq!(world.events(&key), ["approved 9000", "refunded 8000"]);
}

#[test]
fn flutterwave_is_swept_in_every_currency_unless_the_settings_name_some() {
    for_each(["KES", "UGX", "ZAR", "GHS"], |code| {
        let mut world = still_world("flutterwave");
        world.deploy(|file, _| {
            drop(file["sources"]["flutterwave"].as_object_mut().unwrap().remove("currencies"))
        });
        let money = Money { minor: 9000, currency: code.parse().unwrap() };
        let key = world.open_with("flutterwave", 0, |sale| sale.money = money);
        world.learn(&key, Step::Approve, Way::Sweep);
        assert_eq!(world.events(&key), ["approved 9000"]);
    });
}

#[test]
fn a_paystack_success_with_no_currency_is_looked_up() {
    let (mut world, key) = (still_world("paystack"), key("paystack", "basket-77"));
    world.script("basket-77", 200, &fixture("paystack", "lookup"));
    world.send("paystack", &edit(&fixture("paystack", "approved"), r#""currency":"GHS","#, ""));
    assert_eq!(world.events(&key), ["approved 7550"]);
}

#[test]
fn a_row_with_an_unknown_status_is_a_concern_and_is_approved_once_it_is_clear() {
    for_each(listed(), |source| {
        let mut world = still_world(source);
        let key = world.open_with(source, 9000, |sale| sale.oddity = Some(Oddity::UnknownStatus));
        world.learn(&key, Step::Approve, Way::Sweep);
        assert!(world.concern_kinds(&key).contains(&"unclear".into()) && world.events(&key).is_empty());
        assert_eq!(world.reconcile(source, TODAY, true), [format!("unchecked {}", key.transaction_id)]);

        world.state().account(source).set_oddity(key.transaction_id.as_str(), None);
        world.tick_for(HOUR, MINUTE * 5);
        assert_eq!((world.events(&key), world.concerns(&key)), (vec!["approved 9000".into()], vec![]));
    });
}

#[test]
fn an_unknown_status_takes_nothing_from_an_approved_payment() {
    for_each(["rabbit", "wave", "paystack", "stripe", "flutterwave", "hubtel", "momo"], |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.state().account(source).set_oddity(key.transaction_id.as_str(), Some(Oddity::UnknownStatus));
        world.refresh(&key);
        assert_eq!(world.reconcile(source, TODAY, true), [format!("unchecked {}", key.transaction_id)]);
        assert_eq!((world.events(&key).len(), world.concern_kinds(&key)), (1, vec!["unclear".into()]));
    });
}

#[test]
fn a_row_that_cannot_be_read_is_reported_and_spoils_no_other() {
    let lists = [
        (
            "rabbit",
            "v1/transactions?",
            "items",
            json!({ "provider_transaction_id": "000000000001", "status": "approved", "gross_amount": 90 }),
        ),
        (
            "wave",
            "v1/transactions?",
            "items",
            json!({ "transaction_id": "T1", "checkout_api_session_id": "cos-1", "amount": "8820" }),
        ),
        (
            "paystack",
            "/transaction?",
            "data",
            json!({ "reference": "pay-1", "status": "success", "amount": 9000, "currency": "GHS" }),
        ),
        (
            "stripe",
            "payment_intents?",
            "data",
            json!({ "id": "pi_1", "status": "succeeded", "amount": 9000, "currency": "ghs" }),
        ),
        (
            "flutterwave",
            "v3/transactions?",
            "data",
            json!({ "id": 1, "status": "successful", "amount": 90, "currency": "GHS" }),
        ),
    ];
    for_each(
        pairs(lists, [json!({ "amount": "5" }), json!(7), json!(null)]),
        |((source, list, name, good), bad)| {
            let mut world = still_world(source);
            let key = world.open(source, 9000);
            world.happen(&key, Step::Approve);
            world.answer(list, json!({ name: [bad, good] }));
            world.sweep();
            assert_eq!(world.events(&key), ["approved 9000"]);
            assert!(world.counted(Metric::ProviderTrouble) > 0);
            assert_eq!(world.reconcile(source, TODAY, false), ["unchecked -"]);
        },
    );
}

#[test]
fn a_row_with_an_id_and_an_unreadable_amount_is_settled_by_a_lookup() {
    let mut world = still_world("paystack");
    let key = world.open("paystack", 9000);
    let row = json!({ "reference": "pay-1", "status": "success", "amount": "ninety", "currency": "GHS" });
    world.answer("/transaction?", json!({ "data": [row] }));
    world.learn(&key, Step::Approve, Way::Sweep);
    assert_eq!(world.events(&key), ["approved 9000"]);
}

#[test]
fn an_id_with_a_character_that_queues_refuse_is_delivered() {
    for_each(["\u{fffe}", "\u{ffff}"], |character| {
        let mut world = still_world("generic");
        let key = key("generic", &format!("gw-{character}"));
        world.send("generic", &edit(&fixture("generic", "approved"), "3318", character));
        assert_eq!(world.events(&key), ["approved 7550"]);
        let hint = sika_core::message::Hint { key, due: world.now() };
        let message = sika_core::message::Message::from(sika_core::message::Task::Lookup(hint));
        assert!(!message.encode().contains(character));
    });
}

#[test]
fn control_characters_and_spaces_around_a_provider_s_texts_are_trimmed() {
    let with_reference =
        rows().iter().filter(|row| row.reference.is_some() && !row.format.has(Feature::NoAmounts));
    let paddings = [("", r"\u0000"), (r"\u001f ", r" \u0000\u00a0\u007f")];
    for_each(pairs(with_reference.map(|row| row.source), paddings), |(source, (before, after))| {
        let row = row_of(source);
        let pad = |text: String, value: &str| {
            text.replace(&format!("\"{value}\""), &format!("\"{before}{value}{after}\""))
        };
        let values =
            BTreeSet::from_iter([row.reference, row.provider_reference, Some(row.id)].into_iter().flatten());
        let world = row.play(&["approved"], &|text| values.iter().copied().fold(text.to_owned(), pad));
        assert_has(
            &world.payment(&row.key()),
            json!({ "status": "approved", "reference": row.reference, "provider_reference": row.provider_reference }),
        );
    });
}
