//! The webhook log, in words.

use sika_core::logged::Logged;
use sika_engine::{
    Engine,
    operator::webhook_log::{Refused, Since},
};

use crate::calendar::Calendar;

/// How far back the log goes, as a sentence.
pub fn reach(engine: &Engine) -> String {
    match engine.settings().config.webhook_log_days {
        0 => "The webhook log is off, because webhook_log_days is 0.".into(),
        1 => "The log keeps each webhook for a day.".into(),
        days => format!("The log keeps each webhook for {days} days."),
    }
}

/// Which source's webhooks were refused, why, and whether that is over.
pub fn describe_refused(refused: &Refused, calendar: &Calendar) -> String {
    let Logged { key, received_at, reason, .. } = &refused.latest;
    let whose = key.source.as_ref().map_or("Webhooks".into(), |source| format!("{source}: webhooks"));
    let since = match refused.since {
        Since::Nothing => "None has got in since",
        Since::OneGotIn => "Others have got in since",
        Since::SecretChanged => "Its settings have changed since",
    };
    let (at, reason) = (calendar.clock(*received_at), reason.as_deref().unwrap_or_default());
    format!("{whose} were refused, the latest at about {at}, because {reason}. {since}")
}
