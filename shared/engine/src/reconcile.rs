//! Comparing a day of the ledger with the provider's own account of it.

use std::collections::BTreeSet;

use serde::Serialize;
use sika_core::{
    Key, TransactionId,
    ledger::{Index, Input, Purpose, Record, describe},
    observation::{Observation, Outcome, Report},
    payment::Payment,
    text,
    time::Window,
};
use sika_providers::{CallError, Source};

use crate::{
    Engine, Error,
    look_up::Asked,
    ports::{Range, Stored},
    write::Known,
};

/// How the ledger and the provider differ on one payment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The provider collected it and the ledger does not have it.
    Missing,
    /// Both have it, with another status or sum.
    Different,
    /// The ledger holds money for it and the provider does not know it.
    Extra,
    /// The provider's word on it could not be had.
    Unchecked,
}

/// One difference.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// What sort.
    pub kind: Kind,
    /// Which payment; unknown for a list item that cannot be read.
    pub transaction_id: Option<TransactionId>,
    /// What the ledger said.
    pub ledger: Option<Payment>,
    /// What the provider says.
    pub provider: String,
    /// It was made before Sika watched this source, so an earlier system may have handled it.
    pub predates_sika: bool,
    /// The ledger now agrees with the provider.
    pub applied: bool,
}

/// Hears how a comparison goes.
pub trait Observer: Send {
    /// One more payment has been compared, and this is how it differs.
    fn compared(&mut self, difference: Option<Difference>);
}

struct Comparison<'a> {
    engine: &'a Engine,
    source: &'a Source,
    apply: bool,
    watched: Window,
    seen: BTreeSet<TransactionId>,
    observer: &'a mut dyn Observer,
}

impl Engine {
    /// Compares `source`'s payments of `day`, through its list where it has one and by lookups for the rest.
    /// With `apply`, the provider's word is recorded, and the shop gets the events that follow from it.
    pub async fn reconcile(
        &self,
        source: &Source,
        day: Window,
        apply: bool,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let watched = Window::between(self.swept_since(source).await?, None);
        let mut comparison =
            Comparison { engine: self, source, apply, watched, seen: BTreeSet::new(), observer };
        if source.can_list() {
            comparison.compare_list(day).await?;
        }
        for index in [Index::Collected, Index::Created] {
            let mut pages = self.pages(Range::of(index.whole(), day));
            while let Some(page) = pages.next_stored().await? {
                for stored in page.into_iter().filter(|stored| stored.value.key.source == source.name) {
                    comparison.compare_unlisted(stored, index).await?;
                }
            }
        }
        Ok(())
    }
}

