//! A stormy hour of payments on all eight providers, then calm until everything has settled, then the final checks.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, time::Duration};

use futures::future::{join, join_all};
use serde_json::json;
use sika_core::{
    Key, Secret,
    ledger::Record,
    money::Money,
    time::{DAY, HOUR, MINUTE, SECOND},
};
use sika_engine::ports::Queue;
use sika_providers::Source;
use sika_simulator::{Account, Callback, Fault, Sale, Step, Weather, default_currency, sample_id};

use crate::{Faults, Mood, Outside, Sabotage, State, World, settings};

const BETWEEN_PAYMENTS: Duration = Duration::from_millis(1500);
const WEATHER: Weather = Weather {
    drop_percent: 15,
    repeat_percent: 30,
    max_repeats: 5,
    delay_percent: 30,
    max_delay: Duration::from_secs(600),
};

/// What one run did and found.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// How many there were of each thing.
    pub counts: BTreeMap<&'static str, u64>,
    /// Broken promises.
    pub violations: Vec<String>,
    /// The last random number drawn. It depends on every step of the run, so equal runs have equal ones.
    pub fingerprint: u64,
}

/// What the workload knows about one payment, for the final checks.
#[derive(Default)]
struct Story {
    steps: Vec<Step>,
    /// It was registered, or one of its webhooks was acknowledged.
    is_announced: bool,
    /// A webhook was lost whose news the provider's API cannot give.
    has_lost_news: bool,
    is_registered: bool,
}

/// Runs `payments` payments from `seed`.
pub fn run(seed: u64, payments: u32, sabotage: Option<Sabotage>) -> Report {
    // The floor is given, since a storm can hold up the first tick, which would otherwise set it.
    let settings = settings(|file, _| {
        file["sources"]
            .as_object_mut()
            .into_iter()
            .flatten()
            .for_each(|(_, source)| source["start_at"] = "2026-10-05".into());
    });
    let sources: Vec<Source> = settings.sources.values().cloned().collect();
    let mut world = World::new(seed, settings, Faults::STORM);
    world.state().sabotage = sabotage;
    world.state().accounts.values_mut().for_each(|account| account.page_size = 25);
    let stories = Rc::new(RefCell::new(BTreeMap::new()));
    let mut random = fastrand::Rng::with_seed(!seed);

    let storm = BETWEEN_PAYMENTS * payments + MINUTE * 20;
    world.spawn(outages(Outside::clone(&world), random.fork(), storm));
    for number in 0..payments {
        let source = sources[random.usize(..sources.len())].clone();
        let (outside, mut own, stories) = (Outside::clone(&world), random.fork(), stories.clone());
        world.spawn(async move {
            let key =
                source.key(sample_id(source.kind.name, u64::from(number) + 1).parse().expect("a valid id"));
            let story = live(&outside, &source, &key, &mut own).await;
            stories.borrow_mut().insert(key, story);
        });
        world.run_for(BETWEEN_PAYMENTS * random.u32(..=2000) / 1000);
    }
    world.run_for(MINUTE * 20);
    calm_down(&mut world, || stories.borrow().len() == payments as usize);

    let state = &mut *world.state();
    stories.borrow().iter().for_each(|(key, story)| check_end(state, key, story));
    if state.unhandled_webhooks != 0 || !state.dead_letters.is_empty() {
        state.violations.push("acknowledged means queued: a webhook was never recorded".into());
    }
    if let Some(key) = state.shop.keys().find(|key| !stories.borrow().contains_key(key)) {
        state.violations.push(format!("no invented money: the shop heard of {key}, which was forged"));
    }
    state.counts.insert("event", state.shop.values().map(|events| events.len() as u64).sum());
    Report {
        counts: state.counts.clone(),
        violations: std::mem::take(&mut state.violations),
        fingerprint: state.random.u64(..),
    }
}

/// Ends the faults, retries the dead letters as an operator would, and waits until no work is left.
fn calm_down(world: &mut World, have_all_ended: impl Fn() -> bool) {
    world.state().faults = Faults::default();
    world.run_for(HOUR * 2);
    let letters = std::mem::take(&mut world.state().dead_letters);
    letters.into_iter().for_each(|letter| world.enqueue(Queue::Inbox, letter, Duration::ZERO));
    // Fewer ticks make the quiet days cheap to simulate, and only ever delay work.
    world.state().tick_every = MINUTE * 30;
    let is_busy = |record: &Record| record.lookup_due().is_some() || record.outbox.head().is_some();
    for _ in 0..40 {
        let had_all_ended = have_all_ended();
        world.run_for(DAY);
        if had_all_ended && !world.state().table.items.values().any(|stored| is_busy(&stored.value)) {
            return;
        }
    }
    world
        .state()
        .violations
        .push("nothing is stuck: work is still unfinished 40 days after the faults stopped".into());
}

