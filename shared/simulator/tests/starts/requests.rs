//! Which requests start a payment, and which are refused.

use serde_json::{Value, json};
use sika_core::{Secret, signature::Scheme, time::MINUTE, wire::Request};
use sika_providers::Credential;
use sika_simulator::{Refusal, State};

use crate::{
    rows::{NAMES, UUID, row},
    shop::{Shop, body, line},
};

#[test]
fn a_good_request_makes_one_start() {
    for (name, expected) in [
        ("momo", "202 GHS 42.50 order7 233240000001 prompt"),
        ("daraja", "200 KES 450.00 order7 254700000001 prompt"),
        ("paybill", "200 KES 450.00 order7 254700000001 prompt"),
        ("airtel", "200 UGX 2500 order7 256750000001 prompt"),
        ("flutterwave4", "201 GHS 42.50 order7 233240000001 prompt"),
        ("rabbit", "202 GHS 42.50 order7 233240000001 prompt"),
        ("rabbit page", "201 GHS 42.50 order7 - page"),
        ("pawapay", "200 UGX 2500 order7 256780000001 prompt"),
        ("pawapay page", "200 GHS 42.50 0b6f3c52-8d1e-4a77-9c40-5e2a1f7d9b01 - page"),
        ("wave", "200 XOF 2500 order7 - page"),
        ("paystack", "200 XOF 2500 order7 - page"),
        ("stripe", "200 UGX 2500 order7 - page"),
        ("flutterwave", "200 GHS 42.50 order7 - page"),
        ("hubtel", "200 GHS 42.50 order7 - page"),
        ("orange", "201 XOF 2500 order7 - page"),
    ] {
        let mut shop = row(name).shop();
        let (status, answer) = row(name).send(&mut shop);
        let [start] = shop.account.starts() else { panic!("{name}: {answer}") };
        let (phone, kind) =
            (start.phone.as_deref().unwrap_or("-"), start.page.as_ref().map_or("prompt", |_| "page"));
        assert_eq!(
            format!("{status} {} {} {phone} {kind}", start.money, start.reference),
            expected,
            "{name}"
        );
        if let Some(page) = &start.page {
            assert!(page.as_str().starts_with("https://provider.test/base/"), "{page}");
            assert!(answer.to_string().contains(page.as_str()), "{name}: {answer}");
            assert_eq!(shop.account.place_of_page(page), Some(0));
        }
    }
}

