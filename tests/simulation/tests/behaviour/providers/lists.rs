//! Reading a provider's list whole, and reading its times rightly.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicUsize, Ordering},
};

use async_trait::async_trait;
use sika_core::{
    Secret, Timestamp,
    json::Object,
    report::Reading,
    time::Window,
    wire::{Request, Response},
};
use sika_providers::{Api, CallError, Caller, List};

use crate::support::*;

/// A line to a simulated provider that takes only small answers, and changes their text.
struct Line {
    outside: Outside,
    source: &'static str,
    most_bytes: usize,
    change: fn(String) -> String,
    calls: AtomicUsize,
}

#[async_trait]
impl Caller for Line {
    fn now(&self) -> Timestamp {
        self.outside.now()
    }

    async fn send(&self, request: Request) -> Result<Response, CallError> {
        // The calls are spread out, to stay under the provider's limit.
        let at = self.now() + SECOND * self.calls.fetch_add(1, Ordering::Relaxed) as u32;
        let response = self.outside.state().account(self.source).answer(&request, at).unwrap();
        if response.body.len() > self.most_bytes {
            return Err(CallError::TooLarge(self.most_bytes));
        }
        Ok(Response { body: (self.change)(String::from_utf8(response.body).unwrap()).into(), ..response })
    }

    async fn token(&self, request: Request, _: Option<&Secret>) -> Result<Secret, CallError> {
        let response = self.send(request).await?;
        Ok(Secret::new(&Object::parse(&response.body)?.need_text("access_token")?).unwrap())
    }

    async fn hold_off(&self) -> Timestamp {
        self.now()
    }
}

impl Line {
    fn to(world: &World, source: &'static str) -> Self {
        let outside = Outside::clone(world);
        Self { outside, source, most_bytes: usize::MAX, change: |text| text, calls: 0.into() }
    }

    /// The reports on every page of `list`, back to `age` ago.
    fn read(
        &self,
        list: List,
        age: std::time::Duration,
    ) -> Result<Vec<sika_core::report::Report>, CallError> {
        let source = self.outside.state().account(self.source).source.clone();
        let (api, window) =
            (Api { account: &source, caller: self }, Window { from: self.now() - age, to: self.now() });
        let (mut reports, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let page =
                futures::executor::block_on(source.provider.list(&api, list, window, cursor.as_deref()))?;
            for row in page.rows {
                if let Reading::Report(report) = row? {
                    reports.push(*report);
                }
            }
            cursor = page.next;
            if cursor.is_none() {
                return Ok(reports);
            }
        }
    }
}

/// A world in which `source` has had 130 sales, each with a refund and a dispute where it has those.
fn busy(source: &'static str) -> World {
    let mut world = still_world(source);
    for _ in 0..130 {
        let key = world.open(source, 9000);
        world.happen(&key, Step::Approve);
        if row_of(source).format.has(Feature::Disputes) {
            world.happen(&key, Step::Refund(100));
            world.happen(&key, Step::OpenDispute(200));
        }
        world.run_for(SECOND);
    }
    world
}

#[test]
fn a_page_that_is_too_large_is_asked_for_again_in_smaller_pages_and_no_row_is_skipped() {
    let with_returns =
        pairs(["paystack", "stripe", "flutterwave4"], [List::Payments, List::Refunds, List::Disputes]);
    let cases = with_returns.into_iter().chain([("rabbit", List::Payments)]);
    for_each(pairs(cases, [1500, 6000]), |((source, list), most_bytes)| {
        let world = busy(source);
        let reports = Line { most_bytes, ..Line::to(&world, source) }.read(list, HOUR).unwrap();
        let payments: BTreeSet<String> =
            reports.iter().map(|report| format!("{:?}", report.subject)).collect();
        assert_eq!(payments.len(), 130);
    });
}

#[test]
fn a_single_row_that_is_too_large_is_an_error_that_says_so() {
    let world = busy("paystack");
    let line = Line { most_bytes: 100, ..Line::to(&world, "paystack") };
    assert_eq!(line.read(List::Payments, HOUR), Err(CallError::TooLarge(100)));
}

/// Pull's answer with each `trxDate` in UTC.
fn in_utc(text: String) -> String {
    let mut body: Value = serde_json::from_str(&text).unwrap();
    for row in body.pointer_mut("/Response/0").and_then(Value::as_array_mut).into_iter().flatten() {
        row["trxDate"] =
            row["trxDate"].as_str().unwrap().parse::<Timestamp>().unwrap().to_the_second().into();
    }
    body.to_string()
}

#[test]
fn all_of_pull_s_times_that_end_in_z_are_read_in_the_zone_that_they_are_written_in() {
    let kenyan: fn(String) -> String = |text| text.replace("+03:00", "Z");
    // Between 3 and 27 hours ago, a time fits the window in either zone.
    let hours_ago = [&[29, 20, 10, 5][..], &[20, 10, 5, 1], &[20, 10, 5], &[10]];
    for_each(pairs(pairs([kenyan, in_utc], hours_ago), [2, 100]), |((change, hours_ago), page_size)| {
        let world = still_world("paybill");
        world.state().account("paybill").page_size = page_size;
        hours_ago.iter().for_each(|&hours| drop(world.old_sale("paybill", 9000, HOUR * hours)));
        let reports = Line { change, ..Line::to(&world, "paybill") }.read(List::Payments, HOUR * 30).unwrap();
        let mut ages: Vec<_> =
            reports.iter().map(|report| world.now().since(report.facts.settled_at.unwrap())).collect();
        ages.dedup();
        assert_eq!(ages, hours_ago.iter().map(|&hours| HOUR * hours).collect::<Vec<_>>());
    });
}

#[test]
fn a_payment_to_a_wave_cashier_is_found_with_no_webhook() {
    let mut world = still_world("wave");
    // The simulator pays every third direct payment to a cashier's sub-account.
    let keys = [(); 3].map(|()| world.open_with("wave", 1000, |sale| sale.style = Style::Direct));
    keys.iter().for_each(|key| drop(world.happen(key, Step::Approve)));
    world.sweep();
    assert_eq!(keys.map(|key| world.events(&key)), [["approved 1000"]; 3]);
}
