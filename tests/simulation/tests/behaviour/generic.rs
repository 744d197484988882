use sika_settings::Config;

use crate::support::*;

/// The source that the provider's page shows under `[sources.NAME]`, so that the page cannot go stale.
fn documented(name: &str) -> Value {
    let page = include_str!("../../../../docs/providers/generic.md");
    let block = page.split("```toml").find(|block| block.contains(&format!("[sources.{name}]"))).unwrap();
    json!(block.split("```").next().unwrap().parse::<toml::Table>().unwrap())["sources"][name].take()
}

#[test]
fn paystack_and_wave_set_up_in_configuration_alone_agree_with_the_built_in_modules() {
    for (name, row) in [("stack", row_of("paystack")), ("checkout", row_of("wave"))] {
        let mut world = world_with(|file, _| file["sources"]["generic"] = documented(name));
        let built_in = world.state().account(row.source).source.clone();
        for fixture_name in ["other", "approved"] {
            let callback = row.callback(&row.fixture(fixture_name));
            for source in ["generic", row.source] {
                assert_eq!(
                    world.ingest(
                        &source.parse().unwrap(),
                        "",
                        &callback.headers(&built_in, world.now()),
                        &callback.body
                    ),
                    200
                );
            }
        }
        world.run_for(SECOND * 3);
        let (configured, expected) = (world.payment(&key("generic", row.id)), world.payment(&row.key()));
        for field in [
            "status",
            "transaction_id",
            "amount",
            "amount_minor",
            "currency",
            "reference",
            "provider_reference",
        ] {
            assert!(
                !expected[field].is_null() && configured[field] == expected[field],
                "{field}: {configured}"
            );
        }
        assert_eq!(world.counted(Metric::Ignored), 2);

        let sale = world.sale("generic", 1, "100");
        world.tell(&sale, Step::Approve);
        assert_eq!(world.events(&sale), ["approved 10000"], "the simulator speaks the configured form too");
    }
}

#[test]
fn the_default_form_takes_its_second_choice_of_fields_and_any_letter_case() {
    let mut world = world();
    world.send("generic", r#"{"transactionId":null,"financialTransactionId":881,"externalId":"e","status":"SUCCEEDED","amount":"1","currency":"ghs"}"#);
    assert_has(
        &world.payment(&key("generic", "881")),
        json!({ "status": "approved", "reference": "e", "amount_minor": 100 }),
    );
}

#[test]
fn an_unknown_status_word_is_kept_for_a_redrive() {
    let mut world = world();
    world.send("generic", &edit(&fixture("generic", "approved"), "Successful", "PAID"));
    let letter = world.state().dead_letters.remove(0);
    assert_eq!(letter.reason.as_deref(), Some("/status: \"paid\" is not in sources.generic.statuses"));

    world.state().settings = sika_simulation::settings(|file, _| {
        file["sources"]["generic"]["statuses"] = json!({ "approved": "paid" })
    })
    .into();
    world.enqueue(sika_engine::ports::Queue::Inbox, letter, SECOND);
    world.run_for(SECOND * 3);
    assert_eq!(world.events(&key("generic", "gw-3318")), ["approved 7550"]);
}

#[test]
fn a_wrong_amount_pointer_approves_nothing() {
    let mut world =
        world_with(|file, _| file["sources"]["generic"]["fields"] = json!({ "amount": "/total" }));
    world.send("generic", &fixture("generic", "approved"));
    assert_eq!(
        world.state().dead_letters[0].reason.as_deref(),
        Some("/total: an approval without its amount")
    );
    assert_eq!(world.calls("put"), 0);
}

#[test]
fn a_scheme_that_would_leave_the_body_or_the_time_unsigned_is_refused() {
    for (setting, expected) in [
        (
            json!({ "signature": { "header": "x", "signed_text": "{timestamp}", "timestamp_header": "t" } }),
            "needs {body} once",
        ),
        (
            json!({ "signature": { "header": "x", "timestamp_header": "t" } }),
            "{timestamp} in signed_text goes with",
        ),
        (json!({ "signature": { "algorithm": "sha512" } }), "header must name an HTTP header"),
        (
            json!({ "fields": { "amount": "data.amount" } }),
            "fields.amount: \"data.amount\" is not a JSON pointer",
        ),
        (json!({ "statuses": { "failed": ["Success"] } }), "has two meanings"),
    ] {
        let mut source = setting;
        source["provider"] = json!("generic");
        let config = Config::from_json(
            json!({ "mode": "test", "destination": { "deliver": false }, "sources": { "g": source } }),
        )
        .unwrap();
        let error =
            sika_settings::Settings::new(config, &Default::default(), sika_settings::Role::Dispatcher)
                .unwrap_err();
        assert!(error.0.starts_with("sources.g.") && error.0.contains(expected), "{error}");
    }
}
