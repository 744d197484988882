//! Money whose reference is no order's: what a payer typed, and the `unmatched` concern. Amounts are in shillings.

use sika_core::ledger::Storable;
use sika_engine::ports::Slot;

use crate::support::*;

fn school_with(settings: Value) -> World {
    let world = world_of(&["paybill"]);
    world.deploy(|file, _| {
        file["sources"]["paybill"].as_object_mut().unwrap().extend(settings.as_object().unwrap().clone())
    });
    world
}

fn school() -> World {
    school_with(json!({ "reference_prefix": "INV" }))
}

fn invoice(world: &mut World, reference: &str, shillings: i64) {
    let order =
        json!({ "reference": reference, "amount": shillings, "currency": "KES", "instalments": true });
    assert_eq!(world.post_order(order).0, 201);
    world.run_for(SECOND * 10);
}

fn pay(world: &mut World, typed: &str, shillings: i64) -> Key {
    let key = world.open_with("paybill", shillings * 100, |sale| sale.reference = Some(typed.into()));
    world.tell(&key, Step::Approve);
    world.run_for(MINUTE * 2);
    key
}

fn references(world: &World, key: &Key) -> Value {
    let payment = world.payment(key);
    json!([payment["reference"], payment["typed_reference"]])
}

#[test]
fn every_spelling_of_an_invoice_counts_for_it() {
    let mut world = school();
    invoice(&mut world, "INV-1042", 6_000);
    invoice(&mut world, "INV-1043", 6_000);
    let exact = pay(&mut world, "INV-1042", 1_000);
    assert_eq!(references(&world, &exact), json!(["INV-1042", null]));
    for typed in ["inv 1042", "inv-1042", "INV1042", "1042", "ＩＮＶ．１０４２"] {
        let key = pay(&mut world, typed, 1_000);
        assert_eq!(references(&world, &key), json!(["INV-1042", typed]));
        assert_eq!(world.events(&key), ["approved 100000", "updated 100000"]);
        assert_eq!(world.concerns(&key), [""; 0]);
    }
    assert_eq!(world.order_events("INV-1042").last().unwrap(), "paid 600000");
    assert_eq!(world.order("INV-1043")["paid_minor"], 0);
    assert_eq!(world.counted(Metric::Flagged), 0);
}

#[test]
fn an_order_that_is_registered_later_finds_what_was_typed_for_it() {
    for has_other_orders in [false, true] {
        let mut world = school();
        if has_other_orders {
            invoice(&mut world, "INV-1", 10);
        }
        let keys = ["inv 7", "7"].map(|typed| pay(&mut world, typed, 50));
        assert_eq!(world.concern_kinds(&keys[0]).len(), usize::from(has_other_orders));
        invoice(&mut world, "INV-7", 100);
        assert_eq!(world.order_events("INV-7").last().unwrap(), "paid 10000");
        assert_eq!(keys.map(|key| world.concerns(&key).len()), [0, 0]);
    }
}

#[test]
fn a_payment_that_fits_several_orders_or_has_no_plain_form_goes_to_none() {
    let cases = [
        (["INV-7", "inv/7"], "inv 7", "it may be for INV-7 or inv/7"),
        (["INV-7", "#7"], "7", "it may be for #7 or INV-7"),
        (["INV", "-"], "#", "none has the reference \"#\""),
    ];
    for (orders, typed, detail) in cases {
        let mut world = school();
        orders.iter().for_each(|order| invoice(&mut world, order, 100));
        let key = pay(&mut world, typed, 100);
        assert_eq!(references(&world, &key), json!([typed, null]));
        let concern = world.concerns(&key).join("");
        assert!(concern.starts_with("unmatched: ") && concern.ends_with(detail), "{concern}");
        assert_eq!(orders.map(|order| world.order(order)["paid_minor"].clone()), [0, 0]);

        world.state().assignments.insert(key.clone(), reference(orders[0]));
        assert_eq!(world.act_on(&key, "assign", json!({ "reference": orders[0] })).0, 200);
        assert_eq!(world.order_events(orders[0]), ["paid 10000"]);
        assert_eq!(world.concerns(&key), [""; 0]);
    }
}

#[test]
fn an_exact_reference_wins_over_one_that_fits() {
    let mut world = school();
    invoice(&mut world, "INV-7", 100);
    invoice(&mut world, "7", 100);
    pay(&mut world, "7", 100);
    assert_eq!(["INV-7", "7"].map(|order| world.order_events(order).len()), [0, 1]);
}

#[test]
fn a_later_order_with_exactly_what_was_typed_takes_nothing_and_has_a_concern() {
    for typed in ["inv 7", "7"] {
        let mut world = school();
        invoice(&mut world, "INV-7", 200);
        let key = pay(&mut world, typed, 100);
        invoice(&mut world, typed, 100);
        invoice(&mut world, "Inv.7", 100);
        assert_eq!(references(&world, &key), json!(["INV-7", typed]));
        assert_eq!(world.order_concerns(typed), ["taken"]);
        assert_eq!(world.order_concerns("Inv.7"), [""; 0]);

        world.state().assignments.insert(key.clone(), reference(typed));
        assert_eq!(world.act_on(&key, "assign", json!({ "reference": typed })).0, 200);
        assert_eq!(world.order_events(typed), ["paid 10000"]);
        assert_eq!(world.order_concerns(typed), [""; 0]);
    }
}

