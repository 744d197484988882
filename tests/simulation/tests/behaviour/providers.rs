//! One table holds every provider to the same rules.

use sika_core::Secret;

use crate::support::*;

pub struct Row {
    pub provider: &'static str,
    pub source: &'static str,
    pub id: &'static str,
    /// The amount as the fixtures write it, and as Sika should read it.
    pub amount: (&'static str, i64),
    provider_reference: Option<&'static str>,
    signs_a_time: bool,
    /// How a live event becomes a test one.
    test_mode: Option<(&'static str, &'static str)>,
    /// Fields that a payment can do without.
    optional: &'static [&'static str],
}

const MOMO_ID: &str = "3f2b8c1e-9a47-4d05-b6e2-7c1d0a9e5f48";
const LIVEMODE: Option<(&str, &str)> = Some(("\"livemode\":true", "\"livemode\":false"));
const LIVE: Option<(&str, &str)> = Some(("\"live\"", "\"test\""));

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    Row { provider: "webrabbit", source: "rabbit", id: "019077000311", amount: ("75.5", 7550), provider_reference: Some("NET-5521"),
          signs_a_time: true, test_mode: LIVE, optional: &["fee_amount", "code", "reason", "subscriber_number", "created_at", "currency", "mode"] },
    Row { provider: "mtn-momo", source: "momo", id: MOMO_ID, amount: ("\"75.5\"", 7550), provider_reference: Some("7730019954"),
          signs_a_time: false, test_mode: None, optional: &["payer", "externalId", "financialTransactionId"] },
    Row { provider: "wave", source: "wave", id: "cos-9h31kq77d2", amount: ("\"12500\"", 12500), provider_reference: Some("TQ81XZ04"),
          signs_a_time: true, test_mode: None, optional: &["client_reference", "transaction_id", "when_completed", "checkout_status"] },
    Row { provider: "paystack", source: "paystack", id: "basket-77", amount: ("7550", 7550), provider_reference: Some("6100388215"),
          signs_a_time: false, test_mode: LIVE, optional: &["fees", "customer", "paid_at", "gateway_response", "domain"] },
    Row { provider: "stripe", source: "stripe", id: "pi_7Qd2", amount: ("7550", 7550), provider_reference: Some("ch_7Qd2b"),
          signs_a_time: true, test_mode: LIVEMODE, optional: &["metadata", "latest_charge", "created", "amount_received", "livemode"] },
    Row { provider: "hubtel", source: "hubtel", id: "basket-77", amount: ("75.5", 7550), provider_reference: Some("a07c11e4d2b94f3c8e6a5b1d0f9e7c32"),
          signs_a_time: false, test_mode: None, optional: &["charges", "date", "transactionId", "Message", "Amount"] },
    Row { provider: "flutterwave", source: "flutterwave", id: "2044100873", amount: ("75.5", 7550), provider_reference: Some("FW-30551"),
          signs_a_time: false, test_mode: None, optional: &["app_fee", "flw_ref", "tx_ref", "created_at"] },
    Row { provider: "generic", source: "generic", id: "gw-3318", amount: ("75.5", 7550), provider_reference: None,
          signs_a_time: true, test_mode: LIVEMODE, optional: &["reference", "livemode"] },
];

impl Row {
    pub fn key(&self) -> Key {
        key(self.source, self.id)
    }

    pub fn callback(&self, body: &str) -> Callback {
        Callback { path_id: Some(self.id.to_owned()).filter(|id| id == MOMO_ID), ..Callback::of(body.into()) }
    }

