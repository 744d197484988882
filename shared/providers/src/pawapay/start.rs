//! A deposit, or a payment page. Its id is Sika's own, and one id yields at most one deposit.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use sika_core::{
    TransactionId,
    attempt::{Cause, Unfit},
    json::{Object, Unreadable},
    ledger::attempt::{Outlook, Plan, Repeat, Sent, Taken},
    money::Unit,
    observation::Outcome,
    phone::Country,
    wire::Response,
};

use super::{Pawapay, outcome, read_deposit};
use crate::{
    Api, CallError, Charge, Field, Means, Offer, Starter,
    api::error_body,
    start::{Network, page_in, refusal, unclear},
};

/// The countries, by their codes of two and of three letters.
const COUNTRIES: &[(&str, &str)] = &[
    ("BF", "BFA"),
    ("BJ", "BEN"),
    ("CD", "COD"),
    ("CG", "COG"),
    ("CI", "CIV"),
    ("CM", "CMR"),
    ("ET", "ETH"),
    ("GA", "GAB"),
    ("GH", "GHA"),
    ("KE", "KEN"),
    ("LS", "LSO"),
    ("MW", "MWI"),
    ("MZ", "MOZ"),
    ("NG", "NGA"),
    ("RW", "RWA"),
    ("SL", "SLE"),
    ("SN", "SEN"),
    ("TZ", "TZA"),
    ("UG", "UGA"),
    ("ZM", "ZMB"),
];
const PAGE_LIFE: Duration = Duration::from_mins(15);
const ERROR_FIELDS: &[&str] = &["/failureReason/failureCode", "/failureReason/failureMessage"];

/// The three letters of the country that `is_wanted`.
fn country_where(is_wanted: impl Fn(Country) -> bool) -> Option<&'static str> {
    COUNTRIES.iter().find(|(short, _)| short.parse().is_ok_and(&is_wanted)).map(|&(_, long)| long)
}

/// pawaPay's code for the network that the shop has named, which may be that very code.
fn named_network(charge: &Charge<'_>) -> Result<Option<String>, Unfit> {
    let phone = charge.phone()?;
    let Some(country) = country_where(|country| country.calling_code() == Some(phone.code)) else {
        return Err(Unfit::new(
            "phone",
            format!("pawaPay has no wallets whose numbers begin with +{}", phone.code),
        ));
    };
    let named = charge.details.network.as_deref().unwrap_or_default().to_ascii_uppercase();
    if named.ends_with(&format!("_{country}")) {
        return Ok(Some(named));
    }
    let Some(network) = charge.named_network()? else { return Ok(None) };
    let name = match (network, country) {
        (Network::Mtn, _) => "MTN_MOMO".into(),
        (Network::Telecel, _) => "VODAFONE".into(),
        (Network::Halopesa, _) => "HALOTEL".into(),
        (Network::Airtel, "UGA" | "ZMB") => "AIRTEL_OAPI".into(),
        (Network::Vodacom | Network::Mpesa, "COD") => "VODACOM_MPESA".into(),
        _ => network.to_string().to_ascii_uppercase(),
    };
    Ok(Some(format!("{name}_{country}")))
}

fn deposit(charge: &Charge<'_>, network: &str) -> Result<Value, Unfit> {
    let account = json!({ "phoneNumber": charge.phone()?.digits(), "provider": network });
    let mut body = json!({
        "depositId": charge.uuid(),
        "amount": charge.amount.written_in(Unit::Major),
        "currency": charge.amount.currency,
        "payer": { "type": "MMO", "accountDetails": account },
        "clientReferenceId": charge.tag,
        "customerMessage": charge.words(22),
    });
    if network.starts_with("WAVE_") {
        body["successfulUrl"] = charge.return_url()?.into();
        body["failedUrl"] = charge.return_url()?.into();
    }
    Ok(body)
}

/// Without `amountDetails` the payer would choose the amount.
fn page(charge: &Charge<'_>) -> Result<Value, Unfit> {
    let home = charge.source.country.or(Country::of(charge.amount.currency));
    let Some(country) = country_where(|country| Some(country) == home) else {
        let problem = format!(
            "missing; pawaPay's page needs a country, so send one or set sources.{}.country",
            charge.source.name
        );
        return Err(Unfit::new("phone", problem));
    };
    Ok(json!({
        "depositId": charge.uuid(),
        "returnUrl": charge.return_url()?,
        "amountDetails": { "amount": charge.amount.written_in(Unit::Major), "currency": charge.amount.currency },
        "country": country,
        "reason": charge.words(50),
        "customerMessage": charge.words(22),
    }))
}

