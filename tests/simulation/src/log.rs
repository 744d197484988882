//! The log port, on the simulated table.

use std::ops::Range;

use async_trait::async_trait;
use sika_core::{
    Key, SourceName, Timestamp,
    contact::Mark,
    logged::{LogKey, Logged, Outcome, Place},
};
use sika_engine::ports::{Log, PortError};

use crate::{State, process::Connections};

/// A long run would otherwise hold millions of bodies. The oldest go first, as they do when they expire.
const MAX_ENTRIES: usize = 20_000;

fn latest<'a>(state: &'a State, places: &'a Range<Place>) -> impl Iterator<Item = &'a Logged> {
    state.log.values().rev().filter(|entry| places.contains(&entry.key.place))
}

#[async_trait]
impl Log for Connections {
    async fn put_logged(&self, entries: &[Logged]) -> Result<(), PortError> {
        let put = |state: &mut State| {
            state.log.extend(entries.iter().map(|entry| (entry.key.clone(), entry.clone())));
            while state.log.len() > MAX_ENTRIES {
                state.log.pop_first();
            }
        };
        self.write("put in log", put).await
    }

    async fn query_log(
        &self,
        source: Option<&SourceName>,
        outcome: Outcome,
        places: Range<Place>,
        limit: usize,
    ) -> Result<Vec<LogKey>, PortError> {
        self.call_aws("query", |state| {
            let matches = latest(state, &places)
                .filter(|entry| entry.outcome == outcome && entry.key.source.as_ref() == source);
            matches.take(limit).map(|entry| entry.key.clone()).collect()
        })
        .await
    }

    async fn get_logged(&self, keys: &[LogKey]) -> Result<Vec<Logged>, PortError> {
        self.call_aws("get", |state| keys.iter().filter_map(|key| state.log.get(key).cloned()).collect())
            .await
    }

    async fn put_marks(&self, marks: &[Mark], expires_at: Timestamp) -> Result<(), PortError> {
        let kept = marks.iter().map(|mark| (mark.clone(), Timestamp::from_seconds(expires_at.seconds())));
        self.write("put in log", |state| state.marks.extend(kept.clone())).await
    }

    async fn get_marks(&self, marks: &[Mark]) -> Result<Vec<(Mark, Timestamp)>, PortError> {
        self.call_aws("get marks", |state| {
            marks.iter().filter_map(|mark| Some((mark.clone(), *state.marks.get(mark)?))).collect()
        })
        .await
    }

    async fn logged_for(
        &self,
        payment: &Key,
        places: Range<Place>,
        limit: usize,
    ) -> Result<Vec<Logged>, PortError> {
        self.call_aws("query", |state| {
            let matches =
                latest(state, &places).filter(|entry| entry.key.payment().as_ref() == Some(payment));
            matches.take(limit).cloned().collect()
        })
        .await
    }
}
