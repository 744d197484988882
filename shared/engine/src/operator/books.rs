//! The money movements of a period, whenever their payments were made, and what they add up to.
//!
//! The export's rows, its summary and the console's sales are all [`BookedMovement`]s added to [`Totals`], so they cannot differ.

use std::collections::{BTreeMap, BTreeSet};

use sika_core::{
    Key, SourceName, Timestamp,
    ledger::{Index, Movement, MovementKind, PaymentRecord},
    money::Currency,
    time::Window,
};

use crate::{
    error::Error,
    ports::Range,
    store::{Pages, Store},
};

/// Several batch reads, which are made at once.
const PAGE: usize = 500;

/// One movement, and its payment.
#[derive(Clone, Copy)]
pub struct BookedMovement<'a> {
    /// The payment.
    pub record: &'a PaymentRecord,
    /// The movement.
    pub movement: &'a Movement,
}

impl BookedMovement<'_> {
    fn is_sale(self) -> bool {
        self.movement.kind == MovementKind::Payment
    }

    /// The fee of a sale, if it is known. For a refund that hands some of that fee back, it is that much below 0.
    pub fn fee(self) -> Option<i64> {
        if !self.is_sale() {
            return self.record.fee_returned_with(self.movement).map(|minor| -minor);
        }
        self.record.fee().filter(|fee| fee.currency == self.movement.money.currency).map(|fee| fee.minor)
    }

    /// The amount less the fee. That of a sale with no known fee is not known.
    pub fn net(self) -> Option<i64> {
        let fee = if self.is_sale() { self.fee()? } else { self.fee().unwrap_or(0) };
        Some(self.movement.money.minor - fee)
    }
}

/// The sums of some movements in one currency, in minor units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Totals {
    /// The currency.
    pub currency: Currency,
    /// How many sales.
    pub payments: u64,
    /// What they brought, before fees.
    pub collected: i128,
    /// What went back in refunds, chargebacks, reversals and corrections, less what of that was undone.
    pub returned: i128,
    /// How many of the sales have no known fee.
    pub without_fee: u64,
    known_fees: i128,
}

impl Totals {
    /// Those of one movement.
    pub fn of(line: BookedMovement<'_>) -> Self {
        let minor = i128::from(line.movement.money.minor);
        // An adjustment corrects the amount of a sale. Nothing went back.
        let is_collection = matches!(line.movement.kind, MovementKind::Payment | MovementKind::Adjustment);
        Self {
            currency: line.movement.money.currency,
            payments: line.is_sale().into(),
            collected: if is_collection { minor } else { 0 },
            returned: if is_collection { 0 } else { -minor },
            without_fee: line.net().is_none().into(),
            known_fees: line.fee().unwrap_or(0).into(),
        }
    }

    /// What was collected and kept, before fees.
    pub fn kept(self) -> i128 {
        self.collected - self.returned
    }

    /// The fees, if every sale's is known.
    pub fn fees(self) -> Option<i128> {
        (self.without_fee == 0).then_some(self.known_fees)
    }

    /// What was kept after fees, if they are known.
    pub fn net(self) -> Option<i128> {
        Some(self.kept() - self.fees()?)
    }
}

/// Totals for each group and currency.
#[derive(Clone, Debug)]
pub struct Summary<G>(BTreeMap<(G, &'static str), Totals>);

impl<G> Default for Summary<G> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<G: Ord> Summary<G> {
    /// Adds `more` to `group`.
    pub fn add(&mut self, group: G, more: Totals) {
        let add = |sum: &mut Totals| {
            sum.payments += more.payments;
            sum.collected += more.collected;
            sum.returned += more.returned;
            sum.without_fee += more.without_fee;
            sum.known_fees += more.known_fees;
        };
        self.0.entry((group, more.currency.code())).and_modify(add).or_insert(more);
    }

    /// In order of group, then of currency.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&G, Totals)> {
        self.0.iter().map(|((group, _), totals)| (group, *totals))
    }

    /// The same sums in wider groups, leaving out those for which `wider` gives none.
    pub fn regroup<W: Ord>(&self, wider: impl Fn(&G) -> Option<W>) -> Summary<W> {
        let mut summary = Summary::default();
        for (group, totals) in self.iter() {
            if let Some(group) = wider(group) {
                summary.add(group, totals);
            }
        }
        summary
    }
}

/// Reads a period's movements: first the payments collected in it, then every later change that falls in it.
pub struct Movements<'a> {
    window: Window,
    collected: Pages<'a>,
    revised: Revised<'a>,
}

