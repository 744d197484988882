//! Live or test.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text;

/// Whether a deployment handles real money.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Sandboxes and test keys.
    Test,
    /// Real money.
    Live,
}

impl Mode {
    /// Whether a provider's flag (`live` or `true`, `test`, `sandbox` or `false`) names the other mode.
    pub fn contradicts(self, flag: &str) -> bool {
        match self {
            Self::Test => matches!(flag, "live" | "true" | "production"),
            Self::Live => matches!(flag, "test" | "false" | "sandbox"),
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::word(self))
    }
}
