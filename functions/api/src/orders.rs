//! `/v1/orders`.

use sika_core::{
    address::parse_return_url,
    json::Object,
    ledger::{Contradiction, order::Terms},
    money::Unit,
    reply::Reply,
    text,
};
use sika_engine::{Engine, Error, operator::search::OrderFilter};

use crate::{
    answer,
    paging::{Paging, page},
    refusal::{Refusal, bad, conflict},
    request::{
        Parameters, body_with, check_filled, check_has_amount, flag, metadata, needed_reference, optional,
        positive_amount, reference,
    },
};

const FIELDS: [&str; 11] = [
    "reference",
    "amount",
    "amount_minor",
    "currency",
    "expires_at",
    "description",
    "return_url",
    "instalments",
    "payments_since",
    "metadata",
    "previous_amount_minor",
];
const MAX_DESCRIPTION_CHARACTERS: usize = 120;
const PARAMETERS: [&str; 6] = ["reference", "status", "from", "to", "limit", "cursor"];

/// `POST /v1/orders`.
pub(crate) async fn register(engine: &Engine, body: &[u8]) -> Result<Reply, Refusal> {
    let body = body_with(body, &FIELDS)?;
    let (reference, terms) = (needed_reference(&body)?, terms(&body)?);
    check_filled(&body, &["previous_amount_minor"])?;
    let Some(previous) = body.money("previous_amount_minor", Some(terms.amount.currency), Unit::Minor)?
    else {
        let (order, added) = engine.orders().register(&reference, terms).await?;
        return Ok(answer::written(engine, &order, added));
    };
    match engine.orders().change_amount(&reference, &terms, previous.minor).await {
        // The path is there, and it is the previous amount that cannot be true.
        Err(Error::Contradiction(why @ Contradiction::NoOrder(_))) => Ok(conflict(&why)),
        changed => Ok(answer::found(engine, &changed?)),
    }
}

fn terms(body: &Object<'_>) -> Result<Terms, Refusal> {
    let currency =
        body.currency("currency")?.ok_or_else(|| bad("currency", "missing; send a code such as GHS"))?;
    check_has_amount(body)?;
    Ok(Terms {
        amount: positive_amount(body, currency)?,
        metadata: metadata(body)?,
        expires_at: optional(body, "expires_at", str::parse)?,
        description: optional(body, "description", parse_description)?,
        return_url: optional(body, "return_url", parse_return_url)?,
        instalments: flag(body, "instalments")?,
        payments_since: optional(body, "payments_since", str::parse)?,
    })
}

/// What an order is for, in words for the payer.
pub fn parse_description(text: &str) -> Result<String, String> {
    if text.chars().count() > MAX_DESCRIPTION_CHARACTERS || text.contains(char::is_control) {
        return Err(format!("up to {MAX_DESCRIPTION_CHARACTERS} characters, on one line"));
    }
    Ok(text.to_owned())
}

/// `GET /v1/orders/{reference}`.
pub(crate) async fn retrieve(engine: &Engine, typed: &str, query: Option<&str>) -> Result<Reply, Refusal> {
    let reference = reference(typed)?;
    Parameters::parse(query, &[])?;
    Ok(answer::found(
        engine,
        &engine.orders().freshen(&reference).await?.ok_or(Contradiction::NoOrder(reference))?,
    ))
}

/// `GET /v1/orders`.
pub(crate) async fn list(engine: &Engine, query: Option<&str>) -> Result<Reply, Refusal> {
    let given = Parameters::parse(query, &PARAMETERS)?;
    let Paging { window, after, limit } = Paging::read(&given)?;
    let filter = OrderFilter {
        reference: given.read("reference", str::parse)?,
        status: given.read("status", |word| text::variant(&word.to_lowercase()))?,
        window,
    };
    Ok(page(engine, &engine.search().orders(&filter, after, limit).await?))
}