/// Takes the shop and the providers down in turn.
async fn outages(outside: Outside, mut random: fastrand::Rng, lasting: Duration) {
    let end = outside.now() + lasting;
    while outside.now() < end {
        outside.sleep(SECOND * random.u32(..600)).await;
        {
            let mut state = outside.state();
            state.count("outage");
            let (place, fault) = (
                random.usize(..state.accounts.len()),
                [Fault::Hang, Fault::Status(500), Fault::Status(401)][random.usize(..3)],
            );
            match random.u8(..4) {
                0 => state.mood = if random.bool() { Mood::Hanging } else { Mood::Refusing(503) },
                _ => state
                    .accounts
                    .values_mut()
                    .nth(place)
                    .into_iter()
                    .for_each(|account| account.standing_fault = Some(fault)),
            }
        }
        outside.sleep(SECOND * random.u32(..600)).await;
        let mut state = outside.state();
        state.mood = Mood::Well;
        state.accounts.values_mut().for_each(|account| account.standing_fault = None);
    }
}

/// The steps of one payment's life, among those that its provider allows.
fn plot(provider: &str, amount: i64, random: &mut fastrand::Rng) -> Vec<Step> {
    let can_try_again = matches!(provider, "wave" | "paystack" | "stripe" | "hubtel" | "generic");
    let mut steps = match random.u8(..100) {
        0 => return vec![Step::Prompt],
        1..6 => return vec![Step::Prompt, Step::Fail],
        6..14 if can_try_again => vec![Step::Prompt, Step::Fail, Step::Approve],
        _ => vec![Step::Prompt, Step::Approve],
    };
    let (part, all) = (Step::Refund(amount / 4), Step::Refund(amount));
    let endings: &[&[Step]] = match provider {
        "webrabbit" => &[&[Step::Reverse], &[Step::Correct], &[Step::Correct, Step::Restore]],
        "wave" => &[&[all], &[part, part]],
        "paystack" => &[&[all], &[part, part], &[part, Step::FailRefund], &[Step::Reverse]],
        "stripe" => &[
            &[all],
            &[part, part],
            &[part, Step::FailRefund],
            &[part, Step::Reverse],
            &[Step::Reverse, Step::Restore],
        ],
        "hubtel" => &[&[all]],
        "flutterwave" => &[&[all], &[part, part], &[part, Step::FailRefund]],
        "generic" => &[&[Step::Reverse]],
        _ => &[&[]],
    };
    if random.u8(..100) < 15 {
        steps.extend(endings[random.usize(..endings.len())]);
    }
    steps
}

/// One payment, from its checkout to its last webhook.
async fn live(outside: &Outside, source: &Source, key: &Key, random: &mut fastrand::Rng) -> Story {
    let (provider, id) = (source.kind.name, key.transaction_id.as_str());
    let money = Money { minor: random.i64(1..2000) * 100, currency: default_currency(source) };
    let sale = Sale::new(id.into(), Some(format!("order-{id}")), money, outside.now());
    outside.state().account(source.name.as_str()).open(sale.clone());
    let story = RefCell::new(Story { steps: plot(provider, money.minor, random), ..Default::default() });

    let registration = (random.u8(..100) < 50).then(|| {
        let expected = money.minor + if random.u8(..50) == 0 { 100 } else { 0 };
        let body = json!({ "source": key.source, "transaction_id": id, "amount_minor": expected, "currency": money.currency });
        (SECOND * if random.u8(..10) == 0 { random.u32(..300) } else { 0 }, body.to_string())
    });
    let register = async {
        let Some((wait, body)) = registration else { return };
        outside.sleep(wait).await;
        while outside.api("POST", "/v1/transactions", "writer", &body).await.0 >= 500 {}
        (story.borrow_mut().is_announced, story.borrow_mut().is_registered) = (true, true);
        outside.api("GET", &format!("/v1/transactions/{id}?source={}", key.source), "reader", "").await;
    };
    if random.u8(..100) == 0 {
        forge(outside, source, sale);
    }

    let (mut at, steps) = (Duration::ZERO, story.borrow().steps.clone());
    let steps = steps.into_iter().map(|step| {
        at += match step {
            Step::Prompt => Duration::ZERO,
            Step::Fail | Step::Approve => SECOND * random.u32(..12),
            _ if random.u8(..10) == 0 => MINUTE * random.u32(..3 * 24 * 60),
            _ => SECOND * random.u32(..900),
        } + SECOND / 100;
        happen(outside, key, provider, step, at, random.fork(), &story)
    });
    join(register, join_all(steps)).await;
    story.into_inner()
}

