//! `sika console`: the operator's commands as pages on 127.0.0.1.

mod guard;
mod pages;
mod takings;

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::{
    Form, Router,
    extract::{Query, State},
    http::{StatusCode, header},
    middleware,
    response::{Html, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use maud::Markup;
use serde::Deserialize;
use sika_core::{
    Key, Secret,
    ledger::{Record, order::OrderRecord},
    text,
};
use sika_engine::{Engine, Handled, attention::Attention, search::Filter};

use crate::{
    operate::{self, show},
    project::{Project, random_token},
    serve::{Port, until_stopped},
    target,
};

/// The most payments on a page of results.
const MOST: usize = 50;

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1; 0 takes any free one
    #[arg(long, default_value_t = 9001)]
    port: u16,
    #[command(flatten)]
    target: target::Args,
}

struct Console {
    engine: Engine,
    stack: String,
    port: u16,
    /// In every form. Another site cannot read it, so it cannot submit one.
    form_token: Secret,
}

pub async fn run(project: &Project, args: Args) -> Result<()> {
    let target = args.target.connect(project).await?;
    let port = Port::bind(args.port).await?;
    let console = Arc::new(Console {
        engine: target.engine,
        stack: target.deployment.resources.stack,
        port: port.number,
        form_token: Secret::new(&random_token()?).context("an empty token")?,
    });
    say!("The console is at {}", port.url());
    let router = Router::new()
        .route("/", get(home))
        .route("/search", get(search))
        .route("/payment", get(payment).post(act))
        .route("/redeliver-all", post(redeliver_all))
        .route("/style.css", get(([(header::CONTENT_TYPE, "text/css")], include_str!("style.css"))))
        .layer(middleware::from_fn_with_state(console.clone(), guard::only_this_site));
    port.serve(router.with_state(console));
    until_stopped().await
}

impl Console {
    fn respond(&self, title: &str, content: Result<Markup>) -> Response {
        match content {
            Ok(content) => Html(pages::frame(self, title, content).into_string()).into_response(),
            Err(error) => self.problem(StatusCode::BAD_GATEWAY, &format!("{error:#}")),
        }
    }

    fn problem(&self, status: StatusCode, message: &str) -> Response {
        (status, Html(pages::frame(self, "That did not work", pages::problem(message)).into_string()))
            .into_response()
    }

    /// Does what a form asks for if the form is this console's own, then goes to `next`.
    async fn submit(&self, token: &str, next: &str, action: impl Future<Output = Result<()>>) -> Response {
        if !self.form_token.matches(token.as_bytes()) {
            return self
                .problem(StatusCode::FORBIDDEN, "This form is not from this console. Load the page again.");
        }
        match action.await {
            Ok(()) => Redirect::to(next).into_response(),
            Err(error) => self.problem(StatusCode::BAD_GATEWAY, &format!("{error:#}")),
        }
    }
}

async fn home(State(console): State<Arc<Console>>) -> Response {
    let engine = &console.engine;
    let content = async {
        let latest = engine.search(&Filter::default(), None, 10).await?.records;
        Ok(pages::home(
            &console,
            &Attention::new(engine).all().await?,
            takings::charts(engine).await?,
            &latest,
        ))
    };
    console.respond("Payments", content.await)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SearchForm {
    q: String,
    status: String,
    date: String,
}

async fn search(State(console): State<Arc<Console>>, Query(form): Query<SearchForm>) -> Response {
    let mut filter = Filter { status: text::variant(&form.status).ok(), ..Default::default() };
    match operate::period::date(&form.date).ok_or("write a date like 2026-10-05") {
        Ok(day) => filter.window = crate::calendar::Calendar::UTC.days(day, day),
        Err(problem) if !form.date.is_empty() => return console.problem(StatusCode::BAD_REQUEST, problem),
        Err(_) => {}
    }
    let content = async {
        let records = console.engine.search_for(&form.q, &filter, None, MOST + 1).await?.records;
        Ok(pages::results(&form, &records))
    };
    console.respond("Search", content.await)
}

async fn payment(State(console): State<Arc<Console>>, Query(key): Query<Key>) -> Response {
    match console.engine.ports().store.get(&key).await.transpose() {
        Some(stored) => {
            let content = stored.map(|stored| pages::payment(&console, &stored.value));
            console.respond(key.transaction_id.as_str(), content.map_err(Into::into))
        }
        None => console.problem(StatusCode::NOT_FOUND, "There is no such payment."),
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Refresh,
    Redeliver,
}

#[derive(Deserialize)]
struct ActionForm {
    #[serde(default)]
    token: String,
    action: Action,
}

async fn act(
    State(console): State<Arc<Console>>,
    Query(key): Query<Key>,
    Form(form): Form<ActionForm>,
) -> Response {
    let action = async {
        match form.action {
            Action::Refresh => show::look_up(&console.engine, &key).await.map(drop),
            Action::Redeliver => Ok(console.engine.redeliver::<Record>(&key, true).await?),
        }
    };
    console.submit(&form.token, &pages::link(&key), action).await
}

async fn redeliver_all(State(console): State<Arc<Console>>, Form(form): Form<ActionForm>) -> Response {
    let action = async {
        redeliver_failing::<OrderRecord>(&console.engine).await?;
        redeliver_failing::<Record>(&console.engine).await
    };
    console.submit(&form.token, "/", action).await
}

async fn redeliver_failing<T: Handled>(engine: &Engine) -> Result<()> {
    for record in
        Attention::<T>::new(engine).all().await?.iter().filter(|record| record.outbox().is_failing())
    {
        engine.redeliver::<T>(record.key(), false).await?;
    }
    Ok(())
}
