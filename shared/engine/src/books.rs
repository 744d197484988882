//! The money movements of a period, whenever their payments were made.

use sika_core::{
    ledger::{Index, Movement, Record},
    time::Window,
};

use crate::{Engine, Error, pages::Pages, ports::Range};

/// Reads a period's movements: first the payments collected in it, then every later change that falls in it.
pub struct Movements<'a> {
    window: Window,
    collected: Pages<'a>,
    revised: Pages<'a>,
}

impl<'a> Movements<'a> {
    /// The movements that fall in `window`.
    pub fn new(engine: &'a Engine, window: Window) -> Self {
        // That index knows only a payment's latest change, which may have come after the period.
        let since = Window::between(Some(window.from), None);
        Self {
            window,
            collected: engine.pages(Range::of(Index::Collected.whole(), window)),
            revised: engine.pages(Range { newest_first: true, ..Range::of(Index::Revised.whole(), since) }),
        }
    }

    /// Gives the next page's movements to `each`. False at the end.
    pub async fn next<E: From<Error>>(
        &mut self,
        mut each: impl FnMut(&Record, &Movement) -> Result<(), E>,
    ) -> Result<bool, E> {
        let (records, skip, take) = match self.collected.next_records().await? {
            Some(records) => (records, 0, 1),
            None => match self.revised.next_records().await? {
                Some(records) => (records, 1, usize::MAX),
                None => return Ok(false),
            },
        };
        for record in &records {
            let movements = record.movements.iter().skip(skip).take(take);
            movements
                .filter(|movement| self.window.contains(movement.at))
                .try_for_each(|movement| each(record, movement))?;
        }
        Ok(true)
    }
}
