//! The simulation itself: it replays, and each of its checks can fail.

use clap::ValueEnum;
use sika_simulation::{
    Check, Sabotage, contract,
    workload::{self, Excuse, Plan, Report, Span},
};

use crate::support::*;

const SEEDS_TRIED: usize = 10;

/// Small worlds of one source each, with the first seed to try.
const DARAJA: Plan = small(2, 8, &["daraja"]);
const FLUTTERWAVE: Plan = small(2, 8, &["flutterwave"]);
const GENERIC: Plan = small(2, 40, &["generic"]);
const HUBTEL: Plan = small(2, 25, &["hubtel"]);
const MOMO: Plan = small(5, 15, &["momo"]);
const RABBIT: Plan = small(2, 8, &["rabbit"]);
const STRIPE: Plan = small(35, 10, &["stripe"]);
const WAVE: Plan = small(2, 30, &["wave"]);
const FEW_AT_STRIPE: Plan = Plan { payments: 3, ..STRIPE };
const MANY_AT_STRIPE: Plan = Plan { payments: 30, ..STRIPE };
const MANY_AT_DARAJA: Plan = Plan { payments: 40, ..DARAJA };
const MANY_AT_GENERIC: Plan = Plan { payments: 100, ..GENERIC };
const MONTHS_AT_GENERIC: Plan = Plan { span: Span::Months, ..GENERIC };

const fn small(seed: u64, payments: u32, sources: &'static [&'static str]) -> Plan {
    Plan { seed, payments, sources, span: Span::Week, sabotage: None }
}

#[test]
fn a_seed_replays_a_run_exactly() {
    let plan = small(2, 12, &[]);
    let report = workload::run(plan);
    assert_eq!(report.violations, [""; 0]);
    assert_eq!(workload::run(plan), report);
    assert_ne!(workload::run(Plan { seed: 5, ..plan }).fingerprint, report.fingerprint);
}

/// A change to Sika's calls changes the lives that a seed gives, so this looks for a seed whose lives meet the fault.
fn assert_caught(plan: Plan, sabotage: Sabotage, checks: &[Check]) {
    let fails_each_check = |plan: &Plan| {
        let violations = workload::run(Plan { sabotage: Some(sabotage), ..*plan }).violations;
        checks.iter().all(|check| violations.iter().any(|text| text.starts_with(&format!("{check}: "))))
    };
    let mut plans = (plan.seed..).take(SEEDS_TRIED).map(|seed| Plan { seed, ..plan });
    let caught = plans.find(fails_each_check).expect("some seed fails each check");
    assert_eq!(workload::run(caught).violations, [""; 0], "with nothing planted, in {caught:?}");
}

/// One test for each planted fault, and one that holds that no check is left out.
macro_rules! caught {
    ($($test:ident: $sabotage:ident at $plan:ident => $($check:ident),+;)+) => {
        $(#[test]
        fn $test() {
            assert_caught($plan, Sabotage::$sabotage, &[$(Check::$check),+]);
        })+

        #[test]
        fn every_check_has_a_planted_fault() {
            let shown = [Check::Ceiling, $($(Check::$check),+),+];
            let left_out: Vec<_> = Check::value_variants().iter().filter(|check| !shown.contains(check)).collect();
            assert!(left_out.is_empty(), "{left_out:?}");
        }
    };
}