impl Comparison<'_> {
    async fn compare_list(&mut self, day: Window) -> Result<(), Error> {
        let (engine, source) = (self.engine, self.source);
        let (mut cursor, mut refunds) = (None, Vec::new());
        loop {
            let session = engine.operator_session(source, Purpose::Sweep);
            let page = source.provider.list(&session.api(), day, cursor.as_deref()).await?;
            for item in page.items {
                match item {
                    Ok(Report::Facts(id, seen)) if seen.outcome.is_none() => refunds.push((id, *seen)),
                    Ok(Report::Facts(id, seen)) => self.compare_listed(id, Some(*seen)).await?,
                    Ok(Report::Notice(id, _)) => self.compare_listed(id, None).await?,
                    Ok(_) => {}
                    Err(reason) => self.report(Kind::Unchecked, None, None, reason.to_string(), None, false),
                }
            }
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        // Last, so that a sale which is missing too has been recorded by then.
        for (id, refund) in refunds {
            let key = source.key(id);
            let stored = engine.ports.store.get(&key).await?;
            if let Some(stored) = stored.filter(|stored| stored.value.facts.differ_from(&refund)) {
                self.settle(&key, Some(stored), &refund, Input::Listed(refund.clone().into())).await?;
            }
        }
        Ok(())
    }

    async fn compare_listed(&mut self, id: TransactionId, listed: Option<Observation>) -> Result<(), Error> {
        if !self.seen.insert(id.clone()) {
            return Ok(());
        }
        let key = self.source.key(id);
        let stored = self.engine.ports.store.get(&key).await?;
        if listed.as_ref().is_some_and(|listed| !differs(stored.as_ref().map(|stored| &stored.value), listed))
        {
            self.observer.compared(None);
            return Ok(());
        }
        self.compare_by_lookup(&key, stored, listed).await
    }

    async fn compare_unlisted(&mut self, stored: Stored<Record>, index: Index) -> Result<(), Error> {
        let key = stored.value.key.clone();
        // A payment that cannot be looked up is only ever on the list of the day on which it was collected.
        let can_tell = self.source.can_look_up(&key.transaction_id) || index == Index::Collected;
        if can_tell && self.seen.insert(key.transaction_id.clone()) {
            self.compare_by_lookup(&key, Some(stored), None).await?;
        }
        Ok(())
    }

    /// A list can be stale, so a lookup has the last word wherever there is one.
    async fn compare_by_lookup(
        &mut self,
        key: &Key,
        stored: Option<Stored<Record>>,
        listed: Option<Observation>,
    ) -> Result<(), Error> {
        let (engine, record) = (self.engine, stored.as_ref().map(|stored| &stored.value));
        let mut asked = match engine.askable(key) {
            Some(source) => engine.ask(&engine.operator_session(source, Purpose::Poll), key, record).await,
            None => Asked::given(record, engine.now(), Ok(None)),
        };
        match (&mut asked.result, listed) {
            (Ok(found @ None), listed) => *found = listed,
            // Web Rabbit's lookup may leave out the amount that its list has.
            (Ok(Some(seen)), Some(listed)) => seen.amount = seen.amount.or(listed.amount),
            _ => {}
        }
        let id = Some(&key.transaction_id);
        match asked.result.clone() {
            Ok(Some(seen)) if differs(record, &seen) => {
                self.settle(key, stored, &seen, asked.into_input(true)).await?
            }
            Ok(None) if record.is_some_and(|record| record.facts.balance() != Some(0)) => {
                self.report(Kind::Extra, id, record, "no such payment".into(), None, false);
            }
            Ok(None) if record.is_none() => {
                self.report(
                    Kind::Unchecked,
                    id,
                    None,
                    "on its list, but unknown to its lookup".into(),
                    None,
                    false,
                );
            }
            Ok(_) => self.observer.compared(None),
            Err(error @ CallError::Refused(_)) => return Err(error.into()),
            Err(error) => self.report(Kind::Unchecked, id, record, error.to_string(), None, false),
        }
        Ok(())
    }

    async fn settle(
        &mut self,
        key: &Key,
        stored: Option<Stored<Record>>,
        seen: &Observation,
        input: Input,
    ) -> Result<(), Error> {
        let record = stored.as_ref().map(|stored| stored.value.clone()).filter(|record| !record.unconfirmed);
        let mut applied = false;
        if self.apply {
            let after = self.engine.write(key, Known::Read(stored), &input).await?.stored;
            applied = !differs(after.as_ref().map(|stored| &stored.value), seen);
        }
        let kind = if record.is_some() { Kind::Different } else { Kind::Missing };
        self.report(kind, Some(&key.transaction_id), record.as_ref(), describe(seen), Some(seen), applied);
        Ok(())
    }

    fn report(
        &mut self,
        kind: Kind,
        id: Option<&TransactionId>,
        record: Option<&Record>,
        provider: String,
        seen: Option<&Observation>,
        applied: bool,
    ) {
        let is_old = seen.and_then(Observation::made_at).is_some_and(|at| !self.watched.contains(at));
        self.observer.compared(Some(Difference {
            kind,
            transaction_id: id.cloned(),
            ledger: record.map(Record::payment),
            provider: text::tidy(&provider, text::MAX_TEXT_BYTES),
            predates_sika: kind == Kind::Missing && is_old,
            applied,
        }));
    }
}

/// An attempt that never collected anything is no hole in the books.
fn differs(record: Option<&Record>, seen: &Observation) -> bool {
    match record {
        Some(record) => record.facts.differ_from(seen),
        None => matches!(seen.outcome, Some(Outcome::Approved | Outcome::Reversed)),
    }
}
