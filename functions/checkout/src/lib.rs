//! The pay page. It is public, so it shows only what the engine's [`Bill`] holds.
//!
//! Every address in it is relative, so it works under any host and prefix, and leads to no other site by itself.

mod answer;
mod figures;
mod pages;
mod request;
mod words;

use http::{Method, Request, StatusCode};
use sika_core::reply::{self, Reply};
use sika_engine::{
    Engine, Error,
    checkout::{Bill, Checkout, Mistake, Posted},
};
use tracing::error;

use crate::{
    pages::Pages,
    request::{View, Visit},
};

/// Answers one request under `/pay/`.
pub async fn serve(engine: &Engine, request: &Request<impl AsRef<[u8]> + Sync>) -> Reply {
    let Some(checkout) = engine.checkout() else { return reply::no_such_path() };
    let visit = Visit::read(request, &checkout, &*engine.ports().clock);
    let pages = Pages::new(checkout.settings().name, engine.settings().config.mode, visit.language);
    let desk = Desk { checkout, visit, pages };
    let answered = match *request.method() {
        Method::GET | Method::HEAD | Method::POST if desk.is_payer_back() => desk.welcome_back().await,
        Method::GET | Method::HEAD => desk.show().await,
        Method::POST => desk.take_form(request.body().as_ref()).await,
        _ => return reply::wrong_method("GET, POST"),
    };
    match answered {
        Ok(Some(reply)) => reply,
        Ok(None) => answer::page(StatusCode::NOT_FOUND, desk.pages.not_found()),
        Err(error) => {
            error!(%error, "pay page failed");
            answer::page(StatusCode::SERVICE_UNAVAILABLE, desk.pages.unavailable())
        }
    }
}

/// Answers one visit. `None` stands for a token that names no order.
struct Desk<'a> {
    checkout: Checkout<'a>,
    visit: Visit,
    pages: Pages<'a>,
}

type Answered = Result<Option<Reply>, Error>;

impl Desk<'_> {
    fn is_payer_back(&self) -> bool {
        self.visit.view == View::Back || self.checkout.is_way_back(&self.visit.token)
    }

    async fn welcome_back(&self) -> Answered {
        let token = Box::pin(self.checkout.welcome_back(&self.visit.token)).await?;
        Ok(token.map(|token| answer::redirect(&self.visit.address_of(&token, View::Wait))))
    }

    async fn show(&self) -> Answered {
        let Some(bill) = self.bill().await? else { return Ok(None) };
        let page = self.pages.of(&bill, self.visit.view);
        if self.visit.view == View::State {
            return Ok(Some(answer::text(page.state())));
        }
        let cookie = self.visit.cookie().filter(|_| page.has_form());
        Ok(Some(answer::with_cookie(answer::page(StatusCode::OK, page), cookie)))
    }

    async fn take_form(&self, body: &[u8]) -> Answered {
        let Some(form) = request::form(body) else {
            return Ok(Some(reply::error(
                StatusCode::PAYLOAD_TOO_LARGE,
                "too_large",
                "the form is over 8 KiB",
            )));
        };
        let Some(bill) = self.bill().await? else { return Ok(None) };
        let reply = match Box::pin(self.checkout.post(bill, &self.visit.browser, &form)).await? {
            Posted::GoTo(url) => answer::redirect(&url),
            Posted::Wait => answer::redirect(View::Wait.address()),
            Posted::Failed(bill) => answer::page(StatusCode::OK, self.pages.after(&bill, &form, None)),
            Posted::Refused(bill, mistake) => {
                let page = self.pages.after(&bill, &form, Some(mistake));
                match mistake {
                    Mistake::TooOften(_, wait) => answer::too_often(page, wait),
                    _ => answer::page(StatusCode::BAD_REQUEST, page),
                }
            }
        };
        Ok(Some(answer::with_cookie(reply, self.visit.cookie())))
    }

    async fn bill(&self) -> Result<Option<Bill>, Error> {
        Box::pin(self.checkout.look(&self.visit.token, &self.visit.browser)).await
    }
}
