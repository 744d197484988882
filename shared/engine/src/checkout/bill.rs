//! What a visitor may see of an order. A page is made from nothing else, so whatever is not here cannot leak.

use std::time::Duration;

use sika_core::{
    SourceName, Timestamp,
    address::parse_return_url,
    attempt::{ActionKind, Cause},
    ledger::{
        attempt::{Outcome, Progress},
        order::OrderRecord,
    },
    money::Money,
    order::OrderStatus,
};

use super::{Browser, Checkout, ways, ways::Way};
use crate::error::Error;

/// A page follows an attempt for this long after its last change. No prompt lasts longer.
const FOLLOWED_FOR: Duration = Duration::from_mins(20);

/// An order, as one visitor may see it.
pub struct Bill {
    /// Where it stands.
    pub status: OrderStatus,
    /// What it is for.
    pub description: Option<String>,
    /// What is owed for it in all.
    pub amount: Money,
    /// What counts of its payments.
    pub paid: Money,
    /// What is still owed.
    pub due: Money,
    /// What was paid too much.
    pub excess: Money,
    /// When it was first covered.
    pub paid_at: Option<Timestamp>,
    /// When it expires, unless it has been paid.
    pub expires_at: Option<Timestamp>,
    /// Whether money has come for it that does not count until a person has looked.
    pub has_money_in_question: bool,
    /// Where a payer goes after paying.
    pub return_url: Option<String>,
    /// How it can be paid. `None` if it takes no attempt.
    pub ways: Option<Vec<Way>>,
    /// How its latest attempt stands.
    pub stage: Stage,
    /// Whether that keeps any other from being made.
    pub is_held: bool,
    /// Whether that is recent enough for a page to wait for it.
    pub is_followed: bool,
    /// What a form carries, to show which attempt was the latest when it was made.
    pub turn: String,
    /// The source of its latest attempt, and what that asked for.
    latest: Option<(SourceName, Money)>,
    pub(super) order: OrderRecord,
}

/// How the latest attempt stands. Only the browser that made it is told its source, its page or why it failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    /// There is none that matters to this visitor.
    Idle,
    /// Its provider has yet to answer.
    Starting,
    /// The visitor has been prompted for this much.
    Prompted(Money),
    /// This source may have prompted them, but has not said so.
    Unanswered(SourceName),
    /// The visitor is to pay at this address.
    OnPage(String),
    /// Somebody else was prompted, or may have been.
    PromptElsewhere,
    /// A provider's page is open that the visitor is not to be sent to.
    PageElsewhere,
    /// The visitor's attempt at this source has failed.
    Failed(SourceName, Cause),
    /// It is paid, and the order has not counted it yet.
    Counting,
    /// It is paid, and the order needs more.
    Counted,
}

pub(super) async fn read(
    checkout: &Checkout<'_>,
    order: OrderRecord,
    browser: &Browser,
) -> Result<Bill, Error> {
    let store = checkout.store;
    let Some(holder) = order.holder().filter(|_| order.due().minor > 0).cloned() else {
        return Ok(Bill::of(checkout, order));
    };
    let attempt = store.read_attempt(&holder.id).await?;
    let Some(attempt) = attempt.filter(|stored| stored.value.draft.reference == order.reference) else {
        let is_starting = holder.may_yet_be_stored(store.now());
        let stage = if is_starting { Stage::Starting } else { Stage::Idle };
        return Ok(Bill {
            stage,
            is_held: is_starting,
            is_followed: is_starting,
            ..Bill::of(checkout, order)
        });
    };
    let progress = store.progress_of(attempt.value).await?;
    // It may have counted that money since it was read, and must not look unpaid.
    let order = match progress.is_paid() {
        true => store.read_order(&order.reference).await?.map_or(order, |stored| stored.value),
        false => order,
    };
    let (draft, now) = (&progress.record.draft, store.now());
    let is_own = draft.browser.as_ref() == Some(&checkout.mark_of(browser, &order));
    let is_held = progress.holds(&order, now).is_some();
    let mut bill = Bill {
        is_held,
        is_followed: now.since(progress.attempt(now).updated_at) < FOLLOWED_FOR,
        latest: Some((draft.source.clone(), draft.amount)),
        ..Bill::of(checkout, order)
    };
    bill.stage = match stage_for_its_maker(&progress, is_held, now) {
        // Nobody is sent back to a page that asks for more or less than is now due.
        Stage::OnPage(_) if !bill.repeats_latest(draft.source.as_str()) => Stage::PageElsewhere,
        stage if is_own => stage,
        stage => stage.for_others(),
    };
    Ok(bill)
}

