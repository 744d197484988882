//! JSON logs, and counters in CloudWatch's embedded metric format. Both go to standard error.

use std::io::Write;

use sika_core::{metric::Metric, text};
use tracing::Level;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

/// Starts logging. Libraries are kept quiet: at their lower levels they print whole requests.
pub fn start() {
    let layer =
        tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false).with_span_list(false);
    let filter = Targets::new().with_target("sika", Level::INFO).with_target("lambda_runtime", Level::ERROR);
    tracing_subscriber::registry().with(layer.with_writer(std::io::stderr)).with(filter).init();
}

/// The counters of one stack.
#[derive(Clone, Debug)]
pub struct Counters {
    /// The stack's name, which is the metrics' one dimension.
    pub stack: String,
}

impl Counters {
    /// Adds one to `metric`, if logging has been started: a terminal is no place for these lines.
    pub fn count(&self, metric: Metric) {
        if !tracing::enabled!(Level::INFO) {
            return;
        }
        let name = text::word(&metric);
        let line = serde_json::json!({
            "_aws": {
                "Timestamp": crate::now().millis(),
                "CloudWatchMetrics": [
                    { "Namespace": "Sika", "Dimensions": [["Stack"]], "Metrics": [{ "Name": name, "Unit": "Count" }] }
                ],
            },
            "Stack": self.stack,
            &name: 1,
        });
        // A closed log must not fail a payment.
        let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
    }
}
