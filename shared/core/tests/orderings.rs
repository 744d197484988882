//! Every order and duplication of a payment's observations ends the same.
#![expect(clippy::unwrap_used, reason = "test helpers fail by panicking")]

use proptest::{prelude::*, test_runner::RngSeed};
use sika_core::{
    Key, Mode, Timestamp,
    ledger::{
        Change, Context, EventKind, Input, LookupAccess, PaymentRecord, Policy, Record, Registration,
        SourcePolicy, Storable, Via, apply,
    },
    money::{Currency, Money},
    observation::{Observation, Outcome},
    payment::Status,
    time::DAY,
};

const AMOUNT: i64 = 5000;

fn input() -> impl Strategy<Value = Input> {
    let cedis = |minor| Money { minor, currency: Currency::GHS };
    let outcomes = [
        Outcome::Pending,
        Outcome::Failed,
        Outcome::Approved,
        Outcome::Approved,
        Outcome::Approved,
        Outcome::Reversed,
        Outcome::Corrected,
    ];
    let webhook = (prop::sample::select(outcomes.to_vec()), any::<bool>(), prop::option::of(0..=5i64))
        .prop_map(move |(outcome, has_amount, refunds)| {
            let refunded = refunds.filter(|_| outcome == Outcome::Approved).map(|count| cedis(count * 1000));
            let seen = Observation {
                outcome: Some(outcome),
                amount: has_amount.then(|| cedis(AMOUNT)),
                refund_total: refunded,
                ..Default::default()
            };
            Input::Report { facts: seen.into(), claim: None, via: Via::Webhook(Timestamp::from_seconds(1)) }
        });
    let registration =
        Registration { amount_minor: Some(AMOUNT + 1), currency: Some(Currency::GHS), ..Default::default() };
    prop_oneof![9 => webhook, 1 => Just(Input::Register(registration))]
}

fn run(inputs: &[Input], mut record: Option<PaymentRecord>) -> Option<PaymentRecord> {
    let key = Key { source: "shop".parse().unwrap(), transaction_id: "p1".parse().unwrap() };
    let source = SourcePolicy {
        provider: "generic".parse().expect("a valid name"),
        country: None,
        start_at: None,
        default_start: None,
        lookups: LookupAccess::Possible,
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
    let begins_at = record.as_ref().map_or(1, |record| record.active_at().seconds() + 1);
    for (input, second) in inputs.iter().zip(begins_at..) {
        let context = Context {
            key: &key,
            policy: &policy,
            now: Timestamp::from_seconds(second),
            jitter: 0,
            actor: None,
        };
        if let Change::Write(changed) = apply(record.as_ref(), input, &context).unwrap() {
            record = Some(*changed);
        }
    }
    record
}

/// What the observations say as a set, worked out without the rules.
fn expected(inputs: &[Input]) -> (Status, Option<i64>) {
    let seen = || {
        inputs
            .iter()
            .filter_map(|input| if let Input::Report { facts: seen, .. } = input { Some(seen) } else { None })
    };
    let said = |outcome| seen().any(|seen| seen.outcome == Some(outcome));
    let amount = seen().find_map(|seen| seen.amount).map(|money| money.minor);
    let balance = amount.map(|amount| {
        amount - seen().filter_map(|seen| seen.refund_total).map(|money| money.minor).max().unwrap_or(0)
    });
    match () {
        () if said(Outcome::Corrected) => (Status::Failed, Some(0)),
        () if said(Outcome::Reversed) => (Status::Reversed, Some(0)),
        () if said(Outcome::Approved) && amount.is_some() && seen().count() < inputs.len() => {
            (Status::Mismatched, balance)
        }
        () if said(Outcome::Approved) => (Status::Approved, balance),
        () if said(Outcome::Failed) => (Status::Failed, Some(0)),
        () => (Status::Pending, Some(0)),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_order_and_duplication_ends_in_the_same_status_and_balance(
        (inputs, arrivals) in (prop::collection::vec((input(), 1..4usize), 1..6)).prop_flat_map(|counted| {
            let arrivals: Vec<Input> = counted.iter().flat_map(|(input, copies)| vec![input.clone(); *copies]).collect();
            (Just(counted.into_iter().map(|(input, _)| input).collect::<Vec<_>>()), Just(arrivals).prop_shuffle())
        })
    ) {
        let record = run(&arrivals, None).unwrap();
        prop_assert_eq!((record.status(), record.payment().balance_minor), expected(&inputs));

        let events = &record.outbox.events;
        prop_assert!(events.iter().filter(|event| event.kind == EventKind::Approved).count() <= 1);
        if let Some(last) = events.last() {
            let told: serde_json::Value = serde_json::from_str(&record.event_body(last)).unwrap();
            prop_assert_eq!(told["data"]["balance_minor"].as_i64(), record.payment().balance_minor, "the shop ends with the same balance");
        }
        prop_assert_eq!(&run(&inputs, Some(record.clone())).unwrap().outbox.events, events, "a replay adds no event");
    }
}
