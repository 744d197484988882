//! One contract for every destination: the real adapters, each against a stand-in for the other end.
#![expect(clippy::unwrap_used, reason = "test helpers fail by panicking")]

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use aws_config::Region;
use aws_sdk_sqs::config::Credentials;
use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use serde_json::{Value, json};
use sika_core::ledger::Verdict;
use sika_engine::ports::{Outgoing, Shop, ShopAnswer};
use sika_runtime::Resources;
use sika_settings::{Config, Role, Settings, Variables};

const QUEUE: &str = "arn:aws:sqs:af-south-1:111122223333:payments";
const FIFO: &str = "arn:aws:sqs:af-south-1:111122223333:payments.fifo";
const BUS: &str = "arn:aws:events:af-south-1:111122223333:event-bus/shop";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Http,
    Queue,
    Fifo,
    Bus,
}

const ALL: [Kind; 4] = [Kind::Http, Kind::Queue, Kind::Fifo, Kind::Bus];

/// How the other end treats an event.
#[derive(Clone, Copy, Default, PartialEq)]
enum Mood {
    #[default]
    Taking,
    Refusing,
    Broken,
    /// It answers 200, and has not taken the event.
    Misleading,
    Hanging,
}

#[derive(Default)]
struct OtherEnd {
    mood: Mood,
    /// The error code with which EventBridge answers a question about the bus.
    bus_error: Option<&'static str>,
    /// The headers and the body of each call that carried an event.
    calls: Vec<(HeaderMap, String)>,
}

async fn answer(
    State(end): State<Arc<Mutex<OtherEnd>>>,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, String) {
    let error = |code: &str| json!({ "__type": code, "message": "the reason" }).to_string();
    let target = headers.get("x-amz-target").map(|target| target.to_str().unwrap().to_owned());
    let mood = {
        let mut end = end.lock().unwrap();
        if target.as_deref() == Some("AWSEvents.DescribeEventBus") {
            return end
                .bus_error
                .map_or((StatusCode::OK, "{}".into()), |code| (StatusCode::BAD_REQUEST, error(code)));
        }
        end.calls.push((headers, body.clone()));
        end.mood
    };
    let failed_entry = json!({ "FailedEntryCount": 1, "Entries": [{ "ErrorCode": "InternalFailure", "ErrorMessage": "the reason" }] });
    let body = match (mood, target.as_deref()) {
        (Mood::Hanging, _) => std::future::pending().await,
        (Mood::Refusing, _) => return (StatusCode::FORBIDDEN, error("AccessDenied")),
        (Mood::Broken, _) => return (StatusCode::INTERNAL_SERVER_ERROR, error("InternalError")),
        (_, Some(_)) if body.contains(['\u{fffe}', '\u{ffff}']) => {
            return (StatusCode::BAD_REQUEST, error("InvalidMessageContents"));
        }
        (Mood::Taking, None) => String::new(),
        (Mood::Taking, Some("AWSEvents.PutEvents")) => json!({ "Entries": [{ "EventId": "1" }] }).to_string(),
        (Mood::Taking, Some(_)) => json!({ "MessageId": "1" }).to_string(),
        (Mood::Misleading, None) => "<!doctype html><title>One moment</title>".into(),
        (Mood::Misleading, Some("AWSEvents.PutEvents")) => failed_entry.to_string(),
        (Mood::Misleading, Some(_)) => "{}".into(),
    };
    (StatusCode::OK, body)
}

struct Rig {
    kind: Kind,
    end: Arc<Mutex<OtherEnd>>,
    shop: Arc<dyn Shop>,
    settings: Settings,
}

impl Rig {
    async fn new(kind: Kind, mood: Mood) -> Self {
        let end = Arc::new(Mutex::new(OtherEnd { mood, ..OtherEnd::default() }));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(
            axum::serve(listener, Router::new().fallback(answer).with_state(end.clone())).into_future(),
        );
        Self::at(kind, &address, end).await
    }

