//! M-Pesa's pushes, whose id only Safaricom can say, and whose money at a `c2b` source is a row of its list.

use sika_core::{
    Timestamp,
    ledger::{Index, Storable},
};

use crate::support::*;

/// The callback of the push `id`, as anybody who has the source's token could send it to `ending`.
fn forged(id: &str, ending: Option<String>) -> Callback {
    let body = json!({ "Body": { "stkCallback": { "CheckoutRequestID": id, "ResultCode": 0 } } });
    Callback { path_id: ending, ..Callback::of(body.to_string().into()) }
}

fn unanswered(source: &str) -> (World, Value) {
    let way = Start::at(source);
    let mut world = way.world();
    world.fail_next_start(&way, Fault::LostAnswer);
    let attempt = world.started("k", &way);
    (world, attempt)
}

#[test]
fn a_callback_without_the_push_s_own_secret_names_nothing() {
    let (mut world, attempt) = unanswered("daraja");
    let cheap = world.sale("daraja", 1, "1");
    world.happen(&cheap, Step::Approve);
    let id = attempt["id"].as_str().unwrap();
    for ending in
        [None, Some(id.to_owned()), Some(format!("{id}-")), Some(format!("{id}-{}", "0".repeat(32)))]
    {
        world.post_all("daraja", &[forged(cheap.transaction_id.as_str(), ending)]);
    }
    assert_eq!(
        (world.asked(&attempt)["status"].as_str(), world.order_events("a")),
        (Some("unknown"), vec![])
    );
}

#[test]
fn a_push_s_own_url_cannot_take_a_payment_that_is_known() {
    let (mut world, attempt) = unanswered("daraja");
    let cheap = world.sale("daraja", 1, "1");
    world.tell(&cheap, Step::Approve);
    let url = world.choose(&attempt, Choice::Declines)[0].url.clone();
    world.post_all("daraja", &[Callback { url, ..forged(cheap.transaction_id.as_str(), None) }]);
    assert_has(&world.payment(&cheap), json!({ "attempt_id": null, "reference": null, "amount": null }));
    assert_eq!(world.order_events("a"), Vec::<String>::new());
}

#[test]
fn no_answer_or_entry_of_the_log_shows_a_push_s_url() {
    let (mut world, attempt) = unanswered("daraja");
    let callbacks = world.choose(&attempt, Choice::Pays);
    let url = callbacks[0].url.clone().unwrap();
    world.post_all("daraja", &callbacks);
    let secret = url.as_str().rsplit_once('-').unwrap().1;
    let shown = format!("{} {} {:?}", world.asked(&attempt), world.order("a"), world.state().log);
    assert!(secret.len() == 32 && !shown.contains(secret) && !url.as_str().contains("whsec_"));

    world.owe("b", Start::at("daraja").amounts[0].0);
    let echo = json!({ "errorCode": "400.002.02", "errorMessage": format!("Invalid CallBackURL {url}") });
    world.script("processrequest", 400, &echo.to_string());
    let (_, refused) = world.start("k2", &Start::at("daraja").body("b"));
    assert!(refused["status"] == "failed" && !refused.to_string().contains(secret), "{refused}");
}

#[test]
fn only_a_push_that_daraja_turned_away_is_known_not_to_have_started() {
    let cases = [
        ("500.003.02", "Error Occurred: Spike Arrest Violation", "failed"),
        ("500.003.03", "Quota Violation", "failed"),
        ("500.001.1001", "Unable to lock subscriber, a transaction is already in process", "failed"),
        ("500.003.02", "System is busy. Please try again in few minutes.", "unknown"),
        ("500.003.1001", "Internal Server Error", "unknown"),
    ];
    for_each(cases, |(code, message, status)| {
        let way = Start::at("daraja");
        let mut world = way.world();
        world.script(
            "processrequest",
            500,
            &json!({ "errorCode": code, "errorMessage": message }).to_string(),
        );
        assert_eq!(world.started("k", &way)["status"], status);
    });
}

#[test]
fn a_started_push_has_its_payer_although_its_callback_is_lost() {
    let way = Start::at("daraja");
    let mut world = way.world();
    let attempt = world.started("k", &way);
    world.choose(&attempt, Choice::Pays);
    world.run_for(SECOND * 10);
    assert_eq!(
        world.payment(&key("daraja", attempt["transaction_id"].as_str().unwrap()))["payer"]["phone"],
        "+254712345678"
    );
}

#[test]
fn a_row_joins_by_its_account_number_although_the_answer_and_the_callback_are_lost() {
    let (mut world, attempt) = unanswered("paybill");
    world.choose(&attempt, Choice::Pays);
    world.run_for(MINUTE * 20);
    assert_eq!((world.order_events("a"), world.order_concerns("a")), (vec!["paid 45000".into()], vec![]));
}

