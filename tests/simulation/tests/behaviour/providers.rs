//! One table holds every provider to the same rules. The modules have what only some providers do.

mod failures;
mod fees;
mod flutterwave;
mod lists;
mod payers;
mod starting;
mod stripe_disputes;

use sika_core::Secret;

use crate::support::*;

impl Row {
    #[track_caller]
    fn assert_approved_once(&self, world: &World) {
        let approvals: Vec<_> =
            world.events(&self.key()).into_iter().filter(|event| !event.starts_with("failed")).collect();
        assert_eq!(approvals, [format!("approved {}", self.amount.1)], "{}", self.source);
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
fn an_approval_gives_the_documented_ids_and_amount() {
    for row in rows() {
        let world = row.play(&["approved"], &str::to_owned);
        row.assert_approved_once(&world);
        assert_has(
            &world.payment(&row.key()),
            json!({ "provider": row.provider, "reference": row.reference, "provider_reference": row.provider_reference }),
        );
    }
}

#[test]
fn a_forged_webhook_is_refused() {
    for row in rows() {
        let mut world = row.world(&str::to_owned);
        let (genuine, callback) =
            (world.state().account(row.source).source.clone(), row.callback(&row.fixture("approved")));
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
fn an_unsigned_callback_s_own_amount_is_never_recorded() {
    for row in rows() {
        let mut world = row.play(&[], &str::to_owned);
        if world.state().account(row.source).source.is_signed() {
            continue;
        }
        let inflated = row.fixture("approved").replace(row.amount.0, "9999").replace(":74", ":9999");
        world.post(row.source, &row.callback(&inflated));
        world.run_for(SECOND * 3);
        row.assert_approved_once(&world);
    }
}

#[test]
fn a_signed_time_must_be_within_five_minutes_either_way() {
    for row in rows().iter().filter(|row| row.signs_a_time) {
        let world = row.world(&str::to_owned);
        let (source, callback) =
            (world.state().account(row.source).source.clone(), row.callback(&row.fixture("approved")));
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
    for row in rows() {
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
    for row in rows() {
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
    for row in rows() {
        let Some((live, test)) = row.test_mode else { continue };
        let world = row.play(&["approved"], &|text| text.replace(live, test));
        assert_eq!((world.counted(Metric::Ignored), world.calls("put")), (1, 0), "{}", row.provider);
    }
}

#[test]
fn a_lookup_from_the_other_mode_approves_nothing_and_raises_the_alarm() {
    for row in rows().iter().filter(|row| ["paystack", "stripe"].contains(&row.provider)) {
        let (live, test) = row.test_mode.unwrap();
        let mut world = row.world(&|text| edit(text, live, test));
        world.register(&row.key(), json!({}));
        world.run_for(SECOND * 10);
        assert!(world.events(&row.key()).is_empty() && world.counted(Metric::ProviderTrouble) > 0);
    }
}

#[test]
fn an_event_that_is_no_payment_reaches_neither_the_shop_nor_the_dead_letters() {
    for row in rows().iter().filter(|row| !row.tells_only_of_payments) {
        let mut world = world_of(&[row.source]);
        world.send(row.source, &row.fixture("other"));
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
    for row in rows() {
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
    for row in rows() {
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
    for row in rows() {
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
        let world = row_of("paystack").play(&["approved"], &|text| edit(text, "6100388215", id));
        assert_eq!(world.state().shop[&row_of("paystack").key()][0].data()["provider_reference"], id);
    }
}

#[test]
fn the_unit_belongs_to_provider_and_currency_together() {
    for (source, from, amount, currency, minor) in [
        ("stripe", "usd", "500", "xof", 500),
        ("paystack", "GHS", "50000", "XOF", 500),
        ("wave", "XOF", "\"500\"", "XOF", 500),
        ("stripe", "usd", "50000", "ugx", 500),
        ("stripe", "usd", "500", "mga", 50000),
        ("stripe", "usd", "1500", "kwd", 1500),
    ] {
        let row = row_of(source);
        let world = row.play(&["approved"], &|text| edit(&edit(text, row.amount.0, amount), from, currency));
        assert_has(
            &world.payment(&row.key()),
            json!({ "amount_minor": minor, "currency": currency.to_uppercase() }),
        );
    }
}

#[test]
fn a_fee_passed_on_to_the_payer_is_no_mismatch() {
    for (row, asked) in
        [(row_of("paystack"), "74.00"), (row_of("hubtel"), "74.00"), (row_of("flutterwave"), "75.50")]
    {
        let mut world = row.play(&["approved"], &str::to_owned);
        assert_eq!(
            world.register(&row.key(), json!({ "amount": asked, "currency": "GHS" })).1["status"],
            "approved"
        );
    }
}

#[test]
fn a_simulated_sale_s_reference_and_phone_number_arrive_unless_its_format_says_that_they_cannot() {
    for row in rows() {
        let mut world = world_of(&[row.source]);
        let key = world.open(row.source, 9000);
        world.register_for(&key, 9000, None);
        world.tell(&key, Step::Approve);
        let (payment, has) = (world.payment(&key), |feature| row.format.has(feature));
        let reference = if has(Feature::IdIsReference) { key.transaction_id.as_str() } else { "order-1" };
        assert_eq!(
            payment["reference"],
            json!((!has(Feature::NoReference)).then_some(reference)),
            "{}",
            row.source
        );
        let gives_phone = (row.format.gives_phone)(&world.state().account(row.source).source);
        assert_eq!(payment["payer"]["phone"].is_string(), gives_phone, "{}", row.source);
    }
}
