//! A good request for each start call.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use sika_core::wire::Request;

use crate::shop::Shop;

pub const UUID: &str = "0b6f3c52-8d1e-4a77-9c40-5e2a1f7d9b01";
pub const DONE: &str = "https://shop.test/done";
pub const CART: &str = "https://shop.test/cart";
pub const HOOK: &str = "https://sika.test/webhooks/source/token/7";

pub const NAMES: [&str; 15] = [
    "momo",
    "daraja",
    "paybill",
    "airtel",
    "flutterwave4",
    "rabbit",
    "rabbit page",
    "pawapay",
    "pawapay page",
    "wave",
    "paystack",
    "stripe",
    "flutterwave",
    "hubtel",
    "orange",
];

pub struct Row {
    source: &'static str,
    path: &'static str,
    headers: Value,
    /// Stripe's is sent as a form.
    body: Value,
}

pub fn daraja_login(shortcode: &str) -> Value {
    let password = STANDARD.encode(format!("{shortcode}key20261005120000"));
    json!({ "BusinessShortCode": shortcode, "Timestamp": "20261005120000", "Password": password })
}

fn push(shortcode: &str) -> Value {
    let mut body = json!({
        "TransactionType": "CustomerPayBillOnline", "PartyB": shortcode, "Amount": "450", "PartyA": "254700000001",
        "PhoneNumber": "254700000001", "CallBackURL": HOOK, "AccountReference": "order7", "TransactionDesc": "Order 7",
    });
    body.as_object_mut().unwrap().append(daraja_login(shortcode).as_object_mut().unwrap());
    body
}

pub fn row(name: &'static str) -> Row {
    let email = "ama@example.com";
    let (path, body) = match name {
        "momo" => (
            "/collection/v1_0/requesttopay",
            json!({
                "amount": "42.50", "currency": "GHS", "externalId": "order7", "payerMessage": "Order 7", "payeeNote": "Order 7",
                "payer": { "partyIdType": "MSISDN", "partyId": "233240000001" },
            }),
        ),
        "daraja" => ("/mpesa/stkpush/v1/processrequest", push("600100")),
        "paybill" => ("/mpesa/stkpush/v1/processrequest", push("600200")),
        "airtel" => (
            "/merchant/v1/payments/",
            json!({
                "reference": "Order7", "subscriber": { "country": "UG", "currency": "UGX", "msisdn": "750000001" },
                "transaction": { "amount": 2500, "country": "UG", "currency": "UGX", "id": "order7" },
            }),
        ),
        "flutterwave4" => (
            "/orchestration/direct-charges",
            json!({
                "amount": 42.5, "currency": "GHS", "reference": "order7", "customer": { "email": email },
                "payment_method": { "type": "mobile_money",
                    "mobile_money": { "country_code": "233", "network": "mtn", "phone_number": "240000001" } },
            }),
        ),
        "rabbit" => (
            "/v1/collect/momo",
            json!({
                "amount": 42.5, "subscriber_number": "0240000001", "network": "MTN", "desc": "order7",
            }),
        ),
        "rabbit page" => {
            ("/v1/checkout/session", json!({ "amount": "42.495", "customer_email": email, "desc": "order7" }))
        }
        "pawapay" => (
            "/v2/deposits",
            json!({
                "depositId": UUID, "amount": "2500", "currency": "UGX", "clientReferenceId": "order7",
                "payer": { "type": "MMO", "accountDetails": { "phoneNumber": "256780000001", "provider": "MTN_MOMO_UGA" } },
            }),
        ),
        "pawapay page" => (
            "/v2/paymentpage",
            json!({
                "depositId": UUID, "returnUrl": DONE, "country": "GHA", "amountDetails": { "amount": "42.5", "currency": "GHS" },
                "metadata": [{ "order": "order7" }],
            }),
        ),
        "wave" => (
            "/v1/checkout/sessions",
            json!({
                "amount": "2500", "currency": "XOF", "success_url": DONE, "error_url": CART, "client_reference": "order7",
            }),
        ),
        "paystack" => (
            "/transaction/initialize",
            json!({
                "email": email, "amount": 250_000, "currency": "XOF", "reference": "order7", "callback_url": DONE,
            }),
        ),
        "stripe" => (
            "/v1/checkout/sessions",
            json!({
                "mode": "payment", "success_url": DONE, "cancel_url": CART, "line_items[0][quantity]": "1",
                "line_items[0][price_data][currency]": "ugx", "line_items[0][price_data][unit_amount]": "250000",
                "line_items[0][price_data][product_data][name]": "Order 7", "metadata[sika_attempt]": "order7",
                "payment_intent_data[metadata][reference]": "cart 7",
            }),
        ),
        "flutterwave" => (
            "/v3/payments",
            json!({
                "tx_ref": "order7", "amount": "42.50", "currency": "GHS", "redirect_url": DONE, "customer": { "email": email },
            }),
        ),
        "hubtel" => (
            "/items/initiate",
            json!({
                "totalAmount": 42.5, "description": "Order 7", "callbackUrl": HOOK, "returnUrl": DONE, "cancellationUrl": CART,
                "merchantAccountNumber": "2010001", "clientReference": "order7",
            }),
        ),
        "orange" => (
            "/orange-money-webpay/ci/v1/webpayment",
            json!({
                "merchant_key": "key", "currency": "XOF", "order_id": "order7", "amount": 2500, "return_url": DONE,
                "cancel_url": CART, "notif_url": HOOK, "lang": "fr", "reference": "Example Shop",
            }),
        ),
        _ => panic!("no row is named {name}"),
    };
    let source = name.trim_end_matches(" page");
    let headers = match source {
        "momo" => json!({ "x-reference-id": UUID, "x-callback-url": HOOK }),
        "rabbit" | "stripe" => json!({ "idempotency-key": "first" }),
        _ => json!({}),
    };
    Row { source, path, headers, body }
}

impl Row {
    /// The same with one header, or the field at a dotted path, changed. Null takes it out.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        let mut steps: Vec<&str> = name.split('.').collect();
        let last = steps.pop().unwrap();
        let root = if self.headers.get(name).is_some() { &mut self.headers } else { &mut self.body };
        let parent = steps.into_iter().fold(root, |parent, step| &mut parent[step]);
        match value.into() {
            Value::Null => _ = parent.as_object_mut().unwrap().remove(last).unwrap(),
            value => parent[last] = value,
        }
        self
    }

    pub fn at(self, path: &'static str) -> Self {
        Self { path, ..self }
    }

    pub fn request(&self, shop: &mut Shop) -> Request {
        let request = pairs(&self.headers)
            .into_iter()
            .fold(shop.request(self.path), |request, (name, value)| request.header(name, value));
        if self.source == "stripe" {
            request.post_form(&pairs(&self.body))
        } else {
            request.post_json(&self.body)
        }
    }

    pub fn send(&self, shop: &mut Shop) -> (u16, Value) {
        let request = self.request(shop);
        shop.send(&request)
    }

    pub fn shop(&self) -> Shop {
        Shop::at(self.source)
    }

    /// A new shop that has sent it, and the answer's body.
    pub fn started(&self) -> (Shop, Value) {
        let mut shop = self.shop();
        let answer = self.send(&mut shop).1;
        (shop, answer)
    }
}

fn pairs(object: &Value) -> Vec<(&str, &str)> {
    object.as_object().unwrap().iter().map(|(name, value)| (name.as_str(), value.as_str().unwrap())).collect()
}
