//! For the tables of cases beside each reader: what was read, in a line.

use sika_core::{
    Mode,
    json::{Object, Unreadable},
    observation::Observation,
    report::{Reading, Subject},
};

use crate::{account::Account, rows::Row};

/// A live account.
pub(crate) fn account() -> Account {
    let name = "shop".parse().expect("a valid name");
    Account { name, mode: Mode::Live, base_url: None, needs: &[], credentials: Vec::new() }
}

/// Asserts that `read` gives each body the line beside it.
#[track_caller]
pub(crate) fn assert_reads<T: Summary>(
    read: impl Fn(&Object<'_>) -> Result<T, Unreadable>,
    cases: &[(serde_json::Value, &str)],
) {
    for (body, expected) in cases {
        let text = body.to_string();
        let result = Object::parse(text.as_bytes()).and_then(|object| read(&object));
        assert_eq!(result.map_or("unreadable".into(), |value| value.summary()), *expected, "{text}");
    }
}

pub(crate) trait Summary {
    fn summary(&self) -> String;
}

impl Summary for Row {
    fn summary(&self) -> String {
        let Ok(row) = self else { return "unclear".into() };
        let parts = [
            Some(format!("{} {} {}", row.kind, row.id, row.state)),
            row.amount.map(|amount| amount.minor.to_string()),
            row.at.map(|at| format!("on {}", at.date())),
            row.dispute.as_ref().map(|dispute| format!("for {dispute}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

impl Summary for Observation {
    fn summary(&self) -> String {
        let parts = [
            self.outcome.map(|outcome| outcome.to_string()),
            self.amount.map(|amount| amount.minor.to_string()),
            self.fee_minor.map(|fee| format!("fee {fee}")),
            self.payer_fee_minor.filter(|&fee| fee > 0).map(|fee| format!("payer's fee {fee}")),
            self.refund_total.map(|total| format!("refunded {}", total.minor)),
            self.unclear.as_ref().map(|_| "unclear".into()),
        ];
        let adjustments = self.adjustments.iter().map(|adjustment| Row::Ok(adjustment.clone()).summary());
        parts.into_iter().flatten().chain(adjustments).collect::<Vec<_>>().join(", ")
    }
}

impl Summary for Reading {
    fn summary(&self) -> String {
        let report = match self {
            Self::Ignored(why) => return why.to_string(),
            Self::Report(report) => report,
        };
        let subject = match &report.subject {
            Subject::Id(id) => id.to_string(),
            Subject::Reference { reference, .. } => format!("reference {reference}"),
            Subject::ProviderReference(reference) => format!("provider's {reference}"),
        };
        let facts = Some(report.facts.summary()).filter(|facts| !facts.is_empty());
        let claim = report.claim.as_ref().map(|claim| format!("ask if {}", claim.describe()));
        format!("{subject}: {}", facts.into_iter().chain(claim).collect::<Vec<_>>().join("; "))
    }
}

/// Reads `body` as a callback with nothing after the secret in its URL.
pub(crate) fn callback(reader: &dyn crate::Callbacks, body: &str) -> String {
    match reader.read(body, None) {
        Ok(Some((subject, claim))) => {
            Reading::of(subject, Observation::default(), Some(claim.into())).summary()
        }
        Ok(None) => "not_a_payment".into(),
        Err(_) => "unreadable".into(),
    }
}
