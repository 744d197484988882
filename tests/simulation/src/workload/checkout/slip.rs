//! What is noted of one idempotency key: what Sika answered the shop, and whom the provider asked for money.

use std::{
    cell::{Cell, RefCell},
    fmt,
    rc::Rc,
};

use sika_core::{
    AttemptId, Mode, Timestamp, TransactionId,
    attempt::{AttemptStatus, IdempotencyKey, Tag},
    time::Window,
};

use super::Wish;

/// One key of the shop's.
pub(in crate::workload) struct Slip {
    pub key: String,
    pub wish: Rc<Wish>,
    /// The one attempt that it can make.
    pub attempt_id: AttemptId,
    tag: Tag,
    /// From the shop's first request with it, to the end of its last.
    pub in_use: Cell<Option<Window>>,
    /// Each answer that showed its attempt.
    pub sightings: RefCell<Vec<Sighting>>,
    /// Its prompts and pages in the provider's books, oldest first.
    pub askings: RefCell<Vec<Rc<Asking>>>,
}

/// An attempt, as one answer showed it to the shop.
#[derive(Clone, Debug)]
pub(in crate::workload) struct Sighting {
    /// From the request to its answer.
    pub during: Window,
    pub status: AttemptStatus,
    pub transaction_id: Option<TransactionId>,
}

/// One prompt that went out, or one page that was made.
#[derive(Debug)]
pub(in crate::workload) struct Asking {
    /// Its place among its account's starts.
    pub place: usize,
    pub at: Timestamp,
    /// Whether Sika gave the shop its page.
    pub is_handed_out: Cell<bool>,
    /// When the customer first answered it, or it ran out on their phone.
    pub answered_at: Cell<Option<Timestamp>>,
    /// When Sika first acknowledged a callback that went to the request's own URL.
    pub called_back_at: Cell<Option<Timestamp>>,
}

impl Asking {
    pub fn new(place: usize, at: Timestamp) -> Self {
        Self {
            place,
            at,
            is_handed_out: Cell::new(false),
            answered_at: Cell::new(None),
            called_back_at: Cell::new(None),
        }
    }
}

impl Slip {
    pub fn new(key: String, wish: Rc<Wish>) -> Self {
        let parsed: IdempotencyKey = key.parse().expect("a valid key");
        let tag = Tag::of(Mode::Live, &wish.source, &wish.reference, &parsed);
        Self {
            key,
            wish,
            attempt_id: tag.attempt_id(),
            tag,
            in_use: Cell::new(None),
            sightings: RefCell::default(),
            askings: RefCell::default(),
        }
    }

    /// What a provider can be given for it: its tag, that tag's short form, or a UUID.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let uuid = uuid::Builder::from_random_bytes(self.tag.bytes()).into_uuid();
        [self.tag.to_string(), self.tag.account_number().as_str().to_owned(), uuid.to_string()].into_iter()
    }
}

/// For whoever looks into a violation.
impl fmt::Display for Slip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {}", self.key, self.wish.body)?;
        for Sighting { during, status, transaction_id } in self.sightings.borrow().iter() {
            write!(f, "\n    {} to {} shown as {status}, {transaction_id:?}", during.from, during.to)?;
        }
        self.askings.borrow().iter().try_for_each(|asking| write!(f, "\n    {asking:?}"))?;
        write!(f, "\n    {}", self.attempt_id)
    }
}