/// Reads each payment that has changed since a time, once.
///
/// A payment moves in that index when it changes again. It nearly always moves to the newest end, where a reader that
/// began at the oldest still meets it. A second pass over the keys finds one that has moved the other way, or that
/// the index did not show while it moved.
struct Revised<'a> {
    store: &'a Store,
    passes: Vec<Pages<'a>>,
    seen: BTreeSet<Key>,
}

impl Revised<'_> {
    async fn next_records(&mut self) -> Result<Option<Vec<PaymentRecord>>, Error> {
        while let Some(pass) = self.passes.last_mut() {
            let Some(entries) = pass.next_entries().await? else {
                self.passes.pop();
                continue;
            };
            let mut keys: Vec<Key> = entries.into_iter().map(|entry| entry.key).collect();
            keys.retain(|key| self.seen.insert(key.clone()));
            let stored = self.store.load::<PaymentRecord>(&keys).await?;
            return Ok(Some(stored.into_iter().map(|stored| stored.value).collect()));
        }
        Ok(None)
    }
}

impl<'a> Movements<'a> {
    /// The movements that fall in `window`.
    pub fn new(store: &'a Store, window: Window) -> Self {
        let pages =
            |index: Index, window| store.pages(Range { limit: PAGE, ..Range::of(index.whole(), window) });
        // That index knows only a payment's latest change, which may have come after the period.
        let since = Window::between(Some(window.from), None);
        let passes = vec![pages(Index::Revised, since), pages(Index::Revised, since)];
        Self {
            window,
            collected: pages(Index::Collected, window),
            revised: Revised { store, passes, seen: BTreeSet::new() },
        }
    }

    /// Gives the next page's movements to `each`. False at the end.
    pub async fn next(&mut self, mut each: impl FnMut(BookedMovement<'_>)) -> Result<bool, Error> {
        let (records, skip, take) = match self.collected.next_records().await? {
            Some(records) => (records, 0, 1),
            None => match self.revised.next_records().await? {
                Some(records) => (records, 1, usize::MAX),
                None => return Ok(false),
            },
        };
        for record in &records {
            let movements = record.movements.iter().skip(skip).take(take);
            for movement in movements.filter(|movement| self.window.contains(movement.at)) {
                each(BookedMovement { record, movement });
            }
        }
        Ok(true)
    }
}

/// The totals of `window`, in the groups that `group` gives for a movement's time and source.
pub async fn add_up<G: Ord>(
    store: &Store,
    window: Window,
    group: impl Fn(Timestamp, &SourceName) -> G,
) -> Result<Summary<G>, Error> {
    let (mut movements, mut summary) = (Movements::new(store, window), Summary::default());
    let mut add = |line: BookedMovement<'_>| {
        summary.add(group(line.movement.at, &line.record.key.source), Totals::of(line))
    };
    while movements.next(&mut add).await? {}
    Ok(summary)
}

/// The payments of `window` that are in no total because their amount is not known, and whose concern says so.
pub async fn without_amount(store: &Store, window: Window) -> Result<Vec<Key>, Error> {
    // Such a concern is raised when the payment is approved.
    let since = Window::between(Some(window.from), None);
    let (mut pages, mut keys) =
        (store.pages::<PaymentRecord>(Range::of(Index::Attention.whole(), since)), Vec::new());
    while let Some(records) = pages.next_records().await? {
        for payment in
            records.iter().map(PaymentRecord::payment).filter(|payment| payment.balance_minor.is_none())
        {
            if payment.settled_at.is_some_and(|at| window.contains(at)) {
                keys.push(Key { source: payment.source, transaction_id: payment.transaction_id });
            }
        }
    }
    Ok(keys)
}
