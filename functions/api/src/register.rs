//! `POST /v1/transactions`.

use sika_core::{
    json::Object,
    ledger::{Registration, RegistrationNeeds},
    reply::Reply,
};
use sika_engine::Engine;
use sika_providers::Source;

use crate::{
    answer,
    refusal::{Refusal, bad},
    request::{amount, body_with, check_filled, metadata, reference},
};

const FIELDS: [&str; 8] = [
    "source",
    "transaction_id",
    "reference",
    "amount",
    "amount_minor",
    "currency",
    "metadata",
    "lookup_token",
];
const MAX_LOOKUP_TOKEN_BYTES: usize = 255;

pub(crate) async fn register(engine: &Engine, body: &[u8]) -> Result<Reply, Refusal> {
    let body = body_with(body, &FIELDS)?;
    let source =
        engine.settings().source(&body.need_text("source")?).map_err(|error| bad("source", error))?;
    let id = source.provider.parse_id(&body.need_text("transaction_id")?);
    let key = source.key(id.map_err(|error| bad("transaction_id", error))?);
    let registration = registration(&body)?;
    check_fits(source, &registration)?;

    let (record, added) = engine.registry().register(&key, registration).await?;
    Ok(answer::written(engine, &record, added))
}

fn registration(body: &Object<'_>) -> Result<Registration, Refusal> {
    check_filled(body, &["reference", "currency", "lookup_token"])?;
    let reference = body.text("reference").map(|text| reference(&text)).transpose()?;
    let currency = body.currency("currency")?;
    Ok(Registration {
        reference: reference.map(|reference| reference.to_string()),
        amount_minor: amount(body, currency)?.map(|money| money.minor),
        currency,
        metadata: metadata(body)?,
        lookup_token: body.text("lookup_token"),
        attempt: None,
    })
}

/// Refuses a registration that lacks what only the shop can say, or has what this provider has no use for.
fn check_fits(source: &Source, registration: &Registration) -> Result<(), Refusal> {
    let (provider, needs) = (source.kind.name, source.profile.registration_needs);
    if needs >= RegistrationNeeds::Amount {
        let missing =
            format!("missing; {provider} reports no amount, so send the one that you asked the payer for");
        let money = registration.money().ok_or_else(|| bad("amount", missing))?;
        if money.minor == 0 {
            return Err(bad("amount", "must be above 0"));
        }
        if source.profile.moves_whole_units && !money.is_whole() {
            let problem = format!(
                "{provider} moves only whole units, so not {money}; send the amount that you asked the payer for"
            );
            return Err(bad("amount", problem));
        }
    }
    if let Some(only) = source.profile.only_currency
        && registration.currency.is_some_and(|currency| currency != only)
    {
        return Err(bad("currency", format!("{} is paid only in {only}", source.name)));
    }
    let problem = match (&registration.lookup_token, needs == RegistrationNeeds::AmountAndToken) {
        (None, true) => {
            format!("missing; {provider} answers only to the token that it gave you for this payment")
        }
        (Some(_), false) => format!("{provider} has no use for one; leave it out"),
        (Some(token), true) if token.len() > MAX_LOOKUP_TOKEN_BYTES => {
            format!("over {MAX_LOOKUP_TOKEN_BYTES} bytes")
        }
        _ => return Ok(()),
    };
    Err(bad("lookup_token", problem))
}
