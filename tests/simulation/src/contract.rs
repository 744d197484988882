//! What every store must do. The simulated table and the DynamoDB adapter are both held to it.

use futures::future::join_all;
use sika_core::{
    Key, Mode, Timestamp,
    contact::Mark,
    ledger::{
        self, Change, Context, Index, Input, LookupAccess, Partition, PaymentRecord, Pointer, Policy,
        SourcePolicy, TextHash, Via,
        order::{OrderContext, OrderInput, OrderRecord, Terms},
    },
    logged::{self, LogKey, Logged, Place},
    money::{Currency, Money},
    observation::{Observation, Outcome},
    order::OrderStatus,
    payment::Status,
    time::{DAY, SECOND, Window},
};
use sika_engine::ports::{Entry, Log, PortError, Put, Range, Records, SCAN_PARTS, Slot, Stored, Table};

const START: i64 = 1_791_190_800;

/// An approved payment that was first recorded `second`s after the start.
fn payment(source: &str, id: &str, second: i64, version: u64) -> Stored<PaymentRecord> {
    let (settings, now) = (crate::settings(|_, _| ()), Timestamp::from_seconds(START + second));
    let source = settings.source(source).expect("a source of the simulation");
    let key = source.key(id.parse().expect("a valid id"));
    let seen = Observation {
        outcome: Some(Outcome::Approved),
        amount: Some(Money { minor: 4250, currency: Currency::GHS }),
        reference: Some(format!("order {second} ✓")),
        ..Default::default()
    };
    let source = SourcePolicy {
        provider: "generic".parse().expect("a valid name"),
        country: None,
        start_at: None,
        default_start: None,
        lookups: LookupAccess::Never,
        rechecks: &[],
        rechecks_after_failure: &[],
        first_poll_after: Default::default(),
        few_polls: None,
        is_list_read_again: false,
        registration_needs: Default::default(),
        moves_whole_units: false,
        reports_refunds: true,
        matching: sika_core::matching::Matching::USUAL,
        key_variable: String::new(),
    };
    let policy = Policy { mode: Mode::Live, deliver: true, retention: DAY * 400, source: Some(source) };
    let context = Context { key: &key, policy: &policy, now, jitter: 0, actor: None };
    match ledger::apply(
        None,
        &Input::Report { facts: seen.into(), claim: None, via: Via::Webhook(now) },
        &context,
    ) {
        Ok(Change::Write(record)) => Stored { value: *record, version },
        other => panic!("a first webhook gave {other:?}"),
    }
}

/// Panics unless `store`, which must be empty, behaves as the engine expects.
pub async fn check(
    store: &dyn Table,
    orders: &dyn Records<OrderRecord>,
    log: &dyn Log,
) -> Result<(), PortError> {
    conditions(store).await?;
    slots(store).await?;
    indexes(store).await?;
    orders_beside_payments(store, orders).await?;
    pointers(store).await?;
    entries_and_marks(log).await?;
    whole_table(store).await
}

async fn pointers(store: &dyn Table) -> Result<(), PortError> {
    let hash = TextHash::of("Ama@example.com");
    // Two share each second, so that a page can end in the middle of a tie.
    let all: Vec<_> =
        (0..6).map(|number| payment("generic", &format!("a/{number} ✓"), number / 2, 1).value).collect();
    for record in all.iter().chain(&all) {
        let (key, created_at) = (record.key.clone(), record.created_at);
        store.put_pointer(&Pointer { hash: hash.clone(), key, created_at, expires_at: None }).await?;
    }
    let window = Window { from: all[0].created_at, to: all[4].created_at };
    let mut entries = store.query_pointers(&hash, window, None, 3).await?;
    entries.extend(store.query_pointers(&hash, window, entries.last(), 3).await?);
    assert!(entries.iter().map(|entry| &entry.key).eq(all[..4].iter().rev().map(|record| &record.key)));
    store.delete_pointers(&hash).await?;
    assert_eq!(store.query_pointers(&hash, Window::ALWAYS, None, 9).await?, []);
    Ok(())
}

