//! The `[destination]` table and its secrets.

use serde_json::{Value, json};
use sika_settings::{Config, Role, Saved, Settings, Variables};

const QUEUE: &str = "arn:aws:sqs:eu-west-1:123456789012:payments";
const BUS: &str = "arn:aws:events:eu-west-1:123456789012:event-bus/default";
const SECRET: (&str, &str) = ("SIKA_DESTINATION_SECRET", "whsec_c2hvcA==");

fn read(destination: Value, secrets: &[(&str, &str)]) -> Result<Settings, String> {
    let file =
        json!({ "mode": "live", "destination": destination, "sources": { "g": { "provider": "generic" } } });
    let secrets = Variables(secrets.iter().map(|&(name, value)| (name.into(), value.into())).collect());
    let config = Config::from_json(file).map_err(|error| error.0)?;
    Settings::new(config, &secrets, Role::Dispatcher).map_err(|error| error.0)
}

#[test]
fn a_queue_or_a_bus_needs_no_secret_and_is_stored_with_none() {
    for (setting, arn, noun) in [("sqs_queue", QUEUE, "queue"), ("event_bus", BUS, "bus")] {
        for secrets in [&[][..], &[SECRET, ("SIKA_DESTINATION_AUTH", "a:b")]] {
            let stored = read(json!({ setting: arn }), secrets).and_then(|settings| {
                settings
                    .to_parameter(Role::Dispatcher)
                    .and_then(|text| Saved::parse(&text))
                    .map_err(|error| error.0)
            });
            let settings = Settings::from_saved(stored.unwrap(), Role::Dispatcher).unwrap();
            assert_eq!(settings.destination().unwrap().to_string(), format!("the {noun} {arn}"));
            assert_eq!(settings.variables().0.len(), 0);
        }
        let paused = read(json!({ setting: arn, "deliver": false }), &[]).unwrap();
        assert_eq!(
            (paused.destination(), paused.destination_arn().unwrap().to_string()),
            (None, arn.to_owned())
        );
    }
}

#[test]
fn a_wrong_destination_is_named() {
    let queue = |text: &str| json!({ "sqs_queue": text });
    for (destination, expected) in [
        (json!({}), "destination.url is missing; or set destination.sqs_queue or destination.event_bus"),
        (
            json!({ "url": "https://shop.example", "sqs_queue": QUEUE }),
            "destination has url and sqs_queue; keep only one",
        ),
        (
            json!({ "sqs_queue": QUEUE, "event_bus": BUS, "deliver": false }),
            "destination has sqs_queue and event_bus",
        ),
        (
            queue("https://sqs.eu-west-1.amazonaws.com/123456789012/payments"),
            "destination.sqs_queue: must be an ARN",
        ),
        (
            queue("arn:aws:sqs::123456789012:payments"),
            "destination.sqs_queue: must be an ARN that names a service and a region",
        ),
        (
            queue("arn:aws:sqs:eu-west-1:1234:payments"),
            "destination.sqs_queue: must be an ARN with the 12 digits",
        ),
        (queue("arn:aws:sqs:eu-west-1:123456789012:*"), "destination.sqs_queue must be a queue's ARN"),
        (queue(BUS), "destination.sqs_queue must be a queue's ARN"),
        (json!({ "event_bus": "default" }), "destination.event_bus: must be an ARN"),
        (
            json!({ "event_bus": BUS.replace("event-bus", "rule") }),
            "destination.event_bus must be a bus's ARN",
        ),
    ] {
        let error = read(destination, &[SECRET]).unwrap_err();
        assert!(error.starts_with(expected) && error.lines().count() == 1, "{error}");
    }
}

#[test]
fn a_stack_cannot_send_events_to_its_own_queues() {
    let fits = |name: &str| {
        read(json!({ "sqs_queue": QUEUE.replace("payments", name) }), &[])
            .unwrap()
            .check_stack("sika")
            .is_ok()
    };
    assert_eq!(["sika-inbox", "sika-outbox", "sika-inbox-dead", "sika-outbox-dead"].map(fits), [false; 4]);
    assert_eq!(["sika-events", "shop-inbox", "sika-inbox.fifo"].map(fits), [true; 3]);
}

#[test]
fn a_login_is_user_and_password_and_is_never_shown() {
    let with =
        |login| read(json!({ "url": "https://shop.example" }), &[SECRET, ("SIKA_DESTINATION_AUTH", login)]);
    let settings = with("shop:hunter2:é,").unwrap();
    let login = settings.destination_login.as_ref().unwrap();
    assert_eq!(login.header(), "Basic c2hvcDpodW50ZXIyOsOpLA==");
    assert_eq!(
        login.hide_in("shop sent Basic c2hvcDpodW50ZXIyOsOpLA, or hunter2:é,"),
        "shop sent Basic ***, or ***"
    );
    assert!(!format!("{settings:?}").contains("hunter2"));

    assert!(with("").unwrap().destination_login.is_none());
    for login in ["hunter2", "shop:hunter\n2", ":"] {
        assert_eq!(with(login).unwrap_err(), "SIKA_DESTINATION_AUTH must be user:password, on one line");
    }
}
