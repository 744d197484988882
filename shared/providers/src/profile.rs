//! What a provider's API is like: its address, its pace, its lists and its habits.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sika_core::{
    ledger::RegistrationNeeds,
    money::Currency,
    time::{HOUR, MINUTE, SECOND, days},
};

/// What a provider's API is like.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// Its address, unless the source has a `base_url`.
    pub base_url: &'static str,
    /// How fast Sika may call it.
    pub pace: Pace,
    /// A slower pace for its own sandbox, which a `base_url` leaves behind.
    pub sandbox_pace: Option<Pace>,
    /// When a collected payment is checked again for money going back, counted from the last news of it.
    pub rechecks: &'static [Duration],
    /// The same for a failed one, where a failure may not be its last word.
    pub rechecks_after_failure: &'static [Duration],
    /// How long it wants a new payment left alone before it is polled.
    pub first_poll_after: Duration,
    /// When a payment that somebody waits for is polled, if it needs fewer polls than a PIN prompt does.
    pub few_polls: Option<&'static [Duration]>,
    /// What only the shop can say of its payments.
    pub registration_needs: RegistrationNeeds,
    /// The one currency of this account, if it has only one.
    pub only_currency: Option<Currency>,
    /// Whether it moves only whole units, such as shillings with no cents.
    pub moves_whole_units: bool,
    /// Whether its references are typed by the payer, unless the source's settings say otherwise.
    pub has_typed_references: bool,
    /// The lists that it has.
    pub lists: &'static [List],
    /// How far each sweep reaches back into the one before.
    pub list_overlap: Duration,
    /// The ages at which each row of the list of payments is read again, for a list of checkouts that stay open.
    pub read_again_at: &'static [Duration],
    /// For a provider that limits reads by the month: how long each list may go unread while the source is quiet.
    pub longest_rests: &'static [(List, Duration)],
    /// How far back its lists go, if they do not hold everything.
    pub list_reach: Option<Duration>,
    /// How long after the time by which it is listed a payment can still be collected.
    pub settles_within: Duration,
}

impl Profile {
    /// For a provider that does not say whether a failure is final.
    pub(crate) const IN_CASE_OF_LATE_SUCCESS: &[Duration] = &[MINUTE.saturating_mul(10), HOUR, days(1)];

    /// For checkouts on the provider's own page. It signs its webhooks, its list shows a payment whose webhook is
    /// lost, and the shop's status call asks at once when the payer is back. Polling ends with one more.
    pub(crate) const FOR_HOSTED_CHECKOUTS: &[Duration] = &[
        SECOND,
        SECOND.saturating_mul(5),
        SECOND.saturating_mul(14),
        SECOND.saturating_mul(40),
        MINUTE.saturating_mul(2),
        MINUTE.saturating_mul(10),
        HOUR,
    ];

    /// For a provider that lists every checkout from the moment it opens. Most of those that are left stay unpaid.
    pub(crate) const WHILE_CHECKOUTS_STAY_OPEN: &[Duration] = &[
        MINUTE.saturating_mul(10),
        MINUTE.saturating_mul(30),
        HOUR.saturating_mul(2),
        HOUR.saturating_mul(6),
        HOUR.saturating_mul(18),
        HOUR.saturating_mul(40),
    ];

    /// A provider with no list and no published limit, which takes no money back unseen.
    pub(crate) const PLAIN: Self = Self {
        base_url: "",
        pace: Pace::new(200, 10),
        sandbox_pace: None,
        rechecks: &[],
        rechecks_after_failure: &[],
        first_poll_after: Duration::ZERO,
        few_polls: None,
        registration_needs: RegistrationNeeds::Nothing,
        only_currency: None,
        moves_whole_units: false,
        has_typed_references: false,
        lists: &[],
        // Enough for a new payment to show on a list, and for two clocks to differ.
        list_overlap: MINUTE.saturating_mul(5),
        read_again_at: &[],
        longest_rests: &[],
        list_reach: None,
        settles_within: days(3),
    };

    /// The ages at which each row of `list` is read again.
    pub fn ages_to_read_again(&self, list: List) -> &'static [Duration] {
        if list == List::Payments { self.read_again_at } else { &[] }
    }

    /// Whether its lists are swept less often while the source is quiet.
    pub fn can_rest(&self) -> bool {
        !self.longest_rests.is_empty()
    }

    /// How long `list` is left unread at a source that has been quiet for `quiet_for`: a tenth of that time.
    pub fn rest_of(&self, list: List, quiet_for: Duration) -> Duration {
        let longest = self.longest_rests.iter().find(|(resting, _)| *resting == list);
        let rest = longest.map_or(Duration::ZERO, |&(_, longest)| longest.min(quiet_for / 10));
        // The tick at which the rest ends can come a little early, and the next is a whole minute later.
        rest.saturating_sub(MINUTE / 2)
    }
}

/// One of a provider's lists. Each goes by the time at which its rows were created.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum List {
    /// Payments.
    Payments,
    /// Refunds, of payments of any age.
    Refunds,
    /// Disputes, of payments of any age.
    Disputes,
    /// Money of a kind that Sika does not record. Only a reconciliation reads it, and reports each row.
    Unrecorded,
}

impl List {
    /// What its rows are, in a person's words.
    pub fn name(self) -> &'static str {
        match self {
            Self::Payments => "payments",
            Self::Refunds => "refunds",
            Self::Disputes => "disputes",
            Self::Unrecorded => "other charges",
        }
    }
}

/// A call budget: in any span there are at most `burst` calls, plus one for each `interval` in it.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The steady time between calls.
    pub interval: Duration,
    /// How many may come at once.
    pub burst: u32,
}

impl Pace {
    /// One that never makes more than so many `calls` in any second. A fifth of them may come at once.
    pub(crate) fn within(calls: u32) -> Self {
        let burst = (calls / 5).max(1);
        Self { interval: SECOND / (calls - burst).max(1), burst }
    }

    pub(crate) const fn new(interval_millis: u64, burst: u32) -> Self {
        Self { interval: Duration::from_millis(interval_millis), burst }
    }
}
