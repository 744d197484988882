//! The page on which a payer chooses how to pay.

use maud::{Markup, html};
use sika_core::attempt::{Allowance, Cause};
use sika_engine::checkout::{Bill, Form, Mistake, Stage, Way};
use sika_providers::{Field, Network};

use super::{Kind, Page, Pages};
use crate::words::fill;

/// The form, with what was typed into it and what is wrong with that.
pub(super) struct FormPage<'a, 'b> {
    pub pages: Pages<'a>,
    pub bill: &'b Bill,
    pub ways: &'b [Way],
    pub form: &'b Form,
    pub mistake: Option<Mistake>,
}

impl<'a> FormPage<'a, '_> {
    /// The fields follow the ways as their siblings, so that the style alone shows those of the chosen way.
    pub fn page(&self) -> Page<'a> {
        let (pages, bill, words) = (self.pages, self.bill, self.pages.words);
        let (pay, chosen) = (fill(words.pay, pages.money(bill.due)), self.chosen());
        let content = html! {
            (pages.summary(bill))
            section.card {
                (self.news())
                @if bill.has_money_in_question { p.note.warn { (words.in_question) } }
                form method="post" novalidate {
                    input type="hidden" name="turn" value=(bill.turn);
                    fieldset {
                        legend { h1 { (words.how_to_pay) } }
                        @for (place, way) in self.ways.iter().enumerate() { (self.choice(place, way, way.source == chosen.source)) }
                        (self.phone()) (self.network()) (self.email())
                    }
                    button data-busy=(words.please_wait) { (pay) }
                }
            }
        };
        Page::new(pages, Kind::Form, &pay, content).with_preview(bill.description.clone())
    }

    /// The way that was tried, unless that is down and there is another.
    fn chosen(&self) -> &Way {
        let (failed, cause) = match &self.bill.stage {
            Stage::Failed(source, cause) if self.mistake.is_none() => (Some(source.as_str()), Some(*cause)),
            Stage::Unanswered(source) if self.mistake.is_none() => {
                (Some(source.as_str()), Some(Cause::Unavailable))
            }
            _ => (None, None),
        };
        let tried = failed.or(self.form.source.as_deref());
        let is_tried = |way: &&Way| Some(way.source.as_str()) == tried;
        let chosen = match cause {
            Some(Cause::Unavailable | Cause::ShopSetup | Cause::Amount) => {
                self.ways.iter().find(|way| !is_tried(way))
            }
            _ => self.ways.iter().find(is_tried),
        };
        chosen.unwrap_or(&self.ways[0])
    }

    /// What is wrong with the form as a whole, or else what has come of the latest attempt.
    fn news(&self) -> Markup {
        let (pages, words) = (self.pages, self.pages.words);
        let bad =
            |heading: &str, advice: &str| html! { p.note.bad role="alert" { b { (heading) } " " (advice) } };
        match (self.mistake, &self.bill.stage) {
            (Some(Mistake::Missing(field) | Mistake::Wrong(field)), _) if self.asks_for(field) => html! {},
            (Some(mistake), _) => bad(words.nothing_sent, &self.explain(mistake)),
            (None, Stage::Failed(source, cause)) => {
                let down = self.bill.way_at(source.as_str()).filter(|_| *cause == Cause::Unavailable);
                let heading = down.map_or(words.not_paid.to_owned(), |way| {
                    fill(words.is_down, pages.name_of(way, self.bill))
                });
                bad(&heading, (words.advice)(*cause))
            }
            (None, Stage::OnPage(url)) => html! {
                p.note { b { (words.page_is_open) } " " (words.do_not_pay_again) " " a href=(url) { (words.go_on) } }
            },
            (None, Stage::PageElsewhere) => {
                html! { p.note { b { (words.under_way) } " " (words.do_not_pay_again) } }
            }
            (None, stage) if stage.is_prompt() => html! { p.note.warn { (words.may_be_paid_twice) } },
            (None, _) => html! {},
        }
    }

    fn explain(&self, mistake: Mistake) -> String {
        let words = self.pages.words;
        match mistake {
            Mistake::NoWay => words.no_way_chosen.into(),
            Mistake::Missing(Field::Phone) => words.no_phone.into(),
            Mistake::Wrong(Field::Phone) => words.wrong_phone.into(),
            Mistake::Missing(Field::Network) | Mistake::Wrong(Field::Network) => words.wrong_network.into(),
            Mistake::Missing(Field::Email) => words.no_email.into(),
            Mistake::Wrong(Field::Email) => words.wrong_email.into(),
            Mistake::Amount => (words.advice)(Cause::Amount).into(),
            Mistake::ShopSetup => (words.advice)(Cause::ShopSetup).into(),
            Mistake::TooOften(Allowance::OfOrder, wait) => {
                fill(words.order_too_often, wait.as_secs().div_ceil(60).max(1))
            }
            Mistake::TooOften(Allowance::OfPhone, wait) => {
                fill(words.phone_too_often, wait.as_secs().div_ceil(60).max(1))
            }
        }
    }

    fn asks_for(&self, field: Field) -> bool {
        self.chosen().fields.contains(&field)
    }

    fn choice(&self, place: usize, way: &Way, is_chosen: bool) -> Markup {
        let (pages, words, id) = (self.pages, self.pages.words, format!("way{place}"));
        let networks = Vec::from_iter(way.networks.iter().map(|network| network.brand())).join(", ");
        let asks = Vec::from_iter(way.fields.iter().map(|field| format!("asks-{field}"))).join(" ");
        html! {
            input id=(id) class=(asks) type="radio" name="source" value=(way.source) checked[is_chosen];
            label.way for=(id) {
                (pages.name_of(way, self.bill)) " "
                @if !networks.is_empty() { small { (networks) } " " }
                small {
                    @if way.fields.contains(&Field::Phone) { (words.by_prompt) } @else { (words.by_page) }
                    @if way.amount != self.bill.due { ". " (fill(words.rounded, pages.money(way.amount))) }
                }
            }
        }
    }

    fn phone(&self) -> Markup {
        let words = self.pages.words;
        let needs_code = self.ways.iter().any(|way| way.fields.contains(&Field::Phone) && way.home.is_none());
        let hint = if needs_code { words.phone_hint_abroad } else { words.phone_hint };
        self.field(Field::Phone, words.phone, hint, |is_wrong| html! {
            input #phone type="tel" name="phone" autocomplete="tel" dir="ltr" value=[&self.form.phone]
                aria-describedby="phone-note" aria-invalid=[is_wrong.then_some("true")] autofocus[is_wrong];
        })
    }

    fn network(&self) -> Markup {
        let words = self.pages.words;
        let mut networks: Vec<Network> = Vec::new();
        for network in self.ways.iter().flat_map(|way| &way.networks) {
            if !networks.contains(network) {
                networks.push(*network);
            }
        }
        self.field(Field::Network, words.network, "", |is_wrong| html! {
            select #network name="network" aria-describedby="network-note" aria-invalid=[is_wrong.then_some("true")] autofocus[is_wrong] {
                option value="" { (words.network_by_number) }
                @for network in &networks {
                    option value=(network) selected[self.form.network == Some(network.to_string())] { (network.brand()) }
                }
            }
        })
    }

    fn email(&self) -> Markup {
        let words = self.pages.words;
        self.field(Field::Email, words.email, words.email_hint, |is_wrong| html! {
            input #email type="email" name="email" autocomplete="email" value=[&self.form.email]
                aria-describedby="email-note" aria-invalid=[is_wrong.then_some("true")] autofocus[is_wrong];
        })
    }

    /// Nothing, unless some way asks for `field`. `control` is told whether the mistake is in it.
    fn field(&self, field: Field, label: &str, hint: &str, control: impl Fn(bool) -> Markup) -> Markup {
        let mistake =
            self.mistake.filter(|mistake| [Mistake::Missing(field), Mistake::Wrong(field)].contains(mistake));
        html! {
            @if self.ways.iter().any(|way| way.fields.contains(&field)) {
                div class={ "field " (field) } {
                    label for=(field) { (label) }
                    (control(mistake.is_some()))
                    small id={ (field) "-note" } {
                        @if let Some(mistake) = mistake { b.wrong role="alert" { (self.explain(mistake)) } " " }
                        (hint)
                    }
                }
            }
        }
    }
}
