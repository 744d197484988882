//! `sika console`: pages on 127.0.0.1 for whoever answers customers and keeps the books.
//!
//! `maud` escapes every value, and no page has a script.

mod actions;
mod attention;
mod connection;
mod detail;
mod guard;
mod item;
mod layout;
mod link;
mod lists;
mod notice;
mod overview;
mod sales;
mod slow;
mod story;
mod visit;
mod webhooks;

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::{
    Router,
    http::header,
    middleware,
    routing::{get, post},
};
use sika_core::Secret;

use self::{connection::Connection, slow::Slow, visit::Problem};
use crate::{
    project::{Project, random_token},
    serve::{Port, until_stopped},
    system::target,
};

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1; 0 takes any free one
    #[arg(long, default_value_t = 9001)]
    port: u16,
    #[command(flatten)]
    target: target::Args,
}

struct Console {
    connection: Connection,
    port: u16,
    /// The path that every page is in, such as `/3f9c…/`.
    ///
    /// A browser sends a cookie to every port of its host, but only within the cookie's path. Another server on this
    /// machine cannot guess this one, so it cannot lead the browser to send it the cookie.
    folder: String,
    /// In the address that is printed.
    key: Secret,
    /// In the cookie that the key earns.
    session: Secret,
    /// In every form. Another site cannot read it, so it cannot submit one.
    form_token: Secret,
    notices: notice::Notices,
    needs: Slow<(), attention::Needs>,
    sales: Slow<sales::Days, sales::Sales>,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let connection = Connection::open(project.clone(), args.target).await?;
    let port = Port::bind(args.port).await?;
    let secret = || Secret::new(&random_token()?).context("an empty token");
    let console = Arc::new(Console {
        connection,
        port: port.number,
        folder: format!("/{}/", &random_token()?[..32]),
        key: secret()?,
        session: secret()?,
        form_token: secret()?,
        notices: Default::default(),
        needs: Default::default(),
        sales: Default::default(),
    });
    say!("The console is at {}{}?key={}", port.url(), console.folder, console.key.expose());
    say!("Whoever has that address can see and change payments, until this command ends.");
    let pages = Router::new()
        .route("/", get(overview::page))
        .route("/payments", get(lists::payments))
        .route("/search", get(lists::payments))
        .route("/orders", get(lists::orders))
        .route("/payment", get(detail::page))
        .route("/order", get(detail::page))
        .route("/link", get(link::form).post(link::make))
        .route("/qr.svg", get(link::qr_code))
        .route("/attention", get(attention::page))
        .route("/webhooks", get(webhooks::page))
        .route("/sales", get(sales::page))
        .route("/sales.csv", get(sales::download))
        .route("/confirm", get(actions::confirm))
        .route("/act", post(actions::act))
        .route("/redeliver-all", post(actions::redeliver_all))
        .route("/style.css", get(([(header::CONTENT_TYPE, "text/css")], include_str!("style.css"))))
        .fallback(async || Problem::not_found("The console has no page at this address."))
        .method_not_allowed_fallback(async || {
            Problem::not_found("This address is only for a button's form.")
        });
    let router = Router::new()
        .nest(&console.folder, pages)
        .layer(middleware::from_fn_with_state(console.clone(), guard::only_the_owner));
    port.serve(router.with_state(console));
    until_stopped().await
}
