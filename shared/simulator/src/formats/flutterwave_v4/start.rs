//! Flutterwave v4's direct charge.

use serde_json::{Value, json};

use super::{denial, stored_charge};
use crate::{
    Account, Refusal, Start,
    call::Call,
    formats::{Answer, Reply, either},
    start::{
        Ask, Bad, Fields, Manner, Medium, Unanswered, Written, has_length, is_any, is_digits, is_email,
        is_web_url, is_word,
    },
};

const COUNTRY: &str = "payment_method.mobile_money.country_code";
const NETWORK: &str = "payment_method.mobile_money.network";
const PHONE: &str = "payment_method.mobile_money.phone_number";

/// Each calling code's currency and networks.
const MARKETS: &[(&str, &str, &[&str])] = &[
    ("221", "XOF", &["orange", "freemoney", "emoney"]),
    ("225", "XOF", &["mtn", "moov", "orange", "wave"]),
    ("226", "XOF", &["orange", "mobicash"]),
    ("233", "GHS", &["mtn", "vodafone", "airteltigo"]),
    ("237", "XAF", &["mtn", "orange"]),
    ("250", "RWF", &["mtn", "airtel"]),
    ("254", "KES", &["mpesa", "airtel"]),
    ("255", "TZS", &["airtel", "tigo", "halopesa", "vodafone"]),
    ("256", "UGX", &["mtn", "airtel"]),
    ("265", "MWK", &["airtel"]),
];

/// Nothing is known to end a charge that the payer ignores.
const PROMPT: Manner = Manner { unanswered: Unanswered::StaysOpen, ..Manner::PROMPT };
/// Wave has no prompts.
const PAGE: Manner = Manner { medium: Medium::Page, ..PROMPT };

pub(super) fn answer(account: &mut Account, call: &Call<'_>) -> Answer {
    let ["orchestration", "direct-charges"] = call.path[..] else { return None };
    denial(account, call).or_else(|| either(charge(account, call)))
}

fn error(status: u16, kind: &str, code: &str, message: &str) -> Reply {
    (status, json!({ "status": "failed", "error": { "type": kind, "code": code, "message": message } }))
}

fn invalid(Bad(field): Bad) -> Reply {
    let code = match field {
        "currency" => "1125400",
        COUNTRY => "1126400",
        NETWORK => "1127400",
        "redirect_url" => "1141400",
        _ => "10400",
    };
    error(400, "REQUEST_NOT_VALID", code, &format!("{field} is not valid"))
}

fn read<'a>(call: &Call<'_>, body: &'a Fields) -> Result<Ask<'a>, Bad> {
    let key = call.header("x-idempotency-key");
    Bad("X-Idempotency-Key").unless(key.is_empty() || has_length(key, 12..=255))?;
    body.text("payment_method.type", |kind| kind == "mobile_money")?;
    let code = body.text(COUNTRY, is_any)?;
    let (_, currency, networks) = MARKETS.iter().find(|market| market.0 == code).ok_or(Bad(COUNTRY))?;
    body.text(NETWORK, |given| networks.iter().any(|network| network.eq_ignore_ascii_case(given)))?;
    let national = body.text(PHONE, |text| is_digits(text, 7..=10))?;
    body.text("currency", |given| given == *currency)?;
    body.text("customer.email", is_email)?;
    for name in ["customer.name.first", "customer.name.last"] {
        body.optional(name, |text| is_word(text, 2..=50, " ,.'-"))?;
    }
    let meta = body.get("meta");
    let has_strings = meta.as_object().is_some_and(|meta| meta.values().all(Value::is_string));
    Bad("meta").unless(meta.is_null() || has_strings)?;
    let money = body.money("amount", Written::AsNumber, body.currency("currency")?)?;
    Ok(Ask {
        phone: Some(format!("{code}{national}")),
        return_url: body.optional("redirect_url", is_web_url)?,
        echo: body.picked(&["meta"]),
        ..Ask::new(money, body.text("reference", |text| is_word(text, 6..=42, "-"))?)
    })
}

/// How long it keeps an idempotency key is not published, so here it keeps none, and only the reference stops a repeat.
fn charge(account: &mut Account, call: &Call<'_>) -> Result<Reply, Reply> {
    let body = Fields::of(call).map_err(invalid)?;
    let ask = read(call, &body).map_err(invalid)?;
    match account.next_refusal.take() {
        Some(Refusal::UnknownPayer) => return Err(invalid(Bad(PHONE))),
        Some(Refusal::Amount) => {
            return Err(error(400, "AMOUNT_TOO_LOW", "1130400", "The amount is too low"));
        }
        Some(Refusal::Unavailable) => return Err(invalid(Bad("payment_method"))),
        None => {}
    }
    if account.with_reference(ask.reference).next().is_some() {
        return Err(error(409, "CHARGE_ALREADY_EXISTS", "1100409", "A charge has this reference"));
    }
    let is_wave = body.get(NETWORK).as_str().is_some_and(|network| network.eq_ignore_ascii_case("wave"));
    let id = account.fresh_id(|serial| format!("chg_St{serial}"), call.now);
    account.begin(if is_wave { &PAGE } else { &PROMPT }, id.clone(), ask, call.now);
    let data = account.sale(&id).map(|sale| stored_charge(account, sale));
    Ok((201, json!({ "status": "success", "message": "Charge created", "data": data })))
}

/// What the payer of a pending charge must do.
pub(super) fn next_action(start: &Start) -> Value {
    match &start.page {
        Some(url) => json!({ "type": "redirect_url", "redirect_url": { "url": url } }),
        None => {
            json!({ "type": "payment_instruction", "payment_instruction": { "note": "Approve it on your phone" } })
        }
    }
}