#[test]
fn the_questions_of_one_minute_do_not_move_a_push_in_the_index_and_the_tick_still_finds_it() {
    let way = Start::at("paybill");
    let mut world = way.world();
    let attempt = world.started("k", &way);
    let due_and_indexed = |world: &World| {
        let record = world.state().attempts.items.values().next().unwrap().value.clone();
        (record.follow_up_due().unwrap(), record.position(Index::LookupDue).unwrap().1)
    };
    let (first_due, first_indexed) = due_and_indexed(&world);
    world.run_for(SECOND * 30);
    let (due, indexed) = due_and_indexed(&world);
    assert!(first_due < due && due <= indexed && indexed == first_indexed);

    world.state().faults.lost_hint = 10_000;
    world.run_for(SECOND * 15);
    world.state().faults.lost_hint = 0;
    world.choose(&attempt, Choice::Declines);
    world.run_for(MINUTE * 2);
    assert_eq!(world.state().attempts.items.values().next().unwrap().value.step(Timestamp::MIN), None);
}

fn at_till() -> (World, Value) {
    let way = Start::at("paybill");
    let mut world = world_with(|file, _| file["sources"]["paybill"]["till"] = 5_550_001.into());
    world.owe("a", way.amounts[0].0);
    let attempt = world.started("k", &way);
    (world, attempt)
}

#[test]
fn at_a_till_a_row_joins_by_the_callback_s_receipt() {
    let (mut world, attempt) = at_till();
    world.answer_with(&attempt, Choice::Pays);
    world.run_for(SECOND * 10);
    let paid = world.listed(&attempt);
    assert_eq!((paid["status"].as_str(), world.order_events("a")), (Some("paid"), vec!["paid 45000".into()]));
    assert!(world.concerns(&key("paybill", paid["transaction_id"].as_str().unwrap())).is_empty());
}

#[test]
fn a_receipt_joins_only_if_the_query_and_the_amount_agree() {
    for_each([(Choice::Pays, "449"), (Choice::Declines, "450")], |(choice, amount)| {
        let (mut world, attempt) = at_till();
        let other = world.sale("paybill", 1, amount);
        world.tell(&other, Step::Approve);
        let url = world.choose(&attempt, choice).into_iter().find_map(|callback| callback.url);
        let push = json!({ "CheckoutRequestID": world.starts_at("paybill")[0].id, "ResultCode": 0,
            "CallbackMetadata": { "Item": [{ "Name": "MpesaReceiptNumber", "Value": other.transaction_id }] } });
        world.post_all(
            "paybill",
            &[Callback {
                url,
                ..Callback::of(json!({ "Body": { "stkCallback": push } }).to_string().into())
            }],
        );
        world.run_for(MINUTE * 2);
        assert_eq!((world.payment(&other)["attempt_id"].is_null(), world.order_events("a")), (true, vec![]));
    });
}

#[test]
fn a_paid_push_with_no_row_holds_its_order_and_after_ten_minutes_is_a_concern() {
    let (mut world, attempt) = at_till();
    world.choose(&attempt, Choice::Pays);
    world.run_for(MINUTE * 9);
    let body = Start::at("paybill").body("a");
    assert_eq!(
        (world.order_concerns("a"), world.start("k2", &body).1["error"].as_str()),
        (vec![], Some("attempt_open"))
    );
    world.run_for(MINUTE * 2);
    assert_eq!(
        (world.order_concerns("a"), world.start("k2", &body).0),
        (vec!["attempt_in_doubt".into()], 409)
    );
    world.act_on_order("a", "dismiss", json!({}));
    assert_eq!(world.start("k2", &body).0, 201);
}

#[test]
fn a_push_that_may_have_been_paid_is_never_shown_as_expired() {
    let (mut world, attempt) = at_till();
    world.script("stkpushquery", 500, "{}");
    world.run_for(MINUTE * 20);
    assert_eq!(world.listed(&attempt)["status"], "unknown");
    assert_eq!(world.order_concerns("a"), ["attempt_in_doubt"]);

    let (mut world, attempt) = at_till();
    world.choose(&attempt, Choice::Pays);
    world.run_for(MINUTE);
    world.act_on_order("a", "cancel", json!({}));
    world.run_for(MINUTE * 20);
    assert_eq!(world.listed(&attempt)["status"], "waiting");
}

#[test]
fn a_callback_that_comes_after_days_is_still_asked_about() {
    let (mut world, attempt) = unanswered("paybill");
    let callbacks = world.choose(&attempt, Choice::Declines);
    world.run_for(DAY * 4);
    world.script("stkpushquery", 200, r#"{"ResponseCode":"0","ResultCode":"1032","ResultDesc":"Cancelled"}"#);
    world.post_all("paybill", &callbacks);
    world.run_for(MINUTE);
    assert_eq!(
        (world.listed(&attempt)["status"].as_str(), world.order_concerns("a")),
        (Some("failed"), vec![])
    );
}

#[test]
fn the_concern_ends_when_the_row_comes() {
    let way = Start::at("paybill");
    let mut world = way.world();
    let attempt = world.started("k", &way);
    world.script("pulltransactions", 503, "{}");
    world.answer_with(&attempt, Choice::Pays);
    world.run_for(MINUTE * 11);
    assert_eq!(
        (world.order_concerns("a"), world.listed(&attempt)["status"].as_str()),
        (vec!["attempt_in_doubt".into()], Some("waiting"))
    );
    world.stop_scripts();
    world.run_for(MINUTE * 10);
    assert_eq!((world.order_concerns("a"), world.order_events("a")), (vec![], vec!["paid 45000".into()]));
}