#[test]
fn a_malformed_request_is_refused_in_the_provider_s_words() {
    let long = |length| json!("a".repeat(length));
    for (name, field, value, status, words) in [
        ("momo", "x-reference-id", json!("0b6f3c52-8d1e-1a77-9c40-5e2a1f7d9b01"), 400, "x-reference-id"),
        ("momo", "x-callback-url", json!("https://192.0.2.1/hook"), 500, "INVALID_CALLBACK_URL_HOST"),
        ("momo", "amount", json!(42.5), 400, "amount"),
        ("momo", "currency", json!("EUR"), 500, "INVALID_CURRENCY"),
        ("momo", "payer.partyId", json!("0240000001"), 400, "partyId"),
        ("momo", "payerMessage", json!("Ama's order"), 400, "payerMessage"),
        ("momo", "payeeNote", long(161), 400, "payeeNote"),
        ("momo", "payeeNote", json!(""), 500, "INTERNAL_PROCESSING_ERROR"),
        ("daraja", "Password", json!("a2V5"), 500, "Wrong credentials"),
        ("daraja", "Amount", json!("450.00"), 400, "Invalid Amount"),
        ("daraja", "Amount", json!(250_001), 400, "Invalid Amount"),
        ("daraja", "PhoneNumber", json!("0700000001"), 400, "Invalid PhoneNumber"),
        ("daraja", "AccountReference", long(13), 400, "Invalid AccountReference"),
        ("daraja", "AccountReference", json!("order-7"), 400, "Invalid AccountReference"),
        ("daraja", "TransactionDesc", long(14), 400, "Invalid TransactionDesc"),
        ("daraja", "CallBackURL", json!("http://sika.test/hook"), 400, "Invalid CallBackURL"),
        ("daraja", "CallBackURL", json!("https://sika.test/webhooks/MPesa/t"), 400, "Invalid CallBackURL"),
        ("paybill", "TransactionType", json!("CustomerBuyGoodsOnline"), 400, "Invalid TransactionType"),
        ("paybill", "PartyB", json!("600100"), 400, "Invalid PartyB"),
        ("airtel", "subscriber.msisdn", json!("256750000001"), 200, "ESB000033"),
        ("airtel", "subscriber.country", json!("KE"), 200, "ESB000034"),
        ("airtel", "transaction.currency", json!("KES"), 200, "ESB000035"),
        ("airtel", "transaction.amount", json!("2500"), 200, "DP00800001004"),
        ("airtel", "transaction.id", json!(UUID), 200, "ESB000008"),
        ("airtel", "reference", json!("Order 7"), 200, "ESB000008"),
        ("flutterwave4", "reference", json!("order_7"), 400, "10400"),
        ("flutterwave4", "customer.email", Value::Null, 400, "10400"),
        ("flutterwave4", "amount", json!("42.50"), 400, "10400"),
        ("flutterwave4", "currency", json!("KES"), 400, "1125400"),
        ("flutterwave4", "payment_method.mobile_money.network", json!("telecel"), 400, "1127400"),
        (
            "flutterwave4",
            "payment_method.mobile_money.phone_number",
            json!("233240000001"),
            400,
            "phone_number",
        ),
        ("rabbit", "network", json!("VODAFONE"), 400, "network"),
        ("rabbit", "network", Value::Null, 400, "network"),
        ("rabbit", "subscriber_number", json!("+233240000001"), 400, "subscriber_number"),
        ("rabbit", "desc", json!("order-7"), 400, "desc"),
        ("rabbit", "amount", json!("0.004"), 400, "amount"),
        ("rabbit page", "customer_email", Value::Null, 400, "customer_email"),
        ("pawapay", "depositId", json!("order7"), 400, "INVALID_PARAMETER"),
        ("pawapay", "callbackUrl", json!("https://sika.test"), 400, "UNSUPPORTED_PARAMETER"),
        ("pawapay", "amount", json!("2500.00"), 200, "INVALID_AMOUNT"),
        ("pawapay", "currency", json!("GHS"), 200, "INVALID_CURRENCY"),
        ("pawapay", "customerMessage", json!("order-7"), 400, "customerMessage"),
        ("pawapay", "metadata", json!({ "order": "7" }), 400, "metadata"),
        ("pawapay", "payer.accountDetails.provider", json!("MTN"), 200, "INVALID_PROVIDER"),
        ("pawapay", "payer.accountDetails.phoneNumber", json!("+256780000001"), 200, "INVALID_PHONE_NUMBER"),
        ("pawapay page", "country", Value::Null, 400, "MISSING_PARAMETER"),
        ("pawapay page", "amountDetails.amount", json!("42.50"), 200, "INVALID_AMOUNT"),
        ("pawapay page", "clientReferenceId", json!("order7"), 400, "UNSUPPORTED_PARAMETER"),
        ("wave", "amount", json!(2500), 400, "request-validation-error"),
        ("wave", "success_url", json!("http://shop.test/done"), 400, "success_url"),
        ("wave", "error_url", Value::Null, 400, "error_url"),
        ("wave", "restrict_payer_mobile", json!("221770000001"), 400, "restrict_payer_mobile"),
        ("paystack", "email", json!("ama@localhost"), 400, "email"),
        ("paystack", "amount", json!(2550), 400, "invalid_amount"),
        ("paystack", "reference", json!("order_7"), 400, "reference"),
        ("paystack", "currency", json!("UGX"), 400, "unsupported_currency"),
        ("stripe", "success_url", Value::Null, 400, "parameter_missing"),
        ("stripe", "cancel_url", json!("/cart"), 400, "url_invalid"),
        ("stripe", "amount", json!("2500"), 400, "parameter_unknown"),
        ("stripe", "line_items[0][price_data][unit_amount]", json!("2550"), 400, "unit_amount"),
        ("stripe", "metadata[reference]", long(501), 400, "metadata[reference]"),
        // A second short of half an hour ahead.
        ("stripe", "expires_at", json!("1791192599"), 400, "expires_at"),
        ("flutterwave", "customer.email", Value::Null, 400, "customer.email"),
        ("flutterwave", "redirect_url", Value::Null, 400, "redirect_url"),
        ("flutterwave", "tx_ref", long(101), 400, "tx_ref"),
        ("hubtel", "clientReference", long(33), 400, "clientReference"),
        ("hubtel", "merchantAccountNumber", json!(2_010_001), 400, "merchantAccountNumber"),
        ("hubtel", "description", json!("Tea & bread"), 400, "description"),
        ("hubtel", "totalAmount", json!("42.50"), 400, "4000"),
        ("orange", "merchant_key", json!("another"), 400, "merchant_key"),
        ("orange", "order_id", long(31), 400, "order_id"),
        ("orange", "currency", json!("OUV"), 400, "currency"),
        ("orange", "amount", json!("2500"), 400, "amount"),
        ("orange", "notif_url", json!(format!("https://sika.test/{}", "a".repeat(103))), 400, "notif_url"),
        ("orange", "cancel_url", Value::Null, 400, "Missing body field"),
    ] {
        let mut shop = row(name).shop();
        let answer = row(name).with(field, value).send(&mut shop);
        assert!(answer.0 == status && answer.1.to_string().contains(words), "{name} {field}: {answer:?}");
        assert!(shop.account.starts().is_empty() && shop.account.sales().is_empty(), "{name} {field}");
    }
}

