//! Live or test.

use serde::{Deserialize, Serialize};

/// Whether a deployment handles real money.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "snake_case")]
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
