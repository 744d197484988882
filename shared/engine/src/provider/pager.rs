//! Following the cursors of a provider's list, which cannot be trusted to end.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sika_core::{json::Unreadable, time::Window};
use sika_providers::{CallError, List, Page};

use super::session::Session;

/// Far more than any real window has.
const MAX_PAGES: u32 = 50_000;

/// A place in one window of a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pager {
    pub window: Window,
    cursor: Option<String>,
    pages: u32,
    /// The cursors that this run has followed.
    #[serde(skip)]
    followed: BTreeSet<String>,
}

/// What follows a page.
pub(crate) enum Next {
    Page,
    /// The window is read. A later one can start from this cursor.
    End(Option<String>),
    /// The window may be empty, or the provider may have failed.
    Unsure(&'static str),
    /// The list goes round in a circle.
    Stuck(CallError),
}

impl Pager {
    pub fn new(window: Window, cursor: Option<String>) -> Self {
        Self { window, cursor, pages: 0, followed: BTreeSet::new() }
    }

    /// The page at this place. The place moves only with [`Self::advance`], once the page is dealt with.
    pub async fn read(&self, session: &Session<'_>, list: List) -> Result<Page, CallError> {
        session.source().provider.list(&session.api(), list, self.window, self.cursor.as_deref()).await
    }

    pub fn advance(&mut self, page: Page) -> Next {
        if let Some(doubt) = page.doubt {
            return Next::Unsure(doubt);
        }
        let Some(next) = page.next else { return Next::End(page.resume) };
        self.followed.extend(self.cursor.take());
        self.pages += 1;
        if self.followed.contains(&next) || self.pages >= MAX_PAGES {
            self.start_again();
            return Next::Stuck(Unreadable("its list repeats a cursor, and never ends".into()).into());
        }
        self.cursor = Some(next);
        Next::Page
    }

    /// Reading a window again is always safe.
    pub fn start_again(&mut self) {
        *self = Self::new(self.window, None);
    }
}
