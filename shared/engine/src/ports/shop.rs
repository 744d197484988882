//! An event on its way to the shop, and the shop's answer.

use std::{fmt, time::Duration};

use sika_core::{ledger::Verdict, text};

/// How much of the shop's answer is kept for the person on call.
const MAX_ANSWER_BYTES: usize = 200;

/// One event, ready to be sent.
#[derive(Clone, Debug)]
pub struct Outgoing {
    /// Its id.
    pub id: String,
    /// Its type.
    pub kind: String,
    /// The payment or order that it is about. The events of one subject belong in order.
    pub subject: String,
    /// Its JSON.
    pub body: String,
}

impl Outgoing {
    /// The same JSON, in characters that SQS takes. A bus needs it too, since it can feed a queue.
    pub fn body_for_aws(&self) -> String {
        self.body.replace('\u{fffe}', "\\ufffe").replace('\u{ffff}', "\\uffff")
    }
}

/// How an attempt to send an event ended.
#[derive(Clone, Debug)]
pub struct ShopAnswer {
    /// What it amounts to.
    pub verdict: Verdict,
    /// What the shop or AWS said. An error page can repeat the payer's details, so this is never logged.
    pub words: String,
    /// How long the shop asks Sika to wait.
    pub retry_after: Option<Duration>,
}

impl From<Verdict> for ShopAnswer {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, words: String::new(), retry_after: None }
    }
}

impl ShopAnswer {
    /// As much of the words as is kept.
    pub(crate) fn short_words(&self) -> String {
        text::tidy(&self.words, MAX_ANSWER_BYTES).trim().to_owned()
    }
}

/// The verdict, and the start of the words.
impl fmt::Display for ShopAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.verdict, self.short_words()).trim_end())
    }
}
