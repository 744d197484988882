//! A direct charge of a wallet. Flutterwave makes its id, and refuses a reference that it has had.

use async_trait::async_trait;
use serde_json::{json, value::RawValue};
use sika_core::{
    attempt::{Cause, Unfit},
    json::{Object, Unreadable},
    ledger::attempt::{Outlook, Plan, Repeat, Sent, Taken},
};

use super::{FlutterwaveV4, objects::read_id};
use crate::{
    Api, CallError, Charge, Field, Means, Offer, Starter,
    api::error_body,
    start::{Network, cause_in, page_in, refusal, unclear, with_number},
};

/// Flutterwave's words for the networks of each calling code.
const NETWORKS: &[(&str, &[(Network, &str)])] = &[
    ("233", &[(Network::Mtn, "mtn"), (Network::Telecel, "vodafone"), (Network::AirtelTigo, "airteltigo")]),
    ("254", &[(Network::Mpesa, "mpesa"), (Network::Airtel, "airtel")]),
    ("256", &[(Network::Mtn, "mtn"), (Network::Airtel, "airtel")]),
    ("250", &[(Network::Mtn, "mtn"), (Network::Airtel, "airtel")]),
    (
        "255",
        &[
            (Network::Airtel, "airtel"),
            (Network::Tigo, "tigo"),
            (Network::Halopesa, "halopesa"),
            (Network::Vodacom, "vodafone"),
        ],
    ),
    ("265", &[(Network::Airtel, "airtel")]),
    ("237", &[(Network::Mtn, "mtn"), (Network::Orange, "orange")]),
    (
        "225",
        &[
            (Network::Mtn, "mtn"),
            (Network::Moov, "moov"),
            (Network::Orange, "orange"),
            (Network::Wave, "wave"),
        ],
    ),
    ("221", &[(Network::Orange, "orange"), (Network::Free, "freemoney"), (Network::Expresso, "emoney")]),
    ("226", &[(Network::Orange, "orange"), (Network::Moov, "mobicash")]),
];
const ERROR_FIELDS: &[&str] = &["/error/code", "/error/type", "/error/message"];

fn networks_with(calling_code: &str) -> Option<&'static [(Network, &'static str)]> {
    NETWORKS.iter().find(|(code, _)| *code == calling_code).map(|&(_, networks)| networks)
}

fn body(charge: &Charge<'_>) -> Result<Box<RawValue>, Unfit> {
    let phone = charge.phone()?;
    let Some(networks) = networks_with(phone.code) else {
        return Err(Unfit::new(
            "phone",
            format!("Flutterwave has no wallets whose numbers begin with +{}", phone.code),
        ));
    };
    let wallet = json!({ "country_code": phone.code, "phone_number": phone.rest, "network": charge.network_among(networks)? });
    let mut rest = json!({
        "currency": charge.amount.currency,
        "reference": charge.tag,
        "customer": { "email": charge.email()? },
        "payment_method": { "type": "mobile_money", "mobile_money": wallet },
    });
    if let Ok(url) = charge.public_return_url() {
        rest["redirect_url"] = url.into();
    }
    Ok(with_number("amount", charge.amount, rest))
}

fn taken(charge: &Object<'_>) -> Result<Taken, Unreadable> {
    let taken = Taken::payment(read_id(charge, "id")?);
    Ok(match charge.word("/next_action/type").as_str() {
        "redirect_url" => taken.on_page(page_in(charge, "/next_action/redirect_url/url")?),
        "requires_otp" => {
            let failure = Cause::ShopSetup
                .saying("Flutterwave wants a one-time code for this network, which Sika cannot pass on");
            Taken { outlook: Outlook::Failed(failure), ..taken }
        }
        _ => taken,
    })
}

#[async_trait]
impl Starter for FlutterwaveV4 {
    fn offer(&self) -> Offer {
        Offer {
            brand: "Flutterwave",
            means: Means::AnyWallet,
            fields: &[Field::Phone, Field::Network, Field::Email],
        }
    }

    fn networks(&self, calling_code: &str) -> Vec<Network> {
        networks_with(calling_code).unwrap_or_default().iter().map(|&(network, _)| network).collect()
    }

    fn currencies(&self) -> Vec<&'static str> {
        vec!["GHS", "KES", "MWK", "RWF", "TZS", "UGX", "XAF", "XOF"]
    }

    fn plan(&self, charge: &Charge<'_>) -> Result<Plan, Unfit> {
        body(charge).map(|_| Plan::prompt(Repeat::Harmless))
    }

    async fn start(&self, api: &Api<'_>, charge: &Charge<'_>) -> Result<Sent, CallError> {
        let request = api
            .get(&["orchestration", "direct-charges"])
            .post_json(&body(charge)?)
            .header("x-idempotency-key", charge.tag.as_str())
            .header("x-trace-id", charge.tag.as_str());
        let response = self.send(api, request).await?;
        if response.is_success() {
            return Ok(taken(&api.body(&response)?.need_object("data")?)?.into());
        }
        let error = error_body(&response);
        let cause = match error.word("/error/code").as_str() {
            "10400" => cause_in(&error.word("/error/message")),
            "1127400" => Cause::UnknownPayer,
            "1130400" => Cause::Amount,
            "1125400" | "1126400" | "1141400" => Cause::ShopSetup,
            // That includes a reference that is taken, whose charge is then looked for.
            _ => return Err(unclear(api, &response, ERROR_FIELDS)),
        };
        Ok(refusal(cause, &response, ERROR_FIELDS))
    }

    async fn find(
        &self,
        api: &Api<'_>,
        charge: &Charge<'_>,
        _: Option<&str>,
    ) -> Result<Option<Taken>, CallError> {
        let response = self.send(api, api.get(&["charges"]).query("reference", charge.tag)).await?;
        let rows = api.body(&response)?.need_objects("data")?;
        let own = rows.iter().find(|row| row.word("reference") == charge.tag.as_str());
        Ok(own.map(taken).transpose()?)
    }
}
