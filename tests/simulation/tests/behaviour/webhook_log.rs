use sika_core::{
    logged::{Logged, Outcome, Refusal, secrets_mark},
    message::Task,
    time::Window,
};
use sika_engine::{
    operator::webhook_log::{LogFilter, Since},
    ports::Queue,
};

use crate::support::*;

/// The whole log as `sika webhooks` reads it, `limit` at a time.
fn listed_log(world: &mut World, source: Option<&str>, limit: usize) -> Vec<Logged> {
    let (engine, source) = (world.engine(), source.map(|name| name.parse().unwrap()));
    world.run(async move {
        let filter = LogFilter {
            source,
            outcomes: Outcome::ALL.into(),
            window: engine.webhook_log().part_of(Window::ALWAYS),
        };
        let (mut entries, mut before) = (Vec::new(), None);
        loop {
            let page = engine.webhook_log().search(&filter, before, limit).await.unwrap();
            entries.extend(page.entries);
            before = page.next;
            if before.is_none() {
                return entries;
            }
        }
    })
}

#[test]
fn every_provider_s_webhook_is_logged_as_it_came_under_its_payment() {
    for row in rows() {
        let mut world = row.play(&["approved", "approved"], &str::to_owned);
        let (engine, record) = (world.engine(), world.state().record(&row.key()).unwrap().clone());
        let logged = world.run(async move { engine.webhook_log().of_payment(&record).await.unwrap() });
        assert_eq!(logged.len(), 2, "{}: a replay is logged too", row.source);
        let (sent, body) = (row.fixture("approved"), logged[0].body.clone().unwrap());
        let (start, end) = body.split_once("***").unwrap_or((&sent, &body));
        assert!(sent.starts_with(start) && sent.ends_with(end), "{}: {body}", row.source);
        assert_eq!(logged[0].outcome, Outcome::Recorded);
    }
}

#[test]
fn what_is_ignored_or_unreadable_is_logged_with_its_reason() {
    let mut world = world_of(&["stripe"]);
    let bodies = [r#"{"type":"payout.paid","livemode":true,"data":{"object":{}}}"#, r#"{"type":"#];
    bodies.iter().for_each(|body| world.send("stripe", body));
    let logged = listed_log(&mut world, None, 10);
    let lines: Vec<_> = logged.iter().map(|entry| (entry.outcome, entry.body.as_deref().unwrap())).collect();
    assert_eq!(lines, [(Outcome::Unreadable, bodies[1]), (Outcome::Ignored, bodies[0])]);
    assert!(logged[0].reason.as_ref().unwrap().contains("not JSON"));
    assert_eq!(logged[1].reason.as_deref(), Some("it is not about a payment to you"));
}

#[test]
fn no_secret_is_logged_whether_it_is_the_body_s_or_the_source_s() {
    let mut world =
        world_with(|_, secrets| drop(secrets.insert("SIKA_STRIPE_API_KEY".into(), "rk_live_hunter2".into())));
    world.send("stripe", r#"{"a":"é whsec_aG9vaw","b":"rk_live_hunter2","client_secret":"pi_1_secret_x"}"#);
    let body = listed_log(&mut world, None, 10).remove(0).body;
    assert_eq!(body.as_deref(), Some(r#"{"a":"é ***","b":"***","client_secret":"***"}"#));
}

#[test]
fn a_queue_message_that_comes_twice_is_logged_once() {
    let mut world = world_of(&["stripe"]);
    world.send("stripe", "{");
    let letter = world.state().dead_letters[0].clone();
    assert!(matches!(letter.task, Task::Webhook(_)));
    world.enqueue(Queue::Inbox, letter, SECOND);
    world.run_for(SECOND * 5);
    assert_eq!(world.state().dead_letters.len(), 2);
    assert_eq!(world.state().log.len(), 1);
}

#[test]
fn pages_give_each_entry_once_and_newest_first() {
    let mut world = world_without_keys();
    for number in 0..40 {
        let key = world.sale(if number % 8 == 0 { "wave" } else { "rabbit" }, number, "10");
        for callback in world.happen(&key, Step::Approve) {
            world.post(key.source.as_str(), &callback);
        }
        // Several outcomes share one millisecond.
        world.post("rabbit", &Callback::of(format!("{{{number}").into()));
        world.run_for(SECOND * u32::from(number % 3 == 0));
    }
    world.run_for(MINUTE);
    let all: Vec<Logged> = world.state().log.values().rev().cloned().collect();
    assert_eq!(all.len(), 80);
    for limit in [1, 7, 100] {
        assert_eq!(listed_log(&mut world, None, limit), all);
        assert_eq!(listed_log(&mut world, Some("wave"), limit).len(), 5);
    }
}

#[test]
fn the_log_reaches_as_far_back_as_the_settings_say() {
    let mut world = still_world("stripe");
    world.send("stripe", "{");
    let entry = listed_log(&mut world, None, 10).remove(0);
    assert_eq!(entry.expires_at, entry.received_at + DAY * 30);
    world.run_for(DAY * 2);
    world.deploy(|file, _| file["webhook_log_days"] = json!(1));
    assert_eq!(listed_log(&mut world, None, 10), []);

    world.deploy(|file, _| file["webhook_log_days"] = json!(0));
    world.send("stripe", "{");
    assert_eq!(world.state().log.len(), 1);
}

#[test]
fn one_source_s_traffic_hides_neither_another_s_refusal_nor_its_end() {
    let mut world = world_without_keys();
    let refuse = |world: &mut World, source: &str| {
        let mark = secrets_mark(&world.state().settings.source(source).unwrap().webhook_secrets);
        let refusal = Refusal {
            source: source.parse().ok(),
            received_at: world.now(),
            reason: "forged".into(),
            secrets_mark: Some(mark),
        };
        world.enqueue(Queue::Inbox, Task::Refusal(refusal).into(), SECOND);
        world.run_for(SECOND * 3);
    };
    refuse(&mut world, "wave");
    refuse(&mut world, "stripe");
    world.paid("wave", 100);
    for _ in 0..200 {
        refuse(&mut world, "rabbit");
        world.paid("rabbit", 100);
    }
    let engine = world.engine();
    let refused = world.run(async move { engine.webhook_log().refused_lately().await.unwrap() });
    let found: Vec<_> =
        refused.iter().map(|one| (one.latest.key.source.as_ref().unwrap().as_str(), one.since)).collect();
    assert_eq!(found, [("rabbit", Since::OneGotIn), ("stripe", Since::Nothing), ("wave", Since::OneGotIn)]);
}