async fn happen(
    outside: &Outside,
    key: &Key,
    provider: &str,
    step: Step,
    after: Duration,
    mut random: fastrand::Rng,
    story: &RefCell<Story>,
) {
    outside.sleep(after).await;
    for callback in outside.happen(key, step) {
        // Sika cannot read Hubtel's refund callback, and finds the refund by asking.
        if provider == "hubtel" && matches!(step, Step::Refund(_)) {
            continue;
        }
        let copies = WEATHER.copies(&mut random).into_iter().map(async |delay| {
            outside.sleep(delay).await;
            // MTN does not try again.
            while outside.post(key.source.as_str(), &callback) != 200 {
                if provider == "mtn-momo" {
                    return false;
                }
                outside.sleep(SECOND * 10).await;
            }
            true
        });
        let arrived = join_all(copies).await.contains(&true);
        let mut story = story.borrow_mut();
        story.is_announced |= arrived;
        story.has_lost_news |= !arrived
            && (provider == "generic" || (provider == "flutterwave" && matches!(step, Step::Refund(_))));
        if !arrived {
            outside.state().count("dropped webhook");
        }
    }
}

/// Claims success for a real sale and for an invented one: without the secret, or with a leaked URL token.
fn forge(outside: &Outside, source: &Source, sale: Sale) {
    let mut forger = source.clone();
    if source.is_signed() {
        forger.webhook_secrets = Secret::list("whsec_Z3Vlc3M");
    }
    let invented =
        Sale { id: sample_id(source.kind.name, 900_000_000 + sale.money.minor as u64), ..sale.clone() };
    let mut account = Account::new(forger.clone());
    for sale in [sale, invented] {
        let id = sale.id.clone();
        account.open(sale);
        let callbacks: Vec<Callback> = account.step(&id, Step::Approve, outside.now());
        for callback in callbacks {
            outside.state().count("forgery");
            outside.ingest(
                &source.name,
                &callback.secret_path(&forger),
                &callback.headers(&forger, outside.now()),
                &callback.body,
            );
        }
    }
}

fn check_end(state: &mut State, key: &Key, story: &Story) {
    let account = &state.accounts[&key.source];
    let truth = account.sale(key.transaction_id.as_str()).map(Sale::balance);
    let is_visible = (story.is_announced || account.source.can_list()) && !story.has_lost_news;
    let events = state.shop.get(key).map_or(&[][..], Vec::as_slice);
    let held = events.iter().rfind(|event| event.is_taken).map_or(Some(0), |event| event.balance);
    let has = |kind: &str| events.iter().any(|event| event.kind == kind);
    // Each step earns at most one event, and so does a registration.
    let most_events = story.steps.len() + usize::from(story.is_registered);
    // A list shows a correction as a failure, and a Wave session that nobody pays expires.
    let did_fail = story.steps.iter().any(|step| matches!(step, Step::Fail | Step::Correct))
        || (account.source.kind.name == "wave" && story.steps == [Step::Prompt]);

    let checks = [
        (is_visible && held != truth, "balances agree"),
        (has("payment.failed") && !did_fail, "only the provider fails a payment"),
        (events.len() > most_events, "a replay adds no event"),
        (events.iter().any(|event| !event.is_taken), "delivered"),
    ];
    let kinds: Vec<&str> = events.iter().map(|event| event.kind.as_str()).collect();
    let broken = checks.into_iter().filter(|(is_broken, _)| *is_broken).map(|(_, promise)| {
        format!(
            "{promise}: {key} went {:?} to {truth:?}, and the shop got {kinds:?} to {held:?}",
            story.steps
        )
    });
    state.violations.extend(broken);
    state.count(if is_visible { "balance compared" } else { "invisible" });
}
