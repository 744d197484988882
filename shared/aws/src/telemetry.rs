//! JSON logs, and counters in CloudWatch's embedded metric format.

use std::{
    io::{self, Write},
    sync::OnceLock,
};

use sika_core::metric::Metric;
use tracing::Level;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::log_mask;

/// Lambda's own variable for how much a function logs. At `DEBUG`, each lookup's answer is logged too.
pub const LEVEL_VARIABLE: &str = "AWS_LAMBDA_LOG_LEVEL";

type Sink = Box<dyn Fn(&[u8]) + Send + Sync>;

static SINK: OnceLock<Sink> = OnceLock::new();

/// Starts logging to standard error.
pub fn start() {
    let is_debug = std::env::var(LEVEL_VARIABLE).is_ok_and(|level| level == "DEBUG");
    // A closed log must not fail a payment.
    start_with(if is_debug { Level::DEBUG } else { Level::INFO }, |line| drop(io::stderr().write_all(line)));
}

/// Starts giving each line to `sink`. Libraries are kept quiet: at their lower levels they print whole requests.
pub fn start_with(level: Level, sink: impl Fn(&[u8]) + Send + Sync + 'static) {
    SINK.get_or_init(|| Box::new(sink));
    let layer =
        tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false).with_span_list(false);
    let filter = Targets::new().with_target("sika", level).with_target("lambda_runtime", Level::ERROR);
    tracing_subscriber::registry().with(layer.with_writer(|| ToSink)).with(filter).init();
}

/// Every line of every function passes here.
fn log(line: &[u8]) {
    if let Some(sink) = SINK.get() {
        sink(log_mask::without_payers(&String::from_utf8_lossy(line)).as_bytes());
    }
}

/// The subscriber writes each line in one piece.
struct ToSink;

impl Write for ToSink {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        log(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The counters of one stack.
#[derive(Clone, Debug)]
pub struct Counters {
    /// The stack's name, which is the metrics' one dimension.
    pub stack: String,
}

impl Counters {
    /// Adds one to `metric`, if logging has been started.
    pub fn count(&self, metric: Metric) {
        let name = metric.to_string();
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
        log(format!("{line}\n").as_bytes());
    }
}
