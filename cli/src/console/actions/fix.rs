//! The actions that move money between orders, change a balance, or close or open an order. Each is rehearsed for
//! its confirmation, and then carried out by the same code.

use anyhow::{Context, Result, anyhow, bail};
use sika_core::{
    Key, Reference, Timestamp,
    ledger::{Contradiction, Mover, RecordedRefund, Recording, Voiding},
    money::Currency,
};
use sika_engine::Engine;

use super::Action;
use crate::{
    commands::{note, positive_amount, recorded},
    console::{
        item::Item,
        visit::{Params, Visit},
    },
};

pub(super) enum Fix {
    Assign(Key, Reference, Mover),
    RecordPayment(Key, Recording),
    RecordRefund(Key, RecordedRefund),
    Void(Key, Voiding),
    Cancel(Reference),
    Reopen(Reference, Option<Timestamp>),
}

/// What was typed into a form.
struct Typed<'a> {
    visit: &'a Visit,
    params: &'a Params,
}

impl Typed<'_> {
    fn optional(&self, name: &str) -> Option<&str> {
        Some(self.params.text(name).trim()).filter(|text| !text.is_empty())
    }

    fn time(&self) -> Result<Option<Timestamp>> {
        self.visit.time(self.params.text("at"))
    }

    fn note(&self) -> Result<Option<String>> {
        note("the note", Some(self.params.text("note")))
    }

    fn refund_id(&self) -> Result<String> {
        sika_api::parse_refund_id(self.params.text("refund_id"))
            .map_err(|rule| anyhow!("the refund's number: {rule}"))
    }

    fn recording(&self, currency: Currency, order: Option<Reference>) -> Result<Recording> {
        let money = positive_amount("the amount", self.params.text("amount"), currency)?;
        Ok(Recording { money, order, settled_at: self.time()?, note: self.note()? })
    }

    fn key(&self, source: &str, id: &str) -> Result<Key> {
        let source = self.visit.engine().settings().source_in_use(source)?.clone();
        Ok(Key { source, transaction_id: id.parse().context("the receipt")? })
    }
}

impl Fix {
    /// The fix that `params` describe.
    pub fn read(visit: &Visit, action: Action, item: &Item, params: &Params) -> Result<Self> {
        let typed = Typed { visit, params };
        Ok(match (action, item) {
            (Action::Assign, Item::Payment(payment)) => {
                let mover = if typed.optional("force").is_some() { Mover::Force } else { Mover::Operator };
                Self::Assign(payment.key.clone(), params.text("order").parse()?, mover)
            }
            (Action::RecordPayment, Item::Payment(payment)) => {
                let key = typed.key(payment.key.source.as_str(), payment.key.transaction_id.as_str())?;
                let order = typed.optional("order").map(str::parse).transpose()?;
                Self::RecordPayment(key, typed.recording(params.text("currency").parse()?, order)?)
            }
            (Action::RecordPayment, Item::Order(order)) => {
                let recording =
                    typed.recording(order.terms.amount.currency, Some(order.reference.clone()))?;
                Self::RecordPayment(typed.key(params.text("through"), params.text("receipt"))?, recording)
            }
            (Action::RecordRefund, Item::Payment(payment)) => {
                let currency = payment.payment().currency.ok_or(Contradiction::NoAmount)?;
                let money = positive_amount("the amount", params.text("amount"), currency)?;
                Self::RecordRefund(
                    payment.key.clone(),
                    RecordedRefund { id: typed.refund_id()?, money, at: typed.time()? },
                )
            }
            (Action::Void, Item::Payment(payment)) => {
                let refund_id = typed.optional("refund_id").map(|_| typed.refund_id()).transpose()?;
                Self::Void(payment.key.clone(), Voiding { refund_id, note: typed.note()? })
            }
            (Action::Cancel, Item::Order(order)) => Self::Cancel(order.reference.clone()),
            (Action::Reopen, Item::Order(order)) => Self::Reopen(order.reference.clone(), typed.time()?),
            (_, Item::Order(_)) => bail!("it can be done only to a payment"),
            (_, Item::Payment(_)) => bail!("it can be done only to an order"),
        })
    }

    /// What it is, and the words of the button that does it.
    pub fn question(&self) -> (String, &'static str) {
        match self {
            Self::Assign(_, order, _) => {
                (format!("This payment will count for the order {order}."), "Yes, move it")
            }
            Self::RecordPayment(key, Recording { money, .. }) => (
                format!("Sika will take your word that {money} came, as the payment {key}."),
                "Yes, record it",
            ),
            Self::RecordRefund(_, RecordedRefund { money, .. }) => {
                (format!("Sika will record that you gave {money} back. It sends no money."), "Yes, record it")
            }
            Self::Void(_, Voiding { refund_id: Some(id), .. }) => (
                format!("Sika will record that the refund {id} was never made. It moves no money."),
                "Yes, void it",
            ),
            Self::Void(..) => {
                ("Sika will record that this money never came. It moves no money.".into(), "Yes, void it")
            }
            Self::Cancel(_) => (
                "It will not ship, even if money comes later, unless you reopen it.".into(),
                "Yes, cancel it",
            ),
            Self::Reopen(..) => {
                ("It will be open, and ship as soon as its payments cover it.".into(), "Yes, reopen it")
            }
        }
    }

    /// Does it, and says what came of it.
    pub async fn carry_out(self, engine: Engine) -> Result<String> {
        Ok(match self {
            Self::Assign(key, order, mover) => assign(&engine, &key, order, mover).await?,
            Self::RecordPayment(key, recording) => {
                let money = recording.money;
                let (payment, added) = engine.recorder().record(&key, recording).await?;
                format!("The payment {} of {money} {}.", payment.key.transaction_id, recorded(added))
            }
            Self::RecordRefund(key, refund) => {
                let (_, added) = engine.registry().record_refund(&key, refund.clone()).await?;
                format!("The refund {} of {} {}.", refund.id, refund.money, recorded(added))
            }
            Self::Void(key, voiding) => {
                engine.recorder().void(&key, voiding.clone()).await?;
                voiding
                    .refund_id
                    .map_or("The recording is void.".into(), |id| format!("The refund {id} is void."))
            }
            Self::Cancel(order) => format!("It is {}.", engine.orders().cancel(&order).await?.order().status),
            Self::Reopen(order, expires_at) => {
                format!(
                    "It is open, and {}.",
                    engine.orders().reopen(&order, expires_at).await?.order().status
                )
            }
        })
    }
}

async fn assign(engine: &Engine, key: &Key, reference: Reference, mover: Mover) -> Result<String> {
    engine.orders().assign(key, &reference, mover).await?;
    let order = engine.orders().get(&reference).await?.ok_or(Contradiction::NoOrder(reference))?;
    let share = order.shares.iter().find(|share| share.key == *key);
    let left_out = share
        .and_then(|share| order.left_out(share))
        .map(|why| format!(" It is not counted, because {why}."));
    let words = format!("It belongs to the order {}, which is {}.", order.reference, order.order().status);
    Ok(words + &left_out.unwrap_or_default())
}
