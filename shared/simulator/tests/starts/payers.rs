//! What the provider says once the payer has answered.

use serde_json::{Value, json};
use sika_core::time::MINUTE;
use sika_simulator::Choice::{Declines, HasNoMoney, NeverAnswers, Pays};

use crate::{
    rows::{CART, DONE, HOOK, NAMES, UUID, daraja_login, row},
    shop::{Shop, body, line},
};

/// What the provider's API says of the shop's first start.
fn look_up(shop: &mut Shop) -> (u16, Value) {
    let start = shop.account.starts()[0].clone();
    let id = &start.id;
    let path = match shop.account.format.source_name {
        name @ ("daraja" | "paybill") => {
            let mut query = daraja_login(if name == "daraja" { "600100" } else { "600200" });
            query["CheckoutRequestID"] = json!(id);
            return shop.post("/mpesa/stkpushquery/v1/query", &query);
        }
        "orange" => {
            let query = json!({ "order_id": id, "amount": 2500, "pay_token": "token-of-order7" });
            return shop.post("/orange-money-webpay/ci/v1/transactionstatus", &query);
        }
        "momo" => format!("/collection/v1_0/requesttopay/{id}"),
        "airtel" => format!("/standard/v1/payments/{id}"),
        "flutterwave4" => format!("/charges/{id}"),
        "rabbit" => format!("/v1/transactions/{id}"),
        "pawapay" => format!("/v2/deposits/{id}"),
        "paystack" => format!("/transaction/verify/{id}"),
        "flutterwave" => "/v3/transactions?tx_ref=order7&currency=GHS".into(),
        "hubtel" => format!("/transactions/2010001/status?clientReference={id}"),
        "stripe" if !start.sales.is_empty() => format!("/v1/payment_intents/{}", start.sales[0]),
        _ => format!("/v1/checkout/sessions/{id}"),
    };
    shop.get(&path)
}