async fn entries_and_marks(log: &dyn Log) -> Result<(), PortError> {
    let key = payment("generic", "a/1 #", 0, 0).value.key;
    let entry = |second: i64, outcome| {
        let received_at = Timestamp::from_seconds(START + second);
        let place = Place::within(Window::between(Some(received_at), None)).start;
        let transaction_id = (outcome == logged::Outcome::Recorded).then(|| key.transaction_id.clone());
        let key = LogKey {
            place,
            source: (outcome != logged::Outcome::Refused).then(|| key.source.clone()),
            transaction_id,
        };
        let body = (outcome != logged::Outcome::Refused).then(|| "\"\0".repeat(second as usize));
        Logged {
            key,
            received_at,
            outcome,
            reason: None,
            secrets_mark: None,
            expires_at: received_at + DAY,
            body,
        }
    };
    let all = [0, 1, 2].map(|second| entry(second, logged::Outcome::Recorded));
    let refused = entry(3, logged::Outcome::Refused);
    log.put_logged(&all[..1]).await?;
    // A queue can put two copies of a message in one batch.
    log.put_logged(&[&all[..], &[refused.clone(), all[1].clone()]].concat()).await?;
    let places = all[0].key.place..all[2].key.place;
    assert_eq!(
        log.query_log(Some(&key.source), logged::Outcome::Recorded, places.clone(), 1).await?,
        [all[1].key.clone()]
    );
    assert_eq!(log.logged_for(&key, places, 9).await?, [all[1].clone(), all[0].clone()]);
    let keys = log.query_log(None, logged::Outcome::Refused, Place::within(Window::ALWAYS), 9).await?;
    assert_eq!(log.get_logged(&keys).await?, [refused]);

    let (marks, expires_at) =
        ([Mark("kept".into()), Mark("other".into())], Timestamp::from_seconds(4_000_000_000));
    log.put_marks(&marks[..1], expires_at).await?;
    assert_eq!(log.get_marks(&marks).await?, [(marks[0].clone(), expires_at)]);
    assert_eq!(log.get_marks(&[]).await?, []);
    Ok(())
}

async fn whole_table(store: &dyn Table) -> Result<(), PortError> {
    let mut counts = (0, 0, 0);
    for part in 0..SCAN_PARTS {
        let mut page = store.scan(part, None).await?;
        loop {
            counts =
                (counts.0 + page.payments.len(), counts.1 + page.orders.len(), counts.2 + page.logged.len());
            let Some(next) = page.next else { break };
            page = store.scan(part, Some(next)).await?;
        }
    }
    assert_eq!(counts, (120, 3, 4), "each payment, order and entry once, and nothing else");
    Ok(())
}

/// An order that was registered `second`s after the start.
fn order(reference: &str, second: i64, version: u64) -> Stored<OrderRecord> {
    let (reference, now) =
        (&reference.parse().expect("a valid reference"), Timestamp::from_seconds(START + second));
    let terms = Terms::owing(Money { minor: 4250, currency: Currency::GHS });
    let context = OrderContext {
        links: None,
        reference,
        mode: Mode::Live,
        retention: DAY * 400,
        has_typed_references: false,
        now,
        jitter: 0,
        actor: None,
    };
    let value = ledger::order::apply(None, &OrderInput::Register(terms), &context).ok().flatten();
    Stored { value: value.expect("a first registration is stored"), version }
}

async fn orders_beside_payments(
    store: &dyn Table,
    orders: &dyn Records<OrderRecord>,
) -> Result<(), PortError> {
    let (first, longest) = (order("order 7 ✓", 0, 1), order(&"🎁".repeat(255), 1, 2));
    let references = [longest.value.reference.clone(), first.value.reference.clone()];
    assert_eq!(orders.put(&first, None).await?, Put::Written);
    assert_eq!(orders.put(&order("order 7 ✓", 5, 3), None).await?, Put::Conflict(Some(first.clone())));
    assert_eq!(orders.put(&longest, None).await?, Put::Written);
    assert_eq!(orders.get(&references[0]).await?, Some(longest.clone()));
    assert_eq!(orders.get_many(&references).await?, [Ok(longest), Ok(first)]);

    let range = Range { newest_first: true, limit: 1, ..Range::of(Index::Created.whole(), Window::ALWAYS) };
    let mut entries = orders.query(&range).await?;
    entries.extend(orders.query(&Range { after: entries.last().cloned(), limit: 9, ..range }).await?);
    assert!(entries.iter().map(|entry| &entry.key).eq(&references), "their list holds no payment");
    assert_eq!(entries[0].status, Some(OrderStatus::Unpaid));
    let payments = Range { limit: 1000, ..Range::of(Index::Created.whole(), Window::ALWAYS) };
    assert_eq!(store.query(&payments).await?.len(), 120, "the payments' list holds no order");

    let mixed = order("Order 8", 2, 4);
    orders.put(&mixed, None).await?;
    let entries = orders.query(&Range::of(Partition::of_reference("ORDER-8"), Window::ALWAYS)).await?;
    assert!(entries.iter().map(|entry| &entry.key).eq([&mixed.value.reference]));
    assert_eq!(store.find(&"#order/order 7 ✓".parse().expect("a valid id")).await?, []);
    Ok(())
}