    /// A world whose provider knows the payment as the lookup fixture does, after `change`.
    pub fn world(&self, change: &dyn Fn(&str) -> String) -> World {
        let world = world_of(&[self.source]);
        if self.provider != "generic" {
            world.script(self.id, 200, &change(&fixture(self.provider, "lookup")));
            world.script("/refund?", 200, r#"{"status":true,"data":[]}"#);
        }
        world
    }

    /// Sends the named fixtures in turn, each after `change`.
    pub fn play(&self, names: &[&str], change: &dyn Fn(&str) -> String) -> World {
        let mut world = self.world(change);
        for name in names {
            assert_eq!(world.post(self.source, &self.callback(&change(&fixture(self.provider, name)))), 200);
            world.run_for(SECOND * 3);
        }
        world
    }

    #[track_caller]
    fn assert_approved_once(&self, world: &World) {
        let approvals: Vec<_> =
            world.events(&self.key()).into_iter().filter(|event| !event.starts_with("failed")).collect();
        assert_eq!(approvals, [format!("approved {}", self.amount.1)], "{}", self.provider);
    }
}

/// Applies `change` to every field of a JSON document, at any depth.
fn each_field(text: &str, change: &dyn Fn(&mut serde_json::Map<String, Value>)) -> String {
    fn walk(value: &mut Value, change: &dyn Fn(&mut serde_json::Map<String, Value>)) {
        if let Some(object) = value.as_object_mut() {
            object.values_mut().for_each(|child| walk(child, change));
            change(object);
        }
    }
    let mut value: Value = serde_json::from_str(text).unwrap();
    walk(&mut value, change);
    value.to_string()
}

#[test]
fn every_provider_has_a_row() {
    let providers: Vec<&str> = sika_providers::ALL.iter().map(|kind| kind.name).collect();
    assert_eq!(ROWS.iter().map(|row| row.provider).collect::<Vec<_>>(), providers);
}

#[test]
fn an_approval_gives_the_documented_ids_and_amount() {
    for row in ROWS {
        let world = row.play(&["approved"], &str::to_owned);
        row.assert_approved_once(&world);
        let reference = Some("basket-77").filter(|_| row.provider != "webrabbit");
        assert_has(
            &world.payment(&row.key()),
            json!({ "provider": row.provider, "reference": reference, "provider_reference": row.provider_reference }),
        );
    }
}

#[test]
fn a_forged_webhook_is_refused() {
    for row in ROWS {
        let mut world = row.world(&str::to_owned);
        let (genuine, callback) = (
            world.state().account(row.source).source.clone(),
            row.callback(&fixture(row.provider, "approved")),
        );
        let mut forger = genuine.clone();
        forger.webhook_secrets = Secret::list("whsec_Z3Vlc3M");
        let attempt = |path: &str, headers: &[(String, String)], body: &[u8]| {
            world.ingest(&genuine.name, path, headers, body)
        };
        assert_eq!(
            attempt(&callback.secret_path(&forger), &callback.headers(&forger, world.now()), &callback.body),
            401,
            "{}",
            row.provider
        );
        assert_eq!(attempt("", &[], &callback.body), 401, "{}", row.provider);
        if genuine.is_signed() {
            assert_eq!(
                attempt("", &callback.headers(&genuine, world.now()), callback.body.trim_ascii()),
                401,
                "{}",
                row.provider
            );
        }
        world.run_for(SECOND * 10);
        assert!(world.state().table.items.is_empty());
    }
}

#[test]
fn an_unsigned_callback_s_own_words_are_never_recorded() {
    for row in ROWS {
        let mut world = row.world(&str::to_owned);
        if world.state().account(row.source).source.is_signed() {
            continue;
        }
        world.post(
            row.source,
            &row.callback(&fixture(row.provider, "approved").replace("75.5", "9999").replace(":74", ":9999")),
        );
        world.run_for(SECOND * 3);
        row.assert_approved_once(&world);
    }
}

#[test]
fn a_signed_time_must_be_within_five_minutes_either_way() {
    for row in ROWS.iter().filter(|row| row.signs_a_time) {
        let world = row.world(&str::to_owned);
        let (source, callback) = (
            world.state().account(row.source).source.clone(),
            row.callback(&fixture(row.provider, "approved")),
        );
        let now = world.now();
        let times = [now - SECOND * 301, now - SECOND * 300, now + SECOND * 300, now + SECOND * 301];
        assert_eq!(
            times.map(|at| world.ingest(&source.name, "", &callback.headers(&source, at), &callback.body)),
            [401, 200, 200, 401]
        );
    }
}

#[test]
fn during_rotation_either_secret_works() {
    for row in ROWS {
        let name = format!("SIKA_{}_WEBHOOK_SECRET", row.source.to_uppercase());
        let world = world_with(|_, secrets| drop(secrets.insert(name, " whsec_bmV3 , whsec_b2xk\n".into())));
        let (mut source, callback) = (world.state().account(row.source).source.clone(), row.callback("{}"));
        let statuses = ["whsec_bmV3", "whsec_b2xk", "whsec_aG9vaw"].map(|secret| {
            source.webhook_secrets = Secret::list(secret);
            world.ingest(
                &source.name,
                &callback.secret_path(&source),
                &callback.headers(&source, world.now()),
                b"{}",
            )
        });
        assert_eq!(statuses, [200, 200, 401], "{}", row.provider);
    }
}

#[test]
fn replays_and_any_order_give_one_approval() {
    for row in ROWS {
        for names in [["approved"; 3], ["failed", "approved", "failed"], ["approved", "failed", "approved"]] {
            let world = row.play(&names, &str::to_owned);
            let mut events = world.events(&row.key());
            events.retain(|event| !event.starts_with("failed") || names[0] != "failed");
            assert_eq!(events, [format!("approved {}", row.amount.1)], "{} {names:?}", row.provider);
        }
    }
}

#[test]
fn an_event_of_the_other_mode_is_counted_and_changes_nothing() {
    for row in ROWS {
        let Some((live, test)) = row.test_mode else { continue };
        let world = row.play(&["approved"], &|text| text.replace(live, test));
        assert_eq!((world.counted(Metric::Ignored), world.calls("put")), (1, 0), "{}", row.provider);
    }
}

#[test]
fn a_lookup_from_the_other_mode_approves_nothing_and_raises_the_alarm() {
    for row in ROWS.iter().filter(|row| ["paystack", "stripe"].contains(&row.provider)) {
        let (live, test) = row.test_mode.unwrap();
        let mut world = row.world(&|text| edit(text, live, test));
        world.register(&row.key(), json!({}));
        world.run_for(SECOND * 10);
        assert!(world.events(&row.key()).is_empty() && world.counted(Metric::ProviderTrouble) > 0);
    }
}

#[test]
fn an_event_that_is_no_payment_reaches_neither_the_shop_nor_the_dead_letters() {
    for row in ROWS {
        let mut world = world_of(&[row.source]);
        world.send(row.source, &fixture(row.provider, "other"));
        world.run_for(MINUTE * 6);
        assert_eq!(world.counted(Metric::Ignored) + world.counted(Metric::Dropped), 1, "{}", row.provider);
        assert!(
            world.state().table.items.is_empty() && world.state().dead_letters.is_empty(),
            "{}",
            row.provider
        );
    }
}

#[test]
fn unknown_fields_are_ignored() {
    for row in ROWS {
        row.assert_approved_once(&row.play(&["approved"], &|text| {
            each_field(text, &|object| drop(object.insert("added_later".into(), json!([{}, 1e300]))))
        }));
    }
}

#[test]
fn strings_may_stand_for_numbers_and_numbers_for_strings() {
    let quote = |value: &mut Value| {
        if value.is_number() {
            *value = value.to_string().into()
        }
    };
    let unquote = |value: &mut Value| {
        if let Some(number) =
            value.as_str().and_then(|text| text.trim_start_matches('0').parse::<serde_json::Number>().ok())
        {
            *value = number.into();
        }
    };
    for row in ROWS {
        row.assert_approved_once(
            &row.play(&["approved"], &|text| each_field(text, &|object| object.values_mut().for_each(quote))),
        );
        row.assert_approved_once(
            &row.play(&["approved"], &|text| {
                each_field(text, &|object| object.values_mut().for_each(unquote))
            }),
        );
    }
}

#[test]
fn null_and_absent_mean_the_same() {
    for row in ROWS {
        let is_optional = |name: &String| row.optional.contains(&name.as_str());
        let nulled = row.play(&["approved"], &|text| {
            each_field(text, &|object| {
                object
                    .iter_mut()
                    .filter(|(name, _)| is_optional(name))
                    .for_each(|(_, value)| *value = Value::Null)
            })
        });
        let absent = row.play(&["approved"], &|text| {
            each_field(text, &|object| object.retain(|name, _| !is_optional(name)))
        });
        row.assert_approved_once(&nulled);
        assert_eq!(nulled.payment(&row.key()), absent.payment(&row.key()));
    }
}

#[test]
fn large_ids_reach_the_shop_as_exact_strings() {
    for id in ["9007199254740992", "9007199254740993", "18446744073709551615"] {
        let world = ROWS[3].play(&["approved"], &|text| edit(text, "6100388215", id));
        assert_eq!(world.state().shop[&ROWS[3].key()][0].data()["provider_reference"], id);
    }
}

#[test]
fn the_unit_belongs_to_provider_and_currency_together() {
    for (place, from, amount, currency, minor) in [
        (4, "usd", "500", "xof", 500),
        (3, "GHS", "50000", "XOF", 500),
        (2, "XOF", "\"500\"", "XOF", 500),
        (4, "usd", "50000", "ugx", 500),
        (4, "usd", "500", "mga", 50000),
        (4, "usd", "1500", "kwd", 1500),
    ] {
        let row = &ROWS[place];
        let world = row.play(&["approved"], &|text| edit(&edit(text, row.amount.0, amount), from, currency));
        assert_has(
            &world.payment(&row.key()),
            json!({ "amount_minor": minor, "currency": currency.to_uppercase() }),
        );
    }
}

#[test]
fn a_fee_passed_on_to_the_payer_is_no_mismatch() {
    for (row, asked) in [(&ROWS[3], "74.00"), (&ROWS[5], "74.00"), (&ROWS[6], "75.50")] {
        let mut world = row.play(&["approved"], &str::to_owned);
        assert_eq!(
            world.register(&row.key(), json!({ "amount": asked, "currency": "GHS" })).1["status"],
            "approved"
        );
    }
}
