//! `GET /v1/transactions`.

use sika_core::{SourceName, ledger::PaymentRecord, phone, reply::Reply, text};
use sika_engine::{
    Engine, Error,
    operator::search::{Filter, Matches},
};
use sika_providers::CallError;

use crate::{
    paging::{Paging, page},
    refusal::{Refusal, bad},
    request::Parameters,
};

const PARAMETERS: [&str; 11] = [
    "source",
    "status",
    "transaction_id",
    "reference",
    "provider_reference",
    "payer",
    "from",
    "to",
    "limit",
    "cursor",
    "idempotency_key",
];

pub(crate) async fn list(engine: &Engine, query: Option<&str>) -> Result<Reply, Refusal> {
    let given = Parameters::parse(query, &PARAMETERS)?;
    let source = given.read("source", |name| engine.settings().source_name(name))?;
    let bounded =
        |value: &str| (value.len() <= text::MAX_REFERENCE_BYTES).then(|| value.to_owned()).ok_or("too long");
    let Paging { window, after, limit } = Paging::read(&given)?;
    let filter = Filter {
        source: source.cloned(),
        status: given.read("status", |word| text::variant(&word.to_lowercase()))?,
        reference: given.read("reference", bounded)?,
        provider_reference: given.read("provider_reference", bounded)?,
        payer: given.read("payer", |number| {
            phone::readings(number).ok_or("write it like 024 000 0001 or +233240000001")
        })?,
        window,
    };
    let id = given.read("transaction_id", bounded)?;
    let found = match (given.read("idempotency_key", bounded)?, id) {
        (Some(_), Some(_)) => return Err(bad("transaction_id", "cannot be used with idempotency_key")),
        (Some(key), None) => {
            let record = recover(engine, source, &key).await?;
            Matches::among(record.filter(|record| filter.matches(record)), after, limit)
        }
        (None, Some(id)) => {
            let records = engine.search().by_id(&id, source).await?.into_iter().map(|stored| stored.value);
            Matches::among(
                records.filter(|record| record.is_confirmed() && filter.matches(record)),
                after,
                limit,
            )
        }
        (None, None) => engine.search().payments(&filter, after, limit).await?,
    };
    Ok(page(engine, &found))
}

/// Asks the provider for the payment that was created with `key`.
async fn recover(
    engine: &Engine,
    source: Option<&SourceName>,
    key: &str,
) -> Result<Option<PaymentRecord>, Refusal> {
    let name = source.ok_or_else(|| bad("source", "needed with idempotency_key"))?;
    let source = engine.settings().source(name.as_str()).map_err(|error| bad("source", error))?;
    match engine.registry().recover(source, key).await {
        Err(Error::Provider(CallError::Unsupported)) => {
            Err(bad("idempotency_key", "only a webrabbit source with an API key can be asked"))
        }
        found => Ok(found?),
    }
}