fn stage_for_its_maker(progress: &Progress, is_held: bool, now: Timestamp) -> Stage {
    let draft = &progress.record.draft;
    let source = draft.source.clone();
    if progress.is_said_to_be_paid() {
        return if is_held { Stage::Counting } else { Stage::Counted };
    }
    match (progress.standing(now), draft.plan.action) {
        (Outcome::Unknown, _) if progress.record.is_being_sent(now) => Stage::Starting,
        (Outcome::Unknown, ActionKind::Prompt) => Stage::Unanswered(source),
        // Nobody can pay a page whose address was never handed out.
        (Outcome::Unknown, ActionKind::Redirect) => Stage::Failed(source, Cause::Unavailable),
        (Outcome::Waiting, ActionKind::Prompt) => Stage::Prompted(draft.amount),
        (Outcome::Waiting, ActionKind::Redirect) => {
            progress.attempt(now).action.url.map_or(Stage::Idle, Stage::OnPage)
        }
        // It was ended, and is still on the phone.
        (Outcome::Unpaid(_), _) if is_held => Stage::PromptElsewhere,
        (Outcome::Unpaid(failure), _) => match failure.cause {
            Cause::Replaced | Cause::OrderClosed | Cause::AlreadyPaid => Stage::Idle,
            cause => Stage::Failed(source, cause),
        },
        (Outcome::Paid, _) => Stage::Counted,
    }
}

impl Stage {
    fn for_others(self) -> Self {
        match self {
            Self::Prompted(_) | Self::Unanswered(_) => Self::PromptElsewhere,
            Self::OnPage(_) => Self::PageElsewhere,
            Self::Failed(..) => Self::Idle,
            Self::Idle
            | Self::Starting
            | Self::PromptElsewhere
            | Self::PageElsewhere
            | Self::Counting
            | Self::Counted => self,
        }
    }

    /// Whether a request may be on a phone.
    pub fn is_prompt(&self) -> bool {
        matches!(self, Self::Prompted(_) | Self::Unanswered(_) | Self::PromptElsewhere)
    }

    /// Whether a provider's page is open.
    pub fn is_page(&self) -> bool {
        matches!(self, Self::OnPage(_) | Self::PageElsewhere)
    }
}

impl Bill {
    /// That of `order`, as though it had no attempt.
    fn of(checkout: &Checkout<'_>, order: OrderRecord) -> Self {
        let (public, store) = (order.order(), checkout.store);
        let money = |minor| Money { minor, currency: public.currency };
        let usual_return_url = || store.settings().config.return_url().cloned();
        Self {
            status: public.status,
            description: public.description,
            amount: order.terms.amount,
            paid: money(public.paid_minor),
            due: order.due(),
            excess: money(public.excess_minor),
            paid_at: public.paid_at,
            expires_at: public.expires_at.filter(|_| public.paid_at.is_none()),
            has_money_in_question: order
                .shares
                .iter()
                .any(|share| order.left_out(share).is_some_and(|why| why.may_yet_count())),
            // Erasing a payer can spoil it.
            return_url: public
                .return_url
                .and_then(|url| parse_return_url(&url).ok())
                .or_else(usual_return_url),
            ways: order.payable(None, store.now()).ok().map(|due| ways::to_pay(checkout, due)),
            stage: Stage::Idle,
            is_held: false,
            is_followed: false,
            turn: order.turn(checkout.key),
            latest: None,
            order,
        }
    }

    /// The way to pay at `source`, if that is offered.
    pub fn way_at(&self, source: &str) -> Option<&Way> {
        self.ways.iter().flatten().find(|way| way.source.as_str() == source)
    }

    /// Whether an attempt at `source` would be just like the latest.
    pub(super) fn repeats_latest(&self, source: &str) -> bool {
        self.way_at(source).is_some_and(|way| self.latest == Some((way.source.clone(), way.amount)))
    }
}
