//! How a command fails.

use std::error::Error;

use sika_core::plain;

/// A command that ran to its end and has already printed what is wrong.
#[derive(Debug)]
pub struct Findings;

impl std::fmt::Display for Findings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("see above")
    }
}

impl Error for Findings {}

/// An error as a person should read it.
pub fn explain(error: &anyhow::Error) -> String {
    plain::with_causes(error.as_ref())
}
