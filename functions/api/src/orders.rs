//! `/v1/orders`.

use http::StatusCode;
use sika_core::{
    json::Object,
    ledger::order::Terms,
    money::Unit,
    reply::{self, Reply},
    text,
};
use sika_engine::{Engine, operator::search::OrderFilter, store::Added};

use crate::{
    answer,
    paging::{Paging, page},
    request::{
        Parameters, Refusal, bad, body_with, check_filled, check_has_amount, metadata, positive_amount,
        reference,
    },
};

const FIELDS: [&str; 6] =
    ["reference", "amount", "amount_minor", "currency", "metadata", "previous_amount_minor"];
const PARAMETERS: [&str; 6] = ["reference", "status", "from", "to", "limit", "cursor"];

/// `POST /v1/orders`.
pub(crate) async fn register(engine: &Engine, body: &[u8]) -> Result<Reply, Refusal> {
    let body = body_with(body, &FIELDS)?;
    let reference = body
        .text("reference")
        .ok_or_else(|| bad("reference", "missing, blank, or not a string or a number"))
        .and_then(|text| reference(&text))?;
    let terms = terms(&body)?;
    check_filled(&body, &["previous_amount_minor"])?;
    let (order, added) =
        match body.money("previous_amount_minor", Some(terms.amount.currency), Unit::Minor)? {
            Some(previous) => {
                (engine.orders().change_amount(&reference, &terms, previous.minor).await?, Added::Earlier)
            }
            None => engine.orders().register(&reference, terms).await?,
        };
    Ok(answer::written(&order, added))
}

fn terms(body: &Object<'_>) -> Result<Terms, Refusal> {
    let currency =
        body.currency("currency")?.ok_or_else(|| bad("currency", "missing; send a code such as GHS"))?;
    check_has_amount(body)?;
    Ok(Terms { amount: positive_amount(body, currency)?, metadata: metadata(body)? })
}

/// `GET /v1/orders/{reference}`.
pub(crate) async fn retrieve(engine: &Engine, typed: &str, query: Option<&str>) -> Result<Reply, Refusal> {
    let reference = reference(typed)?;
    Parameters::parse(query, &[])?;
    Ok(match engine.orders().freshen(&reference).await? {
        Some(order) => reply::json(StatusCode::OK, &order.order()),
        None => {
            let message = "no order is registered with this reference; it may still have payments";
            let body =
                serde_json::json!({ "error": "order_not_found", "message": message, "reference": reference });
            reply::json(StatusCode::NOT_FOUND, &body)
        }
    })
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
    Ok(page(&engine.search().orders(&filter, after, limit).await?))
}
