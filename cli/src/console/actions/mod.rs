//! What a person can do to a payment or an order. Each action leaves a notice, and goes back to the page that it came from.

mod confirm;
mod fix;
pub(super) mod fix_forms;
mod forms;

use anyhow::{Result, ensure};
use axum::{
    body::Bytes,
    response::{IntoResponse, Redirect},
};
use futures::{StreamExt, TryStreamExt, stream};
use sika_core::ledger::{NoteKind, PaymentRecord};
use sika_engine::Engine;
use sika_views::story;

use self::fix::Fix;
use super::{
    attention::Needs,
    item::{Item, Subject},
    layout::{sentence, so_many},
    notice::Notice,
    visit::{Answer, Params, Problem, Visit},
};
use crate::{
    commands::{look::show, note},
    failure::explain,
    system::target,
};

pub(super) use confirm::confirm;
pub(super) use forms::{buttons, dismiss_form, redeliver_form};

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Action {
    /// Send what the shop is still owed.
    Redeliver,
    /// Send what it has accepted too.
    SendAgain,
    Refresh,
    Dismiss,
    Release,
    Assign,
    RecordPayment,
    RecordRefund,
    Void,
    Cancel,
    Reopen,
}

pub(super) fn own_form(visit: &Visit, body: &[u8]) -> Answer<Params> {
    let form = Params::parse(body);
    if visit.console.form_token.matches(form.text("token").as_bytes()) {
        Ok(form)
    } else {
        Err(Problem::foreign_form())
    }
}

/// The address holds the subject and the action, and the form what was typed.
pub(super) async fn act(visit: Visit, body: Bytes) -> Answer {
    let form = own_form(&visit, &body)?;
    let action =
        visit.params.word("action")?.ok_or_else(|| Problem::bad_request("The form names no action."))?;
    let item = Subject::read(&visit.params)?.load(visit.engine()).await?;
    let notice = carry_out(&visit, action, &item, &form).await;
    let notice =
        notice.unwrap_or_else(|error| Notice::Failed(format!("That was not done. {}", why_not(&error))));
    visit.console.needs.outdate();
    visit.console.sales.outdate();

    let (path, params) = match visit.params.text("back") {
        "/attention" => ("/attention", forms::place_in_list(&visit, Params::default())),
        _ => (item.subject().path(), item.subject().params()),
    };
    Ok(Redirect::to(&params.with("notice", visit.console.notices.add(notice)).at(path)).into_response())
}

pub(super) fn why_not(error: &anyhow::Error) -> String {
    if target::is_not_allowed(error) {
        return "Your AWS permissions do not allow it. Ask somebody who has the stack's operator policy."
            .into();
    }
    sentence(&explain(error))
}

async fn carry_out(visit: &Visit, action: Action, item: &Item, form: &Params) -> Result<Notice> {
    let engine = &visit.acting();
    match (action, item) {
        (Action::Redeliver | Action::SendAgain, _) => {
            redeliver(engine, item, action == Action::SendAgain).await
        }
        (Action::Dismiss, _) => dismiss(engine, item, form).await,
        (Action::Refresh, Item::Payment(payment)) => {
            refresh(&visit.console.connection.with_credentials().await?.engine, payment).await
        }
        (Action::Release, Item::Payment(payment)) => release(engine, payment).await,
        _ => Ok(Notice::Done(
            Box::pin(Fix::read(visit, action, item, &visit.params)?.carry_out(engine.clone())).await?,
        )),
    }
}

async fn redeliver(engine: &Engine, item: &Item, accepted_too: bool) -> Result<Notice> {
    engine.deliveries().check_is_on()?;
    let subject = item.subject();
    if !accepted_too && item.outbox().head().is_none() {
        return Ok(Notice::Done(format!(
            "{}: the shop has accepted everything, so nothing was sent.",
            subject.title()
        )));
    }
    subject.redeliver(engine, accepted_too).await?;
    Ok(Notice::Sending(subject))
}

async fn dismiss(engine: &Engine, item: &Item, form: &Params) -> Result<Notice> {
    let subject = item.subject();
    let note = note("the note", Some(form.text("note")))?;
    if item.concerns().is_empty() {
        return Ok(Notice::Done(format!("{} has no open concern.", subject.title())));
    }
    ensure!(
        form.text("seen") == forms::concerns_seen(item),
        "it has a concern that you had not seen; read that first"
    );
    match &subject {
        Subject::Order(reference) => drop(engine.orders().dismiss(reference, note).await?),
        Subject::Payment(key) => drop(engine.registry().dismiss(key, note).await?),
    }
    Ok(Notice::Done(format!("{}: {} dismissed.", subject.title(), so_many(item.concerns().len(), "concern"))))
}

async fn refresh(engine: &Engine, before: &PaymentRecord) -> Result<Notice> {
    let after = show::look_up(engine, &before.key).await?;
    let answer =
        after.history.notes.iter().rfind(|note| note.kind == NoteKind::Lookup).map_or("", |note| &note.text);
    let change = if after.payment() == before.payment() { "Nothing has changed: it is" } else { "It is now" };
    Ok(Notice::Done(format!("Sika asked the provider: {answer}. {change} {}.", story::standing(&after))))
}

async fn release(engine: &Engine, payment: &PaymentRecord) -> Result<Notice> {
    if payment.withheld().is_none() {
        return Ok(Notice::Done("It is not withheld, so nothing was sent.".into()));
    }
    engine.registry().release(&payment.key).await?;
    Ok(match engine.settings().destination() {
        Some(_) => Notice::Sending(Subject::Payment(payment.key.clone())),
        None => Notice::Done("It is released. Sika tells the shop when sending is switched on.".into()),
    })
}

/// There can be thousands, so the page does not wait for them.
pub(super) async fn redeliver_all(visit: Visit, body: Bytes) -> Answer {
    own_form(&visit, &body)?;
    let number = visit
        .console
        .notices
        .add(Notice::Working("Sika is sending again all that the shop has not accepted…".into()));
    tokio::spawn(async move {
        let notice = match redeliver_failing(&visit).await {
            Ok(count) => Notice::SendingAll { count, since: sika_aws::now() },
            Err(error) => Notice::Failed(format!("Not everything was sent again. {}", why_not(&error))),
        };
        visit.console.needs.outdate();
        visit.console.notices.replace(number, notice);
    });
    Ok(Redirect::to(&Params::default().with("notice", number).at("/attention")).into_response())
}

async fn redeliver_failing(visit: &Visit) -> Result<usize> {
    visit.engine().deliveries().check_is_on()?;
    let needs = Needs::count(visit.target.clone()).await?;
    let engine = visit.acting();
    let each: Vec<_> = needs.failing().map(|needy| needy.subject.redeliver(&engine, false)).collect();
    let count = each.len();
    stream::iter(each).buffer_unordered(10).try_collect::<()>().await?;
    Ok(count)
}