#[test]
fn an_exact_order_that_races_the_match_gets_the_money_or_a_concern_and_never_shares_it() {
    let outcomes: Vec<bool> = (0..60)
        .map(|seed| {
            let mut world = World::new(seed, settings_of(&["generic"]), Faults::default());
            world.deploy(|file, _| file["sources"]["generic"]["typed_references"] = json!(true));
            world.place("A-1", 100);
            let key = world.open_for("a1", "generic", 100);
            world.post("generic", &world.happen(&key, Step::Approve)[0]);
            world.run_for(std::time::Duration::from_millis(seed * 3));
            world.place("a1", 100);
            world.run_for(MINUTE * 5);
            let is_matched = world.payment(&key)["reference"] == "A-1";
            let (has, lacks) = if is_matched { ("A-1", "a1") } else { ("a1", "A-1") };
            assert_eq!([has, lacks].map(|order| world.order_events(order).len()), [1, 0], "seed {seed}");
            assert_eq!(world.order_concerns("a1").len(), usize::from(is_matched), "seed {seed}");
            is_matched
        })
        .collect();
    assert!(outcomes.contains(&true) && outcomes.contains(&false), "each side wins some of the races");
}

#[test]
fn a_typed_reference_finds_an_order_that_the_index_does_not_show_yet() {
    let mut world = school();
    world.state().fixed_index_lag = Some(SECOND * 60);
    invoice(&mut world, "INV-7", 100);
    pay(&mut world, "inv 7", 100);
    world.run_for(MINUTE * 10);
    assert_eq!(world.order_events("INV-7"), ["paid 10000"]);
}

#[test]
fn a_program_wrote_the_reference_at_other_sources_so_sika_only_names_the_order() {
    let mut world = world_of(&["wave"]);
    world.place("A-1", 100);
    let key = world.pay_for("a1", "wave", 100);
    assert_eq!(references(&world, &key), json!(["a1", null]));
    let detail = "GHS 1.00 is on no order, because none has the reference \"a1\"; it may be for A-1";
    assert_eq!(world.concerns(&key), [format!("unmatched: {detail}")]);
    world.place("a1", 100);
    world.run_for(SECOND * 3);
    assert_eq!(world.concerns(&key), [""; 0]);
}

#[test]
fn unmatched_is_for_unregistered_money_since_the_first_order() {
    let mut world = world_of(&["generic", "wave"]);
    let early = world.pay_for("early", "generic", 100);
    let (heard_of_late, late_news) = world.old_sale("wave", 100, HOUR);
    world.place("A", 100);
    world.post_all("wave", &late_news);
    let registered = world.open_for("B", "generic", 100);
    world.register_for(&registered, 100, Some("B"));
    world.tell(&registered, Step::Approve);
    let failed = world.open_for("C", "generic", 100);
    world.tell(&failed, Step::Fail);
    let nameless = world.open_with("generic", 100, |sale| sale.reference = None);
    world.tell(&nameless, Step::Approve);

    world.run_for(MINUTE * 5);
    let keys: Vec<Key> = world.state().table.items.keys().cloned().collect();
    let troubled: Vec<&Key> = keys.iter().filter(|key| !world.concerns(key).is_empty()).collect();
    assert_eq!([early, heard_of_late].map(|key| world.payment(&key)["balance_minor"].clone()), [100, 100]);
    assert_eq!(troubled, [&nameless]);
    assert_eq!(world.record_refund(&nameless, "r1", 100).0, 201);
    assert_eq!(world.concerns(&nameless), [""; 0]);
}

#[test]
fn a_withheld_payment_is_unmatched_only_once_it_is_released() {
    let mut world = world_of(&["wave"]);
    world.place("A", 100);
    let start = world.now() + DAY;
    world.deploy(|file, _| file["sources"]["wave"]["start_at"] = json!(start));
    let key = world.pay_for("B", "wave", 100);
    assert!(!world.concern_kinds(&key).contains(&"unmatched".into()));
    world.release(&key);
    assert_eq!(world.concern_kinds(&key), ["unmatched"]);
}

#[test]
fn a_source_without_orders_has_no_unmatched_money() {
    let mut world = school();
    invoice(&mut world, "INV-7", 100);
    let gift = pay(&mut world, "gift", 100);
    assert_eq!(world.concern_kinds(&gift), ["unmatched"]);
    world.deploy(|file, _| file["sources"]["paybill"]["orders"] = json!(false));
    let another = pay(&mut world, "inv 7", 100);
    assert_eq!([gift, another].map(|key| world.concerns(&key).len()), [0, 0]);
    assert_eq!(world.order_events("INV-7"), [""; 0]);
}

