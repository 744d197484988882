//! What a request does when it is sent again, and how a shop finds the answer that it lost.

use serde_json::json;
use sika_core::time::{DAY, SECOND};
use sika_simulator::{Choice, Fault};

use crate::{
    rows::{NAMES, row},
    shop::line,
};

#[test]
fn a_repeat_is_refused_replayed_or_carried_out_again() {
    for (name, starts, words) in [
        ("momo", 1, "RESOURCE_ALREADY_EXIST"),
        ("daraja", 2, "CheckoutRequestID"),
        ("paybill", 2, "CheckoutRequestID"),
        ("airtel", 1, "ESB000041"),
        ("flutterwave4", 1, "1100409"),
        ("rabbit", 1, "prompt_sent"),
        ("rabbit page", 2, "checkout_url"),
        ("pawapay", 1, "DUPLICATE_IGNORED"),
        ("pawapay page", 1, "DUPLICATE_IGNORED"),
        ("wave", 2, "wave_launch_url"),
        ("paystack", 1, "Duplicate Transaction Reference"),
        ("stripe", 1, "checkout.session"),
        ("flutterwave", 2, "link"),
        ("hubtel", 1, "Duplicated client reference"),
        ("orange", 1, "1204"),
    ] {
        let (mut shop, _) = row(name).started();
        let answer = line(row(name).send(&mut shop));
        assert!(answer.contains(words), "{name}: {answer}");
        assert_eq!(shop.account.starts().len(), starts, "{name}");
    }
}

#[test]
fn a_key_replays_the_first_answer_for_a_day() {
    for (name, field, changed, later, starts) in [
        ("rabbit", "desc", "different request body", "409", 1),
        ("stripe", "client_reference_id", "idempotency_error", "200", 2),
    ] {
        let (mut shop, first) = row(name).started();
        shop.choose(Choice::Pays);
        shop.now = shop.now + DAY - SECOND;
        assert_eq!(row(name).send(&mut shop).1, first);
        assert!(line(row(name).with(field, "order8").send(&mut shop)).contains(changed));

        shop.now = shop.now + SECOND;
        assert!(line(row(name).send(&mut shop)).starts_with(later), "{name}");
        assert_eq!(shop.account.starts().len(), starts, "{name}");
    }
}

#[test]
fn a_call_whose_answer_is_lost_is_carried_out() {
    for name in NAMES {
        for (fault, status, starts) in
            [(Fault::LostAnswer, None, 1), (Fault::LostAnswerAs(504), Some(504), 1), (Fault::Hang, None, 0)]
        {
            let mut shop = row(name).shop();
            let request = row(name).request(&mut shop);
            shop.account.next_faults.push_back(fault);
            assert_eq!(shop.account.answer(&request, shop.now).map(|answer| answer.status), status);
            assert_eq!(shop.account.starts().len(), starts, "{name} {fault:?}");
        }
    }
}

#[test]
fn a_start_is_found_by_the_shop_s_own_value() {
    for (name, search, value, rows, field) in [
        ("flutterwave4", "/charges?reference=", "order7", "data", "reference"),
        ("wave", "/v1/checkout/sessions/search?client_reference=", "order7", "result", "client_reference"),
        ("rabbit", "/v1/transactions?idempotency_key=", "first", "items", "description"),
    ] {
        let (mut shop, _) = row(name).started();
        assert_eq!(shop.get(&format!("{search}{value}")).1[rows][0][field], "order7", "{name}");
        assert_eq!(shop.get(&format!("{search}order8")).1[rows], json!([]), "{name}");
    }
}

#[test]
fn the_ids_that_a_provider_chooses_differ_between_runs() {
    for name in ["daraja", "paybill", "flutterwave4", "rabbit", "wave", "stripe", "flutterwave"] {
        let run = |delay| {
            let mut shop = row(name).shop();
            shop.now = shop.now + delay;
            row(name).send(&mut shop);
            shop.choose(Choice::Pays);
            let id = shop.account.starts()[0].sales[0].clone();
            assert_eq!(shop.account.source.provider.parse_id(&id).unwrap().as_str(), id);
            id
        };
        assert_ne!(run(SECOND), run(SECOND * 2), "{name}");
    }
}
