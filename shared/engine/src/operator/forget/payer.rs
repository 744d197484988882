//! Who is meant by a phone number or an e-mail address.

use std::collections::BTreeSet;

use sika_core::{
    contact::Contacts,
    ledger::{PaymentRecord, TextHash},
    payment::Payer,
    phone, text,
};

use super::Eraser;
use crate::{error::Error, operator::search::Filter};

const PAGE: usize = 100;

/// One way to reach a payer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contact {
    /// A number in E.164.
    Phone(String),
    /// An address in lower case.
    Email(String),
}

/// Why what was typed names no one payer.
#[derive(Debug, thiserror::Error)]
pub enum Unclear {
    /// It is something else.
    #[error("give one phone number, or one e-mail address")]
    NoContact,
    /// It is a national number, and these payers have it.
    #[error("that number matches several payers: {}; write the one that you mean with its calling code", .0.join(", "))]
    SeveralPayers(Vec<String>),
    /// The table could not be read.
    #[error(transparent)]
    Engine(#[from] Error),
}

/// The payer who is to be erased.
#[derive(Debug, Default)]
pub struct Person {
    /// What is erased wherever it stands.
    pub(super) contacts: Contacts,
    pub(super) address_hashes: BTreeSet<TextHash>,
    /// What else their payments name that other payers have used too, such as a shop's own address for those who have none.
    /// It is erased only from this payer's payments.
    pub shared: BTreeSet<Contact>,
}

impl Contact {
    /// The number or the address.
    pub fn as_str(&self) -> &str {
        let (Self::Phone(text) | Self::Email(text)) = self;
        text
    }

    /// The contact of the other kind that `payer` has.
    fn other_in(&self, payer: Payer) -> Option<Self> {
        match self {
            Self::Phone(_) => payer.email.map(|address| Self::Email(address.to_lowercase())),
            Self::Email(_) => payer.phone.map(Self::Phone),
        }
    }
}

impl Eraser<'_> {
    /// The payer whom `typed` names, with the addresses or numbers that only they have used beside it.
    pub async fn identify(&self, typed: &str) -> Result<Person, Unclear> {
        let mut person = Person::default();
        for named in self.meant_by(&text::as_meant(typed)).await? {
            self.include(&mut person, &named).await?;
            for other in self.used_beside(&named, usize::MAX).await? {
                if self.used_beside(&other, 2).await?.iter().all(|contact| *contact == named) {
                    self.include(&mut person, &other).await?;
                } else {
                    person.shared.insert(other);
                }
            }
        }
        Ok(person)
    }

    /// A national number that no payment has can still be in a webhook, so it is then taken in every reading.
    async fn meant_by(&self, typed: &str) -> Result<Vec<Contact>, Unclear> {
        let is_address =
            typed.split_once('@').is_some_and(|(name, host)| !name.is_empty() && host.contains('.'));
        if is_address && !typed.contains(char::is_whitespace) {
            return Ok(vec![Contact::Email(typed.to_lowercase())]);
        }
        let readings = phone::readings(typed).ok_or(Unclear::NoContact)?;
        let known = self.known_among(readings.clone(), 2).await?;
        match known.len() {
            0 => Ok(readings.into_iter().map(Contact::Phone).collect()),
            1 => Ok(known.into_iter().map(Contact::Phone).collect()),
            _ => Err(Unclear::SeveralPayers(known)),
        }
    }

    /// Up to `most` of `numbers` that have paid.
    async fn known_among(&self, mut numbers: BTreeSet<String>, most: usize) -> Result<Vec<String>, Error> {
        let mut known = Vec::new();
        while known.len() < most && !numbers.is_empty() {
            let filter = Filter { payer: Some(numbers.clone()), ..Default::default() };
            let latest = self.search.payments(&filter, None, 1).await?.records.pop();
            let Some(number) = latest.and_then(|record| record.payment().payer.phone) else { break };
            numbers.remove(&number);
            known.push(number);
        }
        Ok(known)
    }

    async fn include(&self, person: &mut Person, contact: &Contact) -> Result<(), Error> {
        match contact {
            Contact::Email(address) => {
                person.contacts.add_address(address);
                person.address_hashes.insert(TextHash::of(address));
            }
            Contact::Phone(number) => {
                person.contacts.add_number(number);
                let national = phone::split(number).map(|(_, rest)| format!("0{rest}")).unwrap_or_default();
                // Looking through other countries is worth it only once.
                if !person.contacts.are_in(&national) {
                    let mut elsewhere = phone::readings(&national).unwrap_or_default();
                    elsewhere.remove(number);
                    if self.known_among(elsewhere, 1).await?.is_empty() {
                        person.contacts.add_national_number(number);
                    }
                }
            }
        }
        Ok(())
    }

    /// The contacts of the other kind on the payments that have `contact`. The search ends once it has `enough`.
    async fn used_beside(&self, contact: &Contact, enough: usize) -> Result<BTreeSet<Contact>, Error> {
        let (mut others, mut after) = (BTreeSet::new(), None);
        loop {
            let found = match contact {
                Contact::Email(address) => {
                    let is_theirs = |record: &PaymentRecord| {
                        record.payment().payer.email.is_some_and(|own| own.to_lowercase() == *address)
                    };
                    self.search
                        .search_pointers(TextHash::of(address), &Filter::default(), is_theirs, after, PAGE)
                        .await?
                }
                Contact::Phone(number) => {
                    let filter = Filter { payer: Some([number.clone()].into()), ..Default::default() };
                    self.search.payments(&filter, after, PAGE).await?
                }
            };
            others.extend(
                found
                    .records
                    .iter()
                    .map(PaymentRecord::payment)
                    .filter_map(|payment| contact.other_in(payment.payer)),
            );
            after = found.next;
            if after.is_none() || others.len() >= enough {
                return Ok(others);
            }
        }
    }
}
