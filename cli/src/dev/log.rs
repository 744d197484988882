//! The functions' JSON log, as lines for a person.

use serde_json::{Map, Value};
use sika_core::Timestamp;
use sika_views::calendar::Calendar;

/// Another line tells of the same thing, or it is only Sika's own housekeeping.
const UNSAID: [&str; 3] = ["webhook queued", "due work queued", "reviewed under the present settings"];
/// The fields that name what a line is about, and those that only a program needs.
const NOT_DETAILS: [&str; 10] = [
    "timestamp",
    "level",
    "message",
    "source",
    "transaction_id",
    "order",
    "event_id",
    "message_id",
    "why",
    "span",
];

/// How `sika dev` prints its log.
#[derive(Clone)]
pub enum Log {
    Readable(Calendar),
    /// As on AWS, with CloudWatch's metric lines.
    Json,
}

impl Log {
    pub fn print(&self, line: &str) {
        match self {
            Self::Json => aside!("{}", line.trim_end()),
            Self::Readable(calendar) => {
                readable(line.trim_end(), calendar).into_iter().for_each(|line| aside!("{line}"))
            }
        }
    }
}

/// What is not JSON, such as a compiler's message under `--watch`, stays as it is.
fn readable(line: &str, calendar: &Calendar) -> Option<String> {
    let Ok(fields) = serde_json::from_str::<Map<String, Value>>(line) else { return Some(line.to_owned()) };
    let text = |name: &str| fields.get(name).and_then(Value::as_str);
    let message = text("message").filter(|message| !UNSAID.iter().any(|unsaid| message.ends_with(unsaid)))?;
    let at = text("timestamp").and_then(|at| at.parse::<Timestamp>().ok()).unwrap_or_else(sika_aws::now);
    let subject = match (text("order"), text("source"), text("transaction_id")) {
        (_, Some(source), Some(id)) => format!("{source}/{id}"),
        (Some(order), ..) => format!("order {order}"),
        (None, source, _) => source.unwrap_or("-").to_owned(),
    };
    // A delivery names its event before it gives the shop's answer.
    let mut details: Vec<_> =
        fields.iter().filter(|(name, _)| !NOT_DETAILS.contains(&name.as_str())).collect();
    details.sort_by_key(|(name, _)| *name != "event");
    let details: Vec<String> = details
        .into_iter()
        .map(|(_, value)| value.as_str().map_or(value.to_string(), str::to_owned))
        .collect();
    let (clock, level) =
        (calendar.clock(at), if matches!(text("level"), Some("WARN" | "ERROR")) { '!' } else { ' ' });
    let line =
        format!("{} {level} {message:<18}  {subject}  {}", &clock["2026-10-05 ".len()..], details.join(": "));
    Some(line.replace('\n', " ").trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_says_what_happened_to_what_and_a_metric_says_nothing() {
        let failed = r#"{"timestamp":"2026-10-05T09:30:21.4Z","level":"WARN","message":"delivery failed","order":"o-1",
            "event":"order.paid","event_id":"evt_1","answer":"HTTP 503\nfake line"}"#;
        assert_eq!(
            readable(failed, &Calendar::UTC).unwrap(),
            "09:30:21 ! delivery failed     order o-1  order.paid: HTTP 503 fake line"
        );
        assert_eq!(readable(r#"{"_aws":{},"Ticks":1}"#, &Calendar::UTC), None);
        assert_eq!(readable("Compiling", &Calendar::UTC).unwrap(), "Compiling");
    }
}
