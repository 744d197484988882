//! The webhook log: what providers sent, and what became of it.

use std::{ops::Range, time::Duration};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Key, Secret, SourceName, Timestamp, TransactionId, contact::Contacts, text, time::Window,
    webhook::Verified,
};

/// What an item has room for. Only a body that is not text, and so grew as it was read, can be longer.
const MAX_BODY_BYTES: usize = 380_000;
const MAX_REASON_BYTES: usize = 300;
const PLACES_IN_A_MILLISECOND: i64 = 1_000_000;

/// What became of a webhook.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// It was about a payment, although it may have been a replay.
    Recorded,
    /// It was authentic, and about no payment of this deployment.
    Ignored,
    /// It was authentic, and became a dead letter.
    Unreadable,
    /// It was not let in.
    Refused,
}

impl Outcome {
    /// Every outcome.
    pub const ALL: [Self; 4] = [Self::Recorded, Self::Ignored, Self::Unreadable, Self::Refused];
    /// Those of a webhook that was let in.
    pub const AUTHENTIC: [Self; 3] = [Self::Recorded, Self::Ignored, Self::Unreadable];
}

/// A place in the log: the millisecond of arrival, and then six digits that tell its webhooks apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place(pub i64);

impl Place {
    /// The same `identity` gives the same place, so a queue message that comes twice is logged once.
    fn new(at: Timestamp, identity: impl AsRef<[u8]>) -> Self {
        let digest = Sha256::digest(identity);
        let rank = i64::from(u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]));
        Self::of(at, rank % PLACES_IN_A_MILLISECOND)
    }

    fn of(at: Timestamp, rank: i64) -> Self {
        Self(at.millis().saturating_mul(PLACES_IN_A_MILLISECOND).saturating_add(rank))
    }

    /// The places of what arrived in `window`.
    pub fn within(window: Window) -> Range<Self> {
        Self::of(window.from, 0)..Self::of(window.to, 0)
    }
}

/// What names one entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LogKey {
    /// Where it stands.
    pub place: Place,
    /// The source that it was sent to, unless its URL named none.
    pub source: Option<SourceName>,
    /// The payment that it was recorded for.
    pub transaction_id: Option<TransactionId>,
}

impl LogKey {
    /// That payment.
    pub fn payment(&self) -> Option<Key> {
        Some(Key { source: self.source.clone()?, transaction_id: self.transaction_id.clone()? })
    }
}

/// One entry of the log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Logged {
    /// Which.
    pub key: LogKey,
    /// When it arrived.
    pub received_at: Timestamp,
    /// What became of it.
    pub outcome: Outcome,
    /// Why it was not recorded, or why it has no body.
    pub reason: Option<String>,
    /// For a refusal, the [`secrets_mark`] of the secrets that refused it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secrets_mark: Option<u16>,
    /// When the table may forget it.
    pub expires_at: Timestamp,
    /// Its text, with secrets masked. A refusal has none, and neither has what was erased.
    /// It is stored beside the rest, since escaping could make it too large.
    #[serde(skip)]
    pub body: Option<String>,
}

impl Logged {
    /// The entry for an authentic webhook, without `credentials` or any other secret.
    pub fn authentic(
        webhook: &Verified,
        outcome: Outcome,
        transaction_id: Option<TransactionId>,
        reason: Option<&str>,
        credentials: &[&Secret],
        kept_for: Duration,
    ) -> Self {
        let mut body = webhook.masked_text(credentials);
        body.truncate(body.floor_char_boundary(MAX_BODY_BYTES));
        let (source, received_at) = (webhook.source(), webhook.received_at());
        let identity = format!(
            "{source} {} {} {body}",
            webhook.serial(),
            transaction_id.as_ref().map_or("", |id| id.as_str())
        );
        Self {
            key: LogKey {
                place: Place::new(received_at, identity),
                source: Some(source.clone()),
                transaction_id,
            },
            received_at,
            outcome,
            reason: reason.map(|reason| text::tidy(reason, MAX_REASON_BYTES)),
            secrets_mark: None,
            expires_at: received_at + kept_for,
            body: Some(body),
        }
    }

    /// What stands for an entry that cannot be read from the table.
    pub fn damaged(key: LogKey, why: &str) -> Self {
        let received_at = Timestamp::from_millis(key.place.0 / PLACES_IN_A_MILLISECOND);
        let reason = Some(format!("its entry in the log cannot be read: {why}"));
        Self {
            key,
            received_at,
            outcome: Outcome::Unreadable,
            reason,
            secrets_mark: None,
            expires_at: received_at,
            body: None,
        }
    }

    /// Whether it has one of `contacts`.
    pub fn mentions(&self, contacts: &Contacts) -> bool {
        [&self.body, &self.reason].into_iter().flatten().any(|text| contacts.are_in(text))
    }

    /// The same entry with no body. Its reason can quote the body, so that goes too.
    pub fn erased(self) -> Self {
        Self { body: None, reason: Some("erased at the payer's request".into()), ..self }
    }

    /// The entry for a refusal.
    pub fn refused(refusal: &Refusal, kept_for: Duration) -> Self {
        let Refusal { source, received_at, reason, secrets_mark } = refusal.clone();
        Self {
            key: LogKey {
                place: Place::new(received_at, crate::json::to_string(refusal)),
                source,
                transaction_id: None,
            },
            received_at,
            outcome: Outcome::Refused,
            reason: Some(reason),
            secrets_mark,
            expires_at: received_at + kept_for,
            body: None,
        }
    }
}

/// A webhook that was not let in. It holds nothing that its sender chose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    /// The source that it was sent to, unless its URL named none.
    pub source: Option<SourceName>,
    /// When it arrived.
    pub received_at: Timestamp,
    /// Why it was refused. On a queue, `reason` is why a message is a dead letter.
    #[serde(rename = "why")]
    pub reason: String,
    /// The [`secrets_mark`] of that source's secrets.
    pub secrets_mark: Option<u16>,
}

/// Enough to see that a source's secrets have changed, and too little to help in guessing them.
pub fn secrets_mark(secrets: &[Secret]) -> u16 {
    let digest = Sha256::digest(secrets.iter().map(Secret::expose).collect::<Vec<_>>().join(","));
    u16::from_be_bytes([digest[0], digest[1]])
}