    async fn at(kind: Kind, address: &str, end: Arc<Mutex<OtherEnd>>) -> Self {
        let mut destination = match kind {
            Kind::Http => json!({ "url": address }),
            Kind::Queue => json!({ "sqs_queue": QUEUE }),
            Kind::Fifo => json!({ "sqs_queue": FIFO }),
            Kind::Bus => json!({ "event_bus": BUS }),
        };
        destination["timeout_seconds"] = 60.into();
        let file = json!({ "mode": "test", "destination": destination, "sources": { "g": { "provider": "generic" } } });
        let secrets = Variables([("SIKA_DESTINATION_SECRET".into(), "whsec_c2hvcA==".into())].into());
        let settings = Settings::new(Config::from_json(file).unwrap(), &secrets, Role::Dispatcher).unwrap();

        let credentials = Credentials::new("key", "secret", None, None, "test");
        let sdk = sika_aws::sdk::for_endpoint(address, Region::new("eu-west-1"), credentials);
        let [stack, table, inbox, outbox, inbox_dead] = Default::default();
        let ports = Resources { stack, table, inbox, outbox, inbox_dead, url: String::new() }.ports(&sdk);
        Self { kind, end, shop: sika_runtime::with_every_destination(ports, &sdk).shop, settings }
    }

    async fn offer(&self, event: Outgoing) -> ShopAnswer {
        self.shop.offer(self.settings.destination().unwrap(), event, &self.settings).await
    }

    /// The input of each call to AWS.
    fn inputs(&self) -> Vec<Value> {
        self.end.lock().unwrap().calls.iter().map(|(_, body)| serde_json::from_str(body).unwrap()).collect()
    }

    /// Each event as a consumer would read it.
    fn events(&self) -> Vec<Value> {
        let inside = |text: &Value| serde_json::from_str(text.as_str().unwrap()).unwrap();
        let read = |input: Value| match self.kind {
            Kind::Http => input,
            Kind::Queue | Kind::Fifo => inside(&input["MessageBody"]),
            Kind::Bus => inside(&input["Entries"][0]["Detail"]),
        };
        self.inputs().into_iter().map(read).collect()
    }
}

fn event(id: &str, subject: &str, note: &str) -> Outgoing {
    let body = json!({ "id": id, "type": "order.paid", "data": { "note": note } }).to_string();
    Outgoing { id: id.into(), kind: "order.paid".into(), subject: subject.into(), body }
}

fn any_event() -> Outgoing {
    event("evt_1", "order 1", "")
}

#[tokio::test]
async fn an_accepted_event_has_arrived_once_and_whole() {
    let largest = "é".repeat(64 * 1024);
    for kind in ALL {
        for note in ["plain", "\u{fffe} \\\u{ffff} \u{0} \"Ɛfua\" 🙂", &largest] {
            let rig = Rig::new(kind, Mood::Taking).await;
            let answer = rig.offer(event("evt_1", "order 1", note)).await;
            assert!(answer.verdict.is_acceptance(), "{kind:?}: {answer}");
            assert_eq!(
                rig.events(),
                [json!({ "id": "evt_1", "type": "order.paid", "data": { "note": note } })]
            );
        }
    }
}

#[tokio::test]
async fn a_refusal_is_a_failure_that_gives_its_reason_and_the_next_attempt_can_work() {
    for kind in ALL {
        for mood in [Mood::Refusing, Mood::Broken] {
            let rig = Rig::new(kind, mood).await;
            let answer = rig.offer(any_event()).await;
            assert!(
                !answer.verdict.is_acceptance() && answer.words.contains("the reason"),
                "{kind:?}: {answer}"
            );
            assert!(!answer.verdict.to_string().contains("the reason"), "the verdict is logged");
            rig.end.lock().unwrap().mood = Mood::Taking;
            assert!(rig.offer(any_event()).await.verdict.is_acceptance(), "{kind:?}");
        }
    }
}

#[tokio::test]
async fn a_200_that_does_not_mean_the_event_was_taken_is_a_failure() {
    let refused = |code: &str| Verdict::RefusedByAws(code.into());
    let verdicts =
        [Verdict::WebPage(200), refused("NoMessageId"), refused("NoMessageId"), refused("InternalFailure")];
    for (kind, verdict) in ALL.into_iter().zip(verdicts) {
        assert_eq!(Rig::new(kind, Mood::Misleading).await.offer(any_event()).await.verdict, verdict);
    }
}

