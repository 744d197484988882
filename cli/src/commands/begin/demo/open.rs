//! `sika demo --open`: a shop that stays open, with an order to pay in a browser.

use std::io::{self, IsTerminal};

use anyhow::Result;
use axum::{Router, routing::post};
use sika_core::{
    ledger::order::Terms,
    money::{Currency, Money},
};
use sika_settings::Checkout;
use tokio::sync::mpsc::{self, UnboundedReceiver};

use super::stage::Stage;
use crate::{
    commands::begin::{link, simulate::Sender},
    project::Project,
    serve::until_stopped,
    system::target,
};

const PRICE: Money = Money { minor: 8000, currency: Currency::GHS };

/// What the shop needs of an event.
#[derive(serde::Deserialize)]
struct Event {
    r#type: String,
    data: Subject,
}

#[derive(serde::Deserialize)]
struct Subject {
    reference: Option<String>,
}

pub async fn run(project: &Project) -> Result<()> {
    let checkout = Checkout {
        name: Some("Demo shop".into()),
        sources: Some(vec!["momo".parse()?, "paystack".parse()?]),
        language: None,
        default_email: Some("payments@example.com".into()),
        return_url: None,
    };
    let (stage, events) = Stage::start(&["mtn-momo", "paystack"], Some(checkout), |_| shop()).await?;
    let sender = Sender::new(project, Some(stage.url.parse()?), target::Args { stack: None, data: None })?;
    say!(
        "A shop sells through MTN MoMo and Paystack. Both are simulated, so no money moves. Stop it with Ctrl-C."
    );
    say!("For MTN MoMo, type any Ghanaian number, such as 024 000 0001. Its owner approves after 2 seconds.");
    say!("For a card, you choose on the next page whether the payment succeeds.");
    tokio::select! {
        stopped = until_stopped() => stopped,
        sold = keep_selling(&stage, events) => sold,
        () = stage.simulator.keep_answering(&sender) => Ok(()),
    }
}

fn shop() -> (UnboundedReceiver<Event>, Router) {
    let (inbox, events) = mpsc::unbounded_channel();
    let receive = async move |axum::Json(event): axum::Json<Event>| drop(inbox.send(event));
    (events, Router::new().route("/", post(receive)))
}

/// Offers one order after another, each once the one before is paid.
async fn keep_selling(stage: &Stage, mut events: UnboundedReceiver<Event>) -> Result<()> {
    for number in 1.. {
        let terms = Terms { description: Some("Shea butter, 500 g".into()), ..Terms::owing(PRICE) };
        let order = link::register(&stage.engine, &format!("order-{number}").parse()?, terms).await?;
        let url = link::links(&stage.engine)?.url(&order);
        say!("\nPay {} for {} at\n  {url}\n", PRICE, order.reference);
        if number == 1 && io::stdout().is_terminal() && open::that_detached(&url).is_err() {
            say!("Open that address in a browser on this computer.");
        }
        while let Some(Event { r#type, data }) = events.recv().await {
            let reference = data.reference.unwrap_or_default();
            say!("The shop got {type} for {reference}.");
            if r#type == "order.paid" {
                say!("It ships {reference}.");
                break;
            }
        }
    }
    Ok(())
}
