//! Making a Wave checkout session, and ending one early.

use serde_json::json;

use super::{SESSION_LIFE, denial, session};
use crate::{
    Account, Refusal,
    call::Call,
    formats::{Answer, Reply, either},
    start::{Ask, Bad, Fields, Manner, Unanswered, Written, has_length, is_international, is_public_url},
};

const SESSION: Manner = Manner { unanswered: Unanswered::Closes, ..Manner::PAGE };

pub(super) fn answer(account: &mut Account, call: &Call<'_>) -> Answer {
    match call.path[..] {
        ["v1", "checkout", "sessions"] => denial(account, call).or_else(|| either(create(account, call))),
        ["v1", "checkout", "sessions", id, "expire"] => {
            denial(account, call).or_else(|| Some(expire(account, call, id)))
        }
        _ => None,
    }
}

fn error(status: u16, code: &str, message: &str) -> Reply {
    (status, json!({ "code": code, "message": message }))
}

fn invalid(Bad(field): Bad) -> Reply {
    error(400, "request-validation-error", &format!("{field} is not valid"))
}

fn read<'a>(call: &Call<'_>, body: &'a Fields) -> Result<Ask<'a>, Bad> {
    body.text("currency", |code| code == "XOF")?;
    body.text("amount", |text| !text.contains('.'))?;
    let money = body.money("amount", Written::AsText, body.currency("currency")?)?;
    let reference = body.optional("client_reference", |text| has_length(text, 0..=255))?;
    let is_e164 = |text: &str| text.strip_prefix('+').is_some_and(is_international);
    Ok(Ask {
        phone: body.optional("restrict_payer_mobile", is_e164)?.map(|number| number[1..].to_owned()),
        return_url: Some(body.text("success_url", is_public_url)?),
        cancel_url: Some(body.text("error_url", is_public_url)?),
        expires_at: Some(call.now + SESSION_LIFE),
        echo: body.picked(&["success_url", "error_url"]),
        ..Ask::new(money, reference.unwrap_or_default())
    })
}

/// Several sessions can share a reference, so a repeat makes a second one.
fn create(account: &mut Account, call: &Call<'_>) -> Result<Reply, Reply> {
    let body = Fields::of(call).map_err(invalid)?;
    let ask = read(call, &body).map_err(invalid)?;
    match account.next_refusal.take() {
        Some(Refusal::UnknownPayer) => return Err(invalid(Bad("restrict_payer_mobile"))),
        Some(Refusal::Amount) => return Err(invalid(Bad("amount"))),
        Some(Refusal::Unavailable) => return Err(error(503, "service-unavailable", "Try again later")),
        None => {}
    }
    let id = account.fresh_id(|serial| format!("cos-s{serial:x}"), call.now);
    account.begin(&SESSION, id.clone(), ask, call.now);
    Ok((200, account.sale(&id).map(|sale| session(account, sale, call.now)).unwrap_or_default()))
}

fn expire(account: &mut Account, call: &Call<'_>, id: &str) -> Reply {
    match account.place_of_start(id) {
        None => error(404, "checkout-session-not-found", "No such session"),
        Some(place) if account.close_if_waiting(place, call.now) => (200, "".into()),
        Some(_) => error(409, "checkout-session-conflict", "The session is complete or expired"),
    }
}
