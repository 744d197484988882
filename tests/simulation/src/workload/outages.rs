//! Takes the shop and the providers down in turn, or slows a provider, and checks that a long outage raises its alarm.

use std::time::Duration;

use fastrand::Rng;
use sika_core::{SourceName, Timestamp, metric::Metric, time::SECOND};
use sika_simulator::{Fault, Quirk};

use super::operator::Operator;
use crate::{Check, Mood, State};

/// Long enough for work that meets it early to fail for 15 minutes, and to be tried again after that.
const LONG: Duration = Duration::from_mins(40);
const EARLY: Duration = Duration::from_mins(5);

#[derive(Clone, Debug)]
enum Outage {
    Shop(Mood),
    Provider(SourceName, Fault),
    /// Every answer takes this much longer.
    Slow(SourceName, Duration),
    /// The lookups of its latest sales hang, and all other calls work.
    HangingIds(SourceName),
}

impl Outage {
    fn any(state: &State, random: &mut Rng) -> Self {
        const MOODS: [Mood; 3] = [Mood::Hanging, Mood::Refusing(503), Mood::BehindCaptcha];
        const FAULTS: [Fault; 6] = [
            Fault::Hang,
            Fault::Status(500),
            Fault::Status(401),
            Fault::HtmlNotFound,
            Fault::Stale,
            Fault::RepeatedPage,
        ];
        match random.choice(state.accounts.keys()).filter(|_| random.u8(..4) > 0) {
            Some(source) if random.u8(..4) == 0 => {
                Self::Slow(source.clone(), SECOND / 10 * random.u32(20..70))
            }
            Some(source) if random.u8(..6) == 0 => Self::HangingIds(source.clone()),
            Some(source) => Self::Provider(source.clone(), FAULTS[random.usize(..FAULTS.len())]),
            None => Self::Shop(MOODS[random.usize(..MOODS.len())]),
        }
    }

    fn set(&self, state: &mut State, is_on: bool) {
        match self {
            Self::Shop(mood) => state.mood = if is_on { *mood } else { Mood::Well },
            Self::Provider(source, fault) => {
                state.account(source.as_str()).standing_fault = is_on.then_some(*fault)
            }
            Self::Slow(source, by) if is_on => _ = state.slow_sources.insert(source.to_string(), *by),
            Self::Slow(..) => state.slow_sources.clear(),
            Self::HangingIds(source) if is_on => {
                let latest = state.accounts[source].sales().iter().rev().take(15);
                state.hanging_ids = latest.map(|sale| sale.id.clone()).collect();
            }
            Self::HangingIds(_) => state.hanging_ids.clear(),
        }
    }

    /// How many calls have been made to whatever is down.
    fn calls(&self, state: &State) -> u64 {
        match self {
            Self::Shop(_) => state.counts.get("delivery").copied().unwrap_or(0),
            Self::Provider(source, _) | Self::Slow(source, _) | Self::HangingIds(source) => {
                state.accounts[source].calls
            }
        }
    }

    fn has_alarmed(&self, state: &State, since: Timestamp) -> bool {
        let mut alarms = state.alarms.iter().filter(|alarm| alarm.at >= since);
        match self {
            Self::Shop(_) => alarms.any(|alarm| alarm.metric == Metric::DeliveriesFailing),
            // These still give answers that can be right.
            Self::Provider(_, Fault::Stale | Fault::RepeatedPage) | Self::Slow(..) | Self::HangingIds(_) => {
                true
            }
            // Its list's 500 can mean that there is nothing to list, so only a lookup can tell.
            Self::Provider(source, Fault::Status(500))
                if state.accounts[source].format.quirks.contains(&Quirk::EmptyIsAnError) =>
            {
                true
            }
            Self::Provider(source, _) => {
                alarms.any(|alarm| alarm.metric == Metric::ProviderTrouble && alarm.is_about(source.as_str()))
            }
        }
    }
}

/// Runs outages until about `end`. The first is long if `begins_long`.
pub(super) async fn run(operator: Operator, mut random: Rng, end: Timestamp, begins_long: bool) {
    let outside = &operator.outside;
    let mut is_long = begins_long;
    while outside.now() < end {
        outside.sleep(SECOND * random.u32(..if is_long { 60 } else { 600 })).await;
        let (outage, began) = (Outage::any(&outside.state(), &mut random), outside.now());
        outside.state().count("outage");
        outage.set(&mut outside.state(), true);
        if is_long {
            let before = outage.calls(&outside.state());
            outside.sleep(EARLY).await;
            let was_met = outage.calls(&outside.state()) > before;
            outside.sleep(LONG - EARLY).await;
            // Work waits, and raises no alarm, while delivery is off or a key is missing.
            let was_tried = operator.diary.borrow().all().all(|choices| match &outage {
                Outage::Shop(_) => choices.deliver,
                Outage::Provider(source, _) | Outage::Slow(source, _) | Outage::HangingIds(source) => {
                    !choices.keyless.contains(source)
                }
            });
            let mut state = outside.state();
            if was_met && was_tried && !outage.has_alarmed(&state, began) {
                state.violate(Check::Alarm, format!("none in 40 minutes of {outage:?} from {began}"));
            }
        } else {
            outside.sleep(SECOND * random.u32(..600)).await;
        }
        outage.set(&mut outside.state(), false);
        is_long = false;
    }
}
