//! M-Pesa's STK push.

use serde_json::{Value, json};
use sika_core::{Timestamp, money::Currency};

use super::{
    Push, check_password, denial, error, invalid, merchant_request_id, number_setting, result_of, shortcode,
};
use crate::{
    Account, Choice, Feature, Refusal, Start,
    call::Call,
    formats::{Answer, Reply, either},
    start::{Ask, Bad, Fields, Manner, Opens, Written, has_length, is_digits, is_public_url, is_word},
};

const MOST_CENTS: i64 = 250_000 * 100;
/// Safaricom bans these in C2B addresses, and may do so in a push's.
const BANNED_WORDS: [&str; 7] = ["mpesa", "m-pesa", "safaricom", "exe", "cmd", "sql", "query"];

/// At a `c2b` source a sale is a row of Pull, which only a paid push has.
const TO_PAYBILL: Manner =
    Manner { opens: Opens::WhenPaid, sale_id: Some(receipt), events: push_events, ..Manner::PROMPT };
const TO_TILL: Manner = Manner { adjust_sale: |sale| sale.reference = None, ..TO_PAYBILL };

pub(super) fn answer(account: &mut Account, call: &Call<'_>) -> Answer {
    let ["mpesa", "stkpush", "v1", "processrequest"] = call.path[..] else { return None };
    denial(account, call).or_else(|| either(push(account, call)))
}

/// Ten capitals and digits. Those of sales that are not pushed begin with another letter.
pub(super) fn receipt(serial: u64) -> String {
    let digit = |place| char::from_digit((serial / 36_u64.pow(place) % 36) as u32, 36);
    format!("S{}", (0..9).rev().filter_map(digit).collect::<String>().to_uppercase())
}

/// The result's code and words, for a push that may have no sale.
pub(super) fn result(start: &Start) -> (u32, &'static str) {
    match start.choice.map(Choice::reason) {
        None => super::UNDER_WAY,
        Some(None) => super::PAID,
        Some(Some(reason)) => result_of(reason),
    }
}

fn push_events(account: &Account, start: &Start, now: Timestamp) -> Vec<Value> {
    let paid = start.sales.first().and_then(|id| Some((account.sale(id)?, id.clone())));
    vec![Push { id: &start.id, serial: start.terms.serial, result: result(start), paid }.callback(now)]
}

fn is_callback_url(url: &str) -> bool {
    let lower = url.to_lowercase();
    is_public_url(url) && !BANNED_WORDS.iter().any(|word| lower.contains(word))
}

fn read<'a>(account: &Account, body: &'a Fields) -> Result<Ask<'a>, Bad> {
    let (kind, payee) = match number_setting(account, "till") {
        Some(till) => ("CustomerBuyGoodsOnline", till),
        None => ("CustomerPayBillOnline", shortcode(account)),
    };
    body.text("TransactionType", |given| given == kind)?;
    Bad("PartyB").unless(body.decimal("PartyB", Written::EitherWay)? == payee)?;
    let money = body.money("Amount", Written::EitherWay, Currency::KES)?;
    let is_whole = !body.decimal("Amount", Written::EitherWay)?.contains('.');
    Bad("Amount").unless(is_whole && money.minor <= MOST_CENTS)?;
    let phone = |field| {
        let phone = body.decimal(field, Written::EitherWay)?;
        let is_mobile = phone.starts_with("2547") || phone.starts_with("2541");
        Bad(field).unless(is_mobile && is_digits(&phone, 12..=12)).map(|()| phone)
    };
    let prompted = phone("PhoneNumber")?;
    phone("PartyA")?;
    body.optional("TransactionDesc", |text| has_length(text, 1..=13))?;
    Ok(Ask {
        phone: Some(prompted),
        callback_url: Some(body.text("CallBackURL", is_callback_url)?),
        ..Ask::new(money, body.text("AccountReference", |text| is_word(text, 1..=12, ""))?)
    })
}

/// Nothing in a request tells it from an earlier one, so each prompts the payer.
fn push(account: &mut Account, call: &Call<'_>) -> Result<Reply, Reply> {
    const ACCEPTED: &str = "Success. Request accepted for processing";
    const LOCKED: &str =
        "Unable to lock subscriber, a transaction is already in process for the current subscriber";
    let body = Fields::of(call).map_err(invalid)?;
    check_password(account, &body)?;
    let ask = read(account, &body).map_err(invalid)?;
    match account.next_refusal.take() {
        Some(Refusal::UnknownPayer) => return Err(invalid(Bad("PhoneNumber"))),
        Some(Refusal::Amount) => return Err(invalid(Bad("Amount"))),
        Some(Refusal::Unavailable) => return Err(error("500.001.1001", LOCKED)),
        None => {}
    }
    let manner = match number_setting(account, "till") {
        _ if !account.format.has(Feature::OnlyPaid) => &Manner::PROMPT,
        Some(_) => &TO_TILL,
        None => &TO_PAYBILL,
    };
    let id = account.fresh_id(|serial| format!("ws_CO_{serial:024}"), call.now);
    let start = account.begin(manner, id, ask, call.now);
    let answer = json!({
        "MerchantRequestID": merchant_request_id(start.terms.serial), "CheckoutRequestID": start.id,
        "ResponseCode": "0", "ResponseDescription": ACCEPTED, "CustomerMessage": ACCEPTED,
    });
    Ok((200, answer))
}
