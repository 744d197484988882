//! Runs the simulation: many independent worlds, each from its own seed, on every core.

use std::{
    collections::BTreeMap,
    process::ExitCode,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
    thread,
};

use clap::Parser;
use sika_simulation::{
    Sabotage,
    workload::{self, Plan, Report, Span},
};

/// A run makes and drops small values all the time, and the system's allocator would take a quarter of it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PAYMENTS_PER_WORLD: u64 = 2000;
const FAULTS: [&str; 16] = [
    "crash",
    "throttle",
    "lost reply",
    "stall",
    "stale index",
    "repeated message",
    "late message",
    "lost hint",
    "provider fault",
    "lost answer",
    "shop fault",
    "outage",
    "settings change",
    "flood",
    "clock jump",
    "restore",
];

const BY_HAND: [&str; 6] =
    ["cancellation", "reopening", "suggestion followed", "recorded payment", "cash payment", "voiding"];

/// The counts about attempts, each with its words.
const ATTEMPTS: [(&str, &str); 12] = [
    ("key", "keys"),
    ("repeated key", "requests repeated a key"),
    ("key repeated after a restore", "keys were repeated after a restore"),
    ("attempt_open", "requests got attempt_open"),
    ("refused key", "requests were refused for good"),
    ("lost answer", "answers were lost after the provider had acted"),
    ("prompt", "prompts went out, by the providers' books"),
    ("page", "pages were made"),
    ("page handed out", "pages were handed out"),
    ("key that charged twice", "keys charged twice"),
    ("charge again after a restore", "keys asked again after a restore, where the provider chooses the id"),
    ("attempt in doubt", "attempts stay in doubt, each with a concern on its order"),
];

/// What became of the started payments that were collected.
const STARTED: [(&str, &str); 7] = [
    ("started, and seen", "are seen, and have their attempt"),
    (
        "started, and seen without its attempt",
        "are seen, but a restore lost their attempt, or a person placed them first",
    ),
    ("started, and unnamed", "are unseen: an STK push whose answer and callback were both lost"),
    ("started, and unlisted", "are unseen: a C2B push with no confirmation, from before a new start_at"),
    ("started, and unreadable", "are unseen: a status that no document has"),
    ("started, and lost", "are unseen: a restore lost the attempt, and no repeat of its key was taken"),
    ("started, and its handle lost", "are unseen: a restore lost the id of an STK push, or Orange's token"),
];

/// The real engine under seeded faults. The same arguments replay a run exactly.
#[derive(Parser)]
#[command(name = "tests/simulate")]
struct Args {
    /// How many payments
    #[arg(long, default_value_t = 10_000)]
    payments: u64,
    /// The seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Run only this one of the worlds, to look into a violation
    #[arg(long)]
    world: Option<u64>,
    /// Plant a fault; the run should then fail
    #[arg(long, alias = "without", value_enum)]
    plant: Option<Sabotage>,
    /// How many violations of each check to print
    #[arg(long, default_value_t = 3)]
    show: usize,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let worlds = args.world.map_or(0..args.payments.div_ceil(PAYMENTS_PER_WORLD), |world| world..world + 1);
    let (next, reports) = (AtomicU64::new(worlds.start), Mutex::new(Vec::new()));
    let work = || {
        while let world = next.fetch_add(1, Ordering::Relaxed)
            && worlds.contains(&world)
        {
            let payments = args.payments.saturating_sub(world * PAYMENTS_PER_WORLD).min(PAYMENTS_PER_WORLD);
            let seed = fastrand::Rng::with_seed(args.seed).u64(..).wrapping_add(world);
            let report = workload::run(Plan {
                seed,
                payments: payments as u32,
                sources: &[],
                span: Span::Months,
                sabotage: args.plant,
            });
            reports.lock().expect("no other world has panicked").push((world, report));
        }
    };
    thread::scope(|scope| {
        (0..thread::available_parallelism().map_or(1, usize::from)).for_each(|_| drop(scope.spawn(work)))
    });

    let mut reports = reports.into_inner().expect("no world has panicked");
    reports.sort_by_key(|(world, _)| *world);
    let mut total = Report::default();
    reports.into_iter().for_each(|(world, report)| total.add(world, report));
    total.check_ceilings();
    print_violations(&total, args.show);
    print_counts(&total, args.seed);
    if total.violations.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The first few of each check, so that a common one cannot hide a rare one.
fn print_violations(total: &Report, show: usize) {
    let mut by_check = BTreeMap::<&str, Vec<&String>>::new();
    for violation in &total.violations {
        by_check.entry(violation.split(':').next().unwrap_or_default()).or_default().push(violation);
    }
    by_check.values().flat_map(|all| all.iter().take(show)).for_each(|violation| println!("{violation}"));
    by_check.iter().for_each(|(check, all)| println!("{:>8} violations of {check}", all.len()));
}

/// Prints the excuses that leave a payment to a person, or the others, and gives how many payments they cover.
fn print_excuses(total: &Report, is_left_to_a_person: bool, heading: &str) -> u64 {
    let excuses =
        || total.excused.iter().filter(|(excuse, _)| excuse.is_left_to_a_person() == is_left_to_a_person);
    let sum = excuses().map(|(_, count)| count).sum();
    println!("{sum:>8} {heading}:");
    excuses().for_each(|(excuse, count)| println!("{count:>12} {excuse}"));
    sum
}

fn print_attempts(total: &Report) {
    let print = |heading: (&str, &str), lines: &[(&str, &str)]| {
        println!("{:>8} {}:", total.count(heading.0), heading.1);
        lines.iter().for_each(|(name, words)| println!("{:>12} {words}", total.count(name)));
    };
    print(("attempt", "attempts"), &ATTEMPTS);
    print(("started payment", "payments were started by Sika. Of those that were collected"), &STARTED);
}

fn print_counts(total: &Report, seed: u64) {
    let count = |name: &str| total.count(name);
    println!("{:>8} payments have the provider's balance", count("agreed"));
    print_excuses(total, true, "could not be placed, and each has a concern, a dead letter or an alarm");
    let unseen = print_excuses(total, false, "could not be seen");
    println!(
        "{:>8} orders, of which {} were paid; {} payments assigned, and {} refused",
        count("order"),
        count("paid order"),
        count("assignment"),
        count("refused assignment")
    );
    print_attempts(total);
    println!("by hand: {}", BY_HAND.map(|name| format!("{} {name}", count(name))).join(", "));
    println!("faults: {}", FAULTS.map(|name| format!("{} {name}", count(name))).join(", "));
    println!(
        "payments={} agreed={} unseen={unseen} webhooks={} dropped={} forged={} provider_calls={} events={} deliveries={} faults={} violations={} seed={} fingerprint={:016x}",
        count("payment"),
        count("agreed"),
        count("webhook"),
        count("dropped webhook"),
        count("forgery"),
        count("provider call"),
        count("event"),
        count("delivery"),
        FAULTS.iter().map(|name| count(name)).sum::<u64>(),
        total.violations.len(),
        seed,
        total.fingerprint,
    );
}
