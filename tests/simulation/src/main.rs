//! Runs the simulation: many independent worlds, each from its own seed, on every core.

use std::{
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
    workload::{self, Report},
};

const PAYMENTS_PER_WORLD: u64 = 2000;
const VIOLATIONS_SHOWN: usize = 20;
const FAULTS: [&str; 11] = [
    "crash",
    "throttle",
    "lost reply",
    "stall",
    "stale index",
    "repeated message",
    "late message",
    "lost hint",
    "provider fault",
    "shop fault",
    "outage",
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
    /// Take a safeguard away; the run should then fail
    #[arg(long, value_enum)]
    without: Option<Sabotage>,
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
            let report = workload::run(seed, payments as u32, args.without);
            reports.lock().expect("no other world has panicked").push((world, report));
        }
    };
    thread::scope(|scope| {
        (0..thread::available_parallelism().map_or(1, usize::from)).for_each(|_| drop(scope.spawn(work)))
    });

    let mut reports = reports.into_inner().expect("no world has panicked");
    reports.sort_by_key(|(world, _)| *world);
    let mut total = Report::default();
    for (world, report) in reports {
        report.counts.into_iter().for_each(|(name, count)| *total.counts.entry(name).or_default() += count);
        total
            .violations
            .extend(report.violations.into_iter().map(|violation| format!("world {world}: {violation}")));
        total.fingerprint ^= report.fingerprint;
    }
    total.violations.iter().take(VIOLATIONS_SHOWN).for_each(|violation| println!("{violation}"));
    let count = |name: &str| total.counts.get(name).copied().unwrap_or(0);
    println!("faults: {}", FAULTS.map(|name| format!("{} {name}", count(name))).join(", "));
    println!(
        "payments={} compared={} webhooks={} dropped={} forged={} provider_calls={} events={} deliveries={} faults={} violations={} seed={} fingerprint={:016x}",
        count("balance compared") + count("invisible"),
        count("balance compared"),
        count("webhook"),
        count("dropped webhook"),
        count("forgery"),
        count("provider call"),
        count("event"),
        count("delivery"),
        FAULTS.iter().map(|name| count(name)).sum::<u64>(),
        total.violations.len(),
        args.seed,
        total.fingerprint,
    );
    if total.violations.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
