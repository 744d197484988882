//! An attempt, as a provider's module needs it. Each method gives one part of a request, or says why it is missing.

use sika_core::{
    Reference, Timestamp, TransactionId,
    address::is_loopback,
    attempt::{ActionKind, Details, Tag, Unfit},
    money::Money,
    phone, text,
};
use url::Url;

use super::{Network, lacking};
use crate::{account::Credential, source::Source};

/// What a provider is to ask a payer for.
pub struct Charge<'a> {
    /// Where.
    pub source: &'a Source,
    /// The attempt's name there.
    pub tag: &'a Tag,
    /// Its order.
    pub reference: &'a Reference,
    /// How much.
    pub amount: Money,
    /// Who is asked, and where they go afterwards.
    pub details: &'a Details,
    /// The address for a payer who gave none.
    pub default_email: Option<&'a str>,
    /// The attempt's own secret.
    pub secret: &'a str,
    /// Where providers reach Sika, with no slash at its end. Empty if that is not known.
    pub origin: &'a str,
    /// When the attempt was made.
    pub made_at: Timestamp,
    /// How the payer is asked, once that is planned.
    pub action: Option<ActionKind>,
}

/// A mobile number.
#[derive(Clone, Copy)]
pub(crate) struct Phone<'a> {
    /// Its calling code.
    pub code: &'static str,
    /// The digits after that.
    pub rest: &'a str,
}

impl Phone<'_> {
    /// All of its digits, with no plus sign.
    pub fn digits(self) -> String {
        format!("{}{}", self.code, self.rest)
    }
}

impl Charge<'_> {
    /// The tag, for a provider that takes any text as a payment's id.
    pub(crate) fn id(&self) -> TransactionId {
        self.tag.as_str().parse().expect("a tag is an id")
    }

    /// An id for a provider that wants a UUID of version 4.
    pub(crate) fn uuid(&self) -> TransactionId {
        uuid::Builder::from_random_bytes(self.tag.bytes())
            .into_uuid()
            .to_string()
            .parse()
            .expect("a UUID is an id")
    }

    pub(crate) fn phone(&self) -> Result<Phone<'_>, Unfit> {
        let name = &self.source.name;
        let missing = || Unfit::new("phone", format!("missing; {name} asks the payer on their phone"));
        let Some((code, rest)) = phone::split_mobile(self.details.phone.as_deref().ok_or_else(missing)?)
        else {
            let problem = format!(
                "not a mobile number; check its digits, and write it with its calling code if it is from abroad \
                 or sources.{name} has no country"
            );
            return Err(Unfit::new("phone", problem));
        };
        Ok(Phone { code, rest })
    }

    /// The payer's number, which must have this calling `code`.
    pub(crate) fn phone_in(&self, code: &str) -> Result<Phone<'_>, Unfit> {
        match self.phone()? {
            phone if phone.code == code => Ok(phone),
            _ => Err(Unfit::new(
                "phone",
                format!("{} takes only numbers that begin with +{code}", self.source.name),
            )),
        }
    }

    /// The network that the shop has named, if it has.
    pub(crate) fn named_network(&self) -> Result<Option<Network>, Unfit> {
        self.details
            .network
            .as_deref()
            .map(Network::named)
            .transpose()
            .map_err(|problem| Unfit::new("network", problem))
    }

    /// The provider's word for the payer's network, from its `words` for those of the payer's country.
    pub(crate) fn network_among(&self, words: &[(Network, &'static str)]) -> Result<&'static str, Unfit> {
        let network = self.named_network()?.or(Network::of(self.phone()?));
        if let Some((_, word)) = words.iter().find(|(known, _)| Some(*known) == network) {
            return Ok(word);
        }
        let problem = match network {
            Some(network) => format!("{} does not reach {network} there", self.source.name),
            None => "missing, and the number does not tell".into(),
        };
        let names: Vec<String> = words.iter().map(|(known, _)| known.to_string()).collect();
        Err(Unfit::new("network", format!("{problem}; use {}", names.join(", "))))
    }

    /// An address, for a provider that cannot do without.
    pub(crate) fn email(&self) -> Result<&str, Unfit> {
        let problem =
            || format!("missing; {} needs one, so send it or set checkout.default_email", self.source.name);
        self.details.email.as_deref().or(self.default_email).ok_or_else(|| Unfit::new("email", problem()))
    }

    pub(crate) fn return_url(&self) -> Result<&str, Unfit> {
        let problem = || {
            format!(
                "missing; {} needs one, so send it here or with the order, or set checkout.return_url",
                self.source.name
            )
        };
        self.details.return_url.as_deref().ok_or_else(|| Unfit::new("return_url", problem()))
    }

    /// The same, for a provider that refuses an address on the shop's own machine.
    pub(crate) fn public_return_url(&self) -> Result<&str, Unfit> {
        match self.return_url()? {
            url if can_reach(self.source, url) => Ok(url),
            _ => Err(Unfit::new(
                "return_url",
                format!("{} takes only a public https address", self.source.name),
            )),
        }
    }

    /// What it is for, in at most so many letters, digits and spaces, which every provider takes.
    pub(crate) fn words(&self, most: usize) -> String {
        let described = self.details.description.as_deref().map(|text| text::plain_words(text, most));
        described
            .filter(|words| words.len() >= 4)
            .unwrap_or_else(|| text::plain_words(&format!("Order {}", self.reference), most))
    }

    /// Where its callback goes. That has `ending` after the token, unless it is empty.
    pub(crate) fn callback_url(&self, ending: &str) -> Result<String, Unfit> {
        let url = format!("{}/{ending}", callback_base(self.source, self.origin)?);
        Ok(url.trim_end_matches('/').to_owned())
    }

    /// A callback URL that only this attempt has, and nobody can guess.
    pub(crate) fn secret_callback_url(&self) -> Result<String, Unfit> {
        self.callback_url(&format!("{}-{}", self.tag.attempt_id(), self.secret))
    }
}

/// A credential that only starting a payment needs.
pub(crate) fn credential(source: &Source, credential: Credential) -> Result<&str, Unfit> {
    Ok(source.credential(credential).ok_or_else(|| lacking(source, credential.suffix()))?.expose())
}

/// How the callback URLs of `source`'s attempts begin.
pub(crate) fn callback_base(source: &Source, origin: &str) -> Result<String, Unfit> {
    let name = &source.name;
    let token = source.callback_tokens.first().ok_or_else(|| lacking(source, "WEBHOOK_SECRET"))?;
    if !can_reach(source, origin) {
        let problem = format!(
            "{name} needs a public address for its callbacks; set public_url to one that leads to Sika"
        );
        return Err(Unfit::new("source", problem));
    }
    Ok(format!("{origin}/webhooks/{name}/{}", token.expose()))
}

/// A provider on loopback is a simulated one.
pub(crate) fn is_simulated(source: &Source) -> bool {
    source.base_url.as_ref().is_some_and(is_loopback)
}

fn can_reach(source: &Source, url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| !is_loopback(&url) || is_simulated(source))
}
