//! Batch reads and writes, against a table that does only a part of each.
#![expect(clippy::unwrap_used, reason = "test helpers fail by panicking")]

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use aws_config::Region;
use aws_sdk_sqs::config::Credentials;
use axum::{Router, routing::post};
use serde_json::{Value, json};
use sika_core::{
    Key, Timestamp,
    ledger::PaymentRecord,
    logged::{Logged, Refusal},
    time::DAY,
};
use sika_engine::ports::{Log, PortError, Records};
use sika_runtime::DynamoStore;

/// The answer of a table that deals with only the first `share` of a batch.
fn answer(request: &str, share: usize) -> String {
    let request: Value = serde_json::from_str(request).unwrap();
    let rest = |all: &Value| all.as_array().unwrap().iter().skip(share).cloned().collect::<Value>();
    let batch = &request["RequestItems"]["payments"];
    match batch.get("Keys") {
        Some(keys) => json!({ "UnprocessedKeys": { "payments": { "Keys": rest(keys) } } }),
        None => json!({ "UnprocessedItems": { "payments": rest(batch) } }),
    }
    .to_string()
}

/// Reads 30 items and writes 30. Gives how each ended, and the number of calls in all.
async fn read_and_write(share: usize) -> ([Result<(), String>; 2], usize) {
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let table = post(move |request: String| async move {
        counted.fetch_add(1, Ordering::Relaxed);
        answer(&request, share)
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, Router::new().route("/", table)).await });
    let credentials = Credentials::new("key", "secret", None, None, "test");
    let store =
        DynamoStore::new(&sika_aws::sdk::for_endpoint(&url, Region::new("local"), credentials), "payments");

    let key = |number: i64| Key {
        source: "shop".parse().unwrap(),
        transaction_id: number.to_string().parse().unwrap(),
    };
    let entry = |number| {
        let received_at = Timestamp::from_seconds(number);
        Logged::refused(
            &Refusal { source: None, received_at, reason: "forged".into(), secrets_mark: None },
            DAY,
        )
    };
    let (keys, entries): (Vec<Key>, Vec<Logged>) =
        (1..=30).map(|number| (key(number), entry(number))).unzip();
    let (read, written) =
        tokio::join!(Records::<PaymentRecord>::get_many(&store, &keys), store.put_logged(&entries));
    let results = [read.map(drop), written].map(|result| result.map_err(|PortError(error)| error));
    (results, calls.load(Ordering::Relaxed))
}

#[tokio::test]
async fn a_batch_goes_on_while_each_answer_does_a_part_of_it() {
    assert_eq!(read_and_write(3).await, ([Ok(()), Ok(())], 20));
}

#[tokio::test]
async fn a_batch_is_given_up_after_five_answers_that_do_none_of_it() {
    let throttled = Err("DynamoDB: a batch was throttled five times".to_owned());
    assert_eq!(read_and_write(0).await, ([throttled.clone(), throttled], 10));
}