#[test]
fn a_get_or_a_call_with_no_credentials_starts_nothing() {
    for name in NAMES {
        let mut shop = row(name).shop();
        let good = row(name).request(&mut shop);
        let mut anonymous = good.clone();
        anonymous.headers.retain(|(name, _)| name != "authorization");
        for request in [Request { body: None, ..good }, anonymous] {
            assert!(shop.send(&request).0 >= 400, "{name}");
        }
        assert!(shop.account.starts().is_empty(), "{name}");
    }
}

#[test]
fn a_lookup_that_is_posted_is_refused() {
    let (mut shop, _) = row("paystack").started();
    assert_eq!(shop.get("/transaction/verify/order7").0, 200);
    assert_eq!(shop.post("/transaction/verify/order7", &json!({})).0, 400);
}

#[test]
fn a_loopback_address_stands_in_for_a_public_one() {
    for (name, field) in [("momo", "x-callback-url"), ("daraja", "CallBackURL"), ("wave", "error_url")] {
        let (shop, answer) = row(name).with(field, "http://127.0.0.1:9000/hook").started();
        assert_eq!(shop.account.starts().len(), 1, "{name}: {answer}");
    }
}

#[test]
fn orange_s_sandbox_takes_only_its_own_currency() {
    let mut shop = Shop::with_settings("orange", &json!({ "environment": "dev" }));
    let request = row("orange").at("/orange-money-webpay/dev/v1/webpayment");
    assert_eq!(request.send(&mut shop).0, 400);
    assert_eq!(request.with("currency", "OUV").send(&mut shop).0, 201);
}

#[test]
fn wave_wants_a_fresh_signature_of_the_exact_body() {
    let (mut shop, secret) = (Shop::at("wave"), Secret::new("aks").unwrap());
    shop.account.source.account.credentials.push((Credential::ApiSigningSecret, secret.clone()));
    let request = row("wave").request(&mut shop);
    let (sent, now) = (request.body.clone().unwrap(), shop.now);
    for (signed, at, status) in [(&b""[..], now, 401), (&sent, now - MINUTE * 6, 401), (&sent, now, 200)] {
        let scheme = Scheme::timestamped("wave-signature", "{timestamp}{body}");
        let (name, value) = scheme.sign(std::slice::from_ref(&secret), "", signed, at).remove(0);
        assert_eq!(shop.send(&request.clone().header(&name, value)).0, status);
    }
}

#[test]
fn a_refusal_starts_nothing_and_is_used_once() {
    for name in NAMES {
        for refusal in [Refusal::UnknownPayer, Refusal::Amount, Refusal::Unavailable] {
            let mut shop = row(name).shop();
            shop.account.next_refusal = Some(refusal);
            row(name).send(&mut shop);
            assert!(shop.account.starts().is_empty(), "{name} {refusal:?}");
            assert!(
                shop.account.sales().iter().all(|sale| sale.state == State::Failed),
                "{name} {refusal:?}"
            );
            assert_eq!(shop.account.next_refusal, None, "{name} {refusal:?}");
        }
    }
}

#[test]
fn a_refusal_is_in_the_provider_s_words() {
    for (name, refusal, words) in [
        ("daraja", Refusal::Unavailable, "Unable to lock subscriber"),
        ("rabbit", Refusal::UnknownPayer, r#"422 {"error":"account_not_found"}"#),
        ("rabbit", Refusal::Unavailable, "upstream_error"),
        ("pawapay", Refusal::Amount, "AMOUNT_OUT_OF_BOUNDS"),
        ("flutterwave4", Refusal::Amount, "1130400"),
        ("stripe", Refusal::Amount, "amount_too_small"),
    ] {
        let mut shop = row(name).shop();
        shop.account.next_refusal = Some(refusal);
        let answer = line(row(name).send(&mut shop));
        assert!(answer.contains(words), "{name}: {answer}");
    }
}

#[test]
fn mtn_accepts_an_unknown_payer_and_then_calls_back() {
    let mut shop = Shop::at("momo");
    shop.account.next_refusal = Some(Refusal::UnknownPayer);
    assert_eq!(row("momo").send(&mut shop).0, 202);
    assert_eq!(shop.get(&format!("/collection/v1_0/requesttopay/{UUID}")).1["reason"], "PAYER_NOT_FOUND");
    let callbacks = shop.account.take_callbacks(shop.now);
    assert_eq!(
        callbacks.iter().map(|callback| body(callback)["status"].clone()).collect::<Value>(),
        json!(["FAILED"])
    );
}
