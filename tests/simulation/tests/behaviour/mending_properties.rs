//! For any order of payments, cancelling, expiry, reopening, recording, voiding and the provider's later word.

use std::time::Duration;

use proptest::prelude::*;

use crate::{mutations::seeded, support::*};

const PRICE: i64 = 100;
/// Payments 0 to 2 are the provider's, and have these amounts. Payment 3 is cash.
const TRUE_AMOUNTS: [i64; 3] = [100, 60, 40];
const CASH: usize = 3;
/// How long the order is open at first, and after a reopening with a time.
const LASTS: Duration = Duration::from_mins(20);

#[derive(Clone, Copy, Debug)]
enum Happening {
    Success(usize),
    Failure(usize),
    Record(usize, i64),
    Void(usize),
    Cancel,
    Reopen {
        expires: bool,
    },
    /// Longer passes than the order lasts.
    Wait,
}

fn happenings() -> impl Strategy<Value = Vec<Happening>> {
    let one = prop_oneof![
        3 => (0..CASH).prop_map(Happening::Success),
        1 => (0..CASH).prop_map(Happening::Failure),
        4 => (0..=CASH, prop::sample::select(vec![30, 40, 60, 100])).prop_map(|(payment, minor)| Happening::Record(payment, minor)),
        3 => (0..=CASH).prop_map(Happening::Void),
        2 => Just(Happening::Cancel),
        3 => any::<bool>().prop_map(|expires| Happening::Reopen { expires }),
        1 => Just(Happening::Wait),
    ];
    prop::collection::vec(one, 1..14)
}

/// What the rules come to, by plain arithmetic.
#[derive(Default)]
struct Model {
    confirmed: [Option<i64>; 4],
    recorded: [Option<i64>; 4],
    is_closed: bool,
    expires: bool,
    shipments: usize,
}

impl Model {
    fn after(happenings: &[Happening]) -> Self {
        let mut model = Self { expires: true, ..Self::default() };
        for &happening in happenings.iter().chain([&Happening::Wait]) {
            model.take(happening);
            model.shipments |= usize::from(!model.is_closed && model.paid() >= PRICE);
        }
        model
    }

    fn paid(&self) -> i64 {
        self.confirmed
            .iter()
            .zip(self.recorded)
            .filter_map(|(confirmed, recorded)| confirmed.or(recorded))
            .sum()
    }

    fn take(&mut self, happening: Happening) {
        match happening {
            Happening::Success(payment) => self.confirmed[payment] = Some(TRUE_AMOUNTS[payment]),
            Happening::Failure(_) => {}
            Happening::Record(payment, minor) => _ = self.recorded[payment].get_or_insert(minor),
            Happening::Void(payment) => self.recorded[payment] = None,
            _ if self.shipments > 0 => {}
            Happening::Cancel => self.is_closed = true,
            Happening::Reopen { expires } => {
                self.expires = expires || (self.expires && !self.is_closed);
                self.is_closed = false;
            }
            Happening::Wait => self.is_closed |= self.expires,
        }
    }
}

fn key_of(payment: usize) -> Key {
    key(if payment == CASH { "by-hand" } else { "generic" }, &format!("p{payment}"))
}

fn begin(world: &mut World, happening: Happening) {
    let webhook = |payment: usize, status| {
        let body = json!({
            "transactionId": format!("p{payment}"), "reference": "A", "status": status, "amount": TRUE_AMOUNTS[payment], "currency": "XOF",
            "providerReference": format!("receipt-{payment}"),
        });
        while world.post("generic", &Callback::of(body.to_string().into())) != 200 {}
    };
    let (path, body) = match happening {
        Happening::Success(payment) => return webhook(payment, "successful"),
        Happening::Failure(payment) => return webhook(payment, "failed"),
        Happening::Wait => return world.run_for(LASTS + MINUTE * 2),
        Happening::Record(payment, minor) => (
            format!("transactions/p{payment}/record"),
            json!({ "source": key_of(payment).source, "amount": minor, "currency": "XOF", "reference": "A" }),
        ),
        Happening::Void(payment) => (format!("transactions/p{payment}/void"), json!({})),
        Happening::Cancel => ("orders/A/cancel".into(), json!({})),
        Happening::Reopen { expires } => {
            ("orders/A/reopen".into(), json!({ "expires_at": expires.then(|| world.now() + LASTS) }))
        }
    };
    let outside = Outside::clone(world);
    world.spawn(async move { _ = outside.operate(&format!("/v1/{path}"), &body).await });
}

/// Plays them `apart` from each other, checks what must hold however they overlap, and gives the world at rest.
fn play(happenings: &[Happening], apart: Duration, seed: u64, faults: Faults) -> World {
    let mut world = World::new(seed, settings_of(&["generic"]), Faults::default());
    world.deploy(|file, _| {
        file["sources"]["generic"]["fields"] = json!({ "provider_reference": "/providerReference" })
    });
    let order =
        json!({ "reference": "A", "amount": PRICE, "currency": "XOF", "expires_at": world.now() + LASTS });
    assert_eq!(world.post_order(order).0, 201);
    world.state().faults = faults;
    for &happening in happenings {
        begin(&mut world, happening);
        world.run_for(apart);
    }
    world.run_for(MINUTE * 2);
    world.state().faults = Faults::default();
    world.run_for(LASTS + MINUTE * 20);

    let (order, events) = (world.order("A"), world.order_events("A"));
    let held: i64 =
        (0..=CASH).filter_map(|payment| world.payment(&key_of(payment))["balance_minor"].as_i64()).sum();
    assert_eq!(order["paid_minor"], held, "each payment counts once");
    let is_closed = ["cancelled", "expired"].map(Value::from).contains(&order["status"]);
    let must_ship = !is_closed && held >= PRICE;
    assert!(
        (usize::from(must_ship)..=usize::from(!is_closed)).contains(&shipments(&world)),
        "{order} {events:?}"
    );
    assert_eq!(world.order_concerns("A").contains(&"closed_with_money".into()), is_closed && held > 0);
    for happening in happenings {
        if let Happening::Success(payment) = *happening {
            assert_eq!(world.payment(&key_of(payment))["balance_minor"], TRUE_AMOUNTS[payment]);
        }
    }
    world
}

fn shipments(world: &World) -> usize {
    world.order_events("A").iter().filter(|event| event.starts_with("paid ")).count()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn one_at_a_time_it_ships_once_if_and_only_if_it_was_ever_open_and_covered(happenings in happenings()) {
        let (model, world) = (Model::after(&happenings), play(&happenings, SECOND * 2, 1, Faults::default()));
    let order = world.order("A");
        let is_closed = order["status"] == "cancelled" || order["status"] == "expired";
        prop_assert_eq!((shipments(&world), &order["paid_minor"], is_closed), (model.shipments, &json!(model.paid()), model.is_closed));
    }

    /// The world itself checks that no payment is approved twice, and that the order was open and covered when it shipped.
    #[test]
    fn all_at_once_and_in_a_storm_it_ships_at_most_once_never_while_closed_and_always_if_it_ends_open_and_covered(
        happenings in happenings(),
        millis in 0..60_u64,
        seed in any::<u64>(),
    ) {
        play(&happenings, Duration::from_millis(millis), seed, Faults { stale_index: 5000, crash: 100, ..Faults::STORM });
    }
}
