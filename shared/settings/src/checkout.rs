//! The `[checkout]` table: what an attempt uses where the shop's request says nothing.

use serde::{Deserialize, Serialize};
use sika_core::address::{parse_email, parse_return_url};

use crate::file::Problems;

/// The `[checkout]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkout {
    /// The address that a provider gets for a payer who gave none.
    pub default_email: Option<String>,
    /// Where a payer goes after paying, unless the attempt or its order says.
    pub return_url: Option<String>,
}

impl Checkout {
    pub(crate) fn check(&self, problems: &mut Problems) {
        if let Some(Err(problem)) = self.default_email.as_deref().map(parse_email) {
            problems.add(format!("checkout.default_email: {problem}"));
        }
        if let Some(Err(problem)) = self.return_url.as_deref().map(parse_return_url) {
            problems.add(format!("checkout.return_url: {problem}"));
        }
    }
}