async fn conditions(store: &dyn Table) -> Result<(), PortError> {
    let (first, second) = (payment("generic", "a/1 #", 0, u64::MAX), payment("generic", "a/1 #", 1, 2));
    let key = &first.value.key;
    assert_eq!(store.put(&first, Some(7)).await?, Put::Conflict(None), "an update does not create");
    assert_eq!(store.put(&first, None).await?, Put::Written);
    assert_eq!(
        store.put(&second, None).await?,
        Put::Conflict(Some(first.clone())),
        "a duplicate gets the stored state"
    );
    assert_eq!(store.put(&second, Some(7)).await?, Put::Conflict(Some(first.clone())));
    assert_eq!(store.put(&second, Some(first.version)).await?, Put::Written);
    assert_eq!(store.get(key).await?, Some(second.clone()));

    let racers: Vec<_> = (10..42).map(|version| Stored { version, ..second.clone() }).collect();
    let results = join_all(racers.iter().map(|racer| store.put(racer, Some(second.version)))).await;
    let winners: Vec<_> =
        racers.iter().zip(results).filter(|(_, put)| matches!(put, Ok(Put::Written))).collect();
    assert_eq!(winners.len(), 1, "a race has one winner");

    let twin = payment("wave", "a/1 #", 0, 3);
    store.put(&twin, None).await?;
    assert_eq!(store.find(&key.transaction_id).await?, [winners[0].0.clone(), twin.clone()]);
    assert_eq!(store.delete(&twin.value.key, 4).await?, Put::Conflict(Some(twin.clone())));
    assert_eq!(store.delete(&twin.value.key, 3).await?, Put::Written);
    assert_eq!(store.delete(key, winners[0].0.version).await?, Put::Written);
    assert_eq!(store.get(key).await?, None);
    Ok(())
}

async fn slots(store: &dyn Table) -> Result<(), PortError> {
    let name = payment("wave", "x", 0, 0).value.key.source;
    let (first, second) =
        (Stored { value: "{}".to_owned(), version: 1 }, Stored { value: "[]".to_owned(), version: 2 });
    assert_eq!(store.put_slot(&name, Slot::Budget, &first, None).await?, Put::Written);
    assert_eq!(store.put_slot(&name, Slot::Budget, &second, None).await?, Put::Conflict(Some(first)));
    assert_eq!(store.put_slot(&name, Slot::Budget, &second, Some(1)).await?, Put::Written);
    assert_eq!(store.get_slot(&name, Slot::Budget).await?, Some(second));
    assert_eq!(store.get_slot(&name, Slot::Lists).await?, None);
    assert_eq!(
        store.find(&"#budget/wave".parse().expect("a valid id")).await?,
        [],
        "a slot is not a payment"
    );
    Ok(())
}

async fn indexes(store: &dyn Table) -> Result<(), PortError> {
    // Three payments share each second, so that pages end in the middle of a tie.
    let all: Vec<_> =
        (0..120).map(|number| payment("generic", &format!("p{number}"), number / 3, 1)).collect();
    for stored in &all {
        store.put(stored, None).await?;
    }
    let mut keys: Vec<Key> = all.iter().rev().map(|stored| stored.value.key.clone()).collect();
    keys.insert(5, payment("generic", "absent", 0, 0).value.key);
    // An index lists a key twice while its entry is moving.
    keys.insert(9, keys[2].clone());
    assert!(
        store.get_many(&keys).await?.iter().flatten().eq(all.iter().rev()),
        "a batch keeps its order, and has each once"
    );

    assert!(store.glance(&keys).await?.iter().flatten().eq(all.iter().rev()), "and so does a glance");

    let from = Timestamp::from_seconds(START + 10);
    for newest_first in [false, true] {
        let mut range = Range {
            newest_first,
            limit: 4,
            ..Range::of(Index::Created.whole(), Window { from, to: from + SECOND * 5 })
        };
        let mut entries: Vec<Entry> = Vec::new();
        while entries.len().is_multiple_of(4) && entries.len() < 100 {
            entries.extend(store.query(&range).await?);
            range.after = entries.last().cloned();
        }
        assert!(entries.is_sorted_by(|a, b| if newest_first { a.at >= b.at } else { a.at <= b.at }));
        assert!(entries.iter().all(|entry| entry.status == Some(Status::Approved)));
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        assert!(
            entries.iter().map(|entry| &entry.key).eq(all[30..45].iter().map(|stored| &stored.value.key)),
            "the window is half-open"
        );
    }

    let count = async |partition: Partition| {
        store.query(&Range { limit: 1000, ..Range::of(partition, Window::ALWAYS) }).await.map(|e| e.len())
    };
    assert_eq!(count(Partition::of_reference("order 7 ✓")).await?, 3);
    assert_eq!(count(Index::Attention.whole()).await?, 0, "indexes are sparse");
    assert_eq!(count(Partition::waiting()).await?, 120);
    let mut finished = all[0].clone();
    finished.value.outbox.events.clear();
    store.put(&finished, Some(1)).await?;
    assert_eq!(count(Partition::waiting()).await?, 119, "an item leaves an index when its key goes");
    Ok(())
}