#[test]
fn each_choice_shows_in_a_lookup() {
    for (name, words) in [
        ("momo", ["SUCCESSFUL", "APPROVAL_REJECTED", "NOT_ENOUGH_FUNDS", "EXPIRED"]),
        ("daraja", [r#"ResultCode":"0""#, "1032", r#"ResultCode":"1""#, "1037"]),
        ("paybill", [r#"ResultCode":"0""#, "1032", r#"ResultCode":"1""#, "1037"]),
        ("airtel", ["TS", "DP00800001008", "DP00800001007", "TE"]),
        ("flutterwave4", ["succeeded", "customer_cancelled", "insufficient_funds", "pending"]),
        ("rabbit", ["approved", "declined", "insufficient_funds", "prompt_expired"]),
        ("rabbit page", ["approved", "declined", "insufficient_funds", "pending"]),
        ("pawapay", ["COMPLETED", "PAYMENT_NOT_APPROVED", "INSUFFICIENT_BALANCE", "PAYMENT_NOT_APPROVED"]),
        (
            "pawapay page",
            [r#""metadata":{"order":"order7"}"#, "PAYMENT_NOT_APPROVED", "INSUFFICIENT_BALANCE", "NOT_FOUND"],
        ),
        ("wave", ["succeeded", "payment-failure", "insufficient-funds", "expired"]),
        ("paystack", ["success", "Declined", "Insufficient Funds", "abandoned"]),
        ("stripe", ["succeeded", "generic_decline", "insufficient_funds", "expired"]),
        ("flutterwave", ["successful", "Declined", "Insufficient Funds", r#""data":[]"#]),
        ("hubtel", ["Paid", "Unpaid", "Unpaid", "No such payment"]),
        ("orange", ["SUCCESS", "FAILED", "FAILED", "INITIATED"]),
    ] {
        for (choice, words) in [Pays, Declines, HasNoMoney, NeverAnswers].into_iter().zip(words) {
            let (mut shop, _) = row(name).started();
            shop.choose(choice);
            let answer = line(look_up(&mut shop));
            assert!(answer.contains(words), "{name} {choice:?}: {answer}");
        }
    }
}

fn collected(shop: &Shop) -> i64 {
    shop.account.sales().iter().map(|sale| sale.balance()).sum()
}

#[test]
fn a_start_is_paid_once_and_only_some_pages_take_a_second_try() {
    for name in NAMES {
        let (mut shop, _) = row(name).started();
        assert!(!shop.choose(Pays).is_empty(), "{name}");
        assert!(shop.choose(Pays).is_empty() && shop.choose(Declines).is_empty(), "{name}");
        assert_eq!(collected(&shop), shop.account.starts()[0].money.minor, "{name}");

        let (mut shop, _) = row(name).started();
        shop.choose(Declines);
        shop.choose(Pays);
        let takes_another = ["wave", "paystack", "stripe", "flutterwave", "hubtel"].contains(&name);
        assert_eq!(collected(&shop) > 0, takes_another, "{name}");
    }
}

#[test]
fn a_page_runs_out_after_its_life() {
    for (name, minutes) in [("orange", 10), ("pawapay page", 15), ("wave", 30), ("stripe", 1440)] {
        for (waited, is_paid) in [(minutes - 1, true), (minutes, false)] {
            let (mut shop, _) = row(name).started();
            shop.now = shop.now + MINUTE * waited;
            shop.choose(Pays);
            assert_eq!(
                (collected(&shop) > 0, !shop.account.starts()[0].is_closed),
                (is_paid, is_paid),
                "{name}"
            );
        }
    }
}

#[test]
fn a_page_that_the_shop_closes_cannot_be_paid_or_closed_again() {
    for (name, again) in [("wave", 409), ("stripe", 400), ("flutterwave", 400)] {
        let (mut shop, answer) = row(name).started();
        let path = match answer["id"].as_str() {
            Some(id) => format!("/v1/checkout/sessions/{id}/expire"),
            None => "/v3/payments/link/disable".into(),
        };
        assert_eq!([200, again], [(); 2].map(|()| shop.post(&path, &answer["data"]).0), "{name}");
        assert!(shop.account.starts()[0].is_closed && shop.choose(Pays).is_empty(), "{name}");
    }
}

#[test]
fn a_callback_goes_to_the_address_in_the_request() {
    for name in NAMES {
        let (mut shop, _) = row(name).started();
        let url = shop.choose(Pays).pop().unwrap().url.map(String::from);
        let has_own = ["momo", "daraja", "paybill", "hubtel", "orange"].contains(&name);
        assert_eq!(url.as_deref(), has_own.then_some(HOOK), "{name}");
    }

    let (mut shop, _) =
        row("momo").with("x-callback-url", "https://sika.test/webhooks/momo/a%2Bb/7").started();
    let (callback, source) = (shop.choose(Pays).remove(0), &shop.account.source);
    assert_eq!([callback.path(source), callback.secret_path(source)], ["/webhooks/momo/a%2Bb/7", "a+b/7"]);

    let (mut shop, _) = row("momo").with("x-callback-url", Value::Null).started();
    assert!(shop.choose(Pays).is_empty());
    assert_eq!(collected(&shop), 4250);
}

fn pull(shop: &mut Shop) -> Value {
    let query = json!({
        "ShortCode": "600200", "StartDate": "2026-10-05 00:00:00", "EndDate": "2026-10-05 23:59:59", "OffSetValue": "0",
    });
    shop.post("/pulltransactions/v1/query", &query).1
}

#[test]
fn a_paid_push_to_a_paybill_or_till_is_also_confirmed_and_listed() {
    let to_till = row("paybill").with("TransactionType", "CustomerBuyGoodsOnline").with("PartyB", "880011");
    for (settings, request, reference) in
        [(json!({}), row("paybill"), "order7"), (json!({ "till": "880011" }), to_till, "")]
    {
        let mut shop = Shop::with_settings("paybill", &settings);
        let push_id = request.send(&mut shop).1["CheckoutRequestID"].take();
        let [confirmation, push] = &shop.choose(Pays)[..] else { panic!("two callbacks") };
        let (listed, push) =
            (pull(&mut shop)["Response"][0][0].take(), body(push)["Body"]["stkCallback"].take());
        assert_eq!(confirmation.url, None);
        assert_eq!(listed["billreference"], reference);
        assert_eq!(listed["transactionId"], body(confirmation)["TransID"]);
        assert_eq!(listed["transactionId"], push["CallbackMetadata"]["Item"][1]["Value"]);
        assert_eq!(push["CheckoutRequestID"], push_id);
    }
}

#[test]
fn a_push_to_a_paybill_that_is_not_paid_has_only_its_own_callback() {
    let (mut shop, _) = row("paybill").started();
    let [push] = &shop.choose(Declines)[..] else { panic!("one callback") };
    assert_eq!(body(push)["Body"]["stkCallback"]["ResultCode"], 1032);
    assert_eq!(pull(&mut shop)["ResponseCode"], "1001");
}

#[test]
fn a_stripe_session_gains_an_intent_with_metadata_of_its_own() {
    let (mut shop, made) = row("stripe").started();
    assert_eq!((&made["payment_intent"], &made["status"]), (&Value::Null, &json!("open")));
    shop.choose(Pays);
    let session = shop.get(&format!("/v1/checkout/sessions/{}", made["id"].as_str().unwrap())).1;
    let intent = look_up(&mut shop).1;
    assert_eq!((&session["status"], &session["url"]), (&json!("complete"), &Value::Null));
    assert_eq!(session["payment_intent"], intent["id"]);
    assert_eq!(session["metadata"], json!({ "sika_attempt": "order7" }));
    assert_eq!(intent["metadata"], json!({ "reference": "cart 7" }));
}

#[test]
fn a_stripe_session_that_runs_out_cancels_its_intent() {
    let (mut shop, _) = row("stripe").started();
    shop.choose(Declines);
    let types: Value = shop.choose(NeverAnswers).iter().map(|event| body(event)["type"].take()).collect();
    assert_eq!(types, json!(["checkout.session.expired", "payment_intent.canceled"]));
    assert_eq!(look_up(&mut shop).1["status"], "canceled");
}

#[test]
fn each_try_at_a_flutterwave_link_is_a_sale_of_its_own() {
    let (mut shop, _) = row("flutterwave").started();
    shop.choose(Declines);
    shop.choose(Pays);
    let rows = look_up(&mut shop).1["data"].take();
    assert_eq!([&rows[0]["status"], &rows[1]["status"]], ["successful", "failed"]);
    let back = format!("{DONE}?status=successful&tx_ref=order7&transaction_id={}", rows[0]["id"]);
    assert_eq!(shop.account.return_url(0).unwrap().as_str(), back);
}

#[test]
fn pawapay_sends_a_wave_payer_to_a_page() {
    let mut shop = Shop::at("pawapay");
    let mut predicted = shop.post("/v2/predict-provider", &json!({ "phoneNumber": "+221 77 000 00 01" })).1;
    assert_eq!(predicted.as_object_mut().unwrap().remove("country").unwrap(), "SEN");
    let request = row("pawapay").with("currency", "XOF").with("payer.accountDetails", predicted);
    assert_eq!(request.send(&mut shop).0, 400);

    let answer = request.with("successfulUrl", DONE).with("failedUrl", CART).send(&mut shop).1;
    assert_eq!(answer["nextStep"], "GET_AUTH_URL");
    let deposit = shop.get(&format!("/v2/deposits/{UUID}")).1;
    assert_eq!(deposit["data"]["authorizationUrl"], shop.account.starts()[0].page.as_ref().unwrap().as_str());
    shop.choose(Declines);
    assert_eq!(shop.account.return_url(0).unwrap().as_str(), CART);
}

#[test]
fn orange_s_tokens_are_those_of_its_lookup_and_its_notification() {
    let (mut shop, made) = row("orange").started();
    assert_eq!(body(&shop.choose(Pays)[0])["notif_token"], made["notif_token"]);
    for (token, status) in [(&made["pay_token"], 201), (&made["notif_token"], 400)] {
        let query = json!({ "order_id": "order7", "amount": 2500, "pay_token": token });
        assert_eq!(shop.post("/orange-money-webpay/ci/v1/transactionstatus", &query).0, status);
    }
}
