//! The OAuth tokens that an account has issued.

use std::cell::Cell;

use crate::call::Call;

/// A token holds its own number and its end, so only the count is kept.
#[derive(Debug, Default)]
pub struct Tokens {
    issued: Cell<u64>,
}

impl Tokens {
    /// How many there have been.
    pub fn issued(&self) -> u64 {
        self.issued.get()
    }

    pub(crate) fn issue(&self, call: &Call<'_>, life_seconds: i64) -> String {
        self.issued.set(self.issued() + 1);
        format!("token-{}-until-{}", self.issued(), call.now.seconds() + life_seconds)
    }

    /// The number of the call's token, unless that has expired.
    fn number_in(call: &Call<'_>) -> Option<u64> {
        let (number, end) =
            call.header("authorization").strip_prefix("Bearer token-")?.split_once("-until-")?;
        (call.now.seconds() < end.parse().ok()?).then_some(number.parse().ok()?)
    }

    pub(crate) fn accepts(&self, call: &Call<'_>) -> bool {
        Self::number_in(call).is_some()
    }

    /// For a provider at which a new token voids the last.
    pub(crate) fn is_latest(&self, call: &Call<'_>) -> bool {
        Self::number_in(call) == Some(self.issued())
    }
}
