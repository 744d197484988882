//! The name that AWS gives to a queue or a bus.

use std::fmt;

use serde::{Deserialize, Serialize};

const MAX_QUEUE_NAME_BYTES: usize = 80;
const MAX_BUS_NAME_BYTES: usize = 256;

/// An Amazon Resource Name of one resource in one region. It goes into an IAM policy, so it has no wildcard.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Arn {
    partition: String,
    service: String,
    region: String,
    account: String,
    resource: String,
}

impl TryFrom<String> for Arn {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parts: Vec<&str> = text.trim().splitn(6, ':').collect();
        let ["arn", partition, service, region, account, resource] = parts[..] else {
            return Err("must be an ARN, which starts with arn:aws:, and not a name or a URL");
        };
        let is_word = |word: &str| is_made_of(word, "-") && word == word.to_ascii_lowercase();
        if !(partition.starts_with("aws") && is_word(partition) && is_word(service) && is_word(region)) {
            return Err("must be an ARN that names a service and a region, like arn:aws:sqs:eu-west-1:...");
        }
        if account.len() != 12 || !account.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err("must be an ARN with the 12 digits of an account after its region");
        }
        let [partition, service, region, account, resource] =
            [partition, service, region, account, resource].map(str::to_owned);
        Ok(Self { partition, service, region, account, resource })
    }
}

impl From<Arn> for String {
    fn from(arn: Arn) -> Self {
        arn.to_string()
    }
}

impl fmt::Display for Arn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { partition, service, region, account, resource } = self;
        write!(f, "arn:{partition}:{service}:{region}:{account}:{resource}")
    }
}

impl Arn {
    /// The region that the resource is in.
    pub fn region(&self) -> &str {
        &self.region
    }

    /// The resource's own name.
    pub fn name(&self) -> &str {
        self.resource.rsplit('/').next().unwrap_or_default()
    }

    /// Whether this queue keeps the order of its messages.
    pub fn is_fifo(&self) -> bool {
        self.resource.ends_with(".fifo")
    }

    /// The URL by which SQS knows this queue.
    pub fn queue_url(&self) -> String {
        let domain = if self.partition == "aws-cn" { "amazonaws.com.cn" } else { "amazonaws.com" };
        format!("https://sqs.{}.{domain}/{}/{}", self.region, self.account, self.resource)
    }

    pub(crate) fn is_queue(&self) -> bool {
        let name = self.resource.strip_suffix(".fifo").unwrap_or(&self.resource);
        self.service == "sqs" && is_made_of(name, "-_") && self.resource.len() <= MAX_QUEUE_NAME_BYTES
    }

    pub(crate) fn is_bus(&self) -> bool {
        let name = self.resource.strip_prefix("event-bus/").unwrap_or_default();
        self.service == "events" && is_made_of(name, "-_.") && name.len() <= MAX_BUS_NAME_BYTES
    }

    /// Whether this queue has the name of one that the template makes for `stack`.
    pub(crate) fn is_queue_of(&self, stack: &str) -> bool {
        let ending = self.resource.strip_prefix(stack).unwrap_or_default();
        ["-inbox", "-outbox", "-inbox-dead", "-outbox-dead"].contains(&ending)
    }
}

/// Whether `word` is one or more letters, digits and `signs`.
fn is_made_of(word: &str, signs: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
}
