//! Where events go: the `[destination]` table of `sika.toml`.

use std::fmt;

use serde::{Deserialize, Serialize};
use sika_core::Mode;
use url::Url;

use crate::{
    arn::Arn,
    file::{Problems, check_url},
};

/// The `[destination]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DestinationConfig {
    /// Where events are posted.
    pub url: Option<Url>,
    /// The SQS queue that they are sent to instead.
    pub sqs_queue: Option<Arn>,
    /// The EventBridge bus that they are put on instead.
    pub event_bus: Option<Arn>,
    /// How long the shop has to answer.
    pub timeout_seconds: u64,
    /// False records payments and never sends their events.
    pub deliver: bool,
    /// True takes a 2xx answer that is an HTML page as acceptance.
    pub accept_html: bool,
}

impl Default for DestinationConfig {
    fn default() -> Self {
        Self {
            url: None,
            sqs_queue: None,
            event_bus: None,
            timeout_seconds: 15,
            deliver: true,
            accept_html: false,
        }
    }
}

/// The one place that takes a shop's events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination<'a> {
    /// The shop's own handler.
    Url(&'a Url),
    /// An SQS queue.
    Queue(&'a Arn),
    /// An EventBridge bus.
    Bus(&'a Arn),
}

/// Of a URL it shows only the origin, since the rest can hold a token.
impl fmt::Display for Destination<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Url(url) => write!(f, "the shop at {}", url.origin().ascii_serialization()),
            Self::Queue(arn) => write!(f, "the queue {arn}"),
            Self::Bus(arn) => write!(f, "the bus {arn}"),
        }
    }
}

impl DestinationConfig {
    /// Each destination that is set, with its setting's name. Checked settings have one at most.
    pub(crate) fn named(&self) -> impl Iterator<Item = (&'static str, Destination<'_>)> {
        let all = [
            self.url.as_ref().map(|url| ("url", Destination::Url(url))),
            self.sqs_queue.as_ref().map(|arn| ("sqs_queue", Destination::Queue(arn))),
            self.event_bus.as_ref().map(|arn| ("event_bus", Destination::Bus(arn))),
        ];
        all.into_iter().flatten()
    }

    /// Whether events are posted, which takes a signing secret. That is assumed while nothing else is named.
    pub(crate) fn is_posted_to(&self) -> bool {
        self.deliver && self.sqs_queue.is_none() && self.event_bus.is_none()
    }

    pub(crate) fn check(&self, mode: Mode, problems: &mut Problems) {
        if !(1..=60).contains(&self.timeout_seconds) {
            problems.add("destination.timeout_seconds must be from 1 to 60");
        }
        let names: Vec<&str> = self.named().map(|(name, _)| name).collect();
        if names.is_empty() && self.deliver {
            problems.add("destination.url is missing; or set destination.sqs_queue or destination.event_bus");
        } else if names.len() > 1 {
            problems.add(format!("destination has {}; keep only one of them", names.join(" and ")));
        }
        if let Some(url) = &self.url {
            problems.note(check_url("destination.url", url, mode));
        }
        if self.sqs_queue.as_ref().is_some_and(|arn| !arn.is_queue()) {
            problems.add("destination.sqs_queue must be a queue's ARN, like arn:aws:sqs:eu-west-1:123456789012:payments");
        }
        if self.event_bus.as_ref().is_some_and(|arn| !arn.is_bus()) {
            problems.add(
                "destination.event_bus must be a bus's ARN, like arn:aws:events:eu-west-1:123456789012:event-bus/default",
            );
        }
    }
}
