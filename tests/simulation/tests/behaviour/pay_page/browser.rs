//! A shop with a pay page, and a browser that keeps a cookie and follows redirects within it.

use std::{cell::RefCell, rc::Rc};

use sika_core::{
    money::{Currency, Money},
    reply::Reply,
};
use url::Url;

use crate::support::*;

pub const PHONE: &str = "024 000 0001";

/// A world whose page offers `sources`, and which also has the generic one. `change` can alter its `[checkout]` table.
pub fn shop_with(sources: &[&str], change: impl FnOnce(&mut Value)) -> World {
    world_with(|file, _| {
        file["sources"]
            .as_object_mut()
            .unwrap()
            .retain(|name, _| name == "generic" || sources.contains(&name.as_str()));
        file["checkout"] = json!({ "name": "Awa Cosmetics", "sources": sources });
        change(&mut file["checkout"]);
    })
}

pub trait Shop {
    /// Registers an order with these fields, for GHS 100 unless they say otherwise, and gives its `pay_url`.
    fn link_of(&mut self, fields: Value) -> String;
    /// The payer answers the latest start at `source`, and Sika deals with its webhooks.
    fn answer_last(&mut self, source: &str, choice: Choice);

    fn link(&mut self, reference: &str, money: Money) -> String {
        self.link_of(
            json!({ "reference": reference, "amount_minor": money.minor, "currency": money.currency }),
        )
    }

    fn usual_link(&mut self, reference: &str) -> String {
        self.link(reference, Money { minor: 10_000, currency: Currency::GHS })
    }
}

impl Shop for World {
    fn link_of(&mut self, fields: Value) -> String {
        let mut body = json!({ "amount_minor": 10_000, "currency": "GHS" });
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let (_, order) = self.post_order(body);
        order["pay_url"].as_str().unwrap_or_else(|| panic!("{order}")).to_owned()
    }

    fn answer_last(&mut self, source: &str, choice: Choice) {
        let place = self.starts_at(source).len() - 1;
        let callbacks = self.state().account(source).choose(place, choice, self.now());
        self.post_all(source, &callbacks);
        self.run_for(SECOND * 5);
    }
}

/// Its clones are its tabs.
#[derive(Clone, Default)]
pub struct Browser {
    cookie: Rc<RefCell<Option<String>>>,
    language: &'static str,
    refuses_cookies: bool,
}

impl Browser {
    pub fn speaking(language: &'static str) -> Self {
        Self { language, ..Self::default() }
    }

    pub fn without_cookies() -> Self {
        Self { refuses_cookies: true, ..Self::default() }
    }

    pub fn open(&self, address: &str, world: &mut World) -> Page {
        world.run(self.clone().load(Outside::clone(world), address.to_owned(), None))
    }

    /// Stops at an address that is not Sika's.
    async fn load(self, outside: Outside, mut address: String, mut form: Option<String>) -> Page {
        loop {
            let request =
                http::Request::builder().method(if form.is_some() { "POST" } else { "GET" }).uri(&address);
            let cookie = format!("other=1; {}", self.cookie.borrow().as_deref().unwrap_or_default());
            let request = request.header("accept-language", self.language).header("cookie", cookie);
            let reply = outside.visit(request.body(form.take().unwrap_or_default()).unwrap()).await;
            if let Some(cookie) = header(&reply, "set-cookie").filter(|_| !self.refuses_cookies) {
                self.cookie.replace(cookie.split(';').next().map(str::to_owned));
            }
            let location = header(&reply, "location");
            if let Some(location) = &location {
                address = Url::parse(&address).unwrap().join(location).unwrap().into();
            }
            if location.is_none() || !address.starts_with("https://sika.example/") {
                let (parts, html) = reply.into_parts();
                return Page {
                    browser: self,
                    address,
                    status: parts.status.as_u16(),
                    headers: parts.headers,
                    html,
                };
            }
        }
    }
}

fn header(reply: &Reply, name: &str) -> Option<String> {
    Some(reply.headers().get(name)?.to_str().unwrap().to_owned())
}

pub struct Page {
    browser: Browser,
    pub address: String,
    pub status: u16,
    pub headers: http::HeaderMap,
    pub html: String,
}

impl Page {
    pub fn has(&self, html: &str) -> bool {
        self.between("<body", "<script").next().unwrap_or_default().contains(html)
            || self.html.split("<style").next().unwrap().contains(html)
    }

    /// What a person reads.
    pub fn text(&self) -> String {
        text_of(self.between("<header", "<script").next().unwrap_or_default())
    }

    pub fn says(&self, words: &str) -> bool {
        self.text().contains(words)
    }

    pub fn heading(&self) -> String {
        text_of(self.between("<h1", "</h1>").next().unwrap_or_default())
    }

    pub fn ways(&self) -> Vec<String> {
        self.between("<label class=\"way\"", "<small>").map(text_of).collect()
    }

    pub fn is_following(&self) -> bool {
        self.has("http-equiv=\"refresh\"")
    }

    fn between<'a>(&'a self, start: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
        self.html.split(start).skip(1).map(move |rest| rest.split(end).next().unwrap())
    }

    pub fn go(&self, link: &str, world: &mut World) -> Self {
        self.browser.open(Url::parse(&self.address).unwrap().join(link).unwrap().as_str(), world)
    }

    pub fn reload(&self, world: &mut World) -> Self {
        self.browser.open(&self.address, world)
    }

    /// The same page, as a program has it that posts only the fields which a person fills in.
    pub fn without_hidden_fields(self) -> Self {
        Self { html: self.html.replace("name=\"turn\"", ""), ..self }
    }

    pub fn posting(&self, typed: &[(&str, &str)], world: &World) -> impl Future<Output = Self> + use<> {
        let turn = self.between("name=\"turn\" value=\"", "\"").map(|turn| ("turn", turn));
        let form = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(turn)
            .extend_pairs(typed)
            .finish();
        self.browser.clone().load(Outside::clone(world), self.address.clone(), Some(form))
    }

    pub fn post(&self, typed: &[(&str, &str)], world: &mut World) -> Self {
        world.run(self.posting(typed, world))
    }

    /// Asks for a prompt at MTN.
    pub fn prompt(&self, world: &mut World) -> Self {
        self.post(&[("source", "momo"), ("phone", PHONE)], world)
    }
}

/// `html` begins inside a tag.
fn text_of(html: &str) -> String {
    let texts = html.split('<').filter_map(|piece| Some(piece.split_once('>')?.1));
    Vec::from_iter(texts.flat_map(str::split_whitespace)).join(" ")
}
