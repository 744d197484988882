//! `GET /v1/transactions/{transaction_id}`.

use http::StatusCode;
use sika_core::reply::{self, Reply};
use sika_engine::Engine;

use crate::{
    answer,
    request::{Parameters, Refusal, blank},
};

/// The parameters that this call takes.
pub(crate) const PARAMETERS: [&str; 1] = ["source"];

pub(crate) async fn retrieve(engine: &Engine, id: &str, query: Option<&str>) -> Result<Reply, Refusal> {
    if id.trim().is_empty() {
        return Err(blank("transaction_id"));
    }
    let source =
        Parameters::parse(query, &PARAMETERS)?.read("source", |name| engine.settings().source_name(name))?;
    let mut found = engine.search().by_id(id, source).await?;
    if found.iter().any(|stored| stored.value.is_confirmed()) {
        found.retain(|stored| stored.value.is_confirmed());
    }
    if found.len() > 1 {
        let names: Vec<&str> = found.iter().map(|stored| stored.value.key.source.as_str()).collect();
        let message = format!("several sources have this id; add ?source= with one of {}", names.join(", "));
        return Ok(reply::error(StatusCode::CONFLICT, "ambiguous_transaction", message));
    }
    let record = match found.pop() {
        Some(stored) => engine.lookups().freshen(stored).await?,
        None => None,
    };
    Ok(match record.filter(|record| record.is_confirmed()) {
        Some(record) => reply::json(StatusCode::OK, &record.payment()),
        None => answer::no_such_payment(id),
    })
}