#[test]
fn a_person_is_shown_what_may_belong_together_and_nothing_moves() {
    let mut world = school();
    for (order, shillings) in [("INV-7", 300), ("INV-8", 100), ("INV-9", 100), ("inv/7", 5)] {
        invoice(&mut world, order, shillings);
    }
    assert_eq!(world.act_on_order("INV-9", "cancel", json!({})).0, 200);
    let [by_amount, by_reference, _] = [("fees", 100), ("inv 7", 20), ("gift", 1)]
        .map(|(typed, shillings)| pay(&mut world, typed, shillings));
    world.script("pulltransactions", 500, "");
    let unconfirmed = pay(&mut world, "7", 50);

    let engine = world.engine();
    let payment = world.state().record(&by_amount).unwrap().clone();
    let orders = ["INV-7", "INV-8"].map(|name| world.state().orders.items[&reference(name)].value.clone());
    let (for_payment, for_7, for_8, by_number) = world.run(async move {
        let leads = engine.leads();
        let [for_7, for_8] = [leads.payments_for(&orders[0]).await, leads.payments_for(&orders[1]).await];
        let by_number = engine.search().orders_for("8", &[]).await;
        (leads.orders_for(&payment).await.unwrap(), for_7.unwrap(), for_8.unwrap(), by_number.unwrap())
    });
    for orders in [for_payment, by_number] {
        assert_eq!(orders.iter().map(|order| order.reference.as_str()).collect::<Vec<_>>(), ["INV-8"]);
    }
    let keys = |payments: &[sika_core::ledger::PaymentRecord]| {
        Vec::from_iter(payments.iter().map(|own| own.key.clone()))
    };
    assert_eq!((keys(&for_7), keys(&for_8)), (vec![unconfirmed.clone(), by_reference], vec![by_amount]));
    assert_eq!(
        json!(for_7[0].claimed),
        json!({ "amount": { "minor": 5000, "currency": "KES" }, "reference": "7" })
    );
    assert_eq!(world.order("INV-7")["payments"], json!([]));

    world.stop_scripts();
    world.run_for(HOUR);
    assert_eq!(world.state().record(&unconfirmed).unwrap().claimed, None);
}

#[test]
fn each_unsigned_callback_that_gives_an_amount_has_it_shown_while_it_is_unconfirmed() {
    for source in ["momo", "pawapay", "hubtel", "flutterwave", "flutterwave4", "daraja", "paybill"] {
        let mut world = still_world(source);
        let key = world.open(source, 12_300);
        world.script(".test", 500, "");
        world.tell(&key, Step::Approve);
        let claimed = world.state().record(&key).unwrap().claimed.clone().unwrap();
        assert_eq!(claimed.amount.map(|money| money.minor), Some(12_300), "{source}");
        assert_eq!(claimed.reference.is_none(), ["daraja", "pawapay"].contains(&source), "{source}");
    }
}

/// Makes the table as format 2 left it, as far as that matters here, with the walk still to come.
fn as_before_the_upgrade(world: &mut World) {
    let mut state = world.state();
    for stored in state.table.items.values_mut() {
        stored.value = Storable::decode(2, &json!(stored.value).to_string()).unwrap();
    }
    for stored in state.orders.items.values_mut() {
        let mut order = json!(stored.value);
        for share in order["shares"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            share.retain(|name, _| !["refunded_minor", "returned_minor"].contains(&name.as_str()));
        }
        stored.value = Storable::decode(2, &order.to_string()).unwrap();
    }
    state.slots.retain(|(_, slot), _| !matches!(slot, Slot::Review | Slot::Firsts));
}

#[test]
fn a_payment_from_before_the_upgrade_is_never_matched_and_raises_no_concern() {
    let mut world = school();
    let old = pay(&mut world, "inv 7", 100);
    as_before_the_upgrade(&mut world);
    invoice(&mut world, "INV-7", 100);
    world.run_for(HOUR);
    assert_eq!(references(&world, &old), json!(["inv 7", null]));
    assert_eq!((world.concerns(&old).len(), world.order_events("INV-7").len()), (0, 0));
}

#[test]
fn an_order_from_before_the_upgrade_learns_what_was_refunded_and_sends_nothing() {
    let mut world = school();
    invoice(&mut world, "INV-7", 100);
    let key = pay(&mut world, "INV-7", 100);
    world.record_refund(&key, "r1", 3_000);
    world.run_for(HOUR);
    as_before_the_upgrade(&mut world);
    assert_has(&world.order("INV-7"), json!({ "refunded_minor": 0, "due_minor": 3_000 }));
    world.run_for(MINUTE * 5);
    assert_has(&world.order("INV-7"), json!({ "refunded_minor": 3_000, "due_minor": 0 }));
    assert_eq!(world.order_events("INV-7"), ["paid 10000", "refunded 7000"]);
}
