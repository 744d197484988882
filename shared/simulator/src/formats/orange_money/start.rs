//! Starting an Orange web payment.

use serde_json::json;
use sika_core::time::MINUTE;
use sika_providers::Credential;

use super::{denial, environment, notif_token};
use crate::{
    Account, Refusal,
    call::Call,
    formats::{Answer, Reply, default_currency, either, lookup_token},
    start::{Ask, Bad, Fields, Manner, Tries, Unanswered, Written, has_length, is_web_url, is_word},
};

/// A page that runs out stays `INITIATED` in lookups.
const PAGE: Manner = Manner { tries: Tries::Once, unanswered: Unanswered::Closes, ..Manner::PAGE };

pub(super) fn answer(account: &mut Account, call: &Call<'_>) -> Answer {
    match call.path[..] {
        ["orange-money-webpay", named, "v1", "webpayment"] if named == environment(account) => {
            denial(account, call).or_else(|| either(web_payment(account, call)))
        }
        _ => None,
    }
}

fn error(status: u16, code: u16, message: &str, description: &str) -> Reply {
    (status, json!({ "code": code, "message": message, "description": description }))
}

fn invalid(Bad(field): Bad) -> Reply {
    error(400, 24, "Invalid body field", field)
}

/// The only currency of an environment, where that is known.
fn currency_of(environment: &str) -> Option<&'static str> {
    match environment {
        "bf" | "ci" | "gw" | "ml" | "ne" | "sn" => Some("XOF"),
        "cf" | "cm" => Some("XAF"),
        "gn" => Some("GNF"),
        "mg" => Some("MGA"),
        _ => None,
    }
}

fn read<'a>(account: &Account, call: &Call<'_>, body: &'a Fields) -> Result<Ask<'a>, Bad> {
    body.text("merchant_key", |key| !key.is_empty() && key == account.credential(Credential::MerchantKey))?;
    let currency = if environment(account) == "dev" {
        // The sandbox's money has no ISO code, so the books count it as the source's usual currency.
        body.text("currency", |code| code == "OUV")?;
        default_currency(&account.source)
    } else {
        body.text("currency", |code| currency_of(environment(account)).is_none_or(|only| only == code))?;
        body.currency("currency")?
    };
    let money = body.money("amount", Written::AsNumber, currency)?;
    Bad("amount").unless(money.is_whole())?;
    body.optional("reference", |name| has_length(name, 1..=30))?;
    body.optional("lang", |language| is_word(language, 2..=2, ""))?;
    let url = |field| body.text(field, |url| is_web_url(url) && url.len() <= 120).map(Some);
    Ok(Ask {
        callback_url: url("notif_url")?,
        return_url: url("return_url")?,
        cancel_url: url("cancel_url")?,
        expires_at: Some(call.now + MINUTE * 10),
        ..Ask::new(money, body.text("order_id", |id| is_word(id, 1..=30, "_"))?)
    })
}

fn web_payment(account: &mut Account, call: &Call<'_>) -> Result<Reply, Reply> {
    let body = Fields::of(call).map_err(invalid)?;
    let ask = read(account, call, &body).map_err(|Bad(field)| match body.get(field).is_null() {
        true => error(400, 23, "Missing body field", field),
        false => invalid(Bad(field)),
    })?;
    match account.next_refusal.take() {
        Some(Refusal::Amount) => return Err(invalid(Bad("amount"))),
        Some(Refusal::UnknownPayer | Refusal::Unavailable) => return Err(invalid(Bad("body"))),
        None => {}
    }
    let id = ask.reference;
    if account.is_taken(id) {
        return Err(error(403, 1204, "Forbidden", "The order id already exists"));
    }
    let page = account.begin(&PAGE, id.to_owned(), ask, call.now).page.clone();
    let answer = json!({
        "status": 201, "message": "OK", "pay_token": lookup_token(id), "payment_url": page,
        "notif_token": account.sale(id).map(notif_token),
    });
    Ok((201, answer))
}