/// The refusal that `response` is, if it is one. It can come as a 200.
fn refusal_in(response: &Response) -> Option<Sent> {
    let cause = match error_body(response).word(ERROR_FIELDS[0]).as_str() {
        _ if !matches!(response.status, 200 | 400) => return None,
        "unknown_error" => return None,
        "" if response.status == 200 => return None,
        "invalid_phone_number" | "invalid_payer_format" | "invalid_provider" => Cause::UnknownPayer,
        "invalid_amount" | "amount_out_of_bounds" => Cause::Amount,
        "provider_temporarily_unavailable" => Cause::Unavailable,
        _ => Cause::ShopSetup,
    };
    Some(refusal(cause, response, ERROR_FIELDS))
}

/// Some networks are paid on a page, whose address comes a moment after the deposit is accepted.
fn taken(id: TransactionId, deposit: &Object<'_>) -> Result<Taken, Unreadable> {
    let taken = Taken::payment(id);
    if deposit.text("authorizationUrl").is_some() {
        return Ok(taken.on_page(page_in(deposit, "authorizationUrl")?));
    }
    let is_page_to_come =
        deposit.word("nextStep") == "get_auth_url" && outcome(deposit) == Some(Outcome::Pending);
    Ok(if is_page_to_come { Taken { outlook: Outlook::Open, ..taken } } else { taken })
}

async fn start_deposit(api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
    let network = match named_network(charge)? {
        Some(named) => named,
        None => {
            let question = api
                .get(&["v2", "predict-provider"])
                .post_json(&json!({ "phoneNumber": charge.phone()?.digits() }));
            let response = api.send_with_key(question).await.map_err(CallError::before_sending)?;
            if let Some(refusal) = refusal_in(&response) {
                return Ok(refusal);
            }
            let predicted = api.body(&response).and_then(|answer| Ok(answer.need_text("provider")?));
            predicted.map_err(CallError::before_sending)?
        }
    };
    let response =
        api.send_with_key(api.get(&["v2", "deposits"]).post_json(&deposit(charge, &network)?)).await?;
    let answer = error_body(&response);
    match answer.word("status").as_str() {
        "accepted" if response.is_success() => Ok(taken(charge.uuid(), &answer)?.into()),
        "duplicate_ignored" => Ok(Taken { outlook: Outlook::Open, ..Taken::payment(charge.uuid()) }.into()),
        _ => refusal_in(&response).ok_or_else(|| unclear(api, &response, ERROR_FIELDS)),
    }
}

async fn start_page(api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
    let response = api.send_with_key(api.get(&["v2", "paymentpage"]).post_json(&page(charge)?)).await?;
    if let Some(refusal) = refusal_in(&response) {
        return Ok(refusal);
    }
    let (answer, taken) = (api.body(&response)?, Taken::payment(charge.uuid()));
    if answer.word("status") == "duplicate_ignored" {
        return Ok(taken.into());
    }
    Ok(taken.on_page(page_in(&answer, "redirectUrl")?).into())
}

#[async_trait]
impl Starter for Pawapay {
    fn offer(&self) -> Offer {
        Offer { brand: "pawaPay", means: Means::AnyWallet, fields: &[Field::Phone, Field::Network] }
    }

    fn networks(&self, calling_code: &str) -> Vec<Network> {
        let mut networks = Network::all_with(calling_code);
        // It has no numbers of its own, so only its payer can say.
        networks.extend(["221", "225"].contains(&calling_code).then_some(Network::Wave));
        networks
    }

    /// Those of its countries. It takes dollars in the Democratic Republic of the Congo.
    fn currencies(&self) -> Vec<&'static str> {
        vec![
            "CDF", "ETB", "GHS", "KES", "LSL", "MWK", "MZN", "NGN", "RWF", "SLE", "TZS", "UGX", "USD", "XAF",
            "XOF", "ZMW",
        ]
    }

    fn plan(&self, charge: &Charge<'_>) -> Result<Plan, Unfit> {
        if charge.details.phone.is_none() {
            return page(charge).map(|_| Plan::page(PAGE_LIFE, Repeat::Harmless));
        }
        deposit(charge, &named_network(charge)?.unwrap_or_default()).map(|_| Plan::prompt(Repeat::Harmless))
    }

    async fn start(&self, api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
        match charge.details.phone {
            Some(_) => start_deposit(api, charge).await,
            None => start_page(api, charge).await,
        }
    }

    async fn find(
        &self,
        api: &Api<'_>,
        charge: &Charge<'_>,
        _: Option<&str>,
    ) -> Result<Option<Taken>, CallError> {
        let id = charge.uuid();
        read_deposit(api, &id, |deposit| taken(id.clone(), deposit)).await
    }
}
