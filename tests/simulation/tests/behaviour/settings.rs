use sika_settings::{Config, KnownSources, Role, Saved, Settings, Variables};

use crate::support::*;

fn error_after(change: impl FnOnce(&mut Value, &mut Variables)) -> String {
    let good = sika_simulation::settings(|_, _| ());
    let (mut file, mut variables) = (json!(good.config), good.variables().clone());
    change(&mut file, &mut variables);
    Config::from_json(file)
        .and_then(|config| Settings::new(config, &variables, Role::Operator))
        .unwrap_err()
        .0
}

#[test]
fn a_wrong_setting_is_named() {
    for (path, value, expected) in [
        (&["mode"][..], json!("prod"), "mode: \"prod\" is not known; use test or live"),
        (&["mode"], json!(null), "mode is missing"),
        (&["mode"], json!(true), "mode: must be text in quotes"),
        (&["retention_days"], json!("90"), "retention_days: must be a whole number"),
        (&["retention_days"], json!(-1), "retention_days: must be a whole number"),
        (&["destination"], json!("https://shop.example"), "destination: must be a table of settings"),
        (&["destination", "url"], json!("shop.example"), "destination.url: must be an address"),
        (&["destination", "deliver"], json!("no"), "destination.deliver: must be true or false"),
        (&["sources"], json!(["wave"]), "sources: must be a table of settings"),
        (&["sources", "wave"], json!("wave"), "sources.wave: must be a table of settings"),
        (&["sources", "wave", "provider"], json!(null), "sources.wave: provider is missing"),
        (&["sources", "wave", "orders"], json!("no"), "sources.wave.orders: must be true or false"),
        (
            &["sources", "wave", "reference_prefix"],
            json!("INV"),
            "sources.wave.reference_prefix needs typed_references",
        ),
        (
            &["sources", "paybill", "reference_prefix"],
            json!("#"),
            "sources.paybill.reference_prefix must hold a letter",
        ),
        (&["sources", "by-hand"], json!({ "provider": "generic" }), "sources.by-hand is built in"),
        (&["checkout"], json!({ "name": "Awa" }), "checkout.sources is missing"),
        (&["checkout"], json!({ "sources": ["wave"] }), "checkout.name is missing"),
        (&["checkout"], json!({ "name": " ", "sources": ["wave"] }), "checkout.name must be 1 to 80"),
        (&["checkout"], json!({ "name": "Awa", "sources": [] }), "checkout.sources is empty"),
        (&["checkout"], json!({ "name": "Awa", "sources": "wave" }), "checkout.sources: must be a list"),
        (
            &["checkout"],
            json!({ "name": "Awa", "sources": ["mtn"] }),
            "no source is named mtn; the sources are",
        ),
        (&["checkout"], json!({ "name": "Awa", "sources": ["wave", "wave"] }), "has wave twice"),
        (
            &["checkout"],
            json!({ "name": "Awa", "sources": ["generic"] }),
            "cannot start a payment at generic",
        ),
        (
            &["checkout", "language"],
            json!("French"),
            "checkout.language: \"French\" is not known; use en or fr",
        ),
        (&["retention_days"], json!(29), "retention_days must be from 30"),
        (&["destination", "url"], json!("http://shop.example"), "destination.url must be https in live mode"),
        (
            &["destination", "url"],
            json!("http://127.0.0.1.example.com"),
            "destination.url must be https in live mode",
        ),
        (
            &["destination", "url"],
            json!("https://a:b@shop.example"),
            "destination.url must not hold a user name",
        ),
        (&["destination", "timeout"], json!(5), "destination.timeout: there is no such setting; use url"),
        (&["destination", "timeout_seconds"], json!(0), "destination.timeout_seconds must be"),
        (&["sources", "My-Shop"], json!({ "provider": "wave" }), "a source name is 1 to 40 of a-z and 0-9"),
        (&["sources", "wave", "provider"], json!("waves"), "sources.wave.provider: \"waves\" is not known"),
        (
            &["sources", "wave", "environment"],
            json!("x"),
            "sources.wave.environment is a setting of the mtn-momo",
        ),
        (&["sources", "wave", "start_at"], json!("01/10/2026"), "sources.wave.start_at: not a UTC date"),
        (
            &["sources", "momo", "environment"],
            json!("sandbox"),
            "sources.momo.environment must name MTN's live country",
        ),
        (&["sources", "hubtel", "account"], json!(null), "sources.hubtel.account is missing"),
        (
            &["sources", "wave", "country"],
            json!("Senegal"),
            "sources.wave.country: write a country's two letters",
        ),
        (&["sources", "daraja", "shortcode"], json!(" "), "sources.daraja.shortcode is missing"),
        (&["sources", "daraja", "shortcode"], json!("600 100"), "sources.daraja.shortcode is made of digits"),
        (
            &["sources", "daraja", "shortcode"],
            json!(600200),
            "sources.paybill.shortcode is also that of daraja",
        ),
        (
            &["sources", "daraja", "payments"],
            json!("both"),
            "sources.daraja.payments: \"both\" is not known; use stk or c2b",
        ),
        (&["sources", "airtel", "country"], json!(null), "sources.airtel.country is missing"),
        (&["sources", "airtel", "currency"], json!(null), "sources.airtel.currency is missing"),
        (
            &["sources", "orange", "environment"],
            json!(null),
            "sources.orange.environment must name Orange's live",
        ),
        (
            &["sources", "flutterwave4", "token_url"],
            json!("http://idp.example/token"),
            "sources.flutterwave4.token_url must be https in live mode",
        ),
    ] {
        let error = error_after(|file, _| *path.iter().fold(file, |parent, step| &mut parent[step]) = value);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_missing_empty_or_unusable_secret_is_named_and_never_shown() {
    for (name, value, expected) in [
        ("SIKA_RABBIT_WEBHOOK_SECRET", "", "is missing or empty"),
        ("SIKA_WAVE_WEBHOOK_SECRET", " , \n", "is missing or empty"),
        ("SIKA_GENERIC_WEBHOOK_SECRET", "whsec_", "must be whsec_ followed by a key"),
        ("SIKA_DESTINATION_SECRET", "hunter2 !", "must be whsec_ followed by a key"),
        ("SIKA_MOMO_SUBSCRIPTION_KEY", "", "is missing or empty"),
        ("SIKA_FLUTTERWAVE_API_KEY", "", "is missing or empty"),
        ("SIKA_DARAJA_PASSKEY", "", "is missing or empty"),
        ("SIKA_PAYSTACK_API_KEY", "sk_test_hunter2", "is not a live key"),
        ("SIKA_RABBIT_API_KEY", "Bearer hunter2", "holds a space"),
        ("SIKA_RABBIT_APIKEY", "hunter2", "is not known"),
        ("SIKA_READ_KEY", "hunter2", "did you mean SIKA_READ_KEYS"),
    ] {
        let error = error_after(|_, variables| drop(variables.0.insert(name.into(), value.into())));
        assert!(error.starts_with(name) && error.contains(expected) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn every_problem_is_named_in_one_error() {
    let empty =
        ["SIKA_MOMO_API_KEY", "SIKA_MOMO_API_USER", "SIKA_WAVE_WEBHOOK_SECRET", "SIKA_DESTINATION_SECRET"];
    let error = error_after(|file, variables| {
        file["retention_days"] = json!(1);
        file["sources"]["airtel"]["country"] = json!(null);
        variables.0.extend(empty.map(|name| (name.to_owned(), String::new())));
    });
    let named: Vec<&str> = error.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(named, [&["retention_days", "sources.airtel.country"][..], &empty].concat());
}

#[test]
fn a_token_that_its_provider_would_refuse_in_a_url_is_refused_and_never_shown() {
    let long = "hunter2".repeat(15);
    for (source, token, expected) in
        [("paybill", "hunter2CMD", "holds \"cmd\""), ("orange", &long, "leaves 0 for")]
    {
        let name = format!("SIKA_{}_WEBHOOK_SECRET", source.to_uppercase());
        let error = error_after(|_, variables| drop(variables.0.insert(name, token.into())));
        assert!(error.starts_with(&format!("sources.{source}: ")) && error.contains(expected), "{error}");
        assert!(!error.contains("hunter2"));
    }
}

#[test]
fn an_m_pesa_source_keeps_its_kind_of_payments() {
    let now = "2026-01-01".parse().unwrap();
    let first = sika_simulation::settings(|_, _| ()).with_history(KnownSources::default(), now).unwrap();
    let stored = Saved::parse(&first.to_parameter(Role::Ingest).unwrap()).unwrap().history.unwrap();
    let changed = sika_simulation::settings(|file, _| file["sources"]["daraja"]["payments"] = "c2b".into());
    assert_eq!(
        changed.with_history(stored, now).unwrap_err().0,
        "sources.daraja.payments is c2b, but this ledger holds stk payments under that name"
    );
}

#[test]
fn each_function_is_given_only_its_own_secrets() {
    let settings = sika_simulation::settings(|file, secrets| {
        file["sources"]
            .as_object_mut()
            .unwrap()
            .retain(|name, _| ["rabbit", "paystack"].contains(&name.as_str()));
        secrets.retain(|name, _| {
            !name.contains("PAYSTACK_WEBHOOK") && !name.contains("USER") && !name.contains("SUBSCRIPTION")
        });
    });
    let names = Role::IN_EVERY_STACK.map(|role| {
        let narrowed = Saved::parse(&settings.to_parameter(role).unwrap()).unwrap();
        let narrowed = Settings::from_saved(narrowed, role).unwrap();
        assert_eq!(narrowed.config, settings.config);
        let stored: Value = serde_json::from_str(&settings.to_parameter(role).unwrap()).unwrap();
        stored["secrets"].as_object().unwrap().keys().map(|name| &name[5..]).collect::<Vec<_>>().join(" ")
    });
    let expected = [
        "PAYSTACK_WEBHOOK_SECRET RABBIT_WEBHOOK_SECRET",
        "PAYSTACK_API_KEY RABBIT_API_KEY",
        "DESTINATION_SECRET",
        "OPERATOR_KEYS PAYSTACK_API_KEY RABBIT_API_KEY READ_KEYS WRITE_KEYS",
    ];
    assert_eq!(names, expected);
    assert!(!format!("{settings:?}").contains("whsec_"));
}

#[test]
fn support_has_no_secret_and_still_knows_which_sources_can_be_asked_and_which_secrets_have_changed() {
    let whole = sika_simulation::settings(|_, secrets| drop(secrets.remove("SIKA_WAVE_API_KEY")));
    let saved = Saved::parse(&whole.to_parameter(Role::Support).unwrap()).unwrap();
    assert_eq!(saved.secrets, Variables::default());
    let support = Settings::from_saved(saved, Role::Support).unwrap();
    assert!(support.source("stripe").unwrap().has_api() && !support.source("wave").unwrap().has_api());
    for (name, source) in &whole.sources {
        assert_eq!(support.sources[name].has_api(), source.has_api(), "{name}");
        assert_eq!(
            support.secrets_mark(name),
            Some(sika_core::logged::secrets_mark(&source.webhook_secrets))
        );
    }
}

/// Live settings with only the sources in `providers`, each a name and its provider.
fn with_sources(providers: &[(&str, &str)]) -> Settings {
    let sources: serde_json::Map<String, Value> =
        providers.iter().map(|(name, provider)| ((*name).into(), json!({ "provider": provider }))).collect();
    let file = json!({ "mode": "live", "destination": { "deliver": false }, "sources": sources });
    Settings::new(Config::from_json(file).unwrap(), &Variables::default(), Role::Dispatcher).unwrap()
}

#[test]
fn a_default_start_is_set_once_and_outlasts_its_sources_removal() {
    let [first, second, third] = ["2026-01-01", "2026-02-01", "2026-03-01"].map(|day| day.parse().unwrap());
    let [cards, wallet] = ["cards", "wallet"].map(|name| name.parse().unwrap());
    assert_eq!(with_sources(&[("cards", "stripe")]).default_start(&cards), None);

    let set_up = with_sources(&[("cards", "stripe")]).with_history(KnownSources::default(), first).unwrap();
    let removed = with_sources(&[("wallet", "wave")]).with_history(set_up.history, second).unwrap();
    assert_eq!(removed.source_names().collect::<Vec<_>>(), [&wallet, &cards]);

    let both = with_sources(&[("cards", "stripe"), ("wallet", "wave")]);
    let mut back = both.with_history(removed.history, third).unwrap();
    assert_eq!([back.default_start(&cards), back.default_start(&wallet)], [Some(first), Some(second)]);
    back.config.mode = sika_core::Mode::Test;
    assert_eq!(back.default_start(&cards), None);
}

#[test]
fn a_removed_sources_name_cannot_go_to_another_provider() {
    let now = "2026-01-01".parse().unwrap();
    let set_up = with_sources(&[("cards", "stripe")]).with_history(KnownSources::default(), now).unwrap();
    let removed = with_sources(&[("wallet", "wave")]).with_history(set_up.history, now).unwrap();
    let error = with_sources(&[("cards", "paystack")]).with_history(removed.history, now).unwrap_err().0;
    assert!(error.starts_with("sources.cards.provider is paystack, but this ledger holds stripe"), "{error}");
}

fn stored(version: &str, name: &str) -> String {
    let path = format!("{}/../fixtures/stored/{version}/{name}.json", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

#[test]
fn format_1_settings_open_whole_and_have_no_history() {
    let texts = Role::IN_EVERY_STACK.map(|role| stored("v1", &format!("ssm/{}", role.name())));
    for (role, text) in Role::IN_EVERY_STACK.into_iter().zip(&texts) {
        Settings::from_saved(Saved::parse(text).unwrap(), role).unwrap();
    }
    let (in_ssm, in_folder) =
        (Saved::merge(&texts).unwrap().unwrap(), Saved::parse(&stored("v1", "dev/settings")).unwrap());
    assert_eq!((&in_ssm.history, &in_folder.history), (&None, &None));
    assert_eq!(in_ssm.config, in_folder.config);

    let settings = Settings::from_saved(in_ssm, Role::Operator).unwrap();
    assert_eq!(settings.source("wave").unwrap().config.start_at, "2026-11-01".parse().ok());
    assert_eq!(["paystack", "nokey"].map(|name| settings.source(name).unwrap().has_api()), [true, false]);
    assert_eq!((settings.sources.len(), settings.write_keys.len()), (5, 1));
}

#[test]
fn settings_of_a_later_format_or_of_none_are_refused_and_never_quoted() {
    for (text, expected) in [
        (r#"{"format":3,"other":"hunter2"}"#, "have format 3, but this Sika reads format 2; upgrade it"),
        (r#"{"format":"hunter2"}"#, "unreadable at format"),
        (r#"{"format":2,"secrets":"hunter2"}"#, "unreadable at secrets"),
        (r#"{"secrets":"hunter2""#, "unreadable at column 20"),
    ] {
        let error = Saved::parse(text).unwrap_err().0;
        assert!(error.ends_with(expected) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_deploy_that_was_cut_short_forgets_no_start() {
    let [first, second] = ["2026-01-01", "2026-02-01"].map(|day| day.parse().unwrap());
    let earlier = with_sources(&[("cards", "stripe")]).with_history(KnownSources::default(), first).unwrap();
    let later = with_sources(&[("wallet", "wave")]).with_history(earlier.history.clone(), second).unwrap();
    let [earlier_text, later_text] = [&earlier, &later].map(|s| s.to_parameter(Role::Dispatcher).unwrap());
    let merged = Saved::merge(&[earlier_text, later_text]).unwrap().unwrap();
    assert_eq!((merged.config, merged.history), (earlier.config, Some(later.history)));
}

#[test]
fn format_2_settings_open_whole_with_their_history() {
    let texts = Role::IN_EVERY_STACK.map(|role| stored("v2", &format!("ssm/{}", role.name())));
    let in_ssm = Saved::merge(&texts).unwrap().unwrap();
    let in_folder = Saved::parse(&stored("v2", "dev/settings")).unwrap();
    assert_eq!((&in_ssm.config, &in_ssm.history), (&in_folder.config, &in_folder.history));

    let settings = Settings::from_saved(in_ssm, Role::Operator).unwrap();
    // Those who start payments gain a token for each callback URL, and nothing else changes.
    let written =
        Role::IN_EVERY_STACK.map(|role| Saved::parse(&settings.to_parameter(role).unwrap()).unwrap());
    assert_eq!(written.each_ref().map(|saved| saved.callback_tokens.0.len()), [0, 2, 0, 2]);
    assert_eq!(
        written.map(|saved| Saved { callback_tokens: Variables::default(), ..saved }.encode() + "\n"),
        texts
    );
    assert!(settings.source("retired").unwrap_err().0.contains("was removed"));
    assert!(settings.default_start(settings.source_name("retired").unwrap()).is_some());
}
