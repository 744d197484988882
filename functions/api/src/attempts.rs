//! `/v1/attempts`.

use http::{HeaderMap, StatusCode};
use sika_core::{
    address::{parse_email, parse_return_url},
    attempt::{Details, Wish},
    json::Object,
    ledger::Contradiction,
    reply,
    reply::Reply,
    text,
};
use sika_engine::Engine;

use crate::{
    answer, paging,
    refusal::{Refusal, bad},
    request::{Parameters, body_with, check_filled, needed_reference, optional},
};

const FIELDS: [&str; 8] =
    ["reference", "source", "phone", "network", "email", "return_url", "amount", "amount_minor"];
/// For a phone number or a network's name.
const MAX_WORD_BYTES: usize = 100;

/// `POST /v1/attempts`.
pub(crate) async fn start(engine: &Engine, headers: &HeaderMap, body: &[u8]) -> Result<Reply, Refusal> {
    let sent =
        headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes())).unwrap_or_default();
    let key = sent.parse().map_err(|rule| bad("Idempotency-Key", rule))?;
    let (attempt, added) =
        Box::pin(engine.attempts().start(&key, &wish(&body_with(body, &FIELDS)?)?)).await?;
    Ok(reply::json(answer::status_of(added), &attempt))
}

fn wish(body: &Object<'_>) -> Result<Wish, Refusal> {
    check_filled(body, &["amount", "amount_minor"])?;
    let details = Details {
        phone: typed(body, "phone", parse_word)?,
        network: typed(body, "network", parse_word)?,
        email: typed(body, "email", parse_email)?,
        return_url: optional(body, "return_url", parse_return_url)?,
        description: None,
    };
    Ok(Wish {
        reference: needed_reference(body)?,
        source: body.need_text("source")?,
        details,
        amount: body.text("amount"),
        amount_minor: body.text("amount_minor"),
        browser: None,
    })
}

/// A field that a customer fills in. One that they have left blank is left out.
fn typed(
    body: &Object<'_>,
    name: &str,
    parse: fn(&str) -> Result<String, &'static str>,
) -> Result<Option<String>, Refusal> {
    let is_blank = body.raw(name).is_some_and(|raw| raw.get().starts_with('"')) && body.text(name).is_none();
    if is_blank { Ok(None) } else { optional(body, name, parse) }
}

fn parse_word(text: &str) -> Result<String, &'static str> {
    if text.len() > MAX_WORD_BYTES { Err("too long") } else { Ok(text.to_owned()) }
}

/// `GET /v1/attempts/{id}`.
pub(crate) async fn retrieve(engine: &Engine, id: &str, query: Option<&str>) -> Result<Reply, Refusal> {
    Parameters::parse(query, &[])?;
    let unknown = || Contradiction::NoAttempt(text::tidy(id, text::MAX_TEXT_BYTES));
    let attempt = Box::pin(engine.attempts().freshen(&id.parse().map_err(|_| unknown())?)).await?;
    Ok(reply::json(StatusCode::OK, &attempt.ok_or_else(unknown)?))
}

/// `GET /v1/attempts`.
pub(crate) async fn list(engine: &Engine, query: Option<&str>) -> Result<Reply, Refusal> {
    let given = Parameters::parse(query, &["reference", "limit", "cursor"])?;
    let reference = given.read("reference", str::parse)?;
    let reference =
        reference.ok_or_else(|| bad("reference", "missing; attempts are listed by their order"))?;
    let (limit, all) = (paging::limit(&given)?, engine.attempts().of_order(&reference).await?);
    let first =
        paging::cursor(&given, |id| all.iter().position(|attempt| attempt.id.as_str() == id))?.unwrap_or(0);
    let next = all.get(first + limit).map(|attempt| attempt.id.to_string());
    Ok(paging::answer(all.iter().skip(first).take(limit), next))
}
