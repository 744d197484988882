//! Which page a bill makes, and what all pages share. `maud` escapes every value.

mod ending;
mod form;
mod frame;
mod waiting;

use maud::{Markup, html};
use sika_core::{Mode, money::Money};
use sika_engine::checkout::{Bill, Form, Mistake, Stage, Way};
use sika_providers::Means;
use sika_settings::Language;

use self::{form::FormPage, frame::Kind};
use crate::{figures, request::View, words::Words};

pub(crate) use frame::{Page, SCRIPT, STYLE};

/// Makes the pages of one shop in one language.
#[derive(Clone, Copy)]
pub(crate) struct Pages<'a> {
    shop: &'a str,
    mode: Mode,
    language: Language,
    words: &'static Words,
}

impl<'a> Pages<'a> {
    pub fn new(shop: &'a str, mode: Mode, language: Language) -> Self {
        Self { shop, mode, language, words: Words::of(language) }
    }

    /// The page that `view` asks for.
    pub fn of(self, bill: &Bill, view: View) -> Page<'a> {
        let is_waited_for = match view {
            _ if bill.is_held || bill.stage == Stage::Starting => true,
            View::Again => false,
            // A provider's page stays open for hours, and whoever has left it may want another way.
            View::Plain => bill.stage.is_prompt(),
            View::Wait | View::State | View::Back => bill.stage.is_prompt() || bill.stage.is_page(),
        };
        if is_waited_for && bill.due.minor > 0 {
            waiting::page(self, bill)
        } else {
            self.after(bill, &Form::default(), None)
        }
    }

    /// The page that keeps what was typed into `form`.
    pub fn after(self, bill: &Bill, form: &Form, mistake: Option<Mistake>) -> Page<'a> {
        match bill.ways.as_deref() {
            Some(ways @ [_, ..]) => FormPage { pages: self, bill, ways, form, mistake }.page(),
            _ => ending::page(self, bill),
        }
    }

    pub fn not_found(self) -> Page<'a> {
        self.notice(self.words.not_found, html! { p { (self.words.not_found_advice) } })
    }

    pub fn unavailable(self) -> Page<'a> {
        let words = self.words;
        self.notice(words.unavailable, html! { p { (words.unavailable_advice) } a.button href=(View::Wait.address()) { (words.look_again) } })
    }

    fn notice(self, heading: &str, content: Markup) -> Page<'a> {
        Page::new(self, Kind::Still, heading, html! { section.card { h1 { (heading) } (content) } })
    }

    fn money(self, money: Money) -> String {
        figures::money(money, self.language)
    }

    /// What the order is for, and what is owed.
    fn summary(self, bill: &Bill) -> Markup {
        let (words, is_begun) = (self.words, bill.due.minor > 0 && bill.due != bill.amount);
        html! {
            section.summary {
                @if let Some(description) = &bill.description { p.what dir="auto" { (description) } }
                p.sum {
                    span { @if is_begun { (words.still_due) } @else { (words.amount) } }
                    " " b { (self.money(if is_begun { bill.due } else { bill.amount })) }
                }
                dl {
                    @if is_begun {
                        dt { (words.total) } dd { (self.money(bill.amount)) }
                        dt { (words.paid_so_far) } dd { (self.money(bill.paid)) }
                    }
                    @if let Some(at) = bill.expires_at.filter(|_| bill.ways.is_some()) { dt { (words.pay_by) } dd { (figures::time(at, self.language)) } }
                }
            }
        }
    }

    /// What a payer calls `way`. Two that would have one name are told apart by their providers.
    fn name_of(self, way: &Way, bill: &Bill) -> String {
        let name = match way.offer.means {
            Means::OwnWallet => return way.offer.brand.to_owned(),
            Means::AnyWallet => self.words.any_wallet,
            Means::Card => self.words.card,
            Means::CardOrWallet => self.words.card_or_wallet,
        };
        let alike = bill.ways.iter().flatten().filter(|other| other.offer.means == way.offer.means);
        if alike.count() > 1 { format!("{name} ({})", way.offer.brand) } else { name.to_owned() }
    }
}
