//! Alarms, each with the error that Sika logged for it, so that a check can tell what it was about.

use std::{cell::RefCell, fmt::Write, sync::Once};

use sika_core::{Timestamp, metric::Metric};
use tracing::{Event, Level, Metadata, Subscriber, field::Field, level_filters::LevelFilter, span};

thread_local! {
    /// A world runs on one thread, so this is its own latest error.
    static LATEST_ERROR: RefCell<String> = const { RefCell::new(String::new()) };
}

/// A count of a metric that has an alarm.
pub(crate) struct Alarm {
    pub metric: Metric,
    pub at: Timestamp,
    /// The fields of the error, each as ` name=value `.
    pub log: String,
}

impl Alarm {
    pub fn raised_by(metric: Metric, at: Timestamp) -> Option<Self> {
        let alarms = matches!(metric, Metric::ProviderTrouble | Metric::DeliveriesFailing);
        alarms.then(|| Self { metric, at, log: LATEST_ERROR.take() })
    }

    /// Whether it is about this source.
    pub fn is_about(&self, source: &str) -> bool {
        self.log.contains(&format!(" source={source} "))
    }
}

/// Starts to keep the errors that are logged.
pub(crate) fn listen() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| tracing::subscriber::set_global_default(Errors).expect("nothing else reads the log"));
}

struct Errors;

impl Subscriber for Errors {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() == Level::ERROR
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::ERROR)
    }

    fn event(&self, event: &Event<'_>) {
        let mut log = String::new();
        event
            .record(&mut |field: &Field, value: &dyn std::fmt::Debug| _ = write!(log, " {field}={value:?} "));
        LATEST_ERROR.set(log);
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