caught! {
    a_missing_signature_is_caught: Unsigned at GENERIC => Signed;
    a_dispatcher_that_ignores_the_lease_is_caught: Lease at GENERIC => OneAtATime;
    a_table_that_ignores_versions_is_caught: VersionCheck at GENERIC => OneAtATime;
    an_event_sent_again_after_its_acceptance_is_caught: Echo at GENERIC => AcceptedOnce;
    a_body_that_changes_between_attempts_is_caught: ChangingBody at GENERIC => SameBody;
    an_event_that_never_reaches_the_shop_is_caught: SwallowedRefunds at GENERIC => ShopBalance;
    an_event_that_is_skipped_is_caught: SwallowedRefunds at STRIPE => InOrder;
    a_captcha_page_taken_for_acceptance_is_caught: BlindToPages at GENERIC => Delivered;
    one_payment_under_two_ids_is_caught: HiddenAliases at WAVE => ApprovedOnce;
    an_approval_of_money_never_collected_is_caught: FalseSuccess at MOMO => NoInventedMoney;
    a_failure_that_never_happened_is_caught: FalseFailure at MOMO => NoInventedFailure;
    a_failure_that_stays_pending_is_caught: HiddenFailures at MOMO => Status;
    a_wrong_fee_is_caught: WrongFee at RABBIT => Fee;
    a_sale_that_never_finds_its_order_is_caught: NoReference at MOMO => Reference, OrderSum;
    a_refund_counted_again_at_each_sight_is_caught: ChangingRefundIds at FEW_AT_STRIPE => NoExtraEvent;
    a_reference_or_time_that_changes_is_caught: ChangingFacts at GENERIC => FixedReference, FixedSettledAt;
    another_reference_or_payer_is_caught: WrongDetails at STRIPE => Reference, Payer;
    a_dispute_that_goes_unseen_is_caught: HiddenDisputes at MANY_AT_STRIPE => LedgerBalance, ConcernRaised;
    a_concern_that_outlives_its_cause_is_caught: EndlessDisputes at STRIPE => NoFalseConcern;
    money_on_the_wrong_day_is_caught: WrongMonth at HUBTEL => Day;
    a_lost_movement_is_caught: LostMovement at GENERIC => Movements;
    a_start_or_retention_that_is_not_applied_is_caught: IgnoredSettings at HUBTEL => Withheld, Retention;
    a_lost_dead_letter_is_caught: Silence at GENERIC => NoSilence;
    an_outage_with_no_alarm_is_caught: Silence at HUBTEL => Alarm;
    an_acknowledged_webhook_that_is_lost_is_caught: LostWebhooks at GENERIC => Queued;
    an_ordinary_webhook_that_cannot_be_read_is_caught: GarbledWebhooks at GENERIC => Readable;
    a_ttl_on_unfinished_work_is_caught: EarlyExpiry at GENERIC => NothingStuck;
    a_schedule_that_never_fires_is_caught: Tick at WAVE => LedgerBalance;
    a_second_order_paid_is_caught: ForgottenOrderEvents at GENERIC => OrderPaidOnce;
    an_order_paid_by_money_that_is_not_there_is_caught: PhantomPayment at GENERIC => OrderCovered;
    an_order_that_misses_an_earlier_payment_is_caught: BlindIndex at GENERIC => OrderShipped, OrderSum;
    a_closed_order_that_ships_is_caught: ForgottenClosing at MANY_AT_GENERIC => OrderOpen;
    money_on_no_order_with_no_concern_is_caught: PhantomOrders at GENERIC => OnAnOrder;
    a_late_refund_that_never_reaches_its_order_is_caught: HiddenOrders at MONTHS_AT_GENERIC => OrderSum;
    a_key_that_prompts_twice_is_caught: DoubledRequests at DARAJA => ChargedOnce;
    a_started_payment_that_misses_its_attempt_is_caught: GarbledTags at FLUTTERWAVE => StartedSeen;
    a_paid_attempt_that_does_not_say_so_is_caught: ForgottenPayments at MOMO => AttemptStatus;
    a_second_prompt_while_the_first_waits_is_caught: ForgottenHolder at MANY_AT_DARAJA => OnePrompt;
}

#[test]
fn an_excuse_that_covers_more_than_its_share_is_caught() {
    let violations = |excused| {
        let mut report = Report::default();
        report.counts.insert("payment", 100_000);
        report.excused.insert(Excuse::NeverAnnounced, excused);
        report.check_ceilings();
        report.violations
    };
    assert_eq!(violations(2500), [""; 0]);
    assert!(violations(2501)[0].starts_with("ceiling: 2501 payments"));
}

#[test]
fn the_simulated_store_keeps_the_store_contract() {
    let mut world = world();
    world.state().tick_every = DAY;
    world.run_for(MINUTE);
    let ports = world.engine().ports().clone();
    world.state().slots.clear();
    world.run(async move { contract::check(&*ports.table, &*ports.orders, &*ports.log).await.unwrap() });
    // The contract's records are not payments that anything was promised for.
    world.state().violations.clear();
}