#[tokio::test]
async fn silence_ends_at_the_time_out_that_the_lease_allows_for() {
    let outcomes = ALL.map(|kind| async move {
        let mut rig = Rig::new(kind, Mood::Hanging).await;
        rig.settings.config.destination.timeout_seconds = 1;
        let began = Instant::now();
        let verdict = rig.offer(any_event()).await.verdict;
        assert_eq!(verdict, Verdict::TimedOut(1), "{kind:?}");
        assert!(began.elapsed() < Duration::from_secs(9), "{kind:?} waited for the SDK's own time-out");
    });
    futures::future::join_all(outcomes).await;
}

#[tokio::test]
async fn an_address_where_nothing_listens_is_a_failure() {
    for kind in ALL {
        let answer = Rig::at(kind, "http://127.0.0.1:9", Arc::default()).await.offer(any_event()).await;
        assert!(matches!(&answer.verdict, Verdict::Unreachable(why) if why.contains("refused")), "{answer}");
    }
}

#[tokio::test]
async fn a_queue_or_a_bus_is_called_in_its_own_region_and_account() {
    let queue = |name: &str| json!(format!("https://sqs.af-south-1.amazonaws.com/111122223333/{name}"));
    for (kind, field, expected) in [
        (Kind::Queue, "/QueueUrl", queue("payments")),
        (Kind::Fifo, "/QueueUrl", queue("payments.fifo")),
        (Kind::Bus, "/Entries/0/EventBusName", json!(BUS)),
        (Kind::Bus, "/Entries/0/Source", json!("sika")),
        (Kind::Bus, "/Entries/0/DetailType", json!("order.paid")),
    ] {
        let rig = Rig::new(kind, Mood::Taking).await;
        rig.offer(any_event()).await;
        assert_eq!(rig.inputs()[0].pointer(field), Some(&expected));
        assert!(
            rig.end.lock().unwrap().calls[0].0["authorization"].to_str().unwrap().contains("/af-south-1/")
        );
    }
}

#[tokio::test]
async fn only_a_fifo_queue_gets_a_group_for_each_subject_and_the_id_against_duplicates() {
    let long = format!("order {}", "é ".repeat(300));
    let (fifo, standard) =
        (Rig::new(Kind::Fifo, Mood::Taking).await, Rig::new(Kind::Queue, Mood::Taking).await);
    for (id, subject) in [("evt_1", &long), ("evt_2", &long), ("evt_3", &format!("{long}2"))] {
        fifo.offer(event(id, subject, "")).await;
    }
    let inputs = fifo.inputs();
    let all = |field: &str| inputs.iter().map(|input| input[field].as_str().unwrap()).collect::<Vec<_>>();
    assert_eq!(all("MessageDeduplicationId"), ["evt_1", "evt_2", "evt_3"]);
    let groups = all("MessageGroupId");
    assert!(groups[0] == groups[1] && groups[1] != groups[2]);
    assert!(groups[0].len() <= 128 && groups[0].bytes().all(|byte| byte.is_ascii_graphic()));

    standard.offer(any_event()).await;
    assert_eq!(
        standard.inputs()[0].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["MessageBody", "QueueUrl"]
    );
}

#[tokio::test]
async fn a_bus_that_does_not_exist_is_a_failure_although_eventbridge_would_report_success() {
    for (code, verdict, events) in [
        ("ResourceNotFoundException", Verdict::RefusedByAws("ResourceNotFoundException".into()), 0),
        // Another account's bus may allow nothing but events.
        ("AccessDeniedException", Verdict::TakenByAws, 1),
    ] {
        let rig = Rig::new(Kind::Bus, Mood::Taking).await;
        rig.end.lock().unwrap().bus_error = Some(code);
        assert_eq!((rig.offer(any_event()).await.verdict, rig.events().len()), (verdict, events));
    }
}
