//! Web Rabbit's prompt and hosted checkout.

use serde_json::json;
use sika_core::money::{Currency, Money, Unit};

use super::transaction;
use crate::{
    Account, Reason, Refusal,
    call::Call,
    formats::{Answer, Reply, either},
    index::hash,
    start::{Ask, Bad, Fields, Manner, Tries, Use, Written, is_digits, is_email, is_word},
};

const CHECKOUT: Manner = Manner { tries: Tries::Once, ..Manner::PAGE };
const LONGEST_DESC: usize = 100;

pub(super) fn answer(account: &mut Account, call: &Call<'_>) -> Answer {
    match call.path[..] {
        ["v1", "collect", "momo"] => either(collect(account, call)),
        ["v1", "checkout", "session"] => either(checkout(account, call)),
        _ => None,
    }
}

fn error(status: u16, words: &str) -> Reply {
    (status, json!({ "error": words }))
}

fn invalid(Bad(field): Bad) -> Reply {
    error(400, &format!("invalid {field}"))
}

/// Every id has twelve digits, so these keep far from the small numbers of other sales.
fn transaction_id(serial: u64) -> String {
    format!("9{:011}", serial % 100_000_000_000)
}

/// It rounds to pesewas.
fn amount(body: &Fields) -> Result<Money, Bad> {
    let text = body.decimal("amount", Written::EitherWay)?;
    let (kept, rest) = text.split_at(text.find('.').map_or(text.len(), |point| text.len().min(point + 3)));
    let mut money = Money::parse(kept, Currency::GHS, Unit::Major).map_err(|_| Bad("amount"))?;
    money.minor += i64::from(rest >= "5");
    Bad("amount").unless(money.minor > 0).map(|()| money)
}

fn national(number: &str) -> Option<&str> {
    number.strip_prefix('0').or(number.strip_prefix("233")).filter(|digits| is_digits(digits, 9..=9))
}

/// What both calls take. Each also needs some of it.
fn read<'a>(body: &'a Fields, needed: &[&'static str], channel: &str) -> Result<Ask<'a>, Bad> {
    needed.iter().try_for_each(|&field| Bad(field).unless(!body.get(field).is_null()))?;
    let number = body.optional("subscriber_number", |text| national(text).is_some())?;
    body.optional("network", |network| ["MTN", "TELECEL", "AT", "GMONEY"].contains(&network))?;
    body.optional("channel", |channel| ["ANY", "MOMO", "CARD"].contains(&channel))?;
    body.optional("customer_email", is_email)?;
    let desc = body.optional("desc", |text| is_word(text, 0..=usize::MAX, ""))?.unwrap_or_default();
    Ok(Ask {
        phone: number.and_then(national).map(|digits| format!("233{digits}")),
        echo: json!({ "channel": channel }),
        ..Ask::new(amount(body)?, &desc[..desc.len().min(LONGEST_DESC)])
    })
}

fn collect(account: &mut Account, call: &Call<'_>) -> Result<Reply, Reply> {
    let body = Fields::of(call).map_err(invalid)?;
    let ask = read(&body, &["subscriber_number", "network"], "momo").map_err(invalid)?;
    let key = call.header("idempotency-key");
    Bad("Idempotency-Key").unless(key.len() <= 255).map_err(invalid)?;
    let request = hash(&body.0);
    match account.keys.check(key, request, call.now) {
        Use::First => {}
        Use::Repeat(reply) => return Ok(reply),
        Use::Changed => return Err(error(409, "Idempotency-Key reused with a different request body")),
        Use::Expired => return Err(error(409, "Idempotency-Key expired; use a new key")),
    }
    let id = account.fresh_id(transaction_id, call.now);
    let reply = match account.next_refusal.take() {
        Some(Refusal::Amount) => return Err(invalid(Bad("amount"))),
        Some(Refusal::UnknownPayer) => error(422, "account_not_found"),
        Some(Refusal::Unavailable) => {
            // What fails during the call has no webhook.
            account.fail_at_once(&id, ask, Reason::Unavailable, call.now);
            (502, json!({ "transaction_id": id, "status": "failed", "code": "upstream_error" }))
        }
        None => {
            account.begin(&Manner::PROMPT, id.clone(), ask, call.now);
            let mut answer = account.sale(&id).map(transaction).unwrap_or_default();
            answer["account_name"] = "AMA MENSAH".into();
            (202, answer)
        }
    };
    if !key.is_empty() {
        let made = account.is_taken(&id).then_some(id.as_str());
        account.keys.keep(key, request, made, &reply, call.now);
    }
    Ok(reply)
}

/// It ignores the idempotency key.
fn checkout(account: &mut Account, call: &Call<'_>) -> Result<Reply, Reply> {
    let body = Fields::of(call).map_err(invalid)?;
    let ask = read(&body, &["customer_email"], "checkout").map_err(invalid)?;
    match account.next_refusal.take() {
        Some(Refusal::UnknownPayer) => return Err(invalid(Bad("subscriber_number"))),
        Some(Refusal::Amount) => return Err(invalid(Bad("amount"))),
        Some(Refusal::Unavailable) => return Err(error(502, "upstream_error")),
        None => {}
    }
    let id = account.fresh_id(transaction_id, call.now);
    let start = account.begin(&CHECKOUT, id, ask, call.now);
    Ok((201, json!({ "transaction_id": start.id, "status": "pending", "checkout_url": start.page })))
}
