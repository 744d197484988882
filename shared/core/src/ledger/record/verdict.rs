//! What the shop made of an event.

use std::fmt::{self, Debug};

use serde::{Deserialize, Serialize};

/// What the shop's answer amounts to. It holds none of the shop's own words, which can repeat the payer's details.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It took the event, with this status.
    Accepted(u16),
    /// It answered with this status, which is not 2xx.
    Refused(u16),
    /// This 2xx came with a web page, so not from a handler.
    WebPage(u16),
    /// This 2xx came from a handler that died.
    PhpError(u16),
    /// SQS or EventBridge has the event.
    TakenByAws,
    /// SQS or EventBridge did not take it, and gave this code.
    RefusedByAws(String),
    /// It did not answer within this many seconds.
    TimedOut(u64),
    /// It could not be reached, for this reason.
    Unreachable(String),
}

impl Verdict {
    /// Whether the event is delivered.
    pub fn is_acceptance(&self) -> bool {
        matches!(self, Self::Accepted(_) | Self::TakenByAws)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Accepted(status) | Self::Refused(status) => write!(f, "HTTP {status}"),
            Self::WebPage(status) => write!(
                f,
                "HTTP {status}, but with a web page, such as a captcha (if the shop means it, set destination.accept_html):"
            ),
            Self::PhpError(status) => write!(f, "HTTP {status}, but with a PHP error:"),
            Self::TakenByAws => f.write_str("AWS took it"),
            Self::RefusedByAws(code) => write!(f, "AWS refused it ({code})"),
            Self::TimedOut(seconds) => write!(f, "no answer within {seconds} s"),
            Self::Unreachable(why) => f.write_str(why),
        }
    }
}
