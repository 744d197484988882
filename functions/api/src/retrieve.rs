//! `GET /v1/transactions/{transaction_id}`.

use sika_core::{ledger::Contradiction, reply::Reply};
use sika_engine::Engine;

use crate::{
    answer,
    refusal::{Refusal, blank},
    request::Parameters,
};

/// The parameters that this call takes.
pub(crate) const PARAMETERS: [&str; 1] = ["source"];

pub(crate) async fn retrieve(engine: &Engine, id: &str, query: Option<&str>) -> Result<Reply, Refusal> {
    if id.trim().is_empty() {
        return Err(blank("transaction_id"));
    }
    let source =
        Parameters::parse(query, &PARAMETERS)?.read("source", |name| engine.settings().source_name(name))?;
    let record = match engine.search().one(id, source).await? {
        Some(stored) => engine.lookups().freshen(stored).await?,
        None => None,
    };
    let confirmed = record.filter(|record| record.is_confirmed());
    Ok(answer::found(engine, &confirmed.ok_or_else(|| Contradiction::NoPayment(id.to_owned()))?))
}
