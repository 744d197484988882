//! What can go wrong, and how often.

use std::time::Duration;

/// Chances, each in ten thousand.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// A function dies, at any point where it waits.
    pub crash: u32,
    /// A call to the table or a queue is refused.
    pub throttle: u32,
    /// A write is applied but its reply is lost.
    pub lost_reply: u32,
    /// A call to the table stalls for up to eight seconds.
    pub stall: u32,
    /// An index shows a write only up to 90 seconds later.
    pub stale_index: u32,
    /// A queue message arrives twice.
    pub repeated_message: u32,
    /// A queue message is up to two minutes late.
    pub late_message: u32,
    /// A hint never arrives.
    pub lost_hint: u32,
    /// One call to a provider gets a 404, 429, 500, a web page, a stale answer, the wrong page or no answer.
    pub provider: u32,
    /// A provider sends a prompt or makes a page, and then gives a 5xx or no answer.
    pub lost_answer: u32,
    /// One delivery is refused, meets a captcha page or a dying handler, or is accepted too late.
    pub shop: u32,
    /// The most that a function's clock is ahead or behind.
    pub max_skew: Duration,
}

impl Faults {
    /// Far worse than AWS on its worst day.
    pub const STORM: Self = Self {
        crash: 20,
        throttle: 100,
        lost_reply: 100,
        stall: 10,
        stale_index: 500,
        repeated_message: 500,
        late_message: 300,
        lost_hint: 200,
        provider: 200,
        lost_answer: 800,
        shop: 300,
        max_skew: Duration::from_secs(2),
    };

    /// Each chance of [`Self::STORM`] is dropped, halved, kept or doubled.
    pub fn varied(random: &mut fastrand::Rng) -> Self {
        let mut vary = |rate: u32| rate * [0, 1, 2, 2, 4][random.usize(..5)] / 2;
        let storm = Self::STORM;
        Self {
            crash: vary(storm.crash),
            throttle: vary(storm.throttle),
            lost_reply: vary(storm.lost_reply),
            stall: vary(storm.stall),
            stale_index: vary(storm.stale_index),
            repeated_message: vary(storm.repeated_message),
            late_message: vary(storm.late_message),
            lost_hint: vary(storm.lost_hint),
            provider: vary(storm.provider),
            lost_answer: vary(storm.lost_answer),
            shop: vary(storm.shop),
            max_skew: storm.max_skew,
        }
    }
}

/// A point at which a test can make one thing go wrong, once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// The next put is applied, and the SDK's retry of it fails its condition.
    PutReplyLost,
    /// The next put is applied, and its function dies.
    CrashAfterPut,
    /// The dispatcher dies just before it calls the shop.
    CrashBeforeShop,
    /// The dispatcher dies just after the shop has answered.
    CrashAfterShop,
}
